//! PNG pictures and masks. In a mask, a pixel's value is its grey level, its palette index or its colour as `0xRRGGBB`.

use std::io::Cursor;

use png::{BitDepth, ColorType, Info};

use super::{BEST_COMPRESSION, Content};
use crate::geometry::Pose;
use crate::image::{Grid, Image};
use crate::io::raster::{Number, Raster};
use crate::{Error, Result};

pub(super) fn parse(file: &[u8]) -> Result<Content> {
    let damaged =
        |cause: &dyn std::fmt::Display| Error::invalid(format!("it is not a whole PNG file: {cause}"));
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().map_err(|cause| damaged(&cause))?;
    let length = reader.output_buffer_size().filter(|length| length / BEST_COMPRESSION <= file.len());
    let mut bytes = vec![0; length.ok_or_else(|| damaged(&"it claims more pixels than it holds"))?];
    let frame = reader.next_frame(&mut bytes).map_err(|cause| damaged(&cause))?;
    bytes.truncate(frame.buffer_size());
    let size = [frame.width as usize, frame.height as usize, 1];

    let mut greys = None;
    let number = match (frame.color_type, frame.bit_depth) {
        (ColorType::Grayscale, BitDepth::Eight) => Number::U8,
        (ColorType::Grayscale, BitDepth::Sixteen) => Number::U16,
        (colour, depth) => {
            let per_row = size[0] * colour.samples();
            let rows = bytes.chunks_exact(frame.line_size);
            let samples: Vec<u16> = rows.flat_map(|row| unpack(row, depth as usize, per_row)).collect();
            bytes = values(&samples, reader.info()).into_iter().flat_map(u32::to_be_bytes).collect();
            greys = Some(brightness(&samples, reader.info()));
            Number::U32
        }
    };
    let grid = Grid { size, to_world: Pose::identity() };
    let (scale, warnings) = ([1.0, 0.0], Vec::new());
    Ok(Content::Image(Raster {
        grid,
        has_spacing: false,
        in_millimetres: false,
        bytes,
        number,
        big_endian: true,
        scale,
        greys,
        warnings,
    }))
}

/// The first `count` samples of a row, each `bits` wide.
fn unpack(row: &[u8], bits: usize, count: usize) -> impl Iterator<Item = u16> {
    (0..count).map(move |at| match bits {
        16 => u16::from_be_bytes([row[2 * at], row[2 * at + 1]]),
        _ => u16::from(row[at * bits / 8]) >> (8 - bits - at * bits % 8) & ((1 << bits) - 1),
    })
}

/// Each pixel's value. A transparent pixel is background.
fn values(samples: &[u16], info: &Info) -> Vec<u32> {
    let bits = info.bit_depth as u32;
    let shade = |colour: &[u16], bits: u32| match *colour {
        [r, g, b] if r != g || g != b => {
            [r, g, b].iter().fold(0, |all, &c| all << 8 | u32::from(c >> (bits - 8)))
        }
        _ => u32::from(colour[0]),
    };
    // Each pixel's value and opacity.
    let pixels: Vec<(u32, u16)> = match info.color_type {
        ColorType::Indexed => {
            let colours = info.palette.as_deref().unwrap_or_default().as_chunks::<3>().0;
            let opacity =
                |at: usize| info.trns.as_deref().and_then(|all| all.get(at)).map_or(255, |&a| a.into());
            // Label maps have coloured palettes that start with the background. Others are pictures
            // whose palette may be in any order.
            let is_label_map =
                colours.iter().any(|[r, g, b]| r != g || g != b) && (colours[0] == [0; 3] || opacity(0) == 0);
            let value = |at: usize| match colours.get(at) {
                Some(colour) if !is_label_map => shade(&colour.map(u16::from), 8),
                _ => at as u32,
            };
            samples.iter().map(|&at| (value(at.into()), opacity(at.into()))).collect()
        }
        ColorType::GrayscaleAlpha | ColorType::Rgba => {
            let channels = info.color_type.samples() - 1;
            samples.chunks_exact(channels + 1).map(|p| (shade(&p[..channels], bits), p[channels])).collect()
        }
        opaque => samples.chunks_exact(opaque.samples()).map(|pixel| (shade(pixel, bits), 1)).collect(),
    };
    // Half of the highest opacity cuts a soft edge in its middle, and keeps a translucent overlay.
    let half = pixels.iter().map(|pixel| pixel.1).max().unwrap_or(0) / 2;
    let is_black_on_clear = pixels.iter().any(|pixel| pixel.1 <= half)
        && pixels.iter().all(|pixel| pixel.0 == 0 || pixel.1 <= half);
    pixels
        .iter()
        .map(|&(value, opacity)| if opacity > half { value.max(is_black_on_clear.into()) } else { 0 })
        .collect()
}

/// Each pixel's luma, with the weights of ITU-R BT.601. Opacity is ignored.
fn brightness(samples: &[u16], info: &Info) -> Vec<f32> {
    let colours = info.palette.as_deref().unwrap_or_default().as_chunks::<3>().0;
    let luma =
        |[r, g, b]: [u16; 3]| (299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b)) as f32 / 1e3;
    let grey = |pixel: &[u16]| match *pixel {
        [r, g, b, ..] => luma([r, g, b]),
        [at] if info.color_type == ColorType::Indexed => {
            colours.get(usize::from(at)).map_or(0.0, |colour| luma(colour.map(u16::from)))
        }
        _ => pixel[0].into(),
    };
    samples.chunks_exact(info.color_type.samples()).map(grey).collect()
}

pub(super) fn bytes<T: Copy + Into<f64>, const D: usize>(image: &Image<T, D>) -> Result<Vec<u8>> {
    let values = || image.values.iter().map(|&value| value.into());
    let (depth, samples): (_, Vec<u8>) = match Number::holding(values()) {
        Number::U8 => (BitDepth::Eight, values().map(|value| value as u8).collect()),
        Number::U16 => (BitDepth::Sixteen, values().flat_map(|value| (value as u16).to_be_bytes()).collect()),
        _ => return Err(Error::invalid("a PNG file holds only whole numbers from 0 to 65535")),
    };
    encode(&image.grid.size, ColorType::Grayscale, depth, &samples).map_err(Error::invalid)
}

pub(super) fn colour_bytes(picture: &Image<[u8; 3], 2>) -> Vec<u8> {
    encode(&picture.grid.size, ColorType::Rgb, BitDepth::Eight, picture.values.as_flattened())
        .expect("a preview has pixels, and memory takes every write")
}

fn encode(
    size: &[usize],
    colour: ColorType,
    depth: BitDepth,
    samples: &[u8],
) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size[0] as u32, size[1] as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(samples)?;
    writer.finish()?;
    Ok(file)
}

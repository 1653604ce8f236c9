//! PNG pictures and masks.

use std::borrow::Cow;
use std::io::{Cursor, Write};

use png::{BitDepth, ColorType};

use super::payload;
use super::picture::{self, Colours};
use crate::image::Image;
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::{Content, Target};
use crate::io::limits::{COLOUR_PIXELS, product};
use crate::io::number::Number;
use crate::io::source::Source;
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?;
    let damaged = |cause| Error::invalid(format!("it is not a whole PNG file: {cause}"));
    let mut reader = png::Decoder::new(Cursor::new(&file[..])).read_info().map_err(damaged)?;
    let length = reader.output_buffer_size().unwrap_or(usize::MAX);
    let size = [reader.info().width as usize, reader.info().height as usize, 1];
    picture::check_claim(size, length, file.len())?;
    if !matches!(reader.output_color_type(), (ColorType::Grayscale, BitDepth::Eight | BitDepth::Sixteen)) {
        COLOUR_PIXELS.check(product(&size))?;
    }
    let mut bytes = memory::filled(0, length)?;
    let frame = reader.next_frame(&mut bytes).map_err(damaged)?;
    let (canvas, info) = (Canvas::picture([frame.width as usize, frame.height as usize, 1]), reader.info());
    let bytes = &bytes[..frame.buffer_size()];
    Ok(Content::Image(match (frame.color_type, frame.bit_depth) {
        (ColorType::Grayscale, BitDepth::Eight) => {
            Raster::new(canvas, Voxels::of_bytes(Number::U8, bytes, true)?)
        }
        (ColorType::Grayscale, BitDepth::Sixteen) => {
            Raster::new(canvas, Voxels::of_bytes(Number::U16, bytes, true)?)
        }
        (colour, depth) => {
            let palette = info.palette.as_deref().unwrap_or_default().as_chunks().0;
            let colours = Colours {
                channels: colour.samples(),
                bits: depth as usize,
                palette: (colour == ColorType::Indexed).then_some(palette),
                opacities: info.trns.as_deref().unwrap_or_default(),
            };
            colours.raster(canvas, bytes.chunks_exact(frame.line_size))?
        }
    }))
}

pub fn write(raster: &Raster, _: &mut Target) -> Result<Vec<u8>> {
    if raster.dimension() != 2 {
        return Err(Error::invalid("a PNG file holds a 2D image, and this one is 3D"));
    }
    let voxels = match raster.plain()? {
        bytes if bytes.number == Number::U8 => bytes,
        _ => Cow::Owned(Voxels::of_values(&raster.values()?)?),
    };
    let mut samples = payload::raw(&[], &voxels)?;
    let depth = match voxels.number {
        Number::U8 => BitDepth::Eight,
        Number::U16 => {
            samples.chunks_exact_mut(2).for_each(<[u8]>::reverse);
            BitDepth::Sixteen
        }
        _ => return Err(Error::invalid("a PNG file holds only whole numbers from 0 to 65535")),
    };
    // The encoder compresses into a buffer of its own, which noise fills.
    let _claim = memory::claim(samples.len())?;
    memory::written(|file| encode(file, &raster.canvas.lengths(), ColorType::Grayscale, depth, &samples))
}

pub fn colour_bytes(picture: &Image<[u8; 3], 2>) -> Vec<u8> {
    let mut file = Vec::new();
    encode(&mut file, &picture.grid.size, ColorType::Rgb, BitDepth::Eight, picture.values.as_flattened())
        .expect("a preview has pixels, and memory takes every write");
    file
}

fn encode(
    file: impl Write,
    size: &[usize],
    colour: ColorType,
    depth: BitDepth,
    samples: &[u8],
) -> Result<(), png::EncodingError> {
    let mut encoder = png::Encoder::new(file, size[0] as u32, size[1] as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(samples)?;
    writer.finish()
}

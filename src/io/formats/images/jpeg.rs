//! JPEG pictures, and the JPEG frames in DICOM files.

use image::metadata::Orientation;
use jpeg_decoder::{CodingProcess, ColorTransform, Decoder, PixelFormat};

use super::picture;
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::Content;
use crate::io::limits::{COLOUR_PIXELS, product};
use crate::io::number::Number;
use crate::io::source::{Source, damaged};
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

pub struct Jpeg {
    pub size: [usize; 3],
    pub channels: usize,
    /// Of one byte or two each, in this machine's order.
    pub samples: Vec<u8>,
    pub is_lossy: bool,
    /// As EXIF numbers it.
    orientation: u8,
}

/// With `as_stored`, colours are not taken for brightness and chroma unless the file shows that they are.
pub fn decode(file: &[u8], as_stored: bool) -> Result<Jpeg> {
    let refusal = |cause| match cause {
        jpeg_decoder::Error::Unsupported(feature) => {
            Error::invalid(format!("this kind of JPEG cannot be decoded: {feature:?}"))
        }
        cause => damaged(cause),
    };
    let mut decoder = Decoder::new(file);
    decoder.read_info().map_err(refusal)?;
    let info = decoder.info().ok_or_else(|| damaged("it has no frame"))?;
    let (size, is_lossy) =
        ([info.width.into(), info.height.into(), 1], info.coding_process != CodingProcess::Lossless);
    let channels = match info.pixel_format {
        PixelFormat::L8 | PixelFormat::L16 => 1,
        PixelFormat::RGB24 => 3,
        PixelFormat::CMYK32 => return Err(Error::invalid("it is in CMYK; save it in RGB or grey")),
    };
    // The decoder does not restart its prediction at these markers, and would give wrong values.
    if !is_lossy && file.windows(2).any(|pair| pair == [0xff, 0xd0]) {
        return Err(Error::invalid("lossless JPEG with restart markers cannot be decoded"));
    }
    if as_stored && channels == 3 && !(is_lossy && is_ycbcr(file)) {
        decoder.set_color_transform(ColorTransform::RGB);
    }
    // Without loss, a pixel takes at least a bit.
    picture::check_claim(size, product(&size), if is_lossy { file.len() } else { file.len() / 128 })?;
    if channels > 1 {
        COLOUR_PIXELS.check(product(&size))?;
    }
    // The decoder holds each channel's plane beside the result. Unless the file is sequential, it also holds
    // each sample in two bytes, and a copy of those.
    let per_sample = if info.coding_process == CodingProcess::DctSequential { 2 } else { 6 };
    let _claim = memory::claim(product(&[info.width.into(), info.height.into(), channels, per_sample]))?;
    let samples = decoder.decode().map_err(refusal)?;
    if samples.len() != product(&size) * info.pixel_format.pixel_bytes() {
        return Err(Error::invalid("JPEG of this precision cannot be decoded"));
    }
    let orientation =
        decoder.exif_data().and_then(Orientation::from_exif_chunk).map_or(1, Orientation::to_exif);
    Ok(Jpeg { size, channels, samples, is_lossy, orientation })
}

/// Whether a file has JFIF's marker, which allows no other colours, or stores a channel more finely than the next.
fn is_ycbcr(file: &[u8]) -> bool {
    let mut rest = file.get(2..).unwrap_or_default();
    while let [0xff, marker, high, low, body @ ..] = rest {
        match (marker, body) {
            (0xe0, [b'J', b'F', b'I', b'F', ..]) => return true,
            (0xc0..=0xc2, [_, _, _, _, _, 3, _, first, _, _, second, ..]) => return first != second,
            _ => rest = rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..).unwrap_or_default(),
        }
    }
    false
}

pub fn parse(source: Source) -> Result<Content> {
    let Jpeg { mut size, channels, mut samples, is_lossy, orientation } = decode(&source.bytes()?, false)?;
    let ([width, height, _], pixel) = (size, samples.len() / product(&size));
    let mut warnings = Vec::new();
    if orientation != 1 {
        let is_transposed = orientation >= 5;
        size = if is_transposed { [height, width, 1] } else { size };
        let stored = |at: usize| {
            let (x, y) = if is_transposed { (at / height, at % height) } else { (at % width, at / width) };
            let x = if matches!(orientation, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
            let y = if matches!(orientation, 3 | 4 | 6 | 7) { height - 1 - y } else { y };
            &samples[(y * width + x) * pixel..][..pixel]
        };
        samples = memory::collect((0..samples.len()).map(|at| stored(at / pixel)[at % pixel]))?;
        warnings.push("the picture was turned upright, as its EXIF orientation says".to_owned());
    }
    let number = if pixel == channels { Number::U8 } else { Number::U16 };
    let voxels = Voxels::of_bytes(number, &samples, cfg!(target_endian = "big"))?;
    Ok(Content::Image(Raster {
        is_lossy,
        warnings,
        ..picture::of_voxels(Canvas::picture(size), voxels, channels)?
    }))
}

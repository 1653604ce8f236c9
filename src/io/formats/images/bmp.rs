//! BMP pictures and masks.

use std::collections::HashMap;
use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::bmp::BmpDecoder;

use super::picture::{Colours, check_claim};
use crate::io::canvas::Canvas;
use crate::io::formats::Content;
use crate::io::limits::{COLOUR_PIXELS, product};
use crate::io::source::{Source, damaged};
use crate::{Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?;
    let decoder = BmpDecoder::new(Cursor::new(&file[..])).map_err(damaged)?;
    let size = [decoder.dimensions().0 as usize, decoder.dimensions().1 as usize, 1];
    let (palette, mut channels) =
        (decoder.get_palette().map(<[_]>::to_vec), decoder.color_type().channel_count().into());
    let length = check_claim(size, decoder.total_bytes() as usize, file.len())?;
    COLOUR_PIXELS.check(product(&size))?;
    let mut bytes = memory::filled(0, length)?;
    decoder.read_image(&mut bytes).map_err(damaged)?;
    // The decoder gives colours, but a label map's labels are its indices.
    if let Some(palette) = &palette {
        let indices: HashMap<&[u8], u8> =
            palette.iter().enumerate().rev().map(|(at, c)| (&c[..], at as u8)).collect();
        bytes = memory::collect(
            bytes.chunks_exact(channels).map(|pixel| indices.get(&pixel[..3]).map_or(0, |&at| at)),
        )?;
        channels = 1;
    }
    let colours = Colours { channels, bits: 8, palette: palette.as_deref(), opacities: &[] };
    colours.raster(Canvas::picture(size), bytes.chunks_exact(size[0] * channels)).map(Content::Image)
}

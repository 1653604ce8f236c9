//! The CCITT compressions of pictures in black and white, which scanners and image editors use for masks.

use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};
use tiff::tags::Tag;

use super::{Tiff, refusal};
use crate::io::cursor::cut_short;
use crate::io::source::damaged;
use crate::{Result, memory};

const T4_OPTIONS: Tag = Tag::Unknown(292);

/// Rows of a byte a pixel, in which a run of "black" is 1.
struct Rows<'a>(std::slice::ChunksExactMut<'a, u8>);

impl Decoder for Rows<'_> {
    fn push_row(&mut self, changes: &[u32]) {
        let Some(row) = self.0.next() else { return };
        let width = row.len();
        for run in changes.chunks(2) {
            let end = run.get(1).map_or(width, |&end| width.min(end as usize));
            row[end.min(run[0] as usize)..end].fill(1);
        }
    }
}

/// The current page's pixels, a byte each, if it is in strips with one of these compressions.
pub fn decode(tiff: &mut Tiff, [width, height]: [usize; 2]) -> Result<Option<Vec<u8>>> {
    let compression = tiff.get_tag_u32(Tag::Compression).unwrap_or(1);
    let encoding = match compression {
        _ if tiff.get_tag_u32(Tag::TileWidth).is_ok() => return Ok(None),
        3 if tiff.get_tag_u32(T4_OPTIONS).is_ok_and(|options| options & 1 == 1) => EncodingMode::Group3_2D,
        2 | 3 => EncodingMode::Group3_1D,
        4 => EncodingMode::Group4,
        _ => return Ok(None),
    };
    let rows = tiff.get_tag_u32(Tag::RowsPerStrip).map_or(height, |rows| (rows as usize).clamp(1, height));
    let is_reversed = matches!(tiff.get_tag_u32(Tag::FillOrder), Ok(2));
    let starts = tiff.get_tag_u64_vec(Tag::StripOffsets).map_err(refusal)?;
    let lengths = tiff.get_tag_u64_vec(Tag::StripByteCounts).map_err(refusal)?;
    let (mut strips, mut pixels) = (starts.into_iter().zip(lengths), memory::filled(0, width * height)?);
    for strip in pixels.chunks_mut(rows * width) {
        let (start, length) = strips.next().ok_or_else(cut_short)?;
        let stored =
            tiff.inner().get_ref().get(start as usize..).and_then(|rest| rest.get(..length as usize));
        let ordered = |byte: &u8| if is_reversed { byte.reverse_bits() } else { *byte };
        let stored = memory::collect(stored.ok_or_else(cut_short)?.iter().map(ordered))?;
        let settings = DecodeSettings {
            columns: width as u32,
            rows: (strip.len() / width) as u32,
            end_of_block: false,
            end_of_line: compression == 3,
            rows_are_byte_aligned: compression == 2,
            encoding,
            strict: true,
            cancel: None,
        };
        let mut rows = Rows(strip.chunks_exact_mut(width));
        hayro_ccitt::decode(&stored, &mut rows, &settings).map_err(damaged)?;
        if rows.0.len() > 0 {
            return Err(cut_short());
        }
    }
    Ok(Some(pixels))
}

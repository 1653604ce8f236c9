//! A whole volume in one page, as SGI defined and tifffile writes it.

use super::directory::entries;
use crate::io::cursor::cut_short;
use crate::io::limits::product;
use crate::{Error, Result, memory};

const LENGTH: u16 = 257;
const ROWS_PER_STRIP: u16 = 278;
const TILE_LENGTH: u16 = 323;
const DEPTH: u16 = 32997;
const TILE_DEPTH: u16 = 32998;

/// The decoder knows no depth, so it is given one tall page, in which each tile's slices lie below each other.
#[derive(Clone, Copy)]
pub struct Depth {
    pub height: usize,
    pub slices: usize,
    /// The rows and the slices of a tile.
    tile: [usize; 2],
}

impl Depth {
    /// That of the first page of `file`, if it has any. The page is then made tall.
    pub fn flatten(file: &mut [u8]) -> Result<Option<Self>> {
        let stated = Vec::from_iter(entries(file, None)?.map(|entry| (entry.tag, entry.number())));
        let find = |tag| {
            stated.iter().find(|entry| entry.0 == tag).map(|entry| entry.1).filter(|&length| length > 0)
        };
        let (Some(slices @ 2..), Some(height)) = (find(DEPTH), find(LENGTH)) else { return Ok(None) };
        let strip = find(ROWS_PER_STRIP).map_or(height, |rows| rows.min(height));
        let tile = find(TILE_LENGTH).map_or([strip, 1], |rows| [rows, find(TILE_DEPTH).unwrap_or(1)]);
        let tall = product(&[height.div_ceil(tile[0]), tile[0], slices.div_ceil(tile[1]), tile[1]]);
        let is_ragged = find(TILE_LENGTH).is_none() && !height.is_multiple_of(strip);
        let Some(tall) = u32::try_from(tall).ok().filter(|_| !is_ragged) else {
            return Err(Error::invalid(
                "this volume in one page cannot be read; save it with a page for each slice",
            ));
        };
        for mut entry in entries(file, None)? {
            match entry.tag {
                LENGTH => entry.set(tall),
                ROWS_PER_STRIP | TILE_LENGTH => entry.set(product(&tile) as u32),
                _ => {}
            }
        }
        Ok(Some(Self { height, slices, tile }))
    }

    /// The volume in the `page` that was decoded, whose rows are `length` bytes long.
    pub fn volume(&self, page: &[u8], length: usize) -> Result<Vec<u8>> {
        let (Self { height, slices, tile: [rows, depth] }, mut volume) = (*self, Vec::new());
        memory::reserve(&mut volume, product(&[length, height, slices]))?;
        for (z, y) in (0..slices).flat_map(|z| (0..height).map(move |y| (z, y))) {
            let row = ((z / depth * height.div_ceil(rows) + y / rows) * depth + z % depth) * rows + y % rows;
            volume.extend_from_slice(page.get(row * length..(row + 1) * length).ok_or_else(cut_short)?);
        }
        Ok(volume)
    }
}

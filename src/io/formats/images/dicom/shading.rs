//! From the numbers that a DICOM frame stores to greys or to red, green and blue.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::elements::DataSet;
use super::pixels::{DECODED_TO_RGB, Layout, Pixels};
use crate::io::cursor::Cursor;
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

const PALETTE: [[Tag; 2]; 3] = [
    [tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA],
    [tags::GREEN_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, tags::GREEN_PALETTE_COLOR_LOOKUP_TABLE_DATA],
    [tags::BLUE_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, tags::BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA],
];

/// A lookup table. Numbers beyond either end take that end's entry.
pub struct Table {
    first: f64,
    entries: Vec<u16>,
    bits: i32,
}

impl Table {
    fn read(holder: &DataSet, [descriptor, data]: [Tag; 2], is_signed: bool) -> Result<Self> {
        let (Some(descriptor), Some(data)) = (holder.bytes(descriptor), holder.bytes(data)) else {
            return Err(Error::invalid("its lookup table is absent or in segments; save it in grey or RGB"));
        };
        let mut descriptor = Cursor::binary(descriptor, holder.big_endian);
        let count =
            Some(descriptor.next(Number::U16)? as usize).filter(|&count| count > 0).unwrap_or(1 << 16);
        let first = descriptor.next(if is_signed { Number::I16 } else { Number::U16 })?;
        let bits = descriptor.next(Number::U16)? as i32;
        // Entries of 8 bits may take a byte or two.
        let number = if bits == 8 && data.len() < 2 * count { Number::U8 } else { Number::U16 };
        let entries = Cursor::binary(data, holder.big_endian).array(number, count, |entry| entry as u16)?;
        if (1..=16).contains(&bits) {
            Ok(Self { first, entries, bits })
        } else {
            Err(damaged("a table's entries are too long"))
        }
    }

    fn look_up(&self, number: f64) -> u16 {
        self.entries[((number - self.first) as usize).min(self.entries.len() - 1)]
    }
}

pub enum Shading {
    /// The stored numbers are the greys or the colours.
    Direct,
    /// A table gives the greys, in place of a slope and an intercept.
    Modality(Table),
    /// Tables of red, green and blue, and the bits to drop from their entries.
    Palette(Vec<Table>, u16),
    /// Brightness and chroma, over the full range of a byte.
    Ybr,
}

impl Shading {
    pub fn of(data: &DataSet, pixels: &Pixels) -> Result<Self> {
        let table = |holder, tags| Table::read(holder, tags, pixels.is_signed());
        Ok(match (pixels.colours.as_str(), pixels.layout.channels) {
            ("MONOCHROME1" | "MONOCHROME2" | "", 1) => match data.items(tags::MODALITY_LUT_SEQUENCE) {
                [item, ..] => Self::Modality(table(item, [tags::LUT_DESCRIPTOR, tags::LUT_DATA])?),
                [] => Self::Direct,
            },
            ("PALETTE COLOR", 1) => {
                let tables = memory::try_collect(PALETTE.into_iter().map(|tags| table(data, tags)))?;
                // Some files claim 16 bits, and use the lower 8.
                let is_wide = tables.iter().flat_map(|table| &table.entries).any(|&entry| entry > 0xff);
                Self::Palette(tables, if is_wide { 8 } else { 0 })
            }
            ("RGB" | DECODED_TO_RGB, 3) => Self::Direct,
            ("YBR_FULL" | "YBR_FULL_422", 3) if pixels.number == Number::U8 => Self::Ybr,
            (other, _) => {
                return Err(Error::invalid(format!(
                    "its colours, {other:.20}, cannot be read; save it in grey or RGB"
                )));
            }
        })
    }

    pub fn layout(&self, pixels: &Pixels) -> Layout {
        if matches!(self, Self::Palette(..)) {
            Layout { channels: 3, ..pixels.layout }
        } else {
            pixels.layout
        }
    }

    /// The slope and intercept that make the lowest value the darkest.
    pub fn inversion(&self, pixels: &Pixels) -> [f64; 2] {
        match self {
            _ if pixels.colours != "MONOCHROME1" => [1.0, 0.0],
            Self::Modality(table) => [-1.0, 2f64.powi(table.bits) - 1.0],
            _ if pixels.is_signed() => [-1.0, -1.0],
            _ => [-1.0, 2f64.powi(pixels.bits as i32) - 1.0],
        }
    }

    /// A frame in greys, or in colours whose channels alternate.
    pub fn frame(&self, pixels: &Pixels, at: usize) -> Result<Voxels> {
        let frame = pixels.frame(at)?;
        let (mut stored, count) = (Cursor::binary(&frame, false), frame.len() / pixels.number.bytes());
        match self {
            Self::Direct => Voxels::of_bytes(pixels.number, &frame, false),
            Self::Modality(table) => {
                let greys =
                    stored.array(pixels.number, count, |number| table.look_up(number).to_le_bytes())?;
                Voxels::of_bytes(Number::U16, greys.as_flattened(), false)
            }
            Self::Palette(tables, spare) => {
                let colour = |number| [0, 1, 2].map(|k| (tables[k].look_up(number) >> spare) as u8);
                Voxels::of_bytes(
                    Number::U8,
                    stored.array(pixels.number, count, colour)?.as_flattened(),
                    false,
                )
            }
            Self::Ybr => {
                let colours = memory::collect(frame.as_chunks().0.iter().map(|&pixel| rgb(pixel)))?;
                Voxels::of_bytes(Number::U8, colours.as_flattened(), false)
            }
        }
    }
}

/// By ITU-R BT.601.
fn rgb(pixel: [u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = pixel.map(f32::from);
    let (blue, red) = (blue - 128.0, red - 128.0);
    [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue].map(|chroma| (luma + chroma + 0.5) as u8)
}

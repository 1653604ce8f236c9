//! The entries of a TIFF directory, which are checked and changed in place before the decoder sees them.

use crate::io::cursor::Cursor;
use crate::io::number::Number;
use crate::{Error, Result};

const SHORT: u16 = 3;
const LONG: u16 = 4;

pub struct Entry<'a> {
    pub tag: u16,
    pub count: usize,
    /// A tag and a type, a count, and a value or its offset.
    bytes: &'a mut [u8],
    big_endian: bool,
}

impl Entry<'_> {
    fn value_offset(&self) -> usize {
        2 + self.bytes.len() / 2
    }

    /// Its value, if that is one whole number.
    pub fn number(&self) -> usize {
        let number = match Number::U16.first(&self.bytes[2..], self.big_endian) as u16 {
            SHORT => Number::U16,
            LONG => Number::U32,
            _ => Number::U64,
        };
        number.first(&self.bytes[self.value_offset()..], self.big_endian) as usize
    }

    pub fn set(&mut self, value: u32) {
        let (kind, value) = match self.big_endian {
            true => (LONG.to_be_bytes(), value.to_be_bytes()),
            false => (LONG.to_le_bytes(), value.to_le_bytes()),
        };
        let at = self.value_offset();
        self.bytes[2..4].copy_from_slice(&kind);
        self.bytes[at..at + 4].copy_from_slice(&value);
    }
}

/// The entries of the directory at `offset`, or else of the first.
pub fn entries(file: &mut [u8], offset: Option<usize>) -> Result<impl Iterator<Item = Entry<'_>>> {
    let (big_endian, counter, wide) = match file {
        [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => (file[0] == b'M', Number::U16, Number::U32),
        [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => (file[0] == b'M', Number::U64, Number::U64),
        _ => return Err(Error::invalid("it is not a TIFF file")),
    };
    let read = |at: usize, number| {
        Cursor::binary(file.get(at..).unwrap_or_default(), big_endian)
            .next(number)
            .map(|value| value as usize)
    };
    let offset = offset.map_or_else(|| read(wide.bytes(), wide), Ok)?;
    let count = read(offset, counter)?;
    let all = file[offset + counter.bytes()..].chunks_exact_mut(4 + 2 * wide.bytes()).take(count);
    Ok(all.map(move |bytes| Entry {
        tag: Number::U16.first(bytes, big_endian) as u16,
        count: wide.first(&bytes[4..], big_endian) as usize,
        bytes,
        big_endian,
    }))
}

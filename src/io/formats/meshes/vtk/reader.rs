//! The words, arrays and lists of cells of which a legacy VTK file is made.

use crate::io::cursor::{Cursor, LONGEST_WORD, count, cut_short, value};
use crate::io::formats::meshes::{BATCH, HEAD, indices};
use crate::io::number::Number;
use crate::io::source::{Stream, damaged};
use crate::io::window::Window;
use crate::{Result, memory};

pub struct Reader<'a>(Window<'a>);

/// The line above some cells.
#[derive(Clone, Copy)]
pub struct CellList {
    pub cells: usize,
    /// How many numbers list their corners.
    length: usize,
    /// How many offsets come first, as in version 5.1. Otherwise each cell starts with its count.
    offsets: Option<usize>,
}

/// The start of some words, in lower case.
fn lower_case(words: &[u8]) -> String {
    String::from_utf8_lossy(&words[..words.len().min(LONGEST_WORD)]).to_lowercase()
}

impl<'a> Reader<'a> {
    pub fn new(stream: Stream<'a>) -> Self {
        Self(Window::new(stream))
    }

    /// How many bytes are left.
    pub fn length(&self) -> usize {
        self.0.length()
    }

    /// Reads on as binary if the next word says so. Text is taken in whole, since its numbers have no set length.
    pub fn choose_encoding(&mut self) -> Result<()> {
        self.0.big_endian = self.takes("binary")?.then_some(true);
        self.0.with(if self.is_binary() { 0 } else { usize::MAX }, |_| Ok(()))
    }

    pub fn is_binary(&self) -> bool {
        self.0.big_endian.is_some()
    }

    pub fn word(&mut self) -> Result<String> {
        self.0.with(HEAD, |cursor| Ok(lower_case(cursor.word())))
    }

    pub fn line(&mut self) -> Result<String> {
        self.0.with(HEAD, |cursor| Ok(lower_case(cursor.line())))
    }

    pub fn count(&mut self) -> Result<usize> {
        self.0.with(HEAD, |cursor| count(value(cursor.word())?))
    }

    /// Moves past `keyword`, if it comes next.
    pub fn takes(&mut self, keyword: &str) -> Result<bool> {
        self.0.with(HEAD, |cursor| {
            let mut ahead = *cursor;
            let is_next = ahead.word().eq_ignore_ascii_case(keyword.as_bytes());
            if is_next {
                *cursor = ahead;
            }
            Ok(is_next)
        })
    }

    pub fn skip_metadata(&mut self) -> Result<()> {
        if self.takes("metadata")? {
            self.line()?;
            while !self.line()?.is_empty() {}
        }
        Ok(())
    }

    /// Gives `read` the numbers of an array of this `length` a batch at a time, with how many it must take.
    pub fn batches(
        &mut self,
        number: Number,
        length: usize,
        mut read: impl FnMut(&mut Cursor, usize) -> Result<()>,
    ) -> Result<()> {
        // Binary data starts on the line after its keyword.
        if self.is_binary() {
            self.line()?;
        }
        // A batch is of whole points.
        for start in (0..length).step_by(3 * BATCH) {
            let count = (3 * BATCH).min(length - start);
            self.0.with(count * number.bytes(), |numbers| read(numbers, count))?;
        }
        self.skip_metadata()
    }

    pub fn indices(&mut self, number: Number, length: usize) -> Result<Vec<u32>> {
        let mut all = Vec::new();
        memory::reserve(&mut all, length.min(self.length()))?;
        self.batches(number, length, |numbers, count| {
            indices(numbers, number, count).map(|batch| all.extend(batch))
        })?;
        Ok(all)
    }

    pub fn cell_list(&mut self) -> Result<CellList> {
        let (stated, length, has_offsets) = (self.count()?, self.count()?, self.takes("offsets")?);
        // The offsets are counted, of which the first is zero.
        Ok(CellList {
            cells: stated.saturating_sub(has_offsets.into()),
            length,
            offsets: has_offsets.then_some(stated),
        })
    }

    /// Gives `visit` the corners of each cell.
    pub fn each_cell(&mut self, list: CellList, mut visit: impl FnMut(&[u32]) -> Result<()>) -> Result<()> {
        let (mut number, mut offsets) = (Number::I32, Vec::new());
        if let Some(count) = list.offsets {
            let kind = Number::named(&self.word()?)?;
            offsets = self.indices(kind, count)?;
            self.word()?;
            number = Number::named(&self.word()?)?;
        }
        // A cell may start in one batch and end in another.
        let (mut pending, mut done) = (Vec::new(), 0);
        self.batches(number, list.length, |numbers, count| {
            memory::reserve(&mut pending, count)?;
            pending.extend(indices(numbers, number, count)?);
            let mut rest = &pending[..];
            while done < list.cells {
                let (length, corners) = match (list.offsets.is_some(), rest) {
                    (true, _) => (offsets[done + 1].wrapping_sub(offsets[done]), rest),
                    (false, [length, corners @ ..]) => (*length, corners),
                    (false, []) => break,
                };
                let Some((corners, after)) = corners.split_at_checked(length as usize) else { break };
                visit(corners)?;
                (rest, done) = (after, done + 1);
            }
            pending.drain(..pending.len() - rest.len());
            Ok(())
        })?;
        if done < list.cells { Err(damaged("its cells are longer than their list")) } else { Ok(()) }
    }

    /// Whether the next string is `text`. It is a line, or in binary a length whose two highest bits say how many
    /// bytes it takes, and then the text.
    pub fn string_is(&mut self, text: &[u8]) -> Result<bool> {
        let first = self.0.with(HEAD, |cursor| cursor.rest.first().copied().ok_or_else(cut_short))?;
        if !self.is_binary() {
            return self.0.with(HEAD, |cursor| Ok(cursor.line() == text));
        }
        let length = self.0.with(HEAD, |cursor| {
            let length = cursor.take(8 >> (first >> 6))?[1..].iter();
            Ok(length.fold(u64::from(first & 0x3f), |all, &byte| all << 8 | u64::from(byte)) as usize)
        })?;
        self.0.with(length, |cursor| Ok(cursor.take(length)? == text))
    }
}

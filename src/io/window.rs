//! A [`Cursor`] over a file that is read a stretch at a time, so that a large one is never held whole.

use super::cursor::Cursor;
use super::source::Stream;
use crate::Result;

/// The bytes that are read at once, which stay in the processor's cache.
const STRETCH: usize = 1 << 17;

pub(crate) struct Window<'a> {
    stream: Stream<'a>,
    bytes: Vec<u8>,
    /// How many of those have been used.
    used: usize,
    /// As for a cursor.
    pub big_endian: Option<bool>,
}

impl<'a> Window<'a> {
    /// `stream` must not be compressed.
    pub fn new(stream: Stream<'a>) -> Self {
        Self { stream, bytes: Vec::new(), used: 0, big_endian: None }
    }

    /// How many bytes are left.
    pub fn length(&self) -> usize {
        self.bytes.len() - self.used + self.stream.most()
    }

    /// Gives `read` a cursor with at least `wanted` bytes, if so many are left, and moves past those that it takes.
    #[inline]
    pub fn with<T>(&mut self, wanted: usize, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        if self.bytes.len() - self.used < wanted && self.stream.most() > 0 {
            self.bytes.drain(..std::mem::take(&mut self.used));
            self.stream.append(wanted.max(STRETCH).min(self.stream.most()), &mut self.bytes)?;
        }
        let mut cursor = Cursor { rest: &self.bytes[self.used..], big_endian: self.big_endian };
        let value = read(&mut cursor);
        self.used = self.bytes.len() - cursor.rest.len();
        value
    }
}

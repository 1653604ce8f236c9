//! The cells of a table. They share one buffer, since a string for each would take ten times the file's size.

use std::ops::Range;
use std::sync::Arc;

use crate::{Result, memory};

/// The text of many cells, end to end.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    text: String,
    /// Where each cell ends. The limit on a table's size keeps that within 32 bits.
    ends: Vec<u32>,
}

impl Buffer {
    /// Room for the cells of a text of this `length`.
    pub fn new(length: usize) -> Result<Self> {
        memory::claim(length).map(|_claim| Self { text: String::with_capacity(length), ends: Vec::new() })
    }

    /// Adds a cell whose text is in `pieces`.
    #[inline]
    pub fn push(&mut self, pieces: [&str; 2]) -> Result<()> {
        self.text.extend(pieces);
        memory::push(&mut self.ends, self.text.len() as u32)
    }

    /// The number of cells.
    pub fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    #[inline]
    fn cell(&self, at: u32) -> &str {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start as usize..self.ends[at as usize] as usize]
    }
}

/// The cells of one row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    buffer: Arc<Buffer>,
    places: Range<u32>,
}

impl Cells {
    pub fn new(buffer: &Arc<Buffer>, places: Range<u32>) -> Self {
        Self { buffer: Arc::clone(buffer), places }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    #[inline]
    pub fn get(&self, column: usize) -> Option<&str> {
        (column < self.len()).then(|| self.buffer.cell(self.places.start + column as u32))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.places.clone().map(|at| self.buffer.cell(at))
    }

    pub fn to_vec(&self) -> Vec<String> {
        self.iter().map(str::to_owned).collect()
    }
}

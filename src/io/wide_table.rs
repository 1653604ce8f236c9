//! Many shapes on the same points, as one CSV file.

use rayon::prelude::*;

use super::text_cell;

/// The rows that are made at a time.
const BATCH: usize = 32;

/// A table with a row for each shape: `id`, `x1`, `y1` and so on. It can be read as a data set.
#[derive(Clone, Copy, Debug)]
pub struct WideTable<'a> {
    /// 2 or 3.
    pub dimension: usize,
    /// The shapes' names.
    pub ids: &'a [String],
    /// The coordinates of each, one point after another.
    pub coordinates: &'a [Vec<f64>],
    /// A last column, by its name and its cells.
    pub last: Option<(&'a str, &'a [String])>,
}

impl WideTable<'_> {
    /// Its lines. They can be huge, so they are in single precision, and are made a few at a time.
    #[inline(never)]
    pub fn lines(&self) -> Box<dyn Iterator<Item = Vec<u8>> + '_> {
        let name =
            |at: usize| format!(",{}{}", ['x', 'y', 'z'][at % self.dimension], at / self.dimension + 1);
        let names = String::from_iter((0..self.coordinates.first().map_or(0, Vec::len)).map(name));
        let header =
            format!("id{names}{}\n", self.last.map(|last| format!(",{}", last.0)).unwrap_or_default());
        let batch = |start: usize| {
            let rows = (start..self.ids.len().min(start + BATCH)).into_par_iter();
            rows.map(|row| self.line(row)).collect::<Vec<_>>()
        };
        Box::new([header.into_bytes()].into_iter().chain((0..self.ids.len()).step_by(BATCH).flat_map(batch)))
    }

    fn line(&self, row: usize) -> Vec<u8> {
        let numbers = Vec::from_iter(self.coordinates[row].iter().map(|&x| x as f32));
        let last = Vec::from_iter(self.last.map(|(_, cells)| text_cell(&cells[row])));
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        writer.serialize((text_cell(&self.ids[row]), numbers, last)).expect("a flat row fits in memory");
        writer.into_inner().expect("a flat row fits in memory")
    }
}

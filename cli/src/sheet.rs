//! The CSV tables that commands write, a row to a case.

use shapefit::io::{Findings, text_cell};
use shapefit::{Error, Result};

use crate::tasks::Batch;

/// A table whose rows start with a case's id and end with its scores.
pub struct Sheet {
    writer: csv::Writer<Vec<u8>>,
    modes: usize,
}

impl Sheet {
    pub fn new(columns: &[impl AsRef<str>], modes: usize) -> Result<Self> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let named = ["id"].into_iter().chain(columns.iter().map(AsRef::as_ref)).map(String::from);
        writer
            .write_record(named.chain((1..=modes).map(|mode| format!("pc{mode}"))))
            .map_err(Error::invalid)?;
        Ok(Self { writer, modes })
    }

    /// Adds a row. Scores beyond the sheet's modes are dropped, and missing ones left empty.
    pub fn row(&mut self, id: &str, cells: Vec<String>, scores: &[f64]) -> Result<()> {
        let scores = (0..self.modes).map(|mode| scores.get(mode).map(f64::to_string).unwrap_or_default());
        let row = [text_cell(id).into_owned()].into_iter().chain(cells).chain(scores);
        self.writer.write_record(row).map_err(Error::invalid)
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        self.writer.into_inner().map_err(Error::invalid)
    }
}

/// The table of a `batch`: each case's status, the numbers of these `columns`, a note, and its scores.
pub fn results_table<T, const N: usize>(
    batch: &Batch<T>,
    columns: [&str; N],
    modes: usize,
    row: impl Fn(&T) -> ([f64; N], &Findings, &[f64]),
) -> Result<Vec<u8>> {
    let mut sheet = Sheet::new(&[&["status"][..], &columns, &["note"]].concat(), modes)?;
    for (entry, result) in &batch.0 {
        let (status, numbers, note, scores) = match result.as_ref().map(&row) {
            Ok((numbers, findings, scores)) => {
                ("ok", numbers.map(|number| number.to_string()), findings.cleaned(), scores)
            }
            Err(error) => ("failed", columns.map(|_| String::new()), error.to_string(), &[][..]),
        };
        let cells = [status.to_owned()].into_iter().chain(numbers).chain([text_cell(&note).into_owned()]);
        sheet.row(&entry.id, cells.collect(), scores)?;
    }
    sheet.into_bytes()
}

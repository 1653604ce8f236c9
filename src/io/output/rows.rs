//! A table with a row for every result in a folder, whichever run wrote it.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use crate::io::table::{csv_bytes, text_cell};
use crate::{Error, Obstacle, Result};

/// The rows that one run adds to its folder's table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rows {
    /// The columns after `id`.
    pub columns: Vec<String>,
    /// The name of the model's file, and a checksum of its contents.
    pub model: (String, u32),
    pub rows: Vec<Row>,
}

/// One case's result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Row {
    pub id: String,
    /// What it is the result of, unless that was in memory.
    pub input: Option<Origin>,
    /// Whether the user gave the id, rather than a file.
    pub is_named: bool,
    pub mirror: bool,
    /// The outputs that it describes.
    pub files: Vec<String>,
    /// One for each column.
    pub cells: Vec<String>,
}

/// The file or the folder that a case was read from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    path: String,
    checksum: Option<Checksum>,
}

impl Origin {
    pub fn of(path: &Path) -> Option<Self> {
        Some(Self {
            path: path.canonicalize().ok()?.to_string_lossy().into_owned(),
            checksum: Checksum::of_file(path),
        })
    }

    /// Whether it is neither the `new` input before a correction, nor that input before it was moved.
    fn is_other_than(&self, new: &Self) -> bool {
        self.path != new.path
            && self.checksum.map_or(Path::new(&self.path).exists(), |own| Some(own) != new.checksum)
    }
}

impl Row {
    /// The input of this earlier row, if it is another than that of the `new` row.
    fn other_input(&self, new: &Self) -> Option<&Origin> {
        self.input.as_ref().filter(|own| new.input.as_ref().is_some_and(|new| own.is_other_than(new)))
    }
}

/// The files of the rows that a run has dropped.
#[derive(Default)]
pub(super) struct Outdated {
    /// Those that it may replace.
    pub replaced: Vec<String>,
    /// Those of another model, hand or input, which are no earlier version of its own and must not be lost.
    pub displaced: Vec<String>,
}

/// Fails if a new result would replace that of another file, which only has the same name.
pub(super) fn check_ids(folder: &Path, earlier: &[Rows], new: &[Row]) -> Result<()> {
    let earlier: HashMap<&str, &Row> =
        earlier.iter().flat_map(|run| &run.rows).map(|row| (&*row.id, row)).collect();
    let check = |row: &Row| {
        let old = earlier.get(&*row.id)?;
        let (other, output) = (old.other_input(row)?, folder.join(old.files.first()?));
        let obstacle = Obstacle::OtherCase(other.path.clone().into());
        (!row.is_named && output.exists()).then(|| Err::<(), _>(Error::InTheWay(obstacle).in_file(output)))
    };
    Error::gather(new.iter().filter_map(check)).map(drop)
}

/// Adds a `new` run, and drops the rows that it replaces or whose files are gone.
pub(super) fn merge(folder: &Path, runs: &mut Vec<Rows>, new: Rows) -> Outdated {
    let by_id: HashMap<&String, &Row> = new.rows.iter().map(|row| (&row.id, row)).collect();
    let is_gone =
        |row: &Row| !row.files.is_empty() && !row.files.iter().any(|name| folder.join(name).exists());
    let mut outdated = Outdated::default();
    for run in runs.iter_mut() {
        for old in run.rows.extract_if(.., |row| by_id.contains_key(&row.id) || is_gone(row)) {
            let is_rerun = |row: &&Row| {
                run.model.1 == new.model.1 && old.mirror == row.mirror && old.other_input(row).is_none()
            };
            let files = if by_id.get(&old.id).is_some_and(is_rerun) {
                &mut outdated.replaced
            } else {
                &mut outdated.displaced
            };
            files.extend(old.files);
        }
    }
    runs.retain(|run| !run.rows.is_empty());
    match runs.last_mut() {
        Some(last) if (&last.columns, &last.model) == (&new.columns, &new.model) => {
            last.rows.extend(new.rows)
        }
        _ => runs.push(new),
    }
    outdated
}

/// Whether the rows are of several models, whose scores and sizes cannot be pooled.
pub(super) fn are_mixed(runs: &[Rows]) -> bool {
    runs.iter().any(|run| run.model.1 != runs[0].model.1)
}

/// The table as a CSV file, with the columns of all the runs. If it is [mixed](are_mixed), each row names its model.
pub(super) fn table(runs: &[Rows]) -> Result<Vec<u8>> {
    let mut columns: Vec<&String> = Vec::new();
    for run in runs {
        // A new column goes after the one that it follows in its own run.
        let mut next = 0;
        for column in &run.columns {
            next = columns.iter().position(|known| *known == column).unwrap_or_else(|| {
                columns.insert(next, column);
                next
            }) + 1;
        }
    }
    let is_mixed = are_mixed(runs);
    let line = |first: &str, cells: Vec<String>, model: &str| {
        let model = is_mixed.then(|| text_cell(model).into_owned());
        Vec::from_iter([text_cell(first).into_owned()].into_iter().chain(cells).chain(model))
    };
    let header = line("id", columns.iter().copied().cloned().collect(), "model");
    let lines = runs.iter().flat_map(|run| {
        let places =
            Vec::from_iter(columns.iter().map(|column| run.columns.iter().position(|own| own == *column)));
        let model = format!("{} {:08x}", run.model.0, run.model.1);
        run.rows.iter().map(move |row| {
            let cell =
                |place: &Option<usize>| place.and_then(|at| row.cells.get(at)).cloned().unwrap_or_default();
            line(&row.id, places.iter().map(cell).collect(), model.trim_start())
        })
    });
    csv_bytes([header].into_iter().chain(lines))
}

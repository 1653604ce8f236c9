//! A folder of results, with its table of a row for each case.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Model, Outcomes};
use crate::dataset::Entry;
use crate::io::output::{Origin, Row, Rows};
use crate::io::{OutputDir, text_cell};
use crate::{Progress, Result};

pub(super) fn score_columns(modes: usize) -> impl Iterator<Item = String> {
    (1..=modes).map(|mode| format!("pc{mode}"))
}

/// What a job puts in the row of a case that has a result.
pub(super) struct Cells {
    pub status: String,
    /// One for each of the job's own columns.
    pub values: Vec<String>,
    pub note: String,
    pub scores: Vec<f64>,
}

impl Cells {
    pub fn ok(values: &[f64], note: String, scores: &[f64]) -> Self {
        Self {
            status: "ok".into(),
            values: values.iter().map(f64::to_string).collect(),
            note,
            scores: scores.to_vec(),
        }
    }
}

/// A job's folder. Its table has `id`, `status`, the job's own columns, `note` and the scores.
pub(super) struct ResultsFolder {
    pub output: OutputDir,
    table: &'static str,
    rows: Rows,
}

impl ResultsFolder {
    /// Opens `path` for the files that `names` gives for each of `entries`.
    ///
    /// # Errors
    /// If any of those, or the `table`, would replace one of `inputs` or a file that `job` did not write.
    pub fn open<'a>(
        path: &Path,
        job_and_table: [&'static str; 2],
        model: &'a Model,
        inputs: impl Iterator<Item = &'a PathBuf>,
        entries: &[&Entry],
        names: &dyn Fn(&Entry) -> Vec<String>,
    ) -> Result<Self> {
        Self::open_for(path, job_and_table, model.identity(), inputs.chain(&model.path), entries, names)
    }

    /// The same for a job whose results come of something else than a model, with this name and checksum.
    pub fn open_for<'a>(
        path: &Path,
        [job, table]: [&'static str; 2],
        identity: (String, u32),
        inputs: impl Iterator<Item = &'a PathBuf>,
        entries: &[&Entry],
        names: &dyn Fn(&Entry) -> Vec<String>,
    ) -> Result<Self> {
        let output = OutputDir::new(path, job)?.protecting(inputs);
        // A file of many specimens is read once.
        let paths: BTreeSet<&Path> = entries.iter().map(|entry| entry.shape.path.as_path()).collect();
        let origins: HashMap<_, _> = paths.into_par_iter().map(|path| (path, Origin::of(path))).collect();
        let row = |&entry: &&Entry| Row {
            id: entry.id.clone(),
            input: origins[entry.shape.path.as_path()].clone(),
            is_named: entry.specimen.is_none() && entry.columns.contains_key("id"),
            mirror: entry.mirror,
            files: names(entry),
            cells: Vec::new(),
        };
        let rows: Vec<Row> = entries.iter().map(row).collect();
        let all = Vec::from_iter(rows.iter().flat_map(|row| row.files.clone()).chain([table.to_owned()]));
        output.check_results(&all, &rows)?;
        Ok(Self { output, table, rows: Rows { columns: Vec::new(), model: identity, rows } })
    }

    /// Puts the staged files in place, adds their rows to the table, and names them in the `outcomes`.
    pub fn finish<T>(
        mut self,
        outcomes: &mut Outcomes<T>,
        columns: &[impl AsRef<str>],
        modes: usize,
        cells: &dyn Fn(&T) -> Cells,
        progress: &dyn Progress,
    ) -> Result<()> {
        let named = ["status"].into_iter().chain(columns.iter().map(AsRef::as_ref)).chain(["note"]);
        self.rows.columns = named.map(String::from).chain(score_columns(modes)).collect();
        for (row, outcome) in self.rows.rows.iter_mut().zip(&mut outcomes.0) {
            let Cells { status, values, note, scores } = match &outcome.result {
                Ok(case) => cells(case),
                Err(error) => {
                    row.files.clear();
                    let note = error.message().spelled(progress.spelling());
                    Cells {
                        status: "failed".into(),
                        values: vec![String::new(); columns.len()],
                        note,
                        scores: Vec::new(),
                    }
                }
            };
            let note = text_cell(&note).into_owned();
            row.cells = [status]
                .into_iter()
                .chain(values)
                .chain([note])
                .chain(scores.iter().map(f64::to_string))
                .collect();
            outcome.files = row.files.iter().map(|name| self.output.path().join(name)).collect();
        }
        self.output.finish_rows(self.table, self.rows, progress)
    }
}

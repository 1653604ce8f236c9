//! The same work on many cases, of which any may fail.

use rayon::prelude::*;
use serde_json::{Value, json};
use shapefit::io::{Entry, Findings};
use shapefit::{Error, Progress, Result, in_steps};

use super::{note_findings, note_labels};

/// The cases in their order, each with its result.
pub struct Batch<'a, T>(pub Vec<(&'a Entry, Result<T>)>);

impl<'a, T: Send> Batch<'a, T> {
    /// Does `work` on every case in parallel, as one `stage`.
    pub fn run(
        stage: &str,
        entries: &[&'a Entry],
        work: &(dyn Fn(&Entry) -> Result<T> + Sync),
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.stage(stage, entries.len());
        let results = in_steps(entries.par_iter().copied().with_max_len(1), progress, work)?;
        Ok(Self(entries.iter().copied().zip(results).collect()))
    }

    /// The cases that did not fail.
    pub fn done(&self) -> impl Iterator<Item = (&Entry, &T)> {
        self.0.iter().filter_map(|(entry, result)| Some((*entry, result.as_ref().ok()?)))
    }

    /// Tells what was found in reading them.
    pub fn note(&self, findings: fn(&T) -> &Findings, progress: &dyn Progress) {
        note_labels(self.done().map(|(_, case)| findings(case)), progress);
        self.done().for_each(|(entry, case)| note_findings(entry, findings(case), progress));
    }

    /// An object for each case: its id, its status, and its `fields` or its error.
    pub fn json(&self, fields: impl Fn(&Entry, &T) -> Value) -> Value {
        let row = |(entry, result): &(&Entry, Result<T>)| {
            let (status, mut row) = match result {
                Ok(case) => ("ok", fields(entry, case)),
                Err(error) => ("failed", json!({ "error": error.to_string() })),
            };
            (row["id"], row["status"]) = (json!(entry.id), json!(status));
            row
        };
        self.0.iter().map(row).collect()
    }

    pub fn failures(self) -> Option<Error> {
        Error::gather(self.0.into_iter().map(|(_, result)| result)).err()
    }
}

//! The same work on many cases, of which any may fail.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::dataset::{Entry, Findings};
use crate::geometry::Boundary;
use crate::{Error, Progress, Result, in_steps};

/// How one of many cases came out.
#[derive(Debug)]
pub struct Outcome<T> {
    /// The case.
    pub id: String,
    /// Its result, or why it has none.
    pub result: Result<T>,
    /// The files that were written for it, if the job writes any.
    pub files: Vec<PathBuf>,
}

/// The outcome of each case, in order. One that fails stops no other.
#[derive(Debug)]
pub struct Outcomes<T>(pub Vec<Outcome<T>>);

impl<T> Outcomes<T> {
    /// The id and the result of each case that did not fail.
    pub fn done(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().filter_map(|case| Some((case.id.as_str(), case.result.as_ref().ok()?)))
    }

    /// Every result, or else every error.
    pub fn into_results(self) -> Result<Vec<T>> {
        Error::gather(self.0.into_iter().map(|case| case.result))
    }

    /// The result of a job on [one](super::Source::one) case.
    pub(super) fn only(mut self) -> Result<T> {
        self.0.remove(0).result
    }
}

impl<T> IntoIterator for Outcomes<T> {
    type Item = Outcome<T>;
    type IntoIter = std::vec::IntoIter<Outcome<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Does `work` on every case in parallel, as one `stage`, and then notes what was found in reading them.
pub(super) fn each<T: Send>(
    stage: &str,
    entries: &[&Entry],
    work: &(dyn Fn(&Entry) -> Result<T> + Sync),
    findings: fn(&T) -> &Findings,
    progress: &dyn Progress,
) -> Result<Outcomes<T>> {
    progress.stage(stage, entries.len());
    let results = in_steps(entries.par_iter().copied().with_max_len(1), progress, work)?;
    let outcome = |(entry, result): (&&Entry, _)| Outcome { id: entry.id.clone(), result, files: Vec::new() };
    let outcomes = Outcomes(entries.iter().zip(results).map(outcome).collect());
    let own = outcomes.done().flat_map(|(id, case)| findings(case).notes(id));
    let notes = Findings::label_notes(outcomes.done().map(|(_, case)| findings(case))).into_iter().chain(own);
    notes.for_each(|note| progress.note(&note));
    Ok(outcomes)
}

/// The volume or area of each of a shape's parts, in the order of their labels.
pub(super) fn part_sizes<const D: usize>(shape: &Boundary<D>) -> Vec<f64> {
    if shape.labels.is_empty() { Vec::new() } else { shape.parts().iter().map(Boundary::size).collect() }
}

//! Completing many cases, for `complete` and for the `partial` cases of `build`.

use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value, json};
use shapefit::completion::Completion;
use shapefit::io::{Entry, Findings, Listing, OutputDir, PointsAs, shape_bytes_as};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result};

/// Keeps only the cases that are marked `partial`, if any are.
pub fn keep_marked(listing: &mut Listing, progress: &dyn Progress) {
    let marked = listing.partial().len();
    if (1..listing.entries.len()).contains(&marked) {
        progress.note(&format!(
            "Took the {marked} of {} cases that are marked `partial`.",
            listing.entries.len()
        ));
        listing.entries.retain(|entry| entry.partial);
    }
}

/// How one case came out.
pub struct Completed {
    /// Of the whole, and then of each part.
    pub sizes: Vec<f64>,
    pub residual: f64,
    /// The root mean square over the points.
    pub uncertainty: f64,
    pub cuts: usize,
    pub scores: Vec<f64>,
    pub findings: Findings,
}

/// The cases in their order, each with its result.
pub struct Completions<'a>(pub Vec<(&'a Entry, Result<Completed>)>);

impl<'a> Completions<'a> {
    /// Completes each of `cases`, and stages the result under the name that goes with it.
    pub fn new<const D: usize>(
        model: &Model<D>,
        cases: &[(&'a Entry, &Path)],
        points_as: Option<PointsAs>,
        output: &OutputDir,
        progress: &dyn Progress,
    ) -> Self {
        let one = |entry: &Entry, name: &Path| {
            let (completion, mut findings) = entry.complete(model, points_as)?;
            let uncertainty = completion.typical_uncertainty();
            let Completion { boundary, uncertainty: each, weights: scores, residual, cuts, .. } = completion;
            let (bytes, is_kept) = shape_bytes_as(name, &boundary, &[("uncertainty", &each)])?;
            output.write(name, bytes)?;
            findings.warnings.extend((!is_kept).then(|| "only PLY and CSV keep the uncertainty".to_owned()));
            let parts = if boundary.labels.is_empty() { Vec::new() } else { boundary.parts() };
            let sizes = [&boundary].into_iter().chain(&parts).map(|shape| shape.size()).collect();
            Ok(Completed { sizes, residual, uncertainty, cuts, scores, findings })
        };
        progress.stage("Completing", cases.len());
        let rows = cases.par_iter().with_max_len(1).map(|&(entry, name)| (entry, one(entry, name)));
        Self(rows.inspect(|_| progress.step()).collect())
    }

    pub fn done(&self) -> impl Iterator<Item = (&Entry, &Completed)> {
        self.0.iter().filter_map(|(entry, result)| Some((*entry, result.as_ref().ok()?)))
    }

    /// An object for each case. `files` are their outputs.
    pub fn json(&self, files: impl IntoIterator<Item: AsRef<Path>>) -> Vec<Value> {
        let row = |((entry, result), file): (&(&Entry, Result<Completed>), _)| match result {
            Ok(Completed { sizes, residual, uncertainty, cuts, scores, .. }) => json!({
                "id": entry.id, "status": "ok", "file": AsRef::<Path>::as_ref(&file).to_string_lossy(),
                "size": sizes[0], "residual": residual, "uncertainty": uncertainty, "cuts": cuts, "scores": scores,
            }),
            Err(error) => json!({ "id": entry.id, "status": "failed", "error": error.to_string() }),
        };
        self.0.iter().zip(files).map(row).collect()
    }

    pub fn failures(self) -> Option<Error> {
        Error::gather(self.0.into_iter().map(|(_, result)| result)).err()
    }
}

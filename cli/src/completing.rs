//! Completing many cases, for `complete` and for the `partial` cases of `build`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use shapefit::Progress;
use shapefit::completion::Completion;
use shapefit::io::{Entry, Findings, Listing, OutputDir, PointsAs, shape_bytes_as};
use shapefit::training::Model;

use crate::tasks::{Batch, sizes};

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

pub type Completions<'a> = Batch<'a, Completed>;

impl<'a> Completions<'a> {
    /// Completes each of `entries`, and stages the result under its `name`.
    pub fn stage<const D: usize>(
        model: &Model<D>,
        entries: &[&'a Entry],
        name: impl Fn(&Entry) -> PathBuf + Sync,
        points_as: Option<PointsAs>,
        output: &OutputDir,
        progress: &dyn Progress,
    ) -> shapefit::Result<Self> {
        let one = |entry: &Entry| {
            let ((completion, mut findings), name) = (entry.complete(model, points_as)?, name(entry));
            let uncertainty = completion.typical_uncertainty();
            let Completion { boundary, uncertainty: each, weights: scores, residual, cuts, .. } = completion;
            let (bytes, is_kept) = shape_bytes_as(&name, &boundary, &[("uncertainty", &each)])?;
            output.write(name, bytes)?;
            findings.warnings.extend((!is_kept).then(|| "only PLY and CSV keep the uncertainty".to_owned()));
            Ok(Completed { sizes: sizes(&boundary), residual, uncertainty, cuts, scores, findings })
        };
        Self::run("Completing", entries, &one, progress)
    }

    /// An object for each case, whose file has its `name` in `folder`.
    pub fn describe(&self, folder: &Path, name: impl Fn(&Entry) -> PathBuf) -> Value {
        self.json(|entry, Completed { sizes, residual, uncertainty, cuts, scores, .. }| {
            json!({
                "file": folder.join(name(entry)).to_string_lossy(), "size": sizes[0], "residual": residual,
                "uncertainty": uncertainty, "cuts": cuts, "scores": scores,
            })
        })
    }
}

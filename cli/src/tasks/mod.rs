//! What the commands do between parsing and writing. The Python package calls the same functions.

mod batch;
mod build;
mod compare;
mod describe;
mod folder;
mod measure;
mod project;
mod reading;
mod segment;

use shapefit::Progress;
use shapefit::geometry::Boundary;
use shapefit::io::{Entry, Findings};

pub use batch::Batch;
pub use build::{Build, Keep, Trained};
pub use compare::{Compare, title};
pub use describe::describe_model;
pub use folder::{Signature, finish_export, open_export};
pub use measure::{Measures, measure};
pub use project::{Encoded, Projected, Projecting};
pub use reading::{points_like, read_options, with_parts, with_selection};
pub use segment::{CANNOT_SEGMENT, Found, SegmentOptions, Segmented, Segmenting};

/// Tells what was cleaned from a case that was read on its own, and what is odd about it.
pub fn note_findings(entry: &Entry, findings: &Findings, progress: &dyn Progress) {
    let cleaned = Some(findings.cleaned()).filter(|cleaned| !cleaned.is_empty());
    for message in cleaned.iter().chain(&findings.warnings) {
        progress.note(&format!("{}: {message}.", entry.id));
    }
}

/// Says once what was taken, and which labels were merged, in cases that were read on their own.
pub fn note_labels<'a>(findings: impl Iterator<Item = &'a Findings>, progress: &dyn Progress) {
    let findings = Vec::from_iter(findings);
    let all = || findings.iter().copied();
    Findings::taken_for_model(all())
        .into_iter()
        .chain(Findings::merged_labels(all()))
        .for_each(|note| progress.note(&note));
}

/// The modes that were `asked` for, as far as the model has them.
pub fn capped_modes(asked: Option<usize>, all: usize, progress: &dyn Progress) -> usize {
    if let Some(asked) = asked.filter(|&asked| asked > all) {
        progress.note(&format!("The model has only {all} modes, not {asked}."));
    }
    asked.map_or(all, |asked| asked.min(all))
}

/// The volume or area of the whole, and then of each part.
pub fn sizes<const D: usize>(shape: &Boundary<D>) -> Vec<f64> {
    let parts = if shape.labels.is_empty() { Vec::new() } else { shape.parts() };
    [shape].into_iter().chain(&parts).map(Boundary::size).collect()
}

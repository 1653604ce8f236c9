//! The record of what reading did to one case.

use std::collections::BTreeSet;

use super::{ByPart, Segment};
use crate::geometry::{Component, Pieces, Repairs};
use crate::training::Selection;
use crate::words::{counted, sizes, some_of};

/// What reading a case found, and what it changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// The labels that make up the object, if it is from a mask.
    pub labels: Vec<i64>,
    /// As much of a model's selection as picked something from the file, with the side as it is there.
    pub taken: Selection,
    /// The segments that its file names.
    pub segments: Vec<Segment>,
    /// The pieces that were kept and removed, if it is from a mask or a mesh.
    pub pieces: Pieces,
    /// The same for each part, or for the whole of a shape without parts.
    pub parts: ByPart<Pieces>,
    /// What was mended, if it is from a mesh.
    pub repairs: Repairs,
    /// The unit of its coordinates, where that is known: `mm` or `pixels`.
    pub unit: Option<&'static str>,
    /// Whether it is an image whose file says how it lies in the patient, as a picture's does not.
    pub is_placed: bool,
    /// What is odd about it, though it could be read.
    pub warnings: Vec<String>,
}

impl Findings {
    /// A note on the labels that were merged in any of these cases, if some were.
    pub fn merged_labels<'a>(cases: impl Iterator<Item = &'a Self>) -> Option<String> {
        let merged = cases.filter(|case| case.labels.len() > 1 && case.parts.contains_key(&None));
        let labels: BTreeSet<&i64> = merged.flat_map(|case| &case.labels).collect();
        (!labels.is_empty()).then(|| {
            format!(
                "Labels {} are merged into one object (--label picks some, and --parts keeps them apart).",
                some_of(labels)
            )
        })
    }

    /// A note on what a model's selection picked in any of these cases, if it picked anything.
    pub fn taken_for_model<'a>(cases: impl Iterator<Item = &'a Self>) -> Option<String> {
        let mut taken = BTreeSet::new();
        for Selection { labels, component } in cases.map(|case| &case.taken) {
            let noun = if labels.len() == 1 { "label" } else { "labels" };
            taken.extend((!labels.is_empty()).then(|| format!("{noun} {}", some_of(labels))));
            taken.extend(
                (*component != Component::All).then(|| format!("the {component:?} piece").to_lowercase()),
            );
        }
        (!taken.is_empty()).then(|| {
            let taken = Vec::from_iter(taken).join(" and ");
            format!("Took {taken}, as in the model's own cases (--label and --component overrule this).")
        })
    }

    /// The volume or area of each labelled part, in the order of the labels.
    pub fn part_sizes(&self) -> Vec<f64> {
        let size = |part: &Pieces| part.kept.iter().sum::<f64>() - part.holes.iter().sum::<f64>();
        self.parts.range(Some(i64::MIN)..).map(|(_, part)| size(part)).collect()
    }

    /// What was cleaned, in words. Empty if nothing was.
    pub fn cleaned(&self) -> String {
        let Self { pieces, repairs, .. } = self;
        let sized = |all: &[f64], one, many, done| {
            let total = all.iter().sum();
            (!all.is_empty())
                .then(|| format!("{} {done} (size {})", counted(all.len(), one, many), sizes(&[total])))
        };
        let plain =
            |count, one, many, done| (count > 0).then(|| format!("{} {done}", counted(count, one, many)));
        let parts = [
            sized(&pieces.specks, "speck", "specks", "removed"),
            sized(&pieces.cavities, "cavity", "cavities", "filled"),
            plain(
                repairs.vertices_dropped,
                "duplicate or unused vertex",
                "duplicate or unused vertices",
                "dropped",
            ),
            plain(repairs.triangles_dropped, "degenerate triangle", "degenerate triangles", "dropped"),
            plain(repairs.triangles_turned, "triangle", "triangles", "turned"),
            plain(repairs.holes_closed, "small hole", "small holes", "closed"),
            pieces.turned.then(|| "inverted winding turned outwards".to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

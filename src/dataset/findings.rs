//! The record of what reading did to one case.

use std::collections::{BTreeMap, BTreeSet};

use crate::geometry::{Component, Pieces, Repairs};
use crate::io::Segment;
use crate::stats::Resolution;
use crate::training::Selection;
use crate::words::{counted, sizes, some_of};
use crate::{Finding, Label, Note, Setting, message};

/// Something for each part of a shape, by its label. The whole shape goes by `None`.
pub type ByPart<T> = BTreeMap<Option<i64>, T>;

/// What reading a case found, and what it changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// The labels that make up the object, if it is from a mask.
    pub labels: Vec<i64>,
    /// Those of them that its surface is made of, as a tumour within an organ is not.
    pub outer_labels: Vec<i64>,
    /// The labels that would pick the same object from a file like it. With none, it is all of the file.
    pub picked: Vec<Label>,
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
    /// Whether cavities were closed to leave its outer surface.
    pub is_filled: bool,
    /// The unit of its coordinates, where that is known: `mm` or `pixels`.
    pub unit: Option<&'static str>,
    /// How finely its file samples its boundary. Bare landmarks have none.
    pub resolution: Option<Resolution>,
    /// Whether it is an image or a mask whose file says how it lies in the patient, as a picture's does not.
    pub is_placed: bool,
    /// The names of an image's channels, where its files give any.
    pub channels: Vec<String>,
    /// The names or numbers of the landmarks that were missing, and were estimated.
    pub estimated: Vec<String>,
    /// What is odd about it, though it could be read.
    pub warnings: Vec<Finding>,
}

impl Findings {
    /// What to tell of a case that was read on its own: what was cleaned, and what is odd.
    pub fn notes(&self, id: &str) -> Vec<Note> {
        let cleaned = Some(self.cleaned()).filter(|cleaned| !cleaned.is_empty()).map(Finding::Cleaned);
        cleaned.into_iter().chain(self.warnings.iter().cloned()).map(|finding| finding.about([id])).collect()
    }

    /// What to tell once of all these `cases`: what a model's selection picked, and which labels were merged.
    pub fn label_notes<'a>(cases: impl IntoIterator<Item = &'a Self>) -> Vec<Note> {
        let (mut taken, mut merged) = (BTreeSet::new(), BTreeSet::new());
        for case in cases {
            let Selection { labels, component, .. } = &case.taken;
            let noun = if labels.len() == 1 { "label" } else { "labels" };
            taken.extend((!labels.is_empty()).then(|| format!("{noun} {}", some_of(labels))));
            taken.extend(
                (*component != Component::All).then(|| format!("the {component:?} piece").to_lowercase()),
            );
            if case.labels.len() > 1 && case.parts.contains_key(&None) {
                merged.extend(&case.labels);
            }
        }
        let taken = (!taken.is_empty()).then(|| {
            let taken = Vec::from_iter(taken).join(" and ");
            Finding::Remark(message!(
                "Took {taken}, as in the model's own cases (",
                Setting::Labels,
                " and ",
                Setting::Component,
                " overrule this)."
            ))
        });
        let merged = (!merged.is_empty()).then(|| Finding::LabelsMerged(merged.into_iter().collect()));
        taken.into_iter().chain(merged).map(Finding::about_all).collect()
    }

    /// The name of the segment that has `label`, if someone gave it one.
    pub(super) fn name(&self, label: i64) -> Option<&String> {
        self.segments
            .iter()
            .find(|segment| segment.label == label && segment.is_named())
            .map(|segment| &segment.name)
    }

    pub(super) fn has_named_labels(&self) -> bool {
        self.labels.iter().any(|&label| self.name(label).is_some())
    }

    /// `labels` as they compare between files: by name where they have one.
    pub(super) fn named(&self, labels: &[i64]) -> BTreeSet<Label> {
        let named =
            |&label: &i64| self.name(label).map_or(label.into(), |name| Label::Name(name.to_lowercase()));
        labels.iter().map(named).collect()
    }

    /// Whether the segment with this name and label was asked for.
    pub(super) fn is_picked(&self, name: &str, label: i64) -> bool {
        let asked = if self.taken.labels.is_empty() { &self.picked } else { &self.taken.labels };
        asked.is_empty() || asked.iter().any(|own| own.is_called(name) || *own == label.into())
    }

    /// The volume or area of the part with this label, which is zero if there is none.
    pub fn part_size(&self, label: i64) -> f64 {
        let size = |part: &Pieces| part.kept.iter().sum::<f64>() - part.holes.iter().sum::<f64>();
        self.parts.get(&Some(label)).map_or(0.0, size)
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
            plain(
                repairs.vertices_not_finite,
                "NaN or infinite vertex",
                "NaN or infinite vertices",
                "dropped",
            ),
            plain(
                repairs.scraps_dropped,
                "inner wall, fin or scrap",
                "inner walls, fins or scraps",
                "dropped",
            ),
            plain(repairs.triangles_dropped, "degenerate triangle", "degenerate triangles", "dropped"),
            plain(repairs.triangles_turned, "triangle", "triangles", "turned"),
            plain(repairs.holes_closed, "small hole", "small holes", "closed"),
            self.is_filled.then(|| "closed to its outer surface".to_owned()),
            (!self.estimated.is_empty()).then(|| format!("estimated point {}", self.estimated.join(", "))),
            pieces.turned.then(|| "inverted winding turned outwards".to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

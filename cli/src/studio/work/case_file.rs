//! One case's file. An outline is kept with the plane that it was drawn on, and not under a slice's number.
//! So a change of marks or of settings rewrites no outline, and undoing it brings them all back.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{self, FORMAT};
use super::{CaseWork, Revision, SliceWork, Tally, WorkSettings};
use shapefit::dataset::Entry;
use shapefit::geometry::Vector;
use shapefit::image::Plane;
use shapefit::landmarking::{ImageKind, Marks, Outline, Settings};
use shapefit::{Error, Result};

/// Planes that differ by less than this, in lengths of the axis or in radians, differ only by rounding.
const ROUNDING: f64 = 1e-6;
/// An outline is carried over at most this many gaps between slices.
const NEAR: f64 = 0.75;
/// The cosine of the greatest tilt that an outline is carried over, 30°.
const LEAST_COSINE: f64 = 0.866;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CaseFile {
    format: u64,
    id: String,
    pub revision: u64,
    /// With `spacing`, what the manifest said about the image's world, in which all coordinates are.
    mirror: bool,
    spacing: Option<Vec<f64>>,
    marks: Marks,
    replaced_marks: Vec<Marks>,
    /// The latest is last.
    outlines: Vec<Drawn>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Drawn {
    plane: Option<Plane>,
    accepted: Option<Outline>,
    draft: Option<Outline>,
}

impl CaseFile {
    /// A case with no file has no work.
    pub fn read(path: &Path, entry: &Entry) -> Result<Self> {
        let saved = files::read(path, |file: &Self| file.check(entry))?;
        Ok(saved.unwrap_or_else(|| Self {
            format: FORMAT,
            id: entry.id.clone(),
            revision: 0,
            mirror: entry.mirror,
            spacing: entry.spacing.clone(),
            marks: Marks::default(),
            replaced_marks: Vec::new(),
            outlines: Vec::new(),
        }))
    }

    fn check(&self, entry: &Entry) -> Result<()> {
        if self.id != entry.id {
            return Err(Error::invalid(format!(
                "it is the work on \"{}\", not on \"{}\"",
                self.id, entry.id
            )));
        }
        if (self.mirror, &self.spacing) != (entry.mirror, &entry.spacing) {
            let spacing = self.spacing.as_ref().map_or("empty".into(), shapefit::by);
            return Err(Error::invalid(format!(
                "its points were placed with `mirror` {} and `spacing` {spacing}, and would now lie elsewhere; \
                 put these back in the manifest",
                if self.mirror { "yes" } else { "no" }
            )));
        }
        self.replaced_marks.iter().chain([&self.marks]).try_for_each(Marks::check)?;
        self.outlines.iter().try_for_each(|drawn| {
            drawn.accepted.as_ref().map(Outline::curve).transpose()?;
            drawn.draft.as_ref().map_or(Ok(()), Outline::check)
        })
    }

    /// The old marks are kept if any outline was accepted under them, at `slices` slices or at any other number.
    pub fn set_marks(&mut self, marks: Marks, slices: usize) {
        let old = std::mem::replace(&mut self.marks, marks);
        if self.tally(&old, slices).accepted > 0 && !self.replaced_marks.contains(&old) {
            self.replaced_marks.push(old);
        }
        self.replaced_marks.retain(|replaced| *replaced != self.marks);
    }

    /// Replaces what was drawn on a slice's plane. An empty record stays, so that a discarded draft is not
    /// carried over again.
    pub fn put(&mut self, SliceWork { plane, accepted, draft, .. }: SliceWork) {
        self.forget(plane.as_ref());
        self.outlines.push(Drawn { plane, accepted, draft });
    }

    /// Leaves a plane as if nothing had ever been drawn on it.
    pub fn forget(&mut self, plane: Option<&Plane>) {
        let scale = axis_length(&self.marks);
        self.outlines.retain(|drawn| !drawn.is_on(plane, scale));
    }

    /// What was accepted under `marks`. The `present` number of slices is preferred to any that has no more.
    fn tally(&self, marks: &Marks, present: usize) -> Tally {
        let Ok(frame) = marks.orientation() else { return Tally::default() };
        let ([start, end], scale) = (frame.ends.map(Vector::from), axis_length(marks));
        let at = |slices: usize| {
            let is_on_slice = |drawn: &&Drawn| {
                let Some(plane) = drawn.plane.filter(|_| drawn.accepted.is_some()) else { return false };
                let gaps =
                    (Vector::from(plane.origin) - start).dot(&(end - start).normalize()) / frame.gap(slices);
                let slice = (gaps.round() as usize).clamp(1, slices) - 1;
                drawn.is_on(Some(&frame.slice(slice, slices)), scale)
            };
            Tally { slices, accepted: self.outlines.iter().filter(is_on_slice).count() }
        };
        // A large number has the planes of several small ones, so the share of its slices that are accepted counts too.
        let weight = |tally: &Tally| tally.accepted.pow(2) as f64 / tally.slices as f64;
        let best = (1..=Settings::MOST_SLICES).map(at).max_by(|a, b| weight(a).total_cmp(&weight(b)));
        best.filter(|best| best.accepted > at(present).accepted).unwrap_or_else(|| at(present))
    }

    pub fn work(&self, saved: &WorkSettings, ground: ImageKind) -> CaseWork {
        let (count, orientation, scale) =
            (saved.settings.slices(), self.marks.orientation(), axis_length(&self.marks));
        let planes: Vec<Option<Plane>> = match (ground, &orientation) {
            (ImageKind::Picture, _) => vec![None],
            (ImageKind::Slice, Ok(frame)) => {
                (0..count).map(|slice| Some(frame.slice(slice, count))).collect()
            }
            (ImageKind::Slice, Err(_)) => Vec::new(),
        };
        let is_adrift = |drawn: &&Drawn| !planes.iter().any(|plane| drawn.is_on(plane.as_ref(), scale));
        let adrift: Vec<&Drawn> = self.outlines.iter().filter(is_adrift).collect();
        let slice =
            |&plane: &Option<Plane>| match self.outlines.iter().rfind(|d| d.is_on(plane.as_ref(), scale)) {
                Some(Drawn { accepted, draft, .. }) => {
                    SliceWork { plane, accepted: accepted.clone(), draft: draft.clone(), is_carried: false }
                }
                None => {
                    let place = plane.zip(orientation.as_ref().ok());
                    let draft = place.and_then(|(plane, frame)| carried(&adrift, &plane, frame.gap(count)));
                    SliceWork { plane, accepted: None, is_carried: draft.is_some(), draft }
                }
            };
        CaseWork {
            id: self.id.clone(),
            revision: Revision { settings: saved.revision, case: self.revision },
            marks: self.marks.clone(),
            replaced_marks: self.replaced_marks.clone(),
            replaced_work: self.replaced_marks.iter().map(|marks| self.tally(marks, count)).collect(),
            reference: self.marks.reference().ok(),
            slices: planes.iter().map(slice).collect(),
            lacks: orientation.as_ref().err().filter(|_| ground == ImageKind::Slice).map(Error::to_string),
            orientation: orientation.ok(),
        }
    }
}

fn axis_length(marks: &Marks) -> f64 {
    marks.axis.map_or(0.0, |[start, end]| (Vector::from(end) - Vector::from(start)).norm())
}

impl Drawn {
    fn is_on(&self, plane: Option<&Plane>, scale: f64) -> bool {
        let near = |a: [f64; 3], b: [f64; 3], unit: f64| {
            (Vector::from(a) - Vector::from(b)).norm() <= ROUNDING * unit
        };
        match (&self.plane, plane) {
            (Some(own), Some(other)) => {
                near(own.origin, other.origin, scale)
                    && near(own.x, other.x, 1.0)
                    && near(own.y, other.y, 1.0)
            }
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

/// The nearest outline to a plane, projected onto it. Of those about as near, it is the latest.
fn carried(adrift: &[&Drawn], plane: &Plane, gap: f64) -> Option<Outline> {
    let candidates = adrift.iter().rev().filter_map(|drawn| {
        let (from, outline) = (drawn.plane?, drawn.draft.as_ref().or(drawn.accepted.as_ref())?);
        let heights = outline.points.iter().map(|&point| plane.height(&from.to_world(point)));
        let gaps = (heights.sum::<f64>() / outline.points.len() as f64 / gap).abs();
        let is_near = gaps < NEAR && from.normal().dot(&plane.normal()).abs() > LEAST_COSINE;
        is_near.then_some(((4.0 * gaps) as usize, from, outline))
    });
    let (_, from, outline) = candidates.min_by_key(|candidate| candidate.0)?;
    Some(outline.map(|point| plane.to_plane(&from.to_world(point))))
}

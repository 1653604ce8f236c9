//! The result of a search, and what is said of it and of each of its parts.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::geometry::Boundary;
use crate::image::{Grid, Image};
use crate::parameters::parameters;
use crate::search::Step;
use crate::words::{rounded, some_of};

parameters! {
    pub(super) struct ExtentParameters {
        /// A part lies wholly in the image if that holds this share of its volume.
        whole_share: f64 = 0.95,
        /// With less than this share inside, its size is a guess, and is not given.
        measured_share: f64 = 0.5,
    }
}

/// How a segmentation went, or one part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Nothing speaks against it.
    Ok,
    /// There is a [`Doubt`] about it.
    Doubtful,
    /// There is no result.
    Failed,
    /// The part is not in the image, and the model allows that. A whole result is never absent.
    Absent,
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why a result may be wrong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// The image there does not look as the object did in training.
    UnlikeObject,
    /// Another object is about as likely, at this place in the world.
    SecondObject(Vec<f64>),
    /// The boundary is much harder to see than usual.
    Unclear,
    /// The voxels differ from the model's shape much more than usual.
    UnusualShape,
    /// Its size is outside what the training cases let one expect.
    UnusualSize {
        /// Whether it is larger, and not smaller.
        is_larger: bool,
    },
    /// So are the intensities inside it.
    UnusualIntensity,
    /// The part was not found, and the model has it in every case.
    NotFound,
    /// Much of it lies outside the image.
    OutsideImage,
    /// The boundary folds or cuts itself.
    Tangled,
}

/// A reason to look at a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    /// What is wrong.
    pub reason: Reason,
    /// The labels of the parts that it is about. With none, it is about the whole.
    pub parts: Vec<i64>,
}

impl Doubt {
    /// The same for a result that is reflected in world x.
    pub(crate) fn mirrored(mut self) -> Self {
        if let Reason::SecondObject(place) = &mut self.reason {
            place[0] = -place[0];
        }
        self
    }
}

impl Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.parts.is_empty() {
            write!(
                f,
                "{} {}: ",
                if self.parts.len() == 1 { "label" } else { "labels" },
                some_of(&self.parts)
            )?;
        }
        f.write_str(match &self.reason {
            Reason::UnlikeObject => "the image there does not look like the object",
            Reason::SecondObject(place) => {
                let place = Vec::from_iter(place.iter().map(|&at| rounded(at))).join(", ");
                return write!(f, "a second object at ({place}) is about as likely; a start would choose");
            }
            Reason::Unclear => "the boundary is much less clear than usual",
            Reason::UnusualShape => "the shape is unlike any that the model has",
            Reason::UnusualSize { is_larger: true } => "it is larger than the training cases let one expect",
            Reason::UnusualSize { is_larger: false } => {
                "it is smaller than the training cases let one expect"
            }
            Reason::UnusualIntensity => "the intensities inside are unlike those in training",
            Reason::NotFound => "it was not found",
            Reason::OutsideImage => "much of it lies outside the image",
            Reason::Tangled => "the boundary folds or cuts itself",
        })
    }
}

/// What was found of one part. A model without parts has one, which is the whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PartOutcome {
    /// Its label, if the model has parts.
    pub label: Option<i64>,
    /// `Ok`, `Doubtful` or `Absent`.
    pub status: Status,
    /// As for the [whole](Segmentation::quality). For an absent part, the share of its place that shows none of it.
    pub quality: f64,
    /// Its volume or area; none if it lies mostly outside the image.
    pub size: Option<f64>,
}

/// The result of a search.
#[derive(Clone, Debug, PartialEq)]
pub struct Segmentation<const D: usize> {
    /// The shape on the model's points, in the image's world. It lacks the parts that were not found.
    pub boundary: Boundary<D>,
    /// For each vertex, the standard deviation of its distance from the true boundary. Only the learned appearance
    /// gives any.
    pub uncertainty: Vec<f64>,
    /// Its voxels on the image's own grid: 1, or for the parts 1, 2... in the order of the model's labels. With the learned
    /// appearance they may hold detail that the boundary cannot follow.
    pub mask: Image<u8, D>,
    /// The predicted Dice, as a mean over the parts. With profiles, the share of the points whose best match lies within
    /// a sample. With an appearance of your own, its [`quality`](crate::search::Appearance::quality).
    pub quality: f64,
    /// `Ok`, or `Doubtful` if there are any doubts.
    pub status: Status,
    /// Each part's own.
    pub parts: Vec<PartOutcome>,
    /// Why it is doubtful.
    pub doubts: Vec<Doubt>,
    /// Each iteration of the model's search. Refinement goes on from the last.
    pub trace: Vec<Step<D>>,
}

impl<const D: usize> Segmentation<D> {
    /// Doubts the part at this place, or with none the whole.
    pub(super) fn doubt(&mut self, part: Option<usize>, reason: Reason) {
        self.status = Status::Doubtful;
        let concerned =
            self.parts.iter_mut().enumerate().filter(|(at, _)| part.is_none_or(|part| part == *at));
        concerned
            .filter(|(_, own)| own.status == Status::Ok)
            .for_each(|(_, own)| own.status = Status::Doubtful);
        let label = part.and_then(|part| self.parts[part].label);
        match self
            .doubts
            .iter_mut()
            .find(|own| own.reason == reason && own.parts.is_empty() == label.is_none())
        {
            Some(same) => same.parts.extend(label),
            None => self.doubts.push(Doubt { reason, parts: Vec::from_iter(label) }),
        }
    }
}

/// A part of a closed shape, and how much of it an image holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub size: f64,
    /// The share of that.
    pub inside: f64,
}

impl Extent {
    pub fn of<const D: usize>(part: &Boundary<D>, grid: &Grid<D>) -> Self {
        let mut indexed = part.transformed(&grid.to_world.inverse());
        let whole = indexed.enclosed();
        // What lies beyond is pressed flat against the image's faces.
        for point in &mut indexed.points {
            point.iter_mut().zip(grid.size).for_each(|(at, size)| *at = at.clamp(-0.5, size as f64 - 0.5));
        }
        let inside = indexed.enclosed() / whole;
        Self { size: part.enclosed(), inside: if inside.is_nan() { 0.0 } else { inside.clamp(0.0, 1.0) } }
    }

    pub fn is_whole(&self) -> bool {
        self.inside >= ExtentParameters::default().whole_share
    }

    pub fn is_measured(&self) -> bool {
        self.inside >= ExtentParameters::default().measured_share
    }

    /// The Dice of what lies inside against the whole.
    pub fn overlap(&self) -> f64 {
        let inside = (self.inside / ExtentParameters::default().whole_share).min(1.0);
        2.0 * inside / (1.0 + inside)
    }
}

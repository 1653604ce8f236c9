//! Points round an object on a slice or a picture, and the tools that edit them.

use serde::{Deserialize, Serialize};

use super::require_coordinates;
use super::settings::MOST_POINTS;
use super::spline::Spline;
use crate::geometry::{Boundary, Vector};
use crate::{Error, Result};

/// A draft may be a contour from elsewhere, with a point for each pixel.
const MOST_DRAFT_POINTS: usize = 20_000;

/// Points in their order round an object, in the world of a slice or a picture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    /// The points. The last is joined to the first.
    pub points: Vec<[f64; 2]>,
    /// The indices of the key points. They mark features, and are never moved along the outline. The first that is
    /// listed marks the same feature in every case, and the others may be in any order.
    #[serde(default)]
    pub keys: Vec<usize>,
}

impl Outline {
    /// An outline with no key points.
    pub fn new(points: impl IntoIterator<Item: Into<[f64; 2]>>) -> Self {
        Self { points: points.into_iter().map(Into::into).collect(), keys: Vec::new() }
    }

    /// Accepts an outline that may be unfinished.
    ///
    /// # Errors
    /// If there are over 20,000 points, a coordinate is not a sensible number, or a key is no point.
    pub fn check(&self) -> Result<()> {
        if self.points.len() > MOST_DRAFT_POINTS {
            return Err(Error::invalid(format!("an outline can have at most {MOST_DRAFT_POINTS} points")));
        }
        if self.keys.len() > self.points.len() || self.keys.iter().any(|&key| key >= self.points.len()) {
            return Err(Error::invalid("a key point is not one of the outline's points"));
        }
        require_coordinates(self.points.iter().flatten())
    }

    /// The closed spline through the points, as a fine polygon to draw.
    ///
    /// # Errors
    /// If there are fewer than three points.
    pub fn curve(&self) -> Result<Vec<[f64; 2]>> {
        Ok(Spline::through(self)?.trace().iter().map(|&point| point.into()).collect())
    }

    /// `count` points on the spline, evenly spaced between the key points, which stay. It runs the same way
    /// round, from the first key point, or with none from the first point.
    ///
    /// # Errors
    /// If there are fewer than three points, or `count` is too few for the key points or over 2,000.
    pub fn redistributed(&self, count: usize) -> Result<Self> {
        let spline = Spline::through(self)?;
        require_count(count, spline.keys.len())?;
        if spline.keys.is_empty() {
            return Ok(Self::new(spline.spread(count, &[0], &[0.0])));
        }
        // Each point in turn goes where the steps are longest.
        let spans = spline.spans(&spline.keys);
        let mut steps = vec![1; spans.len()];
        for _ in spans.len()..count {
            let step = |k: usize| spans[k] / (steps[k] as f64 + 0.5);
            let longest = (0..spans.len()).max_by(|&a, &b| step(a).total_cmp(&step(b))).unwrap_or(0);
            steps[longest] += 1;
        }
        let keys: Vec<usize> = (0..steps.len()).map(|k| steps[..k].iter().sum()).collect();
        Ok(Self { points: spline.spread(count, &keys, &spline.keys), keys })
    }

    pub(super) fn vectors(&self) -> Vec<Vector<2>> {
        self.points.iter().map(|&point| point.into()).collect()
    }

    /// Whether it runs from y towards x.
    pub(super) fn is_reversed(&self) -> bool {
        Boundary::outline(self.vectors()).cells.first().is_some_and(|cell| cell[0] != 0)
    }

    /// The same key points, with every point moved.
    pub fn map(&self, to: impl Fn([f64; 2]) -> [f64; 2]) -> Self {
        Self { points: self.points.iter().map(|&point| to(point)).collect(), keys: self.keys.clone() }
    }
}

pub(super) fn require_count(count: usize, keys: usize) -> Result<()> {
    match (keys.max(3)..=MOST_POINTS).contains(&count) {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "this outline takes from {} to {MOST_POINTS} points, not {count}",
            keys.max(3)
        ))),
    }
}

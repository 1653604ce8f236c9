//! What a study knows about its landmarks, beside where they lie.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::align::{Slide, Slider};
use crate::geometry::Vector;

/// A curve of semilandmarks that a file traces after its landmarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TracedCurve {
    /// The number of its points.
    pub points: usize,
    /// Whether it goes on from its last point to its first.
    pub closed: bool,
}

/// Which landmarks slide, which mirror each other, and which a figure joins. Points are counted from zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scheme {
    /// The points before, at and after each semilandmark of a curve.
    pub sliders: Vec<[usize; 3]>,
    /// The semilandmarks of surfaces.
    pub surface_points: Vec<usize>,
    /// What sliding makes least.
    pub slide: Slide,
    /// Whether a specimen is centred on its points after they slid, and not as they were placed.
    pub recentre: bool,
    /// The curves that the last points are on, to which those of other files are resampled.
    pub curves: Vec<TracedCurve>,
    /// The landmarks that mirror each other.
    pub pairs: Vec<[usize; 2]>,
    /// Those that a figure joins by a line.
    pub links: Vec<[usize; 2]>,
}

impl Scheme {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// How many points slide.
    pub fn semilandmarks(&self) -> usize {
        self.sliders.len() + self.surface_points.len()
    }

    /// What slides its semilandmarks against a `reference`.
    pub(crate) fn slider<const D: usize>(&self, reference: &[Vector<D>]) -> Result<Slider<D>> {
        Ok(Slider::new(reference, &self.sliders, &self.surface_points, self.slide)?.recentring(self.recentre))
    }

    /// The lines of a figure: the links, and the curves of the semilandmarks.
    pub fn lines(&self) -> Vec<[usize; 2]> {
        let curves =
            self.sliders.iter().flat_map(|&[before, point, after]| [[before, point], [point, after]]);
        let mut lines =
            Vec::from_iter(curves.chain(self.links.iter().copied()).map(|[a, b]| [a.min(b), a.max(b)]));
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    /// Whether it can be that of so many `landmarks` in this `dimension`.
    pub(crate) fn fits(&self, landmarks: usize, dimension: usize) -> bool {
        let lists = [self.sliders.as_flattened(), &self.surface_points, self.pairs.as_flattened()];
        let traced = self.curves.iter().fold(0usize, |all, curve| all.saturating_add(curve.points));
        lists.into_iter().flatten().chain(self.links.as_flattened()).all(|&point| point < landmarks)
            && (dimension == 3 || self.surface_points.is_empty())
            && traced <= landmarks
            && self.curves.iter().all(|curve| curve.points >= 2)
    }
}

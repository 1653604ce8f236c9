//! The distances of a small cell's patches, from those of its centre and its corners.
//!
//! Cells share their corners, so this takes one and a half searches for four or nine patches. The mean is
//! exact for a quadratic, where that of the patches' centres is exact only for a linear function.

use super::patch::Patch;
use crate::geometry::{Boundary, Bvh, Hint, Vector, centroid, subdivide};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    struct QuadraticParameters {
        /// The cells on which the typical distance is measured.
        trials: usize = 32,
        /// The least typical distance, in sides of a patch. Where boundaries cross, the distance has a kink that no
        /// quadratic follows.
        least_gap: f64 = 0.5,
    }
}

/// For each patch, the barycentric coordinates of its centre, and its mean of the cell's bubble function.
pub(super) struct Quadratic<const D: usize>(Vec<(Vector<D>, f64)>);

impl<const D: usize> Quadratic<D> {
    /// The interpolants for cells that are two and three patches of this `side` across. There are none if the
    /// boundaries lie too close, or in the plane, where they would save little.
    pub fn fit_for(from: &Boundary<D>, to: &Bvh<D>, side: f64) -> Vec<Self> {
        if D == 2 {
            return Vec::new();
        }
        let QuadraticParameters { trials, least_gap } = Default::default();
        let trials = from.cells.iter().step_by(from.cells.len().div_ceil(trials));
        let gap = median(trials.map(|cell| Patch::new(from.corners(cell), to, Hint::default()).distance));
        if gap > least_gap * side { vec![Self::new(2), Self::new(3)] } else { Vec::new() }
    }

    fn new(cuts: usize) -> Self {
        // One at the cell's centre, and zero at its corners.
        let bubble = |barycentric: &Vector<D>| (1.0 - barycentric.norm_squared()) * D as f64 / (D - 1) as f64;
        let mut patches = Vec::new();
        subdivide(
            &std::array::from_fn(|k| Vector::from_fn(|i, _| f64::from(i == k))),
            cuts,
            |corners: [Vector<D>; D]| {
                let (centre, rim) = (centroid(&corners), corners.iter().map(bubble).sum::<f64>() / D as f64);
                patches.push((centre, (D as f64 * bubble(&centre) + rim) / (D + 1) as f64));
            },
        );
        Self(patches)
    }

    pub fn at_patches(&self, corners: [f64; D], centre: f64) -> impl Iterator<Item = f64> {
        let corners = Vector::from(corners);
        let height = centre - corners.mean();
        self.0.iter().map(move |(barycentric, bubble)| corners.dot(barycentric) + height * bubble)
    }
}

//! The reasons to doubt the landmarks on a target.

use crate::Finding;
use crate::align::{Consensus, PlacedLandmark};
use crate::median::{median, root_mean_square};
use crate::parameters::parameters;
use crate::stats::Resolution;

parameters! {
    /// Lengths are in the target's radii.
    struct DoubtParameters<const D: usize> {
        /// The highest cost of a fit. Within skulls, vertebrae, molars and outlines it was under 0.1, and from one
        /// kind of surface to another over 0.16.
        most_cost: f64 = 0.13,
        /// The same, beside the median among the templates.
        cost_ratio: f64 = 1.6,
        /// A lower cost is no reason for doubt, however alike the templates are.
        harmless_cost: f64 = 0.07,
        /// What the terraces of very thick slices add to a cost, in quadrature, by turning the normals.
        terrace_cost: f64 = 0.09,
        /// The highest typical uncertainty, beside the median among the templates.
        uncertainty_ratio: f64 = 2.5,
        /// A lower uncertainty is no reason for doubt.
        harmless_uncertainty: f64 = 0.06,
        /// The least share of a surface that the other must cover.
        least_overlap: f64 = 0.7,
        /// The highest misfit around a landmark. On those sets it was under 0.055.
        most_misfit: f64 = 0.07,
    }
}

/// How well the templates fit each other, in radii.
#[derive(Clone, Copy)]
pub(super) struct Usual {
    cost: f64,
    uncertainty: f64,
}

impl Usual {
    /// From the check of each template. Fewer than three say too little.
    pub fn of<const D: usize>(check: &[Consensus<D>]) -> Option<Self> {
        (check.len() >= 3).then(|| Self {
            cost: median(check.iter().map(|found| found.cost)),
            uncertainty: median(check.iter().map(relative_uncertainty)),
        })
    }
}

fn relative_uncertainty<const D: usize>(found: &Consensus<D>) -> f64 {
    root_mean_square(found.landmarks.iter().map(|landmark| landmark.uncertainty)) / found.radius
}

pub(super) fn doubts<const D: usize>(
    found: &Consensus<D>,
    names: &[String],
    resolution: Option<Resolution>,
    usual: Option<Usual>,
) -> Vec<Finding> {
    let limits = DoubtParameters::<D>::default();
    let voxel = resolution.and_then(Resolution::voxel_range::<D>);
    let terraces = voxel.map_or(0.0, |[thin, thick]| limits.terrace_cost * (1.0 - thin / thick));
    let is_unusual = |usual: Usual| {
        found.cost > (limits.cost_ratio * usual.cost).max(limits.harmless_cost).hypot(terraces)
            || relative_uncertainty(found)
                > (limits.uncertainty_ratio * usual.uncertainty).max(limits.harmless_uncertainty)
    };
    let is_poor = found.cost > limits.most_cost
        || found.overlap < limits.least_overlap
        || usual.is_some_and(is_unusual);
    let is_off = |landmark: &PlacedLandmark<D>| {
        landmark.is_beyond || landmark.misfit > limits.most_misfit * found.radius
    };
    let off = found.landmarks.iter().zip(names).filter(|(landmark, _)| is_off(landmark));
    let off = Vec::from_iter(off.map(|(_, name)| name.clone()));
    let doubts = [
        is_poor.then_some(Finding::PoorFit),
        (found.is_ambiguous || found.agreement <= 0.5).then_some(Finding::SeveralPoses),
        (!off.is_empty()).then_some(Finding::LandmarksUnsupported(off)),
    ];
    doubts.into_iter().flatten().collect()
}

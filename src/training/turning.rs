use std::f64::consts::PI;

use nalgebra::Vector3;
use rayon::prelude::*;

use super::sample::Sample;
use crate::align::{Aligner, RotationPrior};
use crate::geometry::{Alignment, Moments, Pose, rotation, rotation_axes};
use crate::median::median;

/// Sees whether the cases share an orientation, and whether their shape can fix one at all.
pub(super) fn choose_turning<const D: usize>(sample: &Sample<D>, alignment: Alignment) -> RotationPrior {
    let shapes = sample.thinned(12);
    let aligner = Aligner::new(shapes[0].clone(), alignment).with_rotation_prior(RotationPrior::Slight);
    let outcomes: Vec<_> = shapes[1..].par_iter().map(|shape| aligner.explore(shape)).collect();
    let variation = median(outcomes.iter().map(|outcome| outcome.best.residual));

    // How far the typical shape is from itself when turned, in radii: what a right rotation can gain.
    let moments = Moments::of(shapes[0]);
    let turns =
        rotation_axes::<D>().flat_map(|axis| [0.13, 0.31, 0.5].map(|part| Vector3::ith(axis, part * PI)));
    let mut asymmetries = turns.rev().map(|turn| {
        let linear = moments.axes * rotation::<D>(turn) * moments.axes.transpose();
        aligner.residual(shapes[0], &Pose::through(linear, &moments.centre, &moments.centre))
    });
    if asymmetries.all(|asymmetry| asymmetry < (4.0 * variation).clamp(0.03, 0.1)) {
        RotationPrior::Never
    } else if 4 * outcomes.iter().filter_map(|outcome| outcome.preferred_within(1.5)).count()
        >= 3 * outcomes.len()
    {
        RotationPrior::Slight
    } else {
        RotationPrior::Free
    }
}

use std::f64::consts::PI;

use nalgebra::Vector3;
use rayon::prelude::*;

use super::sample::Sample;
use crate::align::{Aligner, RotationPrior};
use crate::geometry::{Alignment, Moments, Pose, rotation, rotation_axes};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    struct RotationPriorParameters {
        /// The most cases that are aligned to decide.
        cases: usize = 12,
        /// The angles by which the typical case is rotated about each of its axes, in half turns.
        test_angles: [f64; 3] = [0.13, 0.31, 0.5],
        /// Shapes are too round to fix a rotation if none of those moves its boundary by this many times the median
        /// distance between cases.
        roundness: f64 = 4.0,
        /// The least and the greatest that this limit can be, in radii.
        roundness_range: [f64; 2] = [0.03, 0.1],
        /// A case keeps its given orientation if that leaves at most this many times the best residual.
        residual_ratio: f64 = 1.5,
        /// The cases share an orientation if this share of them keep theirs.
        least_agreement: f64 = 0.75,
    }
}

/// Decides whether the cases share an orientation, and whether they are too round for alignment to find one.
pub(super) fn choose_rotation_prior<const D: usize>(
    sample: &Sample<D>,
    alignment: Alignment,
) -> RotationPrior {
    let tuned = RotationPriorParameters::default();
    let shapes = sample.subsample(tuned.cases);
    let aligner = Aligner::new(shapes[0].clone(), alignment).with_rotation_prior(RotationPrior::Slight);
    let outcomes: Vec<_> = shapes[1..].par_iter().map(|shape| aligner.explore(shape)).collect();
    let variation = median(outcomes.iter().map(|outcome| outcome.best.residual));

    // How far the typical shape is from itself when rotated, in radii. Alignment has no more than this to go by.
    let moments = Moments::of(shapes[0]);
    let turns =
        rotation_axes::<D>().flat_map(|axis| tuned.test_angles.map(|part| Vector3::ith(axis, part * PI)));
    let mut asymmetries = turns.rev().map(|turn| {
        let linear = moments.axes * rotation::<D>(turn) * moments.axes.transpose();
        aligner.residual(shapes[0], &Pose::through(linear, &moments.centre, &moments.centre))
    });
    let [least, greatest] = tuned.roundness_range;
    let agreeing =
        outcomes.iter().filter_map(|outcome| outcome.preferred_within(tuned.residual_ratio)).count();
    if asymmetries.all(|asymmetry| asymmetry < (tuned.roundness * variation).clamp(least, greatest)) {
        RotationPrior::Never
    } else if agreeing as f64 >= tuned.least_agreement * outcomes.len() as f64 {
        RotationPrior::Slight
    } else {
        RotationPrior::Free
    }
}

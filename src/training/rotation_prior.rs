use std::f64::consts::PI;

use nalgebra::Vector3;
use rayon::prelude::*;

use super::sample::Sample;
use crate::align::{Fit, Judge, Registration, RotationPrior};
use crate::geometry::{Alignment, Boundary, Moments, Pose, rotation, rotation_axes};
use crate::median::median;
use crate::parameters::parameters;
use crate::{Finding, Progress};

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
        /// They are not, if one of those rotations costs this many times what the best pose of another case does.
        /// Ventricles gave up to 1.9, and a ball with a pit 2.5.
        feature_ratio: f64 = 2.2,
        /// A case keeps its given orientation if that costs at most this many times the best pose.
        cost_ratio: f64 = 1.5,
        /// The cases share an orientation if this share of them keep theirs.
        least_agreement: f64 = 0.75,
    }
}

/// How far the cases' given orientations can be trusted, and how unlike the cases are.
pub(super) struct Orientation {
    pub rotation_prior: RotationPrior,
    /// The median distance, in radii, between the most typical case and the others once they are aligned.
    pub residual: f64,
    /// For outlines, the median share of their turning and thickness that a match leaves unexplained.
    pub unmatched: f64,
}

impl Orientation {
    /// Decides whether the cases share an orientation, and whether they are too round for alignment to find one. The
    /// domain of the `registration` is the most typical case.
    pub fn of<const D: usize>(sample: &Sample<D>, mut registration: Registration<D>) -> Self {
        let tuned = RotationPriorParameters::default();
        registration.aligner.rotation_prior = RotationPrior::Slight;
        let (aligner, shapes) = (&registration.aligner, sample.subsample(tuned.cases));
        let examine = |shape: &&Boundary<D>| {
            let explored = aligner.explore(shape);
            let judge = Judge::new(&registration, &explored);
            (explored.outcome.best.residual, judge.poses_unless_settled())
        };
        let (residuals, poses): (Vec<_>, Vec<_>) = shapes[1..].par_iter().map(examine).unzip();

        // How far the typical shape is from itself when rotated, in radii. Alignment has no more than this to go by.
        let moments = Moments::of(shapes[0]);
        let turns =
            rotation_axes::<D>().flat_map(|axis| tuned.test_angles.map(|part| Vector3::ith(axis, part * PI)));
        let turns = Vec::from_iter(turns.rev().map(|turn| {
            let linear = moments.axes * rotation::<D>(turn) * moments.axes.transpose();
            Pose::through(linear, &moments.centre, &moments.centre)
        }));
        let [least, greatest] = tuned.roundness_range;
        let residual = median(residuals.into_iter());
        let limit = (tuned.roundness * residual).clamp(least, greatest);
        // A pit or a knob fixes a rotation that the outline as a whole does not.
        let has_feature = || {
            let explored = aligner.explore(shapes[0]);
            let judge = Judge::new(&registration, &explored);
            let least = tuned.feature_ratio * median(poses.iter().map(|own| own.all[0].cost));
            turns.iter().any(|&pose| judge.judged(Fit { pose, residual: 0.0 }).cost > least)
        };
        let is_most = |count: usize| count as f64 >= tuned.least_agreement * poses.len() as f64;
        let agreeing = poses.iter().filter_map(|own| own.preferred_within(tuned.cost_ratio)).count();
        let rotation_prior =
            if turns.iter().all(|turn| aligner.residual(shapes[0], turn) < limit) && !has_feature() {
                RotationPrior::Never
            } else if is_most(agreeing) {
                RotationPrior::Slight
            } else {
                RotationPrior::Free
            };
        let unmatched = median(poses.iter().map(|own| own.unmatched_share(&registration)));
        Self { rotation_prior, residual, unmatched }
    }

    /// Tells `progress` of a pose that the shapes do not fix.
    pub fn report(&self, alignment: Alignment, progress: &dyn Progress) {
        if alignment != Alignment::None && self.rotation_prior == RotationPrior::Never {
            progress.note(&Finding::PoseUncertain.about_all());
        }
    }
}

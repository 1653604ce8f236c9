//! Refinement by the fine network's predictions.

use super::SegmenterParameters;
use crate::appearance::Prediction;
use crate::geometry::{Boundary, Neighbours};
use crate::model::ShapeModel;
use crate::parameters::parameters;
use crate::search::{Match, Offset, Refinement};

parameters! {
    pub(super) struct RefinementParameters {
        /// Of the two passes. The second errs a little differently from the first, so the two are blended.
        gains: [f64; 2] = [1.0, 0.7],
        /// The standard deviation of a prediction's noise, in fine steps.
        noise: f64 = 0.05,
        /// An offset of so many times its expected error keeps at least half of its length, whatever the
        /// model.
        significant_offset: f64 = 4.0,
        /// A bound on the rounds of smoothing, and so on the time.
        most_smoothing: usize = 2000,
    }
}

/// The share of a predicted offset that is likely to be true shape which the model lacks, and not noise. It is
/// near zero where the training shapes, such as ellipses, show that a few modes hold everything.
pub(super) fn signal_share<const D: usize>(model: &ShapeModel<D>, step: f64) -> f64 {
    // The variance in the later half of the modes stands in for what the model will lack of a new case.
    let modes = SegmenterParameters::default().most_modes.min(model.cases().saturating_sub(1) / 2);
    let held: f64 = model.learned_variances().iter().take(modes).sum();
    let left = (model.total_variance() - held).max(0.0) / model.mean().points.len() as f64;
    left / (left + (RefinementParameters::default().noise * step).powi(2))
}

/// Moves each vertex along its normal by `gain` times a blend of the predictions near it, each shrunk to its
/// `signal_share`. Returns the blend of their expected errors.
pub(super) fn refine<const D: usize>(
    shape: &mut Boundary<D>,
    neighbours: &Neighbours,
    predictions: &[Prediction<D>],
    signal_share: f64,
    gain: f64,
) -> Vec<f64> {
    let p = RefinementParameters::default();
    let shrunk = |&Prediction { vertex, normal, offset, errors: [error, _], .. }: &Prediction<D>| {
        let along = offset.dot(&normal);
        let share = signal_share.max(1.0 / (1.0 + (p.significant_offset * error / along).powi(2)));
        Match { vertex, offset: Offset::Outwards(share * along), weight: 1.0, error }
    };
    // Message passing has smoothed the predictions already, so they are spread only across the gaps between sites.
    let squared_gap =
        (shape.points.len() as f64 / predictions.len().max(1) as f64).powf(2.0 / (D - 1) as f64);
    let smoothing = ((squared_gap - 1.0).round() as usize).min(p.most_smoothing);
    Refinement { smoothing, gain, damping: 0.0, ..Refinement::default() }.step(
        shape,
        neighbours,
        predictions.iter().map(shrunk),
    )
}

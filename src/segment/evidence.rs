//! The failure score, which rises when a search has lost its object.

use serde::{Deserialize, Serialize};

use crate::appearance::Prediction;
use crate::median::{interquartile_mean, mean_and_deviation, median_and_deviation};
use crate::model::State;
use crate::parameters::parameters;

parameters! {
    pub(super) struct FailureParameters {
        /// The rise in the failure score over which the odds of having lost the object grow e-fold.
        steepness: f64 = 1.1,
        /// The weights are scaled so that a typical failure scores this much more than a typical success.
        span: f64 = 12.0,
        /// The odds of failure are even at this far above a typical success, plus so many median absolute deviations of
        /// the successes' scores.
        margin: [f64; 2] = [2.0, 4.5],
        /// But within these shares of the way to a typical failure. Lookalikes begin at about half of it.
        margin_range: [f64; 2] = [0.5, 0.62],
        /// Absent parts excuse no more than this share of a typical failure's score.
        most_excused: f64 = 0.2,
        /// Added to the mean square of the mode weights, which keeps its logarithm finite.
        least_mode_energy: f64 = 0.3,
        /// The standard deviation of a sign is at least this, which a few cases would understate.
        least_deviation: f64 = 0.2,
        /// And at least this share of its rise, so that no one sign decides alone.
        least_share: f64 = 0.15,
    }
}

/// The number of signs in a failure score.
const SIGNS: usize = 7;
/// The signs that the coarse network and the detector give, which come first.
const COARSE_SIGNS: usize = 4;

/// The signs that a shape is not on its object:
/// - the logarithms of the coarse network's expected error and of its remaining offset, over the radius;
/// - its logit that the shape is on its object, and the detector's;
/// - the logarithms of the fine network's expected error and of its offset before refinement, over the thickness;
/// - the logarithm of the mean square of the mode weights.
pub(super) type Signs = [f64; SIGNS];

/// Whether each sign rises or falls with failure.
const DIRECTIONS: Signs = [1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0];

/// The weights that add a result's signs up to its failure score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailureWeights(pub(super) Signs);

impl FailureWeights {
    /// A model file of version 1 has none of its own, and was calibrated on these.
    pub fn of_version_1() -> Self {
        Self([0.9, 0.3, -0.35, -0.2, 2.1, 1.2, 1.0])
    }

    /// Before any are fitted: each sign counts by the inverse of its usual range, which for a logit is wider.
    pub fn even() -> Self {
        Self(DIRECTIONS.map(|direction| if direction > 0.0 { 1.0 } else { -0.25 }))
    }

    /// Linear discriminant analysis with a diagonal covariance, which a handful of searches is enough for. With the weights
    /// comes the score at which the odds of failure are even.
    ///
    /// The successes are searches of `seen` cases, before and after the last of the training, and of cases that were
    /// `unseen` before it. A sign that differs among those three has been overfitted, and so gets little weight.
    pub(super) fn fit(seen: [&[Signs]; 2], unseen: &[Signs], failed: &[Signs]) -> (Self, f64) {
        let (p, trust) = (FailureParameters::default(), unseen.len() as f64 / (unseen.len() as f64 + 0.5));
        let ([before, after], new, lost) = (seen.map(typical), typical(unseen), typical(failed));
        // A few unseen cases may be unusual, so they are shrunk towards the seen ones.
        let usual: Signs = std::array::from_fn(|k| before[k] + trust * (new[k] - before[k]));
        let good = [seen[0], unseen].concat();
        let weight = |k: usize| {
            let variance = |all: &[Signs]| mean_and_deviation(all.iter().map(|signs| signs[k])).1.powi(2);
            let drift = (new[k] - after[k]).powi(2);
            let rise = lost[k] - usual[k];
            let variance = 0.5 * (variance(&good) + variance(failed) + drift)
                + p.least_deviation.powi(2)
                + (p.least_share * rise).powi(2);
            if rise * DIRECTIONS[k] > 0.0 { rise / variance } else { 0.0 }
        };
        let fitted = Self(std::array::from_fn(weight));
        let rise = fitted.score(&lost) - fitted.score(&usual);
        // No search may have failed.
        let weights =
            if rise > 0.0 { Self(fitted.0.map(|weight| weight * p.span / rise)) } else { Self::even() };
        // A search of a seen case fails now and then too.
        let deviation = median_and_deviation(good.iter().map(|signs| weights.score(signs))).1;
        let [least, most] = p.margin_range.map(|share| share * p.span);
        let margin = (p.margin[0] + p.margin[1] * deviation).clamp(least, most);
        (weights, weights.score(&usual).max(weights.score(&before)) + margin)
    }

    /// The score of the first `signs`. Only its excess over that of an ordinary result means anything.
    pub(super) fn score(&self, signs: &[f64]) -> f64 {
        self.0.iter().zip(signs).map(|(weight, sign)| weight * sign).sum()
    }
}

/// What so many `absent` parts of `all` add to the failure score of a right result. The detector and the mode weights
/// judge the whole, and so cannot leave them out.
pub(super) fn allowance(absent: usize, all: usize) -> f64 {
    let p = FailureParameters::default();
    if absent < all { p.span * (absent as f64 / all as f64).min(p.most_excused) } else { 0.0 }
}

/// The usual value of each sign.
fn typical(all: &[Signs]) -> Signs {
    std::array::from_fn(|k| interquartile_mean(all.iter().map(|signs| signs[k])))
}

/// `fine` are the fine network's predictions before refinement, and `loss` the Dice that their expected errors would cost
/// a shape of this `thickness`.
pub(super) fn signs<const D: usize>(
    [a, b, c, d]: [f64; COARSE_SIGNS],
    fine: &[Prediction<D>],
    state: &State<D>,
    [loss, thickness]: [f64; 2],
) -> Signs {
    let energy =
        state.weights.iter().map(|weight| weight * weight).sum::<f64>() / state.weights.len().max(1) as f64;
    let energy = FailureParameters::default().least_mode_energy + energy;
    [a, b, c, d, loss.ln(), (remaining_offset(fine) / thickness).ln(), energy.ln()]
}

/// The signs in the coarse network's `predictions` and the detector's `score`, for a shape of this `radius`.
pub(super) fn coarse_signs<const D: usize>(
    predictions: &[Prediction<D>],
    score: f32,
    radius: f64,
) -> [f64; COARSE_SIGNS] {
    [
        (mean(predictions, |prediction| prediction.errors[0]) / radius).ln(),
        (remaining_offset(predictions) / radius).ln(),
        mean(predictions, |prediction| prediction.presence),
        score.into(),
    ]
}

/// How far the predictions would still move the boundary, on average.
fn remaining_offset<const D: usize>(predictions: &[Prediction<D>]) -> f64 {
    mean(predictions, |prediction| prediction.offset.dot(&prediction.normal).abs())
}

/// The mean of something over the predictions; NaN if there are none.
fn mean<const D: usize>(predictions: &[Prediction<D>], of: impl Fn(&Prediction<D>) -> f64) -> f64 {
    predictions.iter().map(of).sum::<f64>() / predictions.len() as f64
}

//! What speaks for and against a result.

use crate::appearance::Reading;
use crate::model::State;

/// The signs that a shape is not on its object, each as a logarithm or a logit. The weights that add them up
/// come from a logistic regression on results that failed, in folds of the training sets of four organs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    /// The sum. Only its excess over an ordinary result's means anything.
    pub alarm: f64,
    /// The Dice that the errors which the fine network expects would cost.
    pub loss: f64,
    /// The share of the shape's volume that lies within the image.
    pub inside: f64,
}

/// The mean of something over the readings; NaN if there are none.
fn mean<const D: usize>(readings: &[Reading<D>], of: impl Fn(&Reading<D>) -> f64) -> f64 {
    readings.iter().map(of).sum::<f64>() / readings.len() as f64
}

/// How far the readings would still move the boundary.
pub(super) fn unrest<const D: usize>(readings: &[Reading<D>]) -> f64 {
    mean(readings, |reading| reading.offset.dot(&reading.normal).abs())
}

/// The part of the alarm that the coarse network and the finder's `score` give. `size` is the shape's.
pub(super) fn coarse_alarm<const D: usize>(readings: &[Reading<D>], score: f32, size: f64) -> f64 {
    let (presence, error) =
        (mean(readings, |reading| reading.presence), mean(readings, |reading| reading.errors[0]));
    0.9 * (error / size).ln() + 0.3 * (unrest(readings) / size).ln()
        - 0.35 * presence
        - 0.2 * f64::from(score)
}

/// The part that the fine network and the model give. `unrest` is the fine network's before the last step.
pub(super) fn fine_alarm<const D: usize>(loss: f64, unrest: f64, state: &State<D>, size: f64) -> f64 {
    let oddness =
        state.weights.iter().map(|weight| weight * weight).sum::<f64>() / state.weights.len().max(1) as f64;
    2.1 * loss.ln() + 1.2 * (unrest / size).ln() + 1.0 * (0.3 + oddness).ln()
}

//! The failure score, which rises when a search has lost its object, and the regression that fits its weights.

use nalgebra::{DMatrix, DVector};

use crate::appearance::Prediction;
use crate::model::State;
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    pub(super) struct FailureParameters {
        /// The rise in the failure score over which the odds of having lost the object grow e-fold.
        steepness: f64 = 1.1,
        /// Added to the mean square of the mode weights, which keeps its logarithm finite.
        least_mode_energy: f64 = 0.3,
        /// The ridge on each coefficient of the regression. It keeps them finite if the failures can be told
        /// apart perfectly, and is the precision of a prior with a standard deviation of about three.
        ridge: f64 = 0.1,
        /// The most Newton steps of the regression.
        iterations: usize = 100,
        /// It ends once no coefficient changes by more than this.
        tolerance: f64 = 1e-9,
    }
}

/// The number of signs in a failure score.
const SIGNS: usize = 7;
/// The signs that the coarse network and the detector give, which come first.
const COARSE_SIGNS: usize = 4;

/// The signs that a shape is not on its object, in the order of [`FailureWeights::NAMES`].
pub type FailureSigns = [f64; SIGNS];

/// The weights that add a result's [`FailureSigns`] up to its failure score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FailureWeights(pub [f64; SIGNS]);

impl Default for FailureWeights {
    /// Those that the segmenter uses. They come from a logistic regression on searches that failed, in folds of
    /// the training sets of four organs. A model's calibration rests on them, so old models need these.
    fn default() -> Self {
        Self([0.9, 0.3, -0.35, -0.2, 2.1, 1.2, 1.0])
    }
}

impl FailureWeights {
    /// What each sign is.
    pub const NAMES: [&str; SIGNS] = [
        "log of the coarse network's expected error over the radius",
        "log of its remaining offset over the radius",
        "its logit that the shape is on its object",
        "the detector's logit",
        "log of the loss of Dice that the fine network expects",
        "log of its offset before refinement over the thickness",
        "log of the mean square of the mode weights",
    ];

    /// Fits the weights by logistic regression. Each of `groups` holds the searches of one trained segmenter,
    /// each with whether it failed. A group has an intercept of its own, as a segmenter has its calibration.
    ///
    /// # Errors
    /// If a sign is not finite, or no group has both a failure and a success.
    pub fn fit(groups: &[Vec<(FailureSigns, bool)>]) -> Result<Self> {
        let p = FailureParameters::default();
        // A group with one outcome says nothing about the weights.
        let groups =
            Vec::from_iter(groups.iter().filter(|group| group.iter().any(|search| search.1 != group[0].1)));
        if groups.is_empty() {
            return Err(Error::invalid("the weights need both failed and good searches with one segmenter"));
        }
        let (unknowns, mut rows) = (SIGNS + groups.len(), Vec::new());
        for (at, group) in groups.iter().enumerate() {
            // Centred, so that the ridge on the group's intercept does not pull on the weights.
            let mean = |k: usize| group.iter().map(|search| search.0[k]).sum::<f64>() / group.len() as f64;
            let means: FailureSigns = std::array::from_fn(mean);
            if !means.iter().all(|mean| mean.is_finite()) {
                return Err(Error::invalid("a sign of failure is NaN or infinite"));
            }
            rows.extend(group.iter().map(|(signs, failed)| {
                let value =
                    |k: usize, _| if k < SIGNS { signs[k] - means[k] } else { f64::from(k == SIGNS + at) };
                (DVector::from_fn(unknowns, value), f64::from(*failed))
            }));
        }
        let mut coefficients = DVector::<f64>::zeros(unknowns);
        for _ in 0..p.iterations {
            let (mut hessian, mut gradient) =
                (DMatrix::identity(unknowns, unknowns) * p.ridge, &coefficients * p.ridge);
            for (row, failed) in &rows {
                let probability = 1.0 / (1.0 + (-row.dot(&coefficients)).exp());
                gradient.axpy(probability - failed, row, 1.0);
                hessian.ger(probability * (1.0 - probability), row, row, 1.0);
            }
            let Some(step) = hessian.cholesky().map(|factor| factor.solve(&gradient)) else { break };
            coefficients -= &step;
            if step.amax() < p.tolerance {
                return Ok(Self(std::array::from_fn(|k| p.steepness * coefficients[k])));
            }
        }
        Err(Error::invalid("the regression for the weights does not converge"))
    }

    /// The failure score. Only its excess over that of an ordinary result means anything.
    pub fn score(&self, signs: &FailureSigns) -> f64 {
        let (coarse, fine) = signs.split_at(COARSE_SIGNS);
        self.partial_score(0, coarse) + self.partial_score(COARSE_SIGNS, fine)
    }

    /// The part of the score that some `signs` give, from the `first` on.
    pub(super) fn partial_score(&self, first: usize, signs: &[f64]) -> f64 {
        self.0[first..].iter().zip(signs).map(|(weight, sign)| weight * sign).sum()
    }
}

/// What a result's quality is predicted from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    pub signs: FailureSigns,
    pub failure_score: f64,
    /// The Dice that the errors which the fine network expects would cost.
    pub loss: f64,
    /// The share of the shape's volume that lies within the image.
    pub inside: f64,
}

impl Evidence {
    /// `fine` are the fine network's predictions before refinement, for a shape of this `thickness`.
    pub fn new<const D: usize>(
        [a, b, c, d]: [f64; COARSE_SIGNS],
        fine: &[Prediction<D>],
        state: &State<D>,
        [loss, thickness, inside]: [f64; 3],
    ) -> Self {
        let energy = state.weights.iter().map(|weight| weight * weight).sum::<f64>()
            / state.weights.len().max(1) as f64;
        let energy = FailureParameters::default().least_mode_energy + energy;
        let signs = [a, b, c, d, loss.ln(), (remaining_offset(fine) / thickness).ln(), energy.ln()];
        Self { signs, failure_score: FailureWeights::default().score(&signs), loss, inside }
    }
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

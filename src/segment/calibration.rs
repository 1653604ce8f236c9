//! Turns evidence into a predicted Dice, calibrated on searches of cases that the networks had not seen.

use ordered_float::OrderedFloat;
use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, FailureParameters, FailureSigns};
use super::networks::{Found, Networks};
use super::{Segmentation, Status};
use crate::appearance::{random_rotation, uniform};
use crate::geometry::{Boundary, Bvh, Hint, Moments};
use crate::image::{Image, dice, rasterise};
use crate::median::median;
use crate::model::State;
use crate::network::Random;
use crate::parameters::parameters;
use crate::search::SearchOptions;
use crate::training::{Model, Representation};

parameters! {
    struct CalibrationParameters<const D: usize> {
        /// The range of a displaced start's distance from the truth, in radii.
        start_distances: [f64; 2] = [0.7, 1.6],
        /// How far above an ordinary result's failure score the odds of failure are even, before the trials
        /// adjust it. An outline has many more lookalikes than a surface: that first showed on test images,
        /// and the 2D value was then set on training ones.
        margin: f64 = if D == 2 { 4.5 } else { 5.7 },
        /// The adjustments that are tried are multiples of this.
        adjustment_step: f64 = 0.1,
        /// The least and the greatest multiple. The trials hold no other organs, so they may make the model
        /// more doubtful, but hardly less.
        adjustments: [i32; 2] = [-15, 3],
        /// Times the square of an adjustment, this is added to the squared errors of the predicted Dice.
        adjustment_penalty: f64 = 0.05,
        /// A result is `ok` down to this far below the usual Dice.
        dice_tolerance: f64 = 0.12,
        /// But never below this.
        least_quality: f64 = 0.7,
        /// The uncertainty is scaled so that this percentage of the vertices lie within so many of it, as for
        /// a Gaussian.
        coverage: (usize, f64) = (95, 1.96),
        /// A shape lies wholly in the image if its voxels hold this share of its volume. A thin shape's
        /// always fall a little short.
        whole_share: f64 = 0.95,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// The true loss of Dice over the expected one, in a result that is on its object.
    loss_factor: f64,
    /// The failure score at which half of the Dice is lost.
    #[serde(rename = "half_alarm")]
    half_failure_score: f64,
    /// The least quality that is `ok`.
    least_quality: f64,
    /// A vertex's standard deviation over its expected error.
    error_factor: f64,
}

/// One search of a case whose true shape is known.
#[derive(Clone, Debug)]
pub struct Trial {
    evidence: Evidence,
    /// The result's true overlap.
    pub dice: f64,
    /// For a search from the right place, each vertex's distance from the truth over its expected error.
    ratios: Vec<f64>,
}

impl Trial {
    /// The signs of failure that the segmenter saw.
    pub fn signs(&self) -> FailureSigns {
        self.evidence.signs
    }
}

/// Searches a case from `start`, and from so many `displaced` starts. Searches that give no result are left out.
pub(super) fn trials<const D: usize, R: Representation<D>>(
    networks: &Networks<D>,
    model: &Model<D, R>,
    (image, shape): (&Image<f32, D>, &Boundary<D>),
    start: &State<D>,
    displaced: usize,
    rng: &mut Random,
) -> Vec<Trial> {
    let (truth, surface, radius) =
        (rasterise(shape, &image.grid), Bvh::new(shape.clone()), Moments::of(shape).radius);
    let trial = |k: usize| {
        let mut start = start.clone();
        start.pose.shift += random_rotation::<D>(rng).column(0)
            * radius
            * if k == 0 { 0.0 } else { uniform(CalibrationParameters::<D>::default().start_distances, rng) };
        let Found { boundary, mask, errors, evidence, .. } =
            networks.segment(model, image, start, SearchOptions::default()).ok()?;
        let ratio = |(point, error): (&_, &f64)| {
            (surface.nearest(point, Hint::default()).point - point).norm() / error
        };
        let ratios = boundary
            .points
            .iter()
            .zip(&errors)
            .filter(|_| k == 0)
            .map(ratio)
            .filter(|ratio| ratio.is_finite())
            .collect();
        evidence.failure_score.is_finite().then(|| Trial {
            evidence,
            dice: dice(&truth, &mask).max(0.0),
            ratios,
        })
    };
    (0..=displaced).filter_map(trial).collect()
}

/// The median failure score and expected loss on cases that the networks have seen.
#[derive(Clone, Copy)]
pub(super) struct TrainingMedians {
    failure_score: f64,
    loss: f64,
}

impl TrainingMedians {
    /// There must be some evidence.
    pub fn of(evidence: &[Evidence]) -> Self {
        Self {
            failure_score: median(evidence.iter().map(|e| e.failure_score)),
            loss: median(evidence.iter().map(|e| e.loss)),
        }
    }
}

impl Calibration {
    /// None if no search from the right place came to an end.
    pub(super) fn fit<const D: usize>(trials: &[Trial], training: TrainingMedians) -> Option<Self> {
        let ordinary: Vec<_> = trials.iter().filter(|trial| !trial.ratios.is_empty()).collect();
        let usual = |of: fn(&Trial) -> f64| median(ordinary.iter().map(|trial| of(trial)));
        let mut ratios: Vec<f64> = ordinary.iter().flat_map(|trial| &trial.ratios).copied().collect();
        let p @ CalibrationParameters::<D> { coverage: (percent, deviations), .. } = Default::default();
        let rank = ratios.len().checked_sub(1)? * percent / 100;
        // A few held-out cases may be unusual, so their failure score is shrunk towards that of the training cases.
        let novelty = (usual(|trial| trial.evidence.failure_score) - training.failure_score).max(0.0);
        let trust = ordinary.len() as f64 / (ordinary.len() as f64 + 1.0);
        let calibration = Self {
            loss_factor: usual(|trial| (1.0 - trial.dice) / trial.evidence.loss),
            half_failure_score: training.failure_score + trust * novelty + p.margin,
            // Rounded, as the median is one case's own Dice.
            least_quality: ((100.0 * (usual(|trial| trial.dice) - p.dice_tolerance)).round() / 100.0)
                .max(p.least_quality),
            error_factor: *ratios.select_nth_unstable_by(rank, f64::total_cmp).1 / deviations,
        };
        let moved = |by: f64| Self { half_failure_score: calibration.half_failure_score + by, ..calibration };
        let misfit = |by: f64| {
            let square = |trial: &Trial| (moved(by).overlap(&trial.evidence) - trial.dice).powi(2);
            OrderedFloat(trials.iter().map(square).sum::<f64>() + p.adjustment_penalty * by * by)
        };
        (p.adjustments[0]..=p.adjustments[1])
            .map(|k| p.adjustment_step * f64::from(k))
            .min_by_key(|&by| misfit(by))
            .map(moved)
    }

    /// The calibration for the networks after further training. That lowers the errors which they expect far more
    /// than their true ones, so the change on the training cases is undone.
    pub(super) fn updated(self, before: TrainingMedians, after: TrainingMedians) -> Self {
        let ratio = before.loss / after.loss;
        Self {
            loss_factor: self.loss_factor * ratio,
            error_factor: self.error_factor * ratio,
            half_failure_score: self.half_failure_score + after.failure_score - before.failure_score,
            ..self
        }
    }

    /// Whether it could have come from training, and not from a damaged file.
    pub fn is_possible(&self) -> bool {
        self.loss_factor >= 0.0 && self.error_factor >= 0.0 && (0.0..=1.0).contains(&self.least_quality)
    }

    /// The predicted Dice within the image.
    fn overlap(&self, evidence: &Evidence) -> f64 {
        let kept = 1.0
            / (1.0
                + ((evidence.failure_score - self.half_failure_score)
                    / FailureParameters::default().steepness)
                    .exp());
        // `max` turns the NaN of a shape that could not be read into zero.
        (kept * (1.0 - self.loss_factor * evidence.loss).max(0.0)).max(0.0)
    }

    /// Gives a result its quality, status and uncertainty.
    pub(super) fn assess<const D: usize>(
        &self,
        Found { boundary, mask, trace, errors, evidence, is_sound }: Found<D>,
    ) -> Segmentation<D> {
        // What lies outside the image counts as missed.
        let inside = (evidence.inside / CalibrationParameters::<D>::default().whole_share).min(1.0);
        let quality = self.overlap(&evidence) * 2.0 * inside / (1.0 + inside);
        let status = if is_sound && quality >= self.least_quality { Status::Ok } else { Status::Doubtful };
        let uncertainty = errors.iter().map(|error| self.error_factor * error).collect();
        Segmentation { boundary, uncertainty, mask, quality, status, trace }
    }
}

//! Turns evidence into a predicted Dice, by how searches went on cases that the networks had not seen.

use ordered_float::OrderedFloat;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::networks::{Found, Networks};
use super::{Segmentation, Status};
use crate::appearance::random_turn;
use crate::geometry::{Boundary, Bvh, Hint, Moments};
use crate::image::{Image, dice, rasterise};
use crate::median::median;
use crate::model::State;
use crate::network::Random;
use crate::search::SearchOptions;
use crate::training::{Model, Representation};

/// The rise in the alarm over which the odds of having lost the object grow e-fold.
const STEEPNESS: f64 = 1.1;
/// How far above an ordinary result's alarm those odds are even, unless the trials say otherwise.
/// In 2D it is less, since a mere outline has many more lookalikes than a surface.
const USUAL_MARGINS: [f64; 2] = [4.5, 5.7];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// The true loss of Dice over the expected one, in a result that is on its object.
    loss_factor: f64,
    /// The alarm at which half of the Dice is lost.
    half_alarm: f64,
    /// The least quality that is `ok`.
    least_quality: f64,
    /// A vertex's standard deviation over its expected error.
    error_factor: f64,
}

/// One search on a case that the networks have not seen.
pub(super) struct Trial {
    evidence: Evidence,
    dice: f64,
    /// For a search from the right place, each vertex's distance from the truth over its expected error.
    ratios: Vec<f64>,
}

/// Searches a case from its true pose, and from `astray` others. Searches that fail outright teach nothing.
pub(super) fn trials<const D: usize, R: Representation<D>>(
    networks: &Networks<D>,
    model: &Model<D, R>,
    (image, shape): (&Image<f32, D>, &Boundary<D>),
    start: &State<D>,
    astray: usize,
    rng: &mut Random,
) -> Vec<Trial> {
    let (truth, surface, radius) =
        (rasterise(shape, &image.grid), Bvh::new(shape.clone()), Moments::of(shape).radius);
    let trial = |k: usize| {
        let mut start = start.clone();
        start.pose.shift +=
            random_turn::<D>(rng).column(0) * radius * if k == 0 { 0.0 } else { rng.random_range(0.7..1.6) };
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
        evidence.alarm.is_finite().then(|| Trial { evidence, dice: dice(&truth, &mask).max(0.0), ratios })
    };
    (0..=astray).filter_map(trial).collect()
}

/// The median alarm and expected loss on cases that the networks have seen.
#[derive(Clone, Copy)]
pub(super) struct Familiar {
    alarm: f64,
    loss: f64,
}

impl Familiar {
    /// There must be some evidence.
    pub fn of(evidence: &[Evidence]) -> Self {
        Self {
            alarm: median(evidence.iter().map(|e| e.alarm)),
            loss: median(evidence.iter().map(|e| e.loss)),
        }
    }
}

impl Calibration {
    /// None if no search from the right place came to an end.
    pub(super) fn fit<const D: usize>(trials: &[Trial], familiar: Familiar) -> Option<Self> {
        let ordinary: Vec<_> = trials.iter().filter(|trial| !trial.ratios.is_empty()).collect();
        let usual = |of: fn(&Trial) -> f64| median(ordinary.iter().map(|trial| of(trial)));
        let mut ratios: Vec<f64> = ordinary.iter().flat_map(|trial| &trial.ratios).copied().collect();
        let rank = ratios.len().checked_sub(1)? * 95 / 100;
        // A few unseen cases may be odd ones, so their alarm is drawn towards that of the seen.
        let novelty = (usual(|trial| trial.evidence.alarm) - familiar.alarm).max(0.0);
        let trust = ordinary.len() as f64 / (ordinary.len() as f64 + 1.0);
        let calibration = Self {
            loss_factor: usual(|trial| (1.0 - trial.dice) / trial.evidence.loss),
            half_alarm: familiar.alarm + trust * novelty + USUAL_MARGINS[D - 2],
            // Rounded, as the median is one case's own Dice.
            least_quality: ((100.0 * (usual(|trial| trial.dice) - 0.12)).round() / 100.0).max(0.7),
            // So that 1.96 of them hold 95% of the vertices.
            error_factor: *ratios.select_nth_unstable_by(rank, f64::total_cmp).1 / 1.96,
        };
        // The trials may lower the bar for doubt a good deal, but hardly raise it: they hold no other organs.
        let moved = |by: f64| Self { half_alarm: calibration.half_alarm + by, ..calibration };
        let misfit = |by: f64| {
            let square = |trial: &Trial| (moved(by).overlap(&trial.evidence) - trial.dice).powi(2);
            OrderedFloat(trials.iter().map(square).sum::<f64>() + 0.05 * by * by)
        };
        (-15..=3).map(|k| 0.1 * f64::from(k)).min_by_key(|&by| misfit(by)).map(moved)
    }

    /// The same for the networks after further training, which makes them surer far more than it makes them better.
    pub(super) fn carried(self, before: Familiar, after: Familiar) -> Self {
        let surer = before.loss / after.loss;
        Self {
            loss_factor: self.loss_factor * surer,
            error_factor: self.error_factor * surer,
            half_alarm: self.half_alarm + after.alarm - before.alarm,
            ..self
        }
    }

    /// Whether it could have come from training, and not from a damaged file.
    pub fn is_possible(&self) -> bool {
        self.loss_factor >= 0.0 && self.error_factor >= 0.0 && (0.0..=1.0).contains(&self.least_quality)
    }

    /// The predicted Dice within the image.
    fn overlap(&self, evidence: &Evidence) -> f64 {
        let kept = 1.0 / (1.0 + ((evidence.alarm - self.half_alarm) / STEEPNESS).exp());
        // `max` turns the NaN of a shape that could not be read into zero.
        (kept * (1.0 - self.loss_factor * evidence.loss).max(0.0)).max(0.0)
    }

    pub(super) fn judge<const D: usize>(
        &self,
        Found { boundary, mask, trace, errors, evidence, is_sound }: Found<D>,
    ) -> Segmentation<D> {
        // What lies outside the image counts as missed. A thin shape's voxels fall a little short of its volume anyway.
        let inside = (evidence.inside / 0.95).min(1.0);
        let quality = self.overlap(&evidence) * 2.0 * inside / (1.0 + inside);
        let status = if is_sound && quality >= self.least_quality { Status::Ok } else { Status::Doubtful };
        let uncertainty = errors.iter().map(|error| self.error_factor * error).collect();
        Segmentation { boundary, uncertainty, mask, quality, status, trace }
    }
}

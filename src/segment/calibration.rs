//! Turns evidence into a predicted Dice and a status for each part. All of it is set on the model's own cases.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::evidence::FailureParameters;
use super::networks::{Found, PartEvidence};
use super::trials::HeldOut;
use super::{PartOutcome, Reason, Segmentation, Status};
use crate::median::{interquartile_mean, mean_and_deviation};
use crate::parameters::parameters;

parameters! {
    struct CalibrationParameters {
        /// A result is `ok` down to this far below the usual Dice.
        dice_tolerance: f64 = 0.12,
        /// It is further by this share of the usual loss of Dice, as a hard part varies more.
        loss_tolerance: f64 = 0.25,
        /// But never below this.
        least_quality: f64 = 0.6,
        /// The uncertainty is scaled so that this percentage of the vertices lie within so many of it, as for
        /// a Gaussian.
        coverage: (usize, f64) = (95, 1.96),
        /// What all parts show counts for one part as so many cases of its own.
        pooled_cases: f64 = 2.0,
        /// The voxels may depart from the shape by this many times the usual loss of Dice at no cost in quality.
        free_departure: f64 = 2.0,
        /// The share of any further departure that counts as error.
        departure_cost: f64 = 0.7,
        /// The chance that an ordinary result has any size or intensity outside its range.
        false_alarms: f64 = 0.004,
        /// No range is wider than so many standard deviations either way, however few the cases.
        widest_range: f64 = 7.0,
        /// The least standard deviation of the logarithm of a size. A result's own errors add to that of the truth.
        least_size_deviation: f64 = 0.07,
        /// The same for the mean and the deviation of standardised intensities.
        least_intensity_deviation: f64 = 0.08,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// A model with no voxel classifier has none, and all its parts go by the above.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<PartCalibration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct PartCalibration {
    loss_factor: f64,
    least_quality: f64,
    /// The usual loss of Dice between its voxels and the shape.
    departure: f64,
    /// The expected range of each of its [measures](PartEvidence::measures).
    ranges: Vec<[f64; 2]>,
}

impl Calibration {
    /// From the searches of some `held` cases, which must not be empty. The rest of the training has since lowered the
    /// errors that the fine network expects by the factor `surer`. `measures` has each part's in every case that has it.
    pub(super) fn fit(
        held: &[HeldOut],
        half_failure_score: f64,
        surer: f64,
        measures: &[Vec<Vec<f64>>],
    ) -> Self {
        let p @ CalibrationParameters { coverage: (percent, deviations), .. } = Default::default();
        let mut ratios = Vec::from_iter(held.iter().flat_map(|case| &case.ratios).copied());
        ratios.sort_by(f64::total_cmp);
        // Further training lowers the errors that the fine network expects far more than its true ones, so that is undone.
        let error_factor =
            ratios.get(ratios.len() * percent / 100).unwrap_or(&deviations) / deviations * surer;

        let found = |part: usize| held.iter().filter_map(move |case| case.parts[part].as_ref());
        let all = || (0..measures.len()).flat_map(found);
        let factor = |(dice, own): &(f64, PartEvidence)| {
            ((1.0 - dice).max(f64::EPSILON) / own.loss.max(f64::EPSILON)).ln()
        };
        let pooled = if all().next().is_some() { interquartile_mean(all().map(factor)) } else { 0.0 };
        let least_quality = |loss: f64| {
            // Rounded, as it may come of one case's own Dice.
            ((100.0 * (1.0 - (1.0 + p.loss_tolerance) * loss - p.dice_tolerance)).round() / 100.0)
                .max(p.least_quality)
        };
        let part = |(part, cases): (usize, &Vec<Vec<f64>>)| {
            let count = found(part).count() as f64;
            let usual = |of: &dyn Fn(&(f64, PartEvidence)) -> f64| match count > 0.0 {
                true => interquartile_mean(found(part).map(of)),
                false => all().map(of).sum::<f64>() / all().count().max(1) as f64,
            };
            let loss_factor =
                ((count * usual(&factor) + p.pooled_cases * pooled) / (count + p.pooled_cases)).exp();
            let loss = loss_factor * usual(&|own| own.1.loss);
            PartCalibration {
                loss_factor,
                least_quality: least_quality(loss),
                departure: usual(&|own| own.1.departure).max(0.5 * loss),
                ranges: expected_ranges(cases, measures.len()),
            }
        };
        let parts = Vec::from_iter(measures.iter().enumerate().map(part));
        Self {
            loss_factor: pooled.exp(),
            half_failure_score,
            least_quality: parts.iter().map(|own| own.least_quality).fold(1.0, f64::min),
            error_factor,
            parts,
        }
    }

    /// Whether it could have come from training a model of so many `parts`, and not from a damaged file.
    pub fn is_possible(&self, parts: usize) -> bool {
        self.loss_factor >= 0.0
            && self.error_factor >= 0.0
            && (0.0..=1.0).contains(&self.least_quality)
            && [0, parts].contains(&self.parts.len())
            && self.parts.iter().all(|own| own.loss_factor >= 0.0 && (0.0..=1.0).contains(&own.least_quality))
    }

    /// Gives a result its quality, status and uncertainty. Parts may be missing if the model `allows_absent` ones.
    pub(super) fn assess<const D: usize>(
        &self,
        found: Found<D>,
        failure_score: f64,
        allows_absent: bool,
    ) -> Segmentation<D> {
        let (Found { boundary, mask, trace, errors, parts, whole, is_sound, .. }, p) =
            (found, CalibrationParameters::default());
        let kept = 1.0
            / (1.0
                + ((failure_score - self.half_failure_score) / FailureParameters::default().steepness).exp());
        // `max` turns the NaN of a shape that could not be read into zero.
        let (kept, labels) = (kept.max(0.0), boundary.part_labels());
        let common = PartCalibration {
            loss_factor: self.loss_factor,
            least_quality: self.least_quality,
            departure: 0.0,
            ranges: Vec::new(),
        };
        let overlap = |own: &PartEvidence, usual: &PartCalibration| {
            let departure = p.departure_cost * (own.departure - p.free_departure * usual.departure).max(0.0);
            ((1.0 - usual.loss_factor * own.loss - departure).max(0.0) * own.extent.overlap(), departure)
        };
        let missing = Vec::from_iter(
            labels.iter().zip(&parts).filter(|(_, own)| own.is_missing).map(|(&label, _)| label),
        );
        let is_found = |v: &usize| boundary.label(*v).is_none_or(|label| !missing.contains(&label));
        let mut result = Segmentation {
            uncertainty: (0..errors.len()).filter(is_found).map(|v| self.error_factor * errors[v]).collect(),
            boundary: boundary.without_parts(&missing),
            mask,
            quality: 0.0,
            status: Status::Ok,
            parts: Vec::new(),
            doubts: Vec::new(),
            trace,
        };
        let mut is_unlike = false;
        for (part, own) in parts.iter().enumerate() {
            let usual = self.parts.get(part).unwrap_or(&common);
            let ((overlap, departure), is_absent) =
                (overlap(own, usual), own.is_missing && allows_absent && parts.len() > 1);
            let (status, quality) =
                if is_absent { (Status::Absent, kept * own.departure) } else { (Status::Ok, kept * overlap) };
            result.parts.push(PartOutcome {
                label: labels.get(part).copied(),
                status,
                quality,
                size: own.size(),
            });
            if is_absent {
                continue;
            }
            is_unlike |= quality < usual.least_quality && kept < overlap;
            let is_low = quality < usual.least_quality && kept >= overlap;
            let outside = own
                .measures
                .iter()
                .zip(&usual.ranges)
                .position(|(own, [least, most])| own < least || own > most);
            let reason = match outside {
                _ if !own.extent.is_measured() || (is_low && !own.extent.is_whole()) => Reason::OutsideImage,
                _ if own.is_missing => Reason::NotFound,
                _ if is_low && departure > usual.loss_factor * own.loss * 0.5 => Reason::UnusualShape,
                _ if is_low => Reason::Unclear,
                Some(0) => Reason::UnusualSize { is_larger: own.measures[0] > usual.ranges[0][1] },
                Some(_) => Reason::UnusualIntensity,
                None => continue,
            };
            result.doubt(Some(part), reason);
        }
        let present = Vec::from_iter(
            result.parts.iter().filter(|own| own.status != Status::Absent).map(|own| own.quality),
        );
        result.quality = match whole {
            Some(whole) => kept * overlap(&whole, &common).0,
            None => present.iter().sum::<f64>() / present.len().max(1) as f64,
        };
        if is_unlike || present.is_empty() {
            // What is odd about each part then follows from this.
            result.doubts.retain(|own| own.reason == Reason::OutsideImage);
            result.doubt(None, Reason::UnlikeObject);
        }
        if !is_sound {
            result.doubt(None, Reason::Tangled);
        }
        result
    }
}

/// The prediction interval of each measure, from its values in some `cases`, for one of so many `parts`.
fn expected_ranges(cases: &[Vec<f64>], parts: usize) -> Vec<[f64; 2]> {
    let (p, count) = (CalibrationParameters::default(), cases.len() as f64);
    let Ok(student) = StudentsT::new(0.0, (1.0 + 1.0 / count).sqrt(), count - 1.0) else { return Vec::new() };
    let measures = cases[0].len();
    let reach =
        student.inverse_cdf(1.0 - 0.5 * p.false_alarms / (parts * measures) as f64).min(p.widest_range);
    let range = |k: usize| {
        let (mean, deviation) = mean_and_deviation(cases.iter().map(|case| case[k]));
        let deviation =
            deviation.hypot(if k == 0 { p.least_size_deviation } else { p.least_intensity_deviation });
        [mean - reach * deviation, mean + reach * deviation]
    };
    (0..measures).map(range).collect()
}

//! The scale on which the voxel classifier reads a channel.

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use crate::geometry::Vector;
use crate::image::Image;
use crate::median::{mean_and_deviation, median};
use crate::parameters::parameters;

/// The quantiles that stand for a histogram.
const KNOTS: usize = 17;
/// Those between which its spread is measured.
const BODY: [usize; 2] = [2, KNOTS - 3];

parameters! {
    struct IntensityParameters {
        /// The share of the values that lie beyond the first and the last quantile.
        tails: f64 = 0.01,
        /// The spread is at least this share of the whole range, which matters where most voxels are alike.
        least_spread: f32 = 0.2,
        /// The spread in standardised units: about that of a standard normal distribution.
        spread: f32 = 2.3,
        /// Standardised values are clipped to this either way, which limits extremes such as metal.
        clip: f32 = 5.0,
        /// No two quantiles count as nearer than this, so that a flat region is not magnified into texture.
        least_gap: f32 = 0.01,
        /// Intensities are calibrated if the cases' medians vary by less than this share of their spread.
        steady_median: f64 = 0.04,
        /// The spread must also vary by more than this share, or there is nothing to gain by a fixed scale.
        varied_spread: f64 = 0.05,
        /// An image is on a calibrated scale if its median and spread lie within so many of the cases' deviations.
        most_deviations: f64 = 6.0,
    }
}

/// The quantiles of a channel around an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Quantiles([f32; KNOTS]);

impl Quantiles {
    /// Of the values at some `places` in the world.
    pub(super) fn at<const D: usize>(image: &Image<f32, D>, places: &[Vector<D>]) -> Self {
        let (to_index, tails) = (image.grid.to_world.inverse(), IntensityParameters::default().tails);
        let mut values =
            Vec::from_iter(places.iter().map(|place| image.interpolate(&to_index.apply(place)).0 as f32));
        values.sort_unstable_by(f32::total_cmp);
        let share = |knot: usize| (knot as f64 / (KNOTS - 1) as f64).clamp(tails, 1.0 - tails);
        Self(std::array::from_fn(|knot| values[(share(knot) * values.len() as f64) as usize]))
    }

    fn median(&self) -> f32 {
        self.0[KNOTS / 2]
    }

    fn spread(&self) -> f32 {
        let least = IntensityParameters::default().least_spread * (self.0[KNOTS - 1] - self.0[0]);
        (self.0[BODY[1]] - self.0[BODY[0]]).max(least)
            + f32::EPSILON * self.median().abs()
            + f32::MIN_POSITIVE
    }

    /// Shifts and scales `values` to the median zero and a fixed spread.
    pub(super) fn standardise(&self, values: &mut [f32]) {
        let IntensityParameters { spread, clip, .. } = Default::default();
        let (median, scale) = (self.median(), spread / self.spread());
        values.iter_mut().for_each(|value| *value = ((*value - median) * scale).max(-clip).min(clip));
    }

    /// The quantiles themselves, standardised.
    pub(super) fn standardised(&self) -> [f32; KNOTS] {
        let mut knots = self.0;
        self.standardise(&mut knots);
        knots
    }

    /// What the standardised quantiles become if a `share` of the places have one standardised `value`.
    pub(super) fn with_share(&self, value: f32, share: f64) -> Self {
        let knots = self.standardised();
        let below =
            knots.iter().filter(|&&knot| knot < value).count().min(KNOTS - 1) as f64 / (KNOTS - 1) as f64;
        Self(std::array::from_fn(|knot| {
            let rank = knot as f64 / (KNOTS - 1) as f64;
            let own =
                (rank / (1.0 - share)).min(below).max((rank - share) / (1.0 - share)) * (KNOTS - 1) as f64;
            let at = (own as usize).min(KNOTS - 2);
            let is_added = (below * (1.0 - share)..below * (1.0 - share) + share).contains(&rank);
            if is_added { value } else { knots[at] + (knots[at + 1] - knots[at]) * (own - at as f64) as f32 }
        }))
    }

    /// Histogram equalisation of standardised `values`. It shows the faint edges between soft tissues that bone and air
    /// leave no room for.
    pub(super) fn ranks(&self, values: &[f32]) -> Vec<f32> {
        let (knots, p) = (self.standardised(), IntensityParameters::default());
        let slopes: [f32; KNOTS - 1] =
            std::array::from_fn(|k| (knots[k + 1] - knots[k]).max(p.least_gap).recip());
        let (step, mut ranks) = (p.spread / (BODY[1] - BODY[0]) as f32, vec![0.0; values.len()]);
        dispatch!(Level::new(), _ => for (ranks, values) in ranks.chunks_mut(1024).zip(values.chunks(1024)) {
            for (knot, slope) in knots.iter().zip(slopes) {
                for (rank, value) in ranks.iter_mut().zip(values) {
                    *rank += step * (((value - knot) * slope).clamp(0.0, 1.0) - 0.5);
                }
            }
        });
        ranks
    }
}

/// The scale of a channel whose values mean the same in every image, as Hounsfield units do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FixedScale {
    quantiles: Quantiles,
    /// The standard deviations over the cases of the median, in spreads, and of the logarithm of the spread.
    deviations: [f64; 2],
}

impl FixedScale {
    /// The scale that the `cases` share, if their commonest tissue has one value, however much else there is.
    pub(super) fn of(cases: &[Quantiles]) -> Option<Self> {
        let p = IntensityParameters::default();
        let mean = |knot: usize| cases.iter().map(|case| case.0[knot]).sum::<f32>() / cases.len() as f32;
        let quantiles = Quantiles(std::array::from_fn(mean));
        let departures = Vec::from_iter(cases.iter().map(|case| departure(case, &quantiles)));
        let deviations = [0, 1].map(|k| mean_and_deviation(departures.iter().map(|own| own[k])).1);
        let usual = median(departures.iter().map(|own| own[0].abs()));
        (usual < p.steady_median && deviations[1] > p.varied_spread).then_some(Self { quantiles, deviations })
    }

    /// The scale for an image with its `own` quantiles. One that is clearly in other units keeps those.
    pub(super) fn or_own(scale: Option<&Self>, own: Quantiles) -> Quantiles {
        let IntensityParameters { most_deviations, steady_median, .. } = Default::default();
        let holds = |scale: &&Self| {
            let departure = departure(&own, &scale.quantiles);
            (0..2).all(|k| departure[k].abs() < most_deviations * scale.deviations[k].max(steady_median))
        };
        scale.filter(holds).map_or(own, |scale| scale.quantiles)
    }
}

/// How far the median of `own` is from the `usual` one, in spreads, and the logarithm of the ratio of the spreads.
fn departure(own: &Quantiles, usual: &Quantiles) -> [f64; 2] {
    [(own.median() - usual.median()) / usual.spread(), (own.spread() / usual.spread()).ln()].map(f64::from)
}

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Leaves 50 resamples beyond each end of a 95% interval.
const RESAMPLES: usize = 2000;

/// The plain mean, which is NaN for no values.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// A mean and its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The mean over the cases.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    pub(crate) fn exact(value: f64) -> Self {
        Self { mean: value, low: value, high: value }
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, low: self.low * factor, high: self.high * factor }
    }
}

/// Confidence intervals from resampling whole subjects, whose cases are not independent.
#[derive(Clone, Copy, Debug)]
pub struct Bootstrap<'a> {
    /// Each case's subject. There must be at least one case.
    pub subjects: &'a [usize],
    /// The share of intervals that should hold the true mean.
    pub confidence: f64,
    /// Fixes the resamples.
    pub seed: u64,
}

impl<'a> Bootstrap<'a> {
    /// A bootstrap for 95% intervals.
    pub fn new(subjects: &'a [usize], seed: u64) -> Self {
        Self { subjects, confidence: 0.95, seed }
    }

    /// The mean of one value a case.
    pub fn mean(&self, values: &[f64]) -> Interval {
        assert_eq!(values.len(), self.subjects.len(), "one value for each case");
        let mut totals = BTreeMap::<usize, [f64; 2]>::new();
        for (&subject, &value) in self.subjects.iter().zip(values) {
            let [sum, count] = totals.entry(subject).or_default();
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
        let totals: Vec<_> = totals.into_values().collect();
        let mean = pooled_mean(totals.iter());
        if totals.len() < 2 {
            return Interval::exact(mean);
        }
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let resample = |_| pooled_mean(totals.iter().map(|_| &totals[random.random_range(0..totals.len())]));
        let mut means: Vec<f64> = (0..RESAMPLES).map(resample).collect();
        means.sort_by(f64::total_cmp);
        let outside = (self.tail(totals.len()) * RESAMPLES as f64) as usize;
        Interval { mean, low: means[outside], high: means[RESAMPLES - 1 - outside] }
    }

    /// The mean of `values` less `others`, case by case.
    pub fn difference(&self, values: &[f64], others: &[f64]) -> Interval {
        self.mean(&values.iter().zip(others).map(|(value, other)| value - other).collect::<Vec<_>>())
    }

    /// The share of resamples to leave out at each end. Plain percentiles are too narrow for few
    /// subjects, so they are widened by as much as Student's t is wider than the normal distribution.
    fn tail(&self, subjects: usize) -> f64 {
        let freedom = subjects as f64 - 1.0;
        let t = StudentsT::new(0.0, 1.0, freedom).expect("there are two subjects");
        let reach = t.inverse_cdf(0.5 * (1.0 - self.confidence)) * (subjects as f64 / freedom).sqrt();
        Normal::standard().cdf(reach)
    }
}

fn pooled_mean<'a>(totals: impl Iterator<Item = &'a [f64; 2]>) -> f64 {
    let [sum, count] = totals.fold([0.0; 2], |all, one| [all[0] + one[0], all[1] + one[1]]);
    sum / count
}

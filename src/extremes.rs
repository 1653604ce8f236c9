//! Estimates of a set's extremes from its mean and standard deviation. A model stores these, as a true extreme
//! is one case's own value.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::median::mean_and_deviation;

/// How many sample standard deviations the greatest of `count` normal values is expected to lie above their mean:
/// 1.6 for ten, and 2.5 for a hundred.
pub(crate) fn expected_extreme(count: usize) -> f64 {
    let count = count.max(2) as f64;
    // Blom's (1958) approximation, over the factor by which a sample's deviation falls short of the true one.
    let bias = (4.0 * count - 4.0) / (4.0 * count - 3.0);
    Normal::standard().inverse_cdf((count - 0.375) / (count + 0.25)) / bias
}

/// Where the least and the greatest of `values` would be expected, if they were normal.
pub(crate) fn expected_range(values: &[f64]) -> [f64; 2] {
    let (mean, deviation) = mean_and_deviation(values.iter().copied());
    let reach = expected_extreme(values.len()) * deviation;
    [mean - reach, mean + reach]
}

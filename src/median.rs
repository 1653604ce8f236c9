//! Summaries of values, most of them such that a few wild ones do not move them.

pub(crate) fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

/// The mean, and the sample standard deviation, which is zero for one value.
pub(crate) fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0)).sqrt())
}

/// The middle value, or the mean of the two.
pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let (middle, even) = (values.len() / 2, values.len().is_multiple_of(2));
    let (lower, &mut upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    if even { 0.5 * (lower.iter().copied().fold(f64::MIN, f64::max) + upper) } else { upper }
}

/// The mean of the middle half. Unlike a median it is never one of the values alone, so a model may store it.
pub(crate) fn interquartile_mean(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let quarter = values.len() as f64 / 4.0;
    let weight = |rank: f64| ((rank + 1.0).min(3.0 * quarter) - rank.max(quarter)).max(0.0);
    values.iter().enumerate().map(|(rank, value)| weight(rank as f64) * value).sum::<f64>() / (2.0 * quarter)
}

/// The median, and the median distance from it.
pub(crate) fn median_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let middle = median(values.clone());
    (middle, median(values.map(|value| (value - middle).abs())))
}

/// The value beyond which one of `values` is an outlier: twice their median, and five robust standard
/// deviations above it.
pub(crate) fn fence(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let (middle, deviation) = median_and_deviation(values);
    middle + middle.max(5.0 * 1.4826 * deviation)
}

use std::borrow::Cow;

use super::Cases;
use super::cases::{peek, require_like};
use crate::geometry::{Boundary, Moments, Vector};
use crate::{Error, Result};

/// The most cases that a domain is averaged from. It is only a frame to measure from, and the mean of
/// every case's measurements is added to it, so more would cost time and change little.
const MOST: usize = 40;

/// Some of the cases, from the typical to the odd, chosen the same whatever their poses and order.
pub(super) struct Sample<'a, const D: usize> {
    /// The most typical comes first.
    pub shapes: Vec<Cow<'a, Boundary<D>>>,
    /// The mean [`length`] of all the cases.
    pub mean_length: f64,
}

impl<'a, const D: usize> Sample<'a, D> {
    pub fn of(cases: &'a dyn Cases<D>) -> Result<Self> {
        if cases.count() < 2 {
            return Err(Error::invalid("a model needs at least two shapes"));
        }
        let first = cases.shape(0)?;
        // Proportions: the spread along each axis, and how full the shape is.
        let traits = peek(cases, |_, shape| {
            require_like(shape, &first)?;
            let (moments, length) = (Moments::of(shape), length(shape));
            Ok((moments.spread, length / moments.radius, length))
        })?;
        let spread = Vector::<D>::from_fn(|k, _| median(traits.iter().map(|t| t.0[k])));
        let fullness = median(traits.iter().map(|t| t.1));
        let oddness =
            |i: usize| (traits[i].0 - spread).norm_squared() + (traits[i].1 / fullness - 1.0).powi(2);
        let mut order: Vec<usize> = (0..traits.len()).collect();
        // Two cases are equally far from their median; rounding must not be what decides between them.
        let key = |i: usize| oddness(i) + 1e-6 * traits[i].1;
        order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let count = order.len().min(MOST);
        Ok(Self {
            shapes: (0..count).map(|k| cases.shape(order[k * order.len() / count])).collect::<Result<_>>()?,
            mean_length: traits.iter().map(|t| t.2).sum::<f64>() / traits.len() as f64,
        })
    }

    /// At most `count` of the shapes, evenly from the typical to the odd.
    pub fn thinned(&self, count: usize) -> Vec<&Boundary<D>> {
        self.shapes.iter().step_by(self.shapes.len().div_ceil(count)).map(|shape| &**shape).collect()
    }
}

/// The side of a square or cube of the same size.
pub(super) fn length<const D: usize>(shape: &Boundary<D>) -> f64 {
    shape.size().powf(1.0 / D as f64)
}

/// The middle value, or the mean of the two.
pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let (middle, even) = (values.len() / 2, values.len().is_multiple_of(2));
    let (lower, &mut upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    if even { 0.5 * (lower.iter().copied().fold(f64::MIN, f64::max) + upper) } else { upper }
}

/// The median, and the median distance from it.
pub(super) fn median_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let middle = median(values.clone());
    (middle, median(values.map(|value| (value - middle).abs())))
}

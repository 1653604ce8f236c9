//! Which cases are unlike the rest, in a build and in a study alike.
//!
//! With all of a model's modes, each training case has the same Mahalanobis distance and no residual. So
//! only the leading modes count as the model here, and all else is residual.

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::SIGNIFICANCE;
use crate::align::radius;
use crate::median::fence;
use crate::model::ShapeModel;
use crate::training::Quality;

/// The share of the variance that the leading modes hold.
const LEADING: f64 = 0.9;
/// With fewer training cases to a mode, none of them could lie far out on it.
const CASES_A_MODE: usize = 5;
/// Fewer cases than this do not show what is usual, and the model's variances stand in for them.
const FEWEST: usize = 6;

/// How far a case is from the usual. Lengths are root mean squares over the points, at the model's size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Departure {
    /// From the model's mean.
    pub distance: f64,
    /// The same within the leading modes, in standard deviations.
    pub mahalanobis: f64,
    /// From the nearest shape of the leading modes, with whatever the encoding misses.
    pub residual: f64,
}

impl Departure {
    /// The largest of its measures over that of `limits`. Above one, it is an outlier.
    pub fn over(&self, limits: &Self) -> f64 {
        (self.distance / limits.distance)
            .max(self.mahalanobis / limits.mahalanobis)
            .max(self.residual / limits.residual)
    }
}

/// How unusual each of some cases is.
#[derive(Clone, Debug, PartialEq)]
pub struct Outliers {
    /// How many modes count as leading.
    pub modes: usize,
    /// One for each case.
    pub cases: Vec<Departure>,
    /// A case beyond any of these is an outlier.
    pub limits: Departure,
}

impl Outliers {
    /// Judges cases of this `quality` under a `model`.
    pub(crate) fn new<const D: usize>(model: &ShapeModel<D>, quality: &[Quality]) -> Self {
        let modes = model.modes_for(LEADING).min((model.cases() / CASES_A_MODE).max(1));
        let (variances, points) = (&model.variances()[..modes], model.mean().points.len() as f64);
        let departure = |case: &Quality| {
            let squares = case.scores[..modes].iter().map(|score| score * score);
            let held: f64 = squares.clone().zip(variances).map(|(square, variance)| square * variance).sum();
            Departure {
                distance: (case.offset / points).sqrt(),
                mahalanobis: squares.fold(0.0, |sum, square| sum + square).sqrt(),
                residual: ((case.offset - held).max(0.0) / points).sqrt().hypot(case.aligned_residual()),
            }
        };
        let cases: Vec<Departure> = quality.iter().map(departure).collect();

        let radius = radius(&model.mean().points);
        // However uniform the rest is, a tiny difference makes no outlier.
        let limit = |measure: fn(&Departure) -> f64, variance: f64| match cases.len() {
            FEWEST.. => fence(cases.iter().map(measure)).max(0.002 * radius),
            _ => 4.0 * (variance.max(0.0) / points).sqrt().max(0.005 * radius),
        };
        let spread = ChiSquared::new(modes.max(1) as f64).expect("there is a degree of freedom");
        // No case of a Gaussian cohort passes this, 19 times in 20. A small one is held to the same as 50.
        let mahalanobis = spread.inverse_cdf(1.0 - SIGNIFICANCE / cases.len().max(50) as f64).sqrt();
        let limits = Departure {
            distance: limit(|case| case.distance, model.total_variance()),
            mahalanobis,
            residual: limit(|case| case.residual, model.total_variance() - variances.iter().sum::<f64>()),
        };
        Self { modes, cases, limits }
    }

    /// The outliers' places among the cases, worst first.
    pub fn found(&self) -> Vec<usize> {
        let excess = |case: usize| self.cases[case].over(&self.limits);
        let mut found: Vec<usize> = (0..self.cases.len()).filter(|&case| excess(case) > 1.0).collect();
        found.sort_by(|&a, &b| excess(b).total_cmp(&excess(a)));
        found
    }
}

use faer::{ColRef, Mat};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::Pca;
use crate::geometry::{Boundary, Vector};

/// A Gaussian distribution of shapes on one connectivity: `points = mean + basis · weights`.
///
/// Every kind of model is one of these. Weights are in standard deviations, and lengths are in world
/// units at the training cases' mean size.
#[derive(Clone, Debug, PartialEq)]
pub struct ShapeModel<const D: usize> {
    pub(crate) mean: Boundary<D>,
    /// How the points' coordinates move over one standard deviation. A column for each coordinate, so that
    /// the fitter reads an observation's modes in one run.
    pub(crate) rates: Mat<f64>,
    pub(crate) pca: Pca,
}

impl<const D: usize> ShapeModel<D> {
    /// The model whose features follow `pca`, and become the points of `layout` through `decode`.
    pub fn new(pca: Pca, layout: &Boundary<D>, decode: impl Fn(&[f64]) -> Vec<Vector<D>> + Sync) -> Self {
        let mean = layout.with_points(decode(&pca.mean));

        let column = |(mode, variance): (usize, &f64)| {
            // A central difference is exact for a linear `decode`, and the tangent to any other.
            let [ahead, behind] = [1.0, -1.0].map(|sign| {
                let along = pca.mean.iter().zip(pca.components.col_as_slice(mode));
                decode(&along.map(|(mean, step)| mean + sign * variance.sqrt() * step).collect::<Vec<_>>())
            });
            ahead.iter().zip(&behind).flat_map(|(a, b)| <[f64; D]>::from(0.5 * (a - b))).collect()
        };
        let columns: Vec<Vec<f64>> = pca.variances.par_iter().enumerate().map(column).collect();
        let rates = Mat::from_fn(columns.len(), mean.points.len() * D, |mode, row| columns[mode][row]);
        Self { mean, rates, pca }
    }

    /// The model whose points move at `rates`, and whose features are its weights.
    pub(crate) fn of_rates(mean: Boundary<D>, rates: Mat<f64>, cases: usize) -> Self {
        let modes = rates.nrows();
        let (components, variances) = (Mat::identity(modes, modes), vec![1.0; modes]);
        let pca = Pca { mean: vec![0.0; modes], components, variances, total_variance: modes as f64, cases };
        Self { mean, rates, pca }
    }

    /// The mean shape.
    pub fn mean(&self) -> &Boundary<D> {
        &self.mean
    }

    /// The shape at `weights`. Modes without a weight stay at zero, and weights without a mode are ignored.
    pub fn instance(&self, weights: &[f64]) -> Boundary<D> {
        self.mean.with_points(self.points(weights))
    }

    /// Its points alone.
    pub(crate) fn points(&self, weights: &[f64]) -> Vec<Vector<D>> {
        let weights = &weights[..weights.len().min(self.modes())];
        let moves = self.rates.subrows(0, weights.len()).transpose() * ColRef::from_slice(weights);
        self.mean
            .points
            .iter()
            .enumerate()
            .map(|(i, p)| p + Vector::from_fn(|k, _| moves[i * D + k]))
            .collect()
    }

    /// The weights of the orthogonal projection of `features` onto the first `modes`.
    pub fn project(&self, features: &[f64], modes: usize) -> Vec<f64> {
        self.pca.project(features, modes)
    }

    /// Random weights for the first `modes`.
    pub fn sample(&self, modes: usize, rng: &mut impl Rng) -> Vec<f64> {
        (0..modes.min(self.modes())).map(|_| rng.sample(StandardNormal)).collect()
    }

    /// The model with only its first `modes`.
    pub fn truncate(&self, modes: usize) -> Self {
        let modes = modes.min(self.modes());
        let pca = Pca {
            mean: self.pca.mean.clone(),
            components: self.pca.components.subcols(0, modes).to_owned(),
            variances: self.pca.variances[..modes].to_vec(),
            ..self.pca
        };
        Self { mean: self.mean.clone(), rates: self.rates.subrows(0, modes).to_owned(), pca }
    }

    /// The number of modes.
    pub fn modes(&self) -> usize {
        self.pca.variances.len()
    }

    /// The fewest modes that hold `share` of the total variance, or all of them.
    pub fn modes_for(&self, share: f64) -> usize {
        let mut missing = share * self.total_variance();
        let needed = |variance: &&f64| {
            missing -= **variance;
            missing + **variance > 0.0
        };
        self.variances().iter().take_while(needed).count()
    }

    /// The variance of the features along each mode, largest first.
    pub fn variances(&self) -> &[f64] {
        self.pca.variances()
    }

    /// The variance of the features in all, dropped modes included.
    pub fn total_variance(&self) -> f64 {
        self.pca.total_variance
    }

    /// The length of a feature vector.
    pub fn feature_count(&self) -> usize {
        self.pca.mean.len()
    }

    /// The number of training cases.
    pub fn cases(&self) -> usize {
        self.pca.cases
    }
}

//! The mean and the covariance of the profiles at each point.

use fearless_simd::{Simd, f32x16, prelude::*};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::probe::Windows;
use crate::geometry::Neighbours;
use crate::parameters::parameters;

parameters! {
    struct CovarianceParameters {
        /// Added to every variance, which keeps a covariance invertible even for images with no noise.
        least_variance: f64 = 0.002,
        /// This share of the mean variance is added as well.
        relative_ridge: f64 = 0.1,
        /// The least share of a point's covariance that is the one pooled over all points.
        least_shrinkage: f64 = 0.1,
    }
}

/// A Gaussian of profiles for each point.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gaussians {
    pub features: usize,
    /// By point, then by feature.
    pub means: Vec<f32>,
    /// For each point, the matrix that whitens a profile's difference from the mean, column by column.
    pub whiteners: Vec<f32>,
}

impl Gaussians {
    /// `cases` each hold a profile for every point.
    ///
    /// A few cases cannot fix a covariance. So each point's is averaged with its neighbours', shrunk towards
    /// the pooled one, and given a ridge.
    pub fn learn(cases: &[&[f32]], features: usize, neighbours: &Neighbours) -> Self {
        let count = cases.len() as f64;
        let moments = |point: usize| {
            let mut profiles = DMatrix::from_fn(features, cases.len(), |i, case| {
                f64::from(cases[case][point * features + i])
            });
            let mean: DVector<f64> = profiles.column_mean();
            profiles.column_iter_mut().for_each(|mut profile| profile -= &mean);
            (mean, &profiles * profiles.transpose() / (count - 1.0))
        };
        let (means, covariances): (Vec<_>, Vec<_>) =
            (0..cases[0].len() / features).into_par_iter().map(moments).unzip();
        let pooled = covariances.iter().sum::<DMatrix<f64>>() / covariances.len() as f64;
        let CovarianceParameters { least_variance, relative_ridge, least_shrinkage } = Default::default();
        let ridge = least_variance + relative_ridge * pooled.trace() / features as f64;
        let shrinkage = (features as f64 / (features as f64 + count)).max(least_shrinkage);
        let whitener = |point: usize| {
            let around = neighbours.of(point).map(|other| &covariances[other]).sum::<DMatrix<f64>>();
            let local = (around + &covariances[point]) / (neighbours.of(point).len() + 1) as f64;
            let identity = DMatrix::identity(features, features);
            let covariance = local * (1.0 - shrinkage) + &pooled * shrinkage + &identity * ridge;
            let whitener =
                covariance.cholesky().and_then(|factor| factor.l().solve_lower_triangular(&identity));
            whitener.unwrap_or(identity).iter().map(|&x| x as f32).collect::<Vec<_>>()
        };
        Self {
            features,
            means: means.iter().flatten().map(|&x| x as f32).collect(),
            whiteners: (0..means.len()).into_par_iter().flat_map_iter(whitener).collect(),
        }
    }

    /// The means and the standard deviations of the first `count` features at `point`.
    pub fn marginals(&self, point: usize, count: usize) -> [Vec<f32>; 2] {
        let size = self.features;
        let whitener =
            DMatrix::from_fn(size, size, |i, j| f64::from(self.whiteners[(point * size + j) * size + i]));
        let factor = whitener.solve_lower_triangular(&DMatrix::identity(size, size)).unwrap_or(whitener);
        [
            self.means[point * size..][..count].to_vec(),
            (0..count).map(|i| factor.row(i).norm() as f32).collect(),
        ]
    }

    /// The squared Mahalanobis distances of `profiles` at `point`. It leaves them centred.
    #[inline(always)]
    pub(super) fn distances<S: Simd>(&self, simd: S, point: usize, profiles: &mut [Windows]) -> Windows {
        let size = self.features;
        let (whitener, mut sum) =
            (&self.whiteners[point * size * size..][..size * size], f32x16::splat(simd, 0.0));
        for (feature, &mean) in profiles.iter_mut().zip(&self.means[point * size..]) {
            *feature = (f32x16::load_array(simd, *feature) - mean).to_array();
        }
        // A whitener is lower triangular. Four rows at a time keep the processor's adders busy.
        for rows in (0..size).step_by(4).map(|done| (size - done).saturating_sub(4)..size - done) {
            let mut whites = [f32x16::splat(simd, 0.0); 4];
            for (feature, column) in profiles[..rows.end].iter().zip(whitener.chunks_exact(size)) {
                let (feature, weights) = (f32x16::load_array(simd, *feature), &column[rows.clone()]);
                for (k, white) in whites.iter_mut().enumerate() {
                    *white += feature * weights.get(k).copied().unwrap_or(0.0);
                }
            }
            for white in whites {
                sum += white * white;
            }
        }
        sum.to_array()
    }
}

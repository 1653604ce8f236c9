use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::geometry::Neighbours;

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
    /// A few cases cannot fix a covariance. So each point borrows from its neighbours and from all points
    /// together, and a floor keeps it invertible even for images with no noise.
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
        let floor = 0.002 + 0.1 * pooled.trace() / features as f64;
        let borrowed = (features as f64 / (features as f64 + count)).max(0.1);
        let whitener = |point: usize| {
            let around = neighbours.of(point).map(|other| &covariances[other]).sum::<DMatrix<f64>>();
            let local = (around + &covariances[point]) / (neighbours.of(point).len() + 1) as f64;
            let identity = DMatrix::identity(features, features);
            let covariance = local * (1.0 - borrowed) + &pooled * borrowed + &identity * floor;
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

    /// The squared Mahalanobis distance of a profile at `point`. `scratch` is for the work.
    pub fn distance(&self, point: usize, profile: &[f32], scratch: &mut Vec<f32>) -> f32 {
        let size = self.features;
        scratch.clear();
        scratch.resize(size, 0.0);
        let columns = self.whiteners[point * size * size..].chunks_exact(size);
        for ((value, mean), column) in profile.iter().zip(&self.means[point * size..]).zip(columns) {
            scratch.iter_mut().zip(column).for_each(|(white, weight)| *white += weight * (value - mean));
        }
        scratch.iter().map(|white| white * white).sum()
    }
}

use std::array::from_fn;

use faer::Mat;
use faer::linalg::solvers::Solve;
use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::radius;
use crate::geometry::{Vector, centroid};

/// Regularisation on the diagonal, for the kernels and for the affine part. It lets the spline miss a little, so
/// that points which coincide or lie in a plane do no harm.
const KERNEL_RIDGE: f64 = 1e-4;
const AFFINE_RIDGE: f64 = -1e-8;

/// The smooth map of space that takes some points to others: a polyharmonic spline (Duchon 1977) with
/// the kernel r³, which serves both dimensions.
pub(crate) struct Spline<const D: usize> {
    centre: Vector<D>,
    radius: f64,
    /// The points, about their centre and in radii, and their kernels' coefficients: eight at a time, by axis.
    knots: Vec<[[[f64; 8]; D]; 2]>,
    /// The affine part: the coefficients of each coordinate, and then the constant term.
    affine: Vec<Vector<D>>,
}

impl<const D: usize> Spline<D> {
    pub fn through(from: &[Vector<D>], to: &[Vector<D>]) -> Self {
        let (count, centre) = (from.len(), centroid(from));
        let radius = radius(from);
        let knots: Vec<_> = from.iter().map(|p| (p - centre) / radius).collect();
        let system = Mat::from_fn(count + D + 1, count + D + 1, |i, j| match (i.min(j), i.max(j)) {
            _ if i == j && i < count => KERNEL_RIDGE,
            _ if i == j => AFFINE_RIDGE,
            (i, j) if j < count => (knots[i] - knots[j]).norm().powi(3),
            (i, j) if i < count => knots[i].get(j - count).copied().unwrap_or(1.0),
            _ => 0.0,
        });
        let moves =
            Mat::from_fn(count + D + 1, D, |i, k| if i < count { to[i][k] - from[i][k] } else { 0.0 });
        let solution = system.partial_piv_lu().solve(moves);
        let coefficients: Vec<_> = solution.row_iter().map(|row| Vector::from_fn(|k, _| row[k])).collect();
        let lanes = |group: &[Vector<D>]| from_fn(|k| from_fn(|lane| group.get(lane).map_or(0.0, |v| v[k])));
        let groups = knots.chunks(8).zip(coefficients[..count].chunks(8));
        let knots = groups.map(|(knots, coefficients)| [lanes(knots), lanes(coefficients)]).collect();
        Self { centre, radius, knots, affine: coefficients[count..].to_vec() }
    }

    pub fn apply(&self, point: &Vector<D>) -> Vector<D> {
        let at = (point - self.centre) / self.radius;
        let mut moved = (0..D).fold(point + self.affine[D], |sum, k| sum + self.affine[k] * at[k]);
        dispatch!(Level::new(), simd => {
            let mut sums = [f64x8::splat(simd, 0.0); D];
            for [knots, coefficients] in &self.knots {
                let mut squares = f64x8::splat(simd, 0.0);
                for k in 0..D {
                    let gaps = f64x8::load_array(simd, knots[k]) - at[k];
                    squares += gaps * gaps;
                }
                let cubes = squares * squares.sqrt();
                for k in 0..D {
                    sums[k] += f64x8::load_array(simd, coefficients[k]) * cubes;
                }
            }
            for k in 0..D {
                moved[k] += sums[k].to_array().iter().sum::<f64>();
            }
        });
        moved
    }
}

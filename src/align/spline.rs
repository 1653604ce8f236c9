use faer::Mat;
use faer::linalg::solvers::Solve;

use super::centroid_size;
use crate::geometry::{Vector, centroid};

/// The smooth map of space that takes some points to others: a polyharmonic spline (Duchon 1977) with
/// the kernel r³, which serves both dimensions.
pub(crate) struct Spline<const D: usize> {
    centre: Vector<D>,
    radius: f64,
    /// The points, about their centre and in radii, each with its kernel's coefficient.
    knots: Vec<(Vector<D>, Vector<D>)>,
    /// The coefficients of each coordinate, and of one.
    affine: Vec<Vector<D>>,
}

impl<const D: usize> Spline<D> {
    pub fn through(from: &[Vector<D>], to: &[Vector<D>]) -> Self {
        let (count, centre) = (from.len(), centroid(from));
        let radius = centroid_size(from) / (count as f64).sqrt();
        let knots: Vec<_> = from.iter().map(|p| (p - centre) / radius).collect();
        // The diagonal lets the spline miss a little, so that points which coincide or lie in a plane do no harm.
        let system = Mat::from_fn(count + D + 1, count + D + 1, |i, j| match (i.min(j), i.max(j)) {
            _ if i == j => {
                if i < count {
                    1e-4
                } else {
                    -1e-8
                }
            }
            (i, j) if j < count => (knots[i] - knots[j]).norm().powi(3),
            (i, j) if i < count => knots[i].get(j - count).copied().unwrap_or(1.0),
            _ => 0.0,
        });
        let moves =
            Mat::from_fn(count + D + 1, D, |i, k| if i < count { to[i][k] - from[i][k] } else { 0.0 });
        let solution = system.partial_piv_lu().solve(moves);
        let mut coefficients = solution.row_iter().map(|row| Vector::from_fn(|k, _| row[k]));
        Self {
            centre,
            radius,
            knots: knots.into_iter().zip(&mut coefficients).collect(),
            affine: coefficients.collect(),
        }
    }

    pub fn apply(&self, point: &Vector<D>) -> Vector<D> {
        let at = (point - self.centre) / self.radius;
        let linear = (0..D).fold(point + self.affine[D], |sum, k| sum + self.affine[k] * at[k]);
        self.knots.iter().fold(linear, |sum, (knot, coefficient)| {
            let square = (at - knot).norm_squared();
            sum + coefficient * (square * square.sqrt())
        })
    }
}

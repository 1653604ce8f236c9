//! The thin-plate spline (Bookstein 1989), whose bending energy morphometrics measures deformations by.

use faer::Mat;
use faer::linalg::solvers::Solve;
use rayon::prelude::*;

use super::radius;
use crate::geometry::{Boundary, Matrix, Vector, centroid, symmetric_eigen};

/// Lets the spline miss by next to nothing, so that points which coincide or lie in a plane do no harm.
const RIDGE: f64 = 1e-9;
/// Points have no extent along an axis that holds less than this share of their variance.
const FLAT: f64 = 1e-12;

/// The kernel at a squared distance: r² log r in the plane, and −r in space.
fn kernel<const D: usize>(squared: f64) -> f64 {
    match D {
        2 if squared > 0.0 => 0.5 * squared * squared.ln(),
        2 => 0.0,
        _ => -squared.sqrt(),
    }
}

/// The map of space that takes some points to others, and bends least.
pub struct ThinPlate<const D: usize> {
    centre: Vector<D>,
    radius: f64,
    /// The points, about their centre and in radii.
    knots: Vec<Vector<D>>,
    /// The coefficients of each knot, then of each coordinate, and then the constant term.
    coefficients: Vec<Vector<D>>,
}

impl<const D: usize> ThinPlate<D> {
    /// The spline that takes each of `from` to the same of `to`. They must be as many, and not all in one place.
    #[inline(never)]
    pub fn new(from: &[Vector<D>], to: &[Vector<D>]) -> Self {
        let (count, centre, radius) = (from.len(), centroid(from), radius(from));
        let knots = Vec::from_iter(from.iter().map(|point| (point - centre) / radius));
        let system = Mat::from_fn(count + D + 1, count + D + 1, |i, j| match (i.min(j), i.max(j)) {
            _ if i == j => RIDGE * if i < count { 1.0 } else { -1.0 },
            (i, j) if j < count => kernel::<D>((knots[i] - knots[j]).norm_squared()),
            (i, j) if i < count => knots[i].get(j - count).copied().unwrap_or(1.0),
            _ => 0.0,
        });
        let moves =
            Mat::from_fn(count + D + 1, D, |i, k| if i < count { to[i][k] - from[i][k] } else { 0.0 });
        let solution = system.partial_piv_lu().solve(moves);
        let coefficients = solution.row_iter().map(|row| Vector::from_fn(|k, _| row[k])).collect();
        Self { centre, radius, knots, coefficients }
    }

    /// Where it takes a point.
    #[inline(never)]
    pub fn apply(&self, point: &Vector<D>) -> Vector<D> {
        let at = (point - self.centre) / self.radius;
        let bends = self.knots.iter().map(|knot| kernel::<D>((knot - at).norm_squared()));
        let terms = bends.chain(at.iter().copied()).chain([1.0]).zip(&self.coefficients);
        terms.fold(*point, |sum, (term, coefficient)| sum + coefficient * term)
    }

    /// Where it takes a `shape`.
    #[inline(never)]
    pub fn warp(&self, shape: &Boundary<D>) -> Boundary<D> {
        shape.with_points(shape.points.par_iter().map(|point| self.apply(point)).collect())
    }
}

/// The spline as a covariance of one coordinate at some `points`: that of its bending, which is the pseudo-inverse
/// of the bending energy matrix, and the projection onto the affine maps, which do not bend.
pub(super) fn covariances<const D: usize>(points: &[Vector<D>]) -> [Mat<f64>; 2] {
    let (count, centre, radius) = (points.len(), centroid(points), radius(points));
    let knots = Vec::from_iter(points.iter().map(|point| (point - centre) / radius));
    // The coordinates along the principal axes are orthogonal to each other, and to a constant.
    let (spreads, axes) = symmetric_eigen(&knots.iter().map(|p| p * p.transpose()).sum::<Matrix<D>>());
    let affine = Mat::from_fn(count, D + 1, |i, k| match k {
        _ if k == D => (count as f64).sqrt().recip(),
        _ if spreads[k] > FLAT * spreads[0] => axes.column(k).dot(&knots[i]) / spreads[k].sqrt(),
        _ => 0.0,
    });
    let mut bending = Mat::from_fn(count, count, |i, j| kernel::<D>((knots[i] - knots[j]).norm_squared()));
    bending -= &affine * (affine.transpose() * &bending);
    bending -= (&bending * &affine) * affine.transpose();
    [bending, &affine * affine.transpose()]
}

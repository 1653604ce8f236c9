//! The alignment in which points are looked at one by one.
//!
//! Least squares spreads a bump over the whole shape, as a slight opposite change that is just as
//! significant. A resistant fit moves each case a little, to lie best where the cohort varies least. The
//! trait has no part in this, and a permutation test stays valid.

use faer::linalg::solvers::Solve;
use faer::{ColRef, Mat};
use rayon::prelude::*;

use super::scorer::add_squares;
use super::{MapFit, Shapes};
use crate::geometry::{Boundary, Matrix, Vector, centroid};
use crate::median::median;

/// Weights and fit alternate this often, after which they hardly change.
const ROUNDS: usize = 4;
/// What the size of the motion itself counts for. It keeps a round shape from spinning.
const DAMPING: f64 = 0.01;
/// Keeps the fit solvable where landmarks in a line leave a rotation free.
const RIDGE: f64 = 1e-9;
/// In squared radii. It keeps the weights finite where most points do not vary.
const LEAST_VARIANCE: f64 = 1e-18;

pub(super) struct Frame<'a, const D: usize> {
    pub shapes: &'a Shapes<D>,
    pub fit: MapFit,
    /// None for bare landmarks.
    normals: Vec<Vector<D>>,
    /// How the coordinates move under each small shift, turn and growth.
    motions: Mat<f64>,
    /// From the points' movements to the motion that is taken from them. For a plain fit it is zero.
    fitter: Mat<f64>,
}

impl<'a, const D: usize> Frame<'a, D> {
    pub fn new(shapes: &'a Shapes<D>, fit: MapFit) -> Self {
        let motions = motions(&shapes.mean, shapes.radius());
        let normals = if shapes.mean.is_bare() { Vec::new() } else { shapes.mean.normals() };
        let mut frame =
            Self { shapes, fit, normals, fitter: Mat::zeros(motions.ncols(), motions.nrows()), motions };
        for _ in (0..ROUNDS).filter(|_| fit == MapFit::Resistant) {
            let variances = frame.variances();
            // No point counts for more than the median one, or the fit would settle on a few.
            let usual = median(variances.iter().copied()).max(LEAST_VARIANCE * shapes.radius().powi(2));
            frame.weigh(&Vec::from_iter(variances.iter().map(|variance| usual / variance.max(usual))));
        }
        frame
    }

    /// Sets the fitter to least squares with these `weights`, across the boundary if there is one.
    fn weigh(&mut self, weights: &[f64]) {
        let (rows, count) = self.motions.shape();
        let weighted = |damping: f64| {
            Mat::from_fn(count, rows, |motion, row| {
                let (point, axis) = (row / D, row % D);
                let own = Vector::<D>::from_fn(|k, _| self.motions[(point * D + k, motion)]);
                let across = self
                    .normals
                    .get(point)
                    .map(|normal| normal[axis] * normal.dot(&own) + damping * own[axis]);
                weights[point] * across.unwrap_or(own[axis])
            })
        };
        let mut system = weighted(DAMPING) * &self.motions;
        (0..count).for_each(|motion| system[(motion, motion)] += RIDGE);
        self.fitter = system.partial_piv_lu().solve(weighted(0.0));
    }

    /// Movements of the mean's points, one coordinate after another, as they are in this frame.
    pub fn realigned(&self, moves: &[f64]) -> Vec<f64> {
        let moves = ColRef::from_slice(moves);
        (moves - &self.motions * (&self.fitter * moves)).iter().copied().collect()
    }

    /// What is tested of some movements: their parts along the normals or, without those, all of them.
    pub fn measured(&self, moves: Vec<f64>) -> Vec<f64> {
        let across = moves
            .as_chunks::<D>()
            .0
            .iter()
            .zip(&self.normals)
            .map(|(&by, normal)| normal.dot(&Vector::from(by)));
        if self.normals.is_empty() { moves } else { across.collect() }
    }

    /// That of each case's difference from the mean.
    pub fn displacements(&self) -> Vec<Vec<f64>> {
        let of_case = |own: &Vec<f64>| {
            let moves =
                own.iter().zip(self.shapes.mean.points.iter().flatten()).map(|(own, mean)| own - mean);
            self.measured(self.realigned(&Vec::from_iter(moves)))
        };
        self.shapes.coordinates.par_iter().map(of_case).collect()
    }

    /// Their variance at each point.
    pub fn variances(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.shapes.mean.points.len()];
        self.displacements().iter().for_each(|case| add_squares(case, &mut sums));
        sums.iter().map(|sum| sum / (self.shapes.ids.len() - 1).max(1) as f64).collect()
    }
}

/// A column for each small similarity, which moves the points by about one.
fn motions<const D: usize>(mean: &Boundary<D>, radius: f64) -> Mat<f64> {
    let turn = |i: usize, j: usize| {
        Matrix::<D>::from_fn(|a, b| f64::from((a, b) == (i, j)) - f64::from((a, b) == (j, i)))
    };
    let turns = (0..D).flat_map(|i| (0..i).map(move |j| turn(i, j)));
    let (maps, centre) = (Vec::from_iter(turns.chain([Matrix::identity()])), centroid(&mean.points));
    Mat::from_fn(mean.points.len() * D, D + maps.len(), |row, motion| match motion.checked_sub(D) {
        Some(map) => (maps[map] * (mean.points[row / D] - centre))[row % D] / radius,
        None => f64::from(row % D == motion),
    })
}

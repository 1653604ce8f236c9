use faer::{Mat, Side};

use super::matching::area_fractions;
use super::{Observation, Pull, radius};
use crate::geometry::{Boundary, Moments, Vector, centroid};

/// The smooth deformations of a boundary that a few control points can carry.
///
/// They are smooth through space and not just along the boundary, so the two sides of a thin part
/// move together. This is a low-rank Gaussian process (Lüthi et al. 2018).
#[derive(Clone)]
pub(crate) struct Warp {
    /// A column for each scalar field on the vertices. Each has unit prior variance, and they are
    /// orthogonal over the area.
    fields: Mat<f64>,
    /// The same, transposed: a product with few columns is several times quicker from its own layout.
    transposed: Mat<f64>,
    /// The mean square of each field, in rising order.
    powers: Vec<f64>,
    /// The vertices that are the control points.
    pub controls: Vec<usize>,
}

impl Warp {
    pub fn new<const D: usize>(boundary: &Boundary<D>) -> Self {
        let moments = Moments::of(boundary);
        Self::over(&boundary.points, &area_fractions(boundary), &moments.centre, moments.radius)
    }

    /// A column for each field on the points of `shape`, the widest first. Each one's variance goes with
    /// its `power` in a warp, and over the first `own` points they sum to one.
    pub fn spectrum<const D: usize>(shape: &Boundary<D>, own: usize, power: f64) -> Mat<f64> {
        let shares: Vec<f64> = (0..shape.points.len()).map(|at| f64::from(at < own) / own as f64).collect();
        let radius = radius(&shape.points[..own]);
        let Self { fields, powers, .. } =
            Self::over(&shape.points, &shares, &centroid(&shape.points[..own]), radius);
        // The widest is all but a shift, and the very least are rounding.
        let kept: Vec<usize> = (0..powers.len() - 1).rev().filter(|&k| powers[k] > 1e-9).collect();
        let total: f64 = kept.iter().map(|&k| powers[k].powf(power)).sum();
        let gains: Vec<f64> = kept.iter().map(|&k| (powers[k].powf(power - 1.0) / total).sqrt()).collect();
        Mat::from_fn(fields.nrows(), kept.len(), |i, j| fields[(i, kept[j])] * gains[j])
    }

    /// On points that each stand for a share of the area.
    fn over<const D: usize>(points: &[Vector<D>], shares: &[f64], centre: &Vector<D>, radius: f64) -> Self {
        let count = if D == 2 { 24 } else { 80 };
        let controls = farthest_points(points, centre, count);
        // Matérn 3/2: as supple as a thin plate nearby, and fading with distance.
        let kernel = |a: &Vector<D>, b: &Vector<D>| {
            let r = (a - b).norm() / radius;
            (1.0 + r) * (-r).exp()
        };
        // Before any matrix product, which leaves some processors in a state where `exp` is ten times as slow.
        let raw = Mat::from_fn(points.len(), controls.len(), |i, j| kernel(&points[i], &points[controls[j]]));
        let eigen = |matrix: Mat<f64>| matrix.self_adjoint_eigen(Side::Lower).expect("the points are finite");
        let among = eigen(Mat::from_fn(controls.len(), controls.len(), |i, j| raw[(controls[i], j)]));
        let whiten = Mat::from_fn(controls.len(), controls.len(), |i, j| {
            among.U()[(i, j)] / among.S()[j].max(1e-10).sqrt()
        });
        let fields = raw * whiten;
        let weighted = Mat::from_fn(points.len(), controls.len(), |i, j| fields[(i, j)] * shares[i]);
        let overlap = eigen(fields.transpose() * weighted);
        let fields = fields * overlap.U();
        Self {
            transposed: fields.transpose().to_owned(),
            fields,
            powers: overlap.S().column_vector().iter().copied().collect(),
            controls,
        }
    }

    /// The amounts of the fields that leave a boundary as it is.
    pub fn still<const D: usize>(&self) -> Mat<f64> {
        Mat::zeros(self.powers.len(), D)
    }

    /// Changes `amounts`, and `points` with them, to meet the observations. `stiffness` weighs the
    /// prior against them. To save time, fields on which the observations weigh under `neglect` times as much
    /// as the prior are skipped.
    pub fn step<'a, const D: usize>(
        &self,
        amounts: &mut Mat<f64>,
        points: &mut [Vector<D>],
        observations: impl IntoIterator<Item = &'a Observation<D>>,
        stiffness: f64,
        neglect: f64,
    ) {
        let pulls = Pull::gather(points, observations, 0.02);
        let typical = pulls.iter().map(|pull| pull.stiffness.trace()).sum::<f64>() / D as f64;
        let used = self.powers.partition_point(|power| typical * power.abs() < neglect * stiffness)..;
        let (fields, transposed) = (self.fields.get(.., used.clone()), self.transposed.get(used.clone(), ..));
        let (mut amounts, powers) = (amounts.get_mut(used.clone(), ..), &self.powers[used]);
        let row = |matrix: &Mat<f64>, i: usize| Vector::<D>::from_fn(|k, _| matrix[(i, k)]);
        let gather = |force: &dyn Fn(usize) -> Vector<D>| {
            let forces: Vec<_> = (0..pulls.len()).map(force).collect();
            transposed * Mat::from_fn(pulls.len(), D, |i, k| forces[i][k])
        };
        let dot = |a: &Mat<f64>, b: &Mat<f64>| (0..D).map(|k| a.col(k).transpose() * b.col(k)).sum::<f64>();
        let precondition =
            |r: &Mat<f64>| Mat::from_fn(r.nrows(), D, |j, k| r[(j, k)] / (typical * powers[j] + stiffness));

        // Conjugate gradients, stopped early: the matches are about to change anyway.
        let mut residual = gather(&|i| pulls[i].force) - amounts.as_ref() * stiffness;
        let mut direction = precondition(&residual);
        let mut energy = dot(&residual, &direction);
        for _ in 0..4 {
            let moves = fields * &direction;
            let response = gather(&|i| pulls[i].stiffness * row(&moves, i)) + &direction * stiffness;
            let length = energy / dot(&direction, &response);
            if !length.is_finite() {
                break;
            }
            amounts += &direction * length;
            points.iter_mut().enumerate().for_each(|(i, point)| *point += row(&moves, i) * length);
            residual -= response * length;
            let steepest = precondition(&residual);
            let next = dot(&residual, &steepest);
            (direction, energy) = (steepest + direction * (next / energy), next);
        }
    }
}

/// Up to `count` of the points, each as far as can be from those before it.
fn farthest_points<const D: usize>(points: &[Vector<D>], centre: &Vector<D>, count: usize) -> Vec<usize> {
    let mut gaps: Vec<f64> = points.iter().map(|p| (p - centre).norm_squared()).collect();
    let pick = |round: usize| {
        let farthest = (0..points.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]))?;
        for (gap, point) in gaps.iter_mut().zip(points) {
            *gap = (point - points[farthest]).norm_squared().min(if round == 0 { f64::MAX } else { *gap });
        }
        Some(farthest)
    };
    (0..count.min(points.len())).map_while(pick).collect()
}

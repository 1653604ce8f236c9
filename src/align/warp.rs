use faer::{Mat, Side};

use super::matching::area_fractions;
use super::{DataTerm, Observation};
use crate::geometry::{Boundary, Moments, Vector};
use crate::parameters::parameters;

parameters! {
    struct WarpParameters<const D: usize> {
        /// The control points, and so the rank of the Gaussian process.
        controls: usize = if D == 2 { 24 } else { 80 },
        /// Those of a supple warp.
        supple_controls: usize = if D == 2 { 48 } else { 120 },
        /// How much a point-to-plane match resists sliding, as a share of its stiffness along the normal.
        damping: f64 = 0.02,
        /// The same in a supple warp, whose prior resists little.
        supple_damping: f64 = 0.06,
        /// The conjugate gradient iterations in a step. Few are needed, since the matches are about to change.
        iterations: usize = 4,
    }
}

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
    /// The mean square of each field over the area, in rising order.
    eigenvalues: Vec<f64>,
    /// The vertices that are the control points.
    pub controls: Vec<usize>,
    damping: f64,
}

impl Warp {
    pub fn new<const D: usize>(boundary: &Boundary<D>) -> Self {
        Self::with_controls(boundary, WarpParameters::<D>::default().controls)
    }

    /// One that can follow finer detail.
    pub fn supple<const D: usize>(boundary: &Boundary<D>) -> Self {
        let WarpParameters::<D> { supple_controls, supple_damping, .. } = Default::default();
        Self { damping: supple_damping, ..Self::with_controls(boundary, supple_controls) }
    }

    fn with_controls<const D: usize>(boundary: &Boundary<D>, count: usize) -> Self {
        let (Moments { centre, radius, .. }, points) = (Moments::of(boundary), &boundary.points);
        Self::through(points, &area_fractions(boundary), farthest_points(points, &centre, count), radius)
    }

    /// The fields as columns, the widest first, scaled so that their variances go with their eigenvalues to the
    /// power `exponent`, and sum to one.
    pub fn spectrum(&self, exponent: f64) -> Mat<f64> {
        /// Lesser eigenvalues are rounding error.
        const LEAST: f64 = 1e-9;
        let Self { fields, eigenvalues, .. } = self;
        // The widest field is left out, since it is nearly a translation.
        let kept: Vec<usize> = (0..eigenvalues.len() - 1).rev().filter(|&k| eigenvalues[k] > LEAST).collect();
        let total: f64 = kept.iter().map(|&k| eigenvalues[k].powf(exponent)).sum();
        let gains: Vec<f64> =
            kept.iter().map(|&k| (eigenvalues[k].powf(exponent - 1.0) / total).sqrt()).collect();
        Mat::from_fn(fields.nrows(), kept.len(), |i, j| fields[(i, kept[j])] * gains[j])
    }

    /// On points that each stand for a fraction of the area. The kernel has the length scale `radius`.
    pub fn over<const D: usize>(
        points: &[Vector<D>],
        areas: &[f64],
        centre: &Vector<D>,
        radius: f64,
    ) -> Self {
        Self::through(
            points,
            areas,
            farthest_points(points, centre, WarpParameters::<D>::default().controls),
            radius,
        )
    }

    fn through<const D: usize>(
        points: &[Vector<D>],
        areas: &[f64],
        controls: Vec<usize>,
        radius: f64,
    ) -> Self {
        // Matérn 3/2: as supple as a thin plate nearby, and fading with distance.
        let kernel = |a: &Vector<D>, b: &Vector<D>| {
            let r = (a - b).norm() / radius;
            (1.0 + r) * (-r).exp()
        };
        // This must come before any matrix product: after one, `exp` is ten times as slow on some processors.
        let raw = Mat::from_fn(points.len(), controls.len(), |i, j| kernel(&points[i], &points[controls[j]]));
        let eigen = |matrix: Mat<f64>| matrix.self_adjoint_eigen(Side::Lower).expect("the points are finite");
        let among = eigen(Mat::from_fn(controls.len(), controls.len(), |i, j| raw[(controls[i], j)]));
        let whiten = Mat::from_fn(controls.len(), controls.len(), |i, j| {
            among.U()[(i, j)] / among.S()[j].max(1e-10).sqrt()
        });
        let fields = raw * whiten;
        let weighted = Mat::from_fn(points.len(), controls.len(), |i, j| fields[(i, j)] * areas[i]);
        let overlap = eigen(fields.transpose() * weighted);
        let fields = fields * overlap.U();
        Self {
            transposed: fields.transpose().to_owned(),
            fields,
            eigenvalues: overlap.S().column_vector().iter().copied().collect(),
            controls,
            damping: WarpParameters::<D>::default().damping,
        }
    }

    /// The coefficients of the fields that leave a boundary as it is.
    pub fn identity<const D: usize>(&self) -> Mat<f64> {
        Mat::zeros(self.eigenvalues.len(), D)
    }

    /// Changes `coefficients`, and `points` with them, to meet the observations. `stiffness` weighs the
    /// prior against them. To save time, fields on which the observations weigh under `truncation` times as much
    /// as the prior are skipped.
    pub fn step<'a, const D: usize>(
        &self,
        coefficients: &mut Mat<f64>,
        points: &mut [Vector<D>],
        observations: impl IntoIterator<Item = &'a Observation<D>>,
        stiffness: f64,
        truncation: f64,
    ) {
        let iterations = WarpParameters::<D>::default().iterations;
        let terms = DataTerm::gather(points, observations, self.damping);
        let typical = terms.iter().map(|term| term.stiffness.trace()).sum::<f64>() / D as f64;
        let used = self.eigenvalues.partition_point(|value| typical * value.abs() < truncation * stiffness)..;
        let (fields, transposed) = (self.fields.get(.., used.clone()), self.transposed.get(used.clone(), ..));
        let (mut coefficients, eigenvalues) =
            (coefficients.get_mut(used.clone(), ..), &self.eigenvalues[used]);
        let row = |matrix: &Mat<f64>, i: usize| Vector::<D>::from_fn(|k, _| matrix[(i, k)]);
        let gather = |force: &dyn Fn(usize) -> Vector<D>| {
            let forces: Vec<_> = (0..terms.len()).map(force).collect();
            transposed * Mat::from_fn(terms.len(), D, |i, k| forces[i][k])
        };
        let dot = |a: &Mat<f64>, b: &Mat<f64>| (0..D).map(|k| a.col(k).transpose() * b.col(k)).sum::<f64>();
        let precondition = |r: &Mat<f64>| {
            Mat::from_fn(r.nrows(), D, |j, k| r[(j, k)] / (typical * eigenvalues[j] + stiffness))
        };

        // Preconditioned conjugate gradients.
        let mut residual = gather(&|i| terms[i].force) - coefficients.as_ref() * stiffness;
        let mut direction = precondition(&residual);
        let mut energy = dot(&residual, &direction);
        for _ in 0..iterations {
            let moves = fields * &direction;
            let response = gather(&|i| terms[i].stiffness * row(&moves, i)) + &direction * stiffness;
            let length = energy / dot(&direction, &response);
            if !length.is_finite() {
                break;
            }
            coefficients += &direction * length;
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

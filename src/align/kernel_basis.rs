//! The smooth displacements of space that a few hundred control points can carry: a low-rank Gaussian process
//! (Lüthi et al. 2018).

use faer::{Mat, MatRef, Side};

use crate::geometry::{Matrix, Vector, farthest_point_sampling};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii.
    struct KernelParameters<const D: usize> {
        /// The control points.
        controls: usize = if D == 2 { 96 } else { 400 },
        /// The length scale of the kernel that bends the whole shape, whose variance is one.
        wide: f64 = 1.0,
        /// That of the kernel that moves details.
        narrow: f64 = 0.15,
        /// Its variance.
        narrow_variance: f64 = 0.008,
        /// The conjugate gradient iterations in a step. Few are needed, since the matches are about to change.
        iterations: usize = 10,
        /// A step skips the fields on which the data weigh less than this, beside the prior.
        truncation: f64 = 0.05,
    }
}

/// The sum of two Matérn 3/2 kernels between a point and each of some control points.
#[derive(Clone)]
pub(super) struct Kernel<const D: usize> {
    controls: Vec<Vector<D>>,
    parameters: KernelParameters<D>,
}

impl<const D: usize> Kernel<D> {
    fn between(&self, point: &Vector<D>, control: usize) -> f64 {
        let KernelParameters { wide, narrow, narrow_variance, .. } = self.parameters;
        let (distance, matern) = ((point - self.controls[control]).norm(), |r: f64| (1.0 + r) * (-r).exp());
        matern(distance / wide) + narrow_variance * matern(distance / narrow)
    }

    fn matrix(&self, points: &[Vector<D>]) -> Mat<f64> {
        Mat::from_fn(points.len(), self.controls.len(), |i, j| self.between(&points[i], j))
    }

    /// The displacement at `point`, where the controls have these `weights`.
    pub fn displacement(&self, weights: &[Vector<D>], point: &Vector<D>) -> Vector<D> {
        weights.iter().enumerate().map(|(control, weight)| weight * self.between(point, control)).sum()
    }
}

/// How the matches of one point pull on it: with `force`, less `stiffness` times any further move.
#[derive(Clone, Copy)]
pub(super) struct Spring<const D: usize> {
    pub stiffness: Matrix<D>,
    pub force: Vector<D>,
}

/// Scalar fields of unit prior variance that are orthogonal over some points, the widest first. A displacement has
/// a row of coefficients for each field, and a column for each axis.
pub(super) struct KernelBasis<const D: usize> {
    pub kernel: Kernel<D>,
    /// A column for each field, at the points. The fit is bound by memory, so it is in single precision.
    fields: Mat<f32>,
    /// The same, transposed: a product with few columns is several times quicker from its own layout.
    transposed: Mat<f32>,
    /// The mean square of each field.
    variances: Vec<f64>,
    /// From coefficients to the controls' weights.
    to_weights: Mat<f64>,
}

impl<const D: usize> KernelBasis<D> {
    pub fn new(points: &[Vector<D>]) -> Self {
        /// Lesser eigenvalues are rounding error.
        const LEAST: f64 = 1e-9;
        let parameters = KernelParameters::<D>::default();
        let gap = |a: usize, b: usize| (points[a] - points[b]).norm_squared();
        let controls = farthest_point_sampling(points.len(), parameters.controls, 0.0, gap);
        let kernel = Kernel { controls: controls.iter().map(|&at| points[at]).collect(), parameters };
        let (raw, count) = (kernel.matrix(points), controls.len());
        let eigen = |matrix: Mat<f64>| matrix.self_adjoint_eigen(Side::Lower).expect("the points are finite");
        let among = eigen(Mat::from_fn(count, count, |i, j| raw[(controls[i], j)]));
        let whiten = Mat::from_fn(count, count, |i, j| among.U()[(i, j)] / among.S()[j].max(LEAST).sqrt());
        let white = &raw * &whiten;
        let overlap = eigen(white.transpose() * &white);
        let to_weights = whiten * overlap.U().reverse_cols();
        let fields = raw * &to_weights;
        let fields = Mat::from_fn(points.len(), count, |i, j| fields[(i, j)] as f32);
        let variances =
            overlap.S().column_vector().iter().rev().map(|sum| sum / points.len() as f64).collect();
        Self { kernel, transposed: fields.transpose().to_owned(), fields, variances, to_weights }
    }

    /// The coefficients that move nothing.
    pub fn identity(&self) -> Mat<f32> {
        Mat::zeros(self.variances.len(), D)
    }

    /// The displacements of the first `count` points.
    pub fn displacements(&self, coefficients: MatRef<f32>, count: usize) -> Vec<Vector<D>> {
        let is_used = |&field: &usize| coefficients.row(field).iter().any(|&value| value != 0.0);
        let used = (0..coefficients.nrows()).rfind(is_used).map_or(0, |last| last + 1);
        let moves = self.fields.get(..count, ..used) * coefficients.get(..used, ..);
        (0..count).map(|i| Vector::from_fn(|k, _| f64::from(moves[(i, k)]))).collect()
    }

    /// The weights of the kernel's controls for these coefficients.
    pub fn weights(&self, coefficients: &Mat<f32>) -> Vec<Vector<D>> {
        let weights =
            &self.to_weights * Mat::from_fn(coefficients.nrows(), D, |j, k| f64::from(coefficients[(j, k)]));
        (0..weights.nrows()).map(|control| Vector::from_fn(|k, _| weights[(control, k)])).collect()
    }

    /// Moves `coefficients` towards the balance of `springs`, which act on the first points, with the prior, which
    /// `stiffness` weighs. It is solved by preconditioned conjugate gradients.
    pub fn relax(&self, coefficients: &mut Mat<f32>, springs: &[Spring<D>], stiffness: f64) {
        let KernelParameters { iterations, truncation, .. } = self.kernel.parameters;
        let typical = springs.iter().map(|spring| spring.stiffness.trace()).sum::<f64>() / D as f64;
        let used = self.variances.partition_point(|variance| typical * variance > truncation * stiffness);
        let mut coefficients = coefficients.get_mut(..used, ..);
        let gather = |forces: Vec<Vector<D>>| {
            self.transposed.get(..used, ..springs.len())
                * Mat::from_fn(springs.len(), D, |i, k| forces[i][k] as f32)
        };
        let inner =
            |a: &Mat<f32>, b: &Mat<f32>| f64::from((a.transpose() * b).diagonal().column_vector().sum());
        let precondition = |residual: &Mat<f32>| {
            Mat::from_fn(used, D, |j, k| residual[(j, k)] / (typical * self.variances[j] + stiffness) as f32)
        };

        let mut residual =
            gather(springs.iter().map(|spring| spring.force).collect()) - coefficients.as_ref() * stiffness;
        let (mut direction, mut last) = (Mat::zeros(used, D), f64::INFINITY);
        for _ in 0..iterations {
            let steepest = precondition(&residual);
            let energy = inner(&residual, &steepest);
            (direction, last) = (steepest + direction * (energy / last), energy);
            let moves = self.displacements(direction.as_ref(), springs.len());
            let pulls = springs.iter().zip(moves).map(|(spring, by)| spring.stiffness * by).collect();
            let response = gather(pulls) + &direction * stiffness;
            let length = energy / inner(&direction, &response);
            if !length.is_normal() {
                break;
            }
            coefficients += &direction * length;
            residual -= response * length;
        }
    }
}

use fearless_simd::{Level, dispatch};
use nalgebra::{SMatrix, SVector, Vector3};

use super::Observation;
use crate::geometry::{Alignment, Matrix, Pose, Vector, resize, rotation, rotation_axes};
use crate::parameters::parameters;

parameters! {
    struct MotionParameters {
        /// The largest step in an angle, in radians, or in the logarithm of the scale. Far from the answer a
        /// linearised step can be wild.
        largest_angle: f64 = 0.4,
        /// The largest step in a stretch or a shear, which keeps a shape from turning inside out.
        largest_strain: f64 = 0.15,
        /// Levenberg damping, as a share of the trace. It holds still whatever the shapes do not fix, such as a
        /// sphere's rotation.
        damping: f64 = 1e-3,
    }
}

/// The small changes that a pose may undergo, as parameters for Gauss-Newton steps.
#[derive(Clone, Copy)]
pub(crate) struct Motion<const D: usize> {
    pub alignment: Alignment,
    /// Whether the pose may rotate.
    pub turns: bool,
    /// Changes are about this centre, and in units of this radius, which keeps the steps well scaled.
    pub centre: Vector<D>,
    pub radius: f64,
}

impl<const D: usize> Motion<D> {
    /// The most parameters that a pose has: those of an affine map.
    pub const MOST: usize = D * (D + 1);

    /// The pairs of axes whose stretch or shear is free: those of a symmetric matrix.
    fn strains() -> impl Iterator<Item = (usize, usize)> {
        (0..D).flat_map(|i| (i..D).map(move |j| (i, j)))
    }

    /// Writes to `row` the derivative of `point`'s position along `direction` by each parameter, and returns
    /// their number.
    #[inline(always)]
    pub fn jacobian(&self, point: &Vector<D>, direction: &Vector<D>, row: &mut [f64]) -> usize {
        let arm = (point - self.centre) * self.radius.recip();
        let mut count = 0;
        let mut push = |derivative: f64| {
            row[count] = derivative;
            count += 1;
        };
        if self.alignment != Alignment::None {
            (0..D).for_each(|k| push(direction[k]));
            let torque = resize::<D, 3>(&arm).cross(&resize(direction));
            rotation_axes::<D>().for_each(|k| push(if self.turns { torque[k] } else { 0.0 }));
        }
        match self.alignment {
            Alignment::Similarity => push(arm.dot(direction)),
            Alignment::Affine => {
                Self::strains().for_each(|(i, j)| push(arm[i] * direction[j] + arm[j] * direction[i]))
            }
            Alignment::None | Alignment::Rigid => {}
        }
        count
    }

    /// The change that these parameters stand for.
    pub fn change(&self, parameters: &[f64]) -> Pose<D> {
        if self.alignment == Alignment::None {
            return Pose::identity();
        }
        let MotionParameters { largest_angle, largest_strain, .. } = Default::default();
        let mut angles =
            parameters[D..].iter().map(|p| (p / self.radius).clamp(-largest_angle, largest_angle));
        let mut turn = Vector3::zeros();
        rotation_axes::<D>().zip(&mut angles).for_each(|(k, angle)| turn[k] = angle);
        let mut strain = Matrix::<D>::identity();
        match self.alignment {
            Alignment::Similarity => strain *= angles.next().unwrap_or(0.0).exp(),
            Alignment::Affine => Self::strains().zip(angles).for_each(|((i, j), amount)| {
                strain[(i, j)] += amount.clamp(-largest_strain, largest_strain);
                strain[(j, i)] += amount.clamp(-largest_strain, largest_strain);
            }),
            Alignment::None | Alignment::Rigid => {}
        }
        let shift = Vector::<D>::from_column_slice(&parameters[..D]);
        Pose::through(rotation::<D>(turn) * strain, &self.centre, &(self.centre + shift))
    }

    /// One step for the pose alone, from `(point, normal, residual, weight)`: the change, and how far it
    /// moves the shape in radii.
    pub fn step(&self, planes: impl Iterator<Item = (Vector<D>, Vector<D>, f64, f64)>) -> (Pose<D>, f64) {
        match self.alignment {
            Alignment::Affine => self.solve::<13>(planes),
            _ => self.solve::<8>(planes),
        }
    }

    /// The same, from matches between the moving `points` and a target.
    pub fn step_to(&self, points: &[Vector<D>], matches: &[Observation<D>]) -> (Pose<D>, f64) {
        self.step(matches.iter().filter_map(|m| {
            let (point, normal) = (m.position(points), m.normal?);
            Some((point, normal, normal.dot(&(m.target - point)), m.weight))
        }))
    }

    fn solve<const N: usize>(
        &self,
        planes: impl Iterator<Item = (Vector<D>, Vector<D>, f64, f64)>,
    ) -> (Pose<D>, f64) {
        // With the residual as the last entry, one product gives both sides of the normal equations.
        let row_of = |(point, normal, residual, weight): (Vector<D>, Vector<D>, f64, f64)| {
            let mut row = [0.0; N];
            self.jacobian(&point, &normal, &mut row);
            row[N - 1] = residual;
            (row, weight)
        };
        let mut rows = Vec::with_capacity(planes.size_hint().1.unwrap_or(0));
        planes.for_each(|plane| rows.push(row_of(plane)));
        let sums = dispatch!(Level::new(), _simd => {
            let mut sums = [[0.0; N]; N];
            for (row, weight) in &rows {
                let weighted = row.map(|derivative| derivative * weight);
                for j in 0..N - 1 {
                    for i in 0..N {
                        sums[j][i] += weighted[i] * row[j];
                    }
                }
            }
            sums
        });
        let matrix = SMatrix::<f64, N, N>::from_fn(|i, j| if i < N - 1 { sums[j][i] } else { 0.0 });
        let right = SVector::<f64, N>::from_fn(|j, _| sums[j][N - 1]);
        let damped = matrix + SMatrix::identity() * (MotionParameters::default().damping * matrix.trace());
        let step = damped.cholesky().map_or_else(SVector::zeros, |factor| factor.solve(&right));
        (self.change(step.as_slice()), step.norm() / self.radius)
    }
}

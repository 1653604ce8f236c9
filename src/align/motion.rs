use fearless_simd::{Level, dispatch};
use nalgebra::{SMatrix, SVector, Vector3};

use super::Observation;
use crate::geometry::{Alignment, Matrix, Pose, Vector, resize, rotation, rotation_axes};

/// The small changes that a pose may undergo, as parameters for Gauss-Newton steps.
#[derive(Clone, Copy)]
pub(crate) struct Motion<const D: usize> {
    pub alignment: Alignment,
    pub turns: bool,
    /// Changes are about this centre, and in units of this radius, which keeps the steps well scaled.
    pub centre: Vector<D>,
    pub radius: f64,
}

impl<const D: usize> Motion<D> {
    /// The parameters of an affine map, which are the most.
    pub const MOST: usize = D * (D + 1);

    /// The pairs of axes whose stretch or shear is free: those of a symmetric matrix.
    fn strains() -> impl Iterator<Item = (usize, usize)> {
        (0..D).flat_map(|i| (i..D).map(move |j| (i, j)))
    }

    /// Writes how fast `point` moves along `direction` with each parameter, and returns their number.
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
        // Far from the answer a linearised step can be wild; limited, it cannot turn a shape inside out.
        let mut angles = parameters[D..].iter().map(|p| (p / self.radius).clamp(-0.4, 0.4));
        let mut turn = Vector3::zeros();
        rotation_axes::<D>().zip(&mut angles).for_each(|(k, angle)| turn[k] = angle);
        let mut strain = Matrix::<D>::identity();
        match self.alignment {
            Alignment::Similarity => strain *= angles.next().unwrap_or(0.0).exp(),
            Alignment::Affine => Self::strains().zip(angles).for_each(|((i, j), amount)| {
                strain[(i, j)] += amount.clamp(-0.15, 0.15);
                strain[(j, i)] += amount.clamp(-0.15, 0.15);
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
        // The residual goes last, so one product gives both sides.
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
        // The damping holds still whatever the shapes do not fix, such as a sphere's rotation.
        let damped = matrix + SMatrix::identity() * (1e-3 * matrix.trace());
        let step = damped.cholesky().map_or_else(SVector::zeros, |factor| factor.solve(&right));
        (self.change(step.as_slice()), step.norm() / self.radius)
    }
}

//! A statistical deformation model (Rueckert et al. 2003): the few ways in which a domain is usually warped. It tells a
//! registration where to start, and which movements are no reason to doubt a pose.

use faer::{Col, ColRef, Mat, Side};

use super::{procrustes_pose, radius};
use crate::geometry::{Alignment, Vector};
use crate::parameters::parameters;

parameters! {
    /// Lengths are root mean squares over the points, in radii.
    struct DeformationParameters {
        /// The movement that is taken for noise. A mode of this size is followed half way.
        deformation_noise: f64 = 0.015,
        /// The most modes.
        most_deformations: usize = 8,
    }
}

/// Principal components about zero, with probabilistic PCA's shrinkage (Tipping and Bishop 1999).
#[derive(Clone)]
pub(crate) struct Deformations {
    /// An orthogonal column for each mode, as long as its standard deviation.
    pub modes: Mat<f64>,
}

impl Deformations {
    /// One that knows of no movement.
    fn none() -> Self {
        Self { modes: Mat::zeros(0, 0) }
    }

    /// The model of these `displacements`. It has at most half as many modes, so that none is one case's own.
    pub fn learn(displacements: &[&Col<f64>]) -> Self {
        let most = DeformationParameters::default().most_deformations;
        Self::leading(displacements, most.min(displacements.len() / 2))
    }

    /// The first `most` modes of `vectors`, but for those that are lost in the noise.
    pub(super) fn leading(vectors: &[&Col<f64>], most: usize) -> Self {
        let Some(first) = vectors.first() else { return Self::none() };
        let share = (vectors.len() as f64).sqrt().recip();
        let all = Mat::from_fn(first.nrows(), vectors.len(), |i, j| vectors[j][i] * share);
        let Ok(eigen) = (all.transpose() * &all).self_adjoint_eigen(Side::Lower) else { return Self::none() };
        let least = (0.5 * DeformationParameters::default().deformation_noise).powi(2);
        let kept = eigen.S().column_vector().iter().filter(|&&variance| variance > least).count().min(most);
        Self { modes: all * eigen.U().reverse_cols().subcols(0, kept) }
    }

    /// How many modes it has.
    pub fn count(&self) -> usize {
        self.modes.ncols()
    }

    /// The part of a `vector` that the modes explain.
    fn explained(&self, vector: ColRef<f64>) -> Col<f64> {
        let noise = DeformationParameters::default().deformation_noise.powi(2);
        let mut sum = Col::zeros(vector.nrows());
        for mode in self.modes.col_iter() {
            sum += mode * (mode.transpose() * vector / (mode.squared_norm_l2() + noise));
        }
        sum
    }

    /// The squared length of a `vector`, in which its parts along the modes count for little.
    pub(super) fn unexplained(&self, vector: ColRef<f64>) -> f64 {
        vector.transpose() * (vector - self.explained(vector))
    }

    /// The model's version of the `domain`'s points once they are `warped`, in the same pose.
    pub(super) fn fitted<const D: usize>(
        &self,
        domain: &[Vector<D>],
        warped: &[Vector<D>],
    ) -> Vec<Vector<D>> {
        let (moves, unit) = (self.explained(displacement(domain, warped).as_ref()), unit_length(domain));
        let moved =
            |(at, point): (usize, &Vector<D>)| point + Vector::from_fn(|k, _| moves[D * at + k] * unit);
        let points = Vec::from_iter(domain.iter().enumerate().map(moved));
        procrustes_pose(domain, warped, Alignment::Similarity).apply_all(&points)
    }
}

/// How far each of the `domain`'s points is from its `warped` place, pose aside. Its length is their root mean square,
/// in radii.
pub(super) fn displacement<const D: usize>(domain: &[Vector<D>], warped: &[Vector<D>]) -> Col<f64> {
    let aligned = procrustes_pose(domain, warped, Alignment::Similarity).inverse().apply_all(warped);
    let unit = unit_length(domain);
    Col::from_fn(D * domain.len(), |at| (aligned[at / D][at % D] - domain[at / D][at % D]) / unit)
}

fn unit_length<const D: usize>(domain: &[Vector<D>]) -> f64 {
    radius(domain) * (domain.len() as f64).sqrt()
}

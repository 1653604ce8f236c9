use serde::{Deserialize, Serialize};

use super::{Matrix, Vector, determinant, nearest_rotation};

/// The group that a pose is held to: what counts as position rather than shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alignment {
    /// Shapes stay where they are.
    None,
    /// Translation and rotation. Size is part of shape.
    Rigid,
    /// Translation, rotation and uniform scale.
    #[default]
    Similarity,
    /// Translation and any linear map.
    Affine,
}

/// The map `x ↦ linear · x + shift`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose<const D: usize> {
    /// Rotation, scale and shear.
    pub linear: Matrix<D>,
    /// Where the origin goes.
    pub shift: Vector<D>,
}

impl<const D: usize> Pose<D> {
    /// The pose that moves nothing.
    pub fn identity() -> Self {
        Self::scaling(1.0)
    }

    /// A uniform scaling about the origin.
    pub fn scaling(factor: f64) -> Self {
        Self { linear: Matrix::identity() * factor, shift: Vector::zeros() }
    }

    /// The reflection in world x.
    pub fn mirror() -> Self {
        let mut pose = Self::identity();
        pose.linear[(0, 0)] = -1.0;
        pose
    }

    /// The pose with this linear part that takes `from` to `to`.
    pub fn through(linear: Matrix<D>, from: &Vector<D>, to: &Vector<D>) -> Self {
        Self { linear, shift: to - linear * from }
    }

    /// Where `point` goes.
    #[inline(always)]
    pub fn apply(&self, point: &Vector<D>) -> Vector<D> {
        self.linear * point + self.shift
    }

    /// Where each of `points` goes.
    pub fn apply_all(&self, points: &[Vector<D>]) -> Vec<Vector<D>> {
        points.iter().map(|p| self.apply(p)).collect()
    }

    /// This pose, and then `next`.
    pub fn then(&self, next: &Self) -> Self {
        Self { linear: next.linear * self.linear, shift: next.apply(&self.shift) }
    }

    /// The inverse. A pose that flattens space has none, and gives NaN.
    pub fn inverse(&self) -> Self {
        let linear = self.linear.try_inverse().unwrap_or_else(|| Matrix::repeat(f64::NAN));
        Self { linear, shift: -(linear * self.shift) }
    }

    /// The factor by which volume or area changes; negative for a reflection.
    pub fn determinant(&self) -> f64 {
        determinant(&self.linear)
    }

    /// The mean factor by which lengths change.
    pub fn scale(&self) -> f64 {
        self.determinant().abs().powf(1.0 / D as f64)
    }

    /// The rotation that is closest to the linear part.
    pub fn rotation(&self) -> Matrix<D> {
        nearest_rotation(&self.linear)
    }
}

/// The mean linear part of some poses. Rotations and strains are averaged separately, since a plain mean of
/// differently rotated matrices would shrink.
pub(crate) fn mean_linear<'a, const D: usize>(
    poses: impl ExactSizeIterator<Item = &'a Pose<D>>,
) -> Matrix<D> {
    let (count, mut turns, mut strains) = (poses.len() as f64, Matrix::zeros(), Matrix::zeros());
    for pose in poses {
        let turn = pose.rotation();
        turns += turn;
        strains += turn.transpose() * pose.linear;
    }
    nearest_rotation(&turns) * strains / count
}

//! Procrustes alignment to a domain, in which each point's movement has a metric of its own.

use crate::align::{Aligner, Motion, Rays, RotationPrior, radius};
use crate::geometry::{Boundary, Matrix, Neighbours, Pose, Vector, centroid};
use crate::parameters::parameters;

parameters! {
    /// These were set by cross-validation within the training sets of hippocampi and mandibles.
    struct PoseMetricParameters {
        /// The Gauss-Newton steps. The start is near, and the cost nearly quadratic.
        steps: usize = 3,
        /// The rounds of smoothing over neighbours within which a boundary's sharpness is judged.
        smoothing_rounds: usize = 3,
        /// The sharpness of a flat part, where that of a needle's point is two thirds more.
        least_sharpness: f64 = 0.02,
        /// A point's weight goes with this power of its sharpness.
        sharpness_power: i32 = 3,
        /// Every point has this share of the mean weight too, so that one tip alone does not decide the pose.
        even_share: f64 = 0.1,
        /// The weight of a movement that a ray can follow, where one across the boundary that it cannot has weight one.
        followed_weight: f64 = 0.02,
        /// The weight of any movement across the boundary, sharp or not. It poses a smooth shape much as ICP does.
        /// Without it, such shapes' displacements have twice the variance, and depend more on the sampling.
        surface_weight: f64 = 0.1,
    }
}

/// For each point, the mean of `n·nᵀ` over the normals within so many rounds of smoothing. A point changes the shape
/// only by moving along those. On a flat part they all point one way, and at a tip they point every way.
pub(super) fn across<const D: usize>(domain: &Boundary<D>, rounds: usize) -> Vec<Matrix<D>> {
    let own = domain.normals().iter().map(|normal| normal * normal.transpose()).collect();
    Neighbours::new(domain).smooth(own, rounds)
}

/// For each point, the root of a metric that mostly measures what `rays` cannot follow: a tip or a rim that moves past them.
pub(super) fn past_rays<const D: usize>(rays: &Rays<D>) -> Vec<Matrix<D>> {
    let p = PoseMetricParameters::default();
    let across = across(&rays.domain, p.smoothing_rounds);
    let weight =
        |across: &Matrix<D>| (1.0 - across.norm_squared() + p.least_sharpness).powi(p.sharpness_power);
    let usual = across.iter().map(weight).sum::<f64>() / across.len() as f64;
    let root = |(across, ray): (&Matrix<D>, &Vector<D>)| {
        let off_ray = Matrix::identity() - ray * ray.transpose();
        let metric = (off_ray * across * off_ray + Matrix::identity() * p.followed_weight)
            * (weight(across) / usual + p.even_share)
            + across * p.surface_weight;
        metric.cholesky().map_or_else(Matrix::zeros, |factor| factor.l().transpose())
    };
    across.iter().zip(&rays.directions).map(root).collect()
}

/// The changes of pose that `aligner` allows its domain.
pub(super) fn motion_of<const D: usize>(aligner: &Aligner<D>) -> Motion<D> {
    let points = &aligner.template().points;
    Motion {
        alignment: aligner.alignment,
        turns: aligner.rotation_prior != RotationPrior::Never,
        centre: centroid(points),
        radius: radius(points),
    }
}

/// The pose of the aligner's domain that is left in corresponding `points`, which are nearly aligned to it. `root`
/// gives the matrix by which a point's movement is multiplied before it is measured.
pub(super) fn remaining_pose<const D: usize>(
    aligner: &Aligner<D>,
    points: &[Vector<D>],
    root: &dyn Fn(usize) -> Matrix<D>,
) -> Pose<D> {
    let (motion, domain) = (motion_of(aligner), &aligner.template().points);
    (0..PoseMetricParameters::default().steps).fold(Pose::identity(), |pose, _| {
        let back = pose.inverse();
        let planes = |(at, (origin, point)): (usize, (&Vector<D>, &Vector<D>))| {
            let (root, origin) = (root(at), *origin);
            let gaps = root * (back.apply(point) - origin);
            (0..D).map(move |k| (origin, root.row(k).transpose(), gaps[k], 1.0))
        };
        motion.step(domain.iter().zip(points).enumerate().flat_map(planes)).0.then(&pose)
    })
}

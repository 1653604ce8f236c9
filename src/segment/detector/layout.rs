//! What a detector looks at, and the poses that it tries.

use rand::{Rng, RngExt};

use super::{Detector, OUTPUTS};
use crate::appearance::random_rotation;
use crate::extremes::expected_range;
use crate::geometry::{
    Boundary, Bvh, Hint, Matrix, Moments, Pose, Vector, farthest_point_sampling, mean_linear,
    nearest_rotation, rotation_angle,
};
use crate::image::Stencil;
use crate::network::{Network, Sizes};
use crate::parameters::parameters;

parameters! {
    struct DetectorLayoutParameters<const D: usize> {
        /// Of the network's layers.
        width: usize = 64,
        /// Its residual blocks.
        blocks: usize = 1,
        /// The samples in a window.
        samples: usize = if D == 2 { 192 } else { 256 },
        /// They are picked from so many random places.
        sample_candidates: usize = 4000,
        /// Those lie up to so many radii from the boundary.
        margin: f64 = if D == 2 { 1.0 } else { 0.6 },
        /// The spacing of the samples is in proportion to this plus their distance from the boundary, in
        /// radii.
        sparseness: f64 = 0.6,
        /// How far a tried rotation may be from the true one, in radians.
        rotation_gap: f64 = 0.5,
        /// The random rotations that the tried ones are picked from.
        rotation_candidates: usize = 3000,
        /// No more are tried.
        most_rotations: usize = 240,
        /// If most cases are further than so many gaps from the mean rotation, all rotations are tried.
        scattered: f64 = 2.0,
        /// The logarithm of the ratio between tried radii.
        log_radius_step: f64 = 0.36,
        /// Added to the range of logarithms that they cover.
        log_radius_margin: f64 = 0.1,
        /// Added to the variance of those logarithms, which a few cases understate.
        log_radius_variance: f64 = 0.01,
        /// A bound on the time of a scan.
        finest_precision: f64 = if D == 2 { 0.2 } else { 0.4 },
    }
}

impl<const D: usize> Detector<D> {
    /// An untrained detector for the `mean` shape, given the `windows` that hold the training shapes. Where its parts repeat
    /// with a `period`, a window that is off by that much counts as wrong.
    pub fn new(
        mean: &Boundary<D>,
        period: Option<Vector<D>>,
        windows: &[Pose<D>],
        rng: &mut impl Rng,
    ) -> Self {
        let (p, stencil) = (DetectorLayoutParameters::<D>::default(), stencil(mean, rng));
        let sizes = Sizes { features: stencil.len(), width: p.width, blocks: p.blocks, outputs: OUTPUTS };
        let logs: Vec<_> = windows.iter().map(|window| window.scale().ln()).collect();
        let middle = logs.iter().sum::<f64>() / logs.len() as f64;
        let variance = logs.iter().map(|log| (log - middle).powi(2)).sum::<f64>() / logs.len() as f64;
        let (rotations, network) = (rotations(windows, rng), Network::new(sizes, Vec::new(), rng));
        Self {
            stencil,
            rotations,
            radii: radii::<D>(&logs),
            sizes: [middle, (variance + p.log_radius_variance).sqrt()],
            precision: period.map_or(1.0, |period| period.norm().clamp(p.finest_precision, 1.0)),
            network,
        }
    }
}

/// Places in and around the shape, densest at its boundary.
fn stencil<const D: usize>(mean: &Boundary<D>, rng: &mut impl Rng) -> Stencil<D> {
    let Moments { centre, radius, .. } = Moments::of(mean);
    let surface = Bvh::new(mean.transformed(&Pose::through(
        Pose::scaling(1.0 / radius).linear,
        &centre,
        &Vector::zeros(),
    )));
    let DetectorLayoutParameters::<D> { margin, samples, sample_candidates, sparseness, .. } =
        Default::default();
    let near = |place: &crate::geometry::SurfacePoint<D>| {
        place.point + random_rotation::<D>(rng).column(0) * margin * rng.random::<f64>()
    };
    let places: Vec<_> = surface.samples(sample_candidates).iter().map(near).collect();
    let sparseness: Vec<_> =
        places.iter().map(|p| sparseness + (surface.nearest(p, Hint::default()).point - p).norm()).collect();
    let chosen = farthest_point_sampling(places.len(), samples, 0.0, |a, b| {
        (places[a] - places[b]).norm() / sparseness[b]
    });
    Stencil::new(&chosen.iter().map(|&k| places[k]).collect::<Vec<_>>())
}

/// Few rotations, of which one is near each in training. Beside the mean, they come from a coarse grid that does not
/// depend on the cases, so that none is a case's own.
fn rotations<const D: usize>(windows: &[Pose<D>], rng: &mut impl Rng) -> Vec<Matrix<D>> {
    let p = DetectorLayoutParameters::<D>::default();
    let usual = nearest_rotation(&mean_linear(windows.iter()));
    let pool: Vec<_> =
        [usual].into_iter().chain((0..p.rotation_candidates).map(|_| random_rotation(rng))).collect();
    let grid = thinned(&pool[1..]);
    let nearest = |window: &Pose<D>| {
        let turn = window.rotation();
        let nearest = grid.iter().max_by(|a, b| a.dot(&turn).total_cmp(&b.dot(&turn)));
        *nearest.filter(|_| rotation_angle(&usual.tr_mul(&turn)) > p.rotation_gap).unwrap_or(&usual)
    };
    let mut rotations: Vec<_> = [usual].into_iter().chain(windows.iter().map(nearest)).collect();
    // If the training cases lie at all angles, so may the next.
    if rotations
        .iter()
        .filter(|turn| rotation_angle(&usual.tr_mul(turn)) > p.scattered * p.rotation_gap)
        .count()
        > windows.len() / 2
    {
        rotations = pool;
    }
    thinned(&rotations)
}

/// A subset of `rotations` that has the first, and one within the rotation gap of each of the others.
fn thinned<const D: usize>(rotations: &[Matrix<D>]) -> Vec<Matrix<D>> {
    let DetectorLayoutParameters::<D> { most_rotations, rotation_gap, .. } = Default::default();
    let chosen = farthest_point_sampling(rotations.len(), most_rotations, rotation_gap, |a, b| {
        rotation_angle(&rotations[a].tr_mul(&rotations[b]))
    });
    chosen.iter().map(|&k| rotations[k]).collect()
}

/// A geometric series over the range that is expected of radii with these logarithms, and a little beyond.
fn radii<const D: usize>(logs: &[f64]) -> Vec<f64> {
    let DetectorLayoutParameters::<D> { log_radius_step, log_radius_margin, .. } = Default::default();
    let [low, high] = expected_range(logs);
    let count = ((high - low + log_radius_margin) / log_radius_step).ceil();
    (0..count as usize)
        .map(|k| (0.5 * (low + high) + log_radius_step * (k as f64 - 0.5 * (count - 1.0))).exp())
        .collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::geometry::rotation;
    use crate::network::Random;

    #[test]
    fn the_poses_that_are_tried_do_not_tell_an_odd_cases_own() {
        let tried = |odd: f64| {
            let window =
                |angle: f64| Pose { linear: rotation::<2>(Vector::<3>::z() * angle), ..Pose::identity() };
            rotations(&[0.0, 0.1, -0.1, 0.05, 0.0, odd].map(window), &mut Random::seed_from_u64(0))
        };
        assert_eq!(tried(2.0).len(), 2);
        assert_eq!(tried(2.0)[1], tried(2.02)[1]);
        assert!(
            rotation_angle(&tried(2.0)[1].tr_mul(&rotation(Vector::<3>::z() * 2.0)))
                < DetectorLayoutParameters::<2>::default().rotation_gap
        );
        // These have one mean and one variance, and other extremes.
        assert_eq!(radii::<2>(&[2.0, 2.0, 2.0, 3.0]), radii::<2>(&[2.5, 2.5, 2.5, 1.5]));
    }
}

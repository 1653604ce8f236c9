//! What a finder looks at, and the poses that it tries.

use rand::{Rng, RngExt};

use super::{Finder, OUTPUTS};
use crate::appearance::random_turn;
use crate::extremes::expected_range;
use crate::geometry::{
    Boundary, Bvh, Hint, Matrix, Moments, Pose, Vector, farthest_point_sampling, mean_linear,
    nearest_rotation, rotation_angle,
};
use crate::image::Stencil;
use crate::network::{Network, Sizes};

/// How far a tried rotation may be from the true one, in radians.
const TURN_GAP: f64 = 0.5;
/// The logarithm of the ratio between tried radii.
const RUNG: f64 = 0.36;

impl<const D: usize> Finder<D> {
    /// An untrained finder for the `mean` shape, which has had these `windows` in training.
    pub fn new(mean: &Boundary<D>, windows: &[Pose<D>], rng: &mut impl Rng) -> Self {
        let stencil = stencil(mean, rng);
        let sizes = Sizes { features: stencil.len(), width: 64, blocks: 1, outputs: OUTPUTS };
        let logs: Vec<_> = windows.iter().map(|window| window.scale().ln()).collect();
        let middle = logs.iter().sum::<f64>() / logs.len() as f64;
        let variance = logs.iter().map(|log| (log - middle).powi(2)).sum::<f64>() / logs.len() as f64;
        let (turns, network) = (turns(windows, rng), Network::new(sizes, Vec::new(), rng));
        // A few cases understate the spread.
        Self { stencil, turns, radii: radii(&logs), sizes: [middle, (variance + 0.01).sqrt()], network }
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
    let margin = if D == 2 { 1.0 } else { 0.6 };
    let near = |place: &crate::geometry::SurfacePoint<D>| {
        place.point + random_turn::<D>(rng).column(0) * margin * rng.random::<f64>()
    };
    let places: Vec<_> = surface.samples(4000).iter().map(near).collect();
    let sparseness: Vec<_> =
        places.iter().map(|p| 0.6 + (surface.nearest(p, Hint::default()).point - p).norm()).collect();
    let chosen = farthest_point_sampling(places.len(), if D == 2 { 192 } else { 256 }, 0.0, |a, b| {
        (places[a] - places[b]).norm() / sparseness[b]
    });
    Stencil::new(&chosen.iter().map(|&k| places[k]).collect::<Vec<_>>())
}

/// Few rotations, of which one is near each in training. Beside the mean, they come from a coarse grid that does not
/// depend on the cases, so that none is a case's own.
fn turns<const D: usize>(windows: &[Pose<D>], rng: &mut impl Rng) -> Vec<Matrix<D>> {
    let usual = nearest_rotation(&mean_linear(windows.iter()));
    let pool: Vec<_> = [usual].into_iter().chain((0..3000).map(|_| random_turn(rng))).collect();
    let grid = thinned(&pool[1..]);
    let nearest = |window: &Pose<D>| {
        let turn = window.rotation();
        let nearest = grid.iter().max_by(|a, b| a.dot(&turn).total_cmp(&b.dot(&turn)));
        *nearest.filter(|_| rotation_angle(&usual.tr_mul(&turn)) > TURN_GAP).unwrap_or(&usual)
    };
    let mut turns: Vec<_> = [usual].into_iter().chain(windows.iter().map(nearest)).collect();
    // Cases that lie every which way say that the next may lie in yet another.
    if turns.iter().filter(|turn| rotation_angle(&usual.tr_mul(turn)) > 2.0 * TURN_GAP).count()
        > windows.len() / 2
    {
        turns = pool;
    }
    thinned(&turns)
}

/// The first of `turns`, and as many others as bring one within [`TURN_GAP`] of each.
fn thinned<const D: usize>(turns: &[Matrix<D>]) -> Vec<Matrix<D>> {
    let chosen = farthest_point_sampling(turns.len(), 240, TURN_GAP, |a, b| {
        rotation_angle(&turns[a].tr_mul(&turns[b]))
    });
    chosen.iter().map(|&k| turns[k]).collect()
}

/// A ladder over the range that is expected of radii with these logarithms, and a little beyond.
fn radii(logs: &[f64]) -> Vec<f64> {
    let [low, high] = expected_range(logs);
    let count = ((high - low + 0.1) / RUNG).ceil();
    (0..count as usize)
        .map(|k| (0.5 * (low + high) + RUNG * (k as f64 - 0.5 * (count - 1.0))).exp())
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
            turns(&[0.0, 0.1, -0.1, 0.05, 0.0, odd].map(window), &mut Random::seed_from_u64(0))
        };
        assert_eq!(tried(2.0).len(), 2);
        assert_eq!(tried(2.0)[1], tried(2.02)[1]);
        assert!(rotation_angle(&tried(2.0)[1].tr_mul(&rotation(Vector::<3>::z() * 2.0))) < TURN_GAP);
        // These have one mean and one variance, and other extremes.
        assert_eq!(radii(&[2.0, 2.0, 2.0, 3.0]), radii(&[2.5, 2.5, 2.5, 1.5]));
    }
}

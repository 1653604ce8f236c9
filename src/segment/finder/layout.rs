//! What a finder looks at, and the poses that it tries.

use rand::{Rng, RngExt};

use super::{Finder, OUTPUTS};
use crate::appearance::random_turn;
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

/// Few rotations, of which one is near each in training. They are drawn from a pool, so that none is a case's own.
fn turns<const D: usize>(windows: &[Pose<D>], rng: &mut impl Rng) -> Vec<Matrix<D>> {
    let usual = nearest_rotation(&mean_linear(windows.iter()));
    let pool: Vec<_> = [usual].into_iter().chain((0..3000).map(|_| random_turn(rng))).collect();
    let nearest = |window: &Pose<D>| {
        let turn = window.rotation();
        *pool.iter().max_by(|a, b| a.dot(&turn).total_cmp(&b.dot(&turn))).unwrap_or(&usual)
    };
    let mut turns: Vec<_> = [usual].into_iter().chain(windows.iter().map(nearest)).collect();
    // Cases that lie every which way say that the next may lie in yet another.
    if turns.iter().filter(|turn| rotation_angle(&usual.tr_mul(turn)) > 2.0 * TURN_GAP).count()
        > windows.len() / 2
    {
        turns = pool;
    }
    let chosen = farthest_point_sampling(turns.len(), 240, TURN_GAP, |a, b| {
        rotation_angle(&turns[a].tr_mul(&turns[b]))
    });
    chosen.iter().map(|&k| turns[k]).collect()
}

/// A ladder over the radii with these logarithms, and a little beyond.
fn radii(logs: &[f64]) -> Vec<f64> {
    let (low, high) =
        (logs.iter().copied().fold(f64::MAX, f64::min), logs.iter().copied().fold(f64::MIN, f64::max));
    let count = ((high - low + 0.1) / RUNG).ceil();
    (0..count as usize)
        .map(|k| (0.5 * (low + high) + RUNG * (k as f64 - 0.5 * (count - 1.0))).exp())
        .collect()
}

//! Seeded shapes and poses, and what the tests share.

use nalgebra::{Quaternion, UnitQuaternion};
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use shapefit::Silent;
use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::image::contour_implicit;
use shapefit::training::{Built, Case, Correspondence, Kind, Options, Plan, build};

pub type Random = ChaCha8Rng;

pub const KINDS: [Kind; 3] = [Kind::Pdm, Kind::Ddm, Kind::Hybrid];

/// `count` cases, which are the same on every run unless `PROPTEST_RNG_SEED` asks for others.
pub fn cases(count: u32) -> Config {
    let usual = Config::default();
    Config {
        cases: count,
        rng_seed: if usual.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { usual.rng_seed },
        max_shrink_iters: 10_000,
        // In milliseconds. Some cases build several models.
        max_shrink_time: 30_000,
        failure_persistence: None,
        ..usual
    }
}

pub fn random(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub fn vector<const D: usize>(random: &mut Random) -> Vector<D> {
    Vector::from_fn(|_, _| random.sample(StandardNormal))
}

/// Any rotation, and a shift.
pub fn rigid<const D: usize>(random: &mut Random) -> Pose<D> {
    let mut parts = vector::<4>(random);
    if D == 2 {
        (parts.x, parts.y) = (0.0, 0.0);
    }
    let turn = UnitQuaternion::new_normalize(Quaternion::from(parts)).to_rotation_matrix();
    Pose { linear: Matrix::from_fn(|i, j| turn[(i, j)]), shift: vector(random) * 20.0 }
}

pub fn similarity<const D: usize>(random: &mut Random) -> Pose<D> {
    rigid(random).then(&Pose::scaling(random.random_range(-4.0f64..4.0).exp()))
}

pub fn ball<const D: usize>(spacing: f64) -> Boundary<D> {
    contour_implicit(|p| p.norm() - 1.0, [Vector::repeat(-1.0), Vector::repeat(1.0)], spacing)
}

/// A ball coarse enough for quick tests.
pub fn coarse_ball<const D: usize>() -> Boundary<D> {
    ball(if D == 2 { 0.083 } else { 0.19 })
}

/// A smooth shape with no symmetry, varied by four modes of unlike strength.
#[derive(Clone, Copy, Debug, Default)]
pub struct Blob(pub Vector<4>);

impl Blob {
    pub fn random(random: &mut Random) -> Self {
        Self(vector::<4>(random).map(|weight| weight.clamp(-2.0, 2.0)))
    }

    /// The blob whose points come from those of `ball`, so that blobs of one ball correspond.
    pub fn on<const D: usize>(&self, ball: &Boundary<D>) -> Boundary<D> {
        let place = |point: &Vector<D>| {
            let u = point.normalize();
            let (x, y, z, w) = (u[0], u[1], u.get(2).copied().unwrap_or(0.0), self.0);
            let lobe = (-5.0 * ((x - 0.6).powi(2) + (y - 0.7).powi(2) + (z - 0.4).powi(2))).exp();
            let radius = 1.0
                + (0.7 + 0.1 * w[1]) * lobe
                + 0.03 * w[2] * (3.0 * x + z).sin()
                + 0.02 * w[3] * (4.0 * y).cos();
            let stretch = [1.5 + 0.15 * w[0], 1.0 + 0.25 * x, 0.7];
            Vector::from_fn(|k, _| u[k] * radius * stretch[k])
        };
        ball.with_points(ball.points.iter().map(place).collect())
    }
}

/// Corresponding blobs, all in one pose.
pub fn blobs<const D: usize>(random: &mut Random, count: usize) -> Vec<Boundary<D>> {
    let ball = coarse_ball();
    (0..count).map(|_| Blob::random(random).on(&ball)).collect()
}

/// A shape of two labelled parts: one blob, and another shrunk beside it.
pub fn pair<const D: usize>((large, small): (Boundary<D>, Boundary<D>)) -> Boundary<D> {
    let beside = Pose { shift: Vector::from_fn(|k, _| [0.5, -2.0, 0.3][k]), ..Pose::scaling(0.6) };
    Boundary::join([large.labelled(Some(3)), small.transformed(&beside).labelled(Some(7))])
}

pub fn pairs<const D: usize>(random: &mut Random, count: usize) -> Vec<Boundary<D>> {
    blobs(random, count).into_iter().zip(blobs(random, count)).map(pair).collect()
}

pub fn options<const D: usize>(correspondence: Correspondence) -> Options {
    Options { points: Some(if D == 2 { 80 } else { 1000 }), correspondence, ..Options::default() }
}

pub fn train<const D: usize>(shapes: &[Boundary<D>], kind: Kind, options: &Options) -> Built<D> {
    let cases = Case::numbered("case", shapes.to_vec());
    build(&cases, kind, &Plan::new(&cases, options, &Silent).unwrap(), &Silent).unwrap()
}

/// The largest distance between corresponding points.
pub fn largest_gap<const D: usize>(a: &Boundary<D>, b: &Boundary<D>) -> f64 {
    assert_eq!(a.points.len(), b.points.len());
    a.points.iter().zip(&b.points).map(|(p, q)| (p - q).norm()).fold(0.0, f64::max)
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, share: f64, what: impl std::fmt::Debug) {
    assert!(
        (found - expected).abs() <= share * expected.abs(),
        "{what:?}: {found} is not within {share} of {expected}"
    );
}

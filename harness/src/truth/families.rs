//! Shapes whose true correspondence is known: each is made from a few parameters, with marks that move with it.

use std::f64::consts::{FRAC_PI_2, TAU};

use nalgebra::{Quaternion, UnitQuaternion};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use shapefit::geometry::{Boundary, Bvh, Hint, Matrix, Pose, Vector};
use shapefit::image::contour_implicit;

/// A kind of variation that is hard to put in correspondence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A tube with a thick head, whose ends bend up to 50° either way.
    Bending,
    /// A palm with five fingers, which spread and close by up to 25°.
    Hand,
    /// A hand whose fingers each turn by up to 25° either way on their own, until they nearly touch.
    Fingers,
    /// A body with four limbs, each of which swings up to 25° either way and changes its length.
    Limbs,
    /// A bump that slides along an egg by up to 0.4 radii either way.
    SlidingBump,
    /// A trunk that forks twice, at varying angles.
    Branches,
    /// A thin, curved plate with one broad end.
    ThinShell,
    /// A box that is symmetric but for a small knob.
    NearSymmetry,
}

/// A shape, and the places on it that truly correspond to those of the others.
#[derive(Clone, Debug)]
pub struct Marked<const D: usize> {
    /// The shape.
    pub shape: Boundary<D>,
    /// Its marks.
    pub marks: Vec<Vector<D>>,
}

/// A solid, by a function that is negative inside it. In 2D, its section at z = 0 is used.
struct Solid {
    field: Box<dyn Fn(&Vector<3>) -> f64 + Sync>,
    marks: Vec<Vector<3>>,
}

/// A rod with round ends, by those ends and the radius at each.
type Rod = ([Vector<3>; 2], [f64; 2]);

/// The base, the direction and the length of the thumb and of each finger.
const FINGERS: [([f64; 2], f64, f64); 5] = [
    ([-0.5, -0.15], 2.7, 0.65),
    ([-0.42, 0.42], 1.9, 0.85),
    ([-0.14, 0.54], 1.65, 0.95),
    ([0.15, 0.52], 1.4, 0.87),
    ([0.43, 0.38], 1.1, 0.68),
];

impl Family {
    /// All of them.
    pub const ALL: [Self; 8] = [
        Self::Bending,
        Self::Hand,
        Self::Fingers,
        Self::Limbs,
        Self::SlidingBump,
        Self::Branches,
        Self::ThinShell,
        Self::NearSymmetry,
    ];

    /// Its name in a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bending => "bending tube",
            Self::Hand => "spreading hand",
            Self::Fingers => "moving fingers",
            Self::Limbs => "limbs",
            Self::SlidingBump => "sliding bump",
            Self::Branches => "branches",
            Self::ThinShell => "thin shell",
            Self::NearSymmetry => "box with a knob",
        }
    }

    /// `count` shapes, each meshed on a grid of its own and posed at random. The same seed gives the same shapes.
    pub fn generate<const D: usize>(self, count: usize, seed: u64) -> Vec<Marked<D>> {
        /// Every solid lies within this distance of the origin.
        const REACH: f64 = 2.3;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let case = |_| {
            let solid = self.solid::<D>(&mut || random.random_range(-1.0..1.0));
            let spacing = random.random_range(1.0..1.2) * if D == 2 { 0.012 } else { 0.055 };
            let turn = random_rotation::<D>(&mut random);
            let in_space = |point: Vector<D>| Vector::from_fn(|k, _| point.get(k).copied().unwrap_or(0.0));
            let field = |point: &Vector<D>| (solid.field)(&in_space(turn.tr_mul(point)));
            let surface = Bvh::new(contour_implicit(field, [-REACH, REACH].map(Vector::repeat), spacing));
            let on_surface = |mark: &Vector<3>| {
                surface.nearest(&(turn * Vector::from_fn(|k, _| mark[k])), Hint::default()).point
            };
            let marks =
                Vec::from_iter(solid.marks.iter().filter(|mark| D == 3 || mark.z == 0.0).map(on_surface));
            let shift = Vector::from_fn(|_, _| random.random_range(-50.0..50.0));
            let pose = Pose { shift, ..Pose::scaling(random.random_range(18.0..22.0)) };
            Marked { shape: surface.boundary().transformed(&pose), marks: pose.apply_all(&marks) }
        };
        (0..count).map(case).collect()
    }

    /// `draw` gives numbers between -1 and 1.
    fn solid<const D: usize>(self, draw: &mut dyn FnMut() -> f64) -> Solid {
        let swing = 25f64.to_radians();
        // In 2D nothing leaves the plane.
        let depth = f64::from(D == 3);
        match self {
            Self::Bending => tube(50f64.to_radians() * draw(), 1.0 + 0.05 * draw()),
            Self::Hand => {
                let spread = draw();
                let mut finger = |(at, length): (usize, f64)| {
                    let place = at as f64 / 2.0 - 1.0;
                    let base = 0.5 * heading(FRAC_PI_2 + 0.95 * place, 0.0);
                    let angle = FRAC_PI_2 + 0.75 * place + swing * (0.8 * spread * place + 0.2 * draw());
                    ([base, base + heading(angle, 0.0) * length * (1.0 + 0.05 * draw())], [0.1, 0.09])
                };
                let fingers = [0.7, 0.95, 1.05, 0.97, 0.8].into_iter().enumerate().map(&mut finger).collect();
                limbs(([Vector::zeros(), [0.05, -0.6, 0.0].into()], [0.5, 0.35]), fingers)
            }
            Self::Fingers => loop {
                let mut finger = |(place, angle, length): ([f64; 2], f64, f64)| {
                    let base = Vector::from([place[0], place[1], 0.0]);
                    ([base, base + heading(angle + swing * draw(), 0.0) * length], [0.1, 0.09])
                };
                let fingers = FINGERS.map(&mut finger);
                // Surfaces are meshed more coarsely, which would join them.
                if fingers
                    .windows(2)
                    .all(|pair| clearance(&pair[0], &pair[1]) > if D == 2 { 0.03 } else { 0.08 })
                {
                    break limbs(([Vector::zeros(), [0.0, -0.6, 0.0].into()], [0.55, 0.35]), fingers.into());
                }
            },
            Self::Limbs => {
                let mut limb = |(angle, length): (f64, f64)| {
                    let base = 0.4 * heading(angle, 0.0);
                    let way = heading(angle + swing * draw(), depth * (0.3 + swing * draw()));
                    ([base, base + way * length * (1.0 + 0.1 * draw())], [0.18, 0.15])
                };
                let all = [(0.0, 1.3), (1.4, 0.7), (2.9, 1.0), (4.6, 0.9)].map(&mut limb).into();
                limbs(([[-0.1, 0.0, 0.0].into(), [0.1, 0.0, 0.0].into()], [0.5, 0.45]), all)
            }
            Self::SlidingBump => egg(0.4 * draw(), 1.0 + 0.05 * draw()),
            Self::Branches => {
                let mut grow = |from: Vector<3>, angle: f64, rise: f64, length: f64, radius: f64| {
                    let way = heading(angle + 0.6 * swing * draw(), depth * (rise + 0.6 * swing * draw()));
                    ([from, from + way * length * (1.0 + 0.1 * draw())], [radius, 0.9 * radius])
                };
                let [trunk, side] = [(3.1, 1.2, 0.24), (-0.9, 1.0, 0.16)]
                    .map(|(angle, length, radius)| grow(Vector::zeros(), angle, 0.0, length, radius));
                let fork = grow(Vector::zeros(), 0.5, 0.0, 0.7, 0.19);
                let twigs = [(1.3, 0.5, 0.7), (-0.1, -0.4, 0.8)]
                    .map(|(angle, rise, length)| grow(fork.0[1], angle, rise, length, 0.13));
                limbs(fork, [[trunk, side], twigs].concat())
            }
            Self::ThinShell => shell(0.45 + 0.2 * draw(), depth * (0.3 + 0.2 * draw()), 1.0 + 0.1 * draw()),
            Self::NearSymmetry => {
                knobbed_box([1.2, 0.85, 0.5].map(|half| half * (1.0 + 0.07 * draw())).into())
            }
        }
    }
}

fn random_rotation<const D: usize>(random: &mut ChaCha8Rng) -> Matrix<D> {
    let parts =
        Vector::<4>::from_fn(|k, _| random.sample::<f64, _>(StandardNormal) * f64::from(D == 3 || k > 1));
    let turn = UnitQuaternion::new_normalize(Quaternion::from(parts)).to_rotation_matrix();
    Matrix::from_fn(|i, j| turn[(i, j)])
}

/// The unit vector at `angle` from x in the plane, which rises from that by `rise`.
fn heading(angle: f64, rise: f64) -> Vector<3> {
    [angle.cos() * rise.cos(), angle.sin() * rise.cos(), rise.sin()].into()
}

fn distance_to(([from, to], radii): &Rod, point: &Vector<3>) -> f64 {
    let along = ((point - from).dot(&(to - from)) / (to - from).norm_squared()).clamp(0.0, 1.0);
    (point - from.lerp(to, along)).norm() - radii[0] - along * (radii[1] - radii[0])
}

/// How far apart the outer halves of two rods are.
fn clearance(one: &Rod, ([from, to], [_, radius]): &Rod) -> f64 {
    (5..=10)
        .map(|tenths| distance_to(one, &from.lerp(to, f64::from(tenths) / 10.0)) - radius)
        .fold(f64::MAX, f64::min)
}

/// The union of two solids, with a rounded seam.
fn joined(a: f64, b: f64) -> f64 {
    const ROUNDING: f64 = 0.08;
    a.min(b) - (ROUNDING - (a - b).abs()).max(0.0).powi(2) / (4.0 * ROUNDING)
}

/// A `body` with `limbs`, each marked at its tip and on both sides of its outer half.
fn limbs(body: Rod, limbs: Vec<Rod>) -> Solid {
    let marks = |([from, to], [_, radius]): &Rod| {
        let way = (to - from).normalize();
        let (middle, side) = (from.lerp(to, 0.6), Vector::<3>::z().cross(&way).normalize() * *radius);
        [to + way * *radius, middle + side, middle - side]
    };
    Solid {
        marks: limbs.iter().flat_map(marks).collect(),
        field: Box::new(move |point| {
            limbs.iter().map(|limb| distance_to(limb, point)).fold(distance_to(&body, point), joined)
        }),
    }
}

/// Its ends turn by `bend`. In 3D it is flattened, and has a ridge along its back, so that it has sides.
fn tube(bend: f64, girth: f64) -> Solid {
    const HALF_LENGTH: f64 = 1.6;
    let radius: f64 = HALF_LENGTH / bend;
    let bent = move |[along, across, up]: [f64; 3]| {
        let (sine, cosine) = (along / radius).sin_cos();
        Vector::from([(radius - across) * sine, radius - (radius - across) * cosine, up])
    };
    let shaft: Rod = ([-HALF_LENGTH, HALF_LENGTH].map(|x| Vector::x() * x), [0.2 * girth; 2]);
    let head: Rod = ([1.1, HALF_LENGTH].map(|x| Vector::x() * x), [0.2 * girth, 0.31 * girth]);
    let ridge: Rod = ([-1.3, 1.0].map(|x| Vector::from([x, 0.0, 0.25])), [0.1; 2]);
    let sides = [-1.2, -0.6, 0.0, 0.6].into_iter().flat_map(|x| [-0.2, 0.2].map(|y| [x, y * girth, 0.0]));
    let others = [[-1.8, 0.0, 0.0], [1.9, 0.0, 0.0], [0.0, 0.0, 0.35], [0.0, 0.0, -0.2]];
    let field = move |point: &Vector<3>| {
        let inwards: f64 = 1.0 - point.y / radius;
        let along = radius * (point.x / radius).atan2(inwards);
        let straight = Vector::from([along, radius * (1.0 - (point.x / radius).hypot(inwards)), point.z]);
        [shaft, head, ridge].iter().map(|rod| distance_to(rod, &straight)).fold(f64::MAX, joined)
    };
    Solid { field: Box::new(field), marks: sides.chain(others).map(bent).collect() }
}

/// Its bump is at `place` along it. Marks are on the bump and far from it, where the truth is beyond doubt.
fn egg(place: f64, height: f64) -> Solid {
    let width = |x: f64| 0.8 * (1.0 + 0.15 * x);
    let centre = Vector::from([place, width(place) * (1.0 - (place / 1.5).powi(2)).sqrt(), 0.0]);
    let radius = 0.2 * height;
    let field = move |point: &Vector<3>| {
        let body = Vector::from([point.x / 1.5, point.y / width(point.x), point.z / 0.6]).norm() - 1.0;
        joined(0.8 * body, (point - centre).norm() - radius)
    };
    let on_bump = [-0.8, 0.0, 0.8].map(|angle| centre + heading(FRAC_PI_2 + angle, 0.0) * radius);
    let far = [[-1.5, 0.0, 0.0], [1.5, 0.0, 0.0], [0.0, -0.8, 0.0]].map(Vector::from);
    Solid { field: Box::new(field), marks: [on_bump, far].concat() }
}

/// It curves by `along` and `across` over its two axes.
fn shell(along: f64, across: f64, length: f64) -> Solid {
    const HALF_THICKNESS: f64 = 0.07;
    let half_width = |x: f64| 0.75 + 0.2 * x;
    let sag = move |x: f64, z: f64| along * (x * x + 0.25 * x.powi(3)) + across * z * z - 0.4;
    let field = move |point: &Vector<3>| {
        let (x, z) = (point.x / length, point.z);
        let slope = (along * (2.0 * x + 0.75 * x * x) / length).hypot(2.0 * across * z);
        let off = (point.y - sag(x, z)) / slope.hypot(1.0);
        let beyond = ((x / 1.1).hypot(z / half_width(x).max(0.1)) - 1.0).max(0.0);
        off.hypot(beyond) - HALF_THICKNESS
    };
    let rim = |at: usize| {
        let (sine, cosine) = (TAU * at as f64 / 8.0).sin_cos();
        let x = 1.17 * cosine;
        let z = if at.is_multiple_of(4) { 0.0 } else { 1.07 * sine * half_width(x) };
        Vector::from([x * length, sag(x, z), z])
    };
    let faces = [-1.0, 1.0].map(|side| Vector::y() * (sag(0.0, 0.0) + side * HALF_THICKNESS));
    Solid { field: Box::new(field), marks: (0..8).map(rim).chain(faces).collect() }
}

fn knobbed_box(half: Vector<3>) -> Solid {
    const ROUNDING: f64 = 0.15;
    const KNOB: f64 = 0.16;
    let knob = Vector::from([0.5 * half.x, half.y, 0.0]);
    let field = move |point: &Vector<3>| {
        let beyond = (point.abs() - half).add_scalar(ROUNDING);
        let block = beyond.sup(&Vector::zeros()).norm() + beyond.max().min(0.0) - ROUNDING;
        joined(block, (point - knob).norm() - KNOB)
    };
    let edges =
        [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].map(|[x, y]| [x * half.x, y * half.y, 0.0]);
    let marks = edges.into_iter().chain([[0.0, 0.0, half.z]]).map(Vector::from);
    Solid { field: Box::new(field), marks: marks.chain([knob + Vector::y() * KNOB]).collect() }
}

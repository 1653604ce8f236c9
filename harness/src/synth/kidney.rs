use nalgebra::{Quaternion, UnitQuaternion};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use shapefit::geometry::{Boundary, Pose, Vector};
use shapefit::image::contour_implicit;
use shapefit::training::Case;

use super::random::random_direction;

/// Half the width, thickness and length of an adult kidney, in millimetres.
const SEMI_AXES: [f64; 3] = [29.0, 21.0, 54.0];
/// How much wider the upper pole is than the lower. With the hilum, it leaves no symmetry.
const TAPER: f64 = 0.14;
/// The exponent of the lengthwise profile. An ellipse has 2, and more makes the poles fuller.
const FULLNESS: f64 = 2.5;
/// The hollow where the vessels enter: on the inner side, a little forwards and below the middle.
const HILUM: Bump = Bump { direction: Vector::<3>::new(0.94, 0.32, -0.12), height: -0.45, width: 0.36 };
/// Fine enough for the hilum, and gives about 1,500 vertices.
const MESH_SPACING: f64 = 4.0;

/// A smooth rise or hollow on a [`Kidney`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bump {
    /// Where it is: a unit vector, on the sphere that is stretched into the kidney.
    pub direction: Vector<3>,
    /// Its height as a share of the radius; negative for a hollow.
    pub height: f64,
    /// Its standard deviation on that sphere, in radians.
    pub width: f64,
}

/// A bean with a hilum, as an implicit function in millimetres.
///
/// In its own frame the long axis is z, and the hilum faces +x.
#[derive(Clone, Debug, PartialEq)]
pub struct Kidney {
    /// A factor on each axis.
    pub scales: Vector<3>,
    /// How far the poles lean along x and y, in millimetres before scaling.
    pub bend: Vector<2>,
    /// Local variation.
    pub bumps: Vec<Bump>,
    /// From its own frame to the world.
    pub pose: Pose<3>,
}

impl Default for Kidney {
    /// The typical kidney, upright at the origin.
    fn default() -> Self {
        Self {
            scales: Vector::repeat(1.0),
            bend: [10.0, 0.0].into(),
            bumps: Vec::new(),
            pose: Pose::identity(),
        }
    }
}

impl Kidney {
    /// A kidney with random proportions, bending and bumps, in any rotation.
    pub fn random(random: &mut impl Rng) -> Self {
        let typical = Self::default();
        let scales = Vector::from_fn(|_, _| random.random_range(0.85..1.15));
        let bend = typical.bend + Vector::from_fn(|_, _| random.random_range(-4.0..4.0));
        let bump = |_| Bump {
            direction: random_direction(random),
            height: random.random_range(-0.1..0.1),
            width: random.random_range(0.35..0.6),
        };
        let bumps = (0..4).map(bump).collect();
        let turn = Quaternion::from(Vector::<4>::from_fn(|_, _| random.sample(StandardNormal)));
        let pose = Pose {
            linear: UnitQuaternion::new_normalize(turn).to_rotation_matrix().into_inner(),
            shift: Vector::from_fn(|_, _| random.random_range(-40.0..40.0)),
        };
        Self { scales, bend, bumps, pose }
    }

    /// A function of world position that is negative inside the kidney and zero on its surface.
    pub fn field(&self) -> impl Fn(&Vector<3>) -> f64 + Sync {
        let from_world = self.pose.inverse();
        move |point| {
            let own = from_world.apply(point).component_div(&self.scales);
            let along = own.z / SEMI_AXES[2];
            let across = (own.xy() - self.lean(along)) / (1.0 + TAPER * along.clamp(-2.0, 2.0));
            let on_ball = Vector::from([across.x / SEMI_AXES[0], across.y / SEMI_AXES[1], along]);
            let direction = on_ball.try_normalize(0.0).unwrap_or_default();
            let rise = |bump: &Bump| {
                bump.height * (-0.5 * (direction - bump.direction).norm_squared() / bump.width.powi(2)).exp()
            };
            let radius =
                (on_ball.xy().norm().powf(FULLNESS) + along.abs().powf(FULLNESS)).powf(FULLNESS.recip());
            radius - 1.0 - rise(&HILUM) - self.bumps.iter().map(rise).sum::<f64>()
        }
    }

    /// The surface, meshed on a world grid of this `spacing`, so that no two kidneys' vertices correspond.
    pub fn surface(&self, spacing: f64) -> Boundary<3> {
        contour_implicit(self.field(), self.bounds(), spacing)
    }

    /// A box in the world that holds the whole kidney.
    pub fn bounds(&self) -> [Vector<3>; 2] {
        let radius = 1.0 + self.bumps.iter().map(|bump| bump.height.max(0.0)).sum::<f64>();
        let across = Vector::from([SEMI_AXES[0], SEMI_AXES[1]]) * radius * (1.0 + TAPER * radius);
        let own = (across + self.lean(radius).abs()).push(SEMI_AXES[2] * radius).component_mul(&self.scales);
        let reach = self.pose.linear.abs() * own;
        [self.pose.shift - reach, self.pose.shift + reach]
    }

    /// Where in the world the bent long axis is at `along`, which runs from -1 to 1 between the poles.
    pub(super) fn axis(&self, along: f64) -> Vector<3> {
        self.pose.apply(&self.lean(along).push(along * SEMI_AXES[2]).component_mul(&self.scales))
    }

    /// The centre of the cross-section at `along`, which runs from -1 to 1 between the poles.
    fn lean(&self, along: f64) -> Vector<2> {
        // The offset keeps the centroid near the origin.
        self.bend * (along * along - 0.2)
    }
}

/// The surfaces of `count` random kidneys, in millimetres.
pub fn kidneys(count: usize, seed: u64) -> Vec<Case<3>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Case::numbered("kidney", (0..count).map(|_| Kidney::random(&mut random).surface(MESH_SPACING)))
}

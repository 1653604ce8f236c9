//! Random directions and rotations.

use nalgebra::Rotation3;
use rand::{Rng, RngExt};
use rand_distr::UnitSphere;
use shapefit::geometry::{Matrix, Vector};

/// A unit vector, equally likely to point anywhere.
pub(crate) fn random_direction(random: &mut impl Rng) -> Vector<3> {
    random.sample::<[f64; 3], _>(UnitSphere).into()
}

/// A rotation by exactly this angle, about a random axis.
pub(crate) fn random_turn(degrees: f64, random: &mut impl Rng) -> Matrix<3> {
    Rotation3::new(random_direction(random) * degrees.to_radians()).into_inner()
}

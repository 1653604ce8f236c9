use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use shapefit::geometry::{Boundary, Vector};
use shapefit::training::Case;

const RADII: [f64; 2] = [1.3, 1.0];
const FIRST_POINTS: usize = 8;
const SUBDIVISIONS: i32 = 3;
const FIRST_AMPLITUDE: f64 = 0.15;

/// How a polygon gets a new point between each two old ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subdivision {
    /// On the cubic through the four nearest points, which gives smooth contours.
    #[default]
    FourPoint,
    /// Halfway along the edge, which keeps the corners.
    Midpoint,
}

/// Which way the points move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deformation {
    /// In x and y independently, so along the contour as well as across it.
    #[default]
    Free,
    /// Only towards or away from the centre.
    Radial,
}

/// Random contours of 64 corresponding points, after Liersch, Sovakar and Kobbelt, "Parameter
/// Reduction and Automatic Generation of Active Shape Models".
///
/// Eight points on an ellipse of radii 1.3 and 1 are deformed and subdivided in turn, ending with a
/// deformation. Each move is uniform, within ±0.15 at first and half as far at each later step. The
/// paper gives the scheme, but not these sizes, the subdivision rule or the kind of move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Contours {
    /// How many contours to make: by default 200.
    pub count: usize,
    /// How points are added.
    pub subdivision: Subdivision,
    /// How points move.
    pub deformation: Deformation,
}

impl Default for Contours {
    fn default() -> Self {
        Self { count: 200, subdivision: Subdivision::default(), deformation: Deformation::default() }
    }
}

impl Contours {
    /// The number of points on each contour.
    pub const POINTS: usize = FIRST_POINTS << SUBDIVISIONS;

    /// Draws the contours.
    pub fn generate(&self, seed: u64) -> Vec<Case<2>> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        Case::numbered("contour", (0..self.count).map(|_| self.draw(&mut random)))
    }

    fn draw(&self, random: &mut ChaCha8Rng) -> Boundary<2> {
        let angles = (0..FIRST_POINTS).map(|i| TAU * i as f64 / FIRST_POINTS as f64);
        let mut points: Vec<_> =
            angles.map(|a| Vector::from([RADII[0] * a.cos(), RADII[1] * a.sin()])).collect();
        for step in 0..=SUBDIVISIONS {
            if step > 0 {
                points = subdivide(&points, self.subdivision);
            }
            let amplitude = FIRST_AMPLITUDE * 0.5f64.powi(step);
            let mut amount = || random.random_range(-amplitude..=amplitude);
            for point in &mut points {
                *point += match self.deformation {
                    Deformation::Free => Vector::from([amount(), amount()]),
                    Deformation::Radial => point.normalize() * amount(),
                };
            }
        }
        Boundary::outline(points)
    }
}

fn subdivide(points: &[Vector<2>], rule: Subdivision) -> Vec<Vector<2>> {
    // The tension of Dyn, Levin and Gregory's scheme; at zero it is the midpoint rule.
    let tension = match rule {
        Subdivision::FourPoint => 1.0 / 16.0,
        Subdivision::Midpoint => 0.0,
    };
    let with_next = |i: usize| {
        let [before, from, to, after] =
            std::array::from_fn(|k| points[(i + k + points.len() - 1) % points.len()]);
        [from, (from + to) * (0.5 + tension) - (before + after) * tension]
    };
    (0..points.len()).flat_map(with_next).collect()
}

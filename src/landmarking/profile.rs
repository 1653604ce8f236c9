//! An image across an outline, for the user to place a point by.

use serde::Serialize;

use super::Outline;
use crate::geometry::{Pose, Vector, unit};
use crate::image::{Grid, Image, Plane};
use crate::{Error, Result};

/// The samples of a profile on each side of its point.
const SAMPLES: usize = 40;

/// An image along the normal of an outline's point, from inside to outside. The point is in the middle.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Profile {
    /// Each sample's distance from the point.
    pub offsets: Vec<f64>,
    /// Each sample's position.
    pub positions: Vec<[f64; 2]>,
    /// The image there, or NaN beyond it.
    pub intensity: Vec<f32>,
    /// Its change per unit of length, outwards, over a pixel each way.
    pub gradient: Vec<f32>,
}

impl Outline {
    /// The image along the normal at the point `index`, as far as `reach` each way.
    ///
    /// # Errors
    /// If there is no such point, it has no neighbour to give it a direction, or `reach` is not positive.
    pub fn profile(&self, image: &Image<f32, 2>, index: usize, reach: f64) -> Result<Profile> {
        self.check()?;
        let (points, count) = (self.vectors(), self.points.len());
        let point = *points.get(index).ok_or_else(|| Error::invalid("the outline has no such point"))?;
        let (before, after) =
            (point - points[(index + count - 1) % count], points[(index + 1) % count] - point);
        let along = (unit(before) + unit(after)).try_normalize(1e-9).unwrap_or(unit(after));
        if along == Vector::<2>::zeros() {
            return Err(Error::invalid("a point has a profile only once it has a neighbour"));
        }
        if !(reach > 0.0 && reach.is_finite()) {
            return Err(Error::invalid("a profile needs a length"));
        }
        let normal = Vector::from([along.y, -along.x]) * if self.is_reversed() { -1.0 } else { 1.0 };
        let (plane, step) =
            (Plane::new(point.push(0.0), normal.push(0.0), along.push(0.0)), reach / SAMPLES as f64);
        let row = |shift: f64| {
            let to_world = Pose { shift: [shift - reach, 0.0].into(), ..Pose::scaling(step) };
            plane.sample(image, &Grid { size: [2 * SAMPLES + 1, 1], to_world }).values
        };
        let pixel = image.grid.to_world.scale();
        let slope = |(outer, inner): (f32, f32)| (outer - inner) / (2.0 * pixel) as f32;
        let offsets: Vec<f64> = (0..=2 * SAMPLES).map(|i| (i as f64 - SAMPLES as f64) * step).collect();
        Ok(Profile {
            positions: offsets.iter().map(|&offset| (point + normal * offset).into()).collect(),
            offsets,
            intensity: row(0.0),
            gradient: row(pixel).into_iter().zip(row(-pixel)).map(slope).collect(),
        })
    }
}

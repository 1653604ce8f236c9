//! An object's own frame, and the slices in it.

use serde::Serialize;

use super::{Outline, stitch};
use crate::Result;
use crate::geometry::{Boundary, Vector, unit};
use crate::image::{Grid, Image, Plane};
use crate::parameters::parameters;

parameters! {
    struct ResliceParameters {
        /// A slice reaches from the axis by at least this share of the axis' length.
        reach_by_length: f64 = 0.6,
        /// It also reaches this many times as far as the lines do.
        reach_by_width: f64 = 2.0,
        /// It has at most about this many pixels a side.
        most_pixels: f64 = 1024.0,
    }
}

/// A right-handed frame that is the same on every case's object: z runs along the axis, and x across the
/// reference plane as the lines do. It comes from [`Marks::orientation`](super::Marks::orientation).
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Orientation {
    /// The ends of the axis, on the reference plane.
    pub ends: [[f64; 3]; 2],
    /// The frame's x.
    pub x: [f64; 3],
    /// The frame's y, which is the reference plane's normal.
    pub y: [f64; 3],
    /// How far a slice's image reaches from the axis.
    pub reach: f64,
}

impl Orientation {
    /// The lines reach `width` from the axis.
    pub(super) fn new([start, end]: [Vector<3>; 2], x: Vector<3>, width: f64) -> Self {
        let ResliceParameters { reach_by_length, reach_by_width, .. } = Default::default();
        let (y, reach) = (
            unit(end - start).cross(&x),
            (reach_by_length * (end - start).norm()).max(reach_by_width * width),
        );
        Self { ends: [start.into(), end.into()], x: x.into(), y: y.into(), reach }
    }

    /// The distance between slices, if there are `slices`.
    pub fn gap(&self, slices: usize) -> f64 {
        (Vector::from(self.ends[1]) - Vector::from(self.ends[0])).norm() / (slices + 1) as f64
    }

    /// One of `slices` planes across the axis, with its origin on it. They and the two ends are evenly spaced.
    pub fn slice(&self, slice: usize, slices: usize) -> Plane {
        let origin =
            Vector::from(self.ends[0]).lerp(&self.ends[1].into(), (slice + 1) as f64 / (slices + 1) as f64);
        Plane { origin: origin.into(), x: self.x, y: self.y }
    }

    /// The volume on each [slice](Self::slice), in square pixels as fine as its voxels; NaN beyond it.
    pub fn reslice(&self, volume: &Image<f32, 3>, slices: usize) -> Vec<Image<f32, 2>> {
        let pixel =
            volume.grid.spacing().min().max(2.0 * self.reach / ResliceParameters::default().most_pixels);
        let pixels = Grid::around([-self.reach, self.reach].map(Vector::repeat), pixel, 0);
        (0..slices).map(|slice| self.slice(slice, slices).sample(volume, &pixels)).collect()
    }

    /// The closed surface through a [conformed](Outline::conformed) outline on each slice, and the two ends.
    ///
    /// # Errors
    /// As for [`stitch`].
    pub fn surface(&self, outlines: &[Outline]) -> Result<Boundary<3>> {
        let ring = |(slice, outline): (usize, &Outline)| {
            let plane = self.slice(slice, outlines.len());
            outline.points.iter().map(|&point| plane.to_world(point)).collect()
        };
        stitch(&outlines.iter().enumerate().map(ring).collect::<Vec<_>>(), self.ends.map(Vector::from))
    }
}

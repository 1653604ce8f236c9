//! Planes at any angle through an image.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Grid, Image, Sampler, Stencil};
use crate::geometry::{Boundary, Matrix, Vector, resize};

/// A plane in the world, with coordinates of its own in world units. A 2D world is the plane z = 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plane {
    /// The world position of the plane's (0, 0).
    pub origin: [f64; 3],
    /// Its first axis: a unit vector.
    pub x: [f64; 3],
    /// Its second axis: a unit vector at right angles to the first.
    pub y: [f64; 3],
}

impl Plane {
    /// The plane through `origin` along two unit vectors at right angles.
    pub fn new(origin: Vector<3>, x: Vector<3>, y: Vector<3>) -> Self {
        Self { origin: origin.into(), x: x.into(), y: y.into() }
    }

    /// `x × y`.
    pub fn normal(&self) -> Vector<3> {
        Vector::from(self.x).cross(&Vector::from(self.y))
    }

    /// Where a point of the plane is in the world.
    pub fn to_world(&self, [x, y]: [f64; 2]) -> Vector<3> {
        Vector::from(self.origin) + Vector::from(self.x) * x + Vector::from(self.y) * y
    }

    /// The plane's point that is nearest to a point of the world.
    pub fn to_plane(&self, point: &Vector<3>) -> [f64; 2] {
        [self.x, self.y].map(|axis| (point - Vector::from(self.origin)).dot(&Vector::from(axis)))
    }

    /// How far a point of the world lies from the plane, along the normal.
    pub fn height(&self, point: &Vector<3>) -> f64 {
        (point - Vector::from(self.origin)).dot(&self.normal())
    }

    /// The lowest and the highest corner of the rectangle that holds a volume's projection onto the plane.
    pub fn bounds(&self, grid: &Grid<3>) -> [Vector<2>; 2] {
        let edges = grid.to_world.linear * Matrix::from_diagonal(&grid.size.map(|n| 0.5 * n as f64).into());
        let half = Vector::from([self.x, self.y].map(|axis| edges.tr_mul(&Vector::from(axis)).abs().sum()));
        let middle = Vector::from(self.to_plane(&grid.centre()));
        [middle - half, middle + half]
    }

    /// A square of the plane, as far as `reach` from its origin, for another plane to [cut](Self::cut).
    pub fn square(&self, reach: f64) -> Boundary<3> {
        let corners = [[-reach, -reach], [reach, -reach], [reach, reach], [-reach, reach]];
        Boundary::new(corners.map(|corner| self.to_world(corner)).to_vec(), vec![[0, 1, 2], [0, 2, 3]])
    }

    /// An image's linear interpolation at `pixels`, whose world is this plane; NaN beyond the image.
    ///
    /// [`Grid::around`] gives the pixels of a rectangle.
    pub fn sample<const D: usize>(&self, image: &Image<f32, D>, pixels: &Grid<2>) -> Image<f32, 2> {
        let (width, size) = (pixels.size[0], image.grid.size);
        let mut values = vec![f32::NAN; pixels.count()];
        if values.is_empty() || size.contains(&1) {
            return Image { grid: *pixels, values };
        }
        let at =
            |x: f64, y: f64| resize::<3, D>(&self.to_world(pixels.to_world.apply(&[x, y].into()).into()));
        let (step, to_index) = (at(1.0, 0.0) - at(0.0, 0.0), image.grid.to_world.inverse());
        let offsets: Vec<_> = (0..width.next_multiple_of(16)).map(|x| step * x as f64).collect();
        let (sampler, stencil, rate) = (Sampler::new(image), Stencil::new(&offsets), to_index.linear * step);
        let fill = |samples: &mut Vec<f32>, (y, row): (usize, &mut [f32])| {
            let first = at(0.0, y as f64);
            let start = to_index.apply(&first);
            let is_inside = |&x: &usize| {
                (0..D).all(|k| (-0.5..size[k] as f64 - 0.5).contains(&(start[k] + rate[k] * x as f64)))
            };
            // An image is convex, so a row crosses it in one run.
            if let (Some(from), Some(to)) = ((0..width).find(is_inside), (0..width).rfind(is_inside)) {
                sampler.sample(&first, &Matrix::identity(), &stencil, samples);
                row[from..=to].copy_from_slice(&samples[from..=to]);
            }
        };
        let rows = values.par_chunks_mut(width).enumerate().with_min_len(32);
        rows.for_each_init(|| vec![0.0; stencil.len()], fill);
        Image { grid: *pixels, values }
    }

    /// The segments in which a surface meets the plane, in no order. A 2D outline gives all its segments.
    pub fn cut<const D: usize>(&self, boundary: &Boundary<D>) -> Vec<[[f64; 2]; 2]> {
        let heights: Vec<f64> = boundary.points.iter().map(|point| self.height(&resize(point))).collect();
        let segment = |cell: &[u32; D]| {
            let mut ends = (0..D).filter_map(|k| {
                let [a, b] = [k, (k + 1) % D].map(|k| cell[k] as usize);
                let (from, to, points) = (heights[a], heights[b], &boundary.points);
                match D {
                    2 => Some(points[a]),
                    _ => ((from < 0.0) != (to < 0.0)).then(|| points[a].lerp(&points[b], from / (from - to))),
                }
            });
            Some([ends.next()?, ends.next()?].map(|end| self.to_plane(&resize(&end))))
        };
        boundary.cells.iter().filter_map(segment).collect()
    }
}

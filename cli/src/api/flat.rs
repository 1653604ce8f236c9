//! Shapes, masks and encodings of either dimension, laid out as arrays are.

use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::image::Image;
use shapefit::io::Content;
use shapefit::{Error, Result};

use crate::tasks::Encoded;

pub(super) fn coordinates<const D: usize>(points: Vec<Vector<D>>) -> Vec<f64> {
    points.into_iter().map(Into::into).collect::<Vec<[f64; D]>>().into_flattened()
}

fn vectors<const D: usize>(coordinates: &[f64]) -> Vec<Vector<D>> {
    coordinates.as_chunks::<D>().0.iter().map(|&point| point.into()).collect()
}

/// The rows of the square matrix that does what `pose` does to a point and a one.
fn rows<const D: usize>(pose: &Pose<D>) -> Vec<f64> {
    let row = |i: usize| (0..D).map(move |j| pose.linear[(i, j)]).chain([pose.shift[i]]);
    (0..D).flat_map(row).chain([0.0; D]).chain([1.0]).collect()
}

/// A [`Boundary`] whose points and cells are rows of `dimension` numbers.
pub struct Shape {
    /// 2 or 3.
    pub dimension: usize,
    /// The coordinates.
    pub points: Vec<f64>,
    /// The segments or triangles.
    pub cells: Vec<u32>,
    /// The part of each point, if there are parts.
    pub labels: Vec<i64>,
}

impl Shape {
    pub(super) fn new<const D: usize>(Boundary { points, cells, labels, .. }: Boundary<D>) -> Self {
        Self { dimension: D, points: coordinates(points), cells: cells.into_flattened(), labels }
    }
}

/// What a file would hold of a shape that is laid out as a [`Shape`] is.
pub fn shape_content(dimension: usize, points: &[f64], cells: &[u32], labels: &[i64]) -> Result<Content> {
    fn of<const D: usize>(points: &[f64], cells: &[u32], labels: &[i64]) -> Result<Content> {
        Content::of_shape(Boundary {
            labels: labels.to_vec(),
            ..Boundary::new(vectors(points), cells.as_chunks::<D>().0.to_vec())
        })
    }
    match dimension {
        2 => of::<2>(points, cells, labels),
        3 => of::<3>(points, cells, labels),
        other => Err(Error::invalid(format!("points have 2 or 3 coordinates, not {other}"))),
    }
}

/// A mask whose axes are listed slowest first: z, y, x.
pub struct Mask {
    /// The length of each axis.
    pub lengths: Vec<usize>,
    /// The rows of the square matrix that takes a voxel's index and a one to the world.
    pub affine: Vec<f64>,
    /// 1, or for the parts 1, 2... in the order of their labels.
    pub values: Vec<u8>,
}

impl Mask {
    pub(super) fn new<const D: usize>(Image { grid, values }: Image<u8, D>) -> Self {
        let linear = Matrix::from_fn(|i, j| grid.to_world.linear[(i, D - 1 - j)]);
        let affine = rows(&Pose { linear, ..grid.to_world });
        Self { lengths: grid.size.into_iter().rev().collect(), affine, values }
    }
}

/// All that a model learns from a case.
pub struct Encoding {
    /// What PCA runs on.
    pub features: Vec<f64>,
    /// The rows of the square matrix from the model's frame to the case's.
    pub pose: Vec<f64>,
    /// The coordinates of its landmarks, if it has any.
    pub landmarks: Vec<f64>,
}

impl Encoding {
    pub(super) fn new<const D: usize>(Encoded { encoding, landmarks }: Encoded<D>) -> Self {
        Self { pose: rows(&encoding.pose), features: encoding.features, landmarks: coordinates(landmarks) }
    }

    pub(super) fn parts<const D: usize>(self) -> Result<(shapefit::training::Encoding<D>, Vec<Vector<D>>)> {
        if self.pose.len() != (D + 1) * (D + 1) {
            return Err(Error::invalid(format!("the pose of an encoding is not that of a {D}D model")));
        }
        let at = |i: usize, j: usize| self.pose[i * (D + 1) + j];
        let pose = Pose { linear: Matrix::from_fn(at), shift: Vector::from_fn(|i, _| at(i, D)) };
        let encoding = shapefit::training::Encoding { pose, features: self.features, missed_rays: 0 };
        Ok((encoding, vectors(&self.landmarks)))
    }
}

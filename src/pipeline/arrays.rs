//! Shapes, masks and encodings of either dimension, as arrays.

use std::path::Path;

use ndarray::{Array2, ArrayD, ArrayView2};

use super::{ConvertOptions, convert};
use crate::geometry::{Boundary, Matrix, Pose, Vector};
use crate::image::{Grid, Image};
use crate::io::voxels::Voxels;
use crate::io::{Content, Input, Raster};
use crate::{Error, Result, memory, training};

/// A row for each of `items`.
fn table<T, const D: usize>(items: Vec<[T; D]>) -> Array2<T> {
    Array2::from_shape_vec((items.len(), D), items.into_flattened()).expect("each row has D values")
}

pub(super) fn point_rows<const D: usize>(points: Vec<Vector<D>>) -> Array2<f64> {
    table(points.into_iter().map(Into::into).collect::<Vec<[f64; D]>>())
}

fn vectors<const D: usize>(points: ArrayView2<f64>) -> Vec<Vector<D>> {
    points.rows().into_iter().map(|point| Vector::from_fn(|k, _| point[k])).collect()
}

/// The square matrix that does to a point and a one what `pose` does to the point.
fn homogeneous<const D: usize>(pose: &Pose<D>) -> Array2<f64> {
    Array2::from_shape_fn((D + 1, D + 1), |(i, j)| match (i < D, j < D) {
        (true, true) => pose.linear[(i, j)],
        (true, false) => pose.shift[i],
        (false, _) => f64::from(j == D),
    })
}

/// A triangle mesh, outlines or bare landmarks, in the LPS world frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// A row of 2 or 3 coordinates for each point.
    pub points: Array2<f64>,
    /// A row of as many points for each segment or triangle. Bare landmarks have none.
    pub cells: Array2<u32>,
    /// The part of each point, if there are parts.
    pub labels: Vec<i64>,
}

impl<const D: usize> From<Boundary<D>> for Shape {
    fn from(Boundary { points, cells, labels, .. }: Boundary<D>) -> Self {
        Self { points: point_rows(points), cells: table(cells), labels }
    }
}

impl Shape {
    /// What a file would hold of a shape whose arrays, in row-major order, are these.
    pub fn content(dimension: usize, points: &[f64], cells: &[u32], labels: &[i64]) -> Result<Content> {
        fn of<const D: usize>(points: &[f64], cells: &[u32], labels: &[i64]) -> Result<Content> {
            let points = points.as_chunks::<D>().0.iter().map(|&point| point.into()).collect();
            let shape = Boundary::<D>::new(points, cells.as_chunks().0.to_vec());
            Content::of_shape(Boundary { labels: labels.to_vec(), ..shape })
        }
        match dimension {
            2 => of::<2>(points, cells, labels),
            3 => of::<3>(points, cells, labels),
            other => Err(Error::invalid(format!("points have 2 or 3 coordinates, not {other}"))),
        }
    }

    /// The shape as the input of a job, whose messages call it `name`.
    pub fn into_input(self, name: &str) -> Input {
        let Self { points, cells, labels } = self;
        let (dimension, points, cells) = (points.ncols(), Vec::from_iter(points), Vec::from_iter(cells));
        Input::memory(name, move || Self::content(dimension, &points, &cells, &labels))
    }

    /// Writes it in the format that `path` names, such as `.ply`, `.stl`, `.vtk`, or `.csv` in 2D.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        convert(self.clone().into_input("the shape"), path, &ConvertOptions::default()).map(drop)
    }
}

/// The voxels of a mask, in the smallest type that holds its labels.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    /// Labels from 0 to 255.
    Bytes(ArrayD<u8>),
    /// Any others.
    Wide(ArrayD<i32>),
}

/// A mask on an image's grid: 1 inside, or each part's own label.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// The voxels, indexed `[z, y, x]` or `[y, x]`.
    pub labels: Labels,
    /// The square matrix that takes such an index and a one to the world.
    pub affine: Array2<f64>,
}

impl Mask {
    /// From a mask that numbers the `parts` 1, 2 and so on.
    pub(super) fn new<const D: usize>(
        Image { grid, mut values }: Image<u8, D>,
        parts: &[i64],
    ) -> Result<Self> {
        let linear = Matrix::from_fn(|i, j| grid.to_world.linear[(i, D - 1 - j)]);
        let lengths = Vec::from_iter(grid.size.into_iter().rev());
        let label = |part: u8| usize::from(part).checked_sub(1).map_or(0, |at| *parts.get(at).unwrap_or(&1));
        let labels = if parts.iter().all(|&label| u8::try_from(label).is_ok()) {
            if !parts.is_empty() {
                values.iter_mut().for_each(|part| *part = label(*part) as u8);
            }
            ArrayD::from_shape_vec(lengths, values).map(Labels::Bytes)
        } else {
            ArrayD::from_shape_vec(lengths, memory::collect(values.iter().map(|&part| label(part) as i32))?)
                .map(Labels::Wide)
        };
        let labels = labels.expect("an image has a value for each voxel");
        Ok(Self { labels, affine: homogeneous(&Pose { linear, ..grid.to_world }) })
    }

    /// The mask as the input of a job, whose messages call it `name`.
    pub fn into_input(self, name: &str) -> Input {
        Input::memory(name, move || match self.affine.dim() {
            (3, 3) => self.content::<2>(),
            _ => self.content::<3>(),
        })
    }

    /// Writes it in the format that `path` names, such as `.nii.gz`, `.nrrd`, `.mha`, or `.png` in 2D.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        convert(self.clone().into_input("the mask"), path, &ConvertOptions::default()).map(drop)
    }

    fn content<const D: usize>(&self) -> Result<Content> {
        fn raster<T: Copy + Into<f64>, const D: usize>(
            voxels: &ArrayD<T>,
            to_world: Pose<D>,
        ) -> Option<Result<Raster>> {
            let mut size: [usize; D] = voxels.shape().try_into().ok()?;
            size.reverse();
            let stored =
                memory::collect(voxels.iter().copied()).and_then(|values| Voxels::of_values(&values));
            Some(stored.map(|stored| Raster::on_grid(Grid { size, to_world }, stored)))
        }
        let raster = pose_of::<D>(&self.affine)
            .and_then(|pose| {
                let to_world = Pose { linear: Matrix::from_fn(|i, j| pose.linear[(i, D - 1 - j)]), ..pose };
                match &self.labels {
                    Labels::Bytes(voxels) => raster(voxels, to_world),
                    Labels::Wide(voxels) => raster(voxels, to_world),
                }
            })
            .transpose()?;
        raster.map(Content::Image).ok_or_else(|| Error::invalid("its affine does not fit its number of axes"))
    }
}

/// The inverse of [`homogeneous`], if the matrix is of that size.
fn pose_of<const D: usize>(matrix: &Array2<f64>) -> Option<Pose<D>> {
    (matrix.dim() == (D + 1, D + 1)).then(|| Pose {
        linear: Matrix::from_fn(|i, j| matrix[(i, j)]),
        shift: Vector::from_fn(|i, _| matrix[(i, D)]),
    })
}

/// All that a model learns from a case.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    /// What PCA runs on.
    pub features: Vec<f64>,
    /// The square matrix from the model's frame to the case's.
    pub pose: Array2<f64>,
    /// A row for each of its landmarks, if it has any.
    pub landmarks: Array2<f64>,
}

impl Encoding {
    pub(super) fn new<const D: usize>(encoding: training::Encoding<D>, landmarks: Vec<Vector<D>>) -> Self {
        Self {
            pose: homogeneous(&encoding.pose),
            features: encoding.features,
            landmarks: point_rows(landmarks),
        }
    }

    pub(super) fn into_parts<const D: usize>(self) -> Result<(training::Encoding<D>, Vec<Vector<D>>)> {
        let pose = pose_of(&self.pose).filter(|_| self.landmarks.nrows() == 0 || self.landmarks.ncols() == D);
        let pose = pose.ok_or_else(|| Error::invalid(format!("an encoding is not that of a {D}D model")))?;
        Ok((
            training::Encoding { pose, features: self.features, missed_rays: 0 },
            vectors(self.landmarks.view()),
        ))
    }
}

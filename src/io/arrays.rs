//! Arrays in memory as the [`Content`] that a file of them would have.

use bytes::Bytes;

use super::canvas::Canvas;
use super::formats::{checked_mesh, each_volume, nifti_canvas, of_values};
use super::limits::product;
use super::number::Number;
use super::volumes::FourthAxis;
use super::voxels::Voxels;
use super::{Content, Input, Raster, Specimen};
use crate::geometry::{Boundary, Matrix, Pose, Vector};
use crate::{Error, Result};

/// Where an array's voxels lie.
#[derive(Clone, Debug)]
pub enum Position {
    /// Nowhere: it is like a picture, which takes its case's `spacing` or the grid of its image.
    Unknown,
    /// The first three rows of the matrix that takes a voxel's index and a one to LPS.
    Affine([[f64; 4]; 3]),
    /// The same in millimetres, as ITK has it.
    Millimetres([[f64; 4]; 3]),
    /// Where this NIfTI header says, in its unit.
    Nifti(Vec<u8>),
}

/// An image's voxels, which are read where they are and not copied.
#[derive(Clone, Debug)]
pub struct VoxelArray {
    bytes: Bytes,
    number: Number,
    size: [usize; 3],
    axes: usize,
    fourth: FourthAxis,
    /// Where they lie.
    pub position: Position,
    /// The slope and intercept that take a stored number to its value.
    pub scale: [f64; 2],
}

impl VoxelArray {
    /// `bytes` hold little-endian numbers of a type such as `uint8` or `float32`. A voxel's `channels`
    /// vary fastest, and then the first of `lengths`. A fourth length counts channels too. Three or four
    /// `channels` of `uint8` are colours.
    ///
    /// # Errors
    /// Unless they make one 2D or 3D image within the limits.
    pub fn new(
        bytes: impl AsRef<[u8]> + Send + 'static,
        number: &str,
        lengths: &[usize],
        channels: usize,
    ) -> Result<Self> {
        let (bytes, number, size) = (Bytes::from_owner(bytes), Number::named(number)?, each_volume(lengths)?);
        let fourth = FourthAxis::of(channels, lengths)?;
        if bytes.len() != product(&size) * fourth.length * number.bytes() {
            return Err(Error::invalid("its size does not match its number of voxels"));
        }
        let axes = lengths.len().min(3);
        Ok(Self { bytes, number, size, axes, fourth, position: Position::Unknown, scale: [1.0, 0.0] })
    }

    /// What stands for a file of it, under this `name`.
    pub fn into_input(self, name: &str) -> Input {
        let is_picture = matches!(self.position, Position::Unknown);
        let mut input = Input::memory(name, move || self.content());
        input.is_picture = is_picture;
        input
    }

    /// The image. Fails if its position is no grid for these voxels.
    pub fn content(&self) -> Result<Content> {
        let mut warnings = Vec::new();
        let canvas = match &self.position {
            Position::Unknown => Canvas::picture(self.size),
            Position::Affine(rows) | Position::Millimetres(rows) => {
                let unit = matches!(self.position, Position::Millimetres(_)).then_some(1.0);
                let (linear, shift) =
                    (Matrix::from_fn(|i, j| rows[i][j]), Vector::from_fn(|i, _| rows[i][3]));
                Canvas::scan(self.size, self.axes, Pose { linear, shift }, unit)?
            }
            Position::Nifti(header) => nifti_canvas(header, &mut warnings)?,
        };
        if canvas.grid.size != self.size {
            return Err(Error::invalid("its header states another size than its voxels have"));
        }
        let raster = of_values(canvas, Voxels::shared(self.number, &self.bytes), self.fourth)?;
        Ok(Content::Image(Raster { scale: self.scale, warnings, ..raster }))
    }
}

impl Content {
    /// A mesh, outlines, or without cells a list of points. Fails if the cells or labels do not fit the points.
    pub fn of_shape<const D: usize>(shape: Boundary<D>) -> Result<Self> {
        let count = shape.points.len();
        if count == 0 {
            return Err(Error::invalid("it has no points"));
        }
        if ![0, count].contains(&shape.labels.len()) {
            return Err(Error::invalid("there must be a label for every point, or for none"));
        }
        if D == 3 {
            let mesh = shape.resized();
            return checked_mesh(Boundary { labels: shape.labels, ..mesh });
        }
        let in_range = shape.cells.as_flattened().iter().all(|&vertex| (vertex as usize) < count);
        if !(shape.is_bare() || (in_range && shape.is_closed_manifold())) {
            return Err(Error::invalid(
                "its segments must run head to tail, in closed outlines of all its points",
            ));
        }
        // In a plain list, a NaN may mark a missing landmark.
        if !(shape.is_bare() && shape.labels.is_empty())
            && let Some(at) = shape.points.iter().position(|point| !point.sum().is_finite())
        {
            return Err(Error::invalid(format!("point {} is NaN or infinite", at + 1)));
        }
        Ok(Specimen::of_outlines(&shape).into())
    }
}

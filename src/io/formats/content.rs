//! What files hold.

use crate::geometry::{Boundary, Vector};
use crate::io::Raster;
use crate::io::table::Columns;

/// What a file holds, in the LPS world frame, before any cleaning.
#[derive(Clone, Debug)]
pub enum Content {
    /// An image or a mask.
    Image(Raster),
    /// A triangle mesh, with the labels that the file gives its vertices.
    Mesh(Boundary<3>),
    /// The points of one specimen or more, all of one dimension.
    Points(Vec<Specimen>),
}

impl Content {
    /// 2 or 3.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Image(raster) => raster.dimension(),
            Self::Mesh(_) => 3,
            Self::Points(specimens) => specimens.first().map_or(3, |first| first.dimension),
        }
    }
}

/// An outline's points, or a set of landmarks.
#[derive(Clone, Debug, Default)]
pub struct Specimen {
    /// 2 or 3.
    pub dimension: usize,
    /// The points. In 2D their z is zero.
    pub points: Vec<Vector<3>>,
    /// The points' names, if the file gives any.
    pub names: Vec<String>,
    /// Which outline each point is on, counting from 0, if the file says so.
    pub pieces: Vec<usize>,
    /// The label of each point's part, if the file gives any.
    pub labels: Vec<i64>,
    /// What a file of many specimens says about this one, its `id` included.
    pub(in crate::io) columns: Columns,
    /// What was decided in reading it.
    pub warnings: Vec<String>,
    /// Whether its names were given by counting, so that only the points' order tells them apart.
    pub(in crate::io) is_counted: bool,
    /// Whether the file calls its points landmarks, so that every case must have as many.
    pub(in crate::io) are_landmarks: bool,
    /// If its points were placed on a picture, how they relate to its pixels.
    pub(in crate::io) on_picture: Option<OnPicture>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::io) struct OnPicture {
    /// Whether y counts from the bottom row.
    pub is_y_up: bool,
    /// The pixel size by which the points were multiplied.
    pub scale: Option<f64>,
}

impl From<Specimen> for Content {
    fn from(specimen: Specimen) -> Self {
        Self::Points(vec![specimen])
    }
}

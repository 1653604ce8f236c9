//! What a model gives for one case.

use shapefit::io::Findings;

use super::{Encoding, Mask, Projected, Segmented, Shape};

/// A model's version of a shape.
pub struct Projection {
    /// The result, in the shape's own world.
    pub shape: Shape,
    /// The shape's own encoding.
    pub encoding: Encoding,
    /// Its scores and errors.
    pub case: Projected,
}

/// What was found in an image.
pub struct Segmentation {
    /// The voxels, on the image's own grid.
    pub mask: Mask,
    /// The boundary, in the image's world.
    pub shape: Shape,
    /// For each vertex. Profiles give none.
    pub uncertainty: Vec<f64>,
    /// Its status and sizes.
    pub case: Segmented,
}

/// A whole shape, as inferred from a part.
pub struct Completion {
    /// The result, in the part's own world.
    pub shape: Shape,
    /// The coordinates of the model's landmarks on it.
    pub landmarks: Vec<f64>,
    /// For each point.
    pub uncertainty: Vec<f64>,
    /// The weight of each mode.
    pub scores: Vec<f64>,
    /// Its volume or area.
    pub size: f64,
    /// How far what was given lies from it.
    pub residual: f64,
    /// How many flat faces were taken for cuts.
    pub cuts: usize,
    /// What reading the part found.
    pub findings: Findings,
}

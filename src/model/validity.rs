//! What a model needs of any shape.

use crate::geometry::Boundary;
use crate::{Error, Result};

impl<const D: usize> Boundary<D> {
    /// Refuses a shape whose points are not finite or all coincide, or whose cells or labels do not fit them.
    pub(crate) fn require_points(&self) -> Result<()> {
        if self.points.iter().flatten().any(|x| !x.is_finite()) {
            Err(Error::invalid("a coordinate is not a finite number"))
        } else if self.cells.iter().flatten().any(|&v| v as usize >= self.points.len()) {
            Err(Error::invalid("a cell names a point that does not exist"))
        } else if ![0, self.points.len()].contains(&self.labels.len()) {
            Err(Error::invalid("there must be a label for every point, or for none"))
        } else if self.points.iter().all(|point| *point == self.points[0]) {
            Err(Error::invalid("all the points are in one place"))
        } else {
            Ok(())
        }
    }
}

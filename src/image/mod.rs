//! Images on grids with a world transform, and the ways between an image and a boundary.

mod grid;
mod isosurface;
mod marching_table;

pub use grid::{Grid, Image};
pub use isosurface::{contour_implicit, contour_mask, isosurface};

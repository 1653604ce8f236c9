//! Boundaries, poses, and the queries and distances between them. Everything is `f64`, in world units.

mod boundary;
mod dimension;
mod pose;

pub use boundary::Boundary;
pub(crate) use dimension::*;
pub use dimension::{Matrix, Vector};
pub use pose::{Alignment, Pose};

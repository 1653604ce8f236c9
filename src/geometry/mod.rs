//! Boundaries, poses, and the queries and distances between them. Everything is `f64`, in world units.

mod boundary;
mod clean;
mod dimension;
mod outline;
mod pose;
mod repair;

pub use boundary::Boundary;
pub use clean::{Component, Layout, Pieces, clean};
pub(crate) use dimension::*;
pub use dimension::{Matrix, Vector};
pub(crate) use outline::ends_at_start;
pub use outline::traces_outline;
pub use pose::{Alignment, Pose};
pub use repair::{Repairs, repair_mesh};

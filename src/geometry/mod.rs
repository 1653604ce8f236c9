//! Boundaries, poses, and the queries and distances between them. Everything is `f64`, in world units.

mod boundary;
mod clean;
mod dimension;
mod distance;
mod lanes;
mod moments;
mod neighbours;
mod order;
mod outline;
mod packet;
mod pose;
mod query;
mod remesh;
mod repair;
mod spread;
mod surface;
mod topology;
mod tree;

pub use boundary::Boundary;
pub use clean::{Component, Layout, Pieces, clean};
pub(crate) use dimension::*;
pub use dimension::{Matrix, Vector};
pub use distance::{Distances, distances};
pub(crate) use moments::Moments;
pub(crate) use neighbours::Neighbours;
pub(crate) use outline::{ends_at_start, traces_outline};
pub(crate) use pose::mean_linear;
pub use pose::{Alignment, Pose};
pub use remesh::remesh;
pub(crate) use repair::repair_open_mesh;
pub use repair::{Repairs, repair_mesh};
pub(crate) use spread::spread;
pub(crate) use surface::Filter;
pub use surface::{Hint, Place, Surface};

/// Its multiples fill the unit interval most evenly.
const GOLDEN: f64 = 0.618_033_988_749_895;

//! Boundaries, poses, and the queries and distances between them. Everything is `f64`, in world units.

mod boundary;
mod bvh;
mod clean;
mod dimension;
mod distance;
mod farthest_points;
mod half_space;
mod lanes;
mod moments;
mod neighbours;
mod order;
mod outline;
mod packet;
mod point_index;
mod pose;
mod query;
mod remesh;
mod repair;
mod rim;
mod shaft;
mod topology;
mod tree;

pub use boundary::Boundary;
pub(crate) use bvh::Filter;
pub use bvh::{Bvh, Hint, SurfacePoint};
pub use clean::{Component, Layout, Pieces, clean};
pub(crate) use dimension::*;
pub use dimension::{Matrix, Vector};
pub use distance::{Distances, distances};
pub(crate) use farthest_points::farthest_point_sampling;
pub(crate) use half_space::HalfSpace;
pub(crate) use moments::Moments;
pub(crate) use neighbours::Neighbours;
pub use outline::{ends_at_start, traces_outline};
pub(crate) use point_index::PointIndex;
pub(crate) use pose::mean_linear;
pub use pose::{Alignment, Pose};
pub use remesh::remesh;
pub(crate) use remesh::{shares_of_parts, simplify, too_few_points};
pub use repair::{Repairs, repair_mesh};
pub(crate) use repair::{capped, repair_open_mesh};

/// The golden ratio less one. The fractional parts of its multiples are a low-discrepancy sequence.
const GOLDEN: f64 = 0.618_033_988_749_895;

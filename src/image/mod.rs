//! Images on grids with a world transform, and conversions between images and boundaries.

mod array;
mod cloud;
mod distance_transform;
mod equalise;
mod grid;
mod interpolate;
mod isosurface;
mod marching_table;
mod outer;
mod overlap;
mod plane;
mod preview;
mod pyramid;
mod rasterise;
mod sampler;
mod upright;
mod window;

pub use cloud::surface_through;
pub use distance_transform::{distance_transform, signed_distance};
pub use grid::{Grid, Image};
pub use isosurface::{contour_implicit, contour_mask, isosurface};
pub(crate) use outer::{filled_boundary, filled_mask};
pub(crate) use overlap::count;
pub use overlap::dice;
pub use plane::Plane;
pub use preview::{mask_preview, part_colour, preview};
pub(crate) use rasterise::rasterise_part;
pub use rasterise::{rasterise, rasterise_parts};
pub(crate) use sampler::{Padding, Sampler, Stencil, standardise};
pub use upright::{Upright, side_label};

/// The names of a colour picture's channels.
pub(crate) const COLOURS: [&str; 3] = ["red", "green", "blue"];

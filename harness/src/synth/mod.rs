//! Synthetic training sets. The same seed gives the same shapes on every machine.

mod contours;
mod kidney;

pub use contours::{Contours, Deformation, Subdivision};
pub use kidney::{Bump, Kidney, kidneys};

//! Statistical shape models in 2D and 3D, with or without landmarks.

mod error;
mod progress;

pub mod geometry;
pub mod image;
pub mod io;
pub mod training;

pub use error::{Error, Result};
pub use progress::{Progress, Silent};

//! Statistical shape models in 2D and 3D, with or without landmarks.

mod error;
mod median;
mod progress;
mod words;

pub mod align;
pub mod appearance;
pub mod geometry;
pub mod image;
pub mod io;
pub mod model;
pub mod search;
pub mod segment;
pub mod stats;
pub mod training;

pub use error::{Error, Result};
pub use progress::{Progress, Silent};
pub use words::some_of;

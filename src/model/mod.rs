//! The linear shape model, and fitting it to observations.

mod fitter;
mod pca;
mod shape_model;

pub use fitter::{Fitter, State};
pub use pca::Pca;
pub use shape_model::ShapeModel;

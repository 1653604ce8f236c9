//! The linear shape model, and fitting it to observations.

mod fitter;
mod gram;
mod pca;
mod posterior;
mod sampling;
mod shape_model;
mod validity;

pub use fitter::{Fitter, State};
pub use pca::Pca;
pub(crate) use posterior::variances_across;
pub use shape_model::ShapeModel;

//! The linear shape model, and fitting it to observations.

mod augment;
mod fitter;
mod gram;
mod kernel_fields;
mod pca;
mod posterior;
mod sampling;
mod shape_model;
mod validity;

pub use augment::MOST_ADDED_MODES;
pub use fitter::{Fitter, State};
pub(crate) use kernel_fields::{Covariance, KernelFields, orthonormal};
pub use pca::Pca;
pub(crate) use posterior::variances_across;
pub use shape_model::ShapeModel;

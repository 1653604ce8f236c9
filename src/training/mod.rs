//! From training cases to a model.

mod average;
mod cases;
mod correspondence;
mod ddm;
mod domain;
mod encoder;
mod model;
mod pdm;
mod plan;
mod quality;
mod rays;
mod registration;

pub use cases::{Case, Cases, Subset};
pub use ddm::Ddm;
pub use encoder::{Encoder, Encoding, Kind, Representation};
pub use model::{Built, Model, Projection, build};
pub use pdm::Pdm;
pub use plan::{Correspondence, Options, Plan};
pub use quality::Quality;
pub use rays::Rays;
pub(crate) use registration::Registration;

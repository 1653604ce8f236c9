//! From training cases to a model.

mod average;
mod cases;
mod choice;
mod correspondence;
mod ddm;
mod domain;
mod encoder;
mod habits;
mod hybrid;
mod model;
mod pdm;
mod plan;
mod quality;
mod sample;
mod turning;

pub use cases::{Case, Cases, Subset};
pub(crate) use cases::{for_each, for_each_image};
pub use choice::{build_auto, folded_share};
pub use ddm::Ddm;
pub use encoder::{Encoder, Encoding, Kind, Representation};
pub use habits::Habits;
pub(crate) use habits::{Trend, scores, strains};
pub use hybrid::Hybrid;
pub use model::{Built, Model, Projection, Selection, build};
pub use pdm::Pdm;
pub use plan::{Correspondence, Options, Plan, USUAL_MODES};
pub use quality::Quality;

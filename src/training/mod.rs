//! From training cases to a model.

mod average;
mod cases;
mod choice;
mod correspondence;
mod ddm;
mod domain;
mod encoder;
mod hybrid;
mod linear;
mod model;
mod pdm;
mod plan;
mod pose_statistics;
mod quality;
mod rotation_prior;
mod sample;

pub use cases::{Case, Cases, Subset};
pub(crate) use cases::{for_each, for_each_image};
pub use choice::{build_auto, folded_share};
pub use ddm::Ddm;
pub use encoder::{Encoder, Encoding, Kind, Representation};
pub use hybrid::Hybrid;
pub use linear::Linear;
pub use model::{Built, Model, Projection, Selection, build};
pub use pdm::Pdm;
pub use plan::{Correspondence, Options, Plan, USUAL_MODES};
pub use pose_statistics::PoseStatistics;
pub(crate) use pose_statistics::{Regression, scores, strains};
pub use quality::Quality;

//! Statistical shape models in 2D and 3D, with or without landmarks.
//!
//! Start at [`Model`], which has a method for each job. `docs/library.md` is the guide.
//!
//! ```
//! # mod study { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/study/mod.rs")); }
//! # let _folder = study::enter()?;
//! let model = shapefit::Model::build("cases/labels", &Default::default())?;
//! model.save("organ.shapefit")?;
//! let projection = shapefit::Model::load("organ.shapefit")?.project("truth.png", &Default::default())?;
//! assert!(projection.summary.error.mean_distance < 0.5);
//! # Ok::<(), shapefit::Error>(())
//! ```
//!
//! The [`pipeline`] is offered here at the root. The other modules are the steps below it.

mod error;
mod extremes;
mod finding;
mod label;
mod median;
mod message;
mod network;
mod parameters;
mod progress;
mod words;
mod workers;

pub mod align;
pub mod appearance;
pub mod completion;
pub mod dataset;
pub mod geometry;
pub mod image;
pub mod io;
pub mod landmarking;
pub mod memory;
pub mod model;
pub mod pipeline;
pub mod search;
pub mod segment;
pub mod stats;
pub mod training;

pub use dataset::ReadOptions;
pub use error::{Error, Obstacle, Result};
pub use finding::{Finding, Note};
pub use label::Label;
pub use message::{Message, Setting, Spelling, field_spelling};
pub use pipeline::*;
pub use progress::{Notes, Progress, Silent, in_steps};
pub use words::{by, some_of};
pub use workers::{Workers, alone, checkpoint};
pub use {nalgebra, ndarray};

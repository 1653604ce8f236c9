//! Statistical shape models in 2D and 3D, with or without landmarks.
//!
//! Start at [`training::build_auto`]. Cases come from [`io::read_data`], or from memory:
//!
//! ```
//! use shapefit::Silent;
//! use shapefit::geometry::Vector;
//! use shapefit::image::contour_implicit;
//! use shapefit::training::{Case, Options, Plan, build_auto};
//!
//! let bounds = [Vector::<2>::repeat(-2.0), Vector::repeat(2.0)];
//! let ellipse = |width: f64| contour_implicit(|p| (p.x / width).hypot(p.y) - 1.0, bounds, 0.02);
//! let cases = Case::numbered("ellipse", [1.3, 1.5, 1.7, 1.9].map(ellipse));
//!
//! let plan = Plan::new(&cases, &Options::default(), &Silent)?;
//! let model = build_auto(&cases, &plan, &Silent)?.model;
//! assert_eq!(model.shape.modes_for(0.95), 1);
//! # Ok::<(), shapefit::Error>(())
//! ```

mod error;
mod extremes;
mod finding;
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
pub use message::{Message, Setting, Spelling, field_spelling};
pub use pipeline::*;
pub use progress::{Notes, Progress, Silent, in_steps};
pub use words::{by, some_of};
pub use workers::{Workers, alone, checkpoint};
pub use {nalgebra, ndarray};

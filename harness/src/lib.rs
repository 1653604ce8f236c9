//! Compares statistical shape models on identical data, and reports the result.
//!
//! ```no_run
//! use shapefit::Silent;
//! use shapefit_harness::synth::Contours;
//! use shapefit_harness::{FoldCount, Settings, Split, compare};
//!
//! let cases = Contours { count: 12, ..Contours::default() }.generate(0);
//! let comparison = compare(&cases, Split::Folds(FoldCount::Exactly(2)), &Settings::default(), &Silent)?;
//! println!("{}", comparison.summary().verdict.sentence);
//! # Ok::<(), shapefit::Error>(())
//! ```
//!
//! [`Comparison::write`] makes the report. [`compare_with`] adds models of your own: any
//! representation through [`Linear`], and anything else as a [`Contender`].
//!
//! [`stats`] reports on a cohort, and [`synth`] makes data. The other modules are the project's own
//! experiments, on true [correspondence](truth), [`completion`], the [search](kidney_search), [`landmarking`] and the
//! [learned appearance](study).

mod bootstrap;
mod carrying;
mod compare;
mod contender;
mod demo;
mod design;
mod files;
mod folds;
mod job;
mod linear;
mod measurement;
mod notes;
mod picture;
mod plot;
mod portrait;
mod report;
mod reproduce;
mod searching;
mod summary;
mod text;
mod trial;
mod verdict;

/// Compiles the Rust blocks of the manual. `.ci/run` checks that every page with one is listed.
#[cfg(doctest)]
#[doc = include_str!("../../docs/comparing.md")]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/segmenting.md")]
#[doc = include_str!("../../docs/transfer.md")]
mod manual {}

pub mod completion;
pub mod kidney_search;
pub mod landmarking;
pub mod stats;
pub mod study;
pub mod synth;
pub mod truth;

pub use bootstrap::{Bootstrap, Interval};
pub use carrying::LandmarkError;
pub use compare::{Comparison, Settings, compare, compare_with};
pub use contender::{Contender, Domain, Reconstruction, Request, Searcher, Trained};
pub use demo::demo;
pub use design::Split;
pub use folds::{FoldCount, Folds};
pub use job::{CompareOptions, compare_data};
pub use linear::Linear;
pub use measurement::{Condition, Measurement, Method, Modes, Role};
pub use picture::transfer_picture;
pub use portrait::ModelSummary;

pub use report::REPORT_FILES;
pub use reproduce::{Part, reproduce};
pub use searching::{PartScore, SegmentationScore, SegmentationSummary, Starts};
pub use summary::{Filed, MeanError, Setup, Summaries, Summary};
pub use text::model_noun;
pub use verdict::{Errors, Lead, Verdict};

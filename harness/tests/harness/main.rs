//! The harness's tests, in one binary to keep linking short.

mod accuracy;
mod compare;
mod completion;
mod fixtures;
mod folds;
#[path = "../../examples/own/fourier.rs"]
mod fourier;
mod kidney_search;
mod landmarking;
mod own_model;
mod report;
mod segmentation;
mod statistics;
mod synth;
mod truth;

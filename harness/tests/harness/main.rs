//! The harness's tests, in one binary to keep linking short.

mod accuracy;
mod compare;
mod completion;
mod fixtures;
mod folds;
mod kidney_search;
mod landmarking;
mod report;
mod segmentation;
mod statistics;
mod synth;

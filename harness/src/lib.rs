//! Compares statistical shape models on identical data.

pub mod synth;

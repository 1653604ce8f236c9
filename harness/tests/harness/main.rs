//! The harness's tests, in one binary to keep linking short.

mod synth;

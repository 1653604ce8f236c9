//! From training cases to a model.

mod cases;

pub use cases::{Case, Cases, Subset};

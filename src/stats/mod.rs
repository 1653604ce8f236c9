//! Measures of a model as a whole, and the statistics of a cohort: scores, outliers and permutation tests.
//!
//! A [`Cohort`] is some cases as a model sees them. [`test()`] asks a [`Question`] of its [`Shapes`].

mod cohort;
mod columns;
mod design;
mod effect;
mod frame;
mod inference;
mod metrics;
mod outliers;
mod question;
mod regression;
mod scorer;
mod shapes;
mod shuffles;
mod subjects;

pub use cohort::Cohort;
pub use effect::{Contrast, Effect, Group, Map, Pair, Ratio, SIGNIFICANCE, Test};
pub use inference::test;
pub use metrics::{compactness, specificity};
pub use outliers::{Departure, Outliers};
pub use question::{Groups, Level, MapFit, Question, Values, Variable};
pub use shapes::Shapes;

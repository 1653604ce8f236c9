//! Measures of a model as a whole, and the statistics of a cohort: scores, outliers and permutation tests.
//!
//! A [`Cohort`] is some cases as a model sees them. [`test()`] asks a [`Question`] of its [`Shapes`].

mod cohort;
mod columns;
mod copies;
mod design;
mod effect;
mod fit;
mod frame;
mod inference;
mod metrics;
mod outliers;
mod permutations;
mod pose;
mod question;
mod regression;
mod replicates;
mod resolution;
mod scorer;
mod shapes;
mod spread;
mod subjects;
mod weights;

pub use cohort::Cohort;
pub use copies::number_subjects;
pub use effect::{Confounder, Contrast, Effect, Group, Map, Pair, Ratio, SIGNIFICANCE, Test};
pub use inference::test;
pub use metrics::{compactness, specificity};
pub use outliers::{Departure, Outliers};
pub(crate) use pose::test_cohort;
pub use question::{Groups, Level, MapFit, Question, SubjectSource, Values, Variable};
pub(crate) use replicates::find_subjects;
pub use resolution::Resolution;
pub use shapes::Shapes;

//! Measures of a model as a whole, and the statistics of a cohort: scores, outliers and permutation tests.
//!
//! A [`Cohort`] is some cases as a model sees them. [`test()`] asks a [`Question`] of its [`Shapes`], and [`anova()`] a
//! [`Formula`]. Beside those are [`object_symmetry`], [`matching_symmetry`], [`classify()`] and [`pls()`].

mod adjusted;
mod allometry;
mod anova;
mod case_fit;
mod classify;
mod cohort;
mod columns;
mod copies;
mod design;
mod effect;
mod fit;
mod fitted;
mod formula;
mod frame;
mod inference;
mod metrics;
mod mirror_images;
mod model_matrix;
mod outliers;
mod pairwise;
mod permutations;
mod pls;
mod pose;
mod question;
mod regression;
mod replicates;
mod resolution;
mod scorer;
mod shapes;
mod spread;
mod subjects;
mod symmetry;
mod tangent;
mod weights;

pub use allometry::Allometry;
pub(crate) use anova::anova_allowing_for;
pub use anova::{Anova, AnovaRow, anova};
pub use classify::{Classification, Classified, Components, classify};
pub use cohort::Cohort;
pub use copies::number_subjects;
pub use effect::{Confounder, Contrast, Effect, Group, Map, Pair, Ratio, SIGNIFICANCE, Test};
pub use fitted::At;
pub use formula::{Formula, Predictor, Transform};
pub use inference::test;
pub use metrics::{compactness, specificity};
pub use mirror_images::MirrorImages;
pub use outliers::{Departure, Outliers};
pub use pairwise::{Difference, Disparity, Pairwise};
pub use pls::{Pls, PlsAxes, pls};
pub(crate) use pose::{fix_poses, test_cohort};
pub use question::{Groups, Level, MapFit, Question, Sampling, SubjectSource, Values, Variable};
pub(crate) use replicates::find_subjects;
pub(crate) use resolution::Coarseness;
pub use resolution::Resolution;
pub use shapes::{Configurations, Shapes};
pub use symmetry::{Individual, Symmetry, SymmetryKind, matching_symmetry, object_symmetry};

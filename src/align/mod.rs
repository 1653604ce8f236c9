//! Bringing one shape onto another: by landmarks, by a pose, and by a deformation.

mod aligner;
mod elastic;
mod matching;
mod motion;
mod observation;
mod part_search;
mod procrustes;
mod rays;
mod registration;
mod spline;
mod turn_search;
mod warp;

pub use aligner::{Aligner, RotationPrior};
pub(crate) use elastic::Elastic;
pub(crate) use matching::{Matcher, area_fractions};
pub(crate) use motion::Motion;
pub use observation::Observation;
use observation::{Pull, rms_gap, stress_far};
pub(crate) use part_search::PartSearch;
pub(crate) use procrustes::{centroid_size, radius};
pub use procrustes::{procrustes_mean, procrustes_pose};
pub use rays::Rays;
pub(crate) use registration::Registration;
use spline::Spline;
pub(crate) use warp::Warp;

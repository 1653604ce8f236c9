//! Procrustes analysis, alignment without landmarks, and non-rigid registration. Start at [`register`].

mod aligner;
mod cloud;
mod consensus;
mod curve_match;
mod deformable;
mod elastic;
mod kernel_basis;
mod local_fit;
mod matching;
mod motion;
mod observation;
mod part_search;
mod pose_search;
mod procrustes;
mod rays;
mod register;
mod registration;
mod rim_matching;
mod rotation_search;
mod sample_index;
mod samples;
mod smooth_prior;
mod spline;
mod surface_fit;
mod template;
mod warp;

pub use aligner::{Aligner, RotationPrior};
pub(crate) use consensus::{Consensus, PlacedLandmark};
pub(crate) use curve_match::Curve;
pub use deformable::{Deformable, SpaceWarp};
pub(crate) use elastic::Elastic;
pub use local_fit::Carried;
pub(crate) use matching::{Matcher, area_fractions};
pub(crate) use motion::Motion;
pub use observation::Observation;
use observation::{DataTerm, downweight_far, rms_gap, upweight_far};
pub(crate) use part_search::PartSearch;
pub(crate) use procrustes::{
    centroid_size, distance_of_either_hand, procrustes_distance, procrustes_gap, radius,
};
pub use procrustes::{procrustes_mean, procrustes_pose};
pub use rays::Rays;
pub use register::{Deformation, RegisterOptions, Registered, register};
pub use registration::DomainFrom;
pub(crate) use registration::Registration;
use rim_matching::RimMatcher;
pub use samples::OrientedSamples;
pub(crate) use smooth_prior::SmoothPrior;
use spline::Spline;
use surface_fit::SurfaceFit;
pub(crate) use template::Template;
use warp::Warp;

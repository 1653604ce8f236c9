//! Experiments on the search, with a PDM of the [synthetic kidney volumes](crate::synth::KidneyVolumes).
//!
//! They follow section 5.1 of the dissertation on 3D active shape models. Distances are in voxels.

mod capture;
mod leave_one_out;

use shapefit::appearance::ProfileOptions;
use shapefit::segment::Segmenter;
use shapefit::training::{Correspondence, Kind, Model, Options, Plan, Subset, build};
use shapefit::{Result, Silent};

pub use capture::{CAPTURED_DICE, Capture, capture_range};
pub use leave_one_out::{Experiment, LandmarkErrors, Outcome, Run, leave_one_out};

use crate::synth::Scans;

/// The upper end of the dissertation's uniform noise.
const NOISE: f64 = 100.0;

/// A PDM on the given landmarks and its profiles, from all the volumes but the `unseen` ones.
fn train(
    scans: &Scans<3>,
    unseen: impl Fn(usize) -> bool,
    profiles: ProfileOptions,
) -> Result<(Model<3>, Segmenter<3>)> {
    let indices: Vec<_> = (0..scans.0.len()).filter(|&case| !unseen(case)).collect();
    let cases = Subset { all: scans, indices: &indices };
    let points = Some(scans.0[0].shape.points.len());
    let options = Options { points, correspondence: Correspondence::Given, ..Options::default() };
    let built = build(&cases, Kind::Pdm, &Plan::new(&cases, &options, &Silent)?, &Silent)?;
    let segmenter = Segmenter::train(&built, &cases, profiles, &Silent)?;
    Ok((built.model, segmenter))
}

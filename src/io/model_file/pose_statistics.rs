//! The training pose and landmarks in a model file.

use faer::MatRef;
use serde::{Deserialize, Serialize};

use super::archive::{Fault, Reader, Writer};
use crate::training::{PoseStatistics, Regression, strains};

const POSE: [&str; 2] = ["habits/rotation", "habits/shift"];

/// A stored rotation's determinant is within this of one.
const ROTATION_TOLERANCE: f64 = 1e-6;
/// The logarithm of a stored scale is within this of zero. Anything larger is damage, and could overflow.
const LARGEST_LOG_SCALE: f64 = 100.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    turn: f64,
    shift: f64,
    landmarks: u32,
}

pub(super) fn header<const D: usize>(pose_statistics: &PoseStatistics<D>) -> Header {
    let [turn, shift] = pose_statistics.spread;
    Header { turn, shift, landmarks: (pose_statistics.landmarks.mean.len() / D) as u32 }
}

/// Writes the statistics, with the slopes of the first `modes` only.
pub(super) fn write<const D: usize>(
    file: &mut Writer,
    pose_statistics: &PoseStatistics<D>,
    modes: usize,
) -> Result<(), Fault> {
    file.pose(POSE, &pose_statistics.pose)?;
    for (name, regression) in
        [("habits/stretch", &pose_statistics.stretch), ("habits/landmarks", &pose_statistics.landmarks)]
    {
        let count = regression.mean.len();
        let slopes = (0..modes * count).map(|at| regression.slope(at / count, at % count));
        let rows: Vec<f64> =
            regression.mean.iter().chain(&regression.variances).copied().chain(slopes).collect();
        file.array(name, &[2 + modes, count], &rows)?;
    }
    Ok(())
}

pub(super) fn read<const D: usize>(
    file: &mut Reader,
    header: &Header,
    modes: usize,
) -> Result<PoseStatistics<D>, Fault> {
    let pose = file.pose::<D>(POSE)?;
    let mut regression = |name: &str, count: usize| -> Result<Regression, Fault> {
        let rows = file.floats(name, &[2 + modes, count])?;
        let slopes = MatRef::from_row_major_slice(&rows[2 * count..], modes, count).to_owned();
        Ok(Regression { mean: rows[..count].to_vec(), variances: rows[count..2 * count].to_vec(), slopes })
    };
    let stretch = regression("habits/stretch", 1 + strains::<D>().count())?;
    let landmarks = regression("habits/landmarks", header.landmarks as usize * D)?;
    let spread = [header.turn, header.shift];
    if (pose.determinant() - 1.0).abs() > ROTATION_TOLERANCE
        || stretch.mean[0].abs() > LARGEST_LOG_SCALE
        || stretch.variances.iter().chain(&landmarks.variances).chain(&spread).any(|&v| v < 0.0)
    {
        return Err("the model is damaged: its training pose is not a pose".into());
    }
    Ok(PoseStatistics { pose, spread, stretch, landmarks })
}

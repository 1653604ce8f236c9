//! The training pose and landmarks in a model file.

use faer::MatRef;
use serde::{Deserialize, Serialize};

use super::archive::{Fault, Reader, Writer};
use crate::training::{Habits, Trend, strains};

const POSE: [&str; 2] = ["habits/rotation", "habits/shift"];

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    turn: f64,
    shift: f64,
    landmarks: u32,
}

pub(super) fn header<const D: usize>(habits: &Habits<D>) -> Header {
    let [turn, shift] = habits.spread;
    Header { turn, shift, landmarks: (habits.landmarks.mean.len() / D) as u32 }
}

/// Writes as much as concerns the first `modes`.
pub(super) fn write<const D: usize>(
    file: &mut Writer,
    habits: &Habits<D>,
    modes: usize,
) -> Result<(), Fault> {
    file.pose(POSE, &habits.pose)?;
    for (name, trend) in [("habits/stretch", &habits.stretch), ("habits/landmarks", &habits.landmarks)] {
        let count = trend.mean.len();
        let slopes = (0..modes * count).map(|at| trend.slope(at / count, at % count));
        let rows: Vec<f64> = trend.mean.iter().chain(&trend.variances).copied().chain(slopes).collect();
        file.array(name, &[2 + modes, count], &rows)?;
    }
    Ok(())
}

pub(super) fn read<const D: usize>(
    file: &mut Reader,
    header: &Header,
    modes: usize,
) -> Result<Habits<D>, Fault> {
    let pose = file.pose::<D>(POSE)?;
    let mut trend = |name: &str, count: usize| -> Result<Trend, Fault> {
        let rows = file.floats(name, &[2 + modes, count])?;
        let slopes = MatRef::from_row_major_slice(&rows[2 * count..], modes, count).to_owned();
        Ok(Trend { mean: rows[..count].to_vec(), variances: rows[count..2 * count].to_vec(), slopes })
    };
    let stretch = trend("habits/stretch", 1 + strains::<D>().count())?;
    let landmarks = trend("habits/landmarks", header.landmarks as usize * D)?;
    let spread = [header.turn, header.shift];
    if (pose.determinant() - 1.0).abs() > 1e-6
        || stretch.mean[0].abs() > 100.0
        || stretch.variances.iter().chain(&landmarks.variances).chain(&spread).any(|&v| v < 0.0)
    {
        return Err("the model is damaged: its training pose is not a pose".into());
    }
    Ok(Habits { pose, spread, stretch, landmarks })
}

//! The defaults that are drawn from the data: the number of points, and the kind of model.

use rayon::prelude::*;

use super::domain::{find_domain, resampled_typical};
use super::model::build;
use super::sample::Sample;
use super::{Built, Cases, Ddm, Encoder, Hybrid, Kind, Model, Plan, Representation};
use crate::geometry::{Boundary, Moments, distances, remesh};
use crate::model::ShapeModel;
use crate::words::rounded;
use crate::{Progress, Result};

/// The fewest points, on a scale of round numbers, that follow a typical case closely.
pub(super) fn points_for<const D: usize>(sample: &Sample<D>) -> Result<usize> {
    let (scale, tolerance, detail): (&[usize], _, _) = match D {
        2 => (&[64, 100, 150, 200, 300], 0.002, 1500),
        _ => (&[500, 1000, 1500, 2000, 3000, 5000], 0.004, 5000),
    };
    let fine = resampled_typical(sample, detail)?;
    let Ok(trial) = remesh(&fine, scale[1]) else { return Ok(scale[scale.len() - 1]) };

    // On a thin shape, what matters is the share of its size that the chords cut off.
    let tolerance = (tolerance * Moments::of(&fine).radius).min(0.025 * fine.thickness());
    let excess = distances(&trial, &fine).mean_distance / tolerance;
    // A chord's error goes with the square of its length.
    let needed = scale[1] as f64 * excess.powf(0.5 * (D - 1) as f64);
    Ok(scale.iter().copied().find(|&points| points as f64 >= needed).unwrap_or(scale[scale.len() - 1]))
}

/// The share of a model's cells that may fold.
const MOST_FOLDED: f64 = 0.005;

/// Builds the simplest kind of model that is sound for these cases, and tells `progress` which and why.
///
/// That is a PDM for landmarks. For boundaries it is the DDM, unless its rays follow the shapes clearly
/// worse than the hybrid's do or its first modes fold; then it is the hybrid.
///
/// # Errors
/// As for [`build`].
#[inline(never)]
pub fn build_auto<const D: usize>(
    cases: &dyn Cases<D>,
    plan: &Plan,
    progress: &dyn Progress,
) -> Result<Built<D>> {
    if plan.trusted {
        let reason = if plan.bare { "the shapes are bare landmarks" } else { "the correspondence is given" };
        progress.remark(format!("Chose the PDM, as {reason}."));
        return build(cases, Kind::Pdm, plan, progress);
    }
    let sample = Sample::light_of(cases)?;
    let registration = find_domain(&sample, plan, progress)?;
    let (ddm, hybrid) = (Ddm::new(registration.clone()), Hybrid::new(registration));
    let trials = sample.thinned(if D == 2 { usize::MAX } else { 14 });
    let (plain, warped) = (floor(&ddm, &trials)?, floor(&hybrid, &trials)?);
    let errors = format!("Hausdorff distance {}, against the hybrid's {}", rounded(plain), rounded(warped));

    // A difference far below the shapes' size is no reason, however large the ratio.
    let reason = if plain > 1.12 * warped + 0.002 * sample.mean_radius {
        format!("plain rays miss parts of these shapes ({errors})")
    } else {
        let built = Model::train(Encoder::Ddm(ddm.into()), cases, plan.modes, progress)?;
        let folded = folded_share(&built.model.shape);
        if folded < MOST_FOLDED {
            progress.remark(format!(
                "Chose the DDM, as the hybrid would gain too little on these shapes ({errors})."
            ));
            return Ok(built);
        }
        format!("the DDM's first modes fold {:.1}% of its boundary", 100.0 * folded)
    };
    progress.remark(format!("Chose the hybrid, as {reason}."));
    Model::train(Encoder::Hybrid(hybrid.into()), cases, plan.modes, progress)
}

/// The mean Hausdorff distance between shapes and their encodings.
fn floor<const D: usize>(representation: &impl Representation<D>, shapes: &[&Boundary<D>]) -> Result<f64> {
    let error = |shape: &&Boundary<D>| {
        let encoding = representation.encode(shape)?;
        let decoded = representation.layout().with_points(representation.decode(&encoding.features));
        Ok(distances(shape, &decoded.transformed(&encoding.pose)).hausdorff)
    };
    Ok(shapes.par_iter().map(error).collect::<Result<Vec<f64>>>()?.iter().sum::<f64>() / shapes.len() as f64)
}

/// The largest share of the cells that fold at ±2 standard deviations on one of the first five modes.
#[inline(never)]
pub fn folded_share<const D: usize>(model: &ShapeModel<D>) -> f64 {
    let folded = |(mode, weight): (usize, f64)| {
        let weights: Vec<f64> = (0..=mode).map(|k| if k == mode { weight } else { 0.0 }).collect();
        model.instance(&weights).folded_cells(model.mean())
    };
    let most = (0..model.modes().min(5)).flat_map(|mode| [(mode, -2.0), (mode, 2.0)]).map(folded).max();
    most.unwrap_or(0) as f64 / model.mean().cells.len().max(1) as f64
}

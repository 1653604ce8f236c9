//! The defaults that are drawn from the data: the number of points, and the kind of model.

use super::competition::build_best;
use super::domain::{find_domain, for_parts, resampled_typical};
use super::model::build;
use super::sample::Sample;
use super::{Built, Cases, Kind, Plan};
use crate::align::DomainFrom;
use crate::geometry::{Moments, distances, remesh};
use crate::model::ShapeModel;
use crate::parameters::parameters;
use crate::{Progress, Result};

parameters! {
    struct PointCountParameters<const D: usize> {
        /// The numbers of points to choose from.
        counts: &'static [usize] =
            if D == 2 { &[64, 100, 150, 200, 300] } else { &[500, 1000, 1500, 2000, 3000, 5000] },
        /// The one at which the error is measured, to be extrapolated to the others.
        trial_count: usize = if D == 2 { 100 } else { 1000 },
        /// The points of the fine version of the typical case that the error is measured against.
        detail: usize = if D == 2 { 1500 } else { 5000 },
        /// The mean distance that is allowed, in radii.
        radius_tolerance: f64 = if D == 2 { 0.002 } else { 0.004 },
        /// The same as a share of the mean thickness, so that a thin shape keeps its size.
        thickness_tolerance: f64 = 0.025,
        /// The fewest points for each part, on average.
        points_a_part: usize = if D == 2 { 24 } else { 150 },
    }
}

/// The fewest points, on a scale of round numbers, that follow a typical case closely.
pub(super) fn points_for<const D: usize>(sample: &Sample<D>) -> Result<usize> {
    let PointCountParameters {
        counts,
        trial_count,
        detail,
        radius_tolerance,
        thickness_tolerance,
        points_a_part,
    } = PointCountParameters::<D>::default();
    let (usual_most, trial_count) = (counts[counts.len() - 1], for_parts(sample, trial_count));
    let (fine, most) = (resampled_typical(sample, for_parts(sample, detail))?, for_parts(sample, usual_most));
    let most = most.next_multiple_of(counts[1]);
    let Ok(trial) = remesh(&fine, trial_count) else { return Ok(most) };

    let tolerance =
        (radius_tolerance * Moments::of(&fine).radius).min(thickness_tolerance * fine.thickness());
    let excess = distances(&trial, &fine).mean_distance / tolerance;
    // A chord's error goes with the square of its length.
    let needed = trial_count as f64 * excess.powf(0.5 * (D - 1) as f64);
    let needed = (needed.ceil() as usize).max(points_a_part * fine.part_labels().len()).min(most);
    Ok(counts.iter().copied().find(|&points| points >= needed).unwrap_or(needed.next_multiple_of(counts[1])))
}

parameters! {
    struct FoldParameters {
        /// The modes that are checked for folds.
        checked_modes: usize = 5,
        /// The weight at which they are checked, either way, in standard deviations.
        checked_weight: f64 = 2.0,
    }
}

/// Builds the kind of model that suits these cases, and tells `progress` which and why.
///
/// That is a PDM for points that correspond, unless another number of them was asked for, and for a domain from a
/// surface, whose rims and thin parts rays cannot follow. Otherwise all three kinds compete on cases that are left
/// out, and the PDM wins a tie.
///
/// # Errors
/// As for [`build`].
#[inline(never)]
pub fn build_auto<const D: usize>(
    cases: &dyn Cases<D>,
    plan: &Plan,
    progress: &dyn Progress,
) -> Result<Built<D>> {
    if plan.trusted || (plan.given.is_some() && !plan.resampled) {
        let reason = match (plan.bare, plan.trusted) {
            (true, _) => "the shapes are bare landmarks",
            (false, true) => "the correspondence is given",
            (false, false) => "the shapes' points correspond",
        };
        progress.remark(format!("Chose the PDM, as {reason}."));
        return build(cases, Kind::Pdm, plan, progress);
    }
    if plan.domain == DomainFrom::Surface {
        let reason = match cases.template() {
            Some(_) => "there is a template",
            None => "the shapes are open, thin or intricate. It takes the cells of a typical case",
        };
        progress.remark(format!("Chose the PDM, as {reason}."));
        return build(cases, Kind::Pdm, plan, progress);
    }
    let sample = Sample::simplified_of(cases)?;
    let registration = find_domain(&sample, plan, true, progress)?;
    build_best(cases, &sample, registration, plan.modes, progress)
}

/// The largest share of the cells that fold at ±2 standard deviations on one of the first five modes.
#[inline(never)]
pub fn folded_share<const D: usize>(model: &ShapeModel<D>) -> f64 {
    let folded = |(mode, weight): (usize, f64)| {
        let weights: Vec<f64> = (0..=mode).map(|k| if k == mode { weight } else { 0.0 }).collect();
        model.instance(&weights).folded_cells(model.mean())
    };
    let FoldParameters { checked_modes, checked_weight: weight } = Default::default();
    let most = (0..model.modes().min(checked_modes))
        .flat_map(|mode| [(mode, -weight), (mode, weight)])
        .map(folded)
        .max();
    most.unwrap_or(0) as f64 / model.mean().cells.len().max(1) as f64
}

//! The domain of shapes that distance fields cannot average: a typical case or a template, moved to the cases' mean.

use rayon::prelude::*;

use super::Plan;
use super::rotation_prior::Orientation;
use super::sample::Sample;
use crate::align::{DomainFrom, Registration, RotationPrior, procrustes_mean, procrustes_pose};
use crate::geometry::{
    Alignment, Boundary, Moments, Pose, Vector, centroid, distances, simplify, too_few_points,
};
use crate::parameters::parameters;
use crate::{Error, Progress, Result};

parameters! {
    struct SurfaceDomainParameters<const D: usize> {
        /// The most cases in each round of registering and averaging. The first only takes the domain away from the
        /// case that it began as.
        rounds: [usize; 2] = [6, usize::MAX],
        /// A closed shape is intricate if its mean thickness is under this many radii. A mouse's skull has 0.05, and
        /// a human mandible 0.17.
        thin: f64 = 0.1,
        /// It must also have this many handles. An average of distance fields would close or tear them.
        many_handles: usize = 10,
        /// The numbers of points to choose from.
        counts: &'static [usize] = if D == 2 {
            &[64, 100, 150, 200, 300, 500]
        } else {
            &[2000, 3000, 5000, 7500, 10_000, 15_000, 20_000, 30_000]
        },
        /// The one at which the error is measured, to be extrapolated to the others.
        trial_count: usize = if D == 2 { 100 } else { 3000 },
        /// The fewest points for each handle. With 25, a tenth of the edges of a mouse's skull are creases.
        points_per_handle: usize = 55,
        /// The mean distance that is allowed, in radii.
        tolerance: f64 = if D == 2 { 0.001 } else { 0.002 },
    }
}

/// What gives a domain that follows the cases of which `typical` is one.
pub(super) fn domain_from<const D: usize>(typical: &Boundary<D>) -> DomainFrom {
    let SurfaceDomainParameters::<D> { thin, many_handles, .. } = Default::default();
    let is_intricate = || {
        typical.labels.is_empty()
            && typical.handles() >= many_handles
            && typical.thickness() < thin * Moments::of(typical).radius
    };
    if typical.is_open() || is_intricate() { DomainFrom::Surface } else { DomainFrom::Average }
}

/// The fewest points, on a scale of round numbers, that follow a `typical` case closely.
pub(super) fn points_for_surface<const D: usize>(typical: &Boundary<D>) -> Result<usize> {
    let SurfaceDomainParameters::<D> { counts, trial_count, points_per_handle, tolerance, .. } =
        Default::default();
    let trial = simplify(typical, trial_count)?;
    let excess = distances(&trial, typical).mean_distance / (tolerance * Moments::of(typical).radius);
    let needed = trial.points.len() as f64 * excess.powf(0.5 * (D - 1) as f64);
    let needed = needed.max((points_per_handle * typical.handles()) as f64);
    Ok(counts.iter().copied().find(|&points| points as f64 >= needed).unwrap_or(counts[counts.len() - 1]))
}

/// The domain with the cells of `template`, or else of the most typical case once that has the plan's points. Each
/// point is the mean of its places on the cases, so that it is no case's own.
pub(super) fn surface_domain<const D: usize>(
    sample: &Sample<D>,
    template: Option<&Boundary<D>>,
    plan: &Plan,
    progress: &dyn Progress,
) -> Result<Registration<D>> {
    let SurfaceDomainParameters::<D> { rounds, .. } = Default::default();
    progress.stage("Averaging the shapes", rounds.len() + 1);
    let typical = &*sample.shapes[0];
    let (orientation, start) = rayon::join(
        || Orientation::of(sample, Registration::rigid(typical, plan.alignment)),
        || template.cloned().map_or_else(|| simplify(typical, plan.points), Ok),
    );
    orientation.report(plan.alignment, progress);
    let rotation_prior = orientation.rotation_prior;
    let mut domain = start?;
    if domain.points.len() > plan.points && template.is_none() {
        return Err(too_few_points(plan.points, domain.points.len()));
    }
    progress.step()?;
    for (round, most) in rounds.into_iter().enumerate() {
        // A template may lie any way, whatever the cases share.
        let is_foreign = round == 0 && template.is_some();
        let (alignment, prior) = if is_foreign {
            (Alignment::Similarity, RotationPrior::Free)
        } else {
            (plan.alignment, rotation_prior)
        };
        let (registration, shapes) =
            (Registration::of_surface(&domain, alignment, prior)?, sample.subsample(most));
        let sets = shapes.par_iter().with_max_len(1).map(|shape| registration.points_on(shape));
        domain = mean_of(&domain, &Error::gather(sets.collect::<Vec<_>>())?, &shapes, plan.alignment);
        progress.step()?;
    }
    if matches!(plan.alignment, Alignment::Similarity | Alignment::Affine) {
        domain = domain.transformed(&Pose::scaling(sample.scale_to_all()));
    }
    Registration::of_surface(&domain, plan.alignment, rotation_prior)
}

/// `layout` at the mean of its `sets` of points on `shapes`, with the mean of their anchors.
fn mean_of<const D: usize>(
    layout: &Boundary<D>,
    sets: &[Vec<Vector<D>>],
    shapes: &[&Boundary<D>],
    alignment: Alignment,
) -> Boundary<D> {
    let mut mean =
        layout.with_points(procrustes_mean(&Vec::from_iter(sets.iter().map(Vec::as_slice)), alignment));
    let anchored = sets.iter().zip(shapes).filter(|(_, shape)| !shape.anchors.is_empty());
    let anchors =
        anchored.map(|(set, shape)| procrustes_pose(set, &mean.points, alignment).apply_all(&shape.anchors));
    mean.anchors = mean_anchors(&Vec::from_iter(anchors));
    mean
}

/// The mean of each anchor that all of `sets` have. A model must not hold one case's own, so a single set has none.
pub(super) fn mean_anchors<const D: usize>(sets: &[Vec<Vector<D>>]) -> Vec<Vector<D>> {
    let count = sets.iter().map(Vec::len).min().filter(|_| sets.len() > 1).unwrap_or(0);
    (0..count).map(|at| centroid(&Vec::from_iter(sets.iter().map(|set| set[at])))).collect()
}

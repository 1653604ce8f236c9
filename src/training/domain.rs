use rayon::prelude::*;

use super::average::{average, keeps_extent, regridded};
use super::rotation_prior::Orientation;
use super::sample::Sample;
use super::surface_domain::{mean_anchors, surface_domain};
use super::{Cases, Plan};
use crate::align::{
    DomainFrom, Finish, Parts, Registration, RotationPrior, joint_rotations, procrustes_mean,
};
use crate::geometry::{Alignment, Boundary, Bvh, Filter, Hint, Moments, Pose, Vector};
use crate::geometry::{mean_linear, remesh, side_of};
use crate::parameters::parameters;
use crate::{Progress, Result};

parameters! {
    struct DomainParameters<const D: usize> {
        /// The most rounds of aligning and averaging, the last one included.
        most_rounds: usize = 4,
        /// The most cases in a round before the last. Those averages only serve to align the cases.
        coarse_cases: usize = 10,
        /// The voxels on the boundary of such an average.
        coarse_detail: usize = if D == 2 { 400 } else { 1500 },
        /// The voxels on the boundary of the last average, for each point of the domain.
        detail_per_point: f64 = if D == 2 { 4.0 } else { 2.5 },
        /// The fewest and the most of those voxels.
        detail_range: [usize; 2] = if D == 2 { [400, 1500] } else { [2500, 20_000] },
        /// The coarse rounds end once the cases lie within this many radii of the template, as they then align to it as
        /// they would to their average.
        close_residual: f64 = 0.08,
        /// They also end once a round leaves this share of the last one's residual, or more.
        stalled_residual: f64 = 0.75,
        /// The cases differ by large movements if outlines lie this many radii from the typical one, or surfaces from
        /// their average. Closest points are enough for more like ones, and follow noise less. Vertebrae have 0.06.
        /// Hippocampi and mandibles have 0.045, and a second warp took half as long again for 2% less error.
        varied_residual: f64 = if D == 2 { 0.02 } else { 0.052 },
        /// Outlines must also have features in common: a match leaves at most this share of their turning and
        /// thickness unexplained. Hands gave 0.15 and mouse vertebrae 0.48. Ventricles and random contours gave 0.67 or
        /// more, and matching those bumps only slid the points.
        most_unmatched: f64 = 0.55,
        /// So many parts need no more detail than one object.
        parts_as_one: f64 = 2.0,
        /// Beyond that, detail grows with this power of their number.
        parts_power: f64 = if D == 2 { 0.8 } else { 0.5 },
        /// A case is subdivided to at least so many cells before it is warped, since large cells cannot bend.
        fewest_cells: f64 = if D == 2 { 200.0 } else { 2000.0 },
    }
}

/// The domain that the `plan` calls for, ready for registration. Unless it `is_warped` onto each case, it need only
/// pose them.
pub(super) fn domain_of<const D: usize>(
    cases: &dyn Cases<D>,
    plan: &Plan,
    is_warped: bool,
    progress: &dyn Progress,
) -> Result<Registration<D>> {
    match plan.domain {
        DomainFrom::Average => find_domain(&Sample::simplified_of(cases)?, plan, is_warped, progress),
        DomainFrom::Surface => surface_domain(&Sample::of(cases)?, cases.template(), plan, progress),
    }
}

/// The domain that is the cases' average at their mean size, with the plan's points.
///
/// Starting from the most typical case, aligning and averaging alternate until the average converges.
pub(super) fn find_domain<const D: usize>(
    sample: &Sample<D>,
    plan: &Plan,
    is_warped: bool,
    progress: &dyn Progress,
) -> Result<Registration<D>> {
    let tuned = DomainParameters::<D>::default();
    progress.stage("Averaging the shapes", tuned.most_rounds + 1);
    let [least, most] = tuned.detail_range;
    let fine = ((tuned.detail_per_point * plan.points as f64) as usize).clamp(least, for_parts(sample, most));
    let coarse = for_parts(sample, tuned.coarse_detail);
    let mut start = resampled_typical(sample, coarse)?;
    let orientation =
        Orientation::of(sample, Registration::new(&start, plan.alignment, RotationPrior::Slight));
    orientation.report(plan.alignment, progress);
    let rotation_prior = orientation.rotation_prior;
    let are_posed = rotation_prior == RotationPrior::Free && plan.alignment != Alignment::None;
    let turned = are_posed.then(|| posed_together(sample, &mut start, plan.alignment));
    let sample = turned.as_ref().unwrap_or(sample);
    let is_round = rotation_prior == RotationPrior::Never;
    let in_order = D == 2
        && !is_round
        && orientation.residual > tuned.varied_residual
        && orientation.unmatched < tuned.most_unmatched;
    let registration = |template| {
        let mut registration = Registration::exact(&template, plan.alignment, rotation_prior);
        (registration.are_posed, registration.is_varied) = (are_posed, in_order);
        registration
    };
    let mut current = registration(start);
    progress.step()?;

    let mut residual = f64::INFINITY;
    for _ in 1..tuned.most_rounds {
        let Round { template, residual: now, .. } = improve(&current, sample, tuned.coarse_cases, coarse);
        current = registration(template);
        progress.step()?;
        // The residual was measured against the previous template, so a small gain means that the new one has converged.
        if now < tuned.close_residual || now >= tuned.stalled_residual * std::mem::replace(&mut residual, now)
        {
            break;
        }
    }
    let Round { template, is_average, residual } = improve(&current, sample, usize::MAX, fine);
    // A warp keeps the detail of the case that it started from, which a model must not hold.
    let template =
        if is_average { template } else { mean_of_registrations(&registration(template), sample)? };
    let mut domain = remesh(&template, plan.points)?;
    if matches!(plan.alignment, Alignment::Similarity | Alignment::Affine) {
        domain = domain.transformed(&Pose::scaling(sample.scale_to_all()));
    }
    let mut registration = Registration::new(&domain, plan.alignment, rotation_prior);
    let is_varied = if D == 2 { in_order } else { !is_round && residual > tuned.varied_residual };
    registration.is_varied = is_varied && is_warped;
    let learns = registration.is_varied || are_posed;
    Ok(if learns {
        registration.with_deformations(&sample.subsample(usize::MAX), are_posed)
    } else {
        registration
    })
}

/// A `count` of points or voxels that suits one object, raised for the sample's parts.
pub(super) fn for_parts<const D: usize>(sample: &Sample<D>, count: usize) -> usize {
    let DomainParameters::<D> { parts_as_one, parts_power, .. } = Default::default();
    let parts = sample.shapes[0].part_labels().len() as f64;
    (count as f64 * (parts / parts_as_one).powf(parts_power).max(1.0)) as usize
}

/// The `sample`, turned so that all its cases lie in their mean orientation. The typical case at the `start` is turned
/// with them.
fn posed_together<'a, const D: usize>(
    sample: &Sample<'a, D>,
    start: &mut Boundary<D>,
    alignment: Alignment,
) -> Sample<'a, D> {
    let registration = Registration::exact(start, alignment, RotationPrior::Free);
    let rotations = joint_rotations(&registration, &sample.subsample(usize::MAX));
    let poses = Vec::from_iter(rotations.iter().map(|&linear| Pose { linear, ..Pose::identity() }));
    let mean = Pose { linear: mean_linear(poses.iter()), ..Pose::identity() };
    *start = start.transformed(&mean);
    sample.turned(&Vec::from_iter(rotations.iter().map(|own| mean.linear * own.transpose())))
}

/// The most typical case, resampled to about `detail` points that do not depend on where its own lay.
pub(super) fn resampled_typical<const D: usize>(sample: &Sample<D>, detail: usize) -> Result<Boundary<D>> {
    let typical = &*sample.shapes[0];
    match regridded(typical, detail) {
        Some(gridded) if !typical.labels.is_empty() && gridded.points.len() > 2 * detail => {
            remesh(&gridded, detail).or(Ok(gridded))
        }
        Some(gridded) if is_whole(&gridded, typical, sample) || !typical.is_closed_manifold() => Ok(gridded),
        _ => remesh(typical, detail),
    }
}

/// Whether `average` has the topology of most cases, and nearly the size of `like`. Parts were checked one by one.
fn is_whole<const D: usize>(average: &Boundary<D>, like: &Boundary<D>, sample: &Sample<D>) -> bool {
    !like.labels.is_empty() || (sample.shares_topology(average) && keeps_extent(average, like))
}

/// The result of one round of aligning and averaging.
struct Round<const D: usize> {
    /// The shape to align to next.
    template: Boundary<D>,
    /// Whether that is an average of distance fields, and not the last template under the mean warp.
    is_average: bool,
    /// The cases' mean distance from the last template, in radii.
    residual: f64,
}

/// A better average of up to `most` of the cases than the current domain.
///
/// Where thin parts do not overlap, a plain average erodes them. So each shape is first warped smoothly
/// onto the mean of all their warps. If even that average is torn, the result is the current domain under
/// the mean warp.
fn improve<const D: usize>(
    current: &Registration<D>,
    sample: &Sample<D>,
    most: usize,
    detail: usize,
) -> Round<D> {
    let shapes = sample.subsample(most);
    let register = |shape: &&Boundary<D>| {
        let (fit, aligned) = current.fitted(shape, Finish::Coarse);
        // A coarse warp is enough, as the remaining differences are averaged.
        (fit, (current.warped_coarsely(&aligned), aligned))
    };
    let (fits, warps): (Vec<_>, Vec<_>) = shapes.par_iter().with_max_len(1).map(register).unzip();
    let count = shapes.len() as f64;
    let mean = |v: usize| warps.iter().map(|(points, _)| points[v]).sum::<Vector<D>>() / count;
    let mut mean = current.domain().with_points((0..current.domain().points.len()).map(mean).collect());
    if current.aligner.alignment != Alignment::None {
        // The model takes the cases' mean orientation and proportions, not those of the case it began with.
        let linear = mean_linear(fits.iter().map(|fit| &fit.pose));
        mean = mean.transformed(&Pose::through(linear, &Moments::of(&mean).centre, &Vector::zeros()));
    }

    let residual = fits.iter().map(|fit| fit.residual).sum::<f64>() / count;
    if current.follows_outline() {
        // These warps lie on the shapes, and no smooth map of space could part their fingers.
        let anchors = warps.iter().filter(|(_, shape)| !shape.boundary().anchors.is_empty());
        let anchors = anchors.map(|(points, shape)| {
            let spline = current.spline(points, &mean.points);
            Vec::from_iter(shape.boundary().anchors.iter().map(|anchor| spline.apply(anchor)))
        });
        mean.anchors = mean_anchors(&Vec::from_iter(anchors));
        return Round { template: mean, is_average: true, residual };
    }
    let parts = Parts::of(&mean);
    let moving = parts.are_many().then(|| Bvh::new(mean.clone()));
    let unwarp = |(points, mut shape): (Vec<Vector<D>>, Bvh<D>)| {
        let cuts =
            side_of::<D>(DomainParameters::<D>::default().fewest_cells / shape.boundary().cells.len() as f64)
                .ceil();
        if cuts > 1.0 && moving.is_none() {
            shape = Bvh::new(shape.boundary().subdivided(cuts as usize));
        }
        let spline = current.spline(&points, &mean.points);
        shape.map_points(|point| spline.apply(point));
        if let Some(moving) = &moving {
            let back = Vec::from_iter(parts.onto(moving, &mean.points, &shape).iter().map(Pose::inverse));
            let mut points = shape.boundary().points.clone();
            Parts::of(shape.boundary()).apply(&back, &mut points);
            shape.move_to(&points);
        }
        shape
    };
    let shapes: Vec<_> = warps.into_par_iter().with_max_len(1).map(unwarp).collect();
    let average = average(&shapes, &mean, detail).filter(|(average, _)| is_whole(average, &mean, sample));
    let (mut template, is_average) = average.unwrap_or((mean, false));
    let anchors = shapes.iter().map(|shape| shape.boundary().anchors.clone()).filter(|own| !own.is_empty());
    template.anchors = mean_anchors(&Vec::from_iter(anchors));
    Round { template, is_average, residual }
}

/// The template, with each point at the mean of its places on the cases. Unlike an average of distance fields, this
/// keeps thin parts that do not overlap.
fn mean_of_registrations<const D: usize>(
    registration: &Registration<D>,
    sample: &Sample<D>,
) -> Result<Boundary<D>> {
    let template = registration.domain();
    let places = |shape: &Boundary<D>| {
        let (_, target, warped) = registration.warped(shape)?;
        let registered = template.with_points(registration.corresponding(&warped, &target));
        // Registration is smooth, and so leaves some of the template's detail. The nearest place on the case has none.
        let project = |(vertex, (point, facing))| {
            let same_side = Filter { facing, least_cosine: 0.0, label: template.label(vertex) };
            target.nearest_where(point, &same_side, Hint::default()).point
        };
        Ok(registered.points.iter().zip(registered.normals()).enumerate().map(project).collect::<Vec<_>>())
    };
    let sets: Vec<_> =
        sample.shapes.par_iter().with_max_len(1).map(|shape| places(shape)).collect::<Result<_>>()?;
    let sets: Vec<_> = sets.iter().map(Vec::as_slice).collect();
    let mean = Boundary { points: procrustes_mean(&sets, Alignment::None), ..template.clone() };
    // At a rim, places can only slide inwards, which shrinks their mean. The template has the right size.
    let Moments { centre, radius, .. } = Moments::of(&mean);
    let scaling = Pose::scaling(Moments::of(template).radius / radius);
    Ok(mean.transformed(&Pose::through(scaling.linear, &centre, &centre)))
}

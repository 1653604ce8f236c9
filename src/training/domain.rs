use rayon::prelude::*;

use super::Plan;
use super::average::average;
use super::sample::{Sample, length};
use super::turning::choose_turning;
use crate::align::Registration;
use crate::geometry::{Alignment, Boundary, Matrix, Moments, Pose, Surface, Vector};
use crate::geometry::{nearest_rotation, remesh, side_of};
use crate::{Progress, Result};

const MOST_ROUNDS: usize = 4;

/// The domain, ready for registration: the cases' average at their mean size, with the plan's points.
///
/// Starting from the most typical case, aligning and averaging alternate until the average settles.
pub(super) fn find_domain<const D: usize>(
    sample: &Sample<D>,
    plan: &Plan,
    progress: &dyn Progress,
) -> Result<Registration<D>> {
    progress.stage("Averaging the shapes", MOST_ROUNDS + 1);
    // Averages on the way only serve to align, so they are coarser and of fewer cases.
    let rough = if D == 2 { 400 } else { 1500 };
    let fine =
        if D == 2 { (4 * plan.points).clamp(400, 1500) } else { (5 * plan.points / 2).clamp(2500, 20_000) };
    let typical = &*sample.shapes[0];
    let (turning, start) = rayon::join(
        || choose_turning(sample, plan.alignment),
        || average(&[Surface::new(typical.clone())], typical, rough),
    );
    let registration = |template| Registration::new(&template, plan.alignment, turning);
    let mut current = registration(start?);
    progress.step();

    let mut residual = f64::INFINITY;
    for _ in 1..MOST_ROUNDS {
        let (template, now) = improve(&current, &sample.thinned(14), rough)?;
        current = registration(template);
        progress.step();
        if now >= 0.95 * std::mem::replace(&mut residual, now) {
            break;
        }
    }
    let mut domain = remesh(&improve(&current, &sample.thinned(usize::MAX), fine)?.0, plan.points)?;
    if matches!(plan.alignment, Alignment::Similarity | Alignment::Affine) {
        domain = domain.transformed(&Pose::scaling(sample.mean_length / length(&domain)));
    }
    Ok(registration(domain))
}

/// A better average of `shapes` than the current domain, and how far they are from the current one.
///
/// Where thin parts do not overlap, a plain average erodes them. So each shape is first warped smoothly
/// onto the mean of all their warps.
fn improve<const D: usize>(
    current: &Registration<D>,
    shapes: &[&Boundary<D>],
    detail: usize,
) -> Result<(Boundary<D>, f64)> {
    let register = |shape: &&Boundary<D>| {
        let (fit, aligned) = current.aligner.bring(shape);
        (fit, (current.warped(&aligned), aligned))
    };
    let (fits, warps): (Vec<_>, Vec<_>) = shapes.par_iter().with_max_len(1).map(register).unzip();
    let count = shapes.len() as f64;
    let mean = |v: usize| warps.iter().map(|(points, _)| points[v]).sum::<Vector<D>>() / count;
    let mut mean = current.domain().with_points((0..current.domain().points.len()).map(mean).collect());
    if current.aligner.alignment != Alignment::None {
        // The model takes the cases' mean orientation and proportions, not those of the case it began with.
        let turns: Matrix<D> = fits.iter().map(|fit| fit.pose.rotation()).sum();
        let strains: Matrix<D> =
            fits.iter().map(|fit| fit.pose.rotation().transpose() * fit.pose.linear).sum();
        let linear = nearest_rotation(&turns) * strains / count;
        mean = mean.transformed(&Pose::through(linear, &Moments::of(&mean).centre, &Vector::zeros()));
    }

    let unwarp = |(points, mut shape): (Vec<Vector<D>>, Surface<D>)| {
        // A shape of a few large cells could not bend.
        let cuts =
            side_of::<D>(if D == 2 { 200.0 } else { 2000.0 } / shape.boundary().cells.len() as f64).ceil();
        if cuts > 1.0 {
            shape = Surface::new(shape.boundary().subdivided(cuts as usize));
        }
        let spline = current.spline(&points, &mean.points);
        shape.map_points(|point| spline.apply(point));
        shape
    };
    let shapes: Vec<_> = warps.into_par_iter().with_max_len(1).map(unwarp).collect();
    Ok((average(&shapes, &mean, detail)?, fits.iter().map(|fit| fit.residual).sum()))
}

use std::borrow::Cow;
use std::f64::consts::PI;

use nalgebra::Vector3;
use rayon::prelude::*;

use super::average::average;
use super::cases::{peek, require_boundary};
use super::{Cases, Plan};
use crate::align::{Aligner, Fit, Outcome, Turning};
use crate::geometry::{Alignment, Boundary, Matrix, Moments, Pose, Vector};
use crate::geometry::{nearest_rotation, remesh, rotation, rotation_axes};
use crate::{Error, Progress, Result, tune};

/// The most cases that the domain is averaged from. It is only a frame to measure from, and the mean
/// of every case's measurements is added to it, so more would cost time and change nothing.
const MOST_AVERAGED: usize = 40;

/// Some of the cases, chosen the same whatever their poses and order.
pub(super) struct Sample<'a, const D: usize> {
    /// The most typical comes first.
    pub shapes: Vec<Cow<'a, Boundary<D>>>,
    /// The mean over all cases of the root of their size.
    mean_length: f64,
}

impl<'a, const D: usize> Sample<'a, D> {
    pub fn of(cases: &'a dyn Cases<D>) -> Result<Self> {
        // Proportions: the spread along each axis, and how full the shape is.
        let traits = peek(cases, |_, shape| {
            require_boundary(shape)?;
            let moments = Moments::of(shape);
            Ok((moments.spread, length(shape) / moments.radius, length(shape)))
        })?;
        let spread = Vector::<D>::from_fn(|k, _| median(traits.iter().map(|t| t.0[k])));
        let fullness = median(traits.iter().map(|t| t.1));
        let oddness =
            |i: usize| (traits[i].0 - spread).norm_squared() + (traits[i].1 / fullness - 1.0).powi(2);
        let mut order: Vec<usize> = (0..traits.len()).collect();
        // Fullness breaks the tie between two cases that lie on either side of the median.
        order.sort_by(|&a, &b| {
            (oddness(a) + 1e-6 * traits[a].1).total_cmp(&(oddness(b) + 1e-6 * traits[b].1))
        });
        let count = order.len().min(tune("most", MOST_AVERAGED as f64) as usize);
        Ok(Self {
            shapes: (0..count).map(|k| cases.shape(order[k * order.len() / count])).collect::<Result<_>>()?,
            mean_length: traits.iter().map(|t| t.2).sum::<f64>() / traits.len() as f64,
        })
    }
}

/// The side of a square or cube of the same size.
fn length<const D: usize>(shape: &Boundary<D>) -> f64 {
    shape.size().powf(1.0 / D as f64)
}

/// The middle value, or the upper of the two.
pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// An aligner whose template is the domain: the cases' average, with the plan's number of points, at
/// their mean size. Aligning and averaging alternate until the average settles.
pub(super) fn find_domain<const D: usize>(
    cases: &dyn Cases<D>,
    plan: &Plan,
    progress: &dyn Progress,
) -> Result<Aligner<D>> {
    const MOST_ROUNDS: usize = 5;
    progress.stage("Averaging the shapes", MOST_ROUNDS + 1);
    let sample = Sample::of(cases)?;
    let mut aligner = Aligner::new(sample.shapes[0].clone().into_owned(), plan.alignment);
    aligner.turning = choose_turning(&mut aligner, &sample);
    progress.step();

    let mut residual = f64::INFINITY;
    for round in 1.. {
        let (fits, mut shapes): (Vec<_>, Vec<_>) =
            sample.shapes.par_iter().map(|shape| aligner.bring(shape)).unzip();
        let before = std::mem::replace(&mut residual, fits.iter().map(|fit| fit.residual).sum());
        let settled = round == MOST_ROUNDS || residual >= tune("settle", 0.97) * before;
        let mut frame = Pose::identity();
        if plan.alignment != Alignment::None {
            frame = mean_frame(&fits, &aligner);
            let aligned_length =
                shapes.iter().map(|shape| length(shape.boundary())).sum::<f64>() / shapes.len() as f64;
            if plan.alignment != Alignment::Rigid {
                frame = frame.then(&Pose::scaling(sample.mean_length / (aligned_length * frame.scale())));
            }
            shapes.par_iter_mut().for_each(|shape| shape.transform(&frame));
        }
        // The last average is finer than the domain; the ones before it only serve to align.
        let detail = match (D, settled) {
            (2, _) => (4 * plan.points).clamp(400, 1500),
            (_, false) => 1200,
            _ => ((tune("detail", 2.5) * plan.points as f64) as usize).clamp(2500, 20_000),
        };
        let mut template =
            without_specks(&average(&shapes, &aligner.template().transformed(&frame), detail))?;
        if settled {
            template = remesh(&template, plan.points)?;
        }
        aligner = Aligner::new(template, plan.alignment).turning(aligner.turning);
        progress.step();
        if settled {
            break;
        }
    }
    Ok(aligner)
}

/// The change of frame that centres the template and gives it the cases' mean orientation and
/// proportions. Without it, the model would keep those of the case that it started from.
fn mean_frame<const D: usize>(fits: &[Fit<D>], aligner: &Aligner<D>) -> Pose<D> {
    let turns: Matrix<D> = fits.iter().map(|fit| fit.pose.rotation()).sum();
    let strains: Matrix<D> = fits.iter().map(|fit| fit.pose.rotation().transpose() * fit.pose.linear).sum();
    let linear = nearest_rotation(&turns) * strains / fits.len() as f64;
    Pose::through(linear, &Moments::of(aligner.template()).centre, &Vector::zeros())
}

/// Sees whether the cases share an orientation, and whether their shape can fix one at all.
fn choose_turning<const D: usize>(aligner: &mut Aligner<D>, sample: &Sample<D>) -> Turning {
    aligner.turning = Turning::Slight;
    let others = sample.shapes[1..].par_iter().step_by(sample.shapes.len().div_ceil(16));
    let outcomes: Vec<Outcome<D>> = others.map(|shape| aligner.explore(shape)).collect();

    // How far the template is from itself when turned: what a right rotation stands to gain.
    let moments = Moments::of(aligner.template());
    let turns =
        rotation_axes::<D>().flat_map(|axis| [0.13, 0.31, 0.5].map(|part| Vector3::ith(axis, part * PI)));
    let turned = |turn| {
        let linear = moments.axes * rotation::<D>(turn) * moments.axes.transpose();
        aligner.residual(aligner.template(), &Pose::through(linear, &moments.centre, &moments.centre))
    };
    let asymmetry = turns.collect::<Vec<_>>().into_par_iter().map(turned).reduce(|| 0.0, f64::max);
    let variation = median(outcomes.iter().map(|outcome| outcome.best.residual));
    if asymmetry < (4.0 * variation).clamp(0.03, 0.1) {
        Turning::Never
    } else if 4 * outcomes.iter().filter_map(|outcome| outcome.slight_within(1.5)).count()
        >= 3 * outcomes.len()
    {
        Turning::Slight
    } else {
        Turning::Free
    }
}

/// Drops the crumbs that averaging leaves where the cases disagree.
fn without_specks<const D: usize>(average: &Boundary<D>) -> Result<Boundary<D>> {
    let pieces = average.pieces();
    let largest = pieces.iter().map(Boundary::size).fold(0.0, f64::max);
    if largest == 0.0 {
        return Err(Error::invalid("the aligned shapes overlap too little to have an average"));
    }
    Ok(Boundary::join(pieces.into_iter().filter(|piece| piece.size().abs() > 0.02 * largest)))
}

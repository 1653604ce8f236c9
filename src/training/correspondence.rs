//! Whether the points of shapes correspond as they are given.

use rayon::prelude::*;

use super::Cases;
use super::cases::for_each_silently;
use super::sample::Sample;
use super::spacing::unevenness;
use crate::align::{Aligner, distance_of_either_hand, procrustes_distance, procrustes_mean, procrustes_pose};
use crate::geometry::{Alignment, Boundary, Vector, rotation_angle};
use crate::median::median;
use crate::parameters::parameters;
use crate::{Error, Result, Setting, message, some_of};

parameters! {
    struct CorrespondenceParameters {
        /// Added to the residual of the boundaries' alignment, in radii, so that nearly identical shapes give no ratio
        /// of noise to noise.
        residual_allowance: f64 = 0.01,
        /// Corresponding points also slide along the boundary. They may lie this many times as far apart as the
        /// boundaries do.
        sliding_ratio: f64 = 3.5,
        /// They may lie further apart by this many radii too.
        sliding_allowance: f64 = 0.02,
        /// If the points call for a rotation of under this many radians, it is not compared with the boundaries' best.
        /// On a round shape, some other rotation always fits better by chance.
        upright_angle: f64 = 0.3,
        /// The greatest `mismatch` of one shape whose points correspond.
        most_mismatch: f64 = 2.0,
        /// The greatest median `mismatch` of a set whose points correspond.
        most_median_mismatch: f64 = 1.4,
    }
}

/// Whether two shapes have as many points and the same cells, winding aside.
pub(super) fn same_layout<const D: usize>(a: &Boundary<D>, b: &Boundary<D>) -> bool {
    let sorted = |shape: &Boundary<D>| {
        let mut cells = shape.cells.clone();
        cells.iter_mut().for_each(|cell| cell.sort_unstable());
        cells.sort_unstable();
        cells
    };
    a.points.len() == b.points.len() && a.labels == b.labels && (a.cells == b.cells || sorted(a) == sorted(b))
}

/// Whether the points of `shape` correspond to those of the aligner's template, which has the same layout.
pub(super) fn points_correspond<const D: usize>(aligner: &Aligner<D>, shape: &Boundary<D>) -> bool {
    let most = CorrespondenceParameters::default().most_mismatch;
    // If they would pass even beside boundaries that fit exactly, the search for the best fit is spared.
    mismatch_beside(aligner, shape, 0.0) <= most || mismatch(aligner, shape) <= most
}

/// How much worse a shape fits the template when aligned by its points than when aligned by its boundary. It is
/// near one if the points correspond.
fn mismatch<const D: usize>(aligner: &Aligner<D>, shape: &Boundary<D>) -> f64 {
    mismatch_beside(aligner, shape, aligner.explore(shape).outcome.best.residual)
}

/// The same, given the `residual` of the alignment by the boundary.
fn mismatch_beside<const D: usize>(aligner: &Aligner<D>, shape: &Boundary<D>, residual: f64) -> f64 {
    let tuned = CorrespondenceParameters::default();
    let template = &aligner.template().points;
    let pose = procrustes_pose(template, &shape.points, Alignment::Similarity);
    let best = residual + tuned.residual_allowance;
    let sliding =
        procrustes_distance(template, &shape.points) / (tuned.sliding_ratio * best + tuned.sliding_allowance);
    let upright = rotation_angle(&pose.rotation()) < tuned.upright_angle;
    sliding.max(if upright { 0.0 } else { aligner.residual(shape, &pose) / best })
}

/// Point sets within this many radii of each other are copies, which correspond however they are spaced.
const LEAST_VARIATION: f64 = 1e-6;

/// Whether an outline's points are only spaced evenly, where those of a model's `mean` mark places.
pub(super) fn is_respaced<const D: usize>(shape: &Boundary<D>, mean: &Boundary<D>) -> bool {
    /// The mean's spacing must be this many times less even, so that none of its own cases is doubted.
    const CONTRAST: f64 = 10.0;
    let own = unevenness(shape);
    own < procrustes_distance(&mean.points, &shape.points) && CONTRAST * own < unevenness(mean)
}

/// Why the points of these boundaries, which have one layout, do not correspond; none if they do.
pub(super) fn disagreement<const D: usize>(cases: &dyn Cases<D>) -> Result<Option<String>> {
    // Points that do not correspond have no meaningful mean, so they are first compared with a typical case.
    let sample = Sample::of(cases)?;
    let sets: Vec<_> = sample.shapes.iter().map(|shape| &shape.points[..]).collect();
    let mean = sample.shapes[0].with_points(procrustes_mean(&sets, Alignment::Similarity));
    let variation = median(sets.iter().map(|set| procrustes_distance(&mean.points, set)));
    let differs_from = |reference: usize| {
        let aligner = Aligner::new(sample.shapes[reference].clone().into_owned(), Alignment::Similarity);
        let others = (0..sample.shapes.len()).into_par_iter().filter(|&other| other != reference);
        median(others.map(|other| mismatch(&aligner, &sample.shapes[other])).collect::<Vec<_>>().into_iter())
            > CorrespondenceParameters::default().most_median_mismatch
    };
    // That case may itself be the one whose points are out of order, so a second is tried.
    if differs_from(0) && differs_from(1) {
        return Ok(Some("the shapes have equal point counts, but their points do not match up".into()));
    }
    let aligner = Aligner::new(mean, Alignment::Similarity);
    let corresponds = for_each_silently(cases, |_, shape| Ok(points_correspond(&aligner, shape)))?;
    let odd: Vec<_> = (0..cases.count()).filter(|&i| !corresponds[i]).map(|i| cases.id(i)).collect();
    if !odd.is_empty() {
        return Ok(Some(format!("the points of {} do not match up with the others'", some_of(&odd))));
    }
    let is_even = variation > LEAST_VARIATION
        && median(sample.shapes.iter().map(|shape| unevenness(shape))) < variation;
    Ok(is_even.then(|| "the points are only spaced evenly along the outlines".into()))
}

/// Refuses bare points that are in no common order. With no boundary, there is nothing to find their
/// correspondence by.
pub(super) fn require_common_order<const D: usize>(cases: &dyn Cases<D>) -> Result<()> {
    /// Clouds of points in no order lie 1.1 to 1.4 radii apart. With fewer points they may match by chance.
    const UNRELATED: f64 = 0.9;
    const FEWEST_IN_CLOUD: usize = 20;

    let sets = for_each_silently(cases, |_, shape| Ok(shape.points.clone()))?;
    // Two kinds of object may take turns, so each case has two chances.
    let nearest = |near: &[Vec<Vector<D>>]| {
        near[1..].iter().map(|other| distance_of_either_hand(&near[0], other)).fold(f64::INFINITY, f64::min)
    };
    if sets[0].len() < FEWEST_IN_CLOUD || median(sets.windows(sets.len().min(3)).map(nearest)) <= UNRELATED {
        return Ok(());
    }
    Err(Error::Invalid(message!(
        "the cases have as many points, but in no common order, so they are not landmarks; give meshes or masks, \
         whose correspondence can be found, or overrule this with ",
        Setting::Correspondence.to("given")
    )))
}

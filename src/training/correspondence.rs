//! Whether the points of shapes correspond as they are given.

use rayon::prelude::*;

use super::Cases;
use super::cases::peek;
use super::sample::Sample;
use crate::align::{Aligner, centroid_size, procrustes_mean, procrustes_pose};
use crate::geometry::{Alignment, Boundary, rotation_angle};
use crate::median::median;
use crate::{Result, some_of};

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

/// How much worse a shape's points align it with a template than its boundary does. Near one if the
/// points correspond, and above [`MOST_MISMATCH`] if they plainly do not.
pub(super) fn mismatch<const D: usize>(aligner: &Aligner<D>, shape: &Boundary<D>) -> f64 {
    let template = &aligner.template().points;
    let pose = procrustes_pose(template, &shape.points, Alignment::Similarity);
    // All in radii. The allowance keeps nearly identical shapes from giving ratios of noise.
    let best = aligner.explore(shape).best.residual + 0.01;
    let apart: f64 =
        template.iter().zip(&shape.points).map(|(p, q)| (pose.apply(p) - q).norm_squared()).sum();
    // Points that correspond also move along the boundary, but by no more than a few times as far.
    let sliding = apart.sqrt() / centroid_size(&shape.points) / (3.5 * best + 0.02);
    // Some chance rotation always fits a round shape better, so points that leave it upright are believed.
    let upright = rotation_angle(&pose.rotation()) < 0.3;
    sliding.max(if upright { 0.0 } else { aligner.residual(shape, &pose) / best })
}

pub(super) const MOST_MISMATCH: f64 = 2.0;

/// Why the points of these boundaries, which have one layout, do not correspond; none if they do.
pub(super) fn objection<const D: usize>(cases: &dyn Cases<D>) -> Result<Option<String>> {
    // Points that do not correspond have no meaningful mean, so a typical case is the first judge.
    let sample = Sample::of(cases)?;
    let condemns = |judge: usize| {
        let aligner = Aligner::new(sample.shapes[judge].clone().into_owned(), Alignment::Similarity);
        let others = (0..sample.shapes.len()).into_par_iter().filter(|&other| other != judge);
        median(others.map(|other| mismatch(&aligner, &sample.shapes[other])).collect::<Vec<_>>().into_iter())
            > 1.4
    };
    // The first judge may be the odd one itself.
    if condemns(0) && condemns(1) {
        return Ok(Some("the shapes have equal point counts, but their points do not match up".into()));
    }
    let sets: Vec<_> = sample.shapes.iter().map(|shape| &shape.points[..]).collect();
    let mean = sample.shapes[0].with_points(procrustes_mean(&sets, Alignment::Similarity));
    let aligner = Aligner::new(mean, Alignment::Similarity);
    let mismatches = peek(cases, |_, shape| Ok(mismatch(&aligner, shape)))?;
    let odd: Vec<_> =
        (0..cases.count()).filter(|&i| mismatches[i] > MOST_MISMATCH).map(|i| cases.id(i)).collect();
    Ok((!odd.is_empty()).then(|| format!("the points of {} do not match up with the others'", some_of(&odd))))
}

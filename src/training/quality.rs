use rayon::prelude::*;
use serde::Serialize;

use super::cases::for_each;
use super::habits::scores;
use super::{Built, Cases, Representation};
use crate::align::{Aligner, Matcher, centroid_size, procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Bvh, Pose};
use crate::median::{fence, median};
use crate::{Progress, Result};

/// How well a model holds one of its training cases, and how the case stands among the others.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// The case's place among the cases.
    pub index: usize,
    /// Its volume or area; zero for bare landmarks.
    pub size: f64,
    /// The root mean square distance between it and its encoding, in its own units.
    pub residual: f64,
    /// How many rays found no boundary.
    pub missed_rays: usize,
    /// How many cells of its encoding are folded over.
    pub folded_cells: usize,
    /// How far its features are from the mean, over the root mean square for all cases.
    pub oddness: f64,
    /// The number of holes through it.
    pub handles: usize,
    /// Whether its oddness or its residual lies far beyond the other cases'.
    pub outlier: bool,
    /// Whether its mirror image is much more like the other cases than it is.
    pub mirrored: bool,
    /// Its weight on each mode, in standard deviations.
    pub scores: Vec<f64>,
}

impl<const D: usize, R: Representation<D>> Built<D, R> {
    /// The quality of each of the cases that the model was built from, worst first: the mirrored, then
    /// the outliers, then by residual.
    ///
    /// # Errors
    /// If a case can no longer be read.
    #[inline(never)]
    pub fn quality(&self, cases: &dyn Cases<D>, progress: &dyn Progress) -> Result<Vec<Quality>> {
        let model = &self.model.shape;
        let (indexed, scores) = (Bvh::single_precision(model.mean().clone()), scores(model, &self.encodings));
        let mut rows = for_each(cases, "Checking the cases", progress, |index, shape| {
            let encoding = &self.encodings[index];
            let decoded = model.mean().with_points(self.model.encoder.decode(&encoding.features));
            let offset: f64 =
                encoding.features.iter().zip(&model.pca.mean).map(|(x, mean)| (x - mean).powi(2)).sum();
            let residual = || {
                let (target, points) =
                    (Bvh::single_precision(shape.clone()), encoding.pose.apply_all(&decoded.points));
                Matcher::sampled(&indexed, &target, 500).rms_gap(&points)
            };
            Ok(Quality {
                index,
                size: shape.size(),
                residual: if shape.is_bare() { 0.0 } else { residual() },
                missed_rays: encoding.missed_rays,
                folded_cells: decoded.folded_cells(model.mean()),
                oddness: if model.modes() == 0 { 0.0 } else { (offset / model.total_variance()).sqrt() },
                handles: shape.handles(),
                outlier: false,
                mirrored: false,
                scores: scores.row(index).iter().copied().collect(),
            })
        })?;

        let radius = radius(&model.mean().points);
        let relative = |row: &Quality| row.residual / (radius * self.encodings[row.index].pose.scale());
        // Differences of under a hundredth of the radius make no outlier, however uniform the rest is.
        let least_oddness =
            0.01 * radius * (model.mean().points.len() as f64 / model.total_variance()).sqrt();
        let most_oddness = fence(rows.iter().map(|row| row.oddness)).max(least_oddness);
        let most_residual = fence(rows.iter().map(relative)).max(0.01);
        for row in &mut rows {
            row.outlier = row.oddness > most_oddness || relative(row) > most_residual;
        }
        for index in mirrored(cases, &rows)? {
            rows[index].mirrored = true;
        }
        // Given points have no residual but rounding, which must not decide the order.
        let badness = |row: &Quality| (row.mirrored, row.outlier, relative(row).max(1e-9), row.oddness);
        rows.sort_by(|a, b| badness(b).partial_cmp(&badness(a)).unwrap_or(std::cmp::Ordering::Equal));
        Ok(rows)
    }
}

/// The cases of the rarer hand, if there are two.
///
/// Each is held against a typical case and not against the mean, which has no hand if half are mirrored.
fn mirrored<const D: usize>(cases: &dyn Cases<D>, rows: &[Quality]) -> Result<Vec<usize>> {
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by(|&a, &b| rows[a].oddness.total_cmp(&rows[b].oddness));
    let typical = cases.shape(order[0])?;
    let typical = typical.with_points(typical.points.clone());
    let hands = [typical.transformed(&Pose::mirror()), typical];
    let aligners =
        (!hands[0].is_bare()).then(|| hands.clone().map(|hand| Aligner::new(hand, Alignment::Similarity)));
    let residuals = |shape: &Boundary<D>| match &aligners {
        Some(aligners) => Aligner::residuals(aligners, shape),
        None => hands.each_ref().map(|hand| {
            let aligned =
                procrustes_pose(&shape.points, &hand.points, Alignment::Similarity).apply_all(&shape.points);
            let squares: f64 = aligned.iter().zip(&hand.points).map(|(p, q)| (p - q).norm_squared()).sum();
            squares.sqrt() / centroid_size(&hand.points)
        }),
    };
    // The logarithm of how much better a case fits when mirrored. The allowance discounts tiny residuals.
    let gains = |indices: &[usize]| {
        let gain = |&index: &usize| {
            let [mirrored, plain] = residuals(&*cases.shape(index)?);
            Ok(((plain + 0.01) / (mirrored + 0.01)).ln())
        };
        indices.par_iter().map(gain).collect::<Result<Vec<f64>>>()
    };

    // A mirrored case is odd unless it has much company, so a few tell whether to look at all.
    let (rest, oddest) = order[1..].split_at(order.len().saturating_sub(7));
    let few: Vec<usize> = rest.iter().step_by(rest.len().div_ceil(8).max(1)).chain(oddest).copied().collect();
    let first = gains(&few)?;
    // A shape that is its own mirror image gains or loses by chance alone.
    let handed = median(first.iter().map(|gain| gain.abs())) > 0.25;
    let least = if handed { 0.2 } else { 0.7 };

    if first.iter().all(|&gain| gain < least) {
        return Ok(Vec::new());
    }
    let all = gains(&order[1..])?;
    let hand = |sign: f64| {
        order[1..].iter().zip(&all).filter(move |(_, gain)| sign * **gain >= least).map(|pair| *pair.0)
    };
    let (other, same): (Vec<_>, Vec<_>) = (hand(1.0).collect(), hand(-1.0).chain([order[0]]).collect());
    Ok(if other.len() <= same.len() { other } else { same })
}

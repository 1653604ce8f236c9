use rayon::prelude::*;
use serde::Serialize;

use super::cases::for_each;
use super::pose_statistics::scores;
use super::{Built, Cases, Representation};
use crate::align::{Aligner, Matcher, centroid_size, procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Bvh, Pose};
use crate::median::{fence, median};
use crate::parameters::parameters;
use crate::{Progress, Result};

parameters! {
    struct QualityParameters {
        /// The samples of a case at which its residual is measured.
        samples: usize = 500,
        /// A difference of under this many radii makes no outlier, however uniform the other cases are.
        least_outlier: f64 = 0.01,
        /// Residuals of under this many radii are rounding, as with given points, and do not decide the order.
        rounding: f64 = 1e-9,
    }
}

/// How well a model represents one of its training cases, and how unusual the case is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// The case's index.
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
        let (model, tuned) = (&self.model.shape, QualityParameters::default());
        let (indexed, scores) = (Bvh::single_precision(model.mean().clone()), scores(model, &self.encodings));
        let mut rows = for_each(cases, "Checking the cases", progress, |index, shape| {
            let encoding = &self.encodings[index];
            let decoded = model.mean().with_points(self.model.encoder.decode(&encoding.features));
            let offset: f64 =
                encoding.features.iter().zip(&model.pca.mean).map(|(x, mean)| (x - mean).powi(2)).sum();
            let residual = || {
                let (target, points) =
                    (Bvh::single_precision(shape.clone()), encoding.pose.apply_all(&decoded.points));
                Matcher::sampled(&indexed, &target, tuned.samples).rms_gap(&points)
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
        let least_oddness =
            tuned.least_outlier * radius * (model.mean().points.len() as f64 / model.total_variance()).sqrt();
        let most_oddness = fence(rows.iter().map(|row| row.oddness)).max(least_oddness);
        let most_residual = fence(rows.iter().map(relative)).max(tuned.least_outlier);
        for row in &mut rows {
            row.outlier = row.oddness > most_oddness || relative(row) > most_residual;
        }
        for index in mirrored(cases, &rows)? {
            rows[index].mirrored = true;
        }
        let badness =
            |row: &Quality| (row.mirrored, row.outlier, relative(row).max(tuned.rounding), row.oddness);
        rows.sort_by(|a, b| badness(b).partial_cmp(&badness(a)).unwrap_or(std::cmp::Ordering::Equal));
        Ok(rows)
    }
}

parameters! {
    /// A case's gain is the logarithm of how many times better it fits a typical case once it is reflected.
    struct MirrorParameters {
        /// Added to both residuals, in radii, so that tiny ones give no large gain.
        allowance: f64 = 0.01,
        /// The first check takes this many of the cases that are furthest from the mean.
        furthest_cases: usize = 6,
        /// It also takes this many of the rest, evenly spaced.
        other_cases: usize = 8,
        /// Shapes count as asymmetric if the median size of their gains is over this.
        asymmetry: f64 = 0.25,
        /// The gain from which an asymmetric shape counts as mirrored.
        asymmetric_gain: f64 = 0.2,
        /// The same for a nearly symmetric shape, whose gain is mostly chance.
        symmetric_gain: f64 = 0.7,
    }
}

/// The cases that are mirror images of the majority, such as a few left bones among right ones.
///
/// Each is compared with a typical case and not with the mean, which is symmetric if half the cases are mirrored.
fn mirrored<const D: usize>(cases: &dyn Cases<D>, rows: &[Quality]) -> Result<Vec<usize>> {
    let tuned = MirrorParameters::default();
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
    let gains = |indices: &[usize]| {
        let gain = |&index: &usize| {
            let [mirrored, plain] = residuals(&*cases.shape(index)?);
            Ok(((plain + tuned.allowance) / (mirrored + tuned.allowance)).ln())
        };
        indices.par_iter().map(gain).collect::<Result<Vec<f64>>>()
    };

    // Mirrored cases are either far from the mean or numerous, so a few cases show whether all need checking.
    let (rest, oddest) = order[1..].split_at((order.len() - 1).saturating_sub(tuned.furthest_cases));
    let few: Vec<usize> =
        rest.iter().step_by(rest.len().div_ceil(tuned.other_cases).max(1)).chain(oddest).copied().collect();
    let first = gains(&few)?;
    let is_asymmetric = median(first.iter().map(|gain| gain.abs())) > tuned.asymmetry;
    let least = if is_asymmetric { tuned.asymmetric_gain } else { tuned.symmetric_gain };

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

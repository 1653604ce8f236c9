//! Missing landmarks, estimated from a specimen's others and from how the other specimens vary.
//!
//! The estimate is the mean of a Gaussian, given the known points. Its covariance is that of the sample, which makes
//! it a regression, blended with that of a thin-plate spline, which stands in where the sample is small.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, MatRef, Side};
use rayon::prelude::*;

use super::thin_plate::covariances;
use super::{centroid_size, procrustes_gap, procrustes_pose};
use crate::geometry::{Alignment, Pose, Vector, centroid};
use crate::parameters::parameters;
use crate::{Error, Result, checkpoint, memory};

parameters! {
    struct EstimationParameters {
        /// The spline counts for as much as this many specimens. On six sets of 20 to 70 with points hidden at random, 40
        /// to 80 did best, and missed by 0.7 of what the spline alone does.
        prior_cases: f64 = 80.0,
        /// The shares of its variance that are bending, an affine change, and each point's own.
        shares: [f64; 3] = [0.5, 0.3, 0.2],
        /// The variance of a change of pose, against all that of shape. It is large, since the known points do not
        /// show the pose of the whole.
        pose: f64 = 100.0,
        /// The rounds in which a first mean is made from the known points.
        mean_rounds: usize = 5,
        /// The rounds in which the covariance is learned from the estimates so far.
        rounds: usize = 2,
        /// A specimen is of the other hand if its mirror image leaves under this share of its distance from the mean.
        other_hand: f64 = 0.5,
    }
}

/// The places of the points that are NaN.
pub(crate) fn gaps<const D: usize>(points: &[Vector<D>]) -> Vec<usize> {
    (0..points.len()).filter(|&at| !points[at].sum().is_finite()).collect()
}

/// The pose, with a reflection if that is clearly better, that takes `points` to `mean` where both are known.
fn pose_by_known<const D: usize>(points: &[Vector<D>], mean: &[Vector<D>]) -> Option<Pose<D>> {
    let known = points.iter().zip(mean).filter(|(p, q)| (*p + *q).sum().is_finite());
    let (from, to): (Vec<_>, Vec<_>) = known.map(|(p, q)| (*p, *q)).unzip();
    if from.len() < 3 || centroid_size(&from) == 0.0 {
        return None;
    }
    let mirrored = Pose::mirror().apply_all(&from);
    let share = EstimationParameters::default().other_hand;
    Some(match from.len() > D + 1 && procrustes_gap(&mirrored, &to) < share * procrustes_gap(&from, &to) {
        true => Pose::mirror().then(&procrustes_pose(&mirrored, &to, Alignment::Similarity)),
        false => procrustes_pose(&from, &to, Alignment::Similarity),
    })
}

fn too_few() -> Error {
    Error::invalid("too few of its points are known to estimate the others")
}

/// A distribution of landmarks, which gives the missing ones of any specimen.
#[derive(Debug)]
pub(crate) struct Estimator {
    /// One point after another.
    mean: Vec<f64>,
    /// The inverse of the covariance.
    precision: Mat<f64>,
    /// The sample's share of the covariance.
    trust: f64,
}

impl Estimator {
    /// From the `mean` of so many `cases`, and columns whose outer products add up to their covariance.
    pub fn new<const D: usize>(mean: &[Vector<D>], factors: MatRef<f64>, cases: usize) -> Result<Self> {
        let (tuned, count, centre) = (EstimationParameters::default(), mean.len(), centroid(mean));
        let _claim = memory::claim_for::<f64>(4 * (count * D).pow(2))?;
        let size = centroid_size(mean);
        let total = factors.squared_norm_l2().max((1e-6 * size).powi(2));
        let trust = cases as f64 / (cases as f64 + tuned.prior_cases);
        let [bending, affine] = covariances(mean);
        let traces = [&bending, &affine].map(|part| part.diagonal().column_vector().sum().max(1e-6));
        let mut covariance = factors * factors.transpose() * trust;
        for (i, j) in (0..count).flat_map(|i| (0..count).map(move |j| (i, j))) {
            let parts =
                [bending[(i, j)] / traces[0], affine[(i, j)] / traces[1], f64::from(i == j) / count as f64];
            let smooth: f64 = parts.iter().zip(tuned.shares).map(|(part, share)| part * share).sum();
            let (p, q) = ((mean[i] - centre) / size, (mean[j] - centre) / size);
            for (a, b) in (0..D).flat_map(|a| (0..D).map(move |b| (a, b))) {
                // A shift and the turns, and then growth.
                let pose = f64::from(a == b) * (1.0 / count as f64 + p.dot(&q)) - p[b] * q[a] + p[a] * q[b];
                let own = f64::from(a == b) * (1.0 - trust) * smooth / D as f64;
                covariance[(i * D + a, j * D + b)] += total * (own + tuned.pose * pose);
            }
        }
        let precision = covariance.llt(Side::Lower).map_err(|_| too_few())?.inverse();
        Ok(Self { mean: mean.iter().flatten().copied().collect(), precision, trust })
    }

    /// Replaces each of `points` that is NaN. If the specimen is in the sample, its `own` factor is taken out of the
    /// covariance, or it would only be given its last estimate again.
    pub fn fill<const D: usize>(&self, points: &mut [Vector<D>], own: Option<Col<f64>>) -> Result<()> {
        let mean = Vec::from_iter(self.mean.as_chunks::<D>().0.iter().map(|&point| Vector::from(point)));
        let (missing, pose) = (gaps(points), pose_by_known(points, &mean).ok_or_else(too_few)?);
        let rows = Vec::from_iter(missing.iter().flat_map(|point| point * D..(point + 1) * D));
        let offsets = points.iter().zip(&mean).map(|(point, mean)| pose.apply(point) - mean);
        let known =
            Col::from_iter(offsets.flat_map(|by| by.data.0[0]).map(|x| if x.is_finite() { x } else { 0.0 }));
        let mut columns = Mat::from_fn(known.nrows(), rows.len(), |i, j| self.precision[(i, rows[j])]);
        if let Some(own) = own {
            // By Sherman and Morrison's formula.
            let along = &self.precision * &own;
            let gain = self.trust / (1.0 - self.trust * (own.transpose() * &along));
            columns += Mat::from_fn(known.nrows(), rows.len(), |i, j| gain * along[i] * along[rows[j]]);
        }
        let system = Mat::from_fn(rows.len(), rows.len(), |i, j| columns[(rows[i], j)]);
        let moves = system.llt(Side::Lower).map_err(|_| too_few())?.solve(columns.transpose() * &known);
        let back = pose.inverse();
        for (at, &point) in missing.iter().enumerate() {
            points[point] = back.apply(&(mean[point] - Vector::from_fn(|k, _| moves[at * D + k])));
        }
        Ok(())
    }
}

/// Each of some `sets` of corresponding points, with those that are NaN estimated, or why that cannot be done.
///
/// # Errors
/// If some point is known in no set that can be aligned, or memory is short.
pub(crate) fn estimate_missing<const D: usize>(sets: &[&[Vector<D>]]) -> Result<Vec<Result<Vec<Vector<D>>>>> {
    let tuned = EstimationParameters::default();
    let mut mean = sets.iter().min_by_key(|set| gaps(set).len()).map_or_else(Vec::new, |set| set.to_vec());
    for _ in 0..tuned.mean_rounds {
        let mut sums = vec![(Vector::<D>::zeros(), 0.0); mean.len()];
        for aligned in sets.iter().filter_map(|set| Some(pose_by_known(set, &mean)?.apply_all(set))) {
            let known = sums.iter_mut().zip(aligned).filter(|(_, point)| point.sum().is_finite());
            known.for_each(|(sum, point)| *sum = (sum.0 + point, sum.1 + 1.0));
        }
        mean = sums.into_iter().map(|(sum, count)| sum / count).collect();
    }
    if let Some(point) = gaps(&mean).first() {
        let cause = "is missing in every specimen, so it cannot be estimated; leave it out of them all";
        return Err(Error::invalid(format!("point {} {cause}", point + 1)));
    }
    let mut factors = Mat::zeros(mean.len() * D, sets.len());
    let mut filled: Vec<Result<Vec<Vector<D>>>> = Vec::new();
    for round in 0..=tuned.rounds {
        if round > 0 {
            let aligned = |set: &Result<Vec<_>>| {
                let own = set.as_ref().ok().and_then(|set| Some(pose_by_known(set, &mean)?.apply_all(set)));
                own.unwrap_or_else(|| mean.clone())
            };
            let (aligned, count) = (Vec::from_iter(filled.iter().map(aligned)), sets.len() as f64);
            mean = (0..mean.len())
                .map(|at| aligned.iter().map(|set| set[at]).sum::<Vector<D>>() / count)
                .collect();
            let offset = |row: usize, set: usize| aligned[set][row / D][row % D] - mean[row / D][row % D];
            factors = Mat::from_fn(mean.len() * D, sets.len(), offset) / count.sqrt();
        }
        let estimator = Estimator::new(&mean, factors.as_ref(), if round == 0 { 0 } else { sets.len() })?;
        let fill = |(at, set): (usize, &&[Vector<D>])| {
            let mut points = set.to_vec();
            if !gaps(set).is_empty() {
                estimator.fill(&mut points, Some(factors.col(at).to_owned()))?;
            }
            Ok(points)
        };
        filled = sets.par_iter().enumerate().map(fill).collect();
        checkpoint()?;
    }
    Ok(filled)
}

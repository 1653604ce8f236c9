//! The Hausdorff distance, by branch and bound.

use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::directed::Directed;
use super::patch::Patch;
use crate::geometry::subdivide;

/// The largest distance from any point of the patches of `directed`, or `lower` if that is more.
pub(super) fn largest_distance<const D: usize>(directed: Directed<D>, mut lower: f64) -> f64 {
    // A peak takes some dozens of splits. Only a plateau, as where the boundaries coincide, uses them all,
    // and there the answer is already known.
    const MOST_SPLITS: usize = 5000;
    // The relative accuracy of the result.
    const TOLERANCE: f64 = 1e-11;
    let Directed { to, mut patches, side, .. } = directed;
    let (mut open, mut queued) = (BinaryHeap::new(), 0);
    for _ in 0..MOST_SPLITS {
        for (index, patch) in patches.iter().enumerate().skip(queued).filter(|(_, p)| p.may_exceed(lower)) {
            let own = patch.corner_distances(to, patch.nearest).map(OrderedFloat);
            open.push((own.into_iter().max(), index, own));
        }
        queued = patches.len();
        let matters = |upper: f64, lower: f64| upper > lower * (1.0 + TOLERANCE) + TOLERANCE * side;
        let Some((Some(upper), index, own)) = open.pop() else { break };
        if !matters(upper.0, lower) {
            break;
        }
        let (patch, mut upper) = (&patches[index], upper.0);
        for corner in &patch.corners {
            let other = to.nearest(corner, patch.nearest);
            lower = lower.max((other.point - corner).norm());
            if other.hint != patch.nearest && matters(upper, lower) {
                upper = upper.min(ridge_bound(&own.map(|x| x.0), &patch.corner_distances(to, other.hint)));
            }
        }
        if matters(upper, lower) {
            let Patch { corners, nearest, .. } = *patch;
            subdivide(&corners, 2, |corners| patches.push(Patch::new(corners, to, nearest)));
        }
    }
    lower
}

/// An upper bound on the distance from a patch to the nearer of two cells, from its corners' distances to each.
///
/// Any weighted mean of the two distances is convex, so it peaks at a corner, and it is no less than the smaller.
/// The best weights give a tight bound on the ridge between the cells, where either alone would need many splits.
fn ridge_bound<const D: usize>(a: &[f64; D], b: &[f64; D]) -> f64 {
    let peak = |weight: f64| (0..D).map(|k| a[k] + weight * (b[k] - a[k])).fold(0.0, f64::max);
    let crossing = |i: usize, j: usize| (a[i] - a[j]) / (a[i] - a[j] + b[j] - b[i]);
    let weights = (0..D).map(|k| crossing(k, (k + 1) % D)).filter(|weight| (0.0..1.0).contains(weight));
    weights.map(peak).fold(peak(1.0), f64::min)
}

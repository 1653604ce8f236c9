//! The Hausdorff distance, by branch and bound.

use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::patch::Patch;
use super::survey::Survey;
use crate::geometry::subdivide;

/// The largest distance from any point of a survey's patches, or `lower` if that is more.
pub(super) fn farthest<const D: usize>(survey: Survey<D>, mut lower: f64) -> f64 {
    // A peak takes some dozens of splits. Only a plateau, as where the boundaries coincide, uses them all,
    // and there the answer is already known.
    const MOST_SPLITS: usize = 5000;
    let Survey { to, mut patches, side, .. } = survey;
    let (mut open, mut queued) = (BinaryHeap::new(), 0);
    for _ in 0..MOST_SPLITS {
        for (index, patch) in patches.iter().enumerate().skip(queued).filter(|(_, p)| p.may_exceed(lower)) {
            let own = patch.corner_distances(to, patch.nearest).map(OrderedFloat);
            open.push((own.into_iter().max(), index, own));
        }
        queued = patches.len();
        let matters = |upper: f64, lower: f64| upper > lower * (1.0 + 1e-11) + 1e-11 * side;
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

/// The most that the nearer of two cells can be from a patch whose corners are `a` and `b` from them.
///
/// Any mix of the two distances is convex, and no less than the smaller. The best mix follows a ridge between
/// the cells closely, where each alone would need ever more and smaller patches.
fn ridge_bound<const D: usize>(a: &[f64; D], b: &[f64; D]) -> f64 {
    let peak = |share: f64| (0..D).map(|k| a[k] + share * (b[k] - a[k])).fold(0.0, f64::max);
    let crossing = |i: usize, j: usize| (a[i] - a[j]) / (a[i] - a[j] + b[j] - b[i]);
    let shares = (0..D).map(|k| crossing(k, (k + 1) % D)).filter(|share| (0.0..1.0).contains(share));
    shares.map(peak).fold(peak(1.0), f64::min)
}

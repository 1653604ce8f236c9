//! A bump or a pit that has slid further than its own width. Closest points would flatten it and grow another.

use super::{Observation, rms_gap};
use crate::geometry::{Vector, unit};
use crate::parameters::parameters;

parameters! {
    struct BumpParameters {
        /// A bump is at least this many times as high as the root mean square gap.
        least_height: f64 = 4.5,
        /// Two are the same if they are within this many radii,
        farthest_slide: f64 = 0.9,
        /// neither is over this many times as high as the other,
        height_ratio: f64 = 2.0,
        /// and the cosine between their directions is over this.
        bump_cosine: f64 = 0.5,
        /// The weight of their match, where the boundaries' have two.
        bump_weight: f64 = 0.1,
    }
}

/// The observation that takes the highest bump of a moving boundary of this `radius` to the target's, if each has one
/// that the other lacks at that place. `matches` are those of the moving boundary's `points`, and then as many of the
/// target's.
pub(super) fn slid_bump<const D: usize>(
    points: &[Vector<D>],
    matches: &[Observation<D>],
    radius: f64,
) -> Option<Observation<D>> {
    let BumpParameters { least_height, farthest_slide, height_ratio, bump_cosine, bump_weight } =
        Default::default();
    let (forward, backward) = matches.split_at(matches.len() / 2);
    let by_gap =
        |a: &&Observation<D>, b: &&Observation<D>| a.gap(points).norm().total_cmp(&b.gap(points).norm());
    let (own, other) = (forward.iter().max_by(by_gap)?, backward.iter().max_by(by_gap)?);
    let rises = [-own.gap(points), other.gap(points)];
    let (low, high) = (rises[0].norm().min(rises[1].norm()), rises[0].norm().max(rises[1].norm()));
    let is_same = low > least_height * rms_gap(points, matches)
        && high < height_ratio * low
        && unit(rises[0]).dot(&unit(rises[1])) > bump_cosine
        && (other.target - own.position(points)).norm() < farthest_slide * radius;
    is_same.then_some(Observation { target: other.target, normal: None, weight: bump_weight, ..*own })
}

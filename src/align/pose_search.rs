//! The similarities that may take one set of oriented samples onto another, by ICP from many starts. Both sets
//! are in their own frames.

use super::Motion;
use super::rotation_search::starts;
use super::sample_index::Pair;
use super::samples::{Facing, OrientedSamples, first_of};
use crate::geometry::{Alignment, Pose, Vector, rotation_angle};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii.
    pub(super) struct PoseSearchParameters {
        /// The samples of each shape in the first round, which all starts take, and in the second.
        first_samples: usize = 48,
        second_samples: usize = 192,
        /// The steps in each.
        first_steps: usize = 4,
        second_steps: usize = 8,
        /// The poses of each hand that are left after each.
        first_kept: usize = 10,
        second_kept: usize = 4,
        /// Rotations that are closer, in radians, count as one.
        distinct_angle: f64 = 0.3,
        /// A pose is dropped if its misfit is this many times the best one's.
        worst_ratio: f64 = 1.6,
        /// A match that is this far apart has half the weight.
        reach: f64 = 0.3,
        /// How far the scale may go from that of equal radii, as a factor. A shape that shrinks fits anywhere.
        most_scaling: f64 = 1.4,
        /// In a misfit, the distance that a unit difference of normals counts as.
        misfit_normal_weight: f64 = 0.15,
        /// In a misfit, the share of a match's squared length that counts beside its part along the normal.
        misfit_sliding: f64 = 0.1,
    }
}

/// A similarity between two shapes' own frames, which may reflect.
#[derive(Clone, Copy)]
pub(super) struct Placement<const D: usize> {
    pub pose: Pose<D>,
    /// 1, or -1 if the two shapes' normals are on opposite sides.
    pub side: f64,
}

/// The root mean square disagreement of matched samples in position and normal. Past a rim only the distance
/// counts, and little, so that trimming costs less than a wrong fit does, but sliding off is not free.
pub(super) fn misfit<'a, const D: usize>(pairs: impl ExactSizeIterator<Item = &'a Pair<D>>) -> f64 {
    let PoseSearchParameters { misfit_normal_weight, misfit_sliding, .. } = Default::default();
    let (count, mut known, mut within, mut sliding) = (pairs.len() as f64, 0.0, 0.0, 0.0);
    for pair in pairs {
        sliding += misfit_sliding * pair.offset.norm_squared();
        if !pair.is_beyond {
            within += pair.offset.dot(&pair.normal).powi(2) + misfit_normal_weight.powi(2) * pair.turn;
            known += 1.0;
        }
    }
    if known > 0.0 { (within / known + sliding / count).sqrt() } else { f64::INFINITY }
}

/// The sides that the normals of `from` may be on, beside those of `to`.
pub(super) fn sides<const D: usize>(from: &OrientedSamples<D>, to: &OrientedSamples<D>) -> &'static [f64] {
    match [from.facing, to.facing] {
        [Facing::Unknown, _] | [_, Facing::Unknown] | [Facing::Outward, Facing::Outward] => &[1.0],
        _ => &[1.0, -1.0],
    }
}

/// The likeliest few distinct placements of `from` on `to`. There is at least one. `hand` is the identity or a
/// reflection, which each of them includes.
pub(super) fn placements<const D: usize>(
    from: &OrientedSamples<D>,
    to: &OrientedSamples<D>,
    hand: &Pose<D>,
) -> Vec<Placement<D>> {
    let parameters = PoseSearchParameters::default();
    let rounds = [
        (Alignment::Rigid, parameters.first_samples, parameters.first_steps, parameters.first_kept),
        (Alignment::Similarity, parameters.second_samples, parameters.second_steps, parameters.second_kept),
    ];
    let is_same = |a: &Placement<D>, b: &Placement<D>| {
        let between = a.pose.then(&b.pose.inverse());
        a.side == b.side && rotation_angle(&(between.linear / between.scale())) < parameters.distinct_angle
    };
    let poses =
        starts([from.spread, to.spread]).into_iter().map(|turn| Pose { linear: turn * hand.linear, ..*hand });
    let both_sides = |pose| sides(from, to).iter().map(move |&side| (0.0, Placement { pose, side }));
    let mut kept: Vec<_> = poses.flat_map(both_sides).collect();
    for (alignment, samples, steps, most) in rounds {
        let mut fits: Vec<_> =
            kept.drain(..).map(|(_, start)| icp(from, to, start, alignment, samples, steps)).collect();
        fits.sort_by(|a, b| a.0.total_cmp(&b.0));
        for fit in fits {
            if kept.len() < most && !kept.iter().any(|other| is_same(&other.1, &fit.1)) {
                kept.push(fit);
            }
        }
    }
    let worst = parameters.worst_ratio * kept[0].0;
    kept.into_iter().filter(|fit| fit.0.total_cmp(&worst).is_le()).map(|fit| fit.1).collect()
}

/// The reflections of its world that take `shape` most nearly onto itself.
pub(super) fn own_mirrors<const D: usize>(shape: &OrientedSamples<D>) -> Vec<Pose<D>> {
    let in_world = |placement: Placement<D>| shape.frame.inverse().then(&placement.pose).then(&shape.frame);
    placements(shape, shape, &Pose::mirror()).into_iter().map(in_world).collect()
}

/// The best placement near `pose`.
pub(super) fn placement_near<const D: usize>(
    from: &OrientedSamples<D>,
    to: &OrientedSamples<D>,
    pose: Pose<D>,
) -> Placement<D> {
    let PoseSearchParameters { second_samples, second_steps, .. } = Default::default();
    let fit =
        |&side| icp(from, to, Placement { pose, side }, Alignment::Similarity, second_samples, second_steps);
    sides(from, to).iter().map(fit).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a side").1
}

/// Point-to-plane ICP with matches in both directions. Returns the misfit before the last step, and the result.
fn icp<const D: usize>(
    from: &OrientedSamples<D>,
    to: &OrientedSamples<D>,
    Placement { mut pose, side }: Placement<D>,
    alignment: Alignment,
    samples: usize,
    steps: usize,
) -> (f64, Placement<D>) {
    let PoseSearchParameters { reach, most_scaling, .. } = Default::default();
    let is_oriented = from.facing != Facing::Unknown && to.facing != Facing::Unknown;
    let motion = Motion { alignment, turns: true, centre: Vector::zeros(), radius: 1.0 };
    let (first_scale, mut last) = (pose.scale(), f64::INFINITY);
    for _ in 0..steps {
        let (inverse, scale) = (pose.inverse(), pose.scale());
        let forward = first_of(&from.samples, samples).iter().map(|sample| {
            let moved = sample.moved(&pose, side / scale);
            (moved.point, to.coarse.pair(&to.samples, &moved, is_oriented))
        });
        let backward = first_of(&to.samples, samples).iter().map(|sample| {
            let pair = from.coarse.pair(&from.samples, &sample.moved(&inverse, side * scale), is_oriented);
            let (offset, normal) = (-(pose.linear * pair.offset), pose.linear * pair.normal / scale);
            (sample.point - offset, Pair { offset, normal, ..pair })
        });
        let pairs: Vec<_> = forward.chain(backward).collect();
        last = misfit(pairs.iter().map(|(_, pair)| pair));
        let planes = pairs
            .iter()
            .filter(|(_, pair)| !pair.is_beyond)
            .map(|(point, pair)| (*point, pair.normal, pair.normal.dot(&pair.offset), pair.weight(reach)));
        pose = pose.then(&motion.step(planes).0);
        let scaling = pose.scale() / first_scale;
        pose.linear *= scaling.clamp(most_scaling.recip(), most_scaling) / scaling;
    }
    (last, Placement { pose, side })
}

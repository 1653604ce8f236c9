//! The correspondence of two open curves whose ends correspond, by dynamic programming in the square-root velocity
//! metric.

use super::{Carried, SpaceWarp, procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Pose, Vector, unit};
use crate::median::root_mean_square;
use crate::parameters::parameters;

parameters! {
    struct CurveParameters {
        /// The even steps that a curve is taken in.
        steps: usize = 300,
        /// A tangent is taken over this many steps either way, so that noise does not turn it.
        tangent_steps: usize = 5,
        /// The ends do not correspond if that leaves the curves this many radii apart under a similarity.
        most_deformation: f64 = 0.12,
        /// It must also leave them this many times as far as a warp that lets them slide.
        deformation_ratio: f64 = 2.0,
    }
}

/// The steps along the two curves that one move of a match may take.
const MOVES: [[usize; 2]; 7] = [[1, 1], [4, 5], [5, 4], [2, 3], [3, 2], [1, 2], [2, 1]];

/// An open curve, as points at even steps from one end to the other.
pub(crate) struct Curve<const D: usize>(Vec<Vector<D>>);

/// Landmarks that were carried along a curve.
pub(super) struct CurveMatch<const D: usize> {
    pub carried: Vec<Carried<D>>,
    /// How far the match is from a similarity, as a root mean square in the target's units.
    pub deformation: f64,
}

impl<const D: usize> Curve<D> {
    /// That of a `shape` which is one open curve through its points in their order.
    pub fn of(shape: &Boundary<D>) -> Option<Self> {
        let points = &shape.points;
        if D != 2
            || shape.cells.len() + 1 != points.len()
            || shape.cells.iter().any(|c| c[0].abs_diff(c[1]) != 1)
        {
            return None;
        }
        let mut lengths = vec![0.0];
        points.array_windows().for_each(|[a, b]| lengths.push(lengths[lengths.len() - 1] + (b - a).norm()));
        let steps = CurveParameters::default().steps;
        let place = |step: usize| {
            let length = lengths[points.len() - 1] * step as f64 / steps as f64;
            let to = lengths.partition_point(|&own| own < length).clamp(1, points.len() - 1);
            let share = (length - lengths[to - 1]) / (lengths[to] - lengths[to - 1]).max(f64::MIN_POSITIVE);
            points[to - 1].lerp(&points[to], share.min(1.0))
        };
        Some(Self((0..=steps).map(place).collect()))
    }

    /// Carries `landmarks` to a `target`, in the hand and the direction of a `warp` onto it. A warp of space alone
    /// slides along a curve wherever its bend changes little. There is no match if one of them was cut short.
    pub(super) fn carry(
        &self,
        landmarks: &[Vector<D>],
        target: &Self,
        warp: &SpaceWarp<D>,
    ) -> Option<CurveMatch<D>> {
        let CurveParameters { most_deformation, deformation_ratio, .. } = Default::default();
        let (warped, mut there) = (warp.apply_all(&self.0), target.0.clone());
        if distance(&warped, there.iter().rev()) < distance(&warped, there.iter()) {
            there.reverse();
        }
        let hand = if warp.is_reflected() { Pose::mirror() } else { Pose::identity() };
        let here = hand.apply_all(&self.0);
        let onto = |there: &[Vector<D>]| hand.then(&procrustes_pose(&here, there, Alignment::Similarity));
        let matched = matching(&onto(&there).apply_all(&self.0), &there);
        let pose = onto(&matched);
        let deformation = distance(&pose.apply_all(&self.0), matched.iter());
        let carry = |landmark: &Vector<D>| {
            let gap = |&at: &usize| (self.0[at] - landmark).norm();
            let at = (0..self.0.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).expect("a curve has points");
            Carried {
                point: matched[at] + pose.linear * (landmark - self.0[at]),
                misfit: 0.0,
                is_beyond: false,
            }
        };
        (deformation < (most_deformation * radius(&there)).max(deformation_ratio * warp.deformation))
            .then(|| CurveMatch { carried: landmarks.iter().map(carry).collect(), deformation })
    }
}

fn distance<'a, const D: usize>(a: &[Vector<D>], b: impl ExactSizeIterator<Item = &'a Vector<D>>) -> f64 {
    root_mean_square(a.iter().zip(b).map(|(a, b)| (a - b).norm()))
}

/// For each point of `from`, its place on `to`, which has as many: the match from end to end under which the
/// tangents agree best, with the least stretching.
fn matching<const D: usize>(from: &[Vector<D>], to: &[Vector<D>]) -> Vec<Vector<D>> {
    let (count, span) = (from.len(), CurveParameters::default().tangent_steps);
    let [here, there] = [from, to].map(|points| {
        let tangent = |at: usize| unit(points[(at + span).min(count - 1)] - points[at.saturating_sub(span)]);
        Vec::from_iter((0..count).map(tangent))
    });
    // For each pair of points, the best score up to there, and the move that ends it.
    let mut best = vec![(f64::NEG_INFINITY, MOVES[0]); count * count];
    best[0].0 = 0.0;
    for (i, j) in (1..count).flat_map(|i| (1..count).map(move |j| (i, j))) {
        for [a, b] in MOVES.into_iter().filter(|&[a, b]| a <= i && b <= j) {
            let agreement = 0.5 * (here[i].dot(&there[j]) + here[i - a].dot(&there[j - b]));
            let score = best[(i - a) * count + j - b].0 + agreement * ((a * b) as f64).sqrt();
            if score > best[i * count + j].0 {
                best[i * count + j] = (score, [a, b]);
            }
        }
    }
    let (mut matched, mut i, mut j) = (vec![to[0]; count], count - 1, count - 1);
    while i > 0 && j > 0 {
        let [a, b] = best[i * count + j].1;
        (0..a).for_each(|back| matched[i - back] = to[j].lerp(&to[j - b], back as f64 / a as f64));
        (i, j) = (i - a, j - b);
    }
    matched
}

//! The curves that TPS and Slicer files trace after their landmarks, as semilandmarks.

use super::Shape;
use super::census::commonest;
use super::member::Member;
use crate::align::{distance_of_either_hand, gaps};
use crate::geometry::Vector;
use crate::median::median;
use crate::training::TracedCurve;
use crate::{Error, Finding, Result};

/// The pieces that the spline between two traced points is cut into, to measure its length.
const PIECES: usize = 8;
/// A curve was traced backwards if reversing it leaves under this share of the distance from another specimen.
const REVERSED: f64 = 0.7;

/// So many points, evenly spaced along a cubic spline through the `traced` ones. Straight lines between those would
/// cut the corners, and more so where they are few.
fn resampled<const D: usize>(
    traced: &[Vector<D>],
    TracedCurve { points, closed }: TracedCurve,
) -> Vec<Vector<D>> {
    let mut knots = traced.to_vec();
    knots.extend(closed.then_some(traced[0]));
    knots.dedup();
    let last = knots.len() - 1;
    if last == 0 {
        return vec![knots[0]; points];
    }
    let chord = |at: usize| knots[at + 1] - knots[at];
    // That of the parabola through a knot and its neighbours.
    let tangent = |at: usize| {
        let [a, b] = match at {
            _ if 0 < at && at < last => [at - 1, at],
            _ if closed => [last - 1, 0],
            _ => [at.min(last - 1); 2],
        }
        .map(chord);
        (a.normalize() * b.norm() + b.normalize() * a.norm()) / (a.norm() + b.norm())
    };
    let on_spline = |step: usize| {
        let (at, t) = (step / PIECES, (step % PIECES) as f64 / PIECES as f64);
        let bend = (tangent(at) * (1.0 - t) - tangent(at + 1) * t) * (chord(at).norm() * t * (1.0 - t));
        knots[at] + chord(at) * (t * t * (3.0 - 2.0 * t)) + bend
    };
    let fine = Vec::from_iter((0..last * PIECES).map(on_spline).chain([knots[last]]));
    let mut lengths = vec![0.0];
    fine.windows(2).for_each(|ends| lengths.push(lengths[lengths.len() - 1] + (ends[1] - ends[0]).norm()));
    let place = |point: usize| {
        let length = lengths[fine.len() - 1] * point as f64 / (points - usize::from(!closed)) as f64;
        let end = lengths.partition_point(|&own| own < length).clamp(1, fine.len() - 1);
        fine[end - 1].lerp(&fine[end], (length - lengths[end - 1]) / (lengths[end] - lengths[end - 1]))
    };
    (0..points).map(place).collect()
}

/// Where each of some `curves` starts, among so many `points` of which they are the last.
fn starts(curves: &[TracedCurve], points: usize) -> impl Iterator<Item = (usize, TracedCurve)> {
    let first = points - curves.iter().map(|curve| curve.points).sum::<usize>();
    curves.iter().scan(first, |start, &curve| Some((std::mem::replace(start, *start + curve.points), curve)))
}

/// The sliders of `curves`. An open one's ends stay, and so does a closed one's start.
pub(super) fn sliders(curves: &[TracedCurve], points: usize) -> Vec<[usize; 3]> {
    let of_curve = |(start, TracedCurve { points, closed }): (usize, TracedCurve)| {
        (1..points - usize::from(!closed)).map(move |at| [at - 1, at, (at + 1) % points].map(|at| start + at))
    };
    starts(curves, points).flat_map(of_curve).collect()
}

impl<const D: usize> Shape<D> {
    /// Gives each of its curves the `wanted` number of points. A curve that lacks a point becomes missing as a whole.
    /// Points with no curves are left as they are.
    pub(super) fn resample_curves(&mut self, wanted: &[TracedCurve]) -> Result<()> {
        let (points, tags) = (&mut self.boundary.points, &mut self.point_tags);
        if tags.curves.is_empty() || wanted.is_empty() {
            return Ok(());
        }
        if tags.curves.len() != wanted.len() {
            let (own, usual) = (tags.curves.len(), wanted.len());
            return Err(Error::invalid(format!(
                "the number of its curves is {own}, where {usual} are needed"
            )));
        }
        let all = Vec::from_iter(starts(&tags.curves, points.len()));
        let traced = points.split_off(all[0].0);
        tags.names.truncate(points.len());
        tags.codes.truncate(points.len());
        let is_named = !tags.names.is_empty();
        for (((start, own), &curve), number) in all.iter().zip(wanted).zip(1..) {
            let own = &traced[start - all[0].0..][..own.points];
            points.extend(match own.is_empty() || !gaps(own).is_empty() {
                true => vec![Vector::repeat(f64::NAN); curve.points],
                false => resampled(own, curve),
            });
            tags.names
                .extend((1..=curve.points).filter(|_| is_named).map(|at| format!("curve{number}_{at}")));
        }
        tags.curves = wanted.to_vec();
        Ok(())
    }

    /// Leaves out its curves, if it has just so many `landmarks` without them.
    pub(super) fn drop_curves_beyond(&mut self, landmarks: usize) {
        let (points, tags) = (&mut self.boundary.points, &mut self.point_tags);
        if starts(&tags.curves, points.len()).next().is_some_and(|(first, _)| first == landmarks) {
            points.truncate(landmarks);
            tags.names.truncate(landmarks);
            tags.codes.truncate(landmarks);
            tags.curves.clear();
        }
    }

    /// The places of its curves that run the other way than in the points that it should be `like`.
    fn backward_curves(&self, like: &[Vector<D>]) -> Vec<usize> {
        let (points, curves) = (&self.boundary.points, &self.point_tags.curves);
        if like.len() != points.len() || curves.is_empty() {
            return Vec::new();
        }
        let all = Vec::from_iter(starts(curves, points.len()));
        let is_known = |at: &usize| (points[*at] + like[*at]).sum().is_finite();
        let landmarks = Vec::from_iter((0..all[0].0).filter(is_known));
        let is_backward = |&curve: &usize| {
            let (start, own) = all[curve];
            let distance = |order: &[usize]| {
                let from = Vec::from_iter(landmarks.iter().chain(order).map(|&at| points[at]));
                let to = landmarks.iter().copied().chain(start..start + own.points).map(|at| like[at]);
                distance_of_either_hand(&from, &Vec::from_iter(to))
            };
            let onward = Vec::from_iter(start..start + own.points);
            let mut backward = onward.clone();
            backward[usize::from(own.closed)..].reverse();
            // A curve alone may be its own mirror image, so only landmarks can tell.
            landmarks.len() >= 2
                && onward.iter().all(is_known)
                && distance(&backward) < REVERSED * distance(&onward)
        };
        (0..all.len()).filter(is_backward).collect()
    }

    fn reverse_curves(&mut self, places: &[usize]) {
        let all = Vec::from_iter(starts(&self.point_tags.curves, self.boundary.points.len()));
        for &place in places {
            let (start, curve) = all[place];
            self.boundary.points[start + usize::from(curve.closed)..start + curve.points].reverse();
            self.findings.warnings.push(Finding::CurveReversed(place + 1));
        }
    }

    /// Reverses the curves that run the other way than in the points that it should be `like`.
    pub(super) fn orient_curves(&mut self, like: &[Vector<D>]) {
        self.reverse_curves(&self.backward_curves(like));
    }
}

/// Resamples each curve to the median number of its points, and gives those.
pub(super) fn resample_all<const D: usize>(
    members: &mut Vec<Member<D>>,
    faults: &mut Vec<Error>,
) -> Vec<TracedCurve> {
    let all = || members.iter().map(|member| &member.shape.point_tags.curves);
    let count = commonest(all().map(Vec::len)).unwrap_or(0);
    let usual = |at: usize| {
        let own = || all().filter(|curves| curves.len() == count).map(|curves| curves[at]);
        let points = (median(own().map(|curve| curve.points as f64)).round() as usize).max(2);
        TracedCurve { points, closed: commonest(own().map(|curve| curve.closed)) == Some(true) }
    };
    let curves = Vec::from_iter((0..count).map(usual));
    members.retain_mut(|Member { entry, shape, .. }| {
        shape.resample_curves(&curves).map_err(|error| faults.push(entry.context(error))).is_ok()
    });
    curves
}

/// Makes each curve run the way that it does in most cases.
pub(super) fn orient_all<const D: usize>(members: &mut [Member<D>], curves: usize) {
    let lists = members.iter().map(|member| &member.shape.boundary.points);
    let Some(like) = lists.min_by_key(|points| gaps(points).len()).filter(|_| curves > 0).cloned() else {
        return;
    };
    let backward = Vec::from_iter(members.iter().map(|member| member.shape.backward_curves(&like)));
    let is_usual =
        |curve: &usize| 2 * backward.iter().filter(|own| own.contains(curve)).count() > backward.len();
    let usual = Vec::from_iter((0..curves).filter(is_usual));
    for (member, own) in
        members.iter_mut().zip(&backward).filter(|(m, _)| m.shape.point_tags.curves.len() == curves)
    {
        let odd = (0..curves).filter(|curve| own.contains(curve) != usual.contains(curve));
        member.shape.reverse_curves(&Vec::from_iter(odd));
    }
}

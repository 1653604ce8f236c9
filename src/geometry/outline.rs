//! Telling the points of an outline from bare landmarks.

use super::{Boundary, Vector};
use crate::parameters::parameters;

parameters! {
    struct OutlineParameters {
        /// A loop of less than this share of the perimeter is a slip of the hand, and not a crossing.
        largest_slip: f64 = 0.1,
        /// A curve is open if the step back to its start is this many times its longest other step.
        opening: f64 = 2.0,
    }
}

/// Whether the last point only repeats the first.
pub fn ends_at_start<const D: usize>(points: &[Vector<D>]) -> bool {
    // Computed outlines come back to their start only up to rounding.
    matches!(points, [first, .., last]
        if points.iter().any(|p| (last - first).norm() < 1e-6 * (p - first).norm()))
}

/// Whether `points`, in their order, go once round an area.
///
/// They do not if the polygon crosses itself, small loops aside, or if it is an open curve.
pub fn traces_outline(points: &[Vector<2>]) -> bool {
    let OutlineParameters { largest_slip, opening } = Default::default();
    let closed = ends_at_start(points);
    let points = &points[..points.len() - usize::from(closed)];
    let count = points.len();
    if count < 3 {
        return false;
    }
    let ends = |i: usize| (points[i], points[(i + 1) % count]);
    let steps: Vec<f64> = (0..count).map(|i| (ends(i).1 - ends(i).0).norm()).collect();
    let perimeter: f64 = steps.iter().sum();
    let is_open = !closed && steps[..count - 1].iter().all(|step| steps[count - 1] > opening * step);
    if is_open || Boundary::outline(points.to_vec()).size() <= 1e-6 * perimeter * perimeter {
        return false;
    }

    // Sweeping along x pairs each segment only with those that overlap it there.
    let left = |i: usize| ends(i).0.x.min(ends(i).1.x);
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&i, &j| left(i).total_cmp(&left(j)));
    order.iter().enumerate().all(|(rank, &i)| {
        let (a, b) = ends(i);
        let mut overlapping = order[rank + 1..].iter().take_while(|&&j| left(j) <= a.x.max(b.x));
        overlapping.all(|&j| {
            let (c, d) = ends(j);
            let separates = |from: Vector<2>, to: Vector<2>, p: Vector<2>, q: Vector<2>| {
                (to - from).perp(&(p - from)) * (to - from).perp(&(q - from)) < 0.0
            };
            if !(separates(a, b, c, d) && separates(c, d, a, b)) {
                return true;
            }
            let along = steps[i.min(j) + 1..i.max(j)].iter().sum::<f64>() + 0.5 * (steps[i] + steps[j]);
            along.min(perimeter - along) < largest_slip * perimeter
        })
    })
}

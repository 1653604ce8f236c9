//! A smooth deformation of space that follows observations, so that neighbouring parts move together.

use crate::align::Observation;
use crate::geometry::{Boundary, Matrix, Vector};
use crate::image::Grid;

/// The field is blurred, so it falls short. A second fit takes up most of what the first left.
const ROUNDS: usize = 2;
/// The lattice has no more cells than this along an axis, which bounds its memory.
const MOST_CELLS: f64 = 64.0;

/// Moves `points` by a field of shifts on a lattice of this `spacing`. Each node's shift is the least-squares fit to the
/// `observations` around it, as in Lucas and Kanade's optical flow. `ridge` is the weight of no shift, as a share of the
/// observations' weight at a usual node.
pub(crate) fn follow<const D: usize>(
    points: &mut [Vector<D>],
    observations: &[Observation<D>],
    spacing: f64,
    ridge: f64,
) {
    (0..ROUNDS).for_each(|_| shift(points, observations, spacing, ridge));
}

fn shift<const D: usize>(
    points: &mut [Vector<D>],
    observations: &[Observation<D>],
    spacing: f64,
    ridge: f64,
) {
    let bounds @ [low, high] = Boundary::landmarks(points.to_vec()).bounds();
    let lattice = Grid::around(bounds, spacing.max((high - low).max() / MOST_CELLS), 2);
    let to_lattice = lattice.to_world.inverse();
    let around = |point: &Vector<D>| {
        lattice.corners(&to_lattice.apply(point)).map(|(node, weight)| (node, f64::from(weight)))
    };
    let mut equations = vec![(Matrix::<D>::zeros(), Vector::<D>::zeros()); lattice.count()];
    for own in observations {
        let held = own.normal.map_or_else(Matrix::identity, |normal| normal * normal.transpose());
        for (node, weight) in around(&own.position(points)) {
            equations[node].0 += held * (weight * own.weight);
            equations[node].1 += own.gap(points) * (weight * own.weight);
        }
    }
    let weights = equations.iter().map(|own| own.0.trace());
    let usual = weights.clone().map(|weight| weight * weight).sum::<f64>() / weights.sum::<f64>();
    // The margin of the lattice is empty, so nothing spreads from the end of one row into the next.
    for stride in lattice.strides() {
        let before = equations.clone();
        for (blurred, line) in equations[stride..].iter_mut().zip(before.windows(2 * stride + 1)) {
            let [low, own, high] = [0, stride, 2 * stride].map(|at| &line[at]);
            *blurred = (own.0 * 0.5 + (low.0 + high.0) * 0.25, own.1 * 0.5 + (low.1 + high.1) * 0.25);
        }
    }
    let solve = |(matrix, right): (Matrix<D>, Vector<D>)| {
        let shift = (matrix + Matrix::identity() * (ridge * usual)).try_inverse()? * right;
        shift.sum().is_finite().then_some(shift)
    };
    let shifts = Vec::from_iter(equations.into_iter().map(|own| solve(own).unwrap_or_else(Vector::zeros)));
    for point in points {
        *point += around(point).map(|(node, weight)| shifts[node] * weight).sum::<Vector<D>>();
    }
}

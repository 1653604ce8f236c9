//! The step outside the model, in which each vertex follows what the image shows near it.

use super::View;
use crate::geometry::{Boundary, Neighbours, Vector};

/// A vertex that no match has reached takes its neighbours' blend, for at most so many rings. A piece of the
/// shape that has no match is never reached.
const MOST_RINGS: usize = 100;

/// Lets a shape leave its model's span. Each vertex moves by a weighted mean of the matches near it, which is
/// a normalised convolution over the boundary.
///
/// The defaults are those with which outlines of 48 points are proposed in landmarking.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Refinement {
    /// How often the image is observed and the shape moved.
    pub passes: usize,
    /// The rounds of averaging the matches with their neighbours'. They spread about √rounds edges.
    pub smoothing: usize,
    /// The weight of staying put, which holds a vertex still where nothing near it found an edge.
    pub damping: f64,
    /// A match this far away counts half, as a multiple of the view's resolution.
    pub outlier_gap: f64,
    /// The share of its blended offset that a vertex moves by.
    pub gain: f64,
}

impl Default for Refinement {
    fn default() -> Self {
        Self { passes: 2, smoothing: 6, damping: 0.3, outlier_gap: 2.0, gain: 1.0 }
    }
}

/// Where one vertex should go.
pub(crate) struct Match<const D: usize> {
    pub vertex: usize,
    pub offset: Offset<D>,
    pub weight: f64,
    /// The expected error of the offset, or zero if none is known.
    pub error: f64,
}

pub(crate) enum Offset<const D: usize> {
    /// A distance, by which each vertex nearby moves along its own normal.
    Outwards(f64),
    /// A displacement that the vertices nearby share.
    Shift(Vector<D>),
}

impl Refinement {
    /// Moves a closed `shape` towards what `view` observes.
    pub(crate) fn follow<const D: usize>(
        &self,
        view: &dyn View<D>,
        shape: &mut Boundary<D>,
        neighbours: &Neighbours,
    ) {
        for _ in 0..self.passes {
            let observations = view.observe(shape);
            let matches = Vec::from_iter(observations.iter().map(|observation| {
                let gap = observation.gap(&shape.points);
                Match {
                    vertex: observation.nearest_vertex(),
                    offset: Offset::Shift(gap),
                    weight: observation.weight
                        / (1.0 + (gap.norm() / (self.outlier_gap * view.resolution())).powi(2)),
                    error: 0.0,
                }
            }));
            self.step(shape, neighbours, matches);
        }
    }

    /// Moves `shape` once. Returns the blend of the expected errors at each vertex.
    pub(crate) fn step<const D: usize>(
        &self,
        shape: &mut Boundary<D>,
        neighbours: &Neighbours,
        matches: impl IntoIterator<Item = Match<D>>,
    ) -> Vec<f64> {
        // The weighted sums at a vertex: of the shifts in the first three places, and then these.
        const OUTWARDS: usize = 3;
        const ERROR: usize = 4;
        const WEIGHT: usize = 5;
        let mut sums = vec![Vector::<6>::zeros(); shape.points.len()];
        for Match { vertex, offset, weight, error } in matches {
            let mut terms = Vector::<6>::zeros();
            match offset {
                Offset::Outwards(distance) => terms[OUTWARDS] = distance,
                Offset::Shift(shift) => terms.fixed_rows_mut::<D>(0).copy_from(&shift),
            }
            (terms[ERROR], terms[WEIGHT]) = (error, 1.0);
            sums[vertex] += terms * weight;
        }
        let mut sums = neighbours.smooth(sums, self.smoothing);
        // With damping, a vertex that no match has reached stays where it is.
        for _ in 0..MOST_RINGS {
            if self.damping > 0.0 || sums.iter().all(|sum| sum[WEIGHT] != 0.0) {
                break;
            }
            let spread = neighbours.smooth(sums.clone(), 1);
            sums.iter_mut()
                .zip(spread)
                .filter(|(sum, _)| sum[WEIGHT] == 0.0)
                .for_each(|(sum, spread)| *sum = spread);
        }
        let normals = neighbours.normals(shape);
        let moved = |((point, normal), sum): ((&mut Vector<D>, Vector<D>), Vector<6>)| {
            let blend = sum / (sum[WEIGHT] + self.damping).max(f64::MIN_POSITIVE);
            *point += normal * (self.gain * blend[OUTWARDS]) + blend.fixed_rows::<D>(0) * self.gain;
            blend[ERROR]
        };
        shape.points.iter_mut().zip(normals).zip(sums).map(moved).collect()
    }
}

//! Nearest-point queries on a set of points.

use std::num::NonZero;

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use ordered_float::OrderedFloat;

use super::Vector;

/// A k-d tree over some points. Its answers are those of trying every point, the first winning a tie.
pub(crate) struct PointIndex<'a, const D: usize> {
    points: &'a [Vector<D>],
    /// Only this kind of tree takes many points with an equal coordinate, as a grid has.
    tree: ImmutableKdTree<f64, D>,
}

impl<'a, const D: usize> PointIndex<'a, D> {
    /// There must be at least one point.
    pub fn new(points: &'a [Vector<D>]) -> Self {
        let coordinates: Vec<[f64; D]> = points.iter().map(|&point| point.into()).collect();
        Self { points, tree: ImmutableKdTree::new_from_slice(&coordinates).expect("indices fit 32 bits") }
    }

    /// The index of the point that is nearest to `query`.
    pub fn nearest(&self, query: &Vector<D>) -> usize {
        self.nearest_with(query, &|_| 0.0)
    }

    /// The indices of the `count` points that are nearest to `query`, or of all if there are fewer, nearest first.
    #[inline(never)]
    pub fn neighbours(&self, query: &Vector<D>, count: usize) -> Vec<usize> {
        let (coordinates, count): ([f64; D], _) =
            ((*query).into(), NonZero::new(count).unwrap_or(NonZero::<usize>::MIN));
        let near = self.tree.query(&coordinates).nearest_n::<SquaredEuclidean<f64>>(count).execute();
        near.iter().map(|found| found.item as usize).collect()
    }

    /// The index of the point whose squared distance from `query`, plus its `penalty`, is least. No penalty may
    /// be negative.
    #[inline(never)]
    pub fn nearest_with(&self, query: &Vector<D>, penalty: &dyn Fn(usize) -> f64) -> usize {
        /// The neighbours that are tried first, and the factor by which they grow until none beyond can win.
        const FIRST: NonZero<usize> = NonZero::new(4).unwrap();
        const GROWTH: NonZero<usize> = NonZero::new(4).unwrap();
        /// The tree rounds its distances in its own way.
        const ROUNDING: f64 = 1e-12;

        let cost = |at: usize| (OrderedFloat((self.points[at] - query).norm_squared() + penalty(at)), at);
        let (coordinates, mut count): ([f64; D], _) = ((*query).into(), FIRST);
        loop {
            let near = self.tree.query(&coordinates).nearest_n::<SquaredEuclidean<f64>>(count).execute();
            let (least, best) = near.iter().map(|found| cost(found.item as usize)).min().unwrap_or_default();
            if near.get(count.get() - 1).is_none_or(|last| last.distance > least.0 * (1.0 + ROUNDING)) {
                return best;
            }
            count = count.saturating_mul(GROWTH);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// On a small grid, so that coordinates repeat and distances tie.
    fn grid_point() -> impl Strategy<Value = Vector<3>> {
        [-4..4, -4..4, 0..2].prop_map(|point| point.map(f64::from).into())
    }

    proptest! {
        #[test]
        fn the_tree_agrees_with_trying_every_point(
            entries in vec((grid_point(), prop_oneof![Just(0.0), 0.0..50.0, Just(f64::INFINITY)]), 1..300),
            query in grid_point(),
        ) {
            let (points, penalties): (Vec<_>, Vec<f64>) = entries.into_iter().unzip();
            let index = PointIndex::new(&points);
            let square = |at: usize| (points[at] - query).norm_squared();
            let least = |cost: &dyn Fn(usize) -> f64| (0..points.len()).min_by_key(|&at| OrderedFloat(cost(at)));
            prop_assert_eq!(Some(index.nearest(&query)), least(&square));
            let found = index.nearest_with(&query, &|at| penalties[at]);
            prop_assert_eq!(Some(found), least(&|at| square(at) + penalties[at]));
        }
    }
}

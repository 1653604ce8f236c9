//! The queries of the BVH: closest points and line crossings. Everything is in the tree's own frame, where
//! coordinates are within ±1.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::lanes::{Real, WIDTH, dot, load, splat};
use super::packet::{Costs, Packet};
use super::{Filter, Vector, perpendiculars};

/// The boxes of a node's children. An absent child's box is NaN, which fails every comparison.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Node<const D: usize> {
    pub low: [[f32; WIDTH]; D],
    pub high: [[f32; WIDTH]; D],
}

pub(super) trait Query<S: Simd, T: Real, const D: usize> {
    /// A lower bound on the cost within each child's box.
    fn bound(&self, simd: S, node: &Node<D>) -> f32x8<S>;
    /// Each cell's cost, and where on the cell it is reached.
    fn cost(&self, simd: S, packet: &Packet<T, D>) -> Costs<T::Lanes<S>>;
}

/// The corners of a box around `point` that is wider than the rounding error of the nodes' bounds, so
/// that single precision never culls a cell wrongly.
#[inline(always)]
fn padded<S: Simd, const D: usize>(simd: S, point: &Vector<D>) -> [[f32x8<S>; D]; 2] {
    let slack = Vector::repeat(1e-6 * point.iter().fold(1.0, |sum, x| sum + x.abs()));
    [splat::<S, f32, D>(simd, &(point - slack)), splat::<S, f32, D>(simd, &(point + slack))]
}

/// The cost is the squared distance.
pub(super) struct Closest<S: Simd, T: Real, const D: usize> {
    point: [T::Lanes<S>; D],
    around: [[f32x8<S>; D]; 2],
    facing: Option<([T::Lanes<S>; D], T)>,
}

impl<S: Simd, T: Real, const D: usize> Closest<S, T, D> {
    #[inline(always)]
    pub fn new(simd: S, point: &Vector<D>, filter: &Filter<D>) -> Self {
        let facing = match filter.least_cosine > -1.0 {
            true => Some((splat::<S, T, D>(simd, &filter.facing), T::of(filter.least_cosine))),
            false => None,
        };
        Self { point: splat::<S, T, D>(simd, point), around: padded(simd, point), facing }
    }
}

impl<S: Simd, T: Real, const D: usize> Query<S, T, D> for Closest<S, T, D> {
    #[inline(always)]
    fn bound(&self, simd: S, node: &Node<D>) -> f32x8<S> {
        let (low, high) = (load(simd, &node.low), load(simd, &node.high));
        // Zero for a child, NaN for an absent one.
        let mut sum = low[0] * 0.0;
        for k in 0..D {
            let gap = (low[k] - self.around[1][k]).max(self.around[0][k] - high[k]).max(0.0);
            sum += gap * gap;
        }
        sum
    }

    #[inline(always)]
    fn cost(&self, simd: S, packet: &Packet<T, D>) -> Costs<T::Lanes<S>> {
        let (squares, along) = packet.closest(simd, &self.point);
        let Some((facing, least)) = &self.facing else { return (squares, along) };
        let allowed = dot(&load(simd, &packet.normals), facing).simd_ge(*least);
        (allowed.select(squares, T::Lanes::splat(simd, T::of(f64::INFINITY))), along)
    }
}

/// The cost is the distance along the line, either way.
pub(super) struct Line<S: Simd, T: Real, const D: usize> {
    origin: [T::Lanes<S>; D],
    axes: [[T::Lanes<S>; D]; 3],
    around: [[f32x8<S>; D]; 2],
    reciprocals: [f32x8<S>; D],
}

impl<S: Simd, T: Real, const D: usize> Line<S, T, D> {
    #[inline(always)]
    pub fn new(simd: S, origin: &Vector<D>, direction: &Vector<D>) -> Self {
        let [u, v] = perpendiculars(direction);
        Self {
            origin: splat::<S, T, D>(simd, origin),
            axes: [splat::<S, T, D>(simd, &u), splat::<S, T, D>(simd, &v), splat::<S, T, D>(simd, direction)],
            around: padded(simd, origin),
            reciprocals: splat::<S, f32, D>(simd, &direction.map(|x| x.recip().clamp(-1e20, 1e20))),
        }
    }
}

impl<S: Simd, T: Real, const D: usize> Query<S, T, D> for Line<S, T, D> {
    #[inline(always)]
    fn bound(&self, simd: S, node: &Node<D>) -> f32x8<S> {
        let (low, high) = (load(simd, &node.low), load(simd, &node.high));
        let (mut enter, mut leave) = (f32x8::splat(simd, f32::MIN), f32x8::splat(simd, f32::MAX));
        for k in 0..D {
            let (a, b) = (
                (low[k] - self.around[1][k]) * self.reciprocals[k],
                (high[k] - self.around[0][k]) * self.reciprocals[k],
            );
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        enter.simd_le(leave).select(enter.max(-leave).max(0.0), f32x8::splat(simd, f32::NAN)) + low[0] * 0.0
    }

    #[inline(always)]
    fn cost(&self, simd: S, packet: &Packet<T, D>) -> Costs<T::Lanes<S>> {
        packet.cross(simd, &self.origin, &self.axes)
    }
}

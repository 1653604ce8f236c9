//! A tree of boxes over a boundary's cells. It is eight wide, so one vector instruction tests all
//! the children of a node or all the cells of a leaf.

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::lanes::{Real, WIDTH, splat};
use super::order::in_patches;
use super::packet::Packet;
use super::query::{Closest, Line, Node, Query};
use super::{Boundary, Filter, Vector};

/// A point on a cell.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    /// The cell's position in the tree's order.
    pub slot: usize,
    /// The barycentric coordinates of the cell's second and third corners.
    pub along: [f64; 2],
}

/// Boxes are in single precision, and cells in that of `T`.
#[derive(Clone)]
pub(super) struct Tree<T, const D: usize> {
    /// The cell at each slot: its index, and its vertices.
    pub order: Vec<u32>,
    pub cells: Vec<[u32; D]>,
    /// For a shape of several parts, the label of each cell's.
    labels: Vec<i64>,
    packets: Vec<Packet<T, D>>,
    /// From the parents of the packets up to the root.
    levels: Vec<Vec<Node<D>>>,
    /// Points are stored relative to this centre and times this scale, so that their origin and unit cost no precision.
    centre: Vector<D>,
    scale: f64,
    simd: Level,
}

/// Enough for 8¹⁰ cells, at seven waiting children a level.
const STACK: usize = 72;

impl<T: Real, const D: usize> Tree<T, D> {
    #[inline(never)]
    pub fn new(boundary: &Boundary<D>) -> Self {
        let order = in_patches(boundary);
        let cells: Vec<_> = order.iter().map(|&cell| boundary.cells[cell as usize]).collect();
        let labels = cells.iter().map_while(|cell| boundary.label(cell[0] as usize)).collect();
        let (packets, levels, centre) = (Vec::new(), Vec::new(), Vector::zeros());
        let mut tree = Self { order, cells, labels, packets, levels, centre, scale: 1.0, simd: Level::new() };
        tree.refit(boundary);
        tree
    }

    /// Follows points that have moved, keeping the order.
    #[inline(never)]
    pub fn refit(&mut self, boundary: &Boundary<D>) {
        let [low, high] = boundary.bounds();
        (self.centre, self.scale) = (0.5 * (low + high), 1.0 / (high - low).max().max(1e-300));
        let normalised = |point| self.normalised(point).data.0[0].map(T::of);
        let points: Vec<[T; D]> = boundary.points.iter().map(normalised).collect();
        self.packets.clear();
        self.packets.reserve(self.cells.len().div_ceil(WIDTH));
        let mut boxes = Vec::with_capacity(self.packets.capacity());
        dispatch!(self.simd, simd => for cells in self.cells.chunks(WIDTH) {
            let packet = Packet::new(simd, &points, cells);
            boxes.push(packet.bounds(simd));
            self.packets.push(packet);
        });
        self.levels.clear();
        while boxes.len() > 1 || (self.levels.is_empty() && !boxes.is_empty()) {
            let (nodes, unions) = boxes.chunks(WIDTH).map(node).unzip();
            self.levels.push(nodes);
            boxes = unions;
        }
    }

    #[inline(always)]
    fn normalised(&self, point: &Vector<D>) -> Vector<D> {
        (point - self.centre) * self.scale
    }

    /// The cumulative areas of the slots, from zero to the total.
    pub fn summed_areas(&self) -> Vec<f64> {
        let (mut sums, unit) = (vec![0.0; self.cells.len() + 1], self.scale.powi(1 - D as i32));
        let mut sum = 0.0;
        for (sums, packet) in sums[1..].chunks_mut(WIDTH).zip(&self.packets) {
            for (before, area) in sums.iter_mut().zip(packet.areas) {
                sum += area.into() * unit;
                *before = sum;
            }
        }
        sums
    }

    #[inline(always)]
    pub fn normal(&self, slot: usize) -> Vector<D> {
        let normals = &self.packets[slot / WIDTH].normals;
        Vector::from(std::array::from_fn(|k| normals[k][slot % WIDTH].into()))
    }

    /// The closest point among cells that pass `filter`. The search starts at `hint`, a slot that is
    /// probably close.
    #[inline(never)]
    pub fn nearest(&self, point: &Vector<D>, filter: &Filter<D>, hint: usize) -> Option<Found> {
        dispatch!(self.simd, simd => self.nearest_on(simd, &self.normalised(point), filter, hint))
    }

    #[simd]
    fn nearest_on<S: Simd>(
        &self,
        simd: S,
        point: &Vector<D>,
        filter: &Filter<D>,
        hint: usize,
    ) -> Option<Found> {
        self.search(simd, &Closest::<S, T, D>::new(simd, point, filter), filter.label, hint, f64::INFINITY)
    }

    /// The distance from `point` to the cell at `slot`.
    pub fn distance(&self, point: &Vector<D>, slot: usize) -> f64 {
        let (packet, point) = (&self.packets[slot / WIDTH], self.normalised(point));
        let square = dispatch!(self.simd, simd => packet.closest(simd, &splat::<_, T, D>(simd, &point)).0[slot % WIDTH]);
        square.into().sqrt() / self.scale
    }

    /// The nearest crossing, ahead or behind, of a line with a cell that faces along it.
    #[inline(never)]
    pub fn cast(&self, line: [&Vector<D>; 2], reach: f64, label: Option<i64>) -> Option<Found> {
        dispatch!(self.simd, simd => self.cast_on(simd, line, reach, label))
    }

    #[simd]
    fn cast_on<S: Simd>(
        &self,
        simd: S,
        line: [&Vector<D>; 2],
        reach: f64,
        label: Option<i64>,
    ) -> Option<Found> {
        let line = Line::<S, T, D>::new(simd, &self.normalised(line[0]), line[1]);
        self.search(simd, &line, label, usize::MAX, reach * self.scale)
    }

    /// Branch and bound, best child first, for a cost below `limit`.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        query: &impl Query<S, T, D>,
        label: Option<i64>,
        hint: usize,
        limit: f64,
    ) -> Option<Found> {
        let (mut best, first) = ((T::of(limit), None), hint / WIDTH);
        if first < self.packets.len() {
            self.visit(simd, query, label, first, &mut best);
        }
        let mut stack = ArrayVec::<(f32, u32, u32), STACK>::new();
        stack.push((0.0, self.levels.len().checked_sub(1)? as u32, 0));
        while let Some((bound, level, index)) = stack.pop() {
            let limit = best.0.into() as f32;
            if bound > limit {
                continue;
            }
            let bounds = query.bound(simd, &self.levels[level as usize][index as usize]);
            let mut open = bounds.simd_le(limit).to_bitmask();
            let (bounds, base) = (bounds.to_array(), stack.len());
            if level == 0 && first / WIDTH == index as usize {
                open &= !(1 << (first % WIDTH));
            }
            while open != 0 {
                let lane = open.trailing_zeros() as usize % WIDTH;
                open &= open - 1;
                let child = index as usize * WIDTH + lane;
                if level > 0 {
                    let mut entry = (bounds[lane], level - 1, child as u32);
                    if let Some(top) = stack[base..].last_mut().filter(|top| top.0 < entry.0) {
                        std::mem::swap(top, &mut entry);
                    }
                    stack.push(entry);
                } else if T::of(bounds[lane].into()) < best.0 {
                    self.visit(simd, query, label, child, &mut best);
                }
            }
        }
        best.1
    }

    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        query: &impl Query<S, T, D>,
        label: Option<i64>,
        packet: usize,
        best: &mut (T, Option<Found>),
    ) {
        let (mut costs, along) = query.cost(simd, &self.packets[packet]);
        if let Some(label) = label {
            let mut own = 0;
            for lane in 0..WIDTH {
                own |= u64::from(self.labels.get(packet * WIDTH + lane) == Some(&label)) << lane;
            }
            let own = <T::Lanes<S> as SimdBase<S>>::Mask::from_bitmask(simd, own);
            costs = own.select(costs, T::Lanes::splat(simd, T::of(f64::INFINITY)));
        }
        if costs.simd_lt(best.0).any_true() {
            let cost = costs.reduce_min();
            let lane = costs.simd_eq(cost).to_bitmask().trailing_zeros() as usize % WIDTH;
            let along = [along[0][lane].into(), along[1][lane].into()];
            *best = (cost, Some(Found { slot: packet * WIDTH + lane, along }));
        }
    }
}

/// The node over up to eight boxes, and its own box.
fn node<const D: usize>(boxes: &[[[f32; D]; 2]]) -> (Node<D>, [[f32; D]; 2]) {
    let (mut node, mut union) =
        (Node { low: [[f32::NAN; WIDTH]; D], high: [[f32::NAN; WIDTH]; D] }, boxes[0]);
    for (lane, [low, high]) in boxes.iter().enumerate() {
        for k in 0..D {
            (node.low[k][lane], node.high[k][lane]) = (low[k], high[k]);
            (union[0][k], union[1][k]) = (union[0][k].min(low[k]), union[1][k].max(high[k]));
        }
    }
    (node, union)
}

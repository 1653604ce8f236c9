//! A tree of boxes over a boundary's cells. It is eight wide, so one vector instruction tests all
//! the children of a node or all the cells of a leaf.

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::packet::{Lanes, Packet, WIDTH};
use super::{Boundary, Filter, Vector};

/// The boxes of a node's children. An absent child's box is NaN, which fails every comparison.
#[derive(Clone)]
#[repr(align(64))]
struct Node<const D: usize> {
    low: [Lanes; D],
    high: [Lanes; D],
}

/// What a query found: a cell, and a place on it.
#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The cell's position in the tree's order.
    pub slot: usize,
    /// The weights of the cell's second and third corners.
    pub along: [f64; 2],
    /// The query's measure of the place: lower is better.
    pub cost: f64,
}

#[derive(Clone)]
pub(super) struct Tree<const D: usize> {
    /// The cells, so ordered that every aligned run of 8, 64, 512... is a compact patch.
    pub order: Vec<u32>,
    packets: Vec<Packet<D>>,
    /// From the parents of the packets up to the root.
    levels: Vec<Vec<Node<D>>>,
    simd: Level,
}

/// Enough for 8¹⁰ cells, at seven waiting children a level.
const STACK: usize = 72;

impl<const D: usize> Tree<D> {
    #[inline(never)]
    pub fn new(boundary: &Boundary<D>) -> Self {
        let origin = boundary.bounds()[0] * D as f64;
        let centre =
            |cell| (boundary.corners(cell).iter().sum::<Vector<D>>() - origin).map(|x| x.abs() as f32).into();
        let mut items: Vec<([f32; D], u32)> = boundary.cells.iter().map(centre).zip(0..).collect();
        split(&mut items);
        let order = items.iter().map(|item| item.1).collect();
        let mut tree = Self { order, packets: Vec::new(), levels: Vec::new(), simd: Level::new() };
        tree.refit(boundary);
        tree
    }

    /// Follows points that have moved, keeping the order.
    pub fn refit(&mut self, boundary: &Boundary<D>) {
        self.packets.clear();
        self.packets.reserve(self.order.len().div_ceil(WIDTH));
        let mut boxes = Vec::with_capacity(self.packets.capacity());
        dispatch!(self.simd, simd => for cells in self.order.chunks(WIDTH) {
            let packet = Packet::new(simd, boundary, cells);
            boxes.push(packet.bounds(simd));
            self.packets.push(packet);
        });
        self.levels.clear();
        while boxes.len() > 1 || (self.levels.is_empty() && !boxes.is_empty()) {
            let side = |group: &[[Vector<D>; 2]], end: usize| {
                std::array::from_fn(|k| std::array::from_fn(|i| group.get(i).map_or(f64::NAN, |b| b[end][k])))
            };
            self.levels
                .push(boxes.chunks(WIDTH).map(|g| Node { low: side(g, 0), high: side(g, 1) }).collect());
            let union = |g: &[[Vector<D>; 2]]| g.iter().fold(g[0], |a, b| [a[0].inf(&b[0]), a[1].sup(&b[1])]);
            boxes = boxes.chunks(WIDTH).map(union).collect();
        }
    }

    /// The area of the cell at each slot.
    pub fn areas(&self) -> impl Iterator<Item = f64> {
        self.packets.iter().flat_map(|packet| &packet.areas).copied().take(self.order.len())
    }

    pub fn normal(&self, slot: usize) -> Vector<D> {
        self.packets[slot / WIDTH].normal(slot % WIDTH)
    }

    /// The closest place among cells that pass `filter`; its cost is the squared
    /// distance. The search starts at `hint`, a slot that is probably close.
    #[inline(never)]
    pub fn nearest(&self, point: &Vector<D>, filter: &Filter<D>, hint: usize) -> Option<Found> {
        dispatch!(self.simd, simd => self.search(simd, &Closest { point, filter }, Some(hint), f64::INFINITY))
    }

    /// The squared distance from `point` to the cell at `slot`.
    pub fn distance_squared(&self, point: &Vector<D>, slot: usize) -> f64 {
        let packet = &self.packets[slot / WIDTH];
        dispatch!(self.simd, simd => packet.closest(simd, point, &Filter::part(None)).0[slot % WIDTH])
    }

    /// The nearest crossing, ahead or behind, of a line with a cell that faces along it; its cost is
    /// the distance.
    #[inline(never)]
    pub fn cast(
        &self,
        origin: &Vector<D>,
        direction: &Vector<D>,
        reach: f64,
        label: Option<i64>,
    ) -> Option<Found> {
        let line = Line { origin, direction, label, across: super::perpendiculars(direction) };
        dispatch!(self.simd, simd => self.search(simd, &line, None, reach))
    }

    /// Branch and bound, best child first.
    #[simd]
    fn search<S: Simd, Q: Query<D>>(
        &self,
        simd: S,
        query: &Q,
        hint: Option<usize>,
        limit: f64,
    ) -> Option<Found> {
        let mut best = Found { slot: usize::MAX, along: [0.0; 2], cost: limit };
        let first = hint.map(|slot| slot / WIDTH).filter(|&packet| packet < self.packets.len());
        if let Some(packet) = first {
            self.visit(simd, query, packet, &mut best);
        }
        let mut stack = ArrayVec::<(f64, u32, u32), STACK>::new();
        stack.push((0.0, self.levels.len().checked_sub(1)? as u32, 0));
        while let Some((bound, level, index)) = stack.pop() {
            if bound >= best.cost {
                continue;
            }
            let bounds = query.bound(simd, &self.levels[level as usize][index as usize]);
            let mut open = bounds.simd_lt(best.cost).to_bitmask();
            let (bounds, base) = (bounds.to_array(), stack.len());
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
                } else if Some(child) != first && bounds[lane] < best.cost {
                    self.visit(simd, query, child, &mut best);
                }
            }
        }
        (best.slot != usize::MAX).then_some(best)
    }

    #[inline(always)]
    fn visit<S: Simd>(&self, simd: S, query: &impl Query<D>, packet: usize, best: &mut Found) {
        let (costs, along) = query.cost(simd, &self.packets[packet]);
        let cost = costs.reduce_min();
        if cost < best.cost {
            let lane = costs.simd_eq(cost).to_bitmask().trailing_zeros() as usize % WIDTH;
            *best = Found { slot: packet * WIDTH + lane, along: [along[0][lane], along[1][lane]], cost };
        }
    }
}

trait Query<const D: usize> {
    /// A lower bound on the cost within each child's box.
    fn bound<S: Simd>(&self, simd: S, node: &Node<D>) -> f64x8<S>;
    /// Each cell's cost, and where on the cell it is reached.
    fn cost<S: Simd>(&self, simd: S, packet: &Packet<D>) -> (f64x8<S>, [f64x8<S>; 2]);
}

struct Closest<'a, const D: usize> {
    point: &'a Vector<D>,
    filter: &'a Filter<D>,
}

impl<const D: usize> Query<D> for Closest<'_, D> {
    #[inline(always)]
    fn bound<S: Simd>(&self, simd: S, node: &Node<D>) -> f64x8<S> {
        // Zero for a child, NaN for an absent one.
        let mut sum = f64x8::load_array(simd, node.low[0]) * 0.0;
        for k in 0..D {
            let below = f64x8::load_array(simd, node.low[k]) - self.point[k];
            let above = f64x8::splat(simd, self.point[k]) - f64x8::load_array(simd, node.high[k]);
            let gap = below.max(above).max(0.0);
            sum += gap * gap;
        }
        sum
    }

    #[inline(always)]
    fn cost<S: Simd>(&self, simd: S, packet: &Packet<D>) -> (f64x8<S>, [f64x8<S>; 2]) {
        packet.closest(simd, self.point, self.filter)
    }
}

struct Line<'a, const D: usize> {
    origin: &'a Vector<D>,
    direction: &'a Vector<D>,
    across: [Vector<D>; 2],
    label: Option<i64>,
}

impl<const D: usize> Query<D> for Line<'_, D> {
    #[inline(always)]
    fn bound<S: Simd>(&self, simd: S, node: &Node<D>) -> f64x8<S> {
        let (mut enter, mut leave) = (f64x8::splat(simd, f64::MIN), f64x8::splat(simd, f64::MAX));
        let absent = f64x8::load_array(simd, node.low[0]) * 0.0;
        for k in 0..D {
            let low = f64x8::load_array(simd, node.low[k]) - self.origin[k];
            let high = f64x8::load_array(simd, node.high[k]) - self.origin[k];
            // Boxes grow a little, so that rounding cannot hide a cell that the line just touches.
            let slack = (low.abs() + high.abs()) * 1e-9 + 1e-100;
            let slope = self.direction[k].recip().clamp(-1e150, 1e150);
            let (a, b) = ((low - slack) * slope, (high + slack) * slope);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        enter.simd_le(leave).select(enter.max(-leave).max(0.0), f64x8::splat(simd, f64::NAN)) + absent
    }

    #[inline(always)]
    fn cost<S: Simd>(&self, simd: S, packet: &Packet<D>) -> (f64x8<S>, [f64x8<S>; 2]) {
        packet.cross(simd, self.origin, self.direction, &self.across, self.label)
    }
}

/// Orders items by halving along the longest side, at a multiple of the largest run that fits.
fn split<const D: usize>(items: &mut [([f32; D], u32)]) {
    if items.len() <= WIDTH {
        return;
    }
    let (mut low, mut high) = ([f32::MAX; D], [f32::MIN; D]);
    for (centre, _) in items.iter() {
        for k in 0..D {
            low[k] = if centre[k] < low[k] { centre[k] } else { low[k] };
            high[k] = if centre[k] > high[k] { centre[k] } else { high[k] };
        }
    }
    let axis = (0..D).max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b]))).unwrap_or(0);
    let run = WIDTH.pow((items.len() - 1).ilog(WIDTH));
    let middle = items.len().div_ceil(run) / 2 * run;
    // The bits of floats that are not negative sort as the floats do, and faster.
    items.select_nth_unstable_by_key(middle, |item| item.0[axis].to_bits());
    let (left, right) = items.split_at_mut(middle);
    split(left);
    split(right);
}

//! The label of each voxel of a lattice, and the mask and the boundary that follow from those.

use rayon::prelude::*;

use super::field::DistanceField;
use crate::align::{Observation, Parts};
use crate::geometry::{Boundary, Neighbours, Vector};
use crate::image::{Grid, Image};
use crate::network::sigmoid;
use crate::parameters::parameters;
use crate::search::{Match, Offset, Refinement, local_shifts};

parameters! {
    struct DecisionParameters<const D: usize> {
        /// A vertex looks for its part's boundary up to so many voxels away.
        vertex_reach: f64 = if D == 2 { 12.0 } else { 5.0 },
        /// In steps of so many.
        vertex_step: f64 = 0.5,
        /// A piece that does not touch the model's part is dropped if it has less than this share of the part's voxels.
        least_piece: f64 = 0.1,
        /// The spacing of the local shifts that bend a shape onto the decisions, in voxels, and the weight of no shift.
        bending: [f64; 2] = [4.0, 0.03],
    }
}

/// The logit of a voxel that is too far from every boundary to be asked about.
const CERTAIN: f32 = 12.0;

/// Labels count the parts from one, and zero is the background.
pub(in crate::segment) struct Decisions<const D: usize> {
    pub(super) lattice: Grid<D>,
    /// As the shape has them.
    pub(super) prior: Vec<u8>,
    pub(super) labels: Vec<u8>,
    /// The next likeliest, and the logit by which it lost.
    seconds: Vec<u8>,
    margins: Vec<f32>,
    /// The voxels that have been decided.
    decided: Vec<usize>,
}

/// One part's voxels, counted.
#[derive(Clone, Copy, Default)]
pub(in crate::segment) struct Counts {
    pub own: f64,
    /// Those that the shape has, and those that both have.
    pub prior: f64,
    pub shared: f64,
    /// The expected number that are wrongly in it or wrongly left out.
    pub errors: f64,
}

impl<const D: usize> Decisions<D> {
    /// Those of a shape with these `fields`. Where parts overlap, a voxel goes to the one that it is deeper in.
    pub(super) fn new(lattice: Grid<D>, fields: &[DistanceField<D>]) -> Self {
        let (mut labels, mut margins) = (vec![0; lattice.count()], vec![0.0; lattice.count()]);
        for (field, part) in fields.iter().zip(1..=u8::MAX) {
            field.for_inside(&lattice, |voxel, depth| {
                if depth > margins[voxel] {
                    (labels[voxel], margins[voxel]) = (part, depth);
                }
            });
        }
        margins.fill(CERTAIN);
        Self {
            lattice,
            prior: labels.clone(),
            seconds: vec![0; lattice.count()],
            labels,
            margins,
            decided: Vec::new(),
        }
    }

    /// Decides a voxel between the background and these parts, each with its logit.
    pub(super) fn decide(&mut self, voxel: usize, logits: impl Iterator<Item = (u8, f32)>) {
        let (mut best, mut second) = ((0, 0.0), (0, -CERTAIN));
        for own in logits {
            (best, second) = if own.1 > best.1 {
                (own, best)
            } else {
                (best, if own.1 > second.1 { own } else { second })
            };
        }
        self.decided.extend((self.margins[voxel] == CERTAIN).then_some(voxel));
        (self.labels[voxel], self.seconds[voxel]) = (best.0, second.0);
        self.margins[voxel] = (best.1 - second.1).min(CERTAIN.next_down());
    }

    /// The voxels next to one, which must not lie on the lattice's edge.
    fn around(&self, voxel: usize) -> impl Iterator<Item = usize> + use<D> {
        self.lattice.strides().into_iter().flat_map(move |stride| [voxel - stride, voxel + stride])
    }

    /// The decided voxels beside an undecided one of another label, where `is_open` for that. Each comes with the part
    /// that is in question.
    pub(super) fn frontier(&self, is_open: impl Fn(usize) -> bool) -> Vec<(usize, u8)> {
        let changed = self.decided.iter().copied().filter(|&voxel| self.labels[voxel] != self.prior[voxel]);
        let is_stopped = |&voxel: &usize| {
            self.around(voxel).any(|other| {
                self.margins[other] == CERTAIN && self.labels[other] != self.labels[voxel] && is_open(other)
            })
        };
        let part =
            |voxel: usize| if self.labels[voxel] == 0 { self.prior[voxel] } else { self.labels[voxel] };
        changed.filter(is_stopped).map(|voxel| (voxel, part(voxel))).collect()
    }

    /// Gives small stray pieces to the next likeliest label.
    pub(super) fn drop_strays(&mut self, parts: usize) {
        let (counts, mut is_met) = (self.counts(parts), vec![false; self.labels.len()]);
        for at in 0..self.decided.len() {
            let (first, label) = (self.decided[at], self.labels[self.decided[at]]);
            if label == 0 || label == self.prior[first] || std::mem::replace(&mut is_met[first], true) {
                continue;
            }
            let (mut piece, mut next, mut is_joined) = (vec![first], 0, false);
            while let Some(&voxel) = piece.get(next) {
                for other in self.around(voxel).filter(|&other| self.labels[other] == label) {
                    is_joined |= self.prior[other] == label;
                    piece.extend(
                        (self.prior[other] != label && !std::mem::replace(&mut is_met[other], true))
                            .then_some(other),
                    );
                }
                next += 1;
            }
            let least = DecisionParameters::<D>::default().least_piece * counts[usize::from(label) - 1].own;
            // A thin part's voxels may touch only at their corners, so those between other parts stay.
            if !is_joined
                && (piece.len() as f64) < least
                && piece.iter().all(|&voxel| self.seconds[voxel] == 0)
            {
                piece.into_iter().for_each(|voxel| self.labels[voxel] = 0);
            }
        }
    }

    /// Gives the voxels of each part that `is_missing` to the next likeliest label, or to the background.
    pub fn erase(&mut self, is_missing: &[bool]) {
        let is_gone = |label: u8| label != 0 && is_missing[usize::from(label) - 1];
        for (label, &second) in
            self.labels.iter_mut().zip(&self.seconds).filter(|(label, _)| is_gone(**label))
        {
            *label = if is_gone(second) { 0 } else { second };
        }
    }

    pub fn counts(&self, parts: usize) -> Vec<Counts> {
        let mut counts = vec![Counts::default(); parts + 1];
        for (&label, &prior) in
            self.labels.iter().zip(&self.prior).filter(|(label, prior)| **label | **prior != 0)
        {
            counts[usize::from(label)].own += 1.0;
            counts[usize::from(prior)].prior += 1.0;
            counts[usize::from(label)].shared += f64::from(label == prior);
        }
        for &voxel in &self.decided {
            let chance = f64::from(sigmoid(-self.margins[voxel]));
            [self.labels[voxel], self.seconds[voxel]]
                .into_iter()
                .for_each(|label| counts[usize::from(label)].errors += chance);
        }
        counts.split_off(1)
    }

    /// The labels around a place in the lattice, each with its margin times its weight in a linear interpolation.
    #[inline]
    fn votes(&self, place: &Vector<D>) -> impl Iterator<Item = (u8, f32)> + Clone {
        self.lattice.corners(place).map(|(voxel, weight)| (self.labels[voxel], weight * self.margins[voxel]))
    }

    /// The labels on an image's `grid`. Each voxel has one, so neighbouring parts share their wall.
    pub fn mask(&self, grid: &Grid<D>) -> Image<u8, D> {
        let mut mask = Image { grid: *grid, values: vec![0; grid.count()] };
        let (to_lattice, to_image) =
            (grid.to_world.then(&self.lattice.to_world.inverse()), grid.to_world.inverse());
        let rows = self.labels.chunks_exact(self.lattice.size[0]).enumerate();
        let ends = rows.filter_map(|(row, labels)| {
            let ends =
                [labels.iter().position(|&label| label != 0)?, labels.iter().rposition(|&label| label != 0)?];
            Some(ends.map(|x| to_image.apply(&self.lattice.position(row * labels.len() + x))))
        });
        let [low, high] = Boundary::landmarks(ends.flatten().collect()).bounds();
        let reach = (to_image.linear * self.lattice.to_world.linear).abs().column_sum();
        let within = |k: usize| {
            (low[k] - reach[k] + 1.0) as usize..((high[k] + reach[k] + 1.0) as usize).min(grid.size[k])
        };
        let strides = self.lattice.strides();
        let rows = mask.values.par_chunks_mut(grid.size[0]).enumerate().with_min_len(256);
        rows.for_each(|(row, values)| {
            let index = grid.index(row * grid.size[0]);
            let first = to_lattice.apply(&index.map(|at| at as f64).into());
            for x in within(0).filter(|_| (1..D).all(|k| within(k).contains(&index[k]))) {
                let place = first + to_lattice.linear.column(0) * x as f64;
                // Most voxels lie far from any boundary, and need no vote.
                let nearest = (0..D).try_fold(0, |voxel, k| {
                    let at = (place[k] + 0.5) as usize;
                    (place[k] >= 0.0 && at < self.lattice.size[k] - 1).then(|| voxel + at * strides[k])
                });
                if let Some(voxel) = nearest.filter(|&voxel| self.margins[voxel] == CERTAIN) {
                    values[x] = self.labels[voxel];
                    continue;
                }
                let votes = self.votes(&place);
                let mut labels = votes.clone().map(|vote| vote.0);
                values[x] = labels.next().unwrap_or(0);
                if labels.any(|label| label != values[x]) {
                    let total = |label: u8| {
                        votes.clone().filter(|vote| vote.0 == label).map(|vote| vote.1).sum::<f32>()
                    };
                    let totals = votes.clone().map(|(label, _)| (label, total(label)));
                    values[x] = totals.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
                }
            }
        });
        mask
    }

    /// Moves a shape smoothly onto its parts' boundaries, so that it keeps its own detail.
    pub fn bend(&self, shape: &mut Boundary<D>, parts: &Parts, neighbours: &Neighbours) {
        let (mut target, [spacing, ridge]) = (shape.clone(), DecisionParameters::<D>::default().bending);
        self.attract(&mut target, parts, neighbours);
        let observe =
            |(vertex, normal)| Observation::of_vertex(vertex, target.points[vertex], Some(normal), 1.0);
        let observations = Vec::from_iter(neighbours.normals(shape).into_iter().enumerate().map(observe));
        local_shifts::follow(
            &mut shape.points,
            &observations,
            spacing * self.lattice.to_world.scale(),
            ridge,
        );
    }

    /// Moves each vertex along its normal onto its part's boundary, where that is near.
    pub fn attract(&self, shape: &mut Boundary<D>, parts: &Parts, neighbours: &Neighbours) {
        let DecisionParameters::<D> { vertex_reach, vertex_step, .. } = Default::default();
        let (to_lattice, normals) = (self.lattice.to_world.inverse(), neighbours.normals(shape));
        let crossing = |vertex: usize| {
            let (start, way) = (to_lattice.apply(&shape.points[vertex]), to_lattice.linear * normals[vertex]);
            let inside = |length: f64| {
                let signed = |(label, vote): (u8, f32)| {
                    if usize::from(label) == parts.of_vertex[vertex] + 1 { vote } else { -vote }
                };
                f64::from(self.votes(&(start + way * length)).map(signed).sum::<f32>())
            };
            let mut before = inside(0.0);
            let step = (vertex_step / way.norm()).copysign(before);
            let length = (1..=(vertex_reach / vertex_step) as u32).map(f64::from).find_map(|count| {
                let (last, now) = (before, inside(step * count));
                before = now;
                (now * step < 0.0).then(|| step * (count - now / (now - last)))
            });
            Match { vertex, offset: Offset::Outwards(length.unwrap_or(0.0)), weight: 1.0, error: 0.0 }
        };
        let matches = Vec::from_iter((0..shape.points.len()).map(crossing));
        Refinement { smoothing: 1, damping: 0.0, ..Refinement::default() }.step(shape, neighbours, matches);
    }
}

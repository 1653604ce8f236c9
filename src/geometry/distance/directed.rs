//! The directed distances from one boundary, cut into patches, to another.

use super::patch::Patch;
use super::quadratic::Quadratic;
use super::subsample::Subsample;
use crate::geometry::{Bvh, area_normal, longest_edge, side_of, subdivide};
use crate::parameters::parameters;

parameters! {
    struct PatchParameters<const D: usize> {
        /// The fewest patches of a boundary. With these the mean is within about 1% of its limit, unless the gap is
        /// far below a cell's size.
        patches: f64 = if D == 2 { 1500.0 } else { 2500.0 },
        /// The most pieces into which an edge is cut.
        most_cuts: usize = if D == 2 { 1500 } else { 64 },
        /// Added before their number is rounded down. An odd value keeps regular shapes away from where rounding
        /// error would change that number.
        offset: f64 = 0.417,
    }
}

pub(super) struct Directed<'a, const D: usize> {
    pub to: &'a Bvh<D>,
    /// Distances, each with the area that it stands for.
    pub weighted: Vec<(f64, f64)>,
    /// The patches that may hold the largest distance.
    pub patches: Vec<Patch<D>>,
    /// The largest distance that was met.
    pub most: f64,
    /// The size that patches were cut to.
    pub side: f64,
}

impl<'a, const D: usize> Directed<'a, D> {
    #[inline(never)]
    pub fn new(from: &Bvh<D>, to: &'a Bvh<D>) -> Self {
        let parameters = PatchParameters::<D>::default();
        let side = side_of::<D>(from.area() / parameters.patches);
        let (shape, Subsample { areas, mut most, rare }) =
            (from.boundary(), Subsample::new(from.boundary(), to));
        let (mut weighted, mut patches, mut last) = (Vec::new(), Vec::new(), None::<Patch<D>>);
        let (quadratics, mut at_vertices) =
            (Quadratic::fit_for(shape, to, side), vec![None; shape.points.len()]);
        for &index in from.order() {
            let (cell, area) = (shape.cells[index as usize], areas[index as usize]);
            let corners = shape.corners(&cell);
            if area == 0.0 && last.as_ref().is_some_and(|last| last.rules_out(corners, to, most.min(rare))) {
                continue;
            }
            let cuts =
                ((longest_edge(&corners) / side + parameters.offset) as usize).clamp(1, parameters.most_cuts);
            let share = 1.0 / cuts.pow(D as u32 - 1) as f64;
            let [drawn, own] = [area, area_normal(&corners).norm()].map(|area| area * share);
            let mut count = |distance: f64| match distance > rare {
                true => weighted.push((distance, own)),
                false => weighted.extend((drawn > 0.0).then_some((distance, drawn))),
            };
            let mut measure = |corners| {
                let patch = Patch::new(corners, to, last.map(|last| last.nearest).unwrap_or_default());
                (most, last) = (most.max(patch.distance), Some(patch));
                patches.extend(patch.may_exceed(most).then_some(patch));
                patch
            };
            if let Some(quadratic) = quadratics.get(cuts.wrapping_sub(2)) {
                let whole = measure(corners);
                let at_corners = std::array::from_fn(|k| {
                    let search = || (to.nearest(&corners[k], whole.nearest).point - corners[k]).norm();
                    *at_vertices[cell[k] as usize].get_or_insert_with(search)
                });
                most = at_corners.into_iter().fold(most, f64::max);
                quadratic.at_patches(at_corners, whole.distance).for_each(count);
            } else {
                subdivide(&corners, cuts, |corners| count(measure(corners).distance));
            }
        }
        Self { to, weighted, patches, most, side }
    }
}

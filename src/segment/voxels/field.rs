//! The signed distance to each part of a shape, on the voxels around it.

use rayon::prelude::*;

use crate::geometry::{Boundary, Bvh, Hint, Pose, Vector};
use crate::image::{Grid, Image, rasterise, signed_distance};

/// Distances are known up to so many voxels from the boundary.
pub(super) const fn range<const D: usize>() -> f64 {
    if D == 2 { 8.0 } else { 4.0 }
}

/// The stored value at that distance.
const FULL: f32 = i8::MAX as f32;

/// One part's distances. Its grid is a box of the lattice, so its world is the lattice's indices.
pub(super) struct DistanceField<const D: usize>(Image<i8, D>);

impl<const D: usize> DistanceField<D> {
    /// One for each part of a `shape` whose points are in the lattice's indices.
    pub fn of_parts(shape: &Boundary<D>) -> Vec<Self> {
        shape.parts().into_par_iter().map(Self::new).collect()
    }

    fn new(part: Boundary<D>) -> Self {
        let [low, high] = part.bounds();
        let shift = low.map(|end| (end - range::<D>()).floor());
        let size = std::array::from_fn(|k| (high[k] + range::<D>() - shift[k]) as usize + 2);
        let grid = Grid { size, to_world: Pose { shift, ..Pose::identity() } };
        let (inside, strides) = (rasterise(&part, &grid), grid.strides());
        // A thin part may pass between the voxels' centres.
        let mut touched = inside.clone();
        for point in &part.points {
            touched.values
                [(0..D).map(|k| (point[k] - shift[k]).round() as usize * strides[k]).sum::<usize>()] = 1;
        }
        let (rough, surface, mut hint) =
            (signed_distance(&touched), Bvh::single_precision(part), Hint::default());
        let depth = |(voxel, (&rough, &inside)): (usize, (&f32, &u8))| {
            let mut distance = rough.abs();
            // Next to the boundary, the fraction of a voxel counts.
            if distance < 1.0 || (rough < 0.0 && inside == 0) {
                let position = grid.position(voxel);
                let nearest = surface.nearest(&position, hint);
                (distance, hint) = ((nearest.point - position).norm() as f32, nearest.hint);
            }
            let steps = (distance * (FULL / range::<D>() as f32) + 0.5) as i8;
            if inside == 0 { -steps } else { steps.max(1) }
        };
        Self(Image { grid, values: rough.values.iter().zip(&inside.values).enumerate().map(depth).collect() })
    }

    /// The lowest and the highest index of its box.
    pub fn bounds(&self) -> [Vector<D>; 2] {
        let Grid { size, to_world } = self.0.grid;
        [to_world.shift, to_world.shift + Vector::from(size.map(|length| length as f64 - 1.0))]
    }

    /// The signed distance at a place in the lattice: from -1 at the end of its range outside, to 1 inside.
    #[inline]
    pub fn depth(&self, place: &Vector<D>) -> f32 {
        let (grid, values) = (&self.0.grid, &self.0.values);
        let (strides, mut first, mut fractions) = (grid.strides(), 0, [0.0; D]);
        for k in 0..D {
            let index = place[k] - grid.to_world.shift[k];
            if !(index >= 0.0 && (index as i32) < grid.size[k] as i32 - 1) {
                return -1.0;
            }
            (first, fractions[k]) =
                (first + index as i32 as usize * strides[k], (index - f64::from(index as i32)) as f32);
        }
        if fractions == [0.0; D] {
            return f32::from(values[first]) / FULL;
        }
        let mut corners = [0.0; 8];
        for (c, corner) in corners.iter_mut().enumerate().take(1 << D) {
            *corner = f32::from(values[first + (0..D).map(|k| (c >> k & 1) * strides[k]).sum::<usize>()]);
        }
        for k in (0..D).rev() {
            (0..1 << k).for_each(|c| corners[c] += (corners[c + (1 << k)] - corners[c]) * fractions[k]);
        }
        corners[0] / FULL
    }

    /// Calls `visit` with the offset in `lattice` and the depth of each voxel inside the part.
    pub fn for_inside(&self, lattice: &Grid<D>, mut visit: impl FnMut(usize, f32)) {
        let (Image { grid, values }, strides) = (&self.0, lattice.strides());
        let within = |k: usize, index: usize| {
            index.checked_add_signed(grid.to_world.shift[k] as isize).filter(|&own| own < lattice.size[k])
        };
        for (row, values) in values.chunks_exact(grid.size[0]).enumerate() {
            let index = grid.index(row * grid.size[0]);
            let Some(start) = (1..D).map(|k| Some(within(k, index[k])? * strides[k])).sum::<Option<usize>>()
            else {
                continue;
            };
            for (x, &value) in values.iter().enumerate().filter(|(_, value)| **value > 0) {
                within(0, x).inspect(|x| visit(start + x, f32::from(value) / FULL));
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.values.len()
    }
}

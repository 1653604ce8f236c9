//! Which slices of a grid each plane of a structure stands for.

use std::ops::Range;

use crate::geometry::Vector;
use crate::io::Raster;
use crate::io::number::Number;
use crate::io::voxels::Voxels;
use crate::{Result, memory};

/// Two heights are the same if they are within this share of a slice.
pub const SAME_PLANE: f64 = 0.05;

/// `heights` in order, without those that are `near` the one before.
pub fn distinct(heights: impl Iterator<Item = f64>, near: f64) -> Vec<f64> {
    let mut heights = Vec::from_iter(heights);
    heights.sort_by(f64::total_cmp);
    heights.dedup_by(|later, earlier| *later - *earlier <= near);
    heights
}

/// The slab around each plane that was drawn on. Heights are in slices of the grid.
pub struct Slabs {
    planes: Vec<f64>,
    /// How far each reaches down and up.
    reaches: Vec<[f64; 2]>,
    slices: usize,
}

impl Slabs {
    /// Planes that are all of one `thickness`.
    pub fn even(heights: impl Iterator<Item = f64>, thickness: f64, slices: usize) -> Self {
        let planes = distinct(heights, SAME_PLANE);
        Self { reaches: vec![[thickness / 2.0; 2]; planes.len()], planes, slices }
    }

    /// Planes of no stated thickness, among `slices`. Each reaches halfway to the next, but no further than the planes
    /// on either side of that gap do, since a structure may be in two pieces.
    pub fn inferred(heights: impl Iterator<Item = f64>, slices: usize) -> Self {
        let planes = distinct(heights, SAME_PLANE);
        let gaps = Vec::from_iter(planes.array_windows().map(|[below, above]| above - below));
        let reach = |gap: usize| {
            let beside =
                [gap.wrapping_sub(1), gap + 1].into_iter().filter_map(|other| gaps.get(other).copied());
            beside.reduce(f64::max).map_or(1.0, |widest| widest.min(gaps[gap])) / 2.0
        };
        let last = gaps.len().saturating_sub(1);
        let reaches =
            (0..planes.len()).map(|at| [reach(at.saturating_sub(1)), reach(at.min(last))]).collect();
        Self { planes, reaches, slices }
    }

    /// The slices that `scan` was made of, if it is a DICOM series and all the `heights` are among those.
    pub fn of_series(scan: &Raster, mut heights: impl Iterator<Item = f64>) -> Option<Self> {
        let (grid, series) = (scan.canvas.grid, scan.series.first()?);
        let to_grid = grid.to_world.inverse();
        let height = |position: &Vector<3>| to_grid.apply(position).z;
        let planes = Vec::from_iter(series.slices.iter().map(|slice| height(&slice.position)));
        let gap = |at: usize| planes.get(at + 1).map_or(1.0, |above| above - planes[at]);
        let last = planes.len().saturating_sub(2);
        let reaches =
            (0..planes.len()).map(|at| [gap(at.saturating_sub(1)) / 2.0, gap(at.min(last)) / 2.0]).collect();
        let slabs = Self { planes, reaches, slices: grid.size[2] };
        // Positions are rounded, and what lies beyond the scan says nothing about its slices.
        let is_on_slice = |height: f64| {
            !slabs.covers(height) || (slabs.planes[slabs.nearest(height)] - height).abs() <= 4.0 * SAME_PLANE
        };
        heights.all(is_on_slice).then_some(slabs)
    }

    /// Thicker slabs for a structure at these `heights`, if it was drawn on only every second slice or the like: it
    /// skips slices between all its planes, and those are at most `widest` apart.
    pub fn bridging(&self, heights: impl Iterator<Item = f64> + Clone, widest: f64) -> Option<Self> {
        let planes = distinct(heights.clone().filter(|&height| self.covers(height)), SAME_PLANE);
        let skips = |&[below, above]: &[f64; 2]| {
            self.slices(below).end < self.slices(above).start && above - below <= widest + SAME_PLANE
        };
        // Two planes show no rhythm.
        (planes.len() > 2 && planes.array_windows().all(skips)).then(|| Self::inferred(heights, self.slices))
    }

    fn nearest(&self, height: f64) -> usize {
        let above = self.planes.partition_point(|&plane| plane < height).min(self.planes.len() - 1);
        let below = above.saturating_sub(1);
        if height - self.planes[below] < self.planes[above] - height { below } else { above }
    }

    fn covers(&self, height: f64) -> bool {
        let at = self.nearest(height);
        (-self.reaches[at][0]..=self.reaches[at][1]).contains(&(height - self.planes[at]))
    }

    /// The slices whose centres lie in the slab at a `height`.
    pub fn slices(&self, height: f64) -> Range<usize> {
        let (at, first) =
            (self.nearest(height), |edge: f64| ((edge - 1e-3).ceil() as usize).min(self.slices));
        let [down, up] = self.reaches[at];
        if self.covers(height) { first(self.planes[at] - down)..first(self.planes[at] + up) } else { 0..0 }
    }

    /// A volume of slices of so many `pixels`. For each slab, `paint` is given the `items` in it, each with its
    /// height, and a blank slice.
    pub fn volume<T>(
        &self,
        items: impl Iterator<Item = (f64, T)>,
        (number, pixels): (Number, usize),
        paint: impl Fn(&mut dyn Iterator<Item = &T>, &mut [u8]) -> Result<()>,
    ) -> Result<Voxels> {
        let mut items = memory::collect(items.map(|(height, item)| (self.slices(height), item)))?;
        items.retain(|(slices, _)| !slices.is_empty());
        items.sort_by_key(|(slices, _)| slices.start);
        let length = pixels * number.bytes();
        let (mut voxels, mut slice, mut done) = (Voxels::new(number), memory::filled(0, length)?, 0);
        for slab in items.chunk_by(|a, b| a.0.start == b.0.start) {
            let slices = slab[0].0.start.max(done)..slab[0].0.end.max(done);
            slice.fill(0);
            paint(&mut slab.iter().map(|(_, item)| item), &mut slice)?;
            let painted = Voxels::of_bytes(number, &slice, false)?;
            voxels.push_blank((slices.start - done) * length)?;
            done = slices.end;
            slices.for_each(|_| voxels.append(painted.clone()));
        }
        voxels.push_blank((self.slices - done) * length).map(|()| voxels)
    }
}

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::Image;

/// The lines that are done together, one in each lane of a vector.
const LANES: usize = 16;
/// The fewest voxels that are worth another thread.
const BATCH: usize = 1 << 16;

/// The exact distance from each voxel centre to the nearest centre of a non-zero voxel, in world
/// units; infinite if there is none. The grid's axes must be perpendicular.
///
/// Squared distances are minimised along one axis after another (Saito and Toriwaki 1994).
#[inline(never)]
pub fn distance_transform<const D: usize>(mask: &Image<u8, D>) -> Image<f32, D> {
    distances_to(mask, true)
}

/// The distance from each voxel centre to a mask's boundary, negative inside, to within half a voxel.
pub fn signed_distance<const D: usize>(mask: &Image<u8, D>) -> Image<f32, D> {
    let half = 0.5 * mask.grid.spacing().min() as f32;
    let (mut field, depths) = rayon::join(|| distances_to(mask, true), || distances_to(mask, false));
    for (value, depth) in field.values.iter_mut().zip(depths.values) {
        *value = if depth > 0.0 { half - depth } else { *value - half };
    }
    field
}

#[inline(never)]
fn distances_to<const D: usize>(mask: &Image<u8, D>, inside: bool) -> Image<f32, D> {
    let (spacing, width) = (mask.grid.spacing(), mask.grid.size[0]);
    let slice = mask.grid.strides()[D - 1].max(1);
    let mut values = steps_across(&mask.values, slice, inside);
    // The other axes lie within a slice, which stays in the cache.
    let sheet = if D == 2 { LANES * slice } else { slice };
    let slices = values.par_chunks_mut(sheet).with_min_len(BATCH.div_ceil(sheet));
    slices.for_each_init(Lines::default, |lines, squares| {
        squares.iter_mut().for_each(|steps| *steps = (*steps * spacing[D - 1] as f32).powi(2));
        if D == 3 {
            lines.lower_columns(squares, width, spacing[1] as f32);
        }
        lines.lower_rows(squares, width, spacing[0] as f32);
        squares.iter_mut().for_each(|square| *square = square.sqrt());
    });
    Image { grid: mask.grid, values }
}

/// How many slices away the nearest voxel is that is `inside`, or is not. Whole slices go at once, which
/// vectorises.
fn steps_across(mask: &[u8], slice: usize, inside: bool) -> Vec<f32> {
    let (mut steps, mut running) = (Vec::with_capacity(mask.len()), vec![f32::INFINITY; slice]);
    for values in mask.chunks_exact(slice) {
        for (count, &value) in running.iter_mut().zip(values) {
            *count = if (value != 0) == inside { 0.0 } else { *count + 1.0 };
        }
        steps.extend_from_slice(&running);
    }
    for counts in steps.chunks_exact_mut(slice).rev() {
        for (count, after) in counts.iter_mut().zip(&mut running) {
            *after = if *count < *after + 1.0 { *count } else { *after + 1.0 };
            *count = *after;
        }
    }
    steps
}

/// The working memory for some lines side by side.
#[derive(Default)]
struct Lines {
    /// At each place along the lines; infinite in lanes to spare.
    squares: Vec<[f32; LANES]>,
    lowered: Vec<[f32; LANES]>,
    /// For each place, the first and the last place that is best for it in any lane.
    sources: Vec<[usize; 2]>,
}

impl Lines {
    fn lower_columns(&mut self, squares: &mut [f32], width: usize, step: f32) {
        for first in (0..width).step_by(LANES) {
            self.squares.clear();
            self.squares.extend(squares.chunks_exact(width).map(|row| {
                let padded =
                    || std::array::from_fn(|lane| row.get(first + lane).copied().unwrap_or(f32::INFINITY));
                row[first..].first_chunk().copied().unwrap_or_else(padded)
            }));
            dispatch!(Level::new(), simd => self.lower(simd, step));
            for (row, lowered) in squares.chunks_exact_mut(width).zip(&self.lowered) {
                row[first..].iter_mut().zip(lowered).for_each(|(square, new)| *square = *new);
            }
        }
    }

    fn lower_rows(&mut self, squares: &mut [f32], width: usize, step: f32) {
        for rows in squares.chunks_mut(LANES * width) {
            self.squares.clear();
            self.squares.resize(width, [f32::INFINITY; LANES]);
            for (lane, row) in (0..LANES).zip(rows.chunks_exact(width)) {
                self.squares.iter_mut().zip(row).for_each(|(lanes, square)| lanes[lane] = *square);
            }
            dispatch!(Level::new(), simd => self.lower(simd, step));
            for (lane, row) in (0..LANES).zip(rows.chunks_exact_mut(width)) {
                row.iter_mut().zip(&self.lowered).for_each(|(square, lanes)| *square = lanes[lane]);
            }
        }
    }

    /// The 1D transform: each place gets the minimum, over all sources, of the source's value plus the squared
    /// distance to it.
    ///
    /// The best source never moves back as the place moves on. So the middle goes first, then the quarters and
    /// so on, each looking only between the sources of its two neighbours. Unlike an envelope of parabolas this
    /// has no branch for each lane, and lines side by side have much the same sources.
    #[simd]
    fn lower<S: Simd>(&mut self, simd: S, step: f32) {
        let (length, far) = (self.squares.len(), f32x16::splat(simd, f32::INFINITY));
        self.lowered.clear();
        self.lowered.resize(length, far.to_array());
        self.sources.resize(length, [0; 2]);
        let is_known =
            |lanes: &[f32; LANES]| lanes.iter().fold(false, |any, square| any | square.is_finite());
        let Some(start) = self.squares.iter().position(is_known) else { return };
        let end = self.squares.iter().rposition(is_known).unwrap_or(start);
        for stride in (0..=length.ilog2()).rev().map(|level| 1 << level) {
            for place in (stride - 1..length).step_by(2 * stride) {
                let first = if place < stride { start } else { self.sources[place - stride][0] };
                let last = self.sources.get(place + stride).map_or(end, |sources| sources[1]);
                let mut offset = f32x16::splat(simd, (first as i32 - place as i32) as f32);
                let (mut least, mut best) = (far, far);
                for &squares in &self.squares[first..=last] {
                    let way = offset * step;
                    let sum = f32x16::load_array(simd, squares) + way * way;
                    best = sum.simd_lt(least).select(offset, best);
                    (least, offset) = (least.min(sum), offset + 1.0);
                }
                let latest = least.simd_lt(far).select(best, -far).reduce_max();
                self.sources[place] = [best.reduce_min(), latest]
                    .map(|offset| place.wrapping_add_signed(offset as isize).clamp(first, last));
                self.lowered[place] = least.to_array();
            }
        }
    }
}

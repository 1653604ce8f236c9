use rayon::prelude::*;

use super::Image;

/// The lines that are gathered together, so that each cache line is fetched once.
const TILE: usize = 16;
/// The fewest voxels that are worth another thread.
const BATCH: usize = 1 << 16;

/// The exact distance from each voxel centre to the nearest centre of a non-zero voxel, in world
/// units; infinite if there is none. The grid's axes must be perpendicular.
///
/// Felzenszwalb and Huttenlocher 2012: the lower envelope of parabolas, along one axis after another.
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
    let slices = values.par_chunks_exact_mut(slice).with_min_len(BATCH.div_ceil(slice));
    slices.for_each_init(Envelope::default, |envelope, squares| {
        squares.iter_mut().for_each(|steps| *steps = (*steps * spacing[D - 1] as f32).powi(2));
        if D == 3 {
            envelope.lower_columns(squares, width, spacing[1]);
        }
        squares.chunks_exact_mut(width).for_each(|row| envelope.lower(row, spacing[0]));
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

/// The working memory for lowering lines of squared distances.
#[derive(Default)]
struct Envelope {
    /// Each parabola that is lowest somewhere: its apex, and its height at zero.
    parabolas: Vec<[f64; 2]>,
    tile: Vec<f32>,
}

impl Envelope {
    fn lower_columns(&mut self, squares: &mut [f32], width: usize, step: f64) {
        let (height, mut tile) = (squares.len() / width, std::mem::take(&mut self.tile));
        // An odd length keeps the columns in different sets of the cache.
        let length = height | 1;
        tile.resize(TILE * length, 0.0);
        for first in (0..width).step_by(TILE) {
            let columns = first..width.min(first + TILE);
            for (y, row) in squares.chunks_exact(width).enumerate() {
                tile.chunks_exact_mut(length).zip(&row[columns.clone()]).for_each(|(line, x)| line[y] = *x);
            }
            let lines = tile.chunks_exact_mut(length).take(columns.len());
            lines.for_each(|line| self.lower(&mut line[..height], step));
            for (y, row) in squares.chunks_exact_mut(width).enumerate() {
                tile.chunks_exact(length).zip(&mut row[columns.clone()]).for_each(|(line, x)| *x = line[y]);
            }
        }
        self.tile = tile;
    }

    /// Gives each place the least, over all places, of that one's square plus the square of the way there.
    fn lower(&mut self, mut line: &mut [f32], step: f64) {
        // Nothing beyond a zero is nearer than it, so the stretches between zeros are done apart.
        while let Some(first) = line.iter().position(|&square| square != 0.0) {
            let zero = line[first..].iter().position(|&square| square == 0.0);
            let last = zero.map_or(line.len() - 1, |length| first + length);
            self.lower_stretch(&mut line[first.saturating_sub(1)..=last], step);
            if zero.is_none() {
                break;
            }
            line = &mut line[last..];
        }
    }

    fn lower_stretch(&mut self, line: &mut [f32], step: f64) {
        if self.parabolas.len() <= line.len() {
            self.parabolas.resize(line.len() + 1, [0.0; 2]);
        }
        // The envelope is the lower convex hull of the apexes and heights, which needs no division.
        let (hull, mut count) = (&mut self.parabolas[..], 0);
        for (i, &square) in (0..).zip(&*line).filter(|(_, square)| **square < f32::INFINITY) {
            let apex = f64::from(i) * step;
            let height = f64::from(square) + apex * apex;
            while let [.., a, b] = hull[..count]
                && (b[1] - a[1]) * (apex - b[0]) >= (height - b[1]) * (b[0] - a[0])
            {
                count -= 1;
            }
            hull[count] = [apex, height];
            count += 1;
        }
        if count == 0 {
            return;
        }
        hull[count] = [0.0, f64::INFINITY];
        let mut at = 0;
        for (i, square) in (0..).zip(line) {
            let x = f64::from(i) * step;
            let value = |[apex, height]: [f64; 2]| height - (x + x) * apex;
            while value(hull[at + 1]) < value(hull[at]) {
                at += 1;
            }
            let [apex, height] = hull[at];
            *square = ((x - apex).powi(2) + (height - apex * apex)) as f32;
        }
    }
}

//! Convolution over a sparse set of voxels, each of which is a row (Graham et al. 2018).

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::layer::add;
use super::{Layer, Rows};

/// Every width is a multiple of this.
pub(crate) const LANES: usize = 16;
type Lanes = [f32; LANES];
/// The most rows whose sums are held in registers at once.
const BLOCK: usize = 12;
/// The rows that stay in the cache together, and that are worth another thread.
const BATCH: usize = 32 * BLOCK;

/// For each tap of a kernel, the row that each row reads there. Opposite taps lie equally far from the two ends of the
/// list. A voxel that is not in the set is the row after the last, which holds zeros.
#[derive(Default)]
pub(crate) struct Taps {
    rows: usize,
    tables: Vec<Vec<u32>>,
}

impl Taps {
    /// For the `voxels` at these offsets in memory. `row_at` gives the row at every offset, or `u32::MAX`.
    pub fn new(voxels: &[usize], offsets: &[isize], row_at: &[u32]) -> Self {
        let missing = voxels.len() as u32;
        let table = |&offset: &isize| {
            let row = |voxel: &usize| row_at[voxel.wrapping_add_signed(offset)].min(missing);
            let mut table = Vec::from_iter(voxels.iter().map(row));
            table.resize(voxels.len().next_multiple_of(BLOCK), missing);
            table
        };
        Self { rows: voxels.len(), tables: offsets.iter().map(table).collect() }
    }
}

/// A convolution whose input is as wide as its output. Its layer has a row for each tap and input, and then the biases.
impl Layer {
    /// Adds the convolution of `input`, which ends in a row of zeros, to `output`.
    pub(super) fn convolve(&self, input: &Rows, taps: &Taps, output: &mut Rows) {
        let (width, weights) = (self.outputs(), &self.0.values);
        output.rows_mut().for_each(|row| add(row, &weights[self.inputs() * width..]));
        convolve(input, taps, |tap, from, to| weights[(tap * width + from) * width + to], output);
    }

    /// The backward pass: adds the gradient of the input to `input`. The `gradient` ends in a row of zeros.
    pub(super) fn convolve_backward(&self, gradient: &Rows, taps: &Taps, input: &mut Rows) {
        let (width, weights, last) = (self.outputs(), &self.0.values, taps.tables.len() - 1);
        convolve(gradient, taps, |tap, from, to| weights[((last - tap) * width + to) * width + from], input);
    }

    /// Stores here the gradient of a convolution's weights, from its `input` and the `gradient` of its output.
    pub(super) fn set_convolution_gradient(&mut self, input: &Rows, taps: &Taps, gradient: &Rows) {
        self.0.values.fill(0.0);
        let (weights, biases) = self.0.values.split_at_mut(taps.tables.len() * input.width * input.width);
        gradient.rows().for_each(|row| add(biases, row));
        dispatch!(Level::new(), simd => correlate(simd, input, taps, gradient, weights.as_chunks_mut().0));
    }
}

fn convolve(input: &Rows, taps: &Taps, weight: impl Fn(usize, usize, usize) -> f32, output: &mut Rows) {
    let (width, vectors) = (input.width, input.width / LANES);
    // In the order in which they are read.
    let mut packed = Vec::with_capacity(vectors * taps.tables.len() * width);
    for first in (0..width).step_by(LANES) {
        for tap in 0..taps.tables.len() {
            packed.extend((0..width).map(|from| std::array::from_fn(|lane| weight(tap, from, first + lane))));
        }
    }
    output.values.par_chunks_mut(BATCH * width).enumerate().for_each(|(batch, output)| {
        let (weights, output) = (packed.as_chunks().0, output.as_chunks_mut().0);
        dispatch!(Level::new(), simd => sum_products(simd, input, taps, weights, batch * BATCH, output));
    });
}

/// Whether one register holds all the lanes. Otherwise fewer sums fit in the registers.
#[inline(always)]
fn is_wide<S: Simd>() -> bool {
    S::f32s::LEN == LANES
}

#[inline(always)]
fn sum_products<S: Simd>(
    simd: S,
    input: &Rows,
    taps: &Taps,
    weights: &[[Lanes; LANES]],
    first: usize,
    output: &mut [Lanes],
) {
    match is_wide::<S>() {
        true => sum_products_in::<S, BLOCK>(simd, input, taps, weights, first, output),
        false => sum_products_in::<S, { BLOCK / 2 }>(simd, input, taps, weights, first, output),
    }
}

/// Adds to the `output`, which begins at the row `first`, `R` rows at a time.
#[inline(always)]
fn sum_products_in<S: Simd, const R: usize>(
    simd: S,
    input: &Rows,
    taps: &Taps,
    weights: &[[Lanes; LANES]],
    first: usize,
    output: &mut [Lanes],
) {
    let (vectors, values) = (input.width / LANES, input.values.as_chunks::<LANES>().0);
    for (block, output) in output.chunks_mut(R * vectors).enumerate() {
        for (column, weights) in weights.chunks_exact(taps.tables.len() * vectors).enumerate() {
            let mut sums = [f32x16::splat(simd, 0.0); R];
            for (table, weights) in taps.tables.iter().zip(weights.chunks_exact(vectors)) {
                let rows = &table[first + block * R..][..R];
                for (vector, weights) in weights.iter().enumerate() {
                    let mut inputs = [&values[0]; R];
                    for r in 0..R {
                        inputs[r] = &values[(rows[r] as usize).wrapping_mul(vectors).wrapping_add(vector)];
                    }
                    for (lane, weights) in weights.iter().enumerate() {
                        let weights = f32x16::load_array_ref(simd, weights);
                        for r in 0..R {
                            sums[r] = weights.mul_add(inputs[r][lane], sums[r]);
                        }
                    }
                }
            }
            let mut totals = [[0.0; LANES]; R];
            for r in 0..R {
                sums[r].store_array(&mut totals[r]);
            }
            output
                .chunks_exact_mut(vectors)
                .zip(&totals)
                .for_each(|(row, total)| add(&mut row[column], total));
        }
    }
}

#[inline(always)]
fn correlate<S: Simd>(simd: S, input: &Rows, taps: &Taps, gradient: &Rows, weights: &mut [Lanes]) {
    match is_wide::<S>() {
        true => correlate_in::<S, LANES>(simd, input, taps, gradient, weights),
        false => correlate_in::<S, { LANES / 4 }>(simd, input, taps, gradient, weights),
    }
}

/// Adds each tap's products of `input` and `gradient` to the `weights`, `K` inputs at a time.
#[inline(always)]
fn correlate_in<S: Simd, const K: usize>(
    simd: S,
    input: &Rows,
    taps: &Taps,
    gradient: &Rows,
    weights: &mut [Lanes],
) {
    let (vectors, groups) = (input.width / LANES, input.width / K);
    let (values, partials) = (input.values.as_chunks::<K>().0, gradient.values.as_chunks::<LANES>().0);
    for first in (0..taps.rows).step_by(BATCH) {
        let end = taps.rows.min(first + BATCH);
        for (table, weights) in taps.tables.iter().zip(weights.chunks_exact_mut(input.width * vectors)) {
            for (group, weights) in weights.chunks_exact_mut(K * vectors).enumerate() {
                for column in 0..vectors {
                    let mut sums = [f32x16::splat(simd, 0.0); K];
                    for (&row, partials) in
                        table[first..end].iter().zip(partials[first * vectors..].chunks_exact(vectors))
                    {
                        let inputs = &values[(row as usize).wrapping_mul(groups).wrapping_add(group)];
                        let partials = f32x16::load_array_ref(simd, &partials[column]);
                        for k in 0..K {
                            sums[k] = partials.mul_add(inputs[k], sums[k]);
                        }
                    }
                    for k in 0..K {
                        let total = &mut weights[k * vectors + column];
                        (sums[k] + f32x16::load_array_ref(simd, total)).store_array(total);
                    }
                }
            }
        }
    }
}

//! Products with the centred feature vectors, which are never copied whole.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::checkpoint;

/// The features that are centred at a time.
const BLOCK: usize = 384;

/// The matrix with a column for each case, whose product with its transpose is the covariance.
pub(super) struct Centred<'a> {
    vectors: &'a [&'a [f64]],
    pub mean: Vec<f64>,
}

impl<'a> Centred<'a> {
    pub fn new(vectors: &'a [&'a [f64]]) -> Self {
        let mut mean = vec![0.0; vectors[0].len()];
        vectors.iter().for_each(|v| mean.iter_mut().zip(*v).for_each(|(sum, x)| *sum += x));
        mean.iter_mut().for_each(|sum| *sum /= vectors.len() as f64);
        Self { vectors, mean }
    }

    pub fn rows(&self, rows: Range<usize>) -> Mat<f64> {
        checkpoint();
        let scale = ((self.vectors.len() - 1) as f64).sqrt().recip();
        let mut block = Mat::zeros(rows.len(), self.vectors.len());
        for (case, vector) in self.vectors.iter().enumerate() {
            let pairs = vector[rows.clone()].iter().zip(&self.mean[rows.clone()]);
            block.col_as_slice_mut(case).iter_mut().zip(pairs).for_each(|(to, (x, m))| *to = (x - m) * scale);
        }
        block
    }

    /// The sum of the features' variances.
    pub fn total_variance(&self) -> f64 {
        let squares = |v: &&[f64]| {
            (faer::ColRef::from_slice(v) - faer::ColRef::from_slice(&self.mean)).squared_norm_l2()
        };
        self.vectors.iter().map(squares).sum::<f64>() / (self.vectors.len() - 1) as f64
    }

    /// The lower half of the cases' products with each other.
    pub fn gram(&self) -> Mat<f64> {
        self.summed(self.vectors.len(), |sum, _, block| add_gram(sum, block))
    }

    /// This times `weights`, which has a row for each case.
    pub fn times(&self, weights: MatRef<f64>) -> Mat<f64> {
        let mut product = Mat::zeros(self.mean.len(), weights.ncols());
        let (mut blocks, mut rest) = (Vec::new(), product.as_mut());
        for rows in self.blocks() {
            let (block, below) = rest.split_at_row_mut(rows.len());
            blocks.push((rows, block));
            rest = below;
        }
        blocks.into_par_iter().for_each(|(rows, block)| {
            matmul(block, Accum::Replace, self.rows(rows), weights, 1.0, Par::Seq);
        });
        product
    }

    /// Each case's product with each column of `directions`.
    pub fn along(&self, directions: MatRef<f64>) -> Mat<f64> {
        self.summed(directions.ncols(), |sum, first, block| {
            matmul(
                sum,
                Accum::Add,
                block.transpose(),
                directions.subrows(first, block.nrows()),
                1.0,
                Par::Seq,
            );
        })
    }

    /// The Gram matrix times `count` random mixtures of the cases. Each case goes into one, so mixing is cheap.
    pub fn sketch(&self, count: usize, signs: &[f64]) -> Mat<f64> {
        self.summed(count, |sum, _, block| {
            let mut mixtures = Mat::<f64>::zeros(block.nrows(), count);
            for (case, (column, sign)) in block.col_iter().zip(signs).enumerate() {
                faer::zip!(mixtures.col_mut(case % count), column)
                    .for_each(|faer::unzip!(to, x)| *to += sign * x);
            }
            matmul(sum, Accum::Add, block.transpose(), mixtures, 1.0, Par::Seq);
        })
    }

    fn blocks(&self) -> Vec<Range<usize>> {
        (0..self.mean.len()).step_by(BLOCK).map(|first| first..self.mean.len().min(first + BLOCK)).collect()
    }

    /// What `add` makes of all blocks, given each one's first row: a matrix with a row for each case.
    fn summed(&self, columns: usize, add: impl Fn(MatMut<f64>, usize, MatRef<f64>) + Sync) -> Mat<f64> {
        let (blocks, cases) = (self.blocks(), self.vectors.len());
        // The groups do not depend on the number of threads, and their sums fit in about 256 MB.
        let groups = ((1 << 25) / (cases * columns).max(1)).clamp(1, 8);
        let group = |blocks: &[Range<usize>]| {
            let mut sum = Mat::zeros(cases, columns);
            blocks.iter().for_each(|rows| add(sum.as_mut(), rows.start, self.rows(rows.clone()).as_ref()));
            sum
        };
        let sums: Vec<_> = blocks.par_chunks(blocks.len().div_ceil(groups).max(8)).map(group).collect();
        sums.into_iter().reduce(|total, sum| total + sum).unwrap_or_else(|| Mat::zeros(cases, columns))
    }
}

/// Adds the columns' products with each other to the lower half of `sum`.
pub(super) fn add_gram(sum: MatMut<f64>, columns: MatRef<f64>) {
    let (half, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(sum, half, Accum::Add, columns.transpose(), whole, columns, whole, 1.0, Par::Seq);
}

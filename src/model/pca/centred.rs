//! Products with the centred feature vectors, which are copied only a block of features at a time.
//!
//! Once the work is cancelled they skip the remaining blocks, so a checkpoint must follow.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::model::gram::add_gram;
use crate::parameters::parameters;
use crate::workers::is_cancelled;

parameters! {
    /// None of these depends on the number of threads, so the order of the sums does not either.
    struct BlockParameters {
        /// The features that are centred at a time.
        features: usize = 240,
        /// The most groups of blocks that are summed in parallel.
        most_groups: usize = 8,
        /// The fewest blocks in a group.
        fewest_blocks: usize = 16,
        /// The most entries in all the groups' sums together: about 256 MB.
        most_entries: usize = 1 << 25,
    }
}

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

    /// Some of its rows. They are written into `block`, so that its memory is reused.
    pub fn rows<'b>(&self, rows: Range<usize>, block: &'b mut Vec<f64>) -> MatRef<'b, f64> {
        let (cases, mean) = (self.vectors.len(), &self.mean[rows.clone()]);
        let scale = ((cases - 1) as f64).sqrt().recip();
        block.clear();
        block.reserve(rows.len() * cases);
        for vector in self.vectors {
            block.extend(vector[rows.clone()].iter().zip(mean).map(|(x, mean)| (x - mean) * scale));
        }
        MatRef::from_column_major_slice(block, rows.len(), cases)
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
        blocks.into_par_iter().filter(|_| !is_cancelled()).for_each_init(
            Vec::new,
            |buffer, (rows, block)| {
                matmul(block, Accum::Replace, self.rows(rows, buffer), weights, 1.0, Par::Seq);
            },
        );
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

    /// The Gram matrix times a sparse random matrix of `count` columns (a count sketch): each case is added to one
    /// column, with its sign from `signs`.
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
        let size = BlockParameters::default().features;
        (0..self.mean.len()).step_by(size).map(|first| first..self.mean.len().min(first + size)).collect()
    }

    /// A sum over all blocks, with a row for each case. `add` is given the sum, the index of a block's first row, and
    /// the block.
    fn summed(&self, columns: usize, add: impl Fn(MatMut<f64>, usize, MatRef<f64>) + Sync) -> Mat<f64> {
        let (blocks, cases) = (self.blocks(), self.vectors.len());
        let BlockParameters { most_groups, fewest_blocks, most_entries, .. } = Default::default();
        let groups = (most_entries / (cases * columns).max(1)).clamp(1, most_groups);
        let group = |blocks: &[Range<usize>]| {
            let (mut sum, mut buffer) = (Mat::zeros(cases, columns), Vec::new());
            blocks
                .iter()
                .take_while(|_| !is_cancelled())
                .for_each(|rows| add(sum.as_mut(), rows.start, self.rows(rows.clone(), &mut buffer)));
            sum
        };
        let sums: Vec<_> =
            blocks.par_chunks(blocks.len().div_ceil(groups).max(fewest_blocks)).map(group).collect();
        sums.into_iter()
            .reduce(|mut total, sum| {
                total += sum;
                total
            })
            .unwrap_or_else(|| Mat::zeros(cases, columns))
    }
}

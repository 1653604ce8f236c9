//! The statistic of a regression under many shuffles at once.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::shuffles::{Shuffle, Shuffles};
use crate::{Progress, Result};

/// The columns in one matrix product. It is fixed, so that rounding is the same for any number of threads.
const BATCH: usize = 256;
/// Shares of variance that differ by less are tied.
pub(super) const TIE: f64 = 1e-10;

/// What was measured on each case.
pub(super) struct Response<'a> {
    /// Its name as a stage of progress.
    pub stage: &'a str,
    pub cases: &'a [Vec<f64>],
    /// How many values in a row make up one site, which has one statistic.
    pub width: usize,
    /// Values that vary by less than this do not vary.
    pub noise: f64,
}

/// Gives the trait's share of the variance at each site, under any shuffle.
pub(super) struct Scorer {
    /// The residuals, with a column for each unit, or else the products of those columns.
    data: Mat<f64>,
    is_gram: bool,
    /// Orthonormal columns for the covariates, and then for the trait.
    basis: Mat<f64>,
    covariates: usize,
    /// The sum of squares at each site, or zero if it does not vary.
    pub totals: Vec<f64>,
}

impl Scorer {
    pub fn new(residuals: Mat<f64>, basis: Mat<f64>, covariates: usize, response: &Response) -> Self {
        let (width, units) = (response.width, residuals.ncols());
        let mut totals = vec![0.0; residuals.nrows() / width];
        (0..units).for_each(|unit| add_squares(residuals.col_as_slice(unit), &mut totals));
        let least = response.noise.powi(2) * (width * units) as f64;
        totals.iter_mut().filter(|total| **total <= least).for_each(|total| *total = 0.0);
        let is_gram = totals.len() == 1 && width > units;
        let data = if is_gram { gram(residuals.as_ref()) } else { residuals };
        Self { data, is_gram, basis, covariates, totals }
    }

    /// To shuffle the basis is to shuffle the residuals the other way, and many then go in one product.
    pub fn shares(&self, shuffles: &[Shuffle]) -> Vec<Vec<f64>> {
        let rank = self.basis.ncols();
        let shuffled = Mat::from_fn(self.basis.nrows(), rank * shuffles.len(), |unit, column| {
            let (row, sign) = shuffles[column / rank][unit];
            sign * self.basis[(row, column % rank)]
        });
        let product = &self.data * &shuffled;
        let squares = |columns: std::ops::Range<usize>| {
            let mut sums = vec![0.0; self.totals.len()];
            for column in columns {
                match self.is_gram {
                    true => sums[0] += shuffled.col(column).transpose() * product.col(column),
                    false => add_squares(product.col_as_slice(column), &mut sums),
                }
            }
            sums
        };
        let shares = |start: usize| {
            let split = start + self.covariates;
            let parts = squares(split..start + rank).into_iter().zip(squares(start..split)).zip(&self.totals);
            let share = |((own, others), total): ((f64, f64), &f64)| match total - others > TIE * total {
                true => (own / (total - others)).clamp(0.0, 1.0),
                false => 0.0,
            };
            parts.map(share).collect()
        };
        (0..shuffled.ncols()).step_by(rank).map(shares).collect()
    }

    /// How many shuffles reach each `observed` share, and the sorted maxima of them all.
    pub fn tally(
        &self,
        shuffles: &Shuffles,
        observed: &[f64],
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<(Vec<u32>, Vec<f64>)> {
        let size = BATCH.div_ceil(self.basis.ncols());
        let batches = shuffles.count.div_ceil(size);
        progress.stage(stage, batches);
        let nothing = || (vec![0; observed.len()], Vec::new());
        let batch = |batch: usize| {
            let indices = batch * size..shuffles.count.min((batch + 1) * size);
            let (mut reached, mut maxima) = nothing();
            for shares in self.shares(&Vec::from_iter(indices.map(|index| shuffles.get(index)))) {
                for ((count, share), observed) in reached.iter_mut().zip(&shares).zip(observed) {
                    *count += u32::from(*share >= observed - TIE);
                }
                maxima.push(shares.into_iter().fold(0.0, f64::max));
            }
            progress.step().map(|()| (reached, maxima))
        };
        let (reached, mut maxima) =
            (0..batches).into_par_iter().map(batch).try_reduce(nothing, |mut all, more| {
                all.0.iter_mut().zip(more.0).for_each(|(count, more)| *count += more);
                all.1.extend(more.1);
                Ok(all)
            })?;
        maxima.sort_by(f64::total_cmp);
        Ok((reached, maxima))
    }
}

/// Adds the squares of `values` to `sums`, each of which takes an equal run of them.
pub(super) fn add_squares(values: &[f64], sums: &mut [f64]) {
    match values.len() / sums.len() {
        1 => sums.iter_mut().zip(values).for_each(|(sum, x)| *sum += x * x),
        width => {
            let runs = sums.iter_mut().zip(values.chunks_exact(width));
            runs.for_each(|(sum, run)| *sum += run.iter().map(|x| x * x).sum::<f64>());
        }
    }
}

/// The products of all pairs of columns.
fn gram(columns: MatRef<f64>) -> Mat<f64> {
    let count = columns.ncols();
    let strip = |start: usize| {
        columns.subcols(start, count - start).transpose() * columns.subcols(start, BATCH.min(count - start))
    };
    let strips: Vec<_> = (0..count).into_par_iter().step_by(BATCH).with_max_len(1).map(strip).collect();
    Mat::from_fn(count, count, |i, j| {
        let (strip, column) = (i.min(j) / BATCH, i.min(j) % BATCH);
        strips[strip][(i.max(j) - strip * BATCH, column)]
    })
}

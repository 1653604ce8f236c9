//! The statistic of a regression under many permutations at once.
//!
//! It is the trait's share of the variance, with the residual variance taken from the units that the trait's
//! estimate rests on: the sandwich estimate, which for two groups gives Welch's test. Where all units count
//! equally, as in groups of one size, it is the classical share.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::fit::Fit;
use super::permutations::{Permutation, Permutations};
use super::resolution::Allowance;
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
    /// What the cases' resolution may have added at a site.
    pub bias: Option<Allowance<'a>>,
}

impl<'a> Response<'a> {
    /// A response that is one site, and has no bias.
    pub fn whole(stage: &'a str, cases: &'a [Vec<f64>], noise: f64) -> Self {
        Self { stage, cases, width: cases[0].len(), noise, bias: None }
    }
}

/// One permutation of the design.
struct Permuted<'a> {
    rows: &'a Permutation,
    basis: MatRef<'a, f64>,
    /// The residuals times the basis, unless they are one site.
    product: MatRef<'a, f64>,
    /// Their Gram matrix times the basis, if they are one site or need the sandwich.
    gram_product: MatRef<'a, f64>,
}

/// Gives the trait's share of the variance at each site, under any permutation.
pub(super) struct Scorer {
    /// The residuals, with a column for each unit.
    data: Mat<f64>,
    /// Their Gram matrix, where it is needed and is the smaller.
    gram: Option<Mat<f64>>,
    /// Orthonormal columns for the covariates, and then for the trait.
    basis: Mat<f64>,
    covariates: usize,
    /// The sum of squares at each site, or zero if it does not vary.
    totals: Vec<f64>,
    /// The same for each unit, over all sites.
    squares: Vec<f64>,
    /// What the squared residual at each row of the design counts for, unless all count for one.
    sandwich: Option<Vec<f64>>,
}

impl Scorer {
    /// The scorer of a `fit`, at the sites that `vary`.
    pub fn new(mut fit: Fit, vary: &[bool]) -> Self {
        let of_sites = fit.totals(vary.len()).into_iter().zip(vary);
        let totals = of_sites.map(|(sum, &varies)| sum * f64::from(varies)).collect();
        let scale = fit.freedoms.iter().sum::<f64>() / fit.tested().ncols() as f64;
        let rows = fit.tested().row_iter().zip(&fit.freedoms);
        let weights = Vec::from_iter(rows.map(|(row, freedom)| scale * row.squared_norm_l2() / freedom));
        let sandwich = weights.iter().any(|weight| (weight - 1.0).abs() > TIE).then_some(weights);
        fit.make_exchangeable();
        let Fit { residuals: data, basis, covariates, .. } = fit;
        let has_gram = (vary.len() == 1 || sandwich.is_some()) && data.nrows() > data.ncols();
        let squares = data.col_iter().map(|unit| unit.squared_norm_l2()).collect();
        Self {
            gram: has_gram.then(|| gram(data.as_ref())),
            data,
            basis,
            covariates,
            totals,
            squares,
            sandwich,
        }
    }

    /// To permute the basis is to permute the residuals the other way, and many then go in one product.
    fn each<T>(&self, permutations: &[Permutation], mut score: impl FnMut(Permuted) -> T) -> Vec<T> {
        let (rank, is_whole) = (self.basis.ncols(), self.totals.len() == 1);
        let bases = Mat::from_fn(self.basis.nrows(), rank * permutations.len(), |unit, column| {
            let (row, sign) = permutations[column / rank][unit];
            sign * self.basis[(row, column % rank)]
        });
        let unneeded = || Mat::<f64>::zeros(0, bases.ncols());
        let products = if is_whole && self.gram.is_some() { unneeded() } else { &self.data * &bases };
        let gram_products = match &self.gram {
            Some(gram) => gram * &bases,
            None if is_whole || self.sandwich.is_some() => self.data.transpose() * &products,
            None => unneeded(),
        };
        let one = |(at, rows)| {
            let [basis, product, gram_product] =
                [&bases, &products, &gram_products].map(|all| all.subcols(at * rank, rank));
            score(Permuted { rows, basis, product, gram_product })
        };
        permutations.iter().enumerate().map(one).collect()
    }

    /// Over all sites, the sums of squares of the trait and of the residuals, and the sandwich estimate of the latter.
    fn sums(&self, Permuted { rows, basis, gram_product, .. }: &Permuted) -> [f64; 3] {
        let along = |column: usize| basis.col(column).transpose() * gram_product.col(column);
        let own: f64 = (self.covariates..basis.ncols()).map(along).sum();
        let rest = self.squares.iter().sum::<f64>() - own - (0..self.covariates).map(along).sum::<f64>();
        let Some(weights) = &self.sandwich else { return [own, rest, rest] };
        let fitted = basis * (basis.transpose() * gram_product);
        let of_unit = |(unit, &(row, _)): (usize, &(usize, f64))| {
            let term = |at: usize| basis[(unit, at)] * (fitted[(unit, at)] - 2.0 * gram_product[(unit, at)]);
            weights[row] * (self.squares[unit] + (0..basis.ncols()).map(term).sum::<f64>())
        };
        [own, rest, rows.iter().enumerate().map(of_unit).sum()]
    }

    /// The share of a response that is one site.
    fn whole_share(&self, permuted: &Permuted) -> f64 {
        let [own, _, sandwich] = self.sums(permuted);
        share(own, sandwich, self.totals[0])
    }

    /// At each site, the trait's sum of squares, and the share with the units' variances taken to be in the
    /// same ratios at all sites. A few cases tell those ratios far better than one site's variance.
    fn pooled_shares(&self, permuted: &Permuted) -> [Vec<f64>; 2] {
        let [mut own, mut shares] = [(); 2].map(|()| vec![0.0; self.totals.len()]);
        for (at, column) in permuted.product.col_iter().enumerate() {
            let values = column.try_as_col_major().expect("a product is stored by columns").as_slice();
            add_squares(values, if at < self.covariates { &mut shares } else { &mut own });
        }
        let inflation = match self.sandwich.as_ref().map(|_| self.sums(permuted)) {
            Some([own, rest, sandwich]) if rest > TIE * own => sandwich / rest,
            _ => 1.0,
        };
        for ((others, &own), &total) in shares.iter_mut().zip(&own).zip(&self.totals) {
            *others = share(own, inflation * (total - *others - own), total);
        }
        [own, shares]
    }

    /// The `pooled` share at a site, or the share by that site's own variances if that is less. So a group that
    /// varies more in just one place is not taken to differ there.
    fn site_share(
        &self,
        Permuted { rows, basis, product, .. }: &Permuted,
        site: usize,
        own: f64,
        pooled: f64,
    ) -> f64 {
        let Some(weights) = &self.sandwich else { return pooled };
        let (width, mut rest) = (self.data.nrows() / self.totals.len(), 0.0);
        for value in site * width..(site + 1) * width {
            for (unit, &(row, _)) in rows.iter().enumerate() {
                let fitted: f64 = (0..basis.ncols()).map(|at| basis[(unit, at)] * product[(value, at)]).sum();
                rest += weights[row] * (self.data[(value, unit)] - fitted).powi(2);
            }
        }
        pooled.min(share(own, rest, self.totals[site]))
    }

    /// The share at each site under one permutation.
    pub fn shares(&self, permutation: Permutation) -> Vec<f64> {
        let score = |permuted: Permuted| {
            if self.totals.len() == 1 {
                return vec![self.whole_share(&permuted)];
            }
            let [own, pooled] = self.pooled_shares(&permuted);
            (0..own.len()).map(|site| self.site_share(&permuted, site, own[site], pooled[site])).collect()
        };
        self.each(&[permutation], score).remove(0)
    }

    /// The largest share under a permutation. It counts the sites whose pooled share has `reached` the `observed`.
    fn largest(&self, permuted: &Permuted, observed: &[f64], reached: &mut [u32]) -> f64 {
        if self.totals.len() == 1 {
            return self.whole_share(permuted);
        }
        let [own, pooled] = self.pooled_shares(permuted);
        for ((count, share), observed) in reached.iter_mut().zip(&pooled).zip(observed) {
            *count += u32::from(*share >= observed - TIE);
        }
        // No share is above the pooled one, so only a few sites need their own variances.
        let exact = |site: usize| self.site_share(permuted, site, own[site], pooled[site]);
        let first =
            (0..own.len()).fold(0, |best, site| if pooled[site] > pooled[best] { site } else { best });
        (0..own.len())
            .fold(exact(first), |most, site| if pooled[site] > most { most.max(exact(site)) } else { most })
    }

    /// How many permutations reach the `observed` share at each of several sites, and the sorted maxima of them all.
    pub fn tally(
        &self,
        permutations: &Permutations,
        observed: &[f64],
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<(Vec<u32>, Vec<f64>)> {
        let size = BATCH.div_ceil(self.basis.ncols());
        let batches = permutations.count.div_ceil(size);
        progress.stage(stage, batches);
        let nothing = || (vec![0; observed.len()], Vec::new());
        let batch = |batch: usize| {
            let indices = batch * size..permutations.count.min((batch + 1) * size);
            let (drawn, mut reached) =
                (Vec::from_iter(indices.map(|index| permutations.get(index))), nothing().0);
            let maxima = self.each(&drawn, |permuted| self.largest(&permuted, observed, &mut reached));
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

/// The trait's `own` sum of squares as a share of that and the `rest`, or zero if they are next to nothing of
/// the site's `total`.
#[inline(always)]
pub(super) fn share(own: f64, rest: f64, total: f64) -> f64 {
    let both = own + rest.max(0.0);
    if total > 0.0 && both > TIE * total { (own / both).max(0.0) } else { 0.0 }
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
pub(super) fn gram(columns: MatRef<f64>) -> Mat<f64> {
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

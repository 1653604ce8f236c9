//! The weighted least-squares fit of a design to many responses at once.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, MatMut, Par};

use super::columns::{Span, matrix};
use super::design::Design;
use super::scorer::add_squares;

/// A unit with a leverage this near to one is fitted exactly, and its residual tells nothing.
const EXACTLY_FITTED: f64 = 1e-9;

pub(super) struct Fit {
    /// What each unit was multiplied by.
    pub weights: Col<f64>,
    /// The units that share a mean.
    blocks: Vec<Range<usize>>,
    /// The residuals of the reduced model, which has the covariates alone. A column is a unit.
    pub residuals: Mat<f64>,
    /// Orthonormal columns for the covariates, and then for the trait.
    pub basis: Mat<f64>,
    /// How many of those are not the trait's.
    pub covariates: usize,
    /// For each column of the trait, the combination of units that is its coefficient.
    pub duals: Vec<Col<f64>>,
    /// One less each unit's leverage: the share of its variance that stays in its residual.
    pub freedoms: Vec<f64>,
}

impl Fit {
    /// The fit to `values`, which have a column for each unit and are centred within blocks.
    pub fn new(design: &Design, values: Mat<f64>, weights: Col<f64>) -> Self {
        Self::scaled(design, values, &weights, weights.clone())
    }

    /// The same fit, with each unit's weight multiplied by its factor.
    pub fn reweighted(self, design: &Design, factors: &Col<f64>) -> Self {
        let weights = times(&self.weights, factors);
        Self::scaled(design, self.residuals, factors, weights)
    }

    fn scaled(design: &Design, mut residuals: Mat<f64>, factors: &Col<f64>, weights: Col<f64>) -> Self {
        let (units, blocks) = (weights.nrows(), design.blocks.clone());
        residuals.col_iter_mut().zip(factors.iter()).for_each(|(mut unit, &factor)| unit *= factor);
        // Unequal weights undo the centring, so it is done again along them.
        let (intercepts, is_weighted) = (of_length_one(&weights, &blocks), are_unequal(&weights));
        let centred = |values: MatMut<f64>| {
            if is_weighted {
                take_along(values, &intercepts, &blocks, 1.0);
            }
        };
        centred(residuals.as_mut());
        let weighted = |column: &Col<f64>| {
            let mut own = times(column, &weights);
            centred(own.as_mat_mut().transpose_mut());
            own
        };
        let mut span = Span::of(&Vec::from_iter(design.nuisance.iter().map(weighted)));
        let reduced = matrix(units, &span.0);
        let explained = &residuals * &reduced;
        matmul(&mut residuals, Accum::Add, &explained, reduced.transpose(), -1.0, Par::Seq);

        let tested: Vec<_> = design.tested.iter().map(weighted).collect();
        span.add(&tested);
        let (basis, own) = (matrix(units, &span.0), matrix(units, &span.0[reduced.ncols()..]));
        // A coefficient is the response along what only its own column explains.
        let duals = (own.transpose() * matrix(units, &tested)).thin_svd().map_or_else(
            |_| Mat::zeros(tested.len(), units),
            |factors| factors.pseudoinverse() * own.transpose(),
        );
        let duals = duals.row_iter().map(|dual| dual.transpose().to_owned()).collect();
        let freedom = |unit: usize| 1.0 - intercepts[unit].powi(2) - basis.row(unit).squared_norm_l2();
        let freedoms = (0..units).map(|unit| freedom(unit).max(EXACTLY_FITTED)).collect();
        Self { weights, blocks, residuals, covariates: reduced.ncols(), basis, duals, freedoms }
    }

    /// The trait's columns of the basis.
    pub fn tested(&self) -> faer::MatRef<'_, f64> {
        self.basis.subcols(self.covariates, self.basis.ncols() - self.covariates)
    }

    /// The trait's sum of squares at each of so many `sites`.
    pub fn explained(&self, sites: usize) -> Vec<f64> {
        squares(&(&self.residuals * self.tested()), sites)
    }

    /// The trait's and the residual sum of squares together, at each of so many `sites`.
    pub fn totals(&self, sites: usize) -> Vec<f64> {
        squares(&self.residuals, sites)
    }

    /// Each unit's variance, summed over all values: its squared residual, corrected for its leverage (HC2).
    pub fn variances(&self) -> Vec<f64> {
        let coefficients = &self.residuals * self.tested();
        let of_unit = |(unit, freedom): (usize, &f64)| {
            let fitted = &coefficients * self.tested().row(unit).transpose();
            (self.residuals.col(unit) - fitted).squared_norm_l2() / freedom
        };
        self.freedoms.iter().enumerate().map(of_unit).collect()
    }

    /// The mean of the `variances` of some `units`, and its degrees of freedom.
    pub fn pooled(&self, variances: &[f64], units: impl Iterator<Item = usize> + Clone) -> (f64, f64) {
        let freedom: f64 = units.clone().map(|unit| self.freedoms[unit]).sum();
        (units.map(|unit| self.freedoms[unit] * variances[unit]).sum::<f64>() / freedom, freedom)
    }

    /// Makes the residuals exchangeable. Those of weighted units are not, as they are orthogonal to the weights.
    /// The reflection that takes the weights to a constant mends that, and changes no sum of squares.
    pub fn make_exchangeable(&mut self) {
        if !are_unequal(&self.weights) {
            return;
        }
        let ones = Col::ones(self.weights.nrows());
        let between = of_length_one(&self.weights, &self.blocks) + of_length_one(&ones, &self.blocks);
        let normals = of_length_one(&between, &self.blocks);
        take_along(self.residuals.as_mut(), &normals, &self.blocks, 2.0);
        take_along(self.basis.as_mut().transpose_mut(), &normals, &self.blocks, 2.0);
    }
}

/// A `column`, scaled to a length of one in each of the `blocks`.
fn of_length_one(column: &Col<f64>, blocks: &[Range<usize>]) -> Col<f64> {
    let of_block = |block: &Range<usize>| {
        let length = column.subrows(block.start, block.len()).norm_l2();
        block.clone().map(move |unit| column[unit] / length)
    };
    Col::from_iter(blocks.iter().flat_map(of_block))
}

/// In each of the `blocks` of columns, takes from the rows of `values` so many `times` their part along `axes`.
fn take_along(mut values: MatMut<f64>, axes: &Col<f64>, blocks: &[Range<usize>], times: f64) {
    for block in blocks {
        let (own, axis) =
            (values.as_mut().subcols_mut(block.start, block.len()), axes.subrows(block.start, block.len()));
        let along = own.as_ref() * axis;
        matmul(own, Accum::Add, along.as_mat(), axis.transpose().as_mat(), -times, Par::Seq);
    }
}

fn are_unequal(weights: &Col<f64>) -> bool {
    weights.iter().any(|&weight| weight != 1.0)
}

fn times(a: &Col<f64>, b: &Col<f64>) -> Col<f64> {
    Col::from_fn(a.nrows(), |row| a[row] * b[row])
}

fn squares(values: &Mat<f64>, sites: usize) -> Vec<f64> {
    let mut sums = vec![0.0; sites];
    (0..values.ncols()).for_each(|column| add_squares(values.col_as_slice(column), &mut sums));
    sums
}

pub(super) fn mean_of(cases: &[usize], values: &[Vec<f64>]) -> Col<f64> {
    let zero = Col::<f64>::zeros(values[0].len());
    cases.iter().fold(zero, |sum, &case| sum + ColRef::from_slice(&values[case])) / cases.len() as f64
}

/// A column for each unit: the mean of its cases, less the mean of its block.
pub(super) fn unit_means(design: &Design, values: &[Vec<f64>]) -> Mat<f64> {
    let mut means = Mat::zeros(values[0].len(), design.units.len());
    for block in &design.blocks {
        let mut sum = Col::<f64>::zeros(means.nrows());
        for unit in block.clone() {
            means.col_mut(unit).copy_from(mean_of(&design.units[unit], values));
            sum += means.col(unit);
        }
        sum /= block.len() as f64;
        means.subcols_mut(block.start, block.len()).col_iter_mut().for_each(|mut unit| unit -= &sum);
    }
    means
}

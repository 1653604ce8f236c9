//! The weighted least-squares fit of a design to many responses at once.

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, Par};

use super::columns::{Span, matrix};
use super::design::Design;
use super::scorer::add_squares;

/// A unit with a leverage this near to one is fitted exactly, and its residual tells nothing.
const EXACTLY_FITTED: f64 = 1e-9;

pub(super) struct Fit {
    /// What each unit was multiplied by.
    pub weights: Col<f64>,
    /// The residuals of the reduced model, which has the covariates alone. A column is a unit.
    pub residuals: Mat<f64>,
    /// Orthonormal columns for the covariates, and then for the trait. With unequal weights, the first is the
    /// intercept.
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
        let (units, weighted) = (weights.nrows(), |column: &Col<f64>| times(column, &weights));
        // Unequal weights undo the centring, so the intercept is then a column like the others.
        let has_intercept = are_unequal(&weights);
        let intercept = has_intercept.then(|| weights.clone());
        let mut span =
            Span::of(&Vec::from_iter(intercept.into_iter().chain(design.nuisance.iter().map(weighted))));
        let reduced = matrix(units, &span.0);
        residuals.col_iter_mut().zip(factors.iter()).for_each(|(mut unit, &factor)| unit *= factor);
        let explained = &residuals * &reduced;
        matmul(&mut residuals, Accum::Add, &explained, reduced.transpose(), -1.0, Par::Seq);

        let tested: Vec<_> = design.tested.iter().map(weighted).collect();
        // A coefficient is the response along what only its own column explains.
        let dual = |own: usize| {
            let mut others = span.clone();
            others.add(tested.iter().take(own).chain(&tested[own + 1..]));
            let rest = others.residual(&tested[own]);
            &rest / rest.squared_norm_l2()
        };
        let duals = (0..tested.len()).map(dual).collect();
        span.add(&tested);
        let basis = matrix(units, &span.0);
        let of_block = |block: &std::ops::Range<usize>| {
            let centring = if has_intercept { 0.0 } else { 1.0 / block.len() as f64 };
            Vec::from_iter(block.clone().map(|unit| 1.0 - centring - basis.row(unit).squared_norm_l2()))
        };
        let freedoms = design.blocks.iter().flat_map(of_block).map(|own| own.max(EXACTLY_FITTED)).collect();
        Self { weights, residuals, covariates: reduced.ncols(), basis, duals, freedoms }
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
        let units = self.weights.nrows();
        let mut normal = self.basis.col(0) + Col::full(units, (units as f64).sqrt().recip());
        normal /= normal.norm_l2();
        let along = &self.residuals * &normal;
        matmul(&mut self.residuals, Accum::Add, along.as_mat(), normal.transpose().as_mat(), -2.0, Par::Seq);
        let reflected = |column: ColRef<f64>| column - &normal * (2.0 * (normal.transpose() * column));
        self.basis = matrix(units, &Vec::from_iter(self.basis.col_iter().skip(1).map(reflected)));
        self.covariates -= 1;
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

/// The fit of the trait and the covariates to single cases, whoever they belong to.
pub(super) struct CaseFit<'a> {
    values: &'a [Vec<f64>],
    /// Orthonormal columns, with a row for each case. Those that take no part have zeros.
    pub basis: Mat<f64>,
    coefficients: Mat<f64>,
}

impl<'a> CaseFit<'a> {
    pub fn new(design: &Design, values: &'a [Vec<f64>]) -> Self {
        let cases = design.cases();
        let (mut span, ones) = (Span::default(), vec![1.0; values.len()]);
        for (at, column) in
            [&ones].into_iter().chain(&design.trait_of_cases).chain(&design.of_cases).enumerate()
        {
            // A column far from zero, such as a date, would otherwise pass for the intercept.
            let (origin, mut own) = (if at == 0 { 0.0 } else { column[cases[0]] }, Col::zeros(values.len()));
            cases.iter().for_each(|&case| own[case] = column[case] - origin);
            span.add([&own]);
        }
        let basis = matrix(values.len(), &span.0);
        let mut coefficients = Mat::zeros(values[0].len(), basis.ncols());
        for case in cases {
            let own = ColRef::from_slice(&values[case]);
            matmul(&mut coefficients, Accum::Add, own.as_mat(), basis.row(case).as_mat(), 1.0, Par::Seq);
        }
        Self { values, basis, coefficients }
    }

    /// What the fit leaves of a case that takes part.
    pub fn residual(&self, case: usize) -> Col<f64> {
        ColRef::from_slice(&self.values[case]) - &self.coefficients * self.basis.row(case).transpose()
    }
}

//! The least-squares fit of some columns to single cases, whoever they belong to.

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, Par};

use super::columns::{Span, centre, matrix};
use super::design::Design;
use super::fit::mean_of;
use super::question::divided;

/// Caps the correction of a case that is fitted almost exactly.
const MOST_LEVERAGE: f64 = 0.9;

/// What a linear model can fit: a mean for each stratum, and some columns.
#[derive(Clone)]
pub(super) struct Space {
    /// The cases of each stratum.
    pub strata: Vec<Vec<usize>>,
    /// Each case's place in those. One that takes no part has none.
    stratum: Vec<Option<usize>>,
    /// The columns, centred in each stratum, with a row for each case. Those that take no part have zeros.
    pub span: Span,
}

impl Space {
    /// For these `cases`, out of so many in `all`. With no `strata`, they have one mean.
    pub fn new(cases: &[usize], all: usize, strata: Option<&[Option<usize>]>) -> Self {
        let strata = divided(cases, &Vec::from_iter(cases.iter().map(|&case| strata.map(|own| own[case]))));
        let mut stratum = vec![None; all];
        for (place, members) in strata.iter().enumerate() {
            members.iter().for_each(|&case| stratum[case] = Some(place));
        }
        Self { strata, stratum, span: Span::default() }
    }

    pub fn rank(&self) -> usize {
        self.strata.len() + self.span.rank()
    }

    /// A `column`, less the mean of each stratum.
    pub fn centred(&self, column: &[f64]) -> Col<f64> {
        let mut centred = Col::zeros(self.stratum.len());
        for cases in &self.strata {
            let mut own = Vec::from_iter(cases.iter().map(|&case| column[case]));
            centre(&mut own);
            cases.iter().zip(own).for_each(|(&case, value)| centred[case] = value);
        }
        centred
    }

    /// Takes in a `column`, and says whether it was new.
    pub fn add(&mut self, column: &[f64]) -> bool {
        self.span.add([&self.centred(column)]) == 1
    }
}

/// The fit of a [`Space`] to some values of each case.
pub(super) struct CaseFit<'a> {
    values: &'a [Vec<f64>],
    pub space: Space,
    basis: Mat<f64>,
    /// That of each stratum.
    means: Vec<Col<f64>>,
    coefficients: Mat<f64>,
}

impl<'a> CaseFit<'a> {
    /// That of a design's trait and covariates.
    pub fn new(design: &Design, values: &'a [Vec<f64>]) -> Self {
        let mut space = Space::new(&design.cases(), values.len(), design.strata.as_deref());
        design.trait_of_cases.iter().chain(&design.of_cases).for_each(|column| _ = space.add(column));
        Self::of(space, values)
    }

    pub fn of(space: Space, values: &'a [Vec<f64>]) -> Self {
        let basis = matrix(values.len(), &space.span.0);
        let means = Vec::from_iter(space.strata.iter().map(|cases| mean_of(cases, values)));
        let mut coefficients = Mat::zeros(values[0].len(), basis.ncols());
        for &case in space.strata.iter().flatten() {
            let own = ColRef::from_slice(&values[case]);
            matmul(&mut coefficients, Accum::Add, own.as_mat(), basis.row(case).as_mat(), 1.0, Par::Seq);
        }
        Self { values, space, basis, means, coefficients }
    }

    fn stratum(&self, case: usize) -> usize {
        self.space.stratum[case].expect("the case takes part")
    }

    /// What the columns add to the mean of a case's stratum.
    fn change(&self, case: usize) -> Col<f64> {
        &self.coefficients * self.basis.row(case).transpose()
    }

    /// What the fit leaves of a case that takes part.
    pub fn residual(&self, case: usize) -> Col<f64> {
        ColRef::from_slice(&self.values[case]) - &self.means[self.stratum(case)] - self.change(case)
    }

    /// The residual sum of squares.
    pub fn squares(&self) -> f64 {
        self.space.strata.iter().flatten().map(|&case| self.residual(case).squared_norm_l2()).sum()
    }

    /// The length of the residual of each of one subject's `cases`. It is corrected, since the subject draws the fit
    /// towards itself, and the more so in a small group.
    pub fn distances(&self, cases: &[usize]) -> impl Iterator<Item = f64> {
        let (count, zero) = (cases.len() as f64, faer::Row::<f64>::zeros(self.basis.ncols()));
        let rows = cases.iter().fold(zero, |sum, &case| sum + self.basis.row(case));
        let leverage =
            rows.squared_norm_l2() / count + count / self.space.strata[self.stratum(cases[0])].len() as f64;
        let kept = (1.0 - leverage.min(MOST_LEVERAGE)).sqrt();
        cases.iter().map(move |&case| self.residual(case).norm_l2() / kept)
    }
}

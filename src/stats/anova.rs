//! The linear model of a formula: the Procrustes ANOVA with sequential sums of squares (Goodall 1991).

use faer::{Col, ColRef};
use rayon::prelude::*;
use serde::Serialize;

use super::case_fit::{CaseFit, Space};
use super::design::Design;
use super::fit::mean_of;
use super::fitted::{At, fitted};
use super::inference::ROUNDING;
use super::model_matrix::{ModelMatrix, Term};
use super::pairwise::{Pairwise, pairwise};
use super::permutations::{Permutation, Permutations};
use super::regression::Regression;
use super::resolution::{Bias, Coarseness};
use super::scorer::Response;
use super::subjects::complete_cases;
use super::tangent::Tangent;
use super::{
    Configurations, Confounder, Formula, Groups, Level, Sampling, Shapes, Test, Transform, Variable,
};
use crate::align::centroid_size;
use crate::{Error, Progress, Result};

/// A row of an analysis of variance. Sums of squares are of squared Procrustes distances.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AnovaRow {
    /// The source of variation.
    pub term: String,
    /// Its degrees of freedom, for one coordinate.
    pub df: usize,
    /// Its sum of squares, after the terms before it.
    pub ss: f64,
    /// That over the total.
    pub r_squared: f64,
    /// The classical F ratio. The last row has none.
    pub f: Option<f64>,
    /// Its p by permutation, if it can be tested.
    pub p: Option<f64>,
    /// Whether subjects were compared with each other or with themselves, where they have several cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// What alone could have made it significant. `p` allows for that, and is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_be_told_from: Option<Confounder>,
}

impl AnovaRow {
    /// A row that is not tested.
    pub(super) fn new(term: &str, df: usize, ss: f64, total: f64) -> Self {
        let (f, p, level, cannot_be_told_from) = Default::default();
        Self {
            term: term.into(),
            df,
            ss: ss.max(0.0),
            r_squared: ss.max(0.0) / total,
            f,
            p,
            level,
            cannot_be_told_from,
        }
    }

    /// The same, with its F against an `error`, if that has any variance.
    pub(super) fn against(self, error: &Self) -> Self {
        let f = self.ss / self.df as f64 / (error.ss / error.df as f64);
        Self { f: (error.r_squared > ROUNDING.powi(2)).then_some(f), ..self }
    }
}

/// How shape depends on the terms of a formula.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Anova {
    /// The terms in order, and then the residual.
    pub table: Vec<AnovaRow>,
    /// The cases that took part.
    #[serde(skip)]
    pub cases: Vec<usize>,
    /// How many subjects they belong to.
    pub subjects: usize,
    /// The groups of each term that has no numbers, and each two of them.
    pub pairwise: Vec<Pairwise>,
    /// The combinations of all the formula's groups, if it has any.
    #[serde(skip)]
    pub groups: Option<Groups>,
    /// What the terms leave of each case, added to the mean.
    #[serde(skip)]
    pub residuals: Configurations,
    /// The fitted shapes at the values that were asked for. With none, those of the groups, and at each number's ends.
    #[serde(skip)]
    pub fitted: Configurations,
}

impl Anova {
    pub(crate) fn without_shapes(&self) -> Self {
        let (Self { table, cases, subjects, pairwise, groups, .. }, (residuals, fitted)) =
            (self, Default::default());
        let (table, cases, pairwise, groups) =
            (table.clone(), cases.clone(), pairwise.clone(), groups.clone());
        Self { table, cases, subjects: *subjects, pairwise, groups, residuals, fitted }
    }
}

/// Fits a `formula` to the shapes, with one of `variables` for each of its predictors, and tests each term.
///
/// Each p is that of a robust F, by Freedman-Lane permutation. Subjects stay whole: a term that varies mostly between
/// them is tested on their means, and any other within them. Cases that lack a value are left out, and named in a note.
///
/// # Errors
/// If the terms leave no residual, a value cannot be transformed, or the cases do not determine a shape `at` its values.
pub fn anova<const D: usize>(
    shapes: &Shapes<D>,
    formula: &Formula,
    variables: &[Variable],
    at: &[At],
    sampling: &Sampling,
    progress: &dyn Progress,
) -> Result<Anova> {
    anova_allowing_for(None, shapes, formula, variables, at, sampling, progress)
}

/// The same, with no more counted as an effect than what the cases' `coarseness` cannot explain.
#[inline(never)]
pub(crate) fn anova_allowing_for<const D: usize>(
    coarseness: Option<&Coarseness<D>>,
    shapes: &Shapes<D>,
    formula: &Formula,
    variables: &[Variable],
    at: &[At],
    sampling: &Sampling,
    progress: &dyn Progress,
) -> Result<Anova> {
    if variables.len() != formula.predictors.len() {
        return Err(Error::invalid("there must be a variable for each predictor of the formula"));
    }
    let cases = complete_cases(variables, &shapes.ids, &shapes.sizes, progress)?;
    check_transforms(formula, variables, &cases, shapes)?;
    let subjects = sampling.by_subject(&cases, shapes.ids.len())?;
    let matrix = ModelMatrix::new(formula, variables, &cases, &subjects, &shapes.sizes)?;
    if matrix.space.rank() >= cases.len() {
        let cause = "the terms explain everything, and nothing is left to test against";
        return Err(Error::invalid(format!("with only {} cases, {cause}", cases.len())));
    }
    let fitted = fitted(&matrix, shapes, at, progress)?;
    let scores = Tangent::new(shapes).scores()?;
    let per_point = (shapes.mean.points.len() as f64).sqrt() / centroid_size(&shapes.mean.points);
    let bias = |design: &Design| Bias::new(coarseness, shapes, design, sampling.seed);
    let fit = CaseFit::of(matrix.space.clone(), &scores);
    let tester = Tester {
        matrix: &matrix,
        fit,
        scores: &scores,
        subjects,
        bias: &bias,
        per_point,
        sampling,
        progress,
    };
    let (table, pairwise) = (tester.table(formula)?, pairwise(&tester, formula)?);

    let fit = CaseFit::of(matrix.space.clone(), &shapes.coordinates);
    let mean = mean_of(&cases, &shapes.coordinates);
    let residuals = Configurations {
        ids: cases.iter().map(|&case| shapes.ids[case].clone()).collect(),
        coordinates: cases
            .par_iter()
            .map(|&case| (fit.residual(case) + &mean).iter().copied().collect())
            .collect(),
    };
    let named = (0..variables.len()).filter(|&at| Some(at) != matrix.absorbed);
    let factors = Vec::from_iter(named.filter_map(|at| variables[at].groups()));
    let groups = (!factors.is_empty()).then(|| Groups::crossed(&factors));
    Ok(Anova {
        table,
        subjects: tester.subjects.len(),
        cases: cases.clone(),
        pairwise,
        groups,
        residuals,
        fitted,
    })
}

fn check_transforms<const D: usize>(
    formula: &Formula,
    variables: &[Variable],
    cases: &[usize],
    shapes: &Shapes<D>,
) -> Result<()> {
    for (predictor, variable) in formula.predictors.iter().zip(variables) {
        let numbers = variable.numbers(&shapes.sizes);
        let is_unfit = |case: &&usize| match (predictor.transform, numbers[**case]) {
            (Transform::Log, Some(value)) => value <= 0.0 && variable.values != super::Values::Size,
            (Transform::Power(power), Some(value)) => !value.powf(power).is_finite(),
            _ => false,
        };
        if let Some(&case) = cases.iter().find(is_unfit) {
            let (id, value) = (&shapes.ids[case], numbers[case].unwrap_or_default());
            return Err(Error::invalid(format!("case {id}: {} has no value at {value}", predictor.label)));
        }
    }
    Ok(())
}

/// Tests any part of a fitted formula.
pub(super) struct Tester<'a> {
    pub matrix: &'a ModelMatrix<'a>,
    pub fit: CaseFit<'a>,
    pub scores: &'a [Vec<f64>],
    pub subjects: Vec<Vec<usize>>,
    bias: &'a dyn Fn(&Design) -> Result<Bias>,
    /// From a root mean square distance at the model's size to a Procrustes distance.
    per_point: f64,
    pub sampling: &'a Sampling,
    pub progress: &'a dyn Progress,
}

impl Tester<'_> {
    /// The test of a `design` on some `values` in Procrustes units.
    pub fn test(&self, design: &Design, values: &[Vec<f64>], stage: &str) -> Result<Test> {
        let bias = (self.bias)(design)?;
        let response =
            Response { bias: bias.of_shape(self.per_point), ..Response::whole(stage, values, ROUNDING) };
        Ok(Regression::new(design, &response, self.sampling.draws()?, self.progress)?.test())
    }

    /// The design that tests some orthonormal `columns` of the model against its others.
    pub fn design(&self, columns: [&[Col<f64>]; 2], cells: Option<&Groups>) -> Option<Design> {
        Design::of_columns(&self.subjects, self.matrix.strata(), columns, cells.map(Groups::of_case))
    }

    fn table(&self, formula: &Formula) -> Result<Vec<AnovaRow>> {
        let (matrix, axes) = (self.matrix, &self.matrix.space.span.0);
        let total = CaseFit::of(Space::new(matrix.cases, self.scores.len(), None), self.scores).squares();
        let residual =
            AnovaRow::new("residual", matrix.cases.len() - matrix.space.rank(), self.fit.squares(), total);
        let along = |axis: &Col<f64>| self.combined(axis).squared_norm_l2();
        let mut table = Vec::new();
        for (term, label) in matrix.terms.iter().zip(formula.labels()) {
            let Term { place, axes: own, .. } = term;
            if *place == 0 && matrix.absorbed.is_some() {
                let ss = total - residual.ss - axes.iter().map(along).sum::<f64>();
                let row = AnovaRow::new(&label, matrix.space.strata.len() - 1, ss, total).against(&residual);
                table.push(AnovaRow { p: Some(self.p_of_strata(&format!("Testing {label}"))?), ..row });
                continue;
            } else if own.is_empty() {
                let why = "is constant, or adds nothing to the terms before it";
                self.progress.remark(format!("The term `{label}` {why}, so it is left out."));
                continue;
            }
            let (tested, others) = (&axes[own.clone()], [&axes[..own.start], &axes[own.end..]].concat());
            let mut row =
                AnovaRow::new(&label, own.len(), tested.iter().map(along).sum(), total).against(&residual);
            match self.design([tested, &others], matrix.cells(term).as_ref()) {
                Some(design) => {
                    let test = self.test(&design, self.scores, &format!("Testing {label}"))?;
                    (row.p, row.cannot_be_told_from) = (Some(test.p), test.cannot_be_told_from);
                    row.level = (self.subjects.len() < matrix.cases.len()).then_some(design.level);
                }
                None => self.progress.remark(format!(
                    "The term `{label}` has no p: the other terms leave too little of the subjects to test it on."
                )),
            }
            table.push(row);
        }
        if table.is_empty() {
            return Err(Error::invalid("every term is the same throughout, so there is nothing to compare"));
        }
        table.push(residual);
        Ok(table)
    }

    /// The sum of the cases' scores, each times its weight.
    pub fn combined(&self, weights: &Col<f64>) -> Col<f64> {
        let terms =
            self.matrix.cases.iter().map(|&case| ColRef::from_slice(&self.scores[case]) * weights[case]);
        terms.fold(Col::zeros(self.scores[0].len()), |sum, term| sum + term)
    }

    /// The p of the differences between the strata, by permuting the subjects among them.
    fn p_of_strata(&self, stage: &str) -> Result<f64> {
        let (strata, width) = (self.matrix.strata().unwrap_or_default(), self.scores[0].len());
        let overall = mean_of(self.matrix.cases, self.scores);
        // To take the other terms out within the strata alone would shrink the permutations, and not the strata's own.
        let unit =
            |cases: &Vec<usize>| Vec::from_iter((mean_of(cases, self.scores) - &overall).iter().copied());
        let units = Vec::from_iter(self.subjects.iter().map(unit));
        let labels =
            super::copies::ranks(&Vec::from_iter(self.subjects.iter().map(|cases| strata[cases[0]])));
        let counts = Vec::from_iter(super::copies::members(&labels).iter().map(|own| own.len() as f64));
        let total: f64 = units.iter().flatten().map(|x| x * x).sum();
        let between = |rows: &Permutation| {
            let mut sums = vec![0.0; counts.len() * width];
            for (own, &(row, _)) in units.iter().zip(rows) {
                sums[labels[row] * width..].iter_mut().zip(own).for_each(|(sum, x)| *sum += x);
            }
            let squares = sums.chunks(width).map(|sum| ColRef::from_slice(sum).squared_norm_l2());
            squares.zip(&counts).map(|(squares, count)| squares / count).sum::<f64>() / total
        };
        let (all, row) = ([0..units.len(); 1], |unit: usize| vec![labels[unit] as f64]);
        Permutations::new(&all, false, row, self.sampling.draws()?).p(&between, stage, self.progress)
    }
}

//! A formula's terms as columns, and the weights of the cases that give its fit at any values.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::{Col, ColRef};

use super::case_fit::Space;
use super::design::makes_strata;
use super::{Formula, Groups, Transform, Values, Variable};
use crate::{Error, Result, checkpoint};

/// The work grows with the square of their number.
const MOST_COLUMNS: usize = 1000;
/// A fit misses its values by less than this share of a column's length, if the cases determine it.
const ESTIMABLE: f64 = 1e-6;

/// One term. It has a column for each combination of its groups, which holds the product of its numbers.
pub(super) struct Term {
    /// Its place in the formula.
    pub place: usize,
    /// The place of each combination among all the columns.
    columns: BTreeMap<Vec<usize>, usize>,
    /// What it adds to the terms before it, as places in the basis. Strata have none.
    pub axes: Range<usize>,
}

/// Values for some of the predictors: a number as its variable has it, or the place of a group.
pub(super) type Settings = [Option<f64>];

pub(super) struct ModelMatrix<'a> {
    formula: &'a Formula,
    pub variables: &'a [Variable],
    pub cases: &'a [usize],
    /// Each predictor's value at each case, before its transform.
    pub values: Vec<Vec<f64>>,
    /// The first term's predictor, if its many groups make strata.
    pub absorbed: Option<usize>,
    pub terms: Vec<Term>,
    columns: Vec<Vec<f64>>,
    /// The column that each axis of the basis came from.
    pivots: Vec<usize>,
    pub space: Space,
}

impl<'a> ModelMatrix<'a> {
    /// `variables` are those of the formula's predictors, and the `cases` have them all.
    pub fn new(
        formula: &'a Formula,
        variables: &'a [Variable],
        cases: &'a [usize],
        subjects: &[Vec<usize>],
        sizes: &[f64],
    ) -> Result<Self> {
        let values = |own: &Variable| own.numbers(sizes).iter().map(|x| x.unwrap_or(f64::NAN)).collect();
        let absorbed = match formula.terms[0][..] {
            [only] if makes_strata(&variables[only], subjects) => Some(only),
            _ => None,
        };
        let strata = absorbed.and_then(|at| variables[at].groups()).map(Groups::of_case);
        let (terms, columns, pivots) = Default::default();
        let (space, values) =
            (Space::new(cases, sizes.len(), strata), variables.iter().map(values).collect());
        let mut own = Self { formula, variables, cases, values, absorbed, terms, columns, pivots, space };
        (0..formula.terms.len()).try_for_each(|place| own.add(place, sizes.len()))?;
        Ok(own)
    }

    fn add(&mut self, place: usize, all: usize) -> Result<()> {
        let (mut columns, first, start) = (BTreeMap::new(), self.columns.len(), self.pivots.len());
        let is_absorbed = place == 0 && self.absorbed.is_some();
        for &case in self.cases.iter().filter(|_| !is_absorbed) {
            let (cell, value) = self.entry(place, case, &[]);
            let column = *columns.entry(cell).or_insert(self.columns.len());
            if column == MOST_COLUMNS {
                let advice = "a term of many groups, such as the site, costs none if it comes first";
                return Err(Error::invalid(format!(
                    "the formula needs more than {MOST_COLUMNS} columns; {advice}"
                )));
            }
            self.columns.resize_with(self.columns.len().max(column + 1), || vec![0.0; all]);
            self.columns[column][case] = value;
        }
        for column in first..self.columns.len() {
            self.pivots.extend(self.space.add(&self.columns[column]).then_some(column));
            checkpoint()?;
        }
        self.terms.push(Term { place, columns, axes: start..self.pivots.len() });
        Ok(())
    }

    /// A predictor's `value`, transformed. The cases' own size is a logarithm already.
    pub fn transformed(&self, predictor: usize, value: f64) -> f64 {
        match self.formula.predictors[predictor].transform {
            Transform::Log if self.variables[predictor].values != Values::Size => value.ln(),
            Transform::Power(power) => value.powf(power),
            _ => value,
        }
    }

    /// The groups and the product of the numbers that a case has in a term, unless `settings` say otherwise.
    fn entry(&self, term: usize, case: usize, settings: &Settings) -> (Vec<usize>, f64) {
        let (mut cell, mut product) = (Vec::new(), 1.0);
        for &at in &self.formula.terms[term] {
            let value = settings.get(at).copied().flatten().unwrap_or(self.values[at][case]);
            match self.variables[at].groups() {
                Some(_) => cell.push(value as usize),
                None => product *= self.transformed(at, value),
            }
        }
        (cell, product)
    }

    pub fn strata(&self) -> Option<&'a [Option<usize>]> {
        Some(self.variables[self.absorbed?].groups()?.of_case())
    }

    /// The combinations of a term's groups, if it has no numbers.
    pub fn cells(&self, term: &Term) -> Option<Groups> {
        let all = self.formula.terms[term.place].iter().map(|&at| self.variables[at].groups());
        all.collect::<Option<Vec<_>>>().map(|all| Groups::crossed(&all))
    }

    /// The values that a case has of a term's predictors.
    pub fn settings(&self, term: &Term, case: usize) -> Vec<Option<f64>> {
        let is_in = |at: &usize| self.formula.terms[term.place].contains(at);
        (0..self.values.len()).map(|at| is_in(&at).then(|| self.values[at][case])).collect()
    }

    /// Each case's weight in the fit at some `settings`, averaged over the cases' own values of the other
    /// predictors. There is none if that needs a combination of groups that no case has.
    pub fn weights(&self, settings: &Settings) -> Option<Col<f64>> {
        let mut wanted = vec![0.0; self.columns.len()];
        for term in &self.terms[usize::from(self.absorbed.is_some())..] {
            for &case in self.cases {
                let (cell, value) = self.entry(term.place, case, settings);
                wanted[*term.columns.get(&cell)?] += value / self.cases.len() as f64;
            }
        }
        let is_in_stratum = |case: &&usize| {
            self.absorbed.is_none_or(|at| settings[at].is_none_or(|own| own == self.values[at][**case]))
        };
        let base = Vec::from_iter(self.cases.iter().filter(is_in_stratum));
        let mut weights = Col::zeros(self.values[0].len());
        base.iter().for_each(|&&case| weights[case] = 1.0 / base.len() as f64);
        // Each axis is orthogonal to the columns before its own, so a step along it leaves those as they are.
        let column = |at: usize| ColRef::from_slice(&self.columns[at]);
        for (axis, &at) in self.space.span.0.iter().zip(&self.pivots) {
            let step = (wanted[at] - column(at).transpose() * &weights) / (column(at).transpose() * axis);
            weights += axis * step;
        }
        let is_met = |at: usize| {
            (column(at).transpose() * &weights - wanted[at]).abs() <= ESTIMABLE * column(at).norm_l2()
        };
        (!base.is_empty() && (0..wanted.len()).all(is_met)).then_some(weights)
    }
}

//! From a question to a linear model of units that can be exchanged.
//!
//! Between subjects, a unit is the mean of a subject's cases, so that subjects with any numbers of cases
//! can change places. Within subjects it is the mean of those that share a value of the trait, less the
//! subject's own mean: two scans of one side are no second look at the difference between the sides.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use faer::Col;

use super::columns::{Span, centre, mean};
use super::subjects::{choose_level, subjects};
use super::{Level, Question, Variable};
use crate::words::{counted, some_of};
use crate::{Error, Progress, Result, Setting, message};

/// With less than this share of the trait's variance left by the covariates, its effect is hard to tell.
const NEARLY_COLLINEAR: f64 = 0.1;

pub(super) struct Design {
    pub level: Level,
    /// The cases that are averaged into each unit.
    pub units: Vec<Vec<usize>>,
    /// The units of each subject or, between subjects, all of them.
    pub blocks: Vec<Range<usize>>,
    /// The trait's groups that have cases, or none for a number.
    pub groups: Vec<usize>,
    /// The units of each of those groups or, for a number, all of them as one.
    pub members: Vec<Vec<usize>>,
    /// The trait's columns at each case.
    pub trait_of_cases: Vec<Vec<f64>>,
    /// The trait at each unit: the number, or a column for each group but the first.
    pub tested: Vec<Col<f64>>,
    /// The same for the covariates.
    pub nuisance: Vec<Col<f64>>,
    /// The covariates' columns at each case.
    pub of_cases: Vec<Vec<f64>>,
    /// The names of the covariates that have a part in it.
    pub covariates: Vec<String>,
}

impl Design {
    /// Fails, with the cause, if the cases cannot answer the question. What is left out is noted.
    pub fn new(question: &Question, ids: &[String], sizes: &[f64], progress: &dyn Progress) -> Result<Self> {
        let by = &question.by;
        let subjects = subjects(question, ids, sizes, progress)?;
        let (level, subjects) = choose_level(question, subjects, sizes, progress)?;
        let (mut units, mut blocks) = (Vec::new(), Vec::new());
        for subject in &subjects {
            let start = units.len();
            units.extend(if level == Level::Within { subject.cells.clone() } else { vec![subject.cases()] });
            blocks.push(start..units.len());
        }
        if level == Level::Between {
            blocks = Vec::from([0..units.len(); 1]);
        }
        let (groups, members, trait_of_cases, tested, nuisance, of_cases, covariates) = Default::default();
        let mut design = Self {
            level,
            units,
            blocks,
            groups,
            members,
            trait_of_cases,
            tested,
            nuisance,
            of_cases,
            covariates,
        };

        let (groups, columns) = design.columns(by, sizes);
        design.check_groups(by, &groups, ids)?;
        design.tested = columns.iter().map(|column| design.at_units(column)).collect();
        design.members = vec![Vec::new(); groups.len().max(1)];
        for (unit, cases) in design.units.iter().enumerate() {
            let group = by.groups().and_then(|all| groups.binary_search(&all.of_case()[cases[0]]?).ok());
            design.members[group.unwrap_or(0)].push(unit);
        }
        (design.groups, design.trait_of_cases) = (groups, columns);
        match Span::of(&design.tested).rank() {
            0 => return Err(constant(by)),
            rank if rank < design.tested.len() => {
                let cause = "has groups that no subject links, so they cannot be compared within subjects";
                return Err(Error::Invalid(message!(
                    "`",
                    &*by.name,
                    "` {cause}; pick some with ",
                    Setting::Groups
                )));
            }
            _ => {}
        }
        for covariate in &question.covariates {
            design.adjust_for(covariate, by, sizes, progress)?;
        }
        let covariates = Span::of(&design.nuisance);
        let own =
            |column: &Col<f64>| covariates.residual(column).squared_norm_l2() / column.squared_norm_l2();
        if design.tested.iter().map(own).any(|share| share < NEARLY_COLLINEAR) {
            let name = &by.name;
            progress
                .remark(format!("The covariates nearly determine `{name}`, so the test has little power."));
        }
        if design.freedom() == 0 {
            let covariates = if design.covariates.is_empty() { "" } else { " and the covariates" };
            return Err(Error::invalid(format!(
                "with only {}, `{}`{covariates} explain everything, and nothing is left to test against",
                counted(subjects.len(), "subject", "subjects"),
                by.name,
            )));
        }
        Ok(design)
    }

    /// The residual degrees of freedom.
    pub fn freedom(&self) -> usize {
        self.units.len() - self.blocks.len() - Span::of(&self.nuisance).rank() - self.tested.len()
    }

    /// The cases that take part, in order.
    pub fn cases(&self) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(self.units.iter().flatten().copied()))
    }

    /// The number of subjects that take part.
    pub fn subjects(&self) -> usize {
        if self.level == Level::Within { self.blocks.len() } else { self.units.len() }
    }

    /// For a number, its least and its greatest value among the units. Within subjects they are those of the
    /// subject in whom it varies most.
    pub fn range(&self) -> Option<[f64; 2]> {
        let column = self.trait_of_cases.first().filter(|_| self.groups.is_empty())?;
        let of_block = |block: &Range<usize>| {
            let values = self.units[block.clone()].iter().map(|cases| mean(cases.iter().map(|&c| column[c])));
            values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
        };
        self.blocks.iter().map(of_block).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))
    }

    /// A variable's groups among the cases that take part, and its columns at every case.
    fn columns(&self, variable: &Variable, sizes: &[f64]) -> (Vec<usize>, Vec<Vec<f64>>) {
        let Some(groups) = variable.groups().map(|groups| groups.of_case()) else {
            return (Vec::new(), vec![variable.numbers(sizes).iter().map(|x| x.unwrap_or(0.0)).collect()]);
        };
        let present = BTreeSet::from_iter(self.units.iter().flatten().filter_map(|&case| groups[case]));
        let column = |group: &usize| groups.iter().map(|own| f64::from(*own == Some(*group))).collect();
        (present.iter().copied().collect(), present.iter().skip(1).map(column).collect())
    }

    /// Each unit's mean of a column, less its block's.
    fn at_units(&self, column: &[f64]) -> Col<f64> {
        let mut means: Vec<f64> =
            self.units.iter().map(|cases| mean(cases.iter().map(|&c| column[c]))).collect();
        for block in &self.blocks {
            centre(&mut means[block.clone()]);
        }
        Col::from_iter(means)
    }

    fn check_groups(&self, by: &Variable, present: &[usize], ids: &[String]) -> Result<()> {
        let Some(groups) = by.groups().filter(|_| present.len() > 1) else { return Ok(()) };
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for unit in &self.units {
            members.entry(groups.of_case()[unit[0]]).or_default().push(unit[0]);
        }
        let alone = members.values().filter(|members| members.len() == 1).map(|members| members[0]);
        let alone = alone.map(|case| format!("\"{}\" ({})", groups.name_of(case).unwrap_or(""), ids[case]));
        match Vec::from_iter(alone) {
            alone if alone.is_empty() => Ok(()),
            alone => Err(Error::Invalid(message!(
                format!("a group needs at least two subjects, but in `{}` there is only one in ", by.name),
                some_of(alone),
                "; correct the table, or pick the groups with ",
                Setting::Groups
            ))),
        }
    }

    fn adjust_for(
        &mut self,
        covariate: &Variable,
        by: &Variable,
        sizes: &[f64],
        progress: &dyn Progress,
    ) -> Result<()> {
        let (name, (groups, columns)) = (&covariate.name, self.columns(covariate, sizes));
        if groups.len() == self.cases().len() {
            let cause = "is different text for every case, so nothing can be adjusted for it";
            return Err(Error::invalid(format!("the covariate `{name}` {cause}")));
        }
        let at_units: Vec<_> = columns.iter().map(|column| self.at_units(column)).collect();
        let mut span = Span::of(&self.nuisance);
        if span.add(&at_units) == 0 {
            let (cases, is_flat) = (self.cases(), Span::of(&at_units).rank() == 0);
            let why = match self.level {
                _ if columns.iter().all(|own| cases.iter().all(|&case| own[case] == own[cases[0]])) => {
                    "is the same for every case"
                }
                Level::Within if is_flat => "cancels within each subject",
                Level::Between if is_flat => "is balanced within each subject",
                _ => "adds nothing to the covariates before it",
            };
            progress.remark(format!("The covariate `{name}` {why}, so it needs no adjustment."));
        } else if span.add(&self.tested) < self.tested.len() {
            let others = match &self.covariates[..] {
                [] => String::new(),
                others => format!(" (with {})", some_of(others.iter().map(|other| format!("`{other}`")))),
            };
            return Err(Error::invalid(format!(
                "the covariate `{name}`{others} is collinear with `{}`, so their effects cannot be told \
                 apart; leave it out",
                by.name
            )));
        } else {
            self.nuisance.extend(at_units);
            self.covariates.push(name.clone());
        }
        self.of_cases.extend(columns);
        Ok(())
    }
}

fn constant(by: &Variable) -> Error {
    Error::invalid(format!("`{}` is the same throughout, so there is nothing to compare", by.name))
}

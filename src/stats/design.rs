//! From a question to a linear model of units that can be exchanged.
//!
//! Between subjects, a unit is the mean of a subject's cases, so that subjects with any numbers of cases
//! can change places. Within subjects it is the mean of those that share a value of the trait, less the
//! subject's own mean: two scans of one side are no second look at the difference between the sides.
//!
//! A covariate of many groups, such as the site, gets no columns. Its groups are strata: each one's mean is taken
//! out, and units change places only within it. So the work does not grow with their number.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use faer::Col;

use super::columns::{Span, centre, mean};
use super::permutations::runs;
use super::subjects::{MOSTLY_WITHIN, choose_level, subjects};
use super::{Level, Question, Variable};
use crate::words::{counted, some_of};
use crate::{Error, Progress, Result, Setting, message};

/// With less than this share of the trait's variance left by the covariates, its effect is hard to tell.
const NEARLY_COLLINEAR: f64 = 0.1;

/// With more groups than this, a variable makes strata.
pub(super) const MANY_GROUPS: usize = 12;
/// What is left of a column of length one is nothing if it is shorter than this.
const VANISHED: f64 = 1e-7;

/// Whether a `variable` has many groups among some `subjects`, and each subject is in only one.
pub(super) fn makes_strata(variable: &Variable, subjects: &[Vec<usize>]) -> bool {
    let Some(groups) = variable.groups().map(|groups| groups.of_case()) else { return false };
    subjects.iter().all(|cases| cases.iter().all(|&case| groups[case] == groups[cases[0]]))
        && BTreeSet::from_iter(subjects.iter().map(|cases| groups[cases[0]])).len() > MANY_GROUPS
}

pub(super) struct Design {
    pub level: Level,
    /// The cases that are averaged into each unit.
    pub units: Vec<Vec<usize>>,
    /// The units of each subject or, between subjects, of each stratum.
    pub blocks: Vec<Range<usize>>,
    /// Each case's stratum, if there is more than one.
    pub strata: Option<Vec<Option<usize>>>,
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
        let whole = Vec::from_iter(subjects.iter().map(|subject| subject.cases()));
        let many = question.covariates.iter().filter(|covariate| makes_strata(covariate, &whole));
        let absorbed = many.max_by_key(|covariate| covariate.groups().map(|groups| groups.names().len()));
        let strata = absorbed.and_then(Variable::groups).map(|groups| groups.of_case());
        let mut design = match level {
            Level::Within => {
                Self::within(subjects.iter().map(|subject| subject.cells.clone()).collect(), strata)
            }
            Level::Between => Self::between(whole, strata),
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
        let overall = Vec::from_iter(design.trait_of_cases.iter().map(|column| design.variation(column)));
        let stratified = absorbed.filter(|_| level == Level::Between && overall.iter().any(|&own| own > 0.0));
        match Span::of(&design.tested).rank() {
            rank if rank < design.tested.len()
                && let Some(covariate) = stratified =>
            {
                return Err(match design.blocks.len() == design.cases().len() {
                    true => all_different(&covariate.name),
                    false => design.collinear(&covariate.name, by),
                });
            }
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
            match (absorbed.is_some_and(|own| std::ptr::eq(own, covariate)), level) {
                (true, Level::Between) => design.covariates.push(covariate.name.clone()),
                (true, Level::Within) => needless(&covariate.name, CANCELS, progress),
                (false, _) => design.adjust_for(covariate, by, sizes, progress)?,
            }
        }
        let covariates = Span::of(&design.nuisance);
        let own = |(column, all): (&Col<f64>, f64)| covariates.residual(column).squared_norm_l2() / all;
        if design.tested.iter().zip(overall).map(own).any(|share| share < NEARLY_COLLINEAR) {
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

    /// Each of some `subjects` as one unit, with no columns yet.
    fn between(mut subjects: Vec<Vec<usize>>, strata: Option<&[Option<usize>]>) -> Self {
        let stratum = |cases: &Vec<usize>| strata.and_then(|strata| strata[cases[0]]);
        subjects.sort_by_key(stratum);
        let blocks = runs(subjects.chunk_by(|a, b| stratum(a) == stratum(b)).map(<[_]>::len));
        Self { level: Level::Between, units: subjects, blocks, ..Self::within(Vec::new(), strata) }
    }

    /// Each of some `subjects` as a block of these units, with no columns yet.
    fn within(subjects: Vec<Vec<Vec<usize>>>, strata: Option<&[Option<usize>]>) -> Self {
        let (groups, members, trait_of_cases, tested, nuisance, of_cases, covariates) = Default::default();
        Self {
            level: Level::Within,
            blocks: runs(subjects.iter().map(Vec::len)),
            units: subjects.concat(),
            strata: strata.map(<[_]>::to_vec),
            groups,
            members,
            trait_of_cases,
            tested,
            nuisance,
            of_cases,
            covariates,
        }
    }

    /// The test of some orthonormal columns, with a row for each case, beside `others`. It is made within the
    /// `subjects` if most of the columns' variance lies there. Between subjects, the `cells` may differ in spread.
    ///
    /// There is none if the other columns leave nothing to test, or to test against.
    pub fn of_columns(
        subjects: &[Vec<usize>],
        strata: Option<&[Option<usize>]>,
        [tested, others]: [&[Col<f64>]; 2],
        cells: Option<&[Option<usize>]>,
    ) -> Option<Self> {
        let of_mean = |column: &Col<f64>, cases: &Vec<usize>| {
            cases.iter().map(|&case| column[case]).sum::<f64>().powi(2) / cases.len() as f64
        };
        let between: f64 =
            tested.iter().flat_map(|own| subjects.iter().map(|cases| of_mean(own, cases))).sum();
        let mut design = match 1.0 - between / tested.len() as f64 >= MOSTLY_WITHIN {
            true => {
                let repeated = subjects.iter().filter(|cases| cases.len() > 1);
                Self::within(
                    repeated.map(|cases| cases.iter().map(|&case| vec![case]).collect()).collect(),
                    strata,
                )
            }
            false => Self::between(subjects.to_vec(), strata),
        };
        // Rounding about zero would pass for variation within a subject.
        let snapped =
            |own: &Col<f64>| Vec::from_iter(own.iter().map(|&x| if x.abs() < 1e-13 { 0.0 } else { x }));
        let [tested, others] = [tested, others].map(|columns| Vec::from_iter(columns.iter().map(snapped)));
        let mut span = Span::default();
        [design.nuisance, design.tested] = [&others, &tested].map(|columns| {
            let at_units = columns.iter().map(|column| design.at_units(column));
            at_units.filter(|column| column.norm_l2() > VANISHED && span.add([column]) == 1).collect()
        });
        (design.trait_of_cases, design.of_cases) = (tested, others);

        let all = Vec::from_iter(0..design.units.len());
        let cell =
            |cases: &Vec<usize>| cells.filter(|_| design.level == Level::Between).map(|own| own[cases[0]]);
        let members = super::question::divided(&all, &Vec::from_iter(design.units.iter().map(cell)));
        design.members = if members.iter().all(|units| units.len() > 1) { members } else { vec![all] };
        (!design.tested.is_empty() && design.units.len() > design.blocks.len() + span.rank())
            .then_some(design)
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
        if self.level == Level::Between {
            return Some(of_block(&(0..self.units.len())));
        }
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

    /// A column's sum of squares at the units, with whatever lies between strata.
    fn variation(&self, column: &[f64]) -> f64 {
        if self.level == Level::Within {
            return self.at_units(column).squared_norm_l2();
        }
        let mut means = Vec::from_iter(self.units.iter().map(|cases| mean(cases.iter().map(|&c| column[c]))));
        centre(&mut means);
        means.iter().map(|own| own * own).sum()
    }

    fn collinear(&self, name: &str, by: &Variable) -> Error {
        let others = match &self.covariates[..] {
            [] => String::new(),
            others => format!(" (with {})", some_of(others.iter().map(|other| format!("`{other}`")))),
        };
        Error::invalid(format!(
            "the covariate `{name}`{others} is collinear with `{}`, so their effects cannot be told apart; leave it out",
            by.name
        ))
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
            return Err(all_different(name));
        }
        let at_units: Vec<_> = columns.iter().map(|column| self.at_units(column)).collect();
        let mut span = Span::of(&self.nuisance);
        if span.add(&at_units) == 0 {
            let (cases, is_flat) = (self.cases(), Span::of(&at_units).rank() == 0);
            let why = match self.level {
                _ if columns.iter().all(|own| cases.iter().all(|&case| own[case] == own[cases[0]])) => {
                    "is the same for every case"
                }
                Level::Within if is_flat => CANCELS,
                Level::Between if is_flat && self.strata.is_none() => "is balanced within each subject",
                _ => "adds nothing to the covariates before it",
            };
            needless(name, why, progress);
        } else if span.add(&self.tested) < self.tested.len() {
            return Err(self.collinear(name, by));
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

const CANCELS: &str = "cancels within each subject";

fn needless(name: &str, why: &str, progress: &dyn Progress) {
    progress.remark(format!("The covariate `{name}` {why}, so it needs no adjustment."));
}

fn all_different(name: &str) -> Error {
    let cause = "is different text for every case, so nothing can be adjusted for it";
    Error::invalid(format!("the covariate `{name}` {cause}"))
}

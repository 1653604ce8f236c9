//! From the names of columns to the question that the tests answer.

use crate::dataset::{ColumnAs, Entry, ReadOptions, other_columns, read_subjects, read_variable};
use crate::io::table::column_name;
use crate::stats::{
    At, Formula, Level, MapFit, Question, Resolution, Shapes, SubjectSource, Values, Variable, find_subjects,
};
use crate::words::{rounded, some_of};
use crate::{Error, Message, Progress, Result, Setting, Silent, message};

/// A number with no more values than this, all whole, may be a code for groups.
const FEW_VALUES: usize = 10;

/// What to ask of a data set, by the names of its columns.
#[derive(Clone, Debug)]
pub struct StatsOptions<'a> {
    /// The trait to test. With none, there are only scores and outliers.
    pub by: Option<String>,
    /// What to adjust for.
    pub covariates: Vec<String>,
    /// The terms of a linear model, as in R, such as `size + species * site`.
    pub formula: Option<Formula>,
    /// The values of those at which to give the fitted shape. With none, those of the groups and each number's ends.
    pub at: Vec<At>,
    /// Whether to analyse symmetry: of one object, or of the matching sides that a column `side` names.
    pub symmetry: bool,
    /// Whether to classify the cases into the groups of the trait or, with none, of the formula.
    pub classify: bool,
    /// The number of principal components to classify by. With `None`, as many of the model's as the cases support.
    pub modes: Option<usize>,
    /// The block of columns for partial least squares.
    pub pls: Vec<String>,
    /// The columns whose numbers are the names of groups.
    pub categorical: Vec<String>,
    /// The columns that are quantities, even if they have only two values.
    pub numeric: Vec<String>,
    /// The trait's groups to compare, from the first. With none, all are.
    pub groups: Vec<String>,
    /// Whether to compare between subjects or within them. With `None`, the trait's values decide.
    pub level: Option<Level>,
    /// How the cases are aligned for the map.
    pub map_fit: MapFit,
    /// Whether the scores go on to the model's added modes. The tests and the outliers are the same either way.
    pub augment: bool,
    /// How many random permutations to draw.
    pub permutations: usize,
    /// Fixes the permutations.
    pub seed: u64,
    /// How to read the shapes. What it leaves open is read as the model's cases were.
    pub read: ReadOptions,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

impl Default for StatsOptions<'_> {
    fn default() -> Self {
        let (read, covariates, categorical, numeric, groups) = Default::default();
        let permutations = Question::PERMUTATIONS;
        Self {
            read,
            progress: &Silent,
            by: None,
            covariates,
            formula: None,
            at: Vec::new(),
            symmetry: false,
            classify: false,
            modes: None,
            pls: Vec::new(),
            categorical,
            numeric,
            groups,
            level: None,
            map_fit: MapFit::Plain,
            augment: false,
            permutations,
            seed: 0,
        }
    }
}

fn has<'a>(names: impl IntoIterator<Item = &'a String>, name: &str) -> bool {
    names.into_iter().any(|own| column_name(own) == column_name(name))
}

impl StatsOptions<'_> {
    /// Refuses options that have nothing to act on.
    pub(super) fn check(&self) -> Result<()> {
        let (has_trait, has_formula) = (self.by.is_some(), self.formula.is_some());
        let needs = [
            (!self.at.is_empty() && !has_formula, Setting::At, Setting::Formula.into()),
            (self.modes.is_some() && !self.classify, Setting::Modes, Setting::Classify.into()),
            (
                self.classify && !has_trait && !has_formula,
                Setting::Classify,
                message!(Setting::By, " or ", Setting::Formula),
            ),
        ];
        if let Some((_, option, needed)) = needs.into_iter().find(|need| need.0) {
            return Err(Error::Invalid(message!(option, " needs ", needed)));
        }
        let predictors = self.formula.iter().flat_map(Formula::predictors).map(|own| &own.column);
        let used = Vec::from_iter(self.by.iter().chain(&self.covariates).chain(predictors).chain(&self.pls));
        match self.categorical.iter().chain(&self.numeric).find(|name| !has(used.iter().copied(), name)) {
            Some(name) if !used.is_empty() => {
                let cause =
                    "is named as categorical or numeric, but is neither the trait nor a covariate or a term";
                Err(Error::invalid(format!("`{name}` {cause}")))
            }
            _ => Ok(()),
        }
    }

    /// Reads a column, as the options or its use `need` it, and says what it was taken for.
    pub(super) fn variable(
        &self,
        entries: &[&Entry],
        name: &str,
        need: Option<ColumnAs>,
        progress: &dyn Progress,
    ) -> Result<Variable> {
        let are_groups = has(&self.categorical, name) || need == Some(ColumnAs::Groups);
        let kind = match (are_groups, has(&self.numeric, name) || need == Some(ColumnAs::Number)) {
            (true, true) => {
                return Err(Error::invalid(format!("`{name}` cannot be both groups and a number")));
            }
            (true, _) => Some(ColumnAs::Groups),
            (_, is_number) => is_number.then_some(ColumnAs::Number),
        };
        read_variable(entries, name, kind).inspect(|read| progress.remark(reading(read, kind.is_none())))
    }

    /// The question of the trait, if there is one.
    pub(super) fn question(&self, entries: &[&Entry], progress: &dyn Progress) -> Result<Option<Question>> {
        let Some(by) = &self.by else { return Ok(None) };
        let read = |name: &String| {
            let need = (name == by && !self.groups.is_empty()).then_some(ColumnAs::Groups);
            self.variable(entries, name, need, progress)
        };
        let mut covariates = Error::gather([by].into_iter().chain(&self.covariates).map(read))?;
        let mut by = covariates.remove(0);
        if let Some(all) = by.groups().filter(|_| !self.groups.is_empty()) {
            if self.groups.len() < 2 {
                return Err(Error::Invalid(message!(
                    Setting::Groups,
                    " needs at least two groups to compare"
                )));
            }
            by.values = Values::Groups(all.only(&self.groups)?);
        }
        Ok(Some(self.question_of(by, covariates, entries, progress)))
    }

    /// The question of these variables, with the subjects that a column names.
    pub(super) fn question_of(
        &self,
        by: Variable,
        covariates: Vec<Variable>,
        entries: &[&Entry],
        progress: &dyn Progress,
    ) -> Question {
        let Self { level, map_fit, permutations, seed, .. } = *self;
        let (column, subjects) = read_subjects(entries, &names(&by, &covariates)).unzip();
        if let Some(name) = column.as_ref().filter(|name| *name != "subject") {
            progress.remark(message!(
                "`{name}` is taken as each case's subject (",
                Setting::Subject,
                " overrules this)."
            ));
        }
        let column = self.read.subject.as_deref().map(column_name).or(column);
        let subjects_from = Vec::from_iter(column.map(SubjectSource::Column));
        Question { by, covariates, subjects, subjects_from, level, map_fit, permutations, seed }
    }

    /// The `question`, with the subjects that the `shapes` of the `entries` show, unless the caller has said who
    /// the subjects are.
    pub(super) fn with_replicates<const D: usize>(
        &self,
        question: Question,
        entries: &[&Entry],
        shapes: &Shapes<D>,
        resolutions: Option<&[Resolution]>,
        progress: &dyn Progress,
    ) -> Result<Question> {
        let (columns, mut found) =
            (other_columns(entries, &names(&question.by, &question.covariates)), question.clone());
        let Some(column) = &self.read.subject else {
            return find_subjects(shapes, resolutions, &columns, &mut found, progress).map(|()| found);
        };
        find_subjects(shapes, resolutions, &columns, &mut found, &Silent)?;
        if found != question {
            progress.remark(message!(
                "Some cases of different subjects are too alike to be independent. They are tested as if they were, as ",
                Setting::Subject.to(column),
                " asks."
            ));
        }
        Ok(question)
    }
}

fn names<'a>(by: &'a Variable, covariates: &'a [Variable]) -> Vec<&'a str> {
    [by].into_iter().chain(covariates).map(|variable| variable.name.as_str()).collect()
}

/// What a column was taken for and, if that was `decided` here and is in doubt, how to overrule it.
fn reading(Variable { name, values }: &Variable, decided: bool) -> Message {
    let (taken, other) = match values {
        Values::Size => ("the logarithm of each case's own size".to_owned(), None),
        Values::Groups(groups) => {
            let are_numbers = groups.names().iter().all(|name| name.parse::<f64>().is_ok());
            (
                format!("groups: {}", some_of(groups.names())),
                are_numbers.then_some((Setting::Numeric, "a number")),
            )
        }
        Values::Numbers(numbers) => {
            let mut values: Vec<f64> = numbers.iter().flatten().copied().collect();
            values.sort_by(f64::total_cmp);
            values.dedup();
            let are_codes = values.len() <= FEW_VALUES && values.iter().all(|value| value.fract() == 0.0);
            let [low, high] = [values[0], values[values.len() - 1]]
                .map(|value| if value.fract() == 0.0 { value.to_string() } else { rounded(value) });
            (format!("a number, from {low} to {high}"), are_codes.then_some((Setting::Categorical, "groups")))
        }
    };
    let hint = other
        .filter(|_| decided)
        .map(|(option, what)| message!(" (", option.to(name), " takes it as {what})"));
    let own =
        (name == "size" && *values != Values::Size).then_some(" For each case's own size, use `log_size`.");
    message!("`{name}` is taken as {taken}", hint.unwrap_or_default(), ".", own.unwrap_or_default())
}

//! Which cases take part in a test, and whether subjects are compared with each other or with themselves.

use std::collections::BTreeMap;

use super::columns::centre;
use super::question::check_subjects;
use super::{Level, Question, Variable};
use crate::words::{counted, some_of};
use crate::{Error, Progress, Result, Setting, message};

/// A number is compared within subjects if at least this share of its variance lies there.
pub(super) const MOSTLY_WITHIN: f64 = 0.5;

/// The cases of one subject, by their value of the trait.
pub(super) struct Subject<'a> {
    name: &'a str,
    pub cells: Vec<Vec<usize>>,
}

impl Subject<'_> {
    fn varies(&self) -> bool {
        self.cells.len() > 1
    }

    pub fn cases(&self) -> Vec<usize> {
        self.cells.concat()
    }
}

/// The cases that have a value of each of the `variables`. The others are named in a note.
pub(super) fn complete_cases<'a>(
    variables: impl IntoIterator<Item = &'a Variable>,
    ids: &[String],
    sizes: &[f64],
    progress: &dyn Progress,
) -> Result<Vec<usize>> {
    let mut cases = Vec::from_iter(0..ids.len());
    for variable in variables {
        let (name, numbers) = (&variable.name, variable.numbers(sizes));
        if numbers.len() != ids.len() {
            return Err(Error::invalid(format!(
                "`{name}` has {} values for {} cases",
                numbers.len(),
                ids.len()
            )));
        }
        let missing =
            Vec::from_iter(cases.extract_if(.., |case| numbers[*case].is_none()).map(|case| &ids[case]));
        if cases.is_empty() {
            return Err(Error::invalid(format!("no case that could be tested has a value of `{name}`")));
        }
        if !missing.is_empty() {
            let (count, ids) = (counted(missing.len(), "case", "cases"), some_of(missing));
            let what = if variable.groups().is_some() { "in none of the groups" } else { "with no value" };
            progress.remark(format!("The test leaves out {count} {what} of `{name}`: {ids}."));
        }
    }
    Ok(cases)
}

/// The cases that have every value, by subject.
pub(super) fn subjects<'a>(
    question: &'a Question,
    ids: &'a [String],
    sizes: &[f64],
    progress: &dyn Progress,
) -> Result<Vec<Subject<'a>>> {
    let owners = question.subjects.as_ref();
    check_subjects(owners, ids.len())?;
    let cases = complete_cases([&question.by].into_iter().chain(&question.covariates), ids, sizes, progress)?;
    let values = question.by.numbers(sizes);
    let mut all = BTreeMap::<_, Subject>::new();
    for case in cases {
        let name = owners.and_then(|owners| owners.name_of(case));
        let subject = all
            .entry(name.zip(owners.map(|owners| owners.of_case()[case])).ok_or(case))
            .or_insert(Subject { name: name.unwrap_or(&ids[case]), cells: Vec::new() });
        match subject.cells.iter_mut().find(|cell| values[cell[0]] == values[case]) {
            Some(cell) => cell.push(case),
            None => subject.cells.push(vec![case]),
        }
    }
    Ok(all.into_values().collect())
}

/// The share of the variance of some numbers that lies within subjects.
fn share_within(subjects: &[Subject], numbers: &[Option<f64>]) -> f64 {
    let squares = |cases: Vec<usize>| {
        let mut values: Vec<f64> = cases.into_iter().filter_map(|case| numbers[case]).collect();
        centre(&mut values);
        values.iter().map(|value| value * value).sum::<f64>()
    };
    subjects.iter().map(Subject::cases).map(squares).sum::<f64>()
        / squares(subjects.iter().flat_map(Subject::cases).collect())
}

/// What is compared, and the subjects that have a part in it.
pub(super) fn choose_level<'a>(
    question: &Question,
    mut subjects: Vec<Subject<'a>>,
    sizes: &[f64],
    progress: &dyn Progress,
) -> Result<(Level, Vec<Subject<'a>>)> {
    let name = &question.by.name;
    let (varying, constant): (Vec<_>, Vec<_>) = subjects.iter().partition(|subject| subject.varies());
    let cases = |those: &[&Subject]| those.iter().map(|subject| subject.cases().len()).sum::<usize>();
    let named = |those: &[&Subject]| {
        let names = some_of(those.iter().map(|subject| subject.name));
        format!("{} ({names})", counted(those.len(), "subject", "subjects"))
    };
    let level = match question.level {
        Some(level) => level,
        None if varying.is_empty() => Level::Between,
        // Age differs a little between two scans of one person, and is still a trait of the person.
        None if question.by.groups().is_none() => {
            let share = share_within(&subjects, &question.by.numbers(sizes));
            let (level, how, other) = match share >= MOSTLY_WITHIN && cases(&varying) >= cases(&constant) {
                true => (Level::Within, "each subject's own cases are", "between"),
                false => (Level::Between, "the subjects' means are", "within"),
            };
            let percent = 100.0 * share;
            progress.remark(message!(
                "Of the variance of `{name}`, {percent:.0}% is within subjects, and {how} compared (",
                Setting::Level.to(other),
                " overrules this)."
            ));
            level
        }
        None if cases(&varying) >= cases(&constant) => Level::Within,
        // To go on would test a few subjects in the name of all, and the cause may be a slip in the table.
        None => {
            return Err(Error::Invalid(message!(
                "this is a mixed design: `{name}` varies within ",
                named(&varying),
                format!(", but not within the other {}; correct the table, or choose ", constant.len()),
                Setting::Level.to("within"),
                " or ",
                Setting::Level.to("between")
            )));
        }
    };
    // A subject has a mean of a number, but belongs to no one group.
    let (unfit, how) = match level {
        Level::Within => (constant, "does not vary"),
        Level::Between if question.by.groups().is_some() => (varying, "varies"),
        Level::Between => (Vec::new(), ""),
    };
    if unfit.len() == subjects.len() {
        let (how, level) = match level {
            Level::Within => ("varies within no `subject`", "within"),
            Level::Between => ("varies within every subject", "between"),
        };
        return Err(Error::invalid(format!("`{name}` {how}, so it cannot be compared {level} subjects")));
    }
    if !unfit.is_empty() {
        progress.remark(format!("The test leaves out {}, within which `{name}` {how}.", named(&unfit)));
        subjects.retain(|subject| subject.varies() == (level == Level::Within));
    }
    Ok((level, subjects))
}

//! The columns of a manifest, as variables for statistics.

use std::collections::BTreeSet;

use super::Entry;
use crate::io::table::{column_name, is_missing, is_number, number_reader};
use crate::stats::{Groups, Values, Variable};
use crate::words::some_of;
use crate::{Error, Result, Setting, message};

/// What a column of subjects is called, the plainest first.
const SUBJECT_NOUNS: [&str; 11] = [
    "subject",
    "subj",
    "individual",
    "indiv",
    "ind",
    "patient",
    "participant",
    "person",
    "donor",
    "animal",
    "specimen",
];
/// What may come before or after that, as in `patient_id`.
const NUMBER_WORDS: [&str; 6] = ["id", "number", "no", "nr", "code", "name"];
/// A column with fewer values is a trait, whatever it is called, such as `patient` with yes and no.
const FEWEST_NAMED: usize = 4;

/// What a column's cells stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnAs {
    /// The names of groups, even if they are numbers.
    Groups,
    /// A quantity, even if it has only two values.
    Number,
}

fn cells<'a>(entries: &[&'a Entry], column: &str) -> Vec<Option<&'a str>> {
    let cell = |entry: &&'a Entry| entry.columns.get(column).map(|cell| cell.trim());
    entries.iter().map(|entry| cell(entry).filter(|cell| !is_missing(cell))).collect()
}

/// The column that says whose each case is: `subject`, or else one that is plainly named so and is not `used` as
/// a variable.
pub(super) fn subject_column(entries: &[&Entry], used: &[&str]) -> Option<String> {
    let count = |name: &str| Groups::new(cells(entries, name)).names().len();
    let rank = |name: &str| {
        let letters = name.replace(|c: char| !c.is_alphanumeric(), "");
        let noun =
            NUMBER_WORDS.iter().find_map(|word| letters.strip_suffix(word).or(letters.strip_prefix(word)));
        SUBJECT_NOUNS.iter().position(|own| [Some(&*letters), noun].contains(&Some(own)))
    };
    let names_subjects = |name: &&str| {
        rank(name).is_some()
            && !used.contains(name)
            && (FEWEST_NAMED..cells(entries, name).iter().flatten().count()).contains(&count(name))
    };
    let plain = || column_names(entries).filter(names_subjects).min_by_key(|name| rank(name));
    Some("subject").filter(|name| count(name) > 0).or_else(plain).map(str::to_owned)
}

/// The name of that column, and each case's subject.
pub(crate) fn read_subjects(entries: &[&Entry], used: &[&str]) -> Option<(String, Groups)> {
    subject_column(entries, used).map(|name| (name.clone(), Groups::new(cells(entries, &name))))
}

/// The groups of each column that is not `used`, by its name.
pub(crate) fn other_columns(entries: &[&Entry], used: &[&str]) -> Vec<(String, Groups)> {
    let others = column_names(entries).filter(|name| !used.contains(name));
    others.map(|name| (name.to_owned(), Groups::new(cells(entries, name)))).collect()
}

/// The columns that any case has, but those of its id and its files.
fn column_names<'a>(entries: &[&'a Entry]) -> impl Iterator<Item = &'a str> + use<'a> {
    const FILES: [&str; 4] = ["id", "shape", "image", "landmarks"];
    let names = BTreeSet::from_iter(entries.iter().flat_map(|entry| entry.columns.keys()));
    names.into_iter().map(String::as_str).filter(|name| !FILES.contains(name))
}

/// The column of this `name`. If there is none, `size` and `log_size` stand for the cases' own sizes.
///
/// Unless `kind` says otherwise, numbers with more than two values are a quantity, and all else is groups.
///
/// # Errors
/// If no case has a value in it, or it mixes text with numbers.
pub fn read_variable(entries: &[&Entry], name: &str, kind: Option<ColumnAs>) -> Result<Variable> {
    let name = column_name(name);
    let cells = cells(entries, &name);
    let given = cells.iter().flatten().copied();
    if given.clone().next().is_none() {
        return match name.as_str() {
            "size" | "log_size" if kind != Some(ColumnAs::Groups) => {
                Ok(Variable { name, values: Values::Size })
            }
            _ => Err(unknown(entries, &name)),
        };
    }
    // A measurement with a bound or a sign, such as >89 or 5%, is still no name of a group.
    let is_numeric =
        |cell: &&str| is_number(cell.trim_start_matches(['<', '>', '=', '~', ' ']).trim_end_matches('%'));
    let (numeric, text): (BTreeSet<&str>, BTreeSet<&str>) = given.clone().partition(is_numeric);
    let is_text = match kind {
        Some(ColumnAs::Groups) => !given.clone().all(is_number),
        Some(ColumnAs::Number) => false,
        None => numeric.len() <= text.len().max(2) && !given.clone().all(is_number),
    };
    if is_text {
        return Ok(Variable { name, values: Values::Groups(Groups::new(cells)) });
    }

    // If all have a comma, taking it for thousands would change nothing but the unit.
    let read = number_reader(given.clone(), given.clone().all(|cell| cell.contains(',')));
    let number = |(cell, entry): (&Option<&str>, &&Entry)| {
        cell.map(&read).transpose().map_err(|cause| {
            let fault = message!("case ", &*entry.id, ": in `{name}`, {cause}");
            let remedy = message!(
                "; write NA for a missing value, or name a column of groups in ",
                Setting::Categorical
            );
            Error::Invalid(if cell.is_some_and(is_number) { fault } else { fault + remedy })
        })
    };
    let numbers = cells.iter().zip(entries).map(number).collect::<Result<Vec<_>>>()?;
    // Written anew, 1 and 1.0 are one group.
    let groups = Groups::new(numbers.iter().map(|number| number.map(|number| (number + 0.0).to_string())));
    let are_groups = kind.map_or(groups.names().len() <= 2, |kind| kind == ColumnAs::Groups);
    Ok(Variable { name, values: if are_groups { Values::Groups(groups) } else { Values::Numbers(numbers) } })
}

fn unknown(entries: &[&Entry], name: &str) -> Error {
    let columns = Vec::from_iter(column_names(entries));
    let known = match columns.is_empty() {
        true => message!("put it in a manifest, or join a table on `id` with ", Setting::Table),
        false => message!("the columns with values are ", some_of(columns)),
    };
    Error::Invalid(message!("no case has a value in a column `{name}`; ", known))
}

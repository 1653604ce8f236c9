//! The columns of a manifest, as variables for statistics.

use std::collections::BTreeSet;

use super::Entry;
use crate::io::table::{column_name, is_missing, is_number, number_reader};
use crate::stats::{Groups, Values, Variable};
use crate::words::some_of;
use crate::{Error, Result, Setting, message};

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

/// The `subject` column, if any case has one.
pub fn read_subjects(entries: &[&Entry]) -> Option<Groups> {
    Some(Groups::new(cells(entries, "subject"))).filter(|subjects| !subjects.names().is_empty())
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
    const FILES: [&str; 4] = ["id", "shape", "image", "landmarks"];
    let columns = entries.iter().flat_map(|entry| entry.columns.keys());
    let columns: BTreeSet<&String> = columns.filter(|column| !FILES.contains(&column.as_str())).collect();
    let known = match columns.is_empty() {
        true => message!("put it in a manifest, or join a table on `id` with ", Setting::Table),
        false => message!("the columns with values are ", some_of(columns)),
    };
    Error::Invalid(message!("no case has a value in a column `{name}`; ", known))
}

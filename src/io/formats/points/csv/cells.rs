//! What long and wide tables share: the names of their columns, and the cells that hold coordinates.

use crate::io::table::{Columns, Row, Table, is_missing};
use crate::io::units::millimetres;
use crate::{Error, Result};

/// What the column of specimens may be called, the likeliest first.
pub const SPECIMEN: &[&str] =
    &["specimen", "specimen_id", "specimen id", "id", "case", "individual", "sample", "subject", "filename"];
/// The same for the column of the points' names or numbers.
pub const POINT: &[&str] = &["landmark", "landmark_id", "landmark id", "point", "lm"];
/// The same for a column that tells the measurements of one specimen apart.
pub const OCCASION: &[&str] = &[
    "replicate",
    "rep",
    "repeat",
    "repetition",
    "trial",
    "session",
    "visit",
    "frame",
    "time",
    "timepoint",
    "phase",
    "day",
    "week",
    "age",
    "observer",
    "rater",
    "operator",
    "scan",
    "photo",
];

/// Keeps who was measured as the `subject` of a case that is one of their measurements.
pub fn keep_subject(columns: &mut Columns, name: &str) {
    if !columns.contains_key("individual") {
        columns.entry("subject".to_owned()).or_insert_with(|| name.to_owned());
    }
}

/// The millimetres in the unit of a column, if its heading has one, as in `x (cm)`.
pub fn unit(table: &Table, column: usize) -> Option<f64> {
    millimetres(table.header.get(column)?.split(['(', '[', ')', ']']).nth(1)?)
}

/// Refuses a row whose name says that a spreadsheet computed it from the others.
pub fn refuse_summary(name: &str, row: &Row) -> Result<()> {
    match ["total", "sum", "mean", "average"].iter().any(|word| name.eq_ignore_ascii_case(word)) {
        true => Err(Error::invalid(format!(
            "line {}: \"{name}\" looks like a summary of the others; remove or rename it",
            row.line
        ))),
        false => Ok(()),
    }
}

/// The coordinate along axis `k` in a cell, in millimetres if its heading has a unit.
pub fn coordinate(
    table: &Table,
    row: &Row,
    column: usize,
    k: usize,
    read: impl Fn(&str) -> Result<f64>,
    gaps: bool,
) -> Result<f64> {
    if is_missing(row.cell(column)) {
        let fault = || Error::invalid(format!("its {} is missing", ["x", "y", "z"][k]));
        return gaps.then_some(f64::NAN).ok_or_else(fault);
    }
    Ok(read(row.cell(column))? * unit(table, column).unwrap_or(1.0))
}

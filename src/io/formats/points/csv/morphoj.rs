//! MorphoJ's text: a specimen a row, with its id and then its coordinates, under `RawCoord1` and so on or no header.

use super::cells::refuse_summary;
use crate::io::formats::Content;
use crate::io::formats::points::of_rows;
use crate::io::source::located;
use crate::io::table::{Row, Table, column_name, is_missing, is_number};
use crate::{Error, Result, memory};

/// MorphoJ marks a missing coordinate so.
const MISSING: f64 = 9999.0;
/// Three points in the plane.
const FEWEST_NUMBERS: usize = 6;
/// An export may have the coordinates both as they were placed and after the Procrustes fit.
const KINDS: [&str; 2] = ["rawcoord", "proccoord"];

/// The number of the coordinate that a heading of this `kind` names.
fn place(heading: &str, kind: &str) -> Option<usize> {
    column_name(heading).replace([' ', '_'], "").strip_prefix(kind)?.parse().ok()
}

fn is_coordinate(heading: &str) -> bool {
    KINDS.iter().any(|kind| place(heading, kind).is_some())
}

/// The columns of the coordinates, in their order, under a header that names some.
fn named_axes(header: &[String]) -> Result<Vec<usize>> {
    let columns =
        |kind| Vec::from_iter((0..header.len()).filter_map(|at| Some((place(&header[at], kind)?, at))));
    let mut axes = KINDS.into_iter().map(columns).find(|own| !own.is_empty()).unwrap_or_default();
    axes.sort_unstable();
    match axes.iter().zip(1..).find(|(axis, due)| axis.0 != *due) {
        Some((_, due)) => Err(Error::invalid(format!("it has no column for coordinate {due}"))),
        None => Ok(axes.into_iter().map(|(_, column)| column).collect()),
    }
}

/// The same without a header, where only an id that is no number shows that the first column is no coordinate. Drops
/// the rows that are no specimens.
fn unnamed_axes(table: &mut Table) -> Option<Vec<usize>> {
    let is_long = |row: &Row| row.cells.len() > FEWEST_NUMBERS;
    let is_specimen = |row: &Row| {
        is_long(row) && 2 * row.cells.iter().filter(|cell| is_number(cell)).count() > row.cells.len()
    };
    let (above, rows) = table.rows.split_at(table.rows.iter().position(is_specimen)?);
    if above.last().is_some_and(is_long)
        || !rows.iter().any(|row| is_specimen(row) && !is_number(row.cell(0)) && !is_missing(row.cell(0)))
    {
        return None;
    }
    table.rows.drain(..above.len());
    table.rows.retain(|row| !row.is_comment());
    Some((1..table.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)).collect())
}

/// The specimens of a table, if it is MorphoJ's.
pub fn of_table(table: &mut Table, gaps: bool) -> Result<Option<Content>> {
    let axes = match table.take_header(|row| row.cells.iter().any(is_coordinate))? {
        true => named_axes(&table.header)?,
        false if let Some(axes) = unnamed_axes(table) => axes,
        false => return Ok(None),
    };
    if table.rows.is_empty() {
        return Err(Error::invalid("it has no specimens"));
    }
    let others = Vec::from_iter((0..table.header.len()).filter(|&at| !is_coordinate(&table.header[at])));
    let id =
        table.column("id").or(table.header.first().is_none_or(|first| !is_coordinate(first)).then_some(0));
    let ids = memory::collect(table.rows.iter().filter_map(|row| Some(row.cell(id?))))?;
    let _claim = table.claim_cases(table.rows.iter(), others.iter().copied())?;
    let (read, mut values) = (table.numbers(&axes), Vec::new());
    for row in &table.rows {
        refuse_summary(row.cell(0), row)?;
        for cell in axes.iter().map(|&axis| row.cell(axis)) {
            let value = if is_missing(cell) { Ok(f64::NAN) } else { read(cell) };
            let value =
                value.map_err(|error| located(error, |cause| format!("line {}: {cause}", row.line)))?;
            memory::push(&mut values, if value == MISSING { f64::NAN } else { value })?;
        }
    }
    let mut specimens = of_rows(&values, axes.len(), None, &ids, gaps)?;
    for (specimen, row) in specimens.iter_mut().zip(&table.rows) {
        let cells = others
            .iter()
            .filter(|&&at| Some(at) != id)
            .map(|&at| (column_name(&table.header[at]), row.cell(at).to_owned()));
        specimen.columns.extend(cells.filter(|(name, cell)| !name.is_empty() && !cell.is_empty()));
    }
    Ok(Some(Content::Points(specimens)))
}

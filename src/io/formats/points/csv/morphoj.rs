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

fn is_heading(cell: &str, kind: &str) -> bool {
    column_name(cell).strip_prefix(kind).is_some_and(|number| number.parse::<usize>().is_ok())
}

/// The specimens of a table, if it is MorphoJ's.
pub fn of_table(table: &mut Table, gaps: bool) -> Result<Option<Content>> {
    let mut axes = Vec::new();
    // An export may have the coordinates both as they were placed and after the Procrustes fit.
    if table.take_header(|row| {
        row.cells.iter().any(|cell| is_heading(cell, "rawcoord") || is_heading(cell, "proccoord"))
    })? {
        let columns =
            |kind| Vec::from_iter((0..table.header.len()).filter(|&at| is_heading(&table.header[at], kind)));
        axes =
            Some(columns("rawcoord")).filter(|raw| !raw.is_empty()).unwrap_or_else(|| columns("proccoord"));
    } else if let Some(first) =
        table.rows.iter().position(|row| row.cells.iter().any(is_number) && row.cells.len() > FEWEST_NUMBERS)
    {
        let (rows, is_value) = (&table.rows[first..], |cell: &str| is_number(cell) || is_missing(cell));
        // Without a header, only an id that is no number shows that the first column is no coordinate.
        let is_specimen = |row: &Row| row.is_comment() || row.cells.iter().skip(1).all(is_value);
        let has_header = table.rows[..first].last().is_some_and(|above| above.cells.len() > FEWEST_NUMBERS);
        if !has_header && rows.iter().any(|row| !is_value(row.cell(0))) && rows.iter().all(is_specimen) {
            axes.extend(
                1..rows.iter().filter(|row| !row.is_comment()).map(|row| row.cells.len()).max().unwrap_or(0),
            );
            table.rows.drain(..first);
            table.rows.retain(|row| !row.is_comment());
        }
    }
    if axes.is_empty() {
        return Ok(None);
    }
    if table.rows.is_empty() {
        return Err(Error::invalid("it has no specimens"));
    }
    let others = Vec::from_iter(
        (1..table.header.len())
            .filter(|&at| !["rawcoord", "proccoord"].iter().any(|kind| is_heading(&table.header[at], kind))),
    );
    let (_claim, read, mut values) =
        (table.claim_cases(table.rows.iter(), others.iter().copied())?, table.numbers(&axes), Vec::new());
    for row in &table.rows {
        refuse_summary(row.cell(0), row)?;
        for cell in axes.iter().map(|&axis| row.cell(axis)) {
            let value = if is_missing(cell) { Ok(f64::NAN) } else { read(cell) };
            let value =
                value.map_err(|error| located(error, |cause| format!("line {}: {cause}", row.line)))?;
            memory::push(&mut values, if value == MISSING { f64::NAN } else { value })?;
        }
    }
    let ids = memory::collect(table.rows.iter().filter(|_| axes[0] > 0).map(|row| row.cell(0)))?;
    let mut specimens = of_rows(&values, axes.len(), None, &ids, gaps)?;
    for (specimen, row) in specimens.iter_mut().zip(&table.rows) {
        let cells = others.iter().map(|&at| (column_name(&table.header[at]), row.cell(at).to_owned()));
        specimen
            .columns
            .extend(cells.filter(|(name, cell)| !name.is_empty() && name != "id" && !cell.is_empty()));
    }
    Ok(Some(Content::Points(specimens)))
}

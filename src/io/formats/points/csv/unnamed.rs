//! Tables of numbers with no `x` and `y` in a header.

use crate::io::formats::points::counts_points;
use crate::io::table::{Row, Table, is_missing, is_number};
use crate::{Error, Result};

/// The coordinates' columns. Drops the rows above the numbers.
pub fn axes(table: &mut Table) -> Result<Vec<usize>> {
    let is_data = |row: &Row| row.cells.iter().any(is_number) || row.cells.iter().all(is_missing);
    table.rows.retain(|row| !row.is_comment());
    let above =
        table.rows.drain(..table.rows.iter().position(is_data).unwrap_or(table.rows.len())).next_back();
    if counts_points(table.rows.iter().map(|row| row.cells.iter().flat_map(str::split_whitespace)))? {
        table.rows.remove(0);
    }
    // Data frames are saved with their columns' numbers for a header.
    if table
        .rows
        .first()
        .is_some_and(|row| row.cells.iter().eq(["0", "1", "2"].into_iter().take(row.cells.len())))
    {
        let is_whole = |cell: &str| cell.parse::<i64>().is_ok();
        if !table.rows.iter().all(|row| row.cells.iter().any(is_whole)) {
            return Err(Error::invalid(
                "its first row may be a point or a header; start it with x,y or x,y,z",
            ));
        }
    }
    let width = table.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    if let Some(axes) = above.as_ref().and_then(|header| of_r(header, width)) {
        return Ok(axes);
    }
    let first = usize::from(!table.rows.iter().any(|row| is_number(row.cell(0))));
    let counts_rows = |from: usize| {
        let filled = table.rows.iter().filter(|row| !row.cell(0).is_empty());
        width > 2 && first == 0 && filled.zip(from..).all(|(row, at)| row.cell(0) == at.to_string())
    };
    if !(first + 2..=first + 3).contains(&width) || counts_rows(0) || counts_rows(1) {
        return Err(Error::invalid(
            "its columns are not clear: points need a header with x, y and in 3D z, a specimen a row needs \
             x1, y1, x2 and so on, and a manifest needs shape",
        ));
    }
    // Under `row,col` or `R,A,S`, the numbers are not x, y and z.
    match above.filter(|row| row.cells.len() == width && !are_axes(&row.cells.to_vec()[first..])) {
        Some(Row { line, cells }) => Err(Error::invalid(format!(
            "line {line}: \"{:.60}\" does not say which columns are x, y and in 3D z; call them so",
            cells.to_vec().join(", ")
        ))),
        None => Ok((first..width).collect()),
    }
}

/// The columns `V1`, `V2` and `V3` of a matrix that R has saved with its rows' names, which may have no heading.
fn of_r(header: &Row, width: usize) -> Option<Vec<usize>> {
    let column = |name: &&str| header.cells.iter().position(|cell| cell.eq_ignore_ascii_case(name));
    let axes = Vec::from_iter(["v1", "v2", "v3", "v4"].iter().map_while(column));
    let lacks_heading = header.cells.len() == axes.len() && width == axes.len() + 1;
    ((2..=3).contains(&axes.len()) && width > axes.len())
        .then(|| axes.iter().map(|axis| axis + usize::from(lacks_heading)).collect())
}

/// Whether headings differ only in a letter or a digit that counts the axes, as in `pos_x,pos_y` or `V1,V2`.
fn are_axes(headings: &[String]) -> bool {
    let first = headings[0].to_lowercase();
    first.match_indices(['x', '0', '1']).any(|(at, mark)| {
        headings.iter().zip(0..).all(|(heading, k)| {
            let mark = char::from(mark.as_bytes()[0] + k);
            heading.to_lowercase() == format!("{}{mark}{}", &first[..at], &first[at + 1..])
        })
    })
}

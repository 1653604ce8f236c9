//! Tables of cases: the manifest that lists them, and one whose columns are joined to theirs.

use std::collections::HashMap;
use std::path::Path;

use super::draft::Draft;
use super::sequences::take_columns;
use crate::io::Input;
use crate::io::formats::parse_file;
use crate::io::paths::{locate, parent};
use crate::io::table::{HEADER_ROWS, Row, Table, column_name, text};
use crate::words::{caseless, some_of};
use crate::{Error, Progress, Result, memory};

pub(super) fn is_table(path: &Path) -> bool {
    path.extension().is_some_and(|e| ["csv", "tsv", "txt"].iter().any(|t| e.eq_ignore_ascii_case(t)))
}

/// Whether a file is a table with a `shape` column, and not one of points.
pub(super) fn is_manifest(path: &Path) -> bool {
    let check = |bytes: &[u8]| {
        let mut table = Table::first_rows(&text(bytes)?, HEADER_ROWS)?;
        // A fault in the header or below it is for the manifest's reader to report.
        Ok(table.find_header(&["shape"]).unwrap_or(true)
            && table.column("x").and(table.column("y")).is_none())
    };
    is_table(path) && parse_file(path, check).unwrap_or(false)
}

/// The cases of a manifest, each the file in its `key` column.
pub(super) fn manifest(path: &Path, key: &str) -> Result<Vec<Draft>> {
    parse_file(path, |bytes| rows(bytes, key, parent(path)))
}

fn rows(bytes: &[u8], key: &str, folder: &Path) -> Result<Vec<Draft>> {
    let mut table = Table::parse(&text(bytes)?)?;
    let is_key = |cell: &str| {
        let name = column_name(cell);
        name == key || (key == "image" && name.starts_with("image_"))
    };
    if !table.take_header(|row| row.cells.iter().any(is_key))? {
        return Err(Error::invalid(format!("it has no `{key}` column")));
    }
    if table.rows.is_empty() {
        return Err(Error::invalid("it lists no cases"));
    }
    let _claim = table.claim_cases(table.rows.iter(), 0..table.header.len())?;
    Error::gather(table.rows.iter().map(|row| {
        let columns = table.columns(row);
        let file = columns.get(key).map(|file| Input::file(locate(file, folder)));
        let file = file.or_else(|| take_columns(&mut columns.clone(), folder).filter(|_| key == "image"));
        let mut draft =
            Draft::of(file.ok_or_else(|| Error::invalid(format!("line {} has no {key}", row.line)))?);
        draft.add(columns, folder);
        Ok(draft)
    }))
}

/// Adds the columns of a table to the cases with the same `id`.
pub(super) fn join(
    bytes: &[u8],
    folder: &Path,
    drafts: &mut [Draft],
    ids: &[String],
    progress: &dyn Progress,
) -> Result<()> {
    let mut table = Table::parse(&text(bytes)?)?;
    table.find_header(&["id"])?;
    let column = table.column("id").ok_or_else(|| Error::invalid("it has no `id` column to join on"))?;
    // The map grows by doubling, so the old one is held beside the new.
    let _claim = memory::claim_table::<(String, &Row)>(2 * table.rows.len())?;
    let mut rows = HashMap::new();
    for row in table.rows.iter().filter(|row| !row.cell(column).is_empty()) {
        if let Some(other) = rows.insert(caseless(row.cell(column)), row) {
            let (id, first, second) = (row.cell(column), other.line, row.line);
            return Err(Error::invalid(format!("the id \"{id}\" is on lines {first} and {second}")));
        }
    }
    let mut absent = Vec::new();
    for (draft, id) in drafts.iter_mut().zip(ids) {
        match rows.get(&caseless(id)) {
            Some(row) => {
                let _claim = table.claim_cases([*row].into_iter(), 0..table.header.len())?;
                draft.add(table.columns(row), folder)
            }
            None => absent.push(id),
        }
    }
    if absent.len() == ids.len() {
        return Err(Error::invalid(format!("none of its ids is a case's; the cases are {}", some_of(ids))));
    }
    if !absent.is_empty() {
        progress.remark(format!("The table has no row for {}.", some_of(absent)));
    }
    Ok(())
}

//! CSV as spreadsheets save it: the one reader behind manifests and point files, and their writer.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use crate::{Error, Result};

/// The text of a file: UTF-8, or what its byte order mark says. Every kind of line ending becomes `\n`.
pub(crate) fn text(bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Err(Error::invalid("it is not UTF-8 text; save it again as UTF-8 (\"CSV UTF-8\" in Excel)")),
    }
}

/// A row that is not empty.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// Its line in the file, from 1.
    pub line: usize,
    /// Its cells, trimmed, up to the last that holds anything.
    pub cells: Vec<String>,
}

impl Row {
    /// Whether it is a remark. A spreadsheet's `#N/A` or `#DIV/0!` is not, nor is a row named `#3`.
    pub fn is_comment(&self) -> bool {
        let Some(rest) = self.cell(0).strip_prefix('#') else { return false };
        let is_error = rest == "N/A" || (rest.ends_with(['!', '?']) && !rest.contains(char::is_lowercase));
        !is_error && (self.cells.len() == 1 || !rest.starts_with(|c: char| c.is_ascii_digit()))
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// A case's cells by the name of their column. Empty ones are left out.
pub(crate) type Columns = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// The header's cells as they were written. Empty until one is found.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
    delimiter: u8,
}

impl Table {
    /// Splits a file at whichever delimiter gives the most rows of one width.
    pub fn parse(text: &str) -> Self {
        let sample = &text[..text.match_indices('\n').nth(100).map_or(text.len(), |(at, _)| at)];
        let agreement = |&delimiter: &u8| {
            let mut widths = BTreeMap::new();
            for row in split(sample, delimiter).iter().filter(|row| row.cells.len() > 1) {
                // Names and paths have spaces in them, so only numbers can vouch for the space.
                if delimiter != b' ' || row.cells.iter().all(|cell| is_number(cell)) {
                    *widths.entry(row.cells.len()).or_insert(0) += 1;
                }
            }
            widths.into_values().max().unwrap_or(0)
        };
        // The last wins a tie: beside another delimiter, commas are decimal commas.
        let delimiter = b" ,|\t;".iter().copied().max_by_key(agreement).unwrap_or(b',');
        Self { header: Vec::new(), rows: split(text, delimiter), delimiter }
    }

    /// Takes the first row that has all of `names` as the header, and drops the title above it.
    pub fn find_header(&mut self, names: &[&str]) -> Result<bool> {
        self.take_header(|row| names.iter().all(|name| row.cells.iter().any(|c| column_name(c) == *name)))
    }

    /// The same for the first row that passes a test.
    pub fn take_header(&mut self, is_header: impl Fn(&Row) -> bool) -> Result<bool> {
        let Some(at) = self.rows.iter().take(50).position(is_header) else { return Ok(false) };
        self.header = self.rows.drain(..=at).next_back().map(|row| row.cells).unwrap_or_default();
        // Files that were joined end to end repeat their header.
        self.rows.retain(|row| row.cells != self.header && !row.is_comment());
        let mut seen = HashSet::new();
        for name in self.header.iter().map(|cell| column_name(cell)) {
            if !name.is_empty() && !seen.insert(name.clone()) {
                return Err(Error::invalid(format!("two columns are called \"{name}\"")));
            }
        }
        match self.rows.iter().find(|row| row.cells.len() > self.header.len()) {
            None => Ok(true),
            Some(Row { line, cells }) => Err(Error::invalid(format!(
                "line {line} has {} cells, but the header has {}; quote any cell with \"{}\" in it",
                cells.len(),
                self.header.len(),
                self.delimiter as char
            ))),
        }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|cell| column_name(cell) == name)
    }

    pub fn columns(&self, row: &Row) -> Columns {
        let named = self.header.iter().map(|cell| column_name(cell)).zip(row.cells.iter().cloned());
        named.filter(|(name, cell)| !name.is_empty() && !cell.is_empty()).collect()
    }

    /// A reader for the numbers in `columns`, which between them show whether 1,234 is near one.
    pub fn numbers(&self, columns: &[usize]) -> NumberReader {
        let cells = self.rows.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column)));
        number_reader(cells, self.delimiter == b';')
    }
}

/// The same for any `cells`. Where they do not show it, `expects_commas` says whether a comma is decimal.
pub(crate) fn number_reader<'a>(
    cells: impl Iterator<Item = &'a str> + Clone,
    expects_commas: bool,
) -> NumberReader {
    let shows =
        |mark| cells.clone().any(|cell| cell.contains(mark) && is_number(cell) && !may_be_grouped(cell));
    let (comma, point) = (shows(','), shows('.'));
    let comma_is_decimal = comma || (expects_commas && !point);
    Box::new(move |cell| {
        let is_doubtful = if cell.contains(',') { !comma_is_decimal } else { comma && !point };
        match number(cell) {
            None => Err(Error::invalid(format!("\"{cell}\" is not a number"))),
            Some(_) if is_doubtful && may_be_grouped(cell) => Err(Error::invalid(format!(
                "\"{cell}\" may be thousands or a decimal; save the numbers without thousands separators"
            ))),
            Some(value) => Ok(value),
        }
    })
}

type NumberReader = Box<dyn Fn(&str) -> Result<f64> + Send + Sync>;

fn split(text: &str, delimiter: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);
    let row = |record: csv::StringRecord| {
        // A record's position is where the one before it ended, ahead of any blank lines.
        let position = record.position()?;
        let blank = text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        let mut cells: Vec<String> = record.iter().map(unwrap_cell).collect();
        if delimiter == b' ' {
            cells.retain(|cell| !cell.is_empty());
            // In `# x y` the sign is no column.
            if cells.len() > 1 && cells[0] == "#" {
                cells.remove(0);
                cells[0].insert(0, '#');
            }
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        Some(Row { line: position.line() as usize + blank, cells })
    };
    // Reading text from memory into rows of any width cannot fail.
    reader.from_reader(text.as_bytes()).into_records().flatten().filter_map(row).collect()
}

/// Trims a cell. The CSV reader leaves the quotes on one that has a space before them.
fn unwrap_cell(cell: &str) -> String {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).to_owned()
}

/// A header's cell in lower case, without a unit in brackets or a comment sign.
pub(crate) fn column_name(cell: &str) -> String {
    cell.split(['(', '[']).next().unwrap_or(cell).trim_start_matches('#').trim().to_lowercase()
}

/// A finite number with a decimal point or comma.
pub(crate) fn number(cell: &str) -> Option<f64> {
    let value = cell.parse().or_else(|_| cell.replace(',', ".").replace('−', "-").parse());
    value.ok().filter(|value: &f64| value.is_finite())
}

pub(crate) fn is_number(cell: &str) -> bool {
    number(cell).is_some()
}

/// Whether a number's only mark could separate thousands.
fn may_be_grouped(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+', '−']).split_once([',', '.']).is_some_and(|(before, after)| {
        (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
    })
}

/// Whether a cell is one of the usual ways to write that there is no value.
pub(crate) fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "#n/a", "nan", "null", "?"].iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// A user's text as a CSV cell that a spreadsheet will not run as a formula. Quoting is left to the writer.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    match text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        true => Cow::Owned(format!("'{text}")),
        false => Cow::Borrowed(text),
    }
}

/// The same, but a number stays one, though it may start with a sign.
pub fn user_text(text: &str) -> String {
    if is_number(text) { text.to_owned() } else { text_cell(text).into_owned() }
}

/// Rows of equal length as a CSV file.
pub fn csv_bytes(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row)).map_err(Error::invalid)?;
    writer.into_inner().map_err(Error::invalid)
}

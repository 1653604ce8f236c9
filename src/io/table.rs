//! CSV as spreadsheets save it: the one reader behind manifests and point files, and their writer.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::cells::{Buffer, Cells};
use super::limits::CASES;
use super::source::{decoded, with_plain_line_ends};
use crate::memory::{self, Claim};
use crate::words::caseless;
use crate::{Error, Result};

/// A header is looked for in so many rows.
pub(crate) const HEADER_ROWS: usize = 50;
/// The delimiter is chosen on so many lines.
const SAMPLE_LINES: usize = 100;
/// The bytes that a cell takes beside its text, once it is a string of its own in a map.
const OWNED_CELL: usize = 128;

/// The text of a file: UTF-8, or what its byte order mark says. Every kind of line ending becomes `\n`.
pub(crate) fn text(bytes: &[u8]) -> Result<String> {
    match decoded(bytes)? {
        (text, false) => {
            let text = with_plain_line_ends(text)?;
            memory::claim(text.len()).map(|_claim| text.into_owned())
        }
        _ => Err(Error::invalid("it is not UTF-8 text; save it again as UTF-8 (\"CSV UTF-8\" in Excel)")),
    }
}

/// A row that is not empty.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// Its line in the file, from 1.
    pub line: usize,
    /// Its cells, trimmed, up to the last that holds anything.
    pub cells: Cells,
}

impl Row {
    /// Whether it is a remark. A spreadsheet's `#N/A` or `#DIV/0!` is not, nor is a row named `#3`.
    pub fn is_comment(&self) -> bool {
        let Some(rest) = self.cell(0).strip_prefix('#') else { return false };
        let is_error = rest == "N/A" || (rest.ends_with(['!', '?']) && !rest.contains(char::is_lowercase));
        !is_error && (self.cells.len() == 1 || !rest.starts_with(|c: char| c.is_ascii_digit()))
    }

    pub fn cell(&self, column: usize) -> &str {
        cell_text(self.cells.get(column).unwrap_or(""))
    }

    /// Claims the memory for reading it as a header, which takes a few strings for each cell.
    pub fn claim_as_header(&self) -> Result<Claim> {
        memory::claim(self.cells.iter().map(|cell| 3 * (OWNED_CELL + cell.len())).sum())
    }
}

/// A case's cells by the name of their column. Empty ones are left out.
pub(crate) type Columns = BTreeMap<String, String>;

#[derive(Debug)]
pub(crate) struct Table {
    /// The header's cells as they were written. Empty until one is found.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
    delimiter: u8,
}

impl Table {
    /// Splits a file at whichever delimiter gives the most rows of one width.
    pub fn parse(text: &str) -> Result<Self> {
        Self::first_rows(text, usize::MAX)
    }

    /// The same, up to `most` rows.
    pub fn first_rows(text: &str, most: usize) -> Result<Self> {
        let sample = &text[..text.match_indices('\n').nth(SAMPLE_LINES).map_or(text.len(), |(at, _)| at)];
        let agreement = |delimiter: u8| {
            let mut widths = BTreeMap::new();
            for row in split(sample, delimiter, usize::MAX)?.iter().filter(|row| row.cells.len() > 1) {
                // Names and paths have spaces in them, so only numbers can vouch for the space.
                if delimiter != b' ' || row.cells.iter().all(is_number) {
                    *widths.entry(row.cells.len()).or_insert(0) += 1;
                }
            }
            Ok((widths.into_values().max().unwrap_or(0), delimiter))
        };
        // The last wins a tie: beside another delimiter, commas are decimal commas.
        let agreements = b" ,|\t;".iter().copied().map(agreement).collect::<Result<Vec<_>>>()?;
        let delimiter = agreements.into_iter().max_by_key(|&(rows, _)| rows).map_or(b',', |best| best.1);
        Ok(Self { header: Vec::new(), rows: split(text, delimiter, most)?, delimiter })
    }

    /// Takes the first row that has all of `names` as the header, and drops the title above it.
    pub fn find_header(&mut self, names: &[&str]) -> Result<bool> {
        self.take_header(|row| names.iter().all(|name| row.cells.iter().any(|c| column_name(c) == *name)))
    }

    /// The same for the first row that passes a test.
    pub fn take_header(&mut self, is_header: impl Fn(&Row) -> bool) -> Result<bool> {
        let mut found = None;
        for (at, row) in self.rows.iter().take(HEADER_ROWS).enumerate() {
            let claim = row.claim_as_header()?;
            if is_header(row) {
                found = Some((at, claim));
                break;
            }
        }
        let Some((at, _claim)) = found else { return Ok(false) };
        self.header = self.rows.drain(..=at).next_back().map(|row| row.cells.to_vec()).unwrap_or_default();
        // Files that were joined end to end repeat their header.
        self.rows.retain(|row| !row.cells.iter().eq(&self.header) && !row.is_comment());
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

    /// Checks that a case for each of `rows` is within the limit, and claims the memory for their `columns`.
    pub fn claim_cases<'a>(
        &self,
        rows: impl ExactSizeIterator<Item = &'a Row>,
        columns: impl Iterator<Item = usize> + Clone,
    ) -> Result<Claim> {
        CASES.check(rows.len())?;
        let bytes = |row: &Row| {
            let cell = |k: usize| OWNED_CELL + self.header[k].len() + 2 * row.cell(k).len();
            columns.clone().take_while(|&k| k < row.cells.len()).map(cell).sum::<usize>()
        };
        memory::claim(rows.map(bytes).sum())
    }

    pub fn columns(&self, row: &Row) -> Columns {
        let named = self
            .header
            .iter()
            .map(|cell| column_name(cell))
            .zip(row.cells.iter().map(|cell| cell_text(cell).to_owned()));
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
            None => Err(Error::invalid(format!("\"{cell:.60}\" is not a number"))),
            Some(_) if is_doubtful && may_be_grouped(cell) => Err(Error::invalid(format!(
                "\"{cell}\" may be thousands or a decimal; save the numbers without thousands separators"
            ))),
            Some(value) => Ok(value),
        }
    })
}

type NumberReader = Box<dyn Fn(&str) -> Result<f64> + Send + Sync>;

/// The first `most` rows that are not empty.
fn split(text: &str, delimiter: u8, most: usize) -> Result<Vec<Row>> {
    let mut reader =
        csv::ReaderBuilder::new().flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    // Given a header, the reader returns every row, and keeps no copies of the first.
    reader.set_headers(csv::StringRecord::new());
    let (mut record, mut buffer) = (roomy_record(text, delimiter)?, Buffer::new(text.len())?);
    let mut rows = Vec::new();
    // Reading text from memory into rows of any width cannot fail.
    while rows.len() < most && reader.read_record(&mut record).unwrap_or(false) {
        let (start, position) = (buffer.count(), record.position().expect("a record that was read has one"));
        // A record's position is where the one before it ended, ahead of any blank lines.
        let blank = text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        let Some(last) = (0..record.len()).rfind(|&at| !unwrap_cell(&record[at]).is_empty()) else {
            continue;
        };
        let mut cells = record
            .iter()
            .take(last + 1)
            .map(unwrap_cell)
            .filter(|cell| delimiter != b' ' || !cell.is_empty());
        let first = cells.next().unwrap_or_default();
        // In `# x y` the sign is no column.
        let joined = if delimiter == b' ' && first == "#" { cells.next() } else { None };
        buffer.push([first, joined.unwrap_or_default()])?;
        cells.try_for_each(|cell| buffer.push([cell, ""]))?;
        memory::push(&mut rows, ((position.line() as usize + blank) as u32, start..buffer.count()))?;
    }
    drop(record);
    let buffer = Arc::new(buffer);
    let row = |(line, places)| Row { line: line as usize, cells: Cells::new(&buffer, places) };
    memory::collect(rows.into_iter().map(row))
}

/// A record with room for the longest row of `text`. The CSV reader would otherwise grow it, unchecked.
fn roomy_record(text: &str, delimiter: u8) -> Result<csv::StringRecord> {
    /// A record may grow to a row of this length.
    const SHORT_ROW: usize = 1 << 16;
    // Within quotes, a row may run over the whole text.
    let rows = text.splitn(if text.contains('"') { 1 } else { usize::MAX }, '\n');
    let (mut bytes, mut cells) = (0, 0);
    for row in rows.filter(|row| row.len() > SHORT_ROW) {
        // The reader wants one place to spare.
        bytes = bytes.max(row.len() + 1);
        cells = cells.max(memchr::memchr_iter(delimiter, row.as_bytes()).count() + 2);
    }
    memory::claim(bytes + cells * size_of::<usize>())
        .map(|_claim| csv::StringRecord::with_capacity(bytes, cells))
}

/// Trims a cell. The CSV reader leaves the quotes on one that has a space before them.
fn unwrap_cell(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// A header's cell in lower case, without a unit in brackets or a comment sign.
pub(crate) fn column_name(cell: &str) -> String {
    caseless(cell.split(['(', '[']).next().unwrap_or(cell).trim_start_matches('#').trim())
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

/// What makes a spreadsheet take a cell for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// The inverse of [`text_cell`], so that a table which was written reads back with the same ids.
fn cell_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}

/// A user's text as a CSV cell that a spreadsheet will not run as a formula. Quoting is left to the writer.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    match text.starts_with(FORMULA_STARTS) {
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
    memory::written(|sink| {
        let mut writer = csv::Writer::from_writer(sink);
        rows.into_iter().try_for_each(|row| writer.write_record(row))?;
        writer.flush().map_err(csv::Error::from)
    })
}

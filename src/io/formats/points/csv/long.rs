//! Long tables: a point a row, of one specimen or of many.

use std::collections::{HashMap, HashSet};
use std::iter::repeat_n;

use super::cells::{OCCASION, POINT, SPECIMEN, coordinate, keep_subject, refuse_summary, unit};
use super::repeats;
use crate::geometry::Vector;
use crate::io::cells::Cells;
use crate::io::formats::points::gather;
use crate::io::formats::{Content, Specimen};
use crate::io::limits::CASES;
use crate::io::table::{Row, Table, column_name, is_missing, is_number, number};
use crate::words::{folded, some_of};
use crate::{Error, Result, memory};

/// Columns whose words name the specimens if they come in runs, as ImageJ's `Label` does, or else the points.
const NAME: &[&str] = &["name", "label"];

/// The specimens of the `table` in `text`, whose coordinates are in the columns `axes`.
pub fn of_table(mut table: Table, text: &str, axes: &[usize], gaps: bool) -> Result<Content> {
    if table.rows.is_empty() {
        return Err(Error::invalid("it has no points"));
    }
    // A specimen called "mean" has several rows, where a spreadsheet's summary is one.
    if let [.., before, last] = &table.rows[..]
        && before.cell(0) != last.cell(0)
    {
        refuse_summary(last.cell(0), last)?;
    }
    let piece = table.column("piece").filter(|_| axes.len() == 2);
    let label = table.column("label").filter(|_| axes.len() == 2);
    let point = POINT.iter().find_map(|name| table.column(name));
    // A column that differs in every row names points, whatever it is called.
    let mut specimen = None;
    for column in SPECIMEN.iter().filter_map(|name| table.column(name)) {
        if distinct(table.rows.iter().map(|row| row.cell(column)))?.len() < table.rows.len() {
            specimen = Some(Ids { column, of_images: false });
            break;
        }
    }
    let texts = NAME.iter().filter_map(|name| table.column(name));
    let texts: Vec<usize> = texts.filter(|&k| table.rows.iter().any(|row| is_text(row.cell(k)))).collect();
    let specimen = specimen.or_else(|| {
        let candidates = texts.iter().filter(|_| piece.is_none());
        candidates.map(|&column| Ids { column, of_images: true }).find(|ids| ids.are_runs(&table.rows))
    });
    if gaps && specimen.is_none() && point.is_none() {
        restore_blank_rows(&mut table, text)?;
    }
    let mut groups = group(&table.rows, specimen)?;
    let is_id = |column: usize| specimen.is_some_and(|ids| ids.column == column);
    let names = point.or(texts.iter().copied().find(|&column| !is_id(column)));
    let repeats = repeats::divide(&mut groups, &table, axes, names, is_id)?;
    let repeats = Vec::from_iter(repeats.into_iter().map(|column| column_name(&table.header[column])));
    let are_occasions =
        repeats.iter().any(|heading| heading == "side" || OCCASION.contains(&heading.as_str()));
    let warning = (!repeats.is_empty())
        .then(|| format!("each value of `{}` is a case of its own", repeats.join("` and `")));
    let in_millimetres = axes.iter().all(|&axis| unit(&table, axis).is_some());
    if let Some(point) = point {
        put_in_order(&mut groups, point)?;
    }

    // Numbers under this heading name the points too, if each row has its own.
    let mut numbers = table.column("name").filter(|&column| !is_id(column) && !texts.contains(&column));
    if let Some(column) = numbers
        && distinct(table.rows.iter().map(|row| row.cell(column)))?.len() < table.rows.len()
    {
        numbers = None;
    }

    let _claim = table.claim_cases(groups.iter().map(|group| group.rows[0]), 0..table.header.len())?;
    let read = table.numbers(axes);
    let specimens = groups.iter().map(|Group { id, rows }| {
        let varies = |&column: &usize| {
            !is_id(column) && rows.iter().any(|row| row.cell(column) != rows[0].cell(column))
        };
        let named = point.or(texts.iter().copied().find(varies)).or(numbers);
        let names = named.map_or(Ok(Vec::new()), |k| memory::strings(rows.iter().map(|row| row.cell(k))))?;
        let points = rows.iter().enumerate().map(|(at, row)| {
            let mut position = Vector::zeros();
            for (k, &column) in axes.iter().enumerate() {
                position[k] = coordinate(&table, row, column, k, &read, gaps).map_err(|cause| {
                    let name = names.get(at).cloned().unwrap_or_else(|| (at + 1).to_string());
                    Error::invalid(format!("line {}: {}point {name}: {cause}", row.line, prefix(id)))
                })?;
            }
            Ok(position)
        });
        let points = memory::try_collect(points)?;
        // What stays the same down a specimen's rows is about the specimen.
        let mut columns = table.columns(rows[0]);
        columns.retain(|name, _| table.column(name).is_some_and(|k| !varies(&k)));
        if let Some(ids) = specimen {
            columns.insert(column_name(&table.header[ids.column]), ids.of(rows[0]).to_owned());
            if are_occasions {
                keep_subject(&mut columns, ids.of(rows[0]));
            }
        }
        columns.extend((!id.is_empty()).then(|| ("id".to_owned(), id.clone())));
        let runs = piece.iter().flat_map(|&k| rows.chunk_by(move |a, b| a.cell(k) == b.cell(k)));
        let pieces = memory::collect(runs.enumerate().flat_map(|(piece, rows)| repeat_n(piece, rows.len())))?;
        // Landmarks' names go by this heading too, and they are no parts.
        let whole = |row: &&Row| number(row.cell(label?)).filter(|n| n.fract() == 0.0).map(|n| n as i64);
        let mut labels = memory::collect(rows.iter().map_while(whole))?;
        if labels.len() < rows.len() {
            labels = Vec::new();
        }
        let warnings = Vec::from_iter(warning.clone());
        Ok(Specimen {
            dimension: axes.len(),
            points,
            names,
            pieces,
            labels,
            columns,
            warnings,
            in_millimetres,
            ..Specimen::default()
        })
    });
    gather(specimens).map(Content::Points)
}

fn is_text(cell: &str) -> bool {
    !is_number(cell) && !is_missing(cell)
}

/// The cells that differ, in the order in which they first appear.
fn distinct<'a>(cells: impl Iterator<Item = &'a str>) -> Result<Vec<&'a str>> {
    let (mut seen, mut distinct) = (HashSet::new(), Vec::new());
    for cell in cells {
        let _claim =
            (seen.len() == seen.capacity()).then(|| memory::claim_table::<&str>(seen.len())).transpose()?;
        if seen.insert(cell) {
            memory::push(&mut distinct, cell)?;
        }
    }
    Ok(distinct)
}

/// The column that names the specimens.
#[derive(Clone, Copy)]
struct Ids {
    column: usize,
    /// Whether to drop what ImageJ adds to an image's name for each point.
    of_images: bool,
}

impl Ids {
    fn of(self, row: &Row) -> &str {
        let cell = row.cell(self.column);
        cell.split_once(':')
            .filter(|(image, _)| self.of_images && image.contains('.'))
            .map_or(cell, |(image, _)| image)
    }

    /// Whether each id stands in a run of three rows or more.
    fn are_runs(self, rows: &[Row]) -> bool {
        rows.chunk_by(|a, b| self.of(a) == self.of(b))
            .all(|run| run.len() >= 3 && !self.of(&run[0]).is_empty())
    }
}

/// Puts back the rows of empty cells below the header, since each may stand for a missing point.
fn restore_blank_rows(table: &mut Table, text: &str) -> Result<()> {
    let is_blank =
        |line: &str| line.contains([',', ';', '\t']) && line.chars().all(|c| ",;\t \"".contains(c));
    let above = (1..).zip(text.lines()).take(table.rows[0].line - 1);
    let header =
        above.filter(|(_, line)| !is_blank(line) && !line.trim().is_empty()).last().map_or(0, |at| at.0);
    let blanks = (1..).zip(text.lines()).skip(header).filter(|(_, line)| is_blank(line));
    let cells = Cells::default();
    memory::extend(&mut table.rows, blanks.map(|(line, _)| Row { line, cells: cells.clone() }))?;
    table.rows.sort_unstable_by_key(|row| row.line);
    Ok(())
}

/// The rows of one specimen. Its id is empty if the file names none.
pub struct Group<'a> {
    pub id: String,
    pub rows: Vec<&'a Row>,
}

fn prefix(id: &str) -> String {
    if id.is_empty() { String::new() } else { format!("specimen {id}, ") }
}

fn group(rows: &[Row], specimen: Option<Ids>) -> Result<Vec<Group<'_>>> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for row in rows {
        let id = specimen.map_or("", |ids| ids.of(row));
        if specimen.is_some() && id.is_empty() {
            return Err(Error::invalid(format!("line {} names no specimen", row.line)));
        }
        let place = *places.entry(id).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { id: id.to_owned(), rows: Vec::new() });
            CASES.check(groups.len())?;
        }
        memory::push(&mut groups[place].rows, row)?;
    }
    Ok(groups)
}

/// Sorts each specimen's points by their number, or else as their names first appear.
fn put_in_order(groups: &mut [Group], point: usize) -> Result<()> {
    let mut names = distinct(groups.iter().flat_map(|group| &group.rows).map(|row| row.cell(point)))?;
    // For the ranks, for the set of one specimen's names, and for sorting.
    let longest = groups.iter().map(|group| group.rows.len()).max().unwrap_or(0);
    let _claims =
        (memory::claim_table::<(&str, usize)>(2 * names.len())?, memory::claim_for::<&Row>(longest)?);
    let numbered = names.iter().all(|name| is_number(name));
    if numbered {
        names.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
    }
    // Spellings that differ in case, spaces or Unicode form are one name, unless a specimen tells them apart.
    let mut ranks: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    if !numbered && names.len() > longest {
        let _claim = memory::claim_table::<(String, usize)>(2 * names.len())?;
        let mut first_spelled = HashMap::new();
        names.retain(|&name| {
            let count = first_spelled.len();
            let rank = *first_spelled.entry(folded(name)).or_insert(count);
            ranks.insert(name, rank);
            rank == count
        });
    }
    // A mistyped id makes a specimen of one row, and leaves a gap in another.
    let stray = groups.iter().find(|group| group.rows.len() == 1).map_or_else(String::new, |group| {
        format!("; line {} is the only one with the id {}", group.rows[0].line, group.id)
    });
    let checks = groups.iter_mut().map(|Group { id, rows }| {
        rows.sort_by_key(|row| ranks[row.cell(point)]);
        if let Some(pair) =
            rows.windows(2).find(|pair| ranks[pair[0].cell(point)] == ranks[pair[1].cell(point)])
        {
            let (name, first, second) = (pair[0].cell(point), pair[0].line, pair[1].line);
            return Err(Error::invalid(format!(
                "{}point {name} is on lines {first} and {second}",
                prefix(id)
            )));
        }
        // Numbered points may be an outline's, and those end where they like.
        let due = if numbered { ranks[rows[rows.len() - 1].cell(point)] + 1 } else { names.len() };
        if rows.len() < due {
            let own: HashSet<usize> = rows.iter().map(|row| ranks[row.cell(point)]).collect();
            let missing = some_of(names[..due].iter().filter(|name| !own.contains(&ranks[*name])));
            return Err(Error::invalid(format!("{}point {missing} is missing{stray}", prefix(id))));
        }
        Ok(())
    });
    gather(checks).map(drop)
}

//! Points in CSV, one a row: of one specimen, or in long form of many.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{counts_points, slicer, text_of, wide};
use crate::geometry::{Boundary, Vector};
use crate::io::formats::{Content, Specimen};
use crate::io::number::millimetres;
use crate::io::output::text_cell;
use crate::io::source::Source;
use crate::io::table::{Row, Table, is_missing, is_number, number};
use crate::words::some_of;
use crate::{Error, Result};

/// What the column of specimens may be called, the likeliest first.
pub const SPECIMEN: &[&str] =
    &["specimen", "specimen_id", "specimen id", "id", "case", "individual", "sample", "subject", "filename"];
/// The same for the column of the points' names or numbers.
const POINT: &[&str] = &["landmark", "landmark_id", "landmark id", "point", "lm"];
/// Columns whose words name the specimens if they come in runs, as ImageJ's `Label` does, or else the points.
const NAME: &[&str] = &["name", "label"];

pub fn parse(source: Source) -> Result<Content> {
    let (text, gaps) = (text_of(source)?, source.gaps);
    let mut table = Table::parse(&text);
    if let Some(content) = slicer::of_table(&mut table, gaps)? {
        return Ok(content);
    }
    let axes: Vec<usize> = match table.find_header(&["x", "y"])? {
        true => ["x", "y", "z"].iter().filter_map(|axis| table.column(axis)).collect(),
        false => match wide::of_table(&mut table, gaps)? {
            Some(content) => return Ok(content),
            None => unnamed_axes(&mut table)?,
        },
    };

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
    let repeats = |&column: &usize| {
        table.rows.iter().map(|row| row.cell(column)).collect::<HashSet<_>>().len() < table.rows.len()
    };
    let specimen = SPECIMEN.iter().filter_map(|name| table.column(name)).find(repeats);
    let texts = NAME.iter().filter_map(|name| table.column(name));
    let texts: Vec<usize> = texts.filter(|&k| table.rows.iter().any(|row| is_text(row.cell(k)))).collect();
    let specimen = specimen.or_else(|| {
        texts
            .iter()
            .copied()
            .filter(|_| piece.is_none())
            .find(|&column| take_specimens(&mut table.rows, column))
    });
    if gaps && specimen.or(point).is_none() {
        restore_blank_rows(&mut table, &text);
    }
    let mut groups = group(&table.rows, specimen)?;
    if let Some(point) = point {
        put_in_order(&mut groups, point)?;
    }

    let read = table.numbers(&axes);
    let specimens = groups.iter().map(|Group { id, rows }| {
        let varies = |&column: &usize| rows.iter().any(|row| row.cell(column) != rows[0].cell(column));
        let named = point.or(texts.iter().copied().find(varies));
        let names: Vec<String> = rows.iter().filter_map(|row| Some(row.cell(named?).to_owned())).collect();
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
        let points = points.collect::<Result<_>>()?;
        // What stays the same down a specimen's rows is about the specimen.
        let mut columns = table.columns(rows[0]);
        columns
            .retain(|name, cell| table.column(name).is_some_and(|k| rows.iter().all(|r| r.cell(k) == cell)));
        columns.extend(specimen.map(|_| ("id".to_owned(), id.to_string())));
        let pieces = piece
            .iter()
            .flat_map(|&k| rows.chunk_by(move |a, b| a.cell(k) == b.cell(k)))
            .enumerate()
            .flat_map(|(piece, rows)| vec![piece; rows.len()])
            .collect();
        // Landmarks' names go by this heading too, and they are no parts.
        let whole = |row: &&Row| number(row.cell(label?)).filter(|n| n.fract() == 0.0).map(|n| n as i64);
        let labels = rows.iter().map(whole).collect::<Option<_>>().unwrap_or_default();
        Ok(Specimen { dimension: axes.len(), points, names, pieces, labels, columns, ..Specimen::default() })
    });
    Error::gather(specimens).map(Content::Points)
}

/// Refuses a row whose name says that a spreadsheet computed it from the others.
pub(super) fn refuse_summary(name: &str, row: &Row) -> Result<()> {
    match ["total", "sum", "mean", "average"].iter().any(|word| name.eq_ignore_ascii_case(word)) {
        true => Err(Error::invalid(format!(
            "line {}: \"{name}\" looks like a summary of the others; remove or rename it",
            row.line
        ))),
        false => Ok(()),
    }
}

fn is_text(cell: &str) -> bool {
    !is_number(cell) && !is_missing(cell)
}

/// Whether a column names specimens, each in a run of three rows or more. If so, it drops what ImageJ adds to
/// an image's name for each point.
fn take_specimens(rows: &mut [Row], column: usize) -> bool {
    let name = |row: &Row| {
        let cell = row.cell(column);
        cell.split_once(':')
            .filter(|(image, _)| image.contains('.'))
            .map_or(cell, |(image, _)| image)
            .to_owned()
    };
    let are_runs =
        rows.chunk_by(|a, b| name(a) == name(b)).all(|run| run.len() >= 3 && !name(&run[0]).is_empty());
    for row in rows.iter_mut().filter(|_| are_runs) {
        row.cells[column] = name(row);
    }
    are_runs
}

/// Puts back the rows of empty cells below the header, since each may stand for a missing point.
fn restore_blank_rows(table: &mut Table, text: &str) {
    let is_blank =
        |line: &str| line.contains([',', ';', '\t']) && line.chars().all(|c| ",;\t \"".contains(c));
    let above: Vec<&str> = text.lines().take(table.rows[0].line - 1).collect();
    let header =
        above.iter().rposition(|line| !is_blank(line) && !line.trim().is_empty()).map_or(0, |at| at + 1);
    let blanks = (1..).zip(text.lines()).skip(header).filter(|(_, line)| is_blank(line));
    table.rows.extend(blanks.map(|(line, _)| Row { line, cells: Vec::new() }));
    table.rows.sort_by_key(|row| row.line);
}

/// The coordinates' columns in a file with no `x` and `y` in a header. Drops the rows above the numbers.
fn unnamed_axes(table: &mut Table) -> Result<Vec<usize>> {
    let is_data = |row: &Row| {
        row.cells.iter().any(|cell| is_number(cell)) || row.cells.iter().all(|cell| is_missing(cell))
    };
    table.rows.retain(|row| !row.is_comment());
    let above =
        table.rows.drain(..table.rows.iter().position(is_data).unwrap_or(table.rows.len())).next_back();
    let cells =
        table.rows.iter().map(|row| row.cells.iter().flat_map(|cell| cell.split_whitespace()).collect());
    if counts_points(&cells.collect::<Vec<_>>())? {
        table.rows.remove(0);
    }
    // Data frames are saved with their columns' numbers for a header.
    if table.rows.first().is_some_and(|row| row.cells == ["0", "1", "2"][..row.cells.len().min(3)]) {
        let is_whole = |cell: &String| cell.parse::<i64>().is_ok();
        if !table.rows.iter().all(|row| row.cells.iter().any(is_whole)) {
            return Err(Error::invalid(
                "its first row may be a point or a header; start it with x,y or x,y,z",
            ));
        }
    }
    let width = table.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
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
    match above.filter(|row| row.cells.len() == width && !are_axes(&row.cells[first..])) {
        Some(Row { line, cells }) => Err(Error::invalid(format!(
            "line {line}: \"{:.60}\" does not say which columns are x, y and in 3D z; call them so",
            cells.join(", ")
        ))),
        None => Ok((first..width).collect()),
    }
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

/// The rows of one specimen. Its id is empty if the file names none.
struct Group<'a> {
    id: &'a str,
    rows: Vec<&'a Row>,
}

fn prefix(id: &str) -> String {
    if id.is_empty() { String::new() } else { format!("specimen {id}, ") }
}

fn group(rows: &[Row], specimen: Option<usize>) -> Result<Vec<Group<'_>>> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for row in rows {
        let id = specimen.map_or("", |column| row.cell(column));
        if specimen.is_some() && id.is_empty() {
            return Err(Error::invalid(format!("line {} names no specimen", row.line)));
        }
        let place = *places.entry(id).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { id, rows: Vec::new() });
        }
        groups[place].rows.push(row);
    }
    Ok(groups)
}

/// Sorts each specimen's points by their number, or else as their names first appear.
fn put_in_order(groups: &mut [Group], point: usize) -> Result<()> {
    let mut seen = HashSet::new();
    let all = groups.iter().flat_map(|group| &group.rows).map(|row| row.cell(point));
    let mut names: Vec<&str> = all.filter(|name| seen.insert(*name)).collect();
    let numbered = names.iter().all(|name| is_number(name));
    if numbered {
        names.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
    }
    let ranks: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let checks = groups.iter_mut().map(|Group { id, rows }| {
        rows.sort_by_key(|row| ranks[row.cell(point)]);
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].cell(point) == pair[1].cell(point)) {
            let (name, first, second) = (pair[0].cell(point), pair[0].line, pair[1].line);
            return Err(Error::invalid(format!(
                "{}point {name} is on lines {first} and {second}",
                prefix(id)
            )));
        }
        // Numbered points may be an outline's, and those end where they like.
        let due = if numbered { ranks[rows[rows.len() - 1].cell(point)] + 1 } else { names.len() };
        if rows.len() < due {
            let own: HashSet<&str> = rows.iter().map(|row| row.cell(point)).collect();
            let missing = some_of(names[..due].iter().filter(|name| !own.contains(*name)));
            return Err(Error::invalid(format!("{}point {missing} is missing", prefix(id))));
        }
        Ok(())
    });
    Error::gather(checks).map(drop)
}

/// The coordinate along axis `k` in a cell, in millimetres if its heading has a unit, as in `x (cm)`.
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
    let unit =
        table.header.get(column).and_then(|heading| millimetres(heading.split(['(', '[', ')', ']']).nth(1)?));
    Ok(read(row.cell(column))? * unit.unwrap_or(1.0))
}

/// Points with their names, and several specimens in long form with their columns.
pub fn write(specimens: &[Specimen]) -> Result<Vec<u8>> {
    let any = |test: fn(&Specimen) -> bool| specimens.iter().any(test);
    // Names that repeat cannot match points up.
    let repeats = any(|one| HashSet::<&String>::from_iter(&one.names).len() < one.names.len());
    let marks = [
        ("specimen", specimens.len() > 1),
        (if repeats { "name" } else { "landmark" }, specimens.len() > 1 || any(|one| !one.names.is_empty())),
        ("x", true),
        ("y", true),
        ("z", any(|one| one.dimension == 3)),
        ("piece", any(|one| !one.pieces.is_empty())),
        ("label", any(|one| !one.labels.is_empty())),
    ];
    // Paths would lead nowhere from another folder.
    let is_about_specimen = |name: &&String| {
        let name = name.as_str();
        specimens.len() > 1
            && !["id", "image", "landmarks"].contains(&name)
            && !POINT.contains(&name)
            && !marks.iter().any(|mark| mark.0 == name && mark.1)
    };
    let columns =
        BTreeSet::from_iter(specimens.iter().flat_map(|one| one.columns.keys()).filter(is_about_specimen));
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut write = |own: [String; 7], of: Option<&Specimen>| {
        let own = own.into_iter().zip(marks).filter(|(_, mark)| mark.1).map(|(cell, _)| cell);
        let more = columns.iter().map(|&name| of.map_or(Some(name), |one| one.columns.get(name)));
        writer
            .write_record(own.chain(more.map(|cell| user_text(cell.map_or("", String::as_str)))))
            .map_err(Error::invalid)
    };
    write(marks.map(|mark| mark.0.to_owned()), None)?;
    for one in specimens {
        for (at, point) in one.points.iter().enumerate() {
            let own = [
                user_text(one.columns.get("id").map_or("", String::as_str)),
                one.names.get(at).map_or_else(|| (at + 1).to_string(), |name| user_text(name)),
                point.x.to_string(),
                point.y.to_string(),
                point.z.to_string(),
                one.pieces.get(at).map_or_else(String::new, |piece| (piece + 1).to_string()),
                one.labels.get(at).map_or_else(String::new, i64::to_string),
            ];
            write(own, Some(one))?;
        }
    }
    writer.into_inner().map_err(Error::invalid)
}

/// A number stays one, though it may start with a sign.
pub fn user_text(text: &str) -> String {
    if is_number(text) { text.to_owned() } else { text_cell(text).into_owned() }
}

/// The vertices of each outline of a 2D shape, in their order along it. Bare points are one list.
pub fn outlines<const D: usize>(shape: &Boundary<D>) -> Vec<Vec<usize>> {
    if shape.is_bare() {
        return vec![(0..shape.points.len()).collect()];
    }
    // Labelled with its own index, each vertex can be traced back from its piece.
    let indexed = Boundary { labels: (0..shape.points.len() as i64).collect(), ..shape.clone() };
    let trace = |piece: Boundary<D>| {
        let mut order: Vec<usize> = (0..piece.points.len()).collect();
        let mut next = order.clone();
        piece.cells.iter().for_each(|cell| next[cell[0] as usize] = cell[1] as usize);
        // Points that are in order already stay so, whichever way they run: they may be landmarks.
        if !(1..next.len()).all(|at| next[at] == at - 1) {
            (1..order.len()).for_each(|at| order[at] = next[order[at - 1]]);
        }
        order.into_iter().map(|at| piece.labels[at] as usize).collect()
    };
    indexed.pieces().into_iter().map(trace).collect()
}

/// Bare points or a 2D shape as CSV, each outline's points in their order along it. Several outlines are told apart
/// by a `piece` column, and parts by a `label` column.
pub fn bytes<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    let pieces = outlines(shape);
    let (several, labelled) = (pieces.len() > 1, !shape.labels.is_empty());
    let names = ["x", "y", "z"]
        .into_iter()
        .take(D)
        .chain(several.then_some("piece"))
        .chain(labelled.then_some("label"));
    let mut text = Vec::from_iter(names.chain(values.iter().map(|column| column.0))).join(",") + "\n";
    for (piece, number) in pieces.into_iter().zip(1..) {
        for vertex in piece {
            let marks = several.then_some(number).into_iter().chain(shape.label(vertex));
            let cells = shape.points[vertex].iter().map(f64::to_string).chain(marks.map(|n| n.to_string()));
            let cells = cells.chain(values.iter().map(|column| column.1[vertex].to_string()));
            text += &(Vec::from_iter(cells).join(",") + "\n");
        }
    }
    text.into_bytes()
}

//! Wide tables: a specimen a row, under a header such as `x1,y1,x2,y2` or `nose_x,nose_y`.

use std::collections::{HashMap, HashSet};

use super::cells::{OCCASION, SPECIMEN, coordinate, keep_subject, refuse_summary, unit};
use crate::geometry::Vector;
use crate::io::formats::points::gather;
use crate::io::formats::{Content, Specimen};
use crate::io::source::located;
use crate::io::table::{Row, Table, column_name, is_number};
use crate::{Error, Result, memory};

/// The point and the axis that a heading may name, by its first letter and by its last.
fn readings(heading: &str) -> [Option<(String, usize)>; 2] {
    let name = column_name(heading);
    let trimmed =
        |point: &str| Some(point.trim_matches(['_', '.', ' ', '-']).to_owned()).filter(|p| !p.is_empty());
    let by = |strip: for<'a> fn(&'a str, char) -> Option<&'a str>| {
        ['x', 'y', 'z'].into_iter().zip(0..).find_map(|(axis, k)| Some((trimmed(strip(&name, axis)?)?, k)))
    };
    [by(|name, axis| name.strip_prefix(axis)), by(|name, axis| name.strip_suffix(axis))]
}

/// A point's name, and the columns of its x, y and z.
type Point = (String, [Option<usize>; 3]);

/// The points that a row names as a header, in whichever way gives more. Others, such as `sex`, have one axis.
fn points<'a>(header: impl Iterator<Item = &'a str> + Clone) -> Vec<Point> {
    let by_end = |end: usize| {
        let (mut points, mut places) = (Vec::<Point>::new(), HashMap::new());
        for (column, heading) in header.clone().enumerate() {
            let Some((name, axis)) = readings(heading)[end].take() else { continue };
            let place = *places.entry(name.clone()).or_insert(points.len());
            if place == points.len() {
                points.push((name, [None; 3]));
            }
            points[place].1[axis] = Some(column);
        }
        let is_numbered = |name: &str| name.ends_with(|c: char| c.is_ascii_digit());
        points.retain(|(name, axes)| axes.iter().flatten().count() > 1 || is_numbered(name));
        points
    };
    [by_end(1), by_end(0)].into_iter().max_by_key(Vec::len).unwrap_or_default()
}

/// The specimens of a table, if it is wide.
pub fn of_table(table: &mut Table, gaps: bool) -> Result<Option<Content>> {
    if !table.take_header(|row| {
        points(row.cells.iter()).iter().filter(|point| point.1[1].is_some()).count() >= 3
    })? {
        return Ok(None);
    }
    let mut points = points(table.header.iter().map(String::as_str));
    // Sorted as text, x10 comes before x2.
    if points.iter().all(|point| is_number(&point.0)) {
        points.sort_by_key(|point| (point.0.len(), point.0.clone()));
    }
    let dimension = if points.iter().any(|point| point.1[2].is_some()) { 3 } else { 2 };
    let axes = points.iter().flat_map(|(name, axes)| {
        (0..dimension).map(move |k| {
            axes[k].ok_or_else(|| {
                Error::invalid(format!("point {name} has no column for {}", ["x", "y", "z"][k]))
            })
        })
    });
    let axes = axes.collect::<Result<Vec<usize>>>()?;
    let (read, is_axis) = (table.numbers(&axes), HashSet::<&usize>::from_iter(&axes));
    let others = Vec::from_iter((0..table.header.len()).filter(|column| !is_axis.contains(column)));
    let names: usize =
        points.iter().map(|(name, _)| size_of::<(Vector<3>, String)>() + name.len().max(16)).sum();
    let _claims = (
        table.claim_cases(table.rows.iter(), others.iter().copied())?,
        memory::claim(table.rows.len().saturating_mul(names))?,
    );
    let ids = Ids::of(table, &others);
    let in_millimetres = axes.iter().all(|&axis| unit(table, axis).is_some());

    let specimen = |(row, id): (&Row, &String)| {
        refuse_summary(ids.subjects.map_or(id.as_str(), |column| row.cell(column)), row)?;
        let mut specimen = Specimen { in_millimetres, ..Specimen::default() };
        specimen.points.reserve_exact(points.len());
        specimen.names.reserve_exact(points.len());
        for ((name, _), columns) in points.iter().zip(axes.chunks(dimension)) {
            let each =
                columns.iter().enumerate().map(|(k, &column)| coordinate(table, row, column, k, &read, gaps));
            let place = |error| {
                located(error, |cause| format!("line {}: specimen {id}, point {name}: {cause}", row.line))
            };
            specimen.push(&each.collect::<Result<Vec<_>>>().map_err(place)?)?;
            specimen.names.push(name.clone());
        }
        let cells =
            others.iter().map(|&column| (column_name(&table.header[column]), row.cell(column).to_owned()));
        specimen.columns.extend(cells.filter(|(name, cell)| !name.is_empty() && !cell.is_empty()));
        if let Some(column) = ids.subjects {
            keep_subject(&mut specimen.columns, row.cell(column));
        }
        specimen.columns.insert("id".to_owned(), id.clone());
        Ok(specimen)
    };
    match table.rows.is_empty() {
        true => Err(Error::invalid("it has no specimens")),
        false => gather(table.rows.iter().zip(&ids.each).map(specimen)).map(|all| Some(Content::Points(all))),
    }
}

/// What the rows are called.
struct Ids {
    each: Vec<String>,
    /// The column of the specimens, if each was measured several times.
    subjects: Option<usize>,
}

impl Ids {
    /// `others` are the columns that hold no coordinates.
    fn of(table: &Table, others: &[usize]) -> Self {
        let joined = |columns: &[usize]| {
            let id = |(row, number): (&Row, usize)| match columns.first().map_or("", |&first| row.cell(first))
            {
                "" => number.to_string(),
                _ => Vec::from_iter(columns.iter().map(|&column| row.cell(column))).join("_"),
            };
            Vec::from_iter(table.rows.iter().zip(1..).map(id))
        };
        let count = |columns: &[usize]| HashSet::<String>::from_iter(joined(columns)).len();
        let is_distinct = |columns: &[usize]| count(columns) == table.rows.len();
        let named = Vec::from_iter(
            SPECIMEN.iter().filter(|&&name| name != "subject").filter_map(|name| table.column(name)),
        );
        let Some(&first) = named.first() else {
            let first = others.get(..1).filter(|first| is_distinct(first));
            return Self { each: joined(first.unwrap_or_default()), subjects: None };
        };
        // An id that only a few rows repeat is a slip, which is reported as a clash.
        if 3 * count(&[first]) > 2 * table.rows.len()
            && !OCCASION.iter().any(|name| table.column(name).is_some())
        {
            return Self { each: joined(&[first]), subjects: None };
        }
        if let Some(&own) = named.iter().find(|&&column| is_distinct(&[column])) {
            return Self { each: joined(&[own]), subjects: None };
        }
        let mut key = vec![first];
        for column in OCCASION.iter().chain(&["side"]).chain(SPECIMEN).filter_map(|name| table.column(name)) {
            if count(&[&key[..], &[column]].concat()) > count(&key) {
                key.push(column);
            }
        }
        let mut each = joined(&key);
        if !is_distinct(&key) && table.column("individual") == Some(first) {
            let mut counts = HashMap::new();
            for id in &mut each {
                let count = counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
                *id = format!("{id}_{count}");
            }
        }
        Self { each, subjects: Some(first) }
    }
}

//! Specimens and shapes as CSV, one point a row.

use std::collections::{BTreeSet, HashSet};

use super::cells::POINT;
use crate::geometry::Boundary;
use crate::io::formats::Specimen;
use crate::io::formats::content::outline_vertices;
use crate::io::table::{csv_bytes, user_text};
use crate::{Result, memory};

/// Points with their names, and several specimens in long form with their columns.
pub fn write(specimens: &[Specimen]) -> Result<Vec<u8>> {
    let any = |test: fn(&Specimen) -> bool| specimens.iter().any(test);
    let _claim =
        memory::claim_table::<&String>(specimens.iter().map(|one| one.names.len()).max().unwrap_or(0))?;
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
    let row = |own: [String; 7], of: Option<&Specimen>| {
        let own = own.into_iter().zip(marks).filter(|(_, mark)| mark.1).map(|(cell, _)| cell);
        let more = columns.iter().map(|&name| of.map_or(Some(name), |one| one.columns.get(name)));
        own.chain(more.map(|cell| user_text(cell.map_or("", String::as_str)))).collect()
    };
    let of_point = |one: &Specimen, at: usize| {
        let own = [
            user_text(one.columns.get("id").map_or("", String::as_str)),
            one.names.get(at).map_or_else(|| (at + 1).to_string(), |name| user_text(name)),
            one.points[at].x.to_string(),
            one.points[at].y.to_string(),
            one.points[at].z.to_string(),
            one.pieces.get(at).map_or_else(String::new, |piece| (piece + 1).to_string()),
            one.labels.get(at).map_or_else(String::new, i64::to_string),
        ];
        row(own, Some(one))
    };
    let rows = specimens.iter().flat_map(|one| (0..one.points.len()).map(move |at| of_point(one, at)));
    csv_bytes([row(marks.map(|mark| mark.0.to_owned()), None)].into_iter().chain(rows))
}

/// Bare points or a 2D shape as CSV, each outline's points in their order along it. Several outlines are told apart
/// by a `piece` column, and parts by a `label` column.
pub fn bytes<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    let pieces = outline_vertices(shape);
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

/// Bare landmarks as CSV, with their `names` in the last column so that the others keep their places.
pub fn named_bytes<const D: usize>(
    shape: &Boundary<D>,
    values: &[(&str, &[f64])],
    names: &[String],
) -> Result<Vec<u8>> {
    let header =
        ["x", "y", "z"].into_iter().take(D).chain(values.iter().map(|column| column.0)).chain(["name"]);
    let row = |(at, name): (usize, &String)| {
        let numbers = shape.points[at].iter().chain(values.iter().map(|column| &column.1[at]));
        numbers.map(f64::to_string).chain([user_text(name)]).collect()
    };
    csv_bytes([header.map(str::to_owned).collect()].into_iter().chain(names.iter().enumerate().map(row)))
}

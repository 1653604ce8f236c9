//! A ShapeWorks project: a row for each subject, with columns such as `shape_femur` for each of its domains.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::draft::{Draft, flag};
use super::{Entry, PointsAs, ReadOptions, read_shape};
use crate::geometry::{Boundary, Matrix};
use crate::io::formats::{Kind, kind, parse_file, stem};
use crate::io::limits::CASES;
use crate::io::paths::{has_extension, locate, parent};
use crate::io::table::{Columns, column_name, number, text};
use crate::io::{Content, Input, Specimen};
use crate::words::some_of;
use crate::{Error, Progress, Result, Setting, memory, message};

/// The files that may stand for a subject, the least processed first: what their columns start with, and what they are.
const STAGES: [(&[&str], &str); 3] = [
    (&["shape_", "segmentation_", "mesh_", "contour_"], "original shapes"),
    (&["groomed_contour_", "groomed_"], "groomed shapes"),
    (&["local_particles_"], "particles"),
];
/// What the other columns that ShapeWorks keeps for itself start with.
const OWN_COLUMNS: [&str; 7] = [
    "world_particles_",
    "alignment_",
    "procrustes_",
    "constraints_",
    "landmarks_file_",
    "image_",
    "feature_",
];

type Row = BTreeMap<String, String>;

pub(super) fn is_project(path: &Path) -> bool {
    has_extension(path, ".swproj")
}

/// The rows that the project does not exclude, without their empty cells.
fn rows(bytes: &[u8], progress: &dyn Progress) -> Result<Vec<Row>> {
    #[derive(serde::Deserialize)]
    struct Project {
        data: Vec<BTreeMap<String, Value>>,
    }
    /// A cell of four bytes becomes two strings in a map.
    const BYTES_A_BYTE: usize = 48;
    let (text, _claim) = (text(bytes)?, memory::claim(BYTES_A_BYTE * bytes.len())?);
    let Project { data } = serde_json::from_str(&text)
        .map_err(|cause| Error::invalid(format!("it is not a ShapeWorks project: {cause}")))?;
    CASES.check(data.len())?;
    let cell = |(key, value): (String, Value)| {
        let text = match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => String::new(),
        };
        (!text.is_empty()).then_some((key, text))
    };
    let rows = data.into_iter().map(|row| Row::from_iter(row.into_iter().filter_map(cell)));
    let (excluded, kept): (Vec<_>, Vec<_>) =
        rows.partition(|row| row.get("excluded").and_then(|cell| flag(cell)) == Some(true));
    if !excluded.is_empty() {
        progress
            .remark(format!("The project excludes {} of its subjects, which were left out.", excluded.len()));
    }
    if kept.is_empty() { Err(Error::invalid("it lists no subjects")) } else { Ok(kept) }
}

/// A row's files by their domains, in the columns that start with one of `prefixes`.
fn files<'a>(row: &'a Row, prefixes: &[&str], folder: &Path) -> BTreeMap<&'a str, PathBuf> {
    let file = |(key, cell): (&'a String, &String)| {
        Some((prefixes.iter().find_map(|prefix| key.strip_prefix(prefix))?, locate(cell, folder)))
    };
    row.iter().filter_map(file).collect()
}

/// The subjects of a project, and the files that they are read from.
pub(super) fn cases(
    path: &Path,
    options: &ReadOptions,
    progress: &dyn Progress,
) -> Result<(Vec<Draft>, Vec<PathBuf>)> {
    let (rows, folder) = (parse_file(path, |bytes| rows(bytes, progress))?, parent(path));
    let of_stage = |&(prefixes, what): &(&[&str], &'static str)| {
        let all = Vec::from_iter(rows.iter().map(|row| files(row, prefixes, folder)));
        all.iter().all(|own| !own.is_empty()).then_some((all, what))
    };
    let mut stages = Vec::from_iter(STAGES.iter().filter_map(of_stage));
    if options.points_as == Some(PointsAs::Landmarks) {
        stages.reverse();
    }
    // A project is often passed on with only some of its files.
    let is_at_hand = |(all, _): &(Vec<BTreeMap<&str, PathBuf>>, _)| {
        all.iter().flat_map(BTreeMap::values).any(|file| file.exists())
    };
    let chosen = stages.iter().position(is_at_hand).unwrap_or(0);
    let (shapes, what) = stages.get(chosen).ok_or_else(|| {
        Error::file(path, "not every subject in it has a shape, a groomed shape or particles")
    })?;
    let hint = match stages[chosen + 1..].iter().any(|stage| stage.1 == "particles" && is_at_hand(stage)) {
        true => message!("; for its particles, use ", Setting::PointsAs.to("landmarks")),
        false => message!(""),
    };
    progress.remark(message!("The project's {what} are read", hint, "."));

    let domains = BTreeSet::from_iter(shapes.iter().flat_map(BTreeMap::keys));
    if let Some(at) = shapes.iter().position(|own| own.len() < domains.len()) {
        return Err(Error::file(
            path,
            format!("subject {} lacks one of the domains {}", at + 1, some_of(domains)),
        ));
    }
    if domains.len() > 1 {
        let numbered = domains.iter().zip(1..).map(|(name, label)| format!("{label} ({name})"));
        progress.remark(format!("Each subject's domains are joined, with the labels {}.", some_of(numbered)));
    }
    let drafts =
        rows.iter().zip(shapes).map(|(row, own)| draft(row, own.values().cloned().collect(), folder));
    Ok((drafts.collect(), shapes.iter().flat_map(BTreeMap::values).cloned().collect()))
}

fn draft(row: &Row, shapes: Vec<PathBuf>, folder: &Path) -> Draft {
    let only = |prefix| match Vec::from_iter(files(row, &[prefix], folder).into_values()) {
        all if all.len() == 1 => all.into_iter().next().filter(|file| file.exists()).map(Input::file),
        _ => None,
    };
    let is_own = |key: &str| {
        let mut prefixes = STAGES.iter().flat_map(|stage| stage.0).chain(&OWN_COLUMNS);
        ["name", "excluded", "fixed", "notes"].contains(&key)
            || prefixes.any(|prefix| key.starts_with(prefix))
    };
    let others = row.iter().filter(|(key, _)| !is_own(key));
    let mut columns = Columns::from_iter(
        others.map(|(key, cell)| (column_name(key.strip_prefix("group_").unwrap_or(key)), cell.clone())),
    );
    columns.insert("id".to_owned(), row.get("name").cloned().unwrap_or_else(|| stem(&shapes[0])));
    // The project has said which files are cases.
    columns.insert("shape".to_owned(), shapes[0].display().to_string());
    let implied = Columns::from_iter(is_reflected(row).then(|| ("mirror".to_owned(), "yes".to_owned())));
    let landmarks = only("landmarks_file_")
        .filter(|file| shapes.len() == 1 && file.path.metadata().is_ok_and(|about| about.len() > 0));
    let shape = match &shapes[..] {
        [only] => only.into(),
        [first, ..] => {
            Input::memory(&format!("{} and its other domains", first.display()), move || joined(&shapes))
        }
        [] => unreachable!("a subject has a shape"),
    };
    Draft { image: only("image_"), landmarks, columns, implied, ..Draft::of(shape) }
}

/// Whether grooming reflects a subject, to pool it with those of the other side. Its transform is 4 × 4.
fn is_reflected(row: &Row) -> bool {
    let transform = row.iter().find(|(key, _)| key.starts_with("alignment_"));
    let numbers: Option<Vec<f64>> =
        transform.and_then(|(_, cell)| cell.split_whitespace().map(number).collect());
    numbers
        .is_some_and(|all| all.len() == 16 && Matrix::<3>::from_fn(|i, j| all[4 * i + j]).determinant() < 0.0)
}

/// One shape of a subject's domains, which are labelled from 1.
fn joined(files: &[PathBuf]) -> Result<Content> {
    let domain = |(file, label): (&PathBuf, i64)| {
        let points_as = (kind(file) == Some(Kind::Points)).then_some(PointsAs::Landmarks);
        let entry = Entry::of_file(file, &ReadOptions { points_as, ..ReadOptions::default() });
        Ok(read_shape::<3>(&entry, points_as, &Default::default())?.boundary.labelled(Some(label)))
    };
    let whole = Boundary::join(files.iter().zip(1..).map(domain).collect::<Result<Vec<_>>>()?);
    Ok(match whole.is_bare() {
        true => Specimen { are_landmarks: true, ..Specimen::of_points(&whole.points) }.into(),
        false => Content::Mesh(whole),
    })
}

//! One case of a data set, as its manifest and the options describe it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Specimen;
use super::formats::stem;
use super::given::Held;
use super::paths::locate;
use super::table::{Columns, is_missing, number};
use super::units::STEPS;
use crate::geometry::Component;
use crate::training::Selection;
use crate::{Error, Result};

/// What a list of 2D points stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PointsAs {
    /// Points with no boundary between them.
    Landmarks,
    /// The corners of a closed polygon.
    Outline,
}

/// How to read a data set.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The labels that make up a mask's object. With none, all but zero do.
    pub labels: Vec<i64>,
    /// Whether each label is a part of its own, rather than all of them one object.
    pub parts: bool,
    /// Which pieces of a mask or mesh are the object, or each part of it. With `None`, all are.
    pub component: Option<Component>,
    /// A model's selection, for the cases that neither those options nor their columns speak of.
    /// Its labels count once a case or a listing is [`selecting`](Entry::selecting).
    pub usual: Selection,
    /// What lists of points stand for. With `None`, the points themselves decide.
    pub points_as: Option<PointsAs>,
    /// A CSV file of more columns, joined on `id`.
    pub table: Option<PathBuf>,
    /// Whether to reflect the cases whose `mirror` column says nothing.
    pub mirror: bool,
    /// Whether any specimen in a file of many may lack points, and not only those marked `partial`.
    pub gaps: bool,
    /// The pixel size of pictures whose `spacing` column says nothing: one for every axis, or one for each.
    pub spacing: Option<Vec<f64>>,
    /// The bytes of boundaries to keep in memory. The others are read again when they are needed.
    pub memory: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            labels: Vec::new(),
            parts: false,
            component: None,
            usual: Selection::default(),
            points_as: None,
            table: None,
            mirror: false,
            gaps: false,
            spacing: None,
            memory: 256 << 20,
        }
    }
}

/// A case that is listed but not yet read.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name.
    pub id: String,
    /// The file of its mask, mesh or points.
    pub shape: PathBuf,
    /// The image that it was drawn on.
    pub image: Option<PathBuf>,
    /// The file of its landmarks.
    pub landmarks: Option<PathBuf>,
    /// Whether it is reflected in world x on reading.
    pub mirror: bool,
    /// Whether it is cut off, and so unfit to train on.
    pub partial: bool,
    /// Its cells in the manifest and the joined table, by lower-case column name.
    pub columns: BTreeMap<String, String>,
    /// One pixel size for every axis, or one for each.
    pub(super) spacing: Option<Vec<f64>>,
    pub(super) labels: Vec<i64>,
    pub(super) parts: bool,
    pub(super) component: Component,
    /// As much of the model's selection as was not overruled.
    pub(super) usual: Selection,
    /// Its points, if it is one of many in a file.
    pub(super) specimen: Option<Specimen>,
    pub(super) held: Held,
}

impl Entry {
    /// The case that is one file, with no manifest.
    pub fn of_file(path: impl Into<PathBuf>, options: &ReadOptions) -> Self {
        let draft = Draft::of(path);
        let id = stem(&draft.shape);
        draft.finish(id, options).expect("only a cell can be wrong, and it has none")
    }
}

/// A case as it was found, before it has a name and its columns have a meaning.
#[derive(Default)]
pub(super) struct Draft {
    pub shape: PathBuf,
    pub image: Option<PathBuf>,
    pub landmarks: Option<PathBuf>,
    pub columns: Columns,
    pub specimen: Option<Specimen>,
    pub held: Held,
}

impl Draft {
    pub fn of(shape: impl Into<PathBuf>) -> Self {
        Self { shape: shape.into(), ..Self::default() }
    }

    /// Adds the cells of a row in a file in `folder`, where the case has none yet.
    pub fn add(&mut self, columns: Columns, folder: &Path) {
        let path = |name| columns.get(name).filter(|cell| !is_missing(cell)).map(|cell| locate(cell, folder));
        self.image = self.image.take().or_else(|| path("image"));
        self.landmarks = self.landmarks.take().or_else(|| path("landmarks"));
        for (name, cell) in columns {
            self.columns.entry(name).or_insert(cell);
        }
    }

    pub fn finish(self, id: String, options: &ReadOptions) -> Result<Entry> {
        let Self { shape, image, landmarks, mut columns, specimen, held } = self;
        columns.retain(|_, cell| !is_missing(cell));
        let cells = Cells { id: &id, columns: &columns };
        let labels = cells.get("label", "whole numbers", labels)?.unwrap_or_else(|| options.labels.clone());
        let component = cells
            .get("component", "all, largest, left or right", |cell| {
                serde_json::from_value(cell.to_lowercase().into()).ok()
            })?
            .or(options.component);
        let usual = Selection {
            labels: if labels.is_empty() { options.usual.labels.clone() } else { Vec::new() },
            component: if component.is_none() { options.usual.component } else { Component::All },
        };
        Ok(Entry {
            mirror: cells.get("mirror", "yes or no", flag)?.unwrap_or(options.mirror),
            partial: cells.get("partial", "yes or no", flag)?.unwrap_or(false),
            spacing: cells
                .get("spacing", "a pixel size such as 0.5, 0.5x0.8 or 0.5x0.5x2", spacing)?
                .or_else(|| options.spacing.clone()),
            labels,
            component: component.unwrap_or_default(),
            usual,
            parts: options.parts,
            id,
            shape,
            image,
            landmarks,
            columns,
            specimen,
            held,
        })
    }
}

struct Cells<'a> {
    id: &'a str,
    columns: &'a Columns,
}

impl Cells<'_> {
    fn get<T>(&self, name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
        let wrong = |cell| {
            Error::invalid(format!("case {}: `{name}` is \"{cell}\", but must be {expected}", self.id))
        };
        self.columns.get(name).map(|cell| parse(cell).ok_or_else(|| wrong(cell))).transpose()
    }
}

pub(super) fn flag(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "yes" | "y" | "true" | "t" | "x" => Some(true),
        "no" | "n" | "false" | "f" => Some(false),
        other => number(other).filter(|value| [0.0, 1.0].contains(value)).map(|value| value == 1.0),
    }
}

fn spacing(cell: &str) -> Option<Vec<f64>> {
    let parts = cell.trim_end_matches("mm").split(['x', '×', ' ', ';']).filter(|part| !part.is_empty());
    let sizes = parts.map(|part| number(part).filter(|size| STEPS.contains(size)));
    sizes.collect::<Option<Vec<_>>>().filter(|sizes| (1..=3).contains(&sizes.len()))
}

fn labels(cell: &str) -> Option<Vec<i64>> {
    // Data frames write a column of whole numbers with gaps as 1.0 and so on.
    let parts = cell.split([',', ';', ' ', '+']).filter(|part| !part.is_empty());
    parts.map(|part| part.strip_suffix(".0").unwrap_or(part).parse().ok()).collect()
}

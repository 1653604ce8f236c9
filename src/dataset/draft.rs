//! From a case as it was found to an [`Entry`]: what the columns of a manifest mean.

use std::path::Path;

use super::{Entry, Frames, ReadOptions, sequences};
use crate::geometry::Component;
use crate::io::formats::{recognise, stem};
use crate::io::paths::locate;
use crate::io::table::{Columns, is_missing, number};
use crate::io::units::STEPS;
use crate::io::{Input, Specimen};
use crate::training::Selection;
use crate::{Error, Label, Result};

impl Entry {
    /// The case that is one file, with no manifest.
    pub fn of_file(shape: impl Into<Input>, options: &ReadOptions) -> Self {
        let draft = Draft::of(shape);
        let id = stem(&draft.shape.path);
        draft.finish(id, options).expect("only a cell can be wrong, and it has none")
    }
}

/// A case as it was found, before it has a name and its columns have a meaning.
pub(crate) struct Draft {
    pub shape: Input,
    pub image: Option<Input>,
    pub landmarks: Option<Input>,
    pub start: Option<Input>,
    pub columns: Columns,
    /// Cells that its place in a folder implies, and that any table overrules.
    pub implied: Columns,
    pub specimen: Option<Specimen>,
}

impl Draft {
    pub fn of(shape: impl Into<Input>) -> Self {
        let (columns, implied) = Default::default();
        Self {
            shape: shape.into(),
            image: None,
            landmarks: None,
            start: None,
            columns,
            implied,
            specimen: None,
        }
    }

    /// Adds the cells of a row in a file in `folder`, where the case has none yet.
    pub fn add(&mut self, mut columns: Columns, folder: &Path) {
        if self.image.is_none() && columns.get("image").is_none_or(|cell| is_missing(cell)) {
            self.image = sequences::take_columns(&mut columns, folder);
        }
        let path =
            |name| columns.get(name).filter(|cell| !is_missing(cell)).map(|cell| locate(cell, folder).into());
        self.image = self.image.take().or_else(|| path("image"));
        self.landmarks = self.landmarks.take().or_else(|| path("landmarks"));
        self.start = self.start.take().or_else(|| path("start"));
        // A `start` may as well be a date or a number.
        self.start.take_if(|start| recognise(&start.path).is_none() && !start.path.exists());
        for (name, cell) in columns {
            self.columns.entry(name).or_insert(cell);
        }
    }

    pub fn finish(self, id: String, options: &ReadOptions) -> Result<Entry> {
        let Self { shape, image, landmarks, start, mut columns, implied, specimen } = self;
        columns.retain(|_, cell| !is_missing(cell));
        let columns = Columns::from_iter(implied.into_iter().chain(columns));
        let cells = Cells { id: &id, columns: &columns };
        let labels =
            cells.get("label", "whole numbers or names", labels)?.unwrap_or_else(|| options.labels.clone());
        let component = cells
            .get("component", "all, largest, left or right", |cell| {
                serde_json::from_value(cell.to_lowercase().into()).ok()
            })?
            .or(options.component);
        let mut usual = options.usual.clone();
        if !labels.is_empty() {
            usual = Selection { names: usual.names, component: usual.component, ..Selection::default() };
        }
        if component.is_some() {
            usual.component = Component::All;
        }
        let partial = cells.get("partial", "yes or no", flag)?;
        // The column may as well name a phase, or be a trait of cases that are no films.
        let frames = columns.get("frame").and_then(|cell| cell.parse().ok()).or(options.frames);
        let mirror = cells.get("mirror", "yes or no", flag)?.unwrap_or(options.mirror);
        let model = options.reference.as_ref().filter(|_| mirror);
        let entry = Entry {
            mirror,
            swapped: model.map_or_else(Vec::new, |model| model.conventions.scheme.pairs.clone()),
            missing: options.missing,
            other_hand: options.reflect,
            partial: partial == Some(true),
            // A model of a region trims every case, cut off or not.
            is_whole: partial.map_or(options.usual.is_region, |partial| !partial),
            spacing: cells
                .get("spacing", "a pixel size such as 0.5, 0.5x0.8 or 0.5x0.5x2", spacing)?
                .or_else(|| options.spacing.clone()),
            labels,
            component: component.unwrap_or_default(),
            usual,
            reference: options.reference.clone(),
            parts: options.parts,
            allow_absent: options.allow_absent && options.parts,
            outer: options.outer || options.usual.outer,
            id,
            shape,
            image,
            landmarks,
            start,
            columns,
            specimen,
        };
        Ok(if let Some(Frames::One(frame)) = frames { entry.in_frame(frame) } else { entry })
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

fn labels(cell: &str) -> Option<Vec<Label>> {
    let mut labels = Vec::new();
    for part in cell.split([',', ';', '+']) {
        // A name may hold spaces. Data frames write a column of whole numbers with gaps as 1.0 and so on.
        match part.split_whitespace().map(number).collect::<Option<Vec<f64>>>() {
            Some(all) if all.iter().any(|value| value.fract() != 0.0) => return None,
            Some(all) => labels.extend(all.into_iter().map(|value| Label::Number(value as i64))),
            None => labels.push(part.into()),
        }
    }
    Some(labels)
}

//! Options, from the tuples of `shapefit._options`.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use shapefit::dataset::{PointTable, PointTables};
use shapefit::stats::At;
use shapefit::{BuildOptions, ReadOptions, StatsOptions};
use shapefit_harness::stats::FigureOptions;

use crate::errors::exception;

/// The choice that the value of an argument names.
pub fn named<T: DeserializeOwned>(argument: &str, value: &str) -> PyResult<T> {
    T::deserialize(StrDeserializer::<Error>::new(value)).map_err(|cause| {
        PyValueError::new_err(format!("{argument}: {}", cause.to_string().replace("variant", "choice")))
    })
}

#[derive(FromPyObject)]
pub struct Reading {
    /// Numbers or names.
    labels: Vec<String>,
    parts: bool,
    component: Option<String>,
    points_as: Option<String>,
    table: Option<PathBuf>,
    subject: Option<String>,
    reflect: Option<String>,
    pool: bool,
    mirror: bool,
    spacing: Option<Vec<f64>>,
    /// A number from 1, or `all`.
    frame: Option<String>,
    missing: Option<String>,
    pairs: Option<Table>,
}

/// A table of landmarks: its file, or its rows.
#[derive(Clone, FromPyObject)]
enum Table {
    File(PathBuf),
    Rows(Vec<Vec<String>>),
}

fn point_table(table: &Option<Table>) -> Option<PointTable> {
    table.clone().map(|table| match table {
        Table::File(path) => PointTable::File(path),
        Table::Rows(rows) => PointTable::Rows(rows),
    })
}

impl Reading {
    pub fn options(self) -> PyResult<ReadOptions> {
        let Self {
            labels,
            parts,
            component,
            points_as,
            table,
            subject,
            reflect,
            pool,
            mirror,
            spacing,
            frame,
            missing,
            pairs,
        } = self;
        let reflect = reflect.map(|how| named("reflect", &how)).transpose()?;
        let component = component.map(|which| named("component", &which)).transpose()?;
        let points_as = points_as.map(|kind| named("points_as", &kind)).transpose()?;
        Ok(ReadOptions {
            labels: labels.iter().map(|label| label.as_str().into()).collect(),
            parts,
            component,
            points_as,
            table,
            subject,
            reflect,
            pool,
            mirror,
            spacing,
            frames: frame
                .map(|frame| frame.parse())
                .transpose()
                .map_err(|cause| PyValueError::new_err(format!("frame: {cause}")))?,
            missing: missing.map(|how| named("missing", &how)).transpose()?,
            point_tables: PointTables { pairs: point_table(&pairs), ..PointTables::default() },
            ..ReadOptions::default()
        })
    }
}

#[derive(FromPyObject)]
pub struct Building {
    points: Option<usize>,
    align: String,
    correspondence: String,
    appearance: Option<String>,
    template: Option<PathBuf>,
    outer: bool,
    augment: bool,
    seed: u64,
    landmarks: Landmarks,
    allow_absent: bool,
}

#[derive(FromPyObject)]
struct Landmarks {
    sliders: Option<Table>,
    surface_points: Option<Table>,
    slide: Option<String>,
    recentre: bool,
    links: Option<Table>,
}

impl Building {
    pub fn options(&self, reading: Reading) -> PyResult<BuildOptions<'static>> {
        let (Landmarks { sliders, surface_points, slide, recentre, links }, read) =
            (&self.landmarks, reading.options()?);
        let [sliders, surface_points, links] = [sliders, surface_points, links].map(point_table);
        let (slide, pairs) =
            (slide.as_ref().map(|by| named("slide", by)).transpose()?, read.point_tables.pairs.clone());
        let point_tables = PointTables { sliders, surface_points, slide, recentre: *recentre, pairs, links };
        Ok(BuildOptions {
            points: self.points,
            alignment: named("align", &self.align)?,
            correspondence: named("correspondence", &self.correspondence)?,
            appearance: self.appearance.as_ref().map(|kind| named("appearance", kind)).transpose()?,
            augment: self.augment,
            seed: self.seed,
            read: ReadOptions {
                template: self.template.clone(),
                outer: self.outer,
                point_tables,
                allow_absent: self.allow_absent,
                ..read
            },
            ..BuildOptions::default()
        })
    }
}

#[derive(FromPyObject)]
pub struct Testing {
    by: Option<String>,
    covariates: Vec<String>,
    groups: Vec<String>,
    categorical: Vec<String>,
    numeric: Vec<String>,
    compare: Option<String>,
    map_fit: String,
    augment: bool,
    permutations: usize,
    seed: u64,
    formula: Option<String>,
    at: Vec<Vec<(String, String)>>,
    symmetry: bool,
    classify: bool,
    modes: Option<usize>,
    pls: Vec<String>,
}

impl Testing {
    pub fn options(self, read: ReadOptions) -> PyResult<StatsOptions<'static>> {
        Ok(StatsOptions {
            by: self.by,
            covariates: self.covariates,
            formula: self.formula.map(|terms| terms.parse()).transpose().map_err(exception)?,
            at: self.at.into_iter().map(At).collect(),
            symmetry: self.symmetry,
            classify: self.classify,
            modes: self.modes,
            pls: self.pls,
            categorical: self.categorical,
            numeric: self.numeric,
            groups: self.groups,
            level: self.compare.map(|level| named("compare", &level)).transpose()?,
            map_fit: named("map_fit", &self.map_fit)?,
            augment: self.augment,
            permutations: self.permutations,
            seed: self.seed,
            read,
            ..StatsOptions::default()
        })
    }
}

#[derive(FromPyObject)]
pub struct Drawing {
    links: Option<Table>,
    template: Option<PathBuf>,
    view: Vec<String>,
    up: Option<String>,
    figure_width: Option<f64>,
}

impl Drawing {
    /// The look of the figures, and how to read what they show.
    pub fn options(self, reading: Reading) -> PyResult<(FigureOptions, ReadOptions)> {
        let mut read = reading.options()?;
        (read.template, read.point_tables.links) = (self.template, point_table(&self.links));
        let side = |name: &String| name.parse().map_err(exception);
        let (views, up) =
            (self.view.iter().map(side).collect::<PyResult<_>>()?, self.up.as_ref().map(side).transpose()?);
        Ok((FigureOptions { views, up, width: self.figure_width }, read))
    }
}

/// A count of modes, or a share of the variance.
#[derive(FromPyObject)]
pub struct Modes(Option<usize>, Option<f64>);

impl From<Modes> for shapefit::Modes {
    fn from(Modes(modes, variance): Modes) -> Self {
        modes.map(Self::Count).or(variance.map(Self::Variance)).unwrap_or_default()
    }
}

//! Options, from the tuples of `shapefit._options`.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use shapefit::{BuildOptions, ReadOptions, StatsOptions};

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
}

impl Reading {
    pub fn options(self) -> PyResult<ReadOptions> {
        let Self { labels, parts, component, points_as, table, subject, reflect, pool, mirror, spacing } =
            self;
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
    allow_absent: bool,
}

impl Building {
    pub fn options(&self, reading: Reading) -> PyResult<BuildOptions<'static>> {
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
                allow_absent: self.allow_absent,
                ..reading.options()?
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
}

impl Testing {
    pub fn options(self, reading: Reading) -> PyResult<StatsOptions<'static>> {
        let Self {
            by,
            covariates,
            groups,
            categorical,
            numeric,
            compare,
            map_fit,
            augment,
            permutations,
            seed,
        } = self;
        let (level, map_fit) =
            (compare.map(|level| named("compare", &level)).transpose()?, named("map_fit", &map_fit)?);
        let read = reading.options()?;
        Ok(StatsOptions {
            by,
            covariates,
            categorical,
            numeric,
            groups,
            level,
            map_fit,
            augment,
            permutations,
            seed,
            read,
            ..StatsOptions::default()
        })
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

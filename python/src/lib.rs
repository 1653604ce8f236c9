//! The native half of the Python package. It only converts: `shapefit_cli::api` does the work, and the
//! modules in `python/shapefit` are what users call.

#![cfg(feature = "extension")]

mod errors;
mod inputs;
mod model;
mod options;
mod run;

use pyo3::prelude::*;

// The list of idle threads counts on the GIL: see `run`.
#[pymodule(gil_used = true)]
mod _native {
    use std::collections::BTreeMap;
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use serde_json::json;
    use shapefit::Error;
    use shapefit::io::{Conversion, Given, ReadOptions, convert_input, load_model};
    use shapefit_cli::api;

    use crate::errors::exception;
    #[pymodule_export]
    use crate::inputs::Input;
    use crate::inputs::Source;
    #[pymodule_export]
    use crate::model::Model;
    use crate::options::{Building, Modes, Reading, named};
    use crate::run::Run;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// A model, and the review of its cases as JSON.
    #[pyfunction]
    fn build(
        data: Source,
        kind: &str,
        export: Option<PathBuf>,
        modes: Modes,
        building: Building,
        reading: Reading,
        run: Run,
    ) -> PyResult<(Model, String)> {
        let kind = (kind != "auto").then(|| named("model", kind)).transpose()?;
        let task = api::Build { kind, keep: modes.into(), options: building.args()?, seed: building.seed };
        let (data, read) = (api::Source::from(data), reading.options()?);
        let (model, review) = run.work(move |progress| {
            api::build(&data.shapes(&read, progress)?, &task, export.as_deref(), progress)
        })?;
        Ok((model.into(), json!(review).to_string()))
    }

    #[pyfunction]
    fn load(path: PathBuf, run: Run) -> PyResult<Model> {
        run.work(move |_| load_model(path)).map(|model| api::Model(model).into())
    }

    /// The summary as text, and as JSON with every error.
    #[pyfunction]
    fn compare(
        sets: (Source, Option<Source>),
        output: Option<PathBuf>,
        folds: Option<&str>,
        models: Vec<String>,
        building: Building,
        reading: Reading,
        run: Run,
    ) -> PyResult<(String, String)> {
        let folds = folds.map(str::parse).transpose().map_err(exception)?.unwrap_or_default();
        let models = models.iter().map(|kind| named("models", kind)).collect::<PyResult<_>>()?;
        let task = api::Compare { output, folds, models, build: building.args()?, seed: building.seed };
        let (data, test, read) =
            (api::Source::from(sets.0), sets.1.map(api::Source::from), reading.options()?);
        run.work(move |progress| {
            let data = data.shapes(&read, progress)?;
            api::compare(data, test.map(|test| test.shapes(&read, progress)).transpose()?, &task, progress)
        })
    }

    type Measured = (Option<i64>, (f64, f64, f64, [f64; 2], Option<f64>));

    /// The whole and each part, by label.
    #[pyfunction]
    fn measure(first: Source, second: Source, reading: Reading, run: Run) -> PyResult<Vec<Measured>> {
        let is_serial = first.is_single() && second.is_single();
        let (shapes, read) = ([first, second].map(api::Source::from), reading.options()?);
        let measures = run.either(is_serial, move |progress| {
            let [first, second] =
                shapes.map(|shape| Ok::<_, Error>(shape.shapes(&read, progress)?.entries.remove(0)));
            api::measure(&[first?, second?], read.points_as, progress)
        })?;
        let row = |api::Measures { label, distances: apart, sizes, dice }| {
            (label, (apart.hausdorff, apart.hd95, apart.mean_distance, sizes, dice))
        };
        Ok(measures.into_iter().map(row).collect())
    }

    type Listed = (PathBuf, Option<usize>, Option<PathBuf>, Option<PathBuf>, BTreeMap<String, String>);

    /// Each case's shape, specimen, image, landmarks and cells.
    #[pyfunction]
    fn list_cases(
        paths: Vec<PathBuf>,
        images: bool,
        table: Option<PathBuf>,
        run: Run,
    ) -> PyResult<Vec<Listed>> {
        let (source, read) = (api::Source::Paths(paths), ReadOptions { table, ..ReadOptions::default() });
        let list = if images { api::Source::images } else { api::Source::shapes };
        let cases = run.work(move |progress| Ok(list(source, &read, progress)?.given()))?;
        let row = |Given { shape, specimen, image, landmarks, columns }| {
            (shape.path, specimen, image.map(|input| input.path), landmarks.map(|input| input.path), columns)
        };
        Ok(cases.into_iter().map(row).collect())
    }

    /// Writes an image or a shape in the format that `path` names.
    #[pyfunction]
    fn write(input: &Input, path: PathBuf, run: Run) -> PyResult<()> {
        let input = input.input.clone();
        run.work(move |progress| convert_input(&input, &path, &Conversion::default(), progress).map(drop))
    }

    /// Runs the `shapefit` command, and gives its exit status.
    #[pyfunction]
    fn command(py: Python, args: Vec<OsString>) -> u8 {
        py.detach(|| shapefit_cli::main(args))
    }
}

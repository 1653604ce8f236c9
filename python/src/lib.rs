//! The native half of the Python package. It only converts: `shapefit::pipeline` does the work, and the
//! modules in `python/shapefit` are what users call.

#![cfg(feature = "extension")]

mod errors;
mod inputs;
mod model;
mod options;
mod run;
mod study;
mod transfer;

use pyo3::prelude::*;

// The list of idle threads counts on the GIL: see `run`.
#[pymodule(gil_used = true)]
mod _native {
    use std::collections::BTreeMap;
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use serde_json::json;
    use shapefit::dataset::Given;
    use shapefit::{BuildOptions, ConvertOptions, InspectOptions, Measures, ReadOptions};
    use shapefit_harness::{CompareOptions, Measurement, compare_data};

    use crate::errors::exception;
    #[pymodule_export]
    use crate::inputs::Input;
    use crate::inputs::Source;
    #[pymodule_export]
    use crate::model::Model;
    use crate::options::{Building, Modes, Reading, named};
    use crate::run::Run;
    #[pymodule_export]
    use crate::transfer::transfer;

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
        let options = BuildOptions { kind, modes: modes.into(), export, ..building.options(reading)? };
        let model =
            run.work(move |progress| shapefit::Model::build(data, &BuildOptions { progress, ..options }))?;
        let review = json!(model.review().map(|review| (&review.cases, &review.fidelity))).to_string();
        Ok((model.into(), review))
    }

    #[pyfunction]
    fn load(path: PathBuf, run: Run) -> PyResult<Model> {
        run.work(move |_| shapefit::Model::load(path)).map(Model::from)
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
        let ((data, test), build) = (sets, building.options(reading)?);
        let (summary, measurements) = run.work(move |progress| {
            let (test, build) = (test.map(Into::into), BuildOptions { progress, ..build });
            compare_data(data.into(), &CompareOptions { test, folds, models, output, build })
        })?;
        let row = |Measurement { model, condition, fold, id, errors, .. }| {
            json!({
                "model": summary.models[model].name, "method": condition.method, "split": condition.split,
                "fold": fold, "modes": condition.modes, "id": id,
                "hausdorff": errors.hausdorff, "hd95": errors.hd95, "mean_distance": errors.mean_distance,
            })
        };
        let errors = Vec::from_iter(measurements.into_iter().map(row));
        Ok((summary.to_string(), json!({ "summary": summary, "errors": errors }).to_string()))
    }

    type Measured = (Option<i64>, (f64, f64, f64, [f64; 2], Option<f64>));

    /// The whole and each part, by label.
    #[pyfunction]
    fn measure(first: Source, second: Source, reading: Reading, run: Run) -> PyResult<Vec<Measured>> {
        let is_serial = first.is_single() && second.is_single();
        let read = reading.options()?;
        let measures = run.either(is_serial, move |progress| {
            shapefit::measure(first, second, &InspectOptions { read, progress })
        })?;
        let row = |Measures { label, distances: apart, sizes, dice }| {
            (label, (apart.hausdorff, apart.hd95, apart.mean_distance, sizes, dice))
        };
        Ok(measures.into_iter().map(row).collect())
    }

    /// The scores as text, and as JSON.
    #[pyfunction]
    fn measure_all(
        results: Source,
        truth: Source,
        output: Option<PathBuf>,
        reading: Reading,
        run: Run,
    ) -> PyResult<(String, String)> {
        let read = reading.options()?;
        let scores = run.work(move |progress| {
            let options = InspectOptions { read, progress };
            match output {
                Some(output) => shapefit::measure_into(results, truth, output, &options),
                None => shapefit::measure_all(results, truth, &options),
            }
        })?;
        Ok((scores.to_string(), json!(scores).to_string()))
    }

    type Listed =
        (PathBuf, Option<usize>, Vec<(String, PathBuf)>, [Option<PathBuf>; 2], BTreeMap<String, String>);

    /// Each case's shape, specimen, the files of its image, its landmarks and start, and its cells.
    #[pyfunction]
    fn list_cases(
        paths: Vec<PathBuf>,
        images: bool,
        table: Option<PathBuf>,
        run: Run,
    ) -> PyResult<Vec<Listed>> {
        let (source, read) =
            (shapefit::Source::Paths(paths), ReadOptions { table, ..ReadOptions::default() });
        let list = if images { shapefit::Source::images } else { shapefit::Source::shapes };
        let cases = run.work(move |progress| Ok(list(source, &read, progress)?.given()))?;
        let row = |Given { shape, specimen, image, landmarks, start, columns }| {
            let files = image.iter().flat_map(|image| match image.channels() {
                [] => vec![(String::new(), image.path.clone())],
                channels => channels.iter().map(|(name, file)| (name.clone(), file.path.clone())).collect(),
            });
            (
                shape.path,
                specimen,
                files.collect(),
                [landmarks, start].map(|input| Some(input?.path)),
                columns,
            )
        };
        Ok(cases.into_iter().map(row).collect())
    }

    /// Writes an image or a shape in the format that `path` names.
    #[pyfunction]
    fn write(input: &Input, path: PathBuf, like: Option<PathBuf>, run: Run) -> PyResult<()> {
        let input = input.input.clone();
        run.work(move |progress| {
            shapefit::convert(input, path, &ConvertOptions { like, progress, ..ConvertOptions::default() })
                .map(drop)
        })
    }

    /// The same for a file, and gives the files that were written.
    #[pyfunction]
    fn convert(
        input: PathBuf,
        output: PathBuf,
        like: Option<PathBuf>,
        reading: Reading,
        run: Run,
    ) -> PyResult<Vec<PathBuf>> {
        let mut read = reading.options()?;
        let spacing = read.spacing.take().map(|all| Vec::from_iter(all.iter().map(f64::to_string)).join("x"));
        run.work(move |progress| {
            shapefit::convert(input, output, &ConvertOptions { read, like, spacing, progress })
        })
    }

    /// Runs the `shapefit` command, and gives its exit status.
    #[pyfunction]
    fn command(py: Python, args: Vec<OsString>) -> u8 {
        py.detach(|| shapefit_cli::main(args))
    }
}

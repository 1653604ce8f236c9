//! A model's methods. Their results are tuples of arrays, which take over the library's memory.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde_json::json;
use shapefit::ndarray::{Array, Dimension};
use shapefit::{
    CompleteOptions, Completion, Encoding, Labels, Outcomes, ProjectOptions, Projection, SampleOptions,
    SegmentOptions, Segmentation, Shape, StatsOptions,
};

use shapefit_harness::stats::analyse;

use crate::errors::exception;
use crate::inputs::{Input, Source};
use crate::options::{Drawing, Modes, Reading, Testing};
use crate::run::Run;
use crate::study;

pub type Object<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "shapefit._native")]
pub struct Model(Arc<shapefit::Model>);

impl From<shapefit::Model> for Model {
    fn from(model: shapefit::Model) -> Self {
        Self(Arc::new(model))
    }
}

pub fn array<T: Element, D: Dimension>(py: Python<'_>, array: Array<T, D>) -> Object<'_> {
    array.into_pyarray(py).into_any()
}

pub fn list(py: Python<'_>, values: Vec<impl Element>) -> Object<'_> {
    values.into_pyarray(py).into_any()
}

fn shape(py: Python<'_>, Shape { points, cells, labels }: Shape) -> [Object<'_>; 3] {
    [array(py, points), array(py, cells), list(py, labels)]
}

fn encoding(py: Python<'_>, Encoding { features, pose, landmarks }: Encoding) -> [Object<'_>; 3] {
    [list(py, features), array(py, pose), array(py, landmarks)]
}

/// An encoding's features, pose and landmarks.
type Encoded<'py> = (PyReadonlyArray1<'py, f64>, PyReadonlyArray2<'py, f64>, PyReadonlyArray2<'py, f64>);

/// Each case's id, and its result or its exception.
pub fn outcomes<'py, T>(
    py: Python<'py>,
    outcomes: Outcomes<T>,
    convert: impl Fn(T) -> PyResult<Object<'py>>,
) -> PyResult<Vec<(String, Object<'py>)>> {
    let failure = |error| exception(error).into_bound_py_any(py);
    outcomes.into_iter().map(|case| Ok((case.id, case.result.map_or_else(failure, &convert)?))).collect()
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn from_bytes(data: &[u8], run: Run) -> PyResult<Self> {
        let bytes = data.to_vec();
        run.work(|_| shapefit::Model::from_bytes(bytes)).map(Self::from)
    }

    fn to_bytes<'py>(&self, py: Python<'py>, run: Run) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &run.here(|_| self.0.to_bytes())?))
    }

    fn save(&self, path: PathBuf, run: Run) -> PyResult<()> {
        run.here(|_| self.0.save(path))
    }

    fn info(&self) -> String {
        json!(self.0.info()).to_string()
    }

    fn domain<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.domain())
    }

    fn mean<'py>(&self, py: Python<'py>) -> [Object<'py>; 3] {
        shape(py, self.0.mean())
    }

    fn project<'py>(
        &self,
        py: Python<'py>,
        shapes: Source,
        modes: Option<usize>,
        reading: Reading,
        run: Run,
    ) -> PyResult<Vec<(String, Object<'py>)>> {
        let is_serial = shapes.is_single();
        let (model, read) = (Arc::clone(&self.0), reading.options()?);
        let all = run.either(is_serial, move |progress| {
            model.project_all(shapes, &ProjectOptions { modes, read, progress, ..ProjectOptions::default() })
        })?;
        outcomes(py, all, |Projection { shape: projected, encoding: own, summary: case }| {
            let (made, error) =
                ((shape(py, projected), encoding(py, own), list(py, case.scores)), case.error);
            (made, error.hausdorff, error.hd95, error.mean_distance, case.missed_rays).into_bound_py_any(py)
        })
    }

    fn encode<'py>(
        &self,
        py: Python<'py>,
        shapes: Source,
        reading: Reading,
        run: Run,
    ) -> PyResult<[Object<'py>; 3]> {
        let is_serial = shapes.is_single();
        let (model, read) = (Arc::clone(&self.0), reading.options()?);
        let own = run.either(is_serial, move |progress| {
            model.encode(shapes, &ProjectOptions { read, progress, ..ProjectOptions::default() })
        })?;
        Ok(encoding(py, own))
    }

    /// The sentences that the command prints, the summary as JSON, and the study's arrays.
    fn stats<'py>(
        &self,
        data: Source,
        output: Option<PathBuf>,
        testing: Testing,
        drawing: Drawing,
        reading: Reading,
        run: Run<'py>,
    ) -> PyResult<(String, String, Bound<'py, PyDict>)> {
        let (figures, read) = drawing.options(reading)?;
        let (model, options) = (Arc::clone(&self.0), testing.options(read)?);
        let (summary, study) = run.work(move |progress| {
            analyse(&model, data.into(), output.as_deref(), &StatsOptions { progress, ..options }, &figures)
        })?;
        Ok((summary.to_string(), json!(summary).to_string(), study::arrays(run.py(), &study)?))
    }

    fn scores<'py>(
        &self,
        features: PyReadonlyArray1<'py, f64>,
        modes: Option<usize>,
        run: Run,
    ) -> PyResult<Object<'py>> {
        let values = features.as_slice()?;
        Ok(list(
            features.py(),
            run.here(|progress| {
                self.0.scores(values, &ProjectOptions { modes, progress, ..ProjectOptions::default() })
            })?,
        ))
    }

    fn rebuild(&self, encodings: Vec<Encoded>, modes: Modes, run: Run) -> PyResult<Self> {
        let own = |(features, pose, landmarks): &Encoded| Encoding {
            features: features.as_array().to_vec(),
            pose: pose.as_array().to_owned(),
            landmarks: landmarks.as_array().to_owned(),
        };
        let (model, encodings) = (Arc::clone(&self.0), encodings.iter().map(own).collect());
        run.work(move |progress| model.rebuild(encodings, modes.into(), progress)).map(Self::from)
    }

    fn instance<'py>(&self, weights: PyReadonlyArray1<'py, f64>, run: Run) -> PyResult<[Object<'py>; 3]> {
        let values = weights.as_slice()?;
        Ok(shape(weights.py(), run.here(|_| self.0.instance(values))?))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        modes: Option<usize>,
        seed: u64,
        run: Run,
    ) -> PyResult<[Object<'py>; 2]> {
        let model = Arc::clone(&self.0);
        let drawn = run.work(move |progress| {
            model.sample(&SampleOptions { count, modes, weights: None, seed, progress })
        })?;
        Ok([array(py, drawn.weights), array(py, drawn.points)])
    }

    fn complete<'py>(
        &self,
        py: Python<'py>,
        partial: Source,
        reading: Reading,
        run: Run,
    ) -> PyResult<Vec<(String, Object<'py>)>> {
        let (model, read) = (Arc::clone(&self.0), reading.options()?);
        let all = run.work(move |progress| {
            model.complete_all(partial, &CompleteOptions { landmarks: None, read, progress })
        })?;
        outcomes(py, all, |Completion { shape: whole, landmarks, uncertainty, summary: case }| {
            let arrays = [array(py, landmarks), list(py, uncertainty), list(py, case.scores)];
            (shape(py, whole), arrays, case.size, case.residual, case.cuts).into_bound_py_any(py)
        })
    }

    fn segment<'py>(
        &self,
        py: Python<'py>,
        images: Source,
        start: Option<&Input>,
        inside_hull: bool,
        reading: Reading,
        run: Run,
    ) -> PyResult<Vec<(String, Object<'py>)>> {
        let is_serial =
            images.is_single() && !start.is_some_and(|start| start.is_lazy) && !self.0.searches_in_parallel();
        let (model, read) = (Arc::clone(&self.0), reading.options()?);
        let (start, mirror, spacing) = (start.map(|start| start.input.clone()), read.mirror, read.spacing);
        let all = run.either(is_serial, move |progress| {
            model.segment_all(
                images,
                &SegmentOptions {
                    start,
                    mirror,
                    inside_hull,
                    spacing,
                    frames: read.frames,
                    dicom: None,
                    progress,
                },
            )
        })?;
        outcomes(py, all, |Segmentation { mask, shape: found, uncertainty, summary: case }| {
            let voxels = match mask.labels {
                Labels::Bytes(voxels) => array(py, voxels),
                Labels::Wide(voxels) => array(py, voxels),
            };
            let arrays = [voxels, array(py, mask.affine), list(py, uncertainty)];
            (
                shape(py, found),
                arrays,
                case.status.to_string(),
                case.quality,
                case.size,
                Vec::from_iter(
                    case.parts.iter().map(|part| (part.size, part.quality, part.status.to_string())),
                ),
                Vec::from_iter(case.doubts.iter().map(ToString::to_string)),
                case.unit,
                case.seconds,
            )
                .into_bound_py_any(py)
        })
    }
}

//! A model's methods. Their results are tuples of arrays, which take over the library's memory.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::ndarray::ArrayD;
use numpy::{Element, IntoPyArray, PyReadonlyArrayDyn};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::json;
use shapefit::io::{AnyModel, write_atomic};
use shapefit_cli::api::{self, Encoding, Outcomes, Projection, SegmentOptions, Segmentation};

use crate::errors::exception;
use crate::inputs::{Input, Source};
use crate::options::{Modes, Reading};
use crate::run::Run;

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "shapefit._native")]
pub struct Model(Arc<api::Model>);

impl From<api::Model> for Model {
    fn from(model: api::Model) -> Self {
        Self(Arc::new(model))
    }
}

fn array<'py, T: Element>(py: Python<'py>, lengths: &[usize], values: Vec<T>) -> Object<'py> {
    ArrayD::from_shape_vec(lengths, values)
        .expect("the lengths are those of the values")
        .into_pyarray(py)
        .into_any()
}

fn list<T: Element>(py: Python<'_>, values: Vec<T>) -> Object<'_> {
    array(py, &[values.len()], values)
}

/// Its points, cells and labels.
fn shape(py: Python<'_>, api::Shape { dimension, points, cells, labels }: api::Shape) -> [Object<'_>; 3] {
    let rows = |count: usize| [count / dimension, dimension];
    [array(py, &rows(points.len()), points), array(py, &rows(cells.len()), cells), list(py, labels)]
}

/// Its features, pose and landmarks.
fn encoding(py: Python<'_>, Encoding { features, pose, landmarks }: Encoding) -> [Object<'_>; 3] {
    let side = pose.len().isqrt();
    [
        list(py, features),
        array(py, &[side; 2], pose),
        array(py, &[landmarks.len() / (side - 1), side - 1], landmarks),
    ]
}

/// Each case's id, and its result or its exception.
fn outcomes<'py, T>(
    py: Python<'py>,
    outcomes: Outcomes<T>,
    convert: impl Fn(T) -> PyResult<Object<'py>>,
) -> PyResult<Vec<(String, Object<'py>)>> {
    let failure = |error| exception(error).into_bound_py_any(py);
    outcomes.into_iter().map(|(id, result)| Ok((id, result.map_or_else(failure, &convert)?))).collect()
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn from_bytes(data: &[u8], run: Run) -> PyResult<Self> {
        let bytes = data.to_vec();
        run.work(|_| AnyModel::from_bytes(bytes)).map(|model| api::Model(model).into())
    }

    fn to_bytes<'py>(&self, py: Python<'py>, run: Run) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &run.here(|_| self.0.0.to_bytes())?))
    }

    fn save(&self, path: PathBuf, run: Run) -> PyResult<()> {
        run.here(|_| write_atomic(path, self.0.0.to_bytes()?))
    }

    fn info(&self) -> String {
        self.0.info().to_string()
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
        let (model, shapes, read) = (Arc::clone(&self.0), shapes.into(), reading.options()?);
        let all = run.either(is_serial, move |progress| model.project(shapes, read, modes, progress))?;
        outcomes(py, all, |Projection { shape: projected, encoding: own, case }| {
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
    ) -> PyResult<Vec<(String, Object<'py>)>> {
        let is_serial = shapes.is_single();
        let (model, shapes, read) = (Arc::clone(&self.0), shapes.into(), reading.options()?);
        let all = run.either(is_serial, move |progress| model.encode(shapes, read, progress))?;
        outcomes(py, all, |(own, _)| encoding(py, own).into_bound_py_any(py))
    }

    fn scores<'py>(
        &self,
        features: PyReadonlyArrayDyn<'py, f64>,
        modes: Option<usize>,
        run: Run,
    ) -> PyResult<Object<'py>> {
        let values = features.as_slice()?;
        Ok(list(features.py(), run.here(|progress| self.0.scores(values, modes, progress))?))
    }

    fn rebuild(
        &self,
        encodings: Vec<[PyReadonlyArrayDyn<f64>; 3]>,
        modes: Modes,
        run: Run,
    ) -> PyResult<Self> {
        let own = |arrays: &[PyReadonlyArrayDyn<f64>; 3]| {
            let [features, pose, landmarks] =
                arrays.each_ref().map(|array| array.as_slice().map(<[f64]>::to_vec));
            Ok(Encoding { features: features?, pose: pose?, landmarks: landmarks? })
        };
        let (model, encodings) = (Arc::clone(&self.0), encodings.iter().map(own).collect::<PyResult<_>>()?);
        run.work(move |progress| model.rebuild(encodings, modes.into(), progress)).map(Self::from)
    }

    fn instance<'py>(&self, weights: PyReadonlyArrayDyn<'py, f64>, run: Run) -> PyResult<[Object<'py>; 3]> {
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
        let drawn = run.work(move |progress| model.sample(count, modes, seed, progress))?;
        Ok(drawn.map(|all| array(py, &[count, all.len() / count], all)))
    }

    fn complete<'py>(
        &self,
        py: Python<'py>,
        partial: Source,
        reading: Reading,
        run: Run,
    ) -> PyResult<Vec<(String, Object<'py>)>> {
        let (model, partial, read) = (Arc::clone(&self.0), partial.into(), reading.options()?);
        let all = run.work(move |progress| model.complete(partial, read, progress))?;
        outcomes(py, all, |whole| {
            let arrays = [whole.landmarks, whole.uncertainty, whole.scores].map(|values| list(py, values));
            (shape(py, whole.shape), arrays, whole.size, whole.residual, whole.cuts).into_bound_py_any(py)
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
        let (model, images, read) = (Arc::clone(&self.0), images.into(), reading.options()?);
        let options = SegmentOptions {
            start: start.map(|start| start.input.clone()),
            mirror: read.mirror,
            inside_hull,
        };
        let all =
            run.either(is_serial, move |progress| model.segment(images, read.spacing, &options, progress))?;
        outcomes(py, all, |Segmentation { mask, shape: found, uncertainty, case }| {
            let side = mask.lengths.len() + 1;
            let arrays = [
                array(py, &mask.lengths, mask.values),
                array(py, &[side; 2], mask.affine),
                list(py, uncertainty),
            ];
            let status = json!(case.status);
            (shape(py, found), arrays, status.as_str(), case.quality, case.sizes, case.unit, case.seconds)
                .into_bound_py_any(py)
        })
    }
}

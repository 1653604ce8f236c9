//! Landmarks from templates.

use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use shapefit::{TemplateCheck, Transfer, TransferOptions, Transfers};
use shapefit_harness::transfer_picture;

use crate::errors::argument_spelling;
use crate::inputs::Source;
use crate::model::{Object, array, list, outcomes};
use crate::options::Reading;
use crate::run::Run;

type ById<'py> = Vec<(String, Object<'py>)>;

/// Each target's result or exception, and each template's errors.
#[pyfunction]
pub fn transfer<'py>(
    py: Python<'py>,
    templates: Source,
    targets: Source,
    output: Option<PathBuf>,
    reading: Reading,
    run: Run,
) -> PyResult<(ById<'py>, ById<'py>)> {
    let read = reading.options()?;
    let Transfers { cases, check } = run.work(move |progress| {
        let options = TransferOptions { read, picture: Some(transfer_picture), progress };
        match output {
            Some(folder) => shapefit::transfer_into(templates, targets, folder, &options),
            None => shapefit::transfer(templates, targets, &options),
        }
    })?;
    let convert = |case: Transfer| {
        let (status, note) =
            (format!("{:?}", case.status()).to_lowercase(), case.note().spelled(argument_spelling));
        (case.names, array(py, case.landmarks), list(py, case.uncertainty), status, case.is_reflected, note)
            .into_bound_py_any(py)
    };
    let check = check.into_iter().map(|TemplateCheck { id, errors, .. }| (id, list(py, errors)));
    Ok((outcomes(py, cases, convert)?, check.collect()))
}

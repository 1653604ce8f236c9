//! The library's errors as Python's ordinary exceptions.

use std::any::Any;
use std::io::ErrorKind;

use pyo3::PyErr;
use pyo3::exceptions::{
    PyFileNotFoundError, PyMemoryError, PyOSError, PyPermissionError, PyRuntimeError, PyValueError,
};
use shapefit::{Error, Obstacle, Setting};

/// An option as the argument that stands for it.
pub fn argument_spelling(setting: Setting, value: Option<&str>) -> String {
    let name = match setting {
        Setting::Alignment => "align".to_owned(),
        Setting::Labels => "label".to_owned(),
        Setting::Level => "compare".to_owned(),
        other => other.to_string(),
    };
    match value {
        Some(number) if number.parse::<i64>().is_ok() => format!("{name}={number}"),
        Some(text) => format!("{name}={text:?}"),
        None if matches!(
            setting,
            Setting::Classify
                | Setting::AllowAbsent
                | Setting::InsideHull
                | Setting::Mirror
                | Setting::Parts
                | Setting::Pool
                | Setting::Symmetry
        ) =>
        {
            format!("{name}=True")
        }
        None => format!("{name}="),
    }
}

pub fn exception(error: Error) -> PyErr {
    let kind = |cause: &Error| match cause {
        Error::Unreadable(cause) | Error::Unwritable(cause) => Some(cause.kind()),
        Error::InTheWay(Obstacle::ReadOnly) => Some(ErrorKind::PermissionDenied),
        Error::InTheWay(Obstacle::Folder) => Some(ErrorKind::IsADirectory),
        _ => None,
    };
    let kinds: Option<Vec<ErrorKind>> = error.causes().into_iter().map(kind).collect();
    let raise = match kinds {
        Some(kinds) if kinds.iter().all(|&kind| kind == ErrorKind::NotFound) => PyFileNotFoundError::new_err,
        Some(kinds) if kinds.iter().all(|&kind| kind == ErrorKind::PermissionDenied) => {
            PyPermissionError::new_err
        }
        Some(_) => PyOSError::new_err,
        None if error.is_out_of_memory() => PyMemoryError::new_err,
        None => PyValueError::new_err,
    };
    raise(error.message().spelled(argument_spelling))
}

/// PyO3's own exception for a panic would slip past `except Exception`.
pub fn of_panic(panic: Box<dyn Any + Send>) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("a fault in shapefit itself: {}", text.unwrap_or("unknown")))
}

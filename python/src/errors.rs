//! The library's errors as Python's ordinary exceptions.

use std::any::Any;

use pyo3::PyErr;
use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyPermissionError, PyRuntimeError, PyValueError};
use shapefit::Error;

/// The options that messages name, and the arguments that stand for them.
const SPELLINGS: [(&str, &str); 19] = [
    ("--as landmarks", "points_as=\"landmarks\""),
    ("--as outline", "points_as=\"outline\""),
    ("--appearance none", "appearance=\"none\""),
    ("--appearance profile", "appearance=\"profile\""),
    ("--correspondence find", "correspondence=\"find\""),
    ("--correspondence given", "correspondence=\"given\""),
    ("--label 0", "label=0"),
    ("--points ", "points="),
    ("--appearance", "appearance="),
    ("--component", "component="),
    ("--inside-hull", "inside_hull=True"),
    ("--label", "label="),
    ("--mirror", "mirror=True"),
    ("--modes", "modes="),
    ("--parts", "parts=True"),
    ("--points", "points="),
    ("--table", "table="),
    ("--test", "test="),
    ("--variance", "variance="),
];

/// A message that speaks of Python's arguments. A file's name that happens to hold an option is left alone.
pub fn spelled(message: &str) -> String {
    let mut message = message.to_owned();
    if message.contains("--") {
        for (option, argument) in SPELLINGS {
            for before in [" ", "(", "`"] {
                message = message.replace(&format!("{before}{option}"), &format!("{before}{argument}"));
            }
            if message.starts_with(option) {
                message.replace_range(..option.len(), argument);
            }
        }
    }
    message
}

pub fn exception(error: Error) -> PyErr {
    let raise = match &error {
        error if all_say(error, &["there is no such file"]) => PyFileNotFoundError::new_err,
        error if all_say(error, &["permission denied"]) => PyPermissionError::new_err,
        error if all_say(error, &["cannot be written:", "cannot be read: "]) => PyOSError::new_err,
        _ => PyValueError::new_err,
    };
    raise(spelled(&error.to_string()))
}

/// Whether every fault in `error` is about a file, and has one of `phrases`.
fn all_say(error: &Error, phrases: &[&str]) -> bool {
    match error {
        // A damaged model has parts that cannot be read, though its file can.
        Error::File { cause, .. } if cause.starts_with("the model") => false,
        Error::File { cause, .. } => phrases.iter().any(|phrase| cause.to_lowercase().contains(phrase)),
        Error::Several(errors) => errors.iter().all(|error| all_say(error, phrases)),
        _ => false,
    }
}

/// PyO3's own exception for a panic would slip past `except Exception`.
pub fn of_panic(panic: Box<dyn Any + Send>) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("a fault in shapefit itself: {}", text.unwrap_or("unknown")))
}

//! The library's one error.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of anything that bad input can stop.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in words meant for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data or the options cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A file cannot be read, understood or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A save was refused, since what it was based on has been changed from elsewhere. Nothing was written.
    #[error("{0}")]
    Stale(String),
    /// The work was cancelled, by its [`Progress`](crate::Progress) or its [`Workers`](crate::Workers).
    /// Nothing was written.
    #[error("cancelled")]
    Cancelled,
    /// Several faults, found in one pass so that they can all be mended at once.
    #[error("{} problems:{}", .0.len(), .0.iter().map(|e| format!("\n  {e}")).collect::<String>())]
    Several(Vec<Error>),
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(cause: impl Display) -> Self {
        Self::Invalid(cause.to_string())
    }

    /// An [`Error::File`].
    pub fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().to_owned(), cause: cause.to_string() }
    }

    /// Every value, or else every error. If any was cancelled, that is the only error.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(Self::Cancelled) => return Err(Self::Cancelled),
                Err(Self::Several(several)) => errors.extend(several),
                Err(error) => errors.push(error),
            }
        }
        match errors.len() {
            0 => Ok(values),
            1 => Err(errors.remove(0)),
            _ => Err(Self::Several(errors)),
        }
    }
}

//! A file, or something in memory that stands for one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::formats::read_with_gaps;
use super::{Content, read_file};
use crate::{Result, checkpoint};

/// A file, or something in memory that stands for one. Any path converts into it.
#[derive(Clone)]
pub struct Input {
    /// The file, or the name that messages use.
    pub path: PathBuf,
    reader: Option<Arc<dyn Fn() -> Result<Content> + Send + Sync>>,
    /// Whether it is an array in memory that stands for a picture, in which y runs down.
    pub(crate) is_picture: bool,
}

impl Input {
    /// A file, or a folder of one DICOM series.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), reader: None, is_picture: false }
    }

    /// Whatever `read` gives, which must be the same each time.
    pub fn memory(name: &str, read: impl Fn() -> Result<Content> + Send + Sync + 'static) -> Self {
        Self { path: name.into(), reader: Some(Arc::new(read)), is_picture: false }
    }

    /// Its path, unless it is in memory.
    pub(crate) fn on_disk(&self) -> Option<&Path> {
        self.reader.is_none().then_some(&self.path)
    }

    /// What it holds.
    pub fn read(&self) -> Result<Content> {
        self.read_by(|path| read_file(path))
    }

    /// The same, but a missing point is NaN and no fault.
    pub(crate) fn read_with_gaps(&self) -> Result<Content> {
        self.read_by(read_with_gaps)
    }

    fn read_by(&self, read_file: fn(&Path) -> Result<Content>) -> Result<Content> {
        checkpoint()?;
        match &self.reader {
            Some(read) => read().map_err(|error| error.in_file(self)),
            None => read_file(&self.path),
        }
    }
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        Self::file(path)
    }
}

impl From<&PathBuf> for Input {
    fn from(path: &PathBuf) -> Self {
        Self::file(path)
    }
}

impl From<&Path> for Input {
    fn from(path: &Path) -> Self {
        Self::file(path)
    }
}

impl From<&str> for Input {
    fn from(path: &str) -> Self {
        Self::file(path)
    }
}

impl AsRef<Path> for Input {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.fmt(f)
    }
}

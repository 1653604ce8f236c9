//! A file, or something in memory that stands for one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Content;
use super::formats::{read_volumes, read_with_gaps, stem};
use crate::{Result, checkpoint};

/// A file, or something in memory that stands for one. Any path converts into it.
#[derive(Clone)]
pub struct Input {
    /// The file, or the name that messages use.
    pub path: PathBuf,
    reader: Option<Arc<dyn Fn() -> Result<Content> + Send + Sync>>,
    /// Whether it is an array in memory that stands for a picture, in which y runs down.
    pub(crate) is_picture: bool,
    /// Each channel's name and file, if it has a file for each.
    channels: Vec<(String, Input)>,
    /// The name of its case, if that is not its file's.
    name: Option<String>,
    /// The one frame that is read of a film or a 4D image, counted from 1.
    frame: Option<usize>,
}

impl Input {
    /// A file, or a folder of one DICOM series or of numbered slices.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            reader: None,
            is_picture: false,
            channels: Vec::new(),
            name: None,
            frame: None,
        }
    }

    /// Whatever `read` gives, which must be the same each time.
    pub fn memory(name: &str, read: impl Fn() -> Result<Content> + Send + Sync + 'static) -> Self {
        Self { reader: Some(Arc::new(read)), ..Self::file(name) }
    }

    /// An image with a file or an array for each channel. They are put in the order of their names, which may all be
    /// empty. It has the path of the first, and where one grey image is needed it is that.
    ///
    /// # Panics
    /// If there are no channels.
    pub fn of_channels(mut channels: Vec<(String, Input)>) -> Self {
        channels.sort_by_key(|(name, _)| name.to_lowercase());
        let first = channels[0].1.clone();
        Self { channels, ..first }
    }

    /// What it was [made of](Self::of_channels), or nothing if it is one file.
    pub fn channels(&self) -> &[(String, Input)] {
        &self.channels
    }

    /// The same, as the case of this `name`.
    pub(crate) fn called(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// The same, but only this `frame` of it, counted from 1, if it is a film or a 4D image.
    pub fn in_frame(self, frame: usize) -> Self {
        let channels = self.channels.into_iter().map(|(name, file)| (name, file.in_frame(frame))).collect();
        Self { channels, frame: Some(frame), ..self }
    }

    /// What its case is called, unless it is given an id.
    pub(crate) fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| stem(&self.path))
    }

    /// Its file, and those of its channels.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.path].into_iter().chain(self.channels.iter().skip(1).map(|(_, file)| &file.path))
    }

    /// Its path, unless it is in memory.
    pub(crate) fn on_disk(&self) -> Option<&Path> {
        self.reader.is_none().then_some(&self.path)
    }

    /// What it holds, which must not be a 4D image.
    pub fn read(&self) -> Result<Content> {
        self.read_volumes()?.of_one_volume(&self.path)
    }

    /// The same, but it may be.
    pub fn read_volumes(&self) -> Result<Content> {
        self.read_by(read_volumes)
    }

    /// The same, but a missing point is NaN and no fault.
    pub(crate) fn read_with_gaps(&self) -> Result<Content> {
        self.read_by(read_with_gaps)?.of_one_volume(&self.path)
    }

    fn read_by(&self, read_file: fn(&Path) -> Result<Content>) -> Result<Content> {
        checkpoint()?;
        let content = match &self.reader {
            Some(read) => read().map_err(|error| error.in_file(self))?,
            None => read_file(&self.path)?,
        };
        match (content, self.frame) {
            (Content::Image(film), Some(frame)) => {
                film.into_frame(frame).map(Content::Image).map_err(|error| error.in_file(self))
            }
            (content, _) => Ok(content),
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

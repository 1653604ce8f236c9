//! Where a job's cases come from.

use std::path::{Path, PathBuf};

use crate::dataset::{Entry, Given, Listing, ReadOptions};
use crate::io::Input;
use crate::{Error, Progress, Result};

/// Where a job's cases come from. A path, an [`Input`] and a list of [`Given`] cases each convert into it.
#[derive(Clone, Debug)]
pub enum Source {
    /// Folders, manifests and files, as on the command line.
    Paths(Vec<PathBuf>),
    /// Cases that the caller describes.
    Cases(Vec<Given>),
    /// Cases that are listed already, with the options that they were listed by.
    Listed(Box<Listing>),
    /// A source that must hold exactly one case.
    One(Box<Source>),
}

impl Source {
    /// Lists it as shapes.
    pub fn shapes(self, options: &ReadOptions, progress: &dyn Progress) -> Result<Listing> {
        self.list(false, options, progress)
    }

    /// Lists it as images. A [`Given`] case with no image has its `shape` taken for one.
    pub fn images(self, options: &ReadOptions, progress: &dyn Progress) -> Result<Listing> {
        self.list(true, options, progress)
    }

    /// The same source, which must hold exactly one case.
    pub fn one(self) -> Self {
        Self::One(Box::new(self))
    }

    /// Its one shape. A path is that shape's own file, and is not searched for cases.
    pub(super) fn entry(self, options: &ReadOptions, progress: &dyn Progress) -> Result<Entry> {
        match self {
            Self::Paths(paths) if paths.len() == 1 => Ok(Entry::of_file(&paths[0], options)),
            other => Ok(other.one().shapes(options, progress)?.entries.remove(0)),
        }
    }

    fn list(self, as_images: bool, options: &ReadOptions, progress: &dyn Progress) -> Result<Listing> {
        let listing = match self {
            Self::Paths(paths) if as_images => Listing::of_images(&paths, options, progress)?,
            Self::Paths(paths) => Listing::new(&paths, options, progress)?,
            Self::Cases(mut cases) => {
                for case in cases.iter_mut().filter(|_| as_images) {
                    case.image.get_or_insert_with(|| case.shape.clone());
                }
                Listing::of_given(cases, options, progress)?
            }
            Self::Listed(listing) => *listing,
            Self::One(source) => only(source.list(as_images, options, progress)?)?,
        };
        if listing.entries.is_empty() { Err(Error::invalid("there are no cases")) } else { Ok(listing) }
    }
}

fn only(listing: Listing) -> Result<Listing> {
    let count = listing.entries.len();
    if count == 1 {
        return Ok(listing);
    }
    let cause = format!(
        "it holds {count} cases, where one is needed; project_all, segment_all and complete_all take many"
    );
    Err(Error::file(listing.sources.first().map_or(Path::new("the data"), PathBuf::as_path), cause))
}

impl From<PathBuf> for Source {
    fn from(path: PathBuf) -> Self {
        Self::Paths(vec![path])
    }
}

impl From<&PathBuf> for Source {
    fn from(path: &PathBuf) -> Self {
        path.clone().into()
    }
}

impl From<&Path> for Source {
    fn from(path: &Path) -> Self {
        path.to_owned().into()
    }
}

impl From<&str> for Source {
    fn from(path: &str) -> Self {
        Path::new(path).into()
    }
}

impl From<String> for Source {
    fn from(path: String) -> Self {
        PathBuf::from(path).into()
    }
}

impl From<Vec<PathBuf>> for Source {
    fn from(paths: Vec<PathBuf>) -> Self {
        Self::Paths(paths)
    }
}

impl From<Input> for Source {
    fn from(input: Input) -> Self {
        Self::Cases(vec![input.into()])
    }
}

impl From<Vec<Given>> for Source {
    fn from(cases: Vec<Given>) -> Self {
        Self::Cases(cases)
    }
}

impl From<Listing> for Source {
    fn from(listing: Listing) -> Self {
        Self::Listed(listing.into())
    }
}

//! Cases that a program lists itself, from files or from memory. They are read and cleaned as any others.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::Draft;
use super::formats::{in_file, read_with_gaps};
use super::{Content, Entry, Listing, ReadOptions, Specimen, read_file};
use crate::{Error, Progress, Result, checkpoint};

type Reader = Arc<dyn Fn() -> Result<Content> + Send + Sync>;

/// A file, or something in memory that stands for one.
#[derive(Clone)]
pub struct Input {
    /// The file, or the name that messages use.
    pub path: PathBuf,
    reader: Option<Reader>,
}

impl Input {
    /// A file, or a folder of one DICOM series.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), reader: None }
    }

    /// Whatever `read` gives, which must be the same each time. The inputs of a case need different names.
    pub fn memory(name: &str, read: impl Fn() -> Result<Content> + Send + Sync + 'static) -> Self {
        Self { path: name.into(), reader: Some(Arc::new(read)) }
    }
}

/// Those of a case's inputs that are in memory, by their names.
#[derive(Clone, Default)]
pub(super) struct Held(BTreeMap<PathBuf, Reader>);

impl Held {
    /// Keeps `input` if it is in memory, and gives the path that it goes by.
    pub fn keep(&mut self, Input { path, reader }: Input) -> PathBuf {
        self.0.extend(reader.map(|reader| (path.clone(), reader)));
        path
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl Entry {
    /// What one of the case's inputs holds.
    pub(super) fn read(&self, path: &Path) -> Result<Content> {
        self.read_by(path, |path| read_file(path))
    }

    /// The same, with another reader for a file.
    pub(super) fn read_by(&self, path: &Path, read_file: fn(&Path) -> Result<Content>) -> Result<Content> {
        checkpoint()?;
        match self.held.0.get(path) {
            Some(read) => read().map_err(|error| in_file(path, error)),
            None => read_file(path),
        }
    }

    /// The same case with another shape, and no landmarks.
    pub fn with_shape(&self, shape: Input) -> Self {
        let mut entry = Self { landmarks: None, specimen: None, ..self.clone() };
        entry.shape = entry.held.keep(shape);
        entry
    }
}

/// One case, as a manifest's row would describe it.
#[derive(Clone)]
pub struct Given {
    /// Its mask, mesh or points. For a case to segment, its image again.
    pub shape: Input,
    /// Which specimen it is, from zero, if its shape is a file of many.
    pub specimen: Option<usize>,
    /// The image that it was drawn on.
    pub image: Option<Input>,
    /// A few corresponding points.
    pub landmarks: Option<Input>,
    /// Its other cells, such as `id` and `spacing`, by lower-case column name.
    pub columns: BTreeMap<String, String>,
}

impl From<Input> for Given {
    fn from(shape: Input) -> Self {
        Self { shape, specimen: None, image: None, landmarks: None, columns: BTreeMap::new() }
    }
}

impl Listing {
    /// Lists `cases`. It fails as [`new`](Self::new) does, and if there are none.
    pub fn of_given(cases: Vec<Given>, options: &ReadOptions, progress: &dyn Progress) -> Result<Self> {
        if cases.is_empty() {
            return Err(Error::invalid("there are no cases"));
        }
        let mut files = HashMap::new();
        let draft = |Given { shape, specimen, image, landmarks, columns }| {
            let specimen = specimen.map(|at| specimen_of(&shape.path, at, &mut files)).transpose()?;
            let mut held = Held::default();
            let [image, landmarks] = [image, landmarks].map(|input| input.map(|input| held.keep(input)));
            Ok(Draft { shape: held.keep(shape), image, landmarks, columns, specimen, held })
        };
        Self::of_drafts(Error::gather(cases.into_iter().map(draft))?, Vec::new(), options, progress)
    }

    /// The cases of a listing of files, each described so that it can be listed again on its own.
    pub fn given(&self) -> Vec<Given> {
        let mut counts = HashMap::<&Path, usize>::new();
        let mut cases = Vec::new();
        for Entry { id, shape, image, landmarks, columns, specimen, .. } in &self.entries {
            let count = counts.entry(shape).or_default();
            let (specimen, mut columns) = (specimen.as_ref().map(|_| *count), columns.clone());
            *count += 1;
            columns.insert("id".into(), id.clone());
            let [image, landmarks] = [image, landmarks].map(|path| path.clone().map(Input::file));
            cases.push(Given { shape: Input::file(shape), specimen, image, landmarks, columns });
        }
        cases
    }
}

/// One specimen of a file, which is read only once.
fn specimen_of(path: &Path, at: usize, files: &mut HashMap<PathBuf, Content>) -> Result<Specimen> {
    if !files.contains_key(path) {
        files.insert(path.to_owned(), read_with_gaps(path)?);
    }
    match &files[path] {
        Content::Points(specimens) if at < specimens.len() => Ok(specimens[at].clone()),
        _ => Err(Error::file(path, format!("it has no specimen {at}, counting from 0"))),
    }
}

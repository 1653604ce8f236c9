//! Cases that a program lists itself, from files or from memory. They are read and cleaned as any others.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::{Entry, Listing, ReadOptions};
use crate::io::{Content, Input, Specimen};
use crate::{Error, Progress, Result};

/// One case, as a manifest's row would describe it.
#[derive(Clone, Debug)]
pub struct Given {
    /// Its mask, mesh or points. For a case to segment, its image again.
    pub shape: Input,
    /// Which specimen it is, from zero, if its shape is a file of many.
    pub specimen: Option<usize>,
    /// The image that it was drawn on.
    pub image: Option<Input>,
    /// A few corresponding points.
    pub landmarks: Option<Input>,
    /// Where the search of its image starts.
    pub start: Option<Input>,
    /// Its other cells, such as `id` and `spacing`, by lower-case column name.
    pub columns: BTreeMap<String, String>,
}

impl From<Input> for Given {
    fn from(shape: Input) -> Self {
        Self { shape, specimen: None, image: None, landmarks: None, start: None, columns: BTreeMap::new() }
    }
}

impl Listing {
    /// Lists `cases`. It fails as [`new`](Self::new) does, and if there are none.
    pub fn of_given(cases: Vec<Given>, options: &ReadOptions, progress: &dyn Progress) -> Result<Self> {
        if cases.is_empty() {
            return Err(Error::invalid("there are no cases"));
        }
        let mut files = HashMap::new();
        let draft = |Given { shape, specimen, image, landmarks, start, columns }| {
            let specimen = specimen.map(|at| specimen_of(&shape, at, &mut files)).transpose()?;
            Ok(Draft { image, landmarks, start, columns, specimen, ..Draft::of(shape) })
        };
        Self::of_drafts(Error::gather(cases.into_iter().map(draft))?, Vec::new(), options, progress)
    }

    /// The cases of a listing of files, each described so that it can be listed again on its own.
    pub fn given(&self) -> Vec<Given> {
        let mut counts = HashMap::<&Path, usize>::new();
        let mut cases = Vec::new();
        for Entry { id, shape, image, landmarks, start, columns, specimen, .. } in &self.entries {
            let count = counts.entry(&shape.path).or_default();
            let (specimen, mut columns) = (specimen.as_ref().map(|_| *count), columns.clone());
            *count += 1;
            columns.insert("id".into(), id.clone());
            cases.push(Given {
                shape: shape.clone(),
                specimen,
                image: image.clone(),
                landmarks: landmarks.clone(),
                start: start.clone(),
                columns,
            });
        }
        cases
    }
}

/// One specimen of a file, which is read only once.
fn specimen_of(input: &Input, at: usize, files: &mut HashMap<PathBuf, Content>) -> Result<Specimen> {
    let path = &input.path;
    if !files.contains_key(path) {
        files.insert(path.to_owned(), input.read_with_gaps()?);
    }
    match &files[path] {
        Content::Points(specimens) if at < specimens.len() => Ok(specimens[at].clone()),
        _ => Err(Error::file(path, format!("it has no specimen {at}, counting from 0"))),
    }
}

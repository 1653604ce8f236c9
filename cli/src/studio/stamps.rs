//! Telling that files have changed, without reading them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::Serialize;
use shapefit::io::Input;

use super::WorkFolder;
use super::session::Material;

/// How many levels of folders hold the work's files, its exports included.
const DEPTH: usize = 3;

/// Each changes when one of its files does.
#[derive(Clone, Serialize)]
pub struct Stamps {
    /// Of the cases' shapes, images and landmarks.
    pub data: String,
    /// Of the exported outlines, if there are any.
    pub export: Option<String>,
    /// Of all those, and the work.
    pub all: String,
}

impl Stamps {
    pub fn of(Material { shapes, images, work, .. }: &Material) -> Self {
        let entries = shapes.iter().chain(images).flat_map(|all| &all.entries);
        let files =
            entries.flat_map(|entry| [Some(&entry.shape), entry.image.as_ref(), entry.landmarks.as_ref()]);
        let data = stamp(files.flatten().flat_map(Input::paths));
        let export = Some(WorkFolder::manifest(work))
            .filter(|path| images.is_some() && path.exists())
            .map(|path| stamp([path]));
        Self { all: format!("{data}{}", stamp(files_in(work, DEPTH))), data, export }
    }
}

fn stamp(files: impl IntoIterator<Item: AsRef<Path>>) -> String {
    let mut hasher = DefaultHasher::new();
    for file in files {
        let about = fs::metadata(&file).ok().map(|about| (about.len(), about.modified().ok()));
        (file.as_ref(), about).hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

/// Hidden files are locks, and saves that are under way.
fn files_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible.flat_map(|entry| match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
        true if depth > 1 => files_in(&entry.path(), depth - 1),
        _ => vec![entry.path()],
    });
    let mut files = Vec::from_iter(files);
    files.sort();
    files
}

//! Finding the cases in a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::entry::Draft;
use super::formats::{readable, recognise, stem};
use super::listing::is_manifest;
use crate::words::some_of;
use crate::{Error, Progress, Result};

/// The folders of masks and of their images, in the plain layout and in the Decathlon's.
const PAIRED: [[&str; 2]; 2] = [["labels", "images"], ["labelstr", "imagestr"]];
/// In a case's own folder, these words tell the mask from the image.
const MASK_WORDS: [&str; 3] = ["seg", "label", "mask"];

/// The cases in `folder`, or in its `labels/`, or else in the folders just below it.
pub(super) fn cases(folder: &Path, table: Option<&Path>, progress: &dyn Progress) -> Result<Vec<Draft>> {
    let (mut files, folders) = contents(folder)?;
    let named = |name: &str| folders.iter().find(|folder| lower_name(folder) == name);
    if let Some((labels, images)) = PAIRED.iter().find_map(|[a, b]| Some((named(a)?, named(b)))) {
        let mut drafts = cases(labels, table, progress)?;
        if let Some(images) = images {
            pair(&mut drafts, contents(images)?.0, progress);
        }
        let manifests: Vec<_> =
            files.iter().filter(|file| is_manifest(file)).map(|file| file.display()).collect();
        if !manifests.is_empty() {
            progress.note(&format!(
                "A manifest is used only if it is given as the data: {}.",
                some_of(manifests)
            ));
        }
        return Ok(drafts);
    }

    let table = table.and_then(|table| table.canonicalize().ok());
    files.retain(|file| table.is_none() || file.canonicalize().ok() != table);
    let mut shapes = commonest_kind(&files);
    let manifests: Vec<PathBuf> = shapes.extract_if(.., |file| is_manifest(file)).collect();
    if shapes.is_empty() && !manifests.is_empty() {
        let manifests = some_of(manifests.iter().map(|path| path.display()));
        return Err(Error::file(folder, format!("it holds no shapes itself; give a manifest: {manifests}")));
    }
    // One stray table does not hide the folders of cases beside it.
    let mut drafts: Vec<Draft> = shapes.iter().map(Draft::of).collect();
    if shapes.is_empty() || (shapes.len() == 1 && folders.len() > 1) {
        let below = Error::gather(folders.iter().map(|folder| Ok(in_case_folder(&contents(folder)?.0))))?;
        if below.iter().any(|drafts| !drafts.is_empty()) {
            drafts = below.into_iter().flatten().collect();
            shapes.clear();
        }
    }
    if drafts.is_empty() {
        return Err(Error::file(folder, format!("it holds no shapes; shapefit reads {}", readable())));
    }
    files.retain(|file| shapes.binary_search(file).is_err());
    if !files.is_empty() {
        let names = files.iter().filter_map(|file| file.file_name()).map(|name| name.display());
        progress.note(&format!("Not read as cases: {}.", some_of(names)));
    }
    Ok(drafts)
}

/// The images in `folder`, or in its `images/`, or else those beside the masks in the folders just below it.
pub(super) fn images(folder: &Path) -> Result<Vec<PathBuf>> {
    let own = |mut files: Vec<PathBuf>| {
        files.retain(|file| {
            recognise(file).is_some_and(|(format, _)| !format.holds_points)
                && !lower_name(file).ends_with(".preview.png")
        });
        files
    };
    let (files, folders) = contents(folder)?;
    if let Some(below) = PAIRED.iter().find_map(|[_, name]| folders.iter().find(|f| lower_name(f) == *name)) {
        return images(below);
    }
    let mut found = own(files);
    if found.is_empty() {
        for below in &folders {
            found.extend(own(contents(below)?.0).into_iter().filter(|file| !is_mask(file)));
        }
    }
    if found.is_empty() { Err(Error::file(folder, "it holds no images")) } else { Ok(found) }
}

fn is_mask(file: &Path) -> bool {
    MASK_WORDS.iter().any(|word| lower_name(file).contains(word))
}

/// The files of a known format and the folders in `folder`, sorted, without the hidden ones.
fn contents(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let paths = std::fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        paths.map_err(|cause| Error::file(folder, format!("cannot be read: {cause}")))?;
    paths.retain(|path| {
        let name = lower_name(path);
        // Office's lock files, archive litter, and the table that a build leaves beside its model.
        !(name.starts_with(['.', '~']) || name == "__macosx" || name.ends_with(".cases.csv"))
    });
    paths.sort();
    let (folders, mut files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
    files.retain(|file| recognise(file).is_some());
    Ok((files, folders))
}

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The masks and meshes, or the point files if they are more: tables and previews lie among shapes.
fn commonest_kind(files: &[PathBuf]) -> Vec<PathBuf> {
    let holds_points = |file: &PathBuf| recognise(file).is_some_and(|(format, _)| format.holds_points);
    let (points, solids): (Vec<_>, Vec<_>) = files.iter().cloned().partition(holds_points);
    if points.len() > solids.len() { points } else { solids }
}

/// The mask in one case's folder, with its image. A folder with no such pair gives all its shapes.
fn in_case_folder(files: &[PathBuf]) -> Vec<Draft> {
    let shapes = commonest_kind(files);
    let (masks, others): (Vec<_>, Vec<_>) = shapes.iter().partition(|file| is_mask(file));
    match (&masks[..], &others[..]) {
        ([mask], [image]) => vec![Draft { image: Some(image.into()), ..Draft::of(mask) }],
        ([mask], _) => vec![Draft::of(mask)],
        _ => shapes.iter().map(Draft::of).collect(),
    }
}

/// Gives each mask the image of the same name, which nnU-Net ends with `_0000`.
fn pair(drafts: &mut [Draft], images: Vec<PathBuf>, progress: &dyn Progress) {
    let stem = |path: &Path| stem(path).to_lowercase();
    let images: HashMap<String, PathBuf> = images.into_iter().map(|image| (stem(&image), image)).collect();
    for draft in drafts.iter_mut() {
        let name = stem(&draft.shape);
        draft.image = images.get(&name).or_else(|| images.get(&format!("{name}_0000"))).cloned();
    }
    let alone: Vec<_> =
        drafts.iter().filter(|draft| draft.image.is_none()).map(|d| d.shape.display()).collect();
    if !alone.is_empty() {
        progress.note(&format!("No image has the name of {}.", some_of(alone)));
    }
}

/// The files of the `labels/` that goes with `images`, if that is the `images/` of a data set.
pub(super) fn labels_beside(images: &Path) -> Vec<PathBuf> {
    let is_named =
        |path: &Path, name: &str| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    let inside = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let images = Path::new(".").join(images).canonicalize().unwrap_or_default();
    let Some([labels, _]) = PAIRED.iter().find(|[_, name]| is_named(&images, name)) else {
        return Vec::new();
    };
    inside(&images.join(".."))
        .filter(|folder| is_named(folder, labels))
        .flat_map(|folder| inside(&folder))
        .collect()
}

//! Results, such as those that `segment` writes, paired with the true shapes by id.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::folder::{contents, is_image, is_own_table, is_series, without_mask_word};
use super::manifest::is_manifest;
use super::{Entry, Listing, ReadOptions, is_stack, shapeworks};
use crate::io::formats::{Kind, kind, stem};
use crate::io::paths::{file_stem, parent};
use crate::words::caseless;
use crate::{Progress, Result};

/// Whether `path` is a manifest, a folder of results, or a folder of numbered shapes, rather than one shape.
pub fn holds_cases(path: &Path) -> bool {
    let are_numbered = || {
        let files = contents(path).map(|(files, _)| files).unwrap_or_default();
        let words = BTreeSet::from_iter(files.iter().map(|file| stem(file).replace(char::is_numeric, "")));
        files.len() > 1 && words.len() == 1 && !is_series(path) && !is_stack(path)
    };
    is_manifest(path)
        || shapeworks::is_project(path)
        || (path.is_dir() && (is_own_table(&path.join("results.csv")) || are_numbered()))
}

/// One file for each result in `folder`, if it has a mask and a boundary of the same name, or none at all.
fn masks_among_results(folder: &Path) -> Option<Vec<PathBuf>> {
    let files = contents(folder).ok()?.0;
    let mut by_name = BTreeMap::<String, &PathBuf>::new();
    let rank = |file: &Path| (is_image(file), kind(file) != Some(Kind::Dicom));
    for file in &files {
        let best = by_name.entry(stem(file)).or_insert(file);
        *best = if rank(file) > rank(best) { file } else { *best };
    }
    let are_results = by_name.len() < files.len() || is_own_table(&folder.join("results.csv"));
    // A table of scores may have been saved among them.
    let has_masks = by_name.values().any(|file| is_image(file));
    by_name.retain(|_, file| !has_masks || kind(file) != Some(Kind::Points));
    are_results.then(|| by_name.into_values().cloned().collect())
}

impl Listing {
    /// Lists `sources` as [`new`](Self::new) does. Of a result's mask and its boundary, it takes the mask.
    pub(crate) fn of_results(
        sources: &[PathBuf],
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        match sources {
            [folder] if let Some(files) = masks_among_results(folder) => {
                Self::of_drafts(files.into_iter().map(Draft::of).collect(), sources.into(), options, progress)
            }
            _ => Self::new(sources, options, progress),
        }
    }
}

/// The place among `results` of each case of the `truth`. Equal ids come first. Then a result may have the name
/// of the case's image or folder, and an id may end in a word such as `_mask` or in nnU-Net's `_0000`.
pub(crate) fn pair_by_id(results: &[Entry], truth: &[Entry]) -> Vec<Option<usize>> {
    type Key = fn(&Entry) -> Option<String>;
    let id: Key = |entry| Some(entry.id.clone());
    let file: Key = |entry| Some(file_stem(&entry.id));
    let image: Key = |entry| Some(entry.image.as_ref()?.name());
    let folder: Key = |entry| Some(stem(parent(&entry.shape.path)));
    let bare: Key = |Entry { id, .. }| {
        Some(without_mask_word(id).or_else(|| id.strip_suffix("_0000")).unwrap_or(id).to_owned())
    };
    let mut places = vec![None; truth.len()];
    for (of_result, of_truth) in [(id, id), (id, file), (id, image), (bare, bare), (id, folder)] {
        let taken = BTreeSet::from_iter(places.iter().flatten().copied());
        let mut open = BTreeMap::<String, [Vec<usize>; 2]>::new();
        let mut add = |side: usize, at: usize, key: Option<String>| {
            key.iter().for_each(|key| open.entry(caseless(key)).or_default()[side].push(at));
        };
        (0..results.len())
            .filter(|at| !taken.contains(at))
            .for_each(|at| add(0, at, of_result(&results[at])));
        (0..truth.len()).filter(|&at| places[at].is_none()).for_each(|at| add(1, at, of_truth(&truth[at])));
        for [results, cases] in open.values() {
            if let (&[result], &[case]) = (&results[..], &cases[..]) {
                places[case] = Some(result);
            }
        }
    }
    places
}

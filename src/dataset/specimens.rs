//! The cases in files of many specimens.

use std::path::{Path, PathBuf};

use super::draft::{Draft, flag};
use crate::io::formats::{Kind, kind, read_file, read_with_gaps, stem};
use crate::io::paths::{has_extension, locate, parent};
use crate::io::{Content, Input, Specimen};
use crate::{Progress, Result, Setting, message};

/// The cases in one file. If it cannot be read it stays one case, which fails in its turn. But if it `is_alone` it
/// fails now, before its cases' ids and columns are missed.
pub(super) fn specimens(
    path: &Path,
    gaps: bool,
    is_alone: bool,
    progress: &dyn Progress,
) -> Result<Vec<Draft>> {
    let may_stay = |specimen: &Specimen| {
        gaps || specimen.points.iter().all(|point| point.sum().is_finite())
            || specimen.columns.get("partial").and_then(|cell| flag(cell)) == Some(true)
    };
    let mut specimens = match (kind(path) == Some(Kind::Points)).then(|| read_with_gaps(path)) {
        Some(Ok(Content::Points(specimens))) if specimens.iter().all(may_stay) => specimens,
        // Read without gaps, it names each missing point and its line.
        Some(Ok(Content::Points(specimens))) if is_alone && specimens.len() > 1 => {
            progress.remark(message!(
                "Some landmarks are missing. To estimate them, use ",
                Setting::Missing.to("estimate"),
                "."
            ));
            return read_file(path).map(|_| vec![Draft::of(path)]);
        }
        Some(Err(error)) if is_alone => return Err(error),
        _ => return Ok(vec![Draft::of(path)]),
    };
    let images = pictures(&mut specimens, path, progress);
    if let [_] = specimens[..] {
        return Ok(vec![Draft { image: images.first().map(Input::file), ..Draft::of(path) }]);
    }
    let drafts = specimens.into_iter().enumerate().map(|(at, mut specimen)| {
        let mut draft = Draft { image: images.get(at).map(Input::file), ..Draft::of(path) };
        draft.add(std::mem::take(&mut specimen.columns), parent(path));
        Draft { specimen: Some(specimen), ..draft }
    });
    Ok(drafts.collect())
}

/// Takes out the images that a TPS file names. They are used if all are found: where it says, or beside it.
/// Such files are mostly passed on without them.
fn pictures(specimens: &mut [Specimen], path: &Path, progress: &dyn Progress) -> Vec<PathBuf> {
    if !has_extension(path, ".tps") {
        return Vec::new();
    }
    let find = |specimen: &mut Specimen| {
        let stated = locate(&specimen.columns.remove("image")?, parent(path));
        let beside = parent(path).join(stated.file_name()?);
        [stated, beside].into_iter().find(|image| specimen.on_picture.is_some() && image.is_file())
    };
    let found: Vec<PathBuf> = specimens.iter_mut().filter_map(find).collect();
    if (1..specimens.len()).contains(&found.len()) {
        let (found, all, path) = (found.len(), specimens.len(), path.display());
        progress.remark(format!(
            "Only {found} of the {all} specimens in {path} have their image, so none is used."
        ));
    }
    if found.len() == specimens.len() { found } else { Vec::new() }
}

/// Replaces the TPS and NTS files in a folder by their specimens. Each file counts its own from zero, so among
/// several an id starts with its file's name.
pub(super) fn expand(drafts: Vec<Draft>, gaps: bool, progress: &dyn Progress) -> Result<Vec<Draft>> {
    let are_several = drafts.len() > 1;
    let expand = |draft: Draft| {
        if ![".tps", ".nts"].iter().any(|extension| has_extension(&draft.shape.path, extension)) {
            return Ok(vec![draft]);
        }
        let mut all = specimens(&draft.shape.path, gaps, !are_several, progress)?;
        for id in all.iter_mut().filter_map(|one| one.columns.get_mut("id")).filter(|_| are_several) {
            *id = format!("{}_{id}", stem(&draft.shape.path));
        }
        if let [only] = &mut all[..] {
            only.image = only.image.take().or(draft.image);
        }
        Ok(all)
    };
    Ok(drafts.into_iter().map(expand).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

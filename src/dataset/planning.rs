//! A DICOM series with its structure set or its segmentation, as a planning system or an archive exports them.

use std::path::{Path, PathBuf};

use super::Entry;
use super::draft::Draft;
use super::folder::is_series;
use crate::io::formats::{dicom, stem};
use crate::io::paths::visible;
use crate::io::{Content, Raster};
use crate::words::some_of;
use crate::{Error, Result, memory};

/// The folders of one study: a scan, a dose, a plan and so on. More than so many are cases.
const MOST_FOLDERS: usize = 12;

/// The structure sets and segmentations that lie among the slices in `folder`, or else in the folders below it, if
/// those are the series of one study.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let own = |folder: &Path| {
        Vec::from_iter(
            visible(folder).unwrap_or_default().into_iter().filter(|file| dicom::has_structures(file)),
        )
    };
    if is_series(folder) {
        return own(folder);
    }
    let below = Vec::from_iter(visible(folder).unwrap_or_default().into_iter().filter(|path| path.is_dir()));
    if below.len() > MOST_FOLDERS {
        return Vec::new();
    }
    let (scans, others): (Vec<_>, Vec<_>) = below.into_iter().partition(|below| is_series(below));
    let mut files = own(folder);
    files.extend(others.iter().flat_map(|other| own(other)));
    let mut drawn_on = files.iter().map(|file| dicom::structures::scan_folder(file));
    let is_of = |scan: &PathBuf, found: Option<PathBuf>| {
        found.is_some_and(|found| found.file_name() == scan.file_name())
    };
    let first = if scans.is_empty() { None } else { drawn_on.next().flatten() };
    let scan = scans.iter().find(|scan| is_of(scan, first.clone()));
    if scan.is_some_and(|scan| drawn_on.all(|found| is_of(scan, found))) { files } else { Vec::new() }
}

/// The one file of structures in `folder`. Fails if there are several.
fn file_in(folder: &Path) -> Result<Option<PathBuf>> {
    match &files_in(folder)[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        all => Err(Error::file(
            folder,
            format!(
                "it holds {} structure sets or segmentations ({}); give one of them, or list one a case in a manifest",
                all.len(),
                some_of(all.iter().map(|file| file.strip_prefix(folder).unwrap_or(file).display()))
            ),
        )),
    }
}

/// The case that `folder` is, if it holds a series and its structures.
pub(super) fn case(folder: &Path) -> Result<Option<Draft>> {
    Ok(file_in(folder)?.map(|file| Draft {
        image: dicom::structures::scan_folder(&file).map(Into::into),
        columns: [("id".to_owned(), stem(folder))].into(),
        ..Draft::of(file)
    }))
}

/// The same for one of a data set's folders. An archive puts a folder for the study between a patient's and the series.
pub(super) fn patient(folder: &Path) -> Result<Option<Draft>> {
    let found = match only_study(folder) {
        Some(study) => case(&study)?,
        None => None,
    };
    let named = |draft| Draft { columns: [("id".to_owned(), stem(folder))].into(), ..draft };
    found.map_or_else(|| case(folder), |draft| Ok(Some(named(draft))))
}

/// The folder in `folder`, if that holds nothing else.
fn only_study(folder: &Path) -> Option<PathBuf> {
    <[PathBuf; 1]>::try_from(visible(folder).ok()?).ok().map(|[only]| only).filter(|only| only.is_dir())
}

impl Entry {
    /// Its structures, on the grid of its image, if its shape is a file of them or the folder of such a case.
    pub(super) fn structures(&self) -> Result<Option<Raster>> {
        let file = match self.shape.on_disk() {
            Some(folder) if folder.is_dir() => file_in(folder)?,
            path => path.filter(|file| dicom::has_structures(file)).map(Path::to_owned),
        };
        let Some(file) = file else { return Ok(None) };
        // An image that cannot be read is named when it is needed.
        let image =
            self.image.as_ref().map(|image| memory::unless_exhausted(image.read_volumes())).transpose()?;
        let image = if let Some(Some(Content::Image(image))) = &image { Some(image) } else { None };
        dicom::structures::read_file(&file, image).map(Some).map_err(|error| error.in_file(&file))
    }

    /// Whether its shape is the folder of a series, and no structure is asked for. Where either will do, such a folder
    /// stands for its scan.
    pub(crate) fn is_scan(&self) -> bool {
        self.labels.is_empty() && !self.parts && self.shape.on_disk().is_some_and(is_series)
    }
}

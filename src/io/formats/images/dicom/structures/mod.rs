//! Structure sets (RTSTRUCT) and segmentations (SEG), as masks with a named segment for each structure.
//!
//! Neither holds the grid of the scan that it was drawn on. That comes from the case's image, or from the series
//! that the file refers to if it lies near, or else from the structures themselves.

mod contours;
mod fill;
mod frames;
mod slabs;

use std::path::{Path, PathBuf};

use dicom_dictionary_std::tags;

use super::elements::{DataSet, open};
use super::folder::{files, is_scan, series, series_of};
use super::series::stack;
use crate::io::canvas::{Canvas, Known};
use crate::io::paths::{parent, visible};
use crate::io::source::Source;
use crate::io::voxels::Voxels;
use crate::io::{Raster, Segment};
use crate::{Error, Result};

pub const MODALITIES: [&str; 2] = ["RTSTRUCT", "SEG"];
/// The series is looked for in the folders beside a file's own only if they are so few. More are other cases.
const MOST_NEIGHBOURS: usize = 32;

/// The structures in a file, on the grid of `image` if they were drawn on its slices.
pub fn read_file(path: &Path, image: Option<&Raster>) -> Result<Raster> {
    let source = Source::file(path);
    open(&source.bytes()?, |data, syntax| read(data, syntax, source, image))
}

pub(super) fn read(data: &DataSet, syntax: &str, source: Source, image: Option<&Raster>) -> Result<Raster> {
    let (contours, frames);
    let drawing: &dyn Drawing = match data.text(tags::MODALITY) == "SEG" {
        true => {
            frames = frames::Segmentation::of(data, syntax)?;
            &frames
        }
        false => {
            contours = contours::StructureSet::of(data)?;
            &contours
        }
    };
    let on = |image: &Raster| match image.canvas.known == Known::Place {
        true => drawing.on_scan(image),
        false => Ok(None),
    };
    let mut warnings = Vec::from_iter(image.and_then(|image| other_frame(data, image)));
    let mut mask = image.map(on).transpose()?.flatten();
    if mask.is_none() && source.given.is_none() {
        match scan_near(source.path, &referenced_series(data)) {
            Ok(scan) => mask = scan.as_ref().map(on).transpose()?.flatten(),
            Err(error @ Error::Cancelled) => return Err(error),
            Err(error) if error.is_out_of_memory() => return Err(error),
            Err(error) => warnings.push(format!("the scan that it was drawn on cannot be read: {error}")),
        }
    }
    let mut mask = mask.map_or_else(|| drawing.on_own_grid(), Ok)?;
    mask.warnings.append(&mut warnings);
    Ok(mask)
}

/// A warning if `image` is a series whose coordinates are not those of the structures. It is no error, since programs
/// that anonymise files may change the identifiers of each separately.
fn other_frame(data: &DataSet, image: &Raster) -> Option<String> {
    let of_scan = image.series.first()?.slices[0].instance.shared(tags::FRAME_OF_REFERENCE_UID);
    let listed = data.items(tags::REFERENCED_FRAME_OF_REFERENCE_SEQUENCE).iter().chain([data]);
    let mut own = Vec::from_iter(listed.map(|holder| holder.text(tags::FRAME_OF_REFERENCE_UID)));
    own.retain(|uid| !uid.is_empty());
    (!of_scan.is_empty() && !own.is_empty() && !own.contains(of_scan)).then(|| {
        "it has another frame of reference than its image, so it may have been drawn on another scan"
            .to_owned()
    })
}

/// The structures of either kind of file.
trait Drawing {
    /// Their mask on the grid of `scan`, unless they do not lie in its slices.
    fn on_scan(&self, scan: &Raster) -> Result<Option<Raster>>;

    fn on_own_grid(&self) -> Result<Raster>;
}

/// The identifier of the series that a file was drawn on. Empty if it names none.
fn referenced_series(data: &DataSet) -> String {
    let path = [
        tags::REFERENCED_FRAME_OF_REFERENCE_SEQUENCE,
        tags::RT_REFERENCED_STUDY_SEQUENCE,
        tags::RT_REFERENCED_SERIES_SEQUENCE,
    ];
    let of_set = path.into_iter().try_fold(data, |holder, tag| holder.items(tag).first());
    let series = of_set.or(data.items(tags::REFERENCED_SERIES_SEQUENCE).first());
    series.map(|series| series.text(tags::SERIES_INSTANCE_UID)).unwrap_or_default()
}

/// The same for the structures in `file`, if it can be read.
pub(super) fn drawn_on(file: &Path) -> Option<String> {
    open(&Source::file(file).bytes().ok()?, |data, _| Ok(referenced_series(data))).ok()
}

/// The folder with the series that the structures in `file` were drawn on, if that is near.
pub fn scan_folder(file: &Path) -> Option<PathBuf> {
    folder_near(file, &drawn_on(file)?)
}

/// The folder with the series `uid`: that of `file`, or one below or beside that. Without an identifier, only the
/// first will do.
fn folder_near(file: &Path, uid: &str) -> Option<PathBuf> {
    let own = if parent(file).as_os_str().is_empty() { Path::new(".") } else { parent(file) };
    if files(own).ok()?.iter().any(|file| is_scan(file) && (uid.is_empty() || series_of(file) == uid)) {
        return Some(own.to_owned());
    }
    let below = |folder: &Path| {
        let folders =
            Vec::from_iter(visible(folder).unwrap_or_default().into_iter().filter(|path| path.is_dir()));
        if folders.len() > MOST_NEIGHBOURS || uid.is_empty() { Vec::new() } else { folders }
    };
    let holds = |folder: &PathBuf| {
        let files = visible(folder).unwrap_or_default();
        files
            .iter()
            .take(MOST_NEIGHBOURS)
            .find(|file| is_scan(file))
            .is_some_and(|first| series_of(first) == uid)
    };
    let above = if own.file_name().is_some() { Path::new(".").join(parent(own)) } else { own.join("..") };
    below(own).into_iter().chain(below(&above)).find(holds)
}

fn scan_near(file: &Path, uid: &str) -> Result<Option<Raster>> {
    let Some(folder) = folder_near(file, uid) else { return Ok(None) };
    let scans = Vec::from_iter(files(&folder)?.into_iter().filter(|file| is_scan(file)));
    let mut all = series(&scans, &|data| uid.is_empty() || data.text(tags::SERIES_INSTANCE_UID) == uid)?;
    all.pop().filter(|_| all.is_empty()).map(stack).transpose()
}

/// A structure's number and name.
struct Name {
    number: i64,
    text: String,
}

/// The segment of each structure, with a layer to itself. Its label is its number, unless that is the background's
/// or is taken.
fn segments<'a>(names: impl Iterator<Item = &'a Name> + Clone) -> Vec<Segment> {
    let mut spare = names.clone().map(|name| name.number).fold(0, i64::max);
    let mut taken = std::collections::BTreeSet::from([0]);
    let segment = |(layer, name): (usize, &Name)| {
        let is_free = taken.insert(name.number);
        spare += i64::from(!is_free);
        let label = if is_free { name.number } else { spare };
        Segment { name: name.text.clone(), label, layer, value: u8::try_from(label).map_or(1, i64::from) }
    };
    names.enumerate().map(segment).collect()
}

fn mask(canvas: Canvas, layers: Vec<Voxels>, segments: Vec<Segment>) -> Result<Raster> {
    let first = layers.first().ok_or_else(|| Error::invalid("it has no structure with an inside"))?.clone();
    Ok(Raster { layers, segments, ..Raster::new(canvas, first) })
}

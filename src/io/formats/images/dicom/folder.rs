//! A folder of DICOM files: its series, and the structures that lie with it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dicom_dictionary_std::tags;
use rayon::prelude::*;

use super::elements::{DataSet, PIXELS, open, peek};
use super::series::stack;
use super::slices::{Slice, slices};
use super::{is_dicom, structures};
use crate::io::Raster;
use crate::io::limits::{CASES, VOXELS, product};
use crate::io::paths::visible;
use crate::io::source::{Source, damaged};
use crate::words::{counted, some_of};
use crate::{Error, Result, checkpoint};

/// What a planning system or an archive puts beside the scan.
const BESIDE_THE_SCAN: [&str; 7] = ["RTDOSE", "RTIMAGE", "RTPLAN", "RTRECORD", "REG", "SR", "PR"];

/// The DICOM files in a folder, in the order of their names.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = visible(folder)?;
    CASES.check(files.len())?;
    files.retain(|file| is_member(file));
    Ok(files)
}

fn is_member(file: &Path) -> bool {
    !file.ends_with("DICOMDIR") && !file.is_dir() && is_dicom(file)
}

/// Whether a file is a structure set or a segmentation.
pub fn has_structures(file: &Path) -> bool {
    is_member(file) && structures::MODALITIES.contains(&peek(file, tags::MODALITY).as_str())
}

/// Whether a file may be a scan, or a slice of one.
pub fn is_scan(file: &Path) -> bool {
    let is_other =
        |modality: &str| structures::MODALITIES.contains(&modality) || BESIDE_THE_SCAN.contains(&modality);
    is_member(file) && !is_other(&peek(file, tags::MODALITY))
}

/// Whether each of the scans among these files is of another series, as radiographs are.
pub fn are_separate(files: &[PathBuf]) -> bool {
    let mut seen = HashSet::new();
    files.iter().filter(|file| is_scan(file)).all(|file| seen.insert(series_of(file)))
}

pub fn series_of(file: &Path) -> String {
    peek(file, tags::SERIES_INSTANCE_UID)
}

/// The one series in a folder. Doses, localisers and the like count only if there is nothing else, and structures
/// only if there is no image at all. Of several series, it is the one that all the structures were drawn on.
pub fn read(folder: &Path) -> Result<Raster> {
    let files = files(folder)?;
    let is_scan = |data: &DataSet| {
        !BESIDE_THE_SCAN.contains(&data.text(tags::MODALITY).as_str())
            && !data.text(tags::IMAGE_TYPE).contains("LOCALIZER")
    };
    let mut all = series(&files, &is_scan)?;
    if all.is_empty() {
        all = series(&files, &|_| true)?;
    }
    let drawings = || files.iter().filter(|file| has_structures(file));
    match all.len() {
        0 => match &Vec::from_iter(drawings())[..] {
            [only] => structures::read_file(only, None).map_err(|error| error.in_file(only)),
            _ => Err(Error::invalid(
                "it is a folder with no DICOM images and no numbered slices, where one file or a series is needed",
            )),
        },
        1 => stack(all.remove(0)),
        count => {
            let named = HashSet::<_>::from_iter(drawings().filter_map(|file| structures::drawn_on(file)));
            let is_named =
                |slices: &Vec<Slice>| named.len() == 1 && named.contains(&slices[0].instance.series);
            let Some(at) = all.iter().position(is_named) else {
                return Err(Error::invalid(format!(
                    "it holds {count} DICOM series: {}; give each a folder of its own",
                    some_of(all.iter().map(|slices| described(slices)))
                )));
            };
            let chosen = described(&all[at]);
            let mut scan = stack(all.swap_remove(at))?;
            scan.warnings.push(format!("of its {count} series, the one with structures was read: {chosen}"));
            Ok(scan)
        }
    }
}

/// A series in a message.
fn described(slices: &[Slice]) -> String {
    let (first, count) = (&slices[0].instance, counted(slices.len(), "slice", "slices"));
    let name = format!("{} {}", first.modality, first.description);
    format!("\"{}\" ({count}, such as {})", name.trim(), first.file)
}

/// The slices of each series among the `files` that are `wanted`.
pub fn series(files: &[PathBuf], wanted: &(dyn Fn(&DataSet) -> bool + Sync)) -> Result<Vec<Vec<Slice>>> {
    let voxels = AtomicUsize::new(0);
    let of_file = |file: &PathBuf| {
        let read = |data: &DataSet, syntax: &str| {
            if structures::MODALITIES.contains(&data.text(tags::MODALITY).as_str()) || !wanted(data) {
                return Ok(Vec::new());
            }
            // Reports lie among the images, but unlike a slice they have no rows.
            if PIXELS.iter().all(|&tag| data.get(tag).is_none()) {
                return data.short(tags::ROWS).map_or(Ok(Vec::new()), |_| Err(damaged("it has no pixels")));
            }
            let slices = slices(data, syntax, file)?;
            let own = slices.len() * product(&slices[0].layout.size);
            VOXELS.check(voxels.fetch_add(own, Relaxed) + own).map(|_| slices)
        };
        checkpoint()?;
        VOXELS.check(voxels.load(Relaxed))?;
        Source::file(file).bytes().and_then(|bytes| open(&bytes, read)).map_err(|error| error.in_file(file))
    };
    let mut all: Vec<Vec<Slice>> = Vec::new();
    // Of several faults, the first file's is named, whichever thread met its own first.
    for slices in Vec::from_par_iter(files.par_iter().map(of_file)) {
        let mut slices = slices?;
        let Some(first) = slices.first() else { continue };
        match all.iter_mut().find(|known| known[0].instance.series == first.instance.series) {
            Some(known) => known.append(&mut slices),
            None => all.push(slices),
        }
    }
    Ok(all)
}

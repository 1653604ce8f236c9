//! Folders of one mask an organ, as TotalSegmentator writes them. Each is one case, with a segment for each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::folder::{contents, images_in, is_mask, is_series, without_mask_word};
use super::mask::mask_of;
use super::{Entry, ReadOptions};
use crate::io::formats::{Kind, kind, stack, stem};
use crate::io::number::Number;
use crate::io::paths::{lower_name, parent};
use crate::io::voxels::Voxels;
use crate::io::{Input, Raster, Segment, read_file};
use crate::label::same_name;
use crate::words::some_of;
use crate::{Error, Label, Result, Setting, memory, message};

/// What the scan among a case's masks is called.
const SCAN_NAMES: [&str; 12] =
    ["ct", "mr", "mri", "pet", "t1", "t2", "flair", "image", "img", "imaging", "scan", "volume"];
/// The folder below each case's own in which TotalSegmentator's data set has its masks.
const MASKS_FOLDER: &str = "segmentations";
/// Two files are on one grid if no voxel is further from its twin than this share of a voxel.
const SAME_GRID: f64 = 0.01;

/// The masks in a folder, each with the name of its organ, in the order of the names.
fn masks(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut files = contents(folder).map(|(files, _)| files).unwrap_or_default();
    files.retain(|file| {
        matches!(kind(file), Some(Kind::Volume | Kind::Picture))
            && !SCAN_NAMES.iter().any(|name| same_name(name, &stem(file)))
    });
    // If the masks say that they are, the rest are scans.
    if files.iter().filter(|file| without_mask_word(&stem(file)).is_some()).count() > 1 {
        files.retain(|file| is_mask(file));
    }
    let named =
        |file: PathBuf| (without_mask_word(&stem(&file)).map_or_else(|| stem(&file), str::to_owned), file);
    let mut masks = Vec::from_iter(files.into_iter().map(named));
    masks.sort();
    masks
}

/// The folder below a case's own, such as `segmentations/`, that holds its masks.
fn folder_below(case: &Path) -> Option<PathBuf> {
    let mut below = contents(case).ok()?.1;
    below.retain(|folder| is_mask(folder) && !masks(folder).is_empty());
    below.pop().filter(|_| below.is_empty())
}

/// The case in the folder `case`, whose masks are `shape`. Its image is the one other image there.
fn draft(case: &Path, shape: PathBuf) -> Draft {
    let own = masks(&shape);
    let mut images = images_in(case).unwrap_or_default();
    images.retain(|image| own.iter().all(|(_, mask)| mask != image) && *image != shape);
    let image = images.pop().filter(|_| images.is_empty()).map(Input::file);
    Draft { image, columns: [("id".to_owned(), stem(case))].into(), ..Draft::of(shape) }
}

/// The cases in `folders`, and the folders that hold none, if those are one a case with one mask an organ.
pub(super) fn cases(folders: &[PathBuf]) -> Option<(Vec<Draft>, Vec<PathBuf>)> {
    let below = Vec::from_iter(folders.iter().map(|case| folder_below(case)));
    let are_below = 2 * below.iter().flatten().count() > folders.len();
    let shapes = Vec::from_iter(folders.iter().zip(below).map(|(case, below)| match are_below {
        true => below,
        false => Some(case.clone()),
    }));
    let found = Vec::from_iter(shapes.iter().map(|shape| shape.as_deref().map(masks).unwrap_or_default()));
    let are_several = found.iter().any(|masks| masks.len() > 1);
    // Other folders of masks are as likely to be those of `train/` and `test/`.
    let is_said = shapes.iter().flatten().all(|shape| lower_name(shape) == MASKS_FOLDER);
    let is_sure = are_below && (is_said || !are_several);
    if !is_sure && !are_organs(&found) {
        return None;
    }
    let (mut drafts, mut empty) = (Vec::new(), Vec::new());
    for ((case, shape), mut masks) in folders.iter().zip(shapes).zip(found) {
        match shape.zip(masks.pop()) {
            // A lone file may hold several labels.
            Some((folder, (_, file))) => drafts.push(draft(case, if are_several { folder } else { file })),
            None => empty.push(case.clone()),
        }
    }
    Some((drafts, empty))
}

/// Whether the masks that lie directly in each folder are organs: their names repeat from folder to folder, and
/// differ by more than a number, as those of cases or of frames do not.
fn are_organs(folders: &[Vec<(String, PathBuf)>]) -> bool {
    let mut counts = BTreeMap::<&String, usize>::new();
    for masks in folders {
        // One mask that says so, among other files, is the case's only one.
        let said = masks.iter().filter(|(_, file)| is_mask(file)).count();
        if said == 1 && masks.len() > 1 {
            return false;
        }
        masks.iter().for_each(|(name, _)| *counts.entry(name).or_default() += 1);
    }
    let repeated = Vec::from_iter(counts.iter().filter(|(_, count)| **count > 1).map(|(name, _)| name));
    let words = BTreeSet::from_iter(repeated.iter().map(|name| name.replace(char::is_numeric, "")));
    words.len() > 1 && 2 * repeated.len() > counts.len()
}

/// The one case that `folder` is, if the organs that `options` ask for by name are files in it or just below.
pub(super) fn one_case(folder: &Path, options: &ReadOptions) -> Option<Draft> {
    let labels = options.labels.iter().chain(&options.usual.labels).filter_map(Label::name);
    let names = Vec::from_iter(labels.chain(options.usual.names.keys().map(String::as_str)));
    let first = names.first()?;
    let holds = |shape: &PathBuf| masks(shape).iter().any(|(name, _)| same_name(name, first));
    let shape = [folder.to_owned()].into_iter().chain(folder_below(folder)).find(holds)?;
    let is_below_its_case = lower_name(folder) == MASKS_FOLDER && parent(folder).is_dir();
    Some(draft(if is_below_its_case { parent(folder) } else { folder }, shape))
}

/// The masks that `input` stands for, if it is a folder of them.
pub(super) fn masks_in(input: &Input) -> Vec<(String, PathBuf)> {
    let is_sliced = |folder: &Path| lower_name(folder) != MASKS_FOLDER && stack::slices(folder).is_some();
    input
        .on_disk()
        .filter(|path| path.is_dir() && !is_series(path) && !is_sliced(path))
        .map(masks)
        .unwrap_or_default()
}

/// Makes each organ a part where none is picked, with the same number in every case.
pub(super) fn number_parts(entries: &mut [Entry]) {
    let is_open = |entry: &&mut Entry| entry.labels.is_empty() && entry.usual.labels.is_empty();
    let mut open =
        Vec::from_iter(entries.iter_mut().filter(is_open).map(|entry| (masks_in(&entry.shape), entry)));
    open.retain(|(masks, entry)| !masks.is_empty() && entry.usual.names.is_empty());
    let names =
        BTreeSet::from_iter(open.iter().flat_map(|(masks, _)| masks).map(|(name, _)| name.to_lowercase()));
    for (_, entry) in open {
        (entry.parts, entry.usual.names) = (true, names.iter().cloned().zip(1..).collect());
    }
}

/// The case's `masks` as one segmentation with a layer for each. Only those that it asks for by name are read.
pub(super) fn read(entry: &Entry, masks: Vec<(String, PathBuf)>) -> Result<Raster> {
    let asked = if entry.labels.is_empty() { &entry.usual.labels } else { &entry.labels };
    let absent =
        |label: &&Label| label.name().is_some() && !masks.iter().any(|(name, _)| label.is_called(name));
    let wanted = Vec::from_iter(asked.iter().filter(absent).cloned());
    let is_wanted = |name: &str| match asked.iter().all(|label| label.name().is_some()) && !asked.is_empty() {
        true => asked.iter().any(|label| label.is_called(name)),
        false => entry.usual.names.is_empty() || entry.usual.part(name).is_some(),
    };
    let mut all: Option<Raster> = None;
    for ((name, file), label) in masks.iter().zip(1..).filter(|((name, _), _)| is_wanted(name)) {
        let mut raster = read_file(file)?.into_image(file)?;
        let voxels = if raster.dimension() == 2 { binary::<2>(&raster) } else { binary::<3>(&raster) };
        let voxels = voxels.map_err(|error| error.in_file(file))?;
        let all = all.get_or_insert_with(|| Raster {
            layers: Vec::new(),
            ..Raster::new(raster.canvas, voxels.clone())
        });
        if !is_same_grid(all, &raster) {
            return Err(Error::Invalid(message!(
                format!("it is not on the grid of {}; convert it with ", all.segments[0].name),
                Setting::Like
            ))
            .in_file(file));
        }
        all.segments.push(Segment { name: name.clone(), label, layer: all.layers.len(), value: 1 });
        all.layers.push(voxels);
        raster.warnings.retain(|warning| !all.warnings.contains(warning));
        all.warnings.append(&mut raster.warnings);
    }
    all.ok_or_else(|| {
        let present = Vec::from_iter(masks.into_iter().map(|(name, _)| name));
        entry.context(match wanted.is_empty() {
            true => Error::invalid(format!("none of its masks is a part of the model: {}", some_of(present))),
            false => Error::MissingLabel { wanted, present },
        })
    })
}

/// 1 in the object of a mask, which may be empty.
fn binary<const D: usize>(raster: &Raster) -> Result<Voxels> {
    let mut values = memory::filled(0u8, raster.canvas.grid.count())?;
    mask_of::<D>(raster, &[], None)?.runs.iter().for_each(|run| values[run.start..run.end()].fill(1));
    Voxels::of_bytes(Number::U8, &values, false)
}

fn is_same_grid(a: &Raster, b: &Raster) -> bool {
    let (a, b) = (a.canvas.grid, b.canvas.grid);
    let ends = [0, a.size[0] - 1, a.size[0] * a.size[1] - 1, a.count() - 1];
    a.size == b.size
        && ends.iter().all(|&at| (a.position(at) - b.position(at)).norm() < SAME_GRID * a.spacing().min())
}

//! Finding the cases in a folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::manifest::is_manifest;
use super::{Channels, organs, planning, sequences, stacks};
use crate::io::Input;
use crate::io::formats::{Kind, dicom, kind, parse_file, readable, recognise, stem};
use crate::io::paths::{has_extension, lower_name, visible};
use crate::io::table::{Table, is_number, text};
use crate::words::some_of;
use crate::{Error, Progress, Result, Silent};

/// The folders of masks and of their images, in the plain layouts and in the Decathlon's.
const PAIRED: [[&str; 2]; 3] = [["labels", "images"], ["labelstr", "imagestr"], ["masks", "images"]];
/// In a case's own folder, these words tell the mask from the image.
const MASK_WORDS: [&str; 3] = ["seg", "label", "mask"];

/// A file with the first ending stands for no case if one with the second is beside it.
const TWINS: [(&str, &str); 6] = [
    (".img", ".hdr"),
    (".img.gz", ".hdr"),
    (".img.gz", ".hdr.gz"),
    ("_world.particles", "_local.particles"),
    (".world.particles", ".local.particles"),
    ("_wptsfeatures.particles", "_local.particles"),
];

/// The cases in `folder`, or in its `labels/`, or else in the folders just below it.
pub(super) fn cases(folder: &Path, table: Option<&Path>, progress: &dyn Progress) -> Result<Vec<Draft>> {
    let (mut files, mut folders) = contents(folder)?;
    let named = |name: &str| folders.iter().find(|folder| lower_name(folder) == name);
    // Without images, a `masks/` is as likely to be what the shapes beside it were made from.
    let mut layouts = PAIRED.iter().filter(|[a, b]| *a != "masks" || named(b).is_some());
    if let Some((labels, images)) = layouts.find_map(|[a, b]| Some((named(a)?, named(b)))) {
        let mut drafts = cases(labels, table, progress)?;
        if let Some(images) = images {
            let (files, folders) = contents(images)?;
            pair(&mut drafts, files.into_iter().chain(folders), progress);
        }
        let manifests: Vec<_> =
            files.iter().filter(|file| is_manifest(file)).map(|file| file.display()).collect();
        if !manifests.is_empty() {
            progress.remark(format!(
                "A manifest is used only if it is given as the data: {}.",
                some_of(manifests)
            ));
        }
        return Ok(drafts);
    }

    let table = table.and_then(|table| table.canonicalize().ok());
    files.retain(|file| table.is_none() || file.canonicalize().ok() != table);
    let mut shapes = shapes_beside_slices(folder, &files);
    if let ([only], true) = (&shapes[..], holds_series(folder)) {
        let only = only.file_name().unwrap_or_default().display();
        return Err(Error::file(
            folder,
            format!(
                "it holds both a DICOM series and {only}; give that file itself, or give the series a folder \
                 of its own"
            ),
        ));
    }
    let manifests: Vec<PathBuf> = shapes.extract_if(.., |file| is_manifest(file)).collect();
    if shapes.is_empty() && !manifests.is_empty() {
        let manifests = some_of(manifests.iter().map(|path| path.display()));
        return Err(Error::file(folder, format!("it holds no shapes itself; give a manifest: {manifests}")));
    }
    // One stray table does not hide the folders of cases beside it.
    let mut drafts: Vec<Draft> = shapes.iter().map(Draft::of).collect();
    if let Some(paired) = beside_their_images(&shapes) {
        let inputs = paired.iter().flat_map(|draft| draft.image.iter().chain([&draft.shape]));
        (shapes, drafts) = (inputs.flat_map(Input::paths).cloned().collect(), paired);
        shapes.sort();
    }
    if shapes.iter().all(|shape| is_drawn(shape)) && files.iter().any(|file| is_image(file)) {
        pair(&mut drafts, files.extract_if(.., |file| is_image(file)), progress);
    }
    if shapes.is_empty() || (shapes.len() == 1 && folders.len() > 1) {
        let (below, others) = in_case_folders(&folders, progress)?;
        if !below.is_empty() {
            (drafts, folders) = (below, others);
            shapes.clear();
        }
    }
    if drafts.is_empty() {
        return Err(Error::file(folder, format!("it holds no shapes; shapefit reads {}", readable())));
    }
    files.retain(|file| shapes.binary_search(file).is_err());
    if !files.is_empty() || !folders.is_empty() {
        let names =
            files.iter().chain(&folders).filter_map(|path| path.file_name()).map(|name| name.display());
        progress.remark(format!("Not read as cases: {}.", some_of(names)));
    }
    Ok(drafts)
}

/// The images in `folder`, or in its `images/`, or else those beside the masks in the folders just below it.
/// If they are for a model that `is_3d`, numbered pictures are slices.
pub(super) fn images(folder: &Path, model: Option<&Channels>, is_3d: bool) -> Result<Vec<Input>> {
    let (_, folders) = contents(folder)?;
    if let Some(below) = PAIRED.iter().find_map(|[_, name]| folders.iter().find(|f| lower_name(f) == *name)) {
        return images(below, model, is_3d);
    }
    let is_volume = |folder: &Path| is_3d && !is_series(folder) && stacks::may_be_stack(folder);
    if is_volume(folder) {
        return Ok(vec![folder.into()]);
    }
    let mut found = images_in(folder)?;
    found.extend(folders.iter().filter(|below| is_volume(below) && !is_mask(below)).cloned());
    let are_below = found.is_empty();
    if are_below {
        for below in &folders {
            let volumes = contents(below)?.1.into_iter().filter(|slices| is_volume(slices));
            found.extend(images_in(below)?.into_iter().chain(volumes).filter(|image| !is_mask(image)));
        }
    }
    match found.is_empty() {
        true => Err(Error::file(folder, "it holds no images")),
        false => Ok(sequences::join(found, model, are_below)),
    }
}

/// The image files in a folder, the series that its DICOM files make, and the series just below it.
pub(super) fn images_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut images, folders) = contents(folder)?;
    let slices = dicom::files(folder).unwrap_or_default();
    images.retain(|file| is_image(file) && kind(file) != Some(Kind::Dicom));
    if slices.len() > 1 && !dicom::are_separate(&slices) {
        // Pictures among slices are a viewer's thumbnails.
        images.retain(|file| kind(file) != Some(Kind::Picture) && !is_mask(file));
        images.push(folder.to_owned());
    } else {
        images.extend(slices.into_iter().filter(|file| dicom::is_scan(file)));
    }
    images.extend(folders.into_iter().filter(|below| is_series(below)));
    Ok(images)
}

/// Whether a folder is one DICOM image, rather than a set of shapes.
pub(super) fn is_series(folder: &Path) -> bool {
    let files = visible(folder).unwrap_or_default();
    let is_shape = |file: &PathBuf| match kind(file) {
        Some(Kind::Volume | Kind::Mesh) => true,
        other => other == Some(Kind::Picture) && is_mask(file),
    };
    files.iter().any(|file| dicom::is_scan(file)) && !files.iter().any(is_shape)
}

/// Whether several files in a folder are slices of one DICOM series, whatever else it holds.
fn holds_series(folder: &Path) -> bool {
    dicom::files(folder).is_ok_and(|slices| !dicom::are_separate(&slices))
}

/// The shapes among the `files` of a folder, of which the slices of a series are none.
fn shapes_beside_slices(folder: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    let has_series = files.iter().any(|file| kind(file) == Some(Kind::Dicom)) && holds_series(folder);
    let others = files.iter().filter(|file| !has_series || kind(file) != Some(Kind::Dicom));
    shapes_among(&Vec::from_iter(others.cloned()))
}

pub(super) fn is_mask(file: &Path) -> bool {
    MASK_WORDS.iter().any(|word| lower_name(file).contains(word)) || without_mask_word(&stem(file)).is_some()
}

/// A name that ends in a word such as `_mask` or `_gt`, without that.
pub(super) fn without_mask_word(name: &str) -> Option<&str> {
    let (rest, word) = name.rsplit_once(['_', '-', '.', ' '])?;
    let word = word.to_lowercase();
    (word == "gt" || MASK_WORDS.iter().any(|own| word.contains(own))).then_some(rest)
}

pub(super) fn is_image(file: &Path) -> bool {
    matches!(kind(file), Some(Kind::Volume | Kind::Dicom | Kind::Picture))
}

/// Whether a file is of points that are placed on a picture.
fn is_drawn(file: &Path) -> bool {
    has_extension(file, ".pts") || has_extension(file, ".tps")
}

/// The files of a known format, one for each image or shape, and the folders in `folder`.
pub(super) fn contents(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (folders, mut files): (Vec<_>, Vec<_>) = visible(folder)?.into_iter().partition(|path| path.is_dir());
    let names: HashSet<String> = files.iter().map(|file| lower_name(file)).collect();
    files.retain(|file| {
        let name = lower_name(file);
        let has_twin = |(own, other)| {
            name.strip_suffix(own).is_some_and(|stem| names.contains(&format!("{stem}{other}")))
        };
        recognise(file).is_some()
            && !TWINS.into_iter().any(has_twin)
            && !is_own_table(file)
            && (!name.ends_with(".txt") || has_points(file))
    });
    Ok((files, folders))
}

/// Whether a file is the table that a command leaves among the shapes that it writes.
pub(super) fn is_own_table(file: &Path) -> bool {
    let has_header = |bytes: &[u8]| Ok(bytes.starts_with(b"id,pc1") || bytes.starts_with(b"id,status,"));
    ["weights.csv", "scores.csv", "results.csv"].contains(&lower_name(file).as_str())
        && parse_file(file, has_header).unwrap_or(false)
}

/// Whether most of a text's lines have several numbers, as a README's do not.
fn has_points(file: &Path) -> bool {
    let check = |bytes: &[u8]| {
        let rows = Table::parse(&text(bytes)?)?.rows;
        let of_points = rows.iter().filter(|row| row.cells.iter().filter(|cell| is_number(cell)).count() > 1);
        Ok(2 * of_points.count() > rows.len())
    };
    // A file that is too large to tell stays a case, which fails in its turn.
    parse_file(file, check).unwrap_or_else(|error| error.is_out_of_memory())
}

/// The masks and meshes, or the point files if they are more: tables and previews lie among shapes.
/// Pictures are the images of points that were placed on them, and the textures of meshes.
fn shapes_among(files: &[PathBuf]) -> Vec<PathBuf> {
    let (points, mut solids): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|file| kind(file) == Some(Kind::Points));
    let has_meshes = solids.iter().any(|file| kind(file) == Some(Kind::Mesh));
    if !has_meshes && points.iter().any(|file| is_drawn(file)) {
        return points.into_iter().filter(|file| is_drawn(file)).collect();
    }
    solids.retain(|file| !(has_meshes && kind(file) == Some(Kind::Picture)));
    if points.len() > solids.len() { points } else { solids }
}

/// The cases in `folders` that are one a case or one a subject, and those of the folders that hold none.
fn in_case_folders(folders: &[PathBuf], progress: &dyn Progress) -> Result<(Vec<Draft>, Vec<PathBuf>)> {
    if let Some(found) = stacks::cases(folders) {
        progress.remark("The numbered pictures in each folder are taken for the slices of a volume (to take each as a case, list them in a manifest).");
        return Ok(found);
    }
    let mut below = Error::gather(folders.iter().map(|folder| in_case_folder(folder)))?;
    sequences::keep_only_sequences(below.iter_mut().flatten());
    let are_paired = below.iter().flatten().any(|draft| draft.image.is_some());
    if let Some(found) = (!are_paired).then(|| organs::cases(folders)).flatten() {
        return Ok(found);
    }
    let most = below.iter().map(Vec::len).max().unwrap_or(0);
    if are_paired && most > 1 {
        let names =
            Vec::from_iter(below.iter().flatten().map(|draft| stem(&draft.shape.path).to_lowercase()));
        let names_repeat = HashSet::<&String>::from_iter(&names).len() < names.len();
        // A few folders of many cases are groups, and many folders of a few are subjects.
        let are_subjects = most <= below.iter().filter(|drafts| !drafts.is_empty()).count();
        for (folder, drafts) in folders.iter().zip(&mut below) {
            for draft in drafts {
                let id = format!("{}_{}", stem(folder), stem(&draft.shape.path));
                draft.columns.extend(names_repeat.then(|| ("id".to_owned(), id)));
                draft.implied.extend(are_subjects.then(|| ("subject".to_owned(), stem(folder))));
            }
        }
        if are_subjects {
            progress.remark(
                "The masks in one folder are taken to be of one subject (a `subject` column overrules this).",
            );
        }
    }
    let empty = folders.iter().zip(&below).filter(|(_, drafts)| drafts.is_empty());
    let empty = empty.map(|(folder, _)| folder.clone()).collect();
    Ok((below.into_iter().flatten().collect(), empty))
}

/// The masks among `files`, each with its image, if they are named as those are with a word such as `_gt` added.
fn beside_their_images(files: &[PathBuf]) -> Option<Vec<Draft>> {
    let (masks, images): (Vec<_>, Vec<_>) =
        files.iter().filter(|file| is_image(file)).partition(|file| without_mask_word(&stem(file)).is_some());
    let mut drafts = Vec::from_iter(masks.into_iter().map(Draft::of));
    pair(&mut drafts, images.into_iter().cloned(), &Silent);
    // Some scans may have no mask, as a whole cine series beside its frames.
    let paired = drafts.iter().flat_map(|draft| &draft.image).flat_map(Input::paths).count();
    (paired > 0 && 4 * paired >= files.len()).then_some(drafts)
}

/// The mask in one case's folder, with its image. A folder with no such pair gives all its shapes.
fn in_case_folder(folder: &Path) -> Result<Vec<Draft>> {
    if let Some(only) = planning::patient(folder)? {
        return Ok(vec![only]);
    }
    if is_series(folder) {
        return Ok(vec![Draft::of(folder)]);
    }
    let (files, below) = contents(folder)?;
    let shapes = shapes_beside_slices(folder, &files);
    if let Some(frames) = beside_their_images(&shapes) {
        return Ok(frames);
    }
    let masks: Vec<_> = shapes.iter().filter(|file| is_mask(file)).collect();
    let shape = match (&masks[..], &shapes[..]) {
        (&[shape], _) => shape,
        (_, [shape]) if is_drawn(shape) || holds_series(folder) => shape,
        _ => return Ok(shapes.iter().map(Draft::of).collect()),
    };
    let mut images = images_in(folder)?;
    images.retain(|image| image != shape);
    if images.is_empty() && kind(shape) != Some(Kind::Picture) {
        images.extend(below.into_iter().filter(|slices| !is_mask(slices) && stacks::is_stack(slices)));
    }
    let image = if let [only] = &images[..] { Some(only.into()) } else { sequences::of_sequences(&images) };
    Ok(vec![Draft { image, ..Draft::of(shape) }])
}

/// Gives each mask the image of the same name, whose channels may add nnU-Net's `_0000` or a sequence's name.
/// A mask's name may also end in a word such as `_mask`.
fn pair(drafts: &mut [Draft], images: impl Iterator<Item = PathBuf>, progress: &dyn Progress) {
    let stem = |path: &Path| stem(path).to_lowercase();
    let files = Vec::from_iter(images);
    let channels = sequences::sequences_by_case(&files).into_iter().chain(sequences::numbered_images(&files));
    let images: HashMap<String, Input> =
        channels.chain(files.iter().map(|file| (stem(file), file.into()))).collect();
    for draft in drafts.iter_mut() {
        let name = stem(&draft.shape.path);
        draft.image = images.get(&name).or_else(|| images.get(without_mask_word(&name)?)).cloned();
    }
    sequences::keep_only_sequences(drafts.iter_mut());
    let alone: Vec<_> = drafts
        .iter()
        .filter(|d| d.image.is_none() && !has_extension(&d.shape.path, ".tps"))
        .map(|d| &d.shape)
        .collect();
    if !alone.is_empty() {
        progress.remark(format!("No image has the name of {}.", some_of(alone)));
    }
}

/// The files of the `labels/` that goes with `images`, if that is the `images/` of a data set.
pub(super) fn labels_beside(images: &Path) -> Vec<PathBuf> {
    let inside = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let images = Path::new(".").join(images).canonicalize().unwrap_or_default();
    let labels = Vec::from_iter(PAIRED.iter().filter(|[_, name]| lower_name(&images) == *name));
    if labels.is_empty() {
        return Vec::new();
    }
    inside(&images.join(".."))
        .filter(|folder| labels.iter().any(|[name, _]| lower_name(folder) == *name))
        .flat_map(|folder| inside(&folder))
        .collect()
}

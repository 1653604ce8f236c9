//! Which files are the channels of one image: nnU-Net's `_0000` and `_0001`, or a file for each sequence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Channels;
use super::channels::MOST_CHANNELS;
use super::draft::Draft;
use super::folder::{images_in, is_image};
use crate::Error;
use crate::io::Input;
use crate::io::formats::stem;
use crate::io::paths::{locate, lower_name, parent};
use crate::io::table::{Columns, is_missing};

const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];
/// A name that starts so counts images, and is no sequence's.
const COUNTING_WORDS: [&str; 6] = ["frame", "slice", "visit", "time", "img", "image"];
/// A manifest's column for a channel starts with this.
const COLUMN: &str = "image_";

/// The case and the channel in a name of nnU-Net's, such as `case_0001`.
fn numbered(name: &str) -> Option<(&str, usize)> {
    let (case, digits) = name.rsplit_once('_')?;
    let number = digits.parse().ok().filter(|_| digits.len() == 4)?;
    (number < MOST_CHANNELS).then_some((case, number))
}

/// The image of a `case` from its numbered files. A number that is left out fails when it is read.
fn of_numbered(case: &str, mut files: BTreeMap<usize, PathBuf>) -> Input {
    let (&last, any) = files.last_key_value().expect("a case has a file");
    let folder = parent(any).to_owned();
    let channel = |number: usize| {
        let absent = || {
            let path = folder.join(format!("{case}_{number:04}"));
            Input::memory(&path.to_string_lossy(), || {
                Err(Error::invalid("the file of this channel is missing"))
            })
        };
        files.remove(&number).map_or_else(absent, Input::file)
    };
    Input::of_channels((0..=last).map(channel).map(|file| (String::new(), file)).collect()).called(case)
}

/// The images that the files among `images` with nnU-Net's numbers make, by the case's name in lower case.
pub(super) fn numbered_images(images: &[PathBuf]) -> BTreeMap<String, Input> {
    let mut cases = BTreeMap::<String, (String, BTreeMap<usize, PathBuf>)>::new();
    for image in images {
        if let Some((case, number)) = numbered(&stem(image)) {
            let (_, files) = cases.entry(case.to_lowercase()).or_insert((case.to_owned(), BTreeMap::new()));
            files.insert(number, image.clone());
        }
    }
    let image = |(case, mut files): (String, BTreeMap<usize, PathBuf>)| match files.len() {
        1 if files.contains_key(&0) => files.remove(&0).map(Input::file),
        _ => Some(of_numbered(&case, files)),
    };
    cases.into_iter().filter_map(|(key, case)| Some((key, image(case)?))).collect()
}

fn is_sequence(name: &str) -> bool {
    name.contains(char::is_alphabetic) && !COUNTING_WORDS.iter().any(|word| name.starts_with(word))
}

/// The image whose channels are `files`, each named by what its name does not share with the others'.
pub(super) fn of_sequences(files: &[PathBuf]) -> Option<Input> {
    let numbered = numbered_images(files);
    if let Some(only) = numbered.into_values().find(|image| image.channels().len() >= files.len()) {
        return Some(only);
    }
    let stems = Vec::from_iter(files.iter().map(|file| stem(file).to_lowercase()));
    let first = stems.first().filter(|_| (2..=MOST_CHANNELS).contains(&files.len()))?;
    let cuts = first.rmatch_indices(SEPARATORS).map(|(at, _)| at + 1);
    let shared = cuts.into_iter().find(|&at| stems.iter().all(|own| own.starts_with(&first[..at])));
    let names = Vec::from_iter(stems.iter().map(|own| own[shared.unwrap_or(0)..].to_owned()));
    let are_named =
        BTreeSet::from_iter(&names).len() == names.len() && names.iter().all(|name| is_sequence(name));
    are_named.then(|| Input::of_channels(names.into_iter().zip(files.iter().map(Input::file)).collect()))
}

/// The sequences among `images` by the case that they are of, as `case_t1` and `case_t2` are of `case`.
pub(super) fn sequences_by_case(images: &[PathBuf]) -> BTreeMap<String, Input> {
    let mut cases = BTreeMap::<String, Vec<(String, Input)>>::new();
    for image in images {
        let name = stem(image).to_lowercase();
        if let Some((case, sequence)) = name.rsplit_once(SEPARATORS).filter(|(_, last)| is_sequence(last)) {
            cases.entry(case.to_owned()).or_default().push((sequence.to_owned(), image.into()));
        }
    }
    if cases.values().all(|files| files.len() == 1) {
        cases.clear();
    }
    cases.into_iter().map(|(case, files)| (case, Input::of_channels(files))).collect()
}

fn names(image: &Input) -> Vec<&String> {
    image.channels().iter().map(|(name, _)| name).collect()
}

/// Whether the names of the channels recur from image to image, as those of sequences do and those of dates do not.
fn names_recur<'a>(images: impl Iterator<Item = &'a Input>) -> bool {
    let all = Vec::from_iter(images.map(names).filter(|names| !names.is_empty()));
    let is_shared = |name: &&String| 2 * all.iter().filter(|names| names.contains(name)).count() > all.len();
    all.iter().all(|names| names.iter().any(is_shared))
}

/// Takes their images from cases whose folders hold several, unless those are sequences.
pub(super) fn keep_only_sequences<'a>(drafts: impl Iterator<Item = &'a mut Draft>) {
    let drafts = Vec::from_iter(drafts);
    if !names_recur(drafts.iter().filter_map(|draft| draft.image.as_ref())) {
        drafts.into_iter().for_each(|draft| _ = draft.image.take_if(|image| !image.channels().is_empty()));
    }
}

/// Whether a manifest's column gives the file of a channel.
pub(super) fn is_channel_column(name: &str, cell: &str, folder: &Path) -> bool {
    name.starts_with(COLUMN)
        && !is_missing(cell)
        && (is_image(cell.as_ref()) || locate(cell, folder).is_dir())
}

/// The image that a row gives by columns such as `image_t1` and `image_t2`, which are taken out of it.
pub(super) fn take_columns(columns: &mut Columns, folder: &Path) -> Option<Input> {
    let cells = columns.extract_if(.., |name, cell| is_channel_column(name, cell, folder));
    let files = Vec::from_iter(
        cells.map(|(name, cell)| (name[COLUMN.len()..].to_owned(), Input::file(locate(&cell, folder)))),
    );
    (!files.is_empty()).then(|| {
        let first = stem(&files[0].1.path);
        let case = case_of(&first, &files[0].0).filter(|case| !case.is_empty()).unwrap_or(&first).to_owned();
        Input::of_channels(files).called(&case)
    })
}

/// What comes before a `sequence` at the end of a `name`, if that is how it ends.
fn case_of<'a>(name: &'a str, sequence: &str) -> Option<&'a str> {
    let (case, end) = name.split_at_checked(name.len().checked_sub(sequence.len())?)?;
    let case = if case.is_empty() { case } else { case.strip_suffix(SEPARATORS)? };
    end.eq_ignore_ascii_case(sequence).then_some(case)
}

/// The images that `files` make, in their order. Files that are channels of one image are joined, as far as the
/// channels of the `model` or else the files' names show it. With `are_in_case_folders`, a folder is one case's.
pub(super) fn join(files: Vec<PathBuf>, model: Option<&Channels>, are_in_case_folders: bool) -> Vec<Input> {
    let folders = files.chunk_by(|a, b| parent(a) == parent(b));
    let joined = Vec::from_iter(folders.flat_map(|files| in_folder(files, model, are_in_case_folders)));
    match model.is_none() && !names_recur(joined.iter()) {
        true => files.into_iter().map(Input::file).collect(),
        false => joined,
    }
}

fn in_folder(files: &[PathBuf], model: Option<&Channels>, is_one_case: bool) -> Vec<Input> {
    let folder = parent(&files[0]);
    let are_several = model.is_some_and(|model| model.count > 1 && !model.is_colour());
    let mut cases = numbered_images(files);
    // Elsewhere the numbers may as well count cases or frames.
    let is_nnunet = ["imagestr", "imagests"].contains(&lower_name(folder).as_str());
    if !(are_several || is_nnunet) || cases.values().all(|image| image.channels().is_empty()) {
        cases.clear();
    }
    if !cases.is_empty() {
        let others = files.iter().filter(|file| numbered(&stem(file)).is_none()).map(Input::file);
        let named = |image: Input| match numbered(&stem(&image.path)) {
            Some((case, _)) => image.clone().called(case),
            None => image,
        };
        return cases.into_values().map(named).chain(others).collect();
    }
    let by_names =
        model.filter(|_| are_several).map(|model| by_names(files, &model.names)).unwrap_or_default();
    if !by_names.is_empty() {
        return by_names;
    }
    let whole = (is_one_case && (are_several || model.is_none())).then(|| of_sequences(files)).flatten();
    whole.map_or_else(|| files.iter().map(Input::file).collect(), |image| vec![image.called(&stem(folder))])
}

/// The images among `files` whose sequences have these `names`. A case's other sequences are passed over.
fn by_names(files: &[PathBuf], names: &[String]) -> Vec<Input> {
    let (mut cases, mut others) = (BTreeMap::<String, Vec<(String, Input)>>::new(), Vec::new());
    for file in files {
        let own = stem(file);
        let found = names.iter().filter_map(|name| Some((case_of(&own, name)?, name)));
        match found.max_by_key(|(_, name)| name.len()) {
            Some((case, name)) => cases.entry(case.to_owned()).or_default().push((name.clone(), file.into())),
            None => others.push(file),
        }
    }
    if cases.is_empty() {
        return Vec::new();
    }
    let is_of = |file: &Path, case: &String| {
        case.is_empty() || stem(file).strip_prefix(case).is_some_and(|rest| rest.starts_with(SEPARATORS))
    };
    others.retain(|file| !cases.keys().any(|case| is_of(file, case)));
    let image = |(case, channels): (String, Vec<(String, Input)>)| {
        let name = if case.is_empty() { stem(parent(&files[0])) } else { case };
        Input::of_channels(channels).called(&name)
    };
    cases.into_iter().map(image).chain(others.into_iter().map(Input::file)).collect()
}

/// The image that `file` is a channel of, with the others from beside it, if the `model` has several.
pub(super) fn with_siblings(file: &Path, model: Option<&Channels>) -> Input {
    let whole = model.filter(|model| model.count > 1 && !model.is_colour()).and_then(|_| {
        let folder = if parent(file).as_os_str().is_empty() { Path::new(".") } else { parent(file) };
        let mut images = join(images_in(folder).ok()?, model, false).into_iter();
        images.find(|image| image.channels().iter().any(|(_, own)| own.path.file_name() == file.file_name()))
    });
    whole.unwrap_or_else(|| file.into())
}

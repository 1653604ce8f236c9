//! From a folder, a manifest or files to a list of named cases.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::manifest::{is_manifest, is_table, join, manifest};
use super::specimens::{expand, specimens};
use super::{Entry, ReadOptions, folder, frames, organs, planning, sequences, shapeworks};
use crate::io::Input;
use crate::io::formats::parse_file;
use crate::io::limits::CASES;
use crate::io::paths::{locate, parent};
use crate::io::table::column_name;
use crate::words::caseless;
use crate::{Error, Finding, Progress, Result, Setting, message, some_of};

/// The cases of a data set, listed and named but not yet read.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The cases, in the order of the manifest or of the files' names.
    pub entries: Vec<Entry>,
    /// The options that they were listed with. Those about the whole set apply when it is read.
    pub options: ReadOptions,
    /// The folders and files that they were found in.
    pub sources: Vec<PathBuf>,
    /// The files in those of their shapes that are folders of one mask an organ, or of one file a domain.
    masks: Vec<PathBuf>,
}

impl Listing {
    /// Lists the cases in `sources`: each a folder, a manifest, a ShapeWorks project, a file of many specimens or
    /// one shape.
    ///
    /// Fails if a column holds a value that it cannot, or if two cases have one id, ignoring case.
    pub fn new(sources: &[impl AsRef<Path>], options: &ReadOptions, progress: &dyn Progress) -> Result<Self> {
        let mut domains = Vec::new();
        let gaps = options.gaps || options.missing.is_some();
        let mut listing = Self::of(sources, options, progress, |source| match source.is_dir() {
            false if shapeworks::is_project(source) => {
                let (drafts, files) = shapeworks::cases(source, options, progress)?;
                domains.extend(files);
                Ok(drafts)
            }
            true if let Some(only) = planning::case(source)? => Ok(vec![only]),
            true if folder::is_series(source) => Ok(vec![Draft::of(source)]),
            true => {
                let drafts = match organs::one_case(source, options) {
                    Some(only) => vec![only],
                    None => folder::cases(source, options.table.as_deref(), progress)?,
                };
                expand(drafts, gaps, progress)
            }
            false if is_manifest(source) => manifest(source, "shape"),
            false => specimens(source, gaps, sources.len() == 1, progress),
        })?;
        listing.masks.append(&mut domains);
        Ok(listing)
    }

    /// Lists the images in `sources`: each a folder, a manifest with an `image` column, or one image.
    ///
    /// Each image is also its entry's `shape`, so that it gives the default id and is named in errors.
    pub fn of_images(
        sources: &[impl AsRef<Path>],
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let of_image = |image: Input| Draft { image: Some(image.clone()), ..Draft::of(image) };
        let (mut shapes, model) = (Vec::new(), options.channels.as_ref());
        let is_3d = options.reference.as_ref().is_some_and(|model| model.dimension == 3);
        let mut joined = BTreeSet::new();
        let mut listing = Self::of(sources, options, progress, |source| match source.is_dir() {
            true => Ok(folder::images(source, model, is_3d)?.into_iter().map(of_image).collect()),
            false if is_table(source) => manifest(source, "image").inspect(|drafts| {
                let cells = drafts.iter().filter_map(|draft| draft.columns.get("shape"));
                shapes.extend(cells.map(|cell| locate(cell, parent(source))));
            }),
            false => {
                let image = sequences::with_siblings(source, model);
                let is_new = image.channels().is_empty() || joined.insert(image.path.clone());
                Ok(Vec::from_iter(is_new.then(|| of_image(image))))
            }
        })?;
        // A data set's shapes are not read, but no output may replace them either.
        let folders: BTreeSet<&Path> =
            listing.entries.iter().map(|entry| parent(&entry.shape.path)).collect();
        shapes.extend(folders.into_iter().flat_map(folder::labels_beside));
        listing.sources.append(&mut shapes);
        Ok(listing)
    }

    fn of(
        sources: &[impl AsRef<Path>],
        options: &ReadOptions,
        progress: &dyn Progress,
        find: impl FnMut(&Path) -> Result<Vec<Draft>>,
    ) -> Result<Self> {
        let sources: Vec<PathBuf> = sources.iter().map(|source| source.as_ref().to_owned()).collect();
        let found = sources.iter().map(PathBuf::as_path).map(find);
        Self::of_drafts(Error::gather(found)?.into_iter().flatten().collect(), sources, options, progress)
    }

    pub(super) fn of_drafts(
        mut drafts: Vec<Draft>,
        sources: Vec<PathBuf>,
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let first = sources.first().map_or(Path::new("the data"), PathBuf::as_path);
        CASES.check(drafts.len()).map_err(|error| error.in_file(first))?;
        let ids = ids(&drafts)?;
        if let Some(table) = &options.table {
            parse_file(table, |bytes| join(bytes, parent(table), &mut drafts, &ids, progress))?;
        }
        options.subject.iter().try_for_each(|column| take_subjects(&mut drafts, &ids, column))?;
        let entries = drafts.into_iter().zip(ids).map(|(draft, id)| draft.finish(id, options));
        let entries = Error::gather(entries).map_err(|error| match (&sources[..], &options.table) {
            ([source], None) => error.in_file(source),
            _ => error,
        })?;
        let mut entries = frames::expand(entries, options.frames, progress);
        CASES.check(entries.len()).map_err(|error| error.in_file(first))?;
        organs::number_parts(&mut entries);
        let masks =
            entries.iter().flat_map(|entry| organs::masks_in(&entry.shape)).map(|(_, file)| file).collect();
        Ok(Self { entries, options: options.clone(), sources, masks })
    }

    /// The cases that are not marked `partial`. The others are noted. Fails if there are none.
    pub fn whole(&self, progress: &dyn Progress) -> Result<Vec<&Entry>> {
        let (partial, whole): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| entry.partial);
        if whole.is_empty() {
            return Err(Error::invalid("there is no case that is not marked `partial`"));
        }
        if !partial.is_empty() {
            progress.note(&Finding::Partial.about(partial.iter().map(|entry| &entry.id)));
        }
        Ok(whole)
    }

    /// The cases that are marked `partial`.
    pub fn partial(&self) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| entry.partial).collect()
    }

    /// Every file that the data set names, so that no output replaces one.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let of_cases = self
            .entries
            .iter()
            .flat_map(|e| [Some(&e.shape), e.image.as_ref(), e.landmarks.as_ref(), e.start.as_ref()]);
        let others =
            self.sources.iter().chain(&self.masks).chain(&self.options.table).chain(&self.options.template);
        others.chain(self.options.point_tables.files()).chain(of_cases.flatten().flat_map(Input::paths))
    }
}

/// Makes `column` the cases' `subject`.
fn take_subjects(drafts: &mut [Draft], ids: &[String], column: &str) -> Result<()> {
    let name = column_name(column);
    if name != "id" && !drafts.iter().any(|draft| draft.columns.contains_key(&name)) {
        let known: BTreeSet<&String> = drafts.iter().flat_map(|draft| draft.columns.keys()).collect();
        let known = if known.is_empty() {
            "there are none".to_owned()
        } else {
            format!("they have {}", some_of(known))
        };
        return Err(Error::Invalid(message!(
            Setting::Subject.to(column),
            " is no column of the cases; {known}"
        )));
    }
    for (Draft { columns, .. }, id) in drafts.iter_mut().zip(ids) {
        let subject = if name == "id" { Some(id) } else { columns.get(&name) };
        columns.insert("subject".into(), subject.cloned().unwrap_or_default());
    }
    Ok(())
}

/// Each case's id: the one given, or its file's name, or its folder's name where files' names repeat.
fn ids(drafts: &[Draft]) -> Result<Vec<String>> {
    let mut folders: HashMap<String, Vec<&Path>> = HashMap::new();
    for draft in drafts.iter().filter(|draft| !draft.columns.contains_key("id")) {
        folders.entry(draft.shape.name().to_lowercase()).or_default().push(parent(&draft.shape.path));
    }
    let id = |draft: &Draft| {
        let (stem, folder) = (draft.shape.name(), parent(&draft.shape.path));
        let repeats = folders[&stem.to_lowercase()].iter().any(|other| *other != folder);
        folder.file_name().filter(|_| repeats).map_or(stem, |name| name.display().to_string())
    };
    let ids: Vec<String> =
        drafts.iter().map(|draft| draft.columns.get("id").cloned().unwrap_or_else(|| id(draft))).collect();

    let mut first = HashMap::new();
    let checks = ids.iter().zip(drafts).map(|(id, draft)| match first.insert(caseless(id), &draft.shape.path) {
        None => Ok(()),
        Some(other) => Err(Error::invalid(format!(
            "{} and {} both have the id \"{id}\", ignoring case; give each its own in a manifest's `id` column",
            other.display(),
            draft.shape
        ))),
    });
    Error::gather(checks)?;
    Ok(ids)
}

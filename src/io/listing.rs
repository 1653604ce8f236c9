//! From a folder, a manifest or files to a list of named cases.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::entry::{Draft, flag, locate};
use super::formats::{Kind, in_file, kind, parse_file, read_with_gaps, stem};
use super::limits::CASES;
use super::table::{Table, text};
use super::{Content, Entry, ReadOptions, Specimen, folder};
use crate::words::{counted, some_of};
use crate::{Error, Progress, Result};

/// The cases of a data set, listed and named but not yet read.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The cases, in the order of the manifest or of the files' names.
    pub entries: Vec<Entry>,
    /// The options that they were listed with. Those about the whole set apply when it is read.
    pub options: ReadOptions,
    /// The folders and files that they were found in.
    pub sources: Vec<PathBuf>,
}

impl Listing {
    /// Lists the cases in `sources`: each a folder, a manifest, a file of many specimens or one shape.
    ///
    /// Fails if a column holds a value that it cannot, or if two cases have one id, ignoring case.
    pub fn new(sources: &[impl AsRef<Path>], options: &ReadOptions, progress: &dyn Progress) -> Result<Self> {
        Self::of(sources, options, progress, |source| match source.is_dir() {
            true if folder::is_series(source) => Ok(vec![Draft::of(source)]),
            true => {
                Ok(expand(folder::cases(source, options.table.as_deref(), progress)?, options.gaps, progress))
            }
            false if is_manifest(source) => manifest(source, "shape"),
            false => Ok(specimens(source, options.gaps, progress)),
        })
    }

    /// Lists the images in `sources`: each a folder, a manifest with an `image` column, or one image.
    ///
    /// Each image is also its entry's `shape`, so that it gives the default id and takes the blame.
    pub fn of_images(
        sources: &[impl AsRef<Path>],
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let of_image = |image: PathBuf| Draft { image: Some(image.clone()), ..Draft::of(image) };
        let mut shapes = Vec::new();
        let mut listing = Self::of(sources, options, progress, |source| match source.is_dir() {
            true => Ok(folder::images(source)?.into_iter().map(of_image).collect()),
            false if is_table(source) => manifest(source, "image").inspect(|drafts| {
                let cells = drafts.iter().filter_map(|draft| draft.columns.get("shape"));
                shapes.extend(cells.map(|cell| locate(cell, parent(source))));
            }),
            false => Ok(vec![of_image(source.to_owned())]),
        })?;
        // A data set's shapes are not read, but no output may replace them either.
        let folders: std::collections::BTreeSet<&Path> =
            listing.entries.iter().map(|entry| parent(&entry.shape)).collect();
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
        CASES.check(drafts.len()).map_err(|error| in_file(first, error))?;
        let ids = ids(&drafts)?;
        if let Some(table) = &options.table {
            parse_file(table, |bytes| join(bytes, parent(table), &mut drafts, &ids, progress))?;
        }
        let entries = drafts.into_iter().zip(ids).map(|(draft, id)| draft.finish(id, options));
        let entries = Error::gather(entries).map_err(|error| match (&sources[..], &options.table) {
            ([source], None) => in_file(source, error),
            _ => error,
        })?;
        Ok(Self { entries, options: options.clone(), sources })
    }

    /// The cases that are not marked `partial`. The others are noted. Fails if there are none.
    pub fn whole(&self, progress: &dyn Progress) -> Result<Vec<&Entry>> {
        let (partial, whole): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| entry.partial);
        if whole.is_empty() {
            return Err(Error::invalid("there is no case that is not marked `partial`"));
        }
        if !partial.is_empty() {
            let (count, ids) =
                (counted(partial.len(), "case", "cases"), some_of(partial.iter().map(|e| &e.id)));
            progress.note(&format!("Left out {count} marked `partial`: {ids}."));
        }
        Ok(whole)
    }

    /// The cases that are marked `partial`.
    pub fn partial(&self) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| entry.partial).collect()
    }

    /// Every file that the data set names, so that no output replaces one.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let of_cases =
            self.entries.iter().flat_map(|e| [Some(&e.shape), e.image.as_ref(), e.landmarks.as_ref()]);
        self.sources.iter().chain(&self.options.table).chain(of_cases.flatten())
    }
}

fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

fn is_table(path: &Path) -> bool {
    path.extension().is_some_and(|e| ["csv", "tsv", "txt"].iter().any(|t| e.eq_ignore_ascii_case(t)))
}

/// Whether a file is a table with a `shape` column, and not one of points.
pub(super) fn is_manifest(path: &Path) -> bool {
    let check = |bytes: &[u8]| {
        let mut table = Table::parse(&text(bytes)?);
        // A fault in the header or below it is for the manifest's reader to report.
        Ok(table.find_header(&["shape"]).unwrap_or(true)
            && table.column("x").and(table.column("y")).is_none())
    };
    is_table(path) && parse_file(path, check).unwrap_or(false)
}

/// The cases of a manifest, each the file in its `key` column.
fn manifest(path: &Path, key: &str) -> Result<Vec<Draft>> {
    parse_file(path, |bytes| rows(bytes, key, parent(path)))
}

fn rows(bytes: &[u8], key: &str, folder: &Path) -> Result<Vec<Draft>> {
    let mut table = Table::parse(&text(bytes)?);
    if !table.find_header(&[key])? {
        return Err(Error::invalid(format!("it has no `{key}` column")));
    }
    if table.rows.is_empty() {
        return Err(Error::invalid("it lists no cases"));
    }
    Error::gather(table.rows.iter().map(|row| {
        let columns = table.columns(row);
        let file =
            columns.get(key).ok_or_else(|| Error::invalid(format!("line {} has no {key}", row.line)))?;
        let mut draft = Draft::of(locate(file, folder));
        draft.add(columns, folder);
        Ok(draft)
    }))
}

/// The cases in one file. If it cannot be read it stays one case, which fails in its turn.
fn specimens(path: &Path, gaps: bool, progress: &dyn Progress) -> Vec<Draft> {
    let may_stay = |specimen: &Specimen| {
        gaps || specimen.points.iter().all(|point| point.sum().is_finite())
            || specimen.columns.get("partial").and_then(|cell| flag(cell)) == Some(true)
    };
    let mut specimens = match (kind(path) == Some(Kind::Points)).then(|| read_with_gaps(path)) {
        Some(Ok(Content::Points(specimens))) if specimens.iter().all(may_stay) => specimens,
        _ => return vec![Draft::of(path)],
    };
    let images = pictures(&mut specimens, path, progress);
    if let [_] = specimens[..] {
        return vec![Draft { image: images.into_iter().next(), ..Draft::of(path) }];
    }
    let drafts = specimens.into_iter().enumerate().map(|(at, mut specimen)| {
        let mut draft = Draft { image: images.get(at).cloned(), ..Draft::of(path) };
        draft.add(std::mem::take(&mut specimen.columns), parent(path));
        Draft { specimen: Some(specimen), ..draft }
    });
    drafts.collect()
}

/// Takes out the images that a TPS file names. They are used if all are found: where it says, or beside it.
/// Such files are mostly passed on without them.
fn pictures(specimens: &mut [Specimen], path: &Path, progress: &dyn Progress) -> Vec<PathBuf> {
    if !folder::has_extension(path, ".tps") {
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
        progress.note(&format!(
            "Only {found} of the {all} specimens in {path} have their image, so none is used."
        ));
    }
    if found.len() == specimens.len() { found } else { Vec::new() }
}

/// Replaces the TPS files in a folder by their specimens. Each file counts its own from zero, so among
/// several an id starts with its file's name.
fn expand(drafts: Vec<Draft>, gaps: bool, progress: &dyn Progress) -> Vec<Draft> {
    let are_several = drafts.len() > 1;
    let expand = |draft: Draft| {
        if !folder::has_extension(&draft.shape, ".tps") {
            return vec![draft];
        }
        let mut all = specimens(&draft.shape, gaps, progress);
        for id in all.iter_mut().filter_map(|one| one.columns.get_mut("id")).filter(|_| are_several) {
            *id = format!("{}_{id}", stem(&draft.shape));
        }
        if let [only] = &mut all[..] {
            only.image = only.image.take().or(draft.image);
        }
        all
    };
    drafts.into_iter().flat_map(expand).collect()
}

/// Each case's id: the one given, or its file's name, or its folder's name where files' names repeat.
fn ids(drafts: &[Draft]) -> Result<Vec<String>> {
    let mut folders: HashMap<String, Vec<&Path>> = HashMap::new();
    for draft in drafts.iter().filter(|draft| !draft.columns.contains_key("id")) {
        folders.entry(stem(&draft.shape).to_lowercase()).or_default().push(parent(&draft.shape));
    }
    let id = |draft: &Draft| {
        let (stem, folder) = (stem(&draft.shape), parent(&draft.shape));
        let repeats = folders[&stem.to_lowercase()].iter().any(|other| *other != folder);
        folder.file_name().filter(|_| repeats).map_or(stem, |name| name.display().to_string())
    };
    let ids: Vec<String> =
        drafts.iter().map(|draft| draft.columns.get("id").cloned().unwrap_or_else(|| id(draft))).collect();

    let mut first = HashMap::new();
    let checks = ids.iter().zip(drafts).map(|(id, draft)| match first.insert(id.to_lowercase(), &draft.shape) {
        None => Ok(()),
        Some(other) => Err(Error::invalid(format!(
            "{} and {} both have the id \"{id}\", ignoring case; give each its own in a manifest's `id` column",
            other.display(),
            draft.shape.display()
        ))),
    });
    Error::gather(checks)?;
    Ok(ids)
}

/// Adds the columns of a table to the cases with the same `id`.
fn join(
    bytes: &[u8],
    folder: &Path,
    drafts: &mut [Draft],
    ids: &[String],
    progress: &dyn Progress,
) -> Result<()> {
    let mut table = Table::parse(&text(bytes)?);
    table.find_header(&["id"])?;
    let column = table.column("id").ok_or_else(|| Error::invalid("it has no `id` column to join on"))?;
    let mut rows = HashMap::new();
    for row in table.rows.iter().filter(|row| !row.cell(column).is_empty()) {
        if let Some(other) = rows.insert(row.cell(column).to_lowercase(), row) {
            let (id, first, second) = (row.cell(column), other.line, row.line);
            return Err(Error::invalid(format!("the id \"{id}\" is on lines {first} and {second}")));
        }
    }
    let mut absent = Vec::new();
    for (draft, id) in drafts.iter_mut().zip(ids) {
        match rows.get(&id.to_lowercase()) {
            Some(row) => draft.add(table.columns(row), folder),
            None => absent.push(id),
        }
    }
    if absent.len() == ids.len() {
        return Err(Error::invalid(format!("none of its ids is a case's; the cases are {}", some_of(ids))));
    }
    if !absent.is_empty() {
        progress.note(&format!("The table has no row for {}.", some_of(absent)));
    }
    Ok(())
}

//! What the exports share: their manifest, writing them, and telling whether they are out of date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use shapefit::dataset::{Entry, Listing};
use shapefit::io::{Input, OutputDir, csv_bytes, user_text};
use shapefit::{Error, Result, Silent, by};

pub(super) const MANIFEST: &str = "all.csv";

/// An export's files, by their names in its folder. The manifest is last.
pub(super) struct Output(pub Vec<(String, Vec<u8>)>);

impl Output {
    /// Writes all of it or nothing, and over none of the files of `listing`.
    pub fn write(self, folder: &Path, listing: &Listing) -> Result<()> {
        let output = OutputDir::new(folder, "studio")?.protecting(listing.inputs());
        self.0.into_iter().try_for_each(|(name, bytes)| output.write(name, bytes))?;
        output.finish_afresh(&Silent)
    }
}

/// How an export on disk stands to the work.
#[derive(Serialize)]
pub struct Freshness {
    /// Its manifest, if there is an export.
    manifest: Option<PathBuf>,
    /// Whether exporting now would write the same.
    is_current: bool,
}

impl Freshness {
    pub(super) fn of(folder: &Path, make: impl FnOnce() -> Result<Output>) -> Self {
        let manifest = Some(folder.join(MANIFEST)).filter(|path| path.exists());
        let is_there = |(name, bytes): &(String, Vec<u8>)| {
            std::fs::read(folder.join(name)).is_ok_and(|own| own == *bytes)
        };
        Self {
            is_current: manifest.is_some() && make().is_ok_and(|output| output.0.iter().all(is_there)),
            manifest,
        }
    }
}

pub(super) fn absolute(file: &Input) -> Result<String> {
    Ok(std::path::absolute(file).map_err(Error::invalid)?.display().to_string())
}

/// Some cells of a manifest's row, each with its column's name.
pub(super) type Cells = Vec<(String, String)>;

/// A manifest with each case's id, its `own` cells, and its other columns but the `dropped`.
pub(super) fn manifest(
    entries: &[&Entry],
    own: impl Fn(&Entry) -> Result<Cells>,
    dropped: &[&str],
) -> Result<Vec<u8>> {
    let given = Error::gather(entries.iter().map(|entry| own(entry)))?;
    let mut carried: BTreeSet<&str> =
        entries.iter().flat_map(|entry| entry.columns.keys()).map(String::as_str).collect();
    // A case may be mirrored or spaced by an option, and not by its row.
    carried.extend(entries.iter().any(|entry| entry.spacing.is_some()).then_some("spacing"));
    carried.extend(entries.iter().any(|entry| entry.mirror).then_some("mirror"));
    carried.retain(|name| !dropped.contains(name));
    let (first, mut seen) = (given.iter().flatten().map(|(name, _)| name.as_str()), BTreeSet::new());
    let names = ["id", "shape"].into_iter().chain(first).chain(carried);
    let columns = Vec::from_iter(names.filter(|name| seen.insert(*name)));
    let mut rows = vec![columns.iter().copied().map(user_text).collect()];
    for (entry, given) in entries.iter().zip(&given) {
        let cell = |&name: &&str| match (name, given.iter().find(|cell| cell.0 == name)) {
            (_, Some((_, cell))) => cell.clone(),
            ("id", _) => user_text(&entry.id),
            ("mirror", _) => if entry.mirror { "yes" } else { "no" }.to_owned(),
            ("spacing", _) if !entry.columns.contains_key(name) => {
                entry.spacing.as_ref().map(by).unwrap_or_default()
            }
            _ => user_text(entry.columns.get(name).map_or("", String::as_str)),
        };
        rows.push(columns.iter().map(cell).collect());
    }
    csv_bytes(rows)
}

//! From the finished cases to a data set.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{CaseWork, WorkFolder, files};
use shapefit::dataset::Entry;
use shapefit::geometry::Boundary;
use shapefit::io::{OutputDir, csv_bytes, file_name, shape_bytes, shape_extension, user_text};
use shapefit::landmarking::{ImageKind, Outline};

use shapefit::{Error, Result, Silent, by};

const EXPORT: &str = "export";
const MANIFEST: &str = "all.csv";
/// Columns that are written anew, or that are about the shapes which the cases had before.
const NOT_CARRIED: [&str; 8] = ["id", "shape", "image", "mask", "landmarks", "label", "component", "partial"];

/// What an export wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exported {
    /// The manifest, which is the data set.
    pub manifest: PathBuf,
    /// The cases in it.
    pub finished: Vec<String>,
    /// The cases that were left out, since some slice has no accepted outline.
    pub unfinished: Vec<String>,
    /// The finished cases that also have drafts, which were not used.
    pub with_drafts: Vec<String>,
}

impl WorkFolder {
    /// Where the work in the folder `path` has its exported manifest, if it has one.
    pub fn manifest(path: &Path) -> PathBuf {
        path.join(EXPORT).join(MANIFEST)
    }

    /// Writes the finished cases as a data set in `export/`: `shapes/ID.ply` or `ID.csv`, and the manifest
    /// `all.csv`, with the images and the cases' other columns. It writes all of it, or nothing.
    ///
    /// # Errors
    /// If no case is finished, any case's file cannot be read, or outlines differ in their key points.
    pub fn export(&self) -> Result<Exported> {
        let _lock = self.path.exists().then(|| files::lock(&self.path)).transpose()?;
        let saved = self.settings()?;
        let works = Error::gather((0..self.entries().len()).map(|index| self.work(index, &saved)))?;
        let (finished, unfinished): (Vec<_>, Vec<_>) =
            self.entries().iter().zip(&works).partition(|(_, work)| work.is_finished());
        let Some((_, first)) = finished.first() else {
            return Err(Error::invalid(
                "no case is finished: a case needs an accepted outline on every slice",
            ));
        };
        let folder = self.path.join(EXPORT);
        let extension =
            if self.ground == ImageKind::Slice { shape_extension::<3>() } else { shape_extension::<2>() };
        let name = |entry: &Entry| format!("shapes/{}", file_name(&entry.id, extension));
        let output = OutputDir::new(&folder, "studio")?.protecting(self.listing.inputs());
        Error::gather(finished.iter().map(|(entry, work)| {
            let outlines = self.corresponding(work, first, &saved.settings.points)?;
            let bytes = match work.orientation.filter(|_| self.ground == ImageKind::Slice) {
                Some(frame) => shape_bytes(&entry.reflect(frame.surface(&outlines)?)),
                None => shape_bytes(
                    &entry.reflect(Boundary::outline(outlines[0].points.iter().map(|&p| p.into()).collect())),
                ),
            };
            output.write(name(entry), bytes)
        }))?;
        output.write(MANIFEST, manifest(&Vec::from_iter(finished.iter().map(|case| case.0)), name)?)?;
        output.finish_afresh(&Silent)?;

        let id = |(entry, _): &(&Entry, &CaseWork)| entry.id.clone();
        let drafted =
            finished.iter().filter(|(_, work)| work.slices.iter().any(|slice| slice.draft.is_some()));
        Ok(Exported {
            manifest: folder.join(MANIFEST),
            finished: finished.iter().map(id).collect(),
            unfinished: unfinished.iter().map(id).collect(),
            with_drafts: drafted.map(id).collect(),
        })
    }

    /// A finished case's outlines. Only those accepted with other counts than the present ones are respaced.
    fn corresponding(&self, work: &CaseWork, first: &CaseWork, counts: &[usize]) -> Result<Vec<Outline>> {
        let [own, patterns] = [work, first].map(|work| work.slices.iter().flat_map(|slice| &slice.accepted));
        Error::gather(own.zip(patterns).zip(counts).zip(1..).map(|(((outline, like), &count), slice)| {
            let conformed = like.with_count(count).and_then(|like| {
                match outline.points.len() == count && outline.keys == like.keys {
                    true => Ok(outline.clone()),
                    false => outline.conformed(count, Some(&like), self.ground),
                }
            });
            conformed.map_err(|cause| Error::invalid(format!("{}, slice {slice}: {cause}", work.id)))
        }))
    }
}

fn manifest(entries: &[&Entry], shape: impl Fn(&Entry) -> String) -> Result<Vec<u8>> {
    let mut columns: BTreeSet<&str> =
        entries.iter().flat_map(|entry| entry.columns.keys()).map(String::as_str).collect();
    // A case may be mirrored or spaced by an option, and not by its row.
    columns.extend(entries.iter().any(|entry| entry.spacing.is_some()).then_some("spacing"));
    columns.extend(entries.iter().any(|entry| entry.mirror).then_some("mirror"));
    columns.retain(|name| !NOT_CARRIED.contains(name));
    let header = ["id", "shape", "image"].into_iter().chain(columns.iter().copied());
    let mut rows = vec![header.map(user_text).collect()];
    for entry in entries {
        let image =
            std::path::absolute(entry.image.as_ref().unwrap_or(&entry.shape)).map_err(Error::invalid)?;
        let cell = |&name: &&str| match name {
            "mirror" => if entry.mirror { "yes" } else { "no" }.to_owned(),
            "spacing" if !entry.columns.contains_key(name) => {
                entry.spacing.as_ref().map(by).unwrap_or_default()
            }
            _ => user_text(entry.columns.get(name).map_or("", String::as_str)),
        };
        let own = [user_text(&entry.id), shape(entry), image.display().to_string()];
        rows.push(own.into_iter().chain(columns.iter().map(cell)).collect());
    }
    csv_bytes(rows)
}

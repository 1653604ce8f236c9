//! From the finished cases to a data set.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::output::{Cells, Freshness, MANIFEST, Output, absolute, manifest};
use super::standing::standings;
use super::{CaseWork, WorkFolder, files};
use shapefit::dataset::{Entry, Frames};
use shapefit::geometry::Boundary;
use shapefit::io::{file_name, shape_bytes, shape_extension};
use shapefit::landmarking::{ImageKind, Outline};
use shapefit::{Error, Result};

const EXPORT: &str = "export";
/// Columns that are about the shapes which the cases had before.
const NOT_CARRIED: [&str; 5] = ["mask", "landmarks", "label", "component", "partial"];

/// What an export wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exported {
    /// The manifest, which is the data set.
    pub manifest: PathBuf,
    /// The cases in it.
    pub finished: Vec<String>,
    /// The cases that were left out, since some slice has no accepted outline or lacks key points, or the image is gone.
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
    /// If no case is finished, or any case's file cannot be read.
    pub fn export(&self) -> Result<Exported> {
        let _lock = self.path.exists().then(|| files::lock(&self.path)).transpose()?;
        let (output, exported) = self.data_set()?;
        output.write(&self.path.join(EXPORT), &self.listing).map(|()| exported)
    }

    /// Whether the export is what exporting now would write.
    pub(in crate::studio) fn freshness(&self) -> Freshness {
        Freshness::of(&self.path.join(EXPORT), || Ok(self.data_set()?.0))
    }

    fn data_set(&self) -> Result<(Output, Exported)> {
        let saved = self.settings()?;
        let works = self.works(&saved);
        let mut are_ready = standings(self.entries(), &works).into_iter().map(|case| case.lacks.is_none());
        let works = Error::gather(works)?;
        let (finished, unfinished): (Vec<_>, Vec<_>) =
            self.entries().iter().zip(&works).partition(|_| are_ready.next() == Some(true));
        let Some((_, first)) = finished.first() else {
            return Err(Error::invalid(
                "no case is finished: a case needs an accepted outline on every slice",
            ));
        };
        let extension =
            if self.ground == ImageKind::Slice { shape_extension::<3>() } else { shape_extension::<2>() };
        let name = |entry: &Entry| format!("shapes/{}", file_name(&entry.id, extension));
        let mut files = Error::gather(finished.iter().map(|(entry, work)| {
            let outlines = self.corresponding(work, first, &saved.settings.points)?;
            let bytes = match work.orientation.filter(|_| self.ground == ImageKind::Slice) {
                Some(frame) => shape_bytes(&entry.reflect(frame.surface(&outlines)?)),
                None => shape_bytes(
                    &entry.reflect(Boundary::outline(outlines[0].points.iter().map(|&p| p.into()).collect())),
                ),
            };
            Ok((name(entry), bytes))
        }))?;
        let cells =
            |entry: &Entry| Ok([vec![("shape".into(), name(entry))], self.image_cells(entry)?].concat());
        let entries = Vec::from_iter(finished.iter().map(|case| case.0));
        files.push((MANIFEST.into(), manifest(&entries, cells, &NOT_CARRIED)?));

        let id = |(entry, _): &(&Entry, &CaseWork)| entry.id.clone();
        let drafted =
            finished.iter().filter(|(_, work)| work.slices.iter().any(|slice| slice.draft.is_some()));
        let exported = Exported {
            manifest: Self::manifest(&self.path),
            finished: finished.iter().map(id).collect(),
            unfinished: unfinished.iter().map(id).collect(),
            with_drafts: drafted.map(id).collect(),
        };
        Ok((Output(files), exported))
    }

    /// What a manifest in another folder must say to give a case the same image, and the same start in it.
    fn image_cells(&self, entry: &Entry) -> Result<Cells> {
        let image = entry.image.as_ref().unwrap_or(&entry.shape);
        // Channels are put in the order of their names, so those without one get their numbers.
        let column = |at: usize, name: &str| match name {
            "" => format!("image_{at:04}"),
            name => format!("image_{name}"),
        };
        let channels = image.channels().iter().enumerate().map(|(at, (name, file))| (column(at, name), file));
        let single = image.channels().is_empty().then(|| ("image".into(), image));
        let files = channels.chain(single).chain(entry.start.iter().map(|start| ("start".into(), start)));
        let mut cells = Error::gather(files.map(|(name, file)| Ok((name, absolute(file)?))))?;
        if let Some(Frames::One(frame)) = self.listing.options.frames
            && !entry.columns.contains_key("frame")
        {
            cells.push(("frame".into(), frame.to_string()));
        }
        Ok(cells)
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

//! The folder that a transfer writes.

use std::path::Path;

use super::{Transfer, TransferOptions, TransferPicture, Transfers};
use crate::dataset::{Entry, Listing};
use crate::geometry::{Boundary, Vector};
use crate::io::{Specimen, csv_bytes, file_name, points_bytes, user_text};
use crate::pipeline::table::{Cells, ResultsFolder};
use crate::{Progress, Result};

const CHECK: &str = "check.csv";

pub(super) struct TransferFolder {
    folder: ResultsFolder,
    picture: Option<TransferPicture>,
}

/// The files of a target: its table, its markups, and its picture if it gets one.
fn names(entry: &Entry, picture: Option<TransferPicture>) -> Vec<String> {
    let extensions = ["csv", "mrk.json"].into_iter().chain(picture.map(|_| "svg"));
    extensions.map(|extension| file_name(&entry.id, extension)).collect()
}

impl TransferFolder {
    /// `checksum` tells these templates from others, whose results the folder may hold too.
    pub fn open(
        path: &Path,
        [templates, targets]: [&Listing; 2],
        checksum: u32,
        options: &TransferOptions,
    ) -> Result<Self> {
        let manifest = templates.sources.first().and_then(|source| source.file_name()).unwrap_or_default();
        let (entries, names) =
            (Vec::from_iter(&targets.entries), |entry: &Entry| names(entry, options.picture));
        let folder = ResultsFolder::open_for(
            path,
            ["transfer", "results.csv"],
            (manifest.to_string_lossy().into_owned(), checksum),
            templates.inputs().chain(targets.inputs()),
            &entries,
            &names,
        )?;
        if templates.entries.iter().filter(|entry| entry.landmarks.is_some()).count() > 1 {
            folder.output.check(targets.entries.iter().flat_map(names).chain([CHECK.to_owned()]))?;
        }
        Ok(Self { folder, picture: options.picture })
    }

    /// Stages the files of one target, whose `shape` is in its own world.
    pub fn stage<const D: usize>(&self, entry: &Entry, shape: Boundary<D>, found: &Transfer) -> Result<()> {
        let names = names(entry, self.picture);
        let points =
            found.landmarks.rows().into_iter().map(|row| Vector::<D>::from_iterator(row.iter().copied()));
        let specimen =
            Specimen { names: found.names.clone(), ..Specimen::of_points(&Vec::from_iter(points)) };
        let mut files = vec![landmark_table(found)?, points_bytes(names[1].as_ref(), &[specimen])?];
        files.extend(
            self.picture
                .map(|draw| draw(&entry.id, &shape.into(), found))
                .transpose()?
                .map(String::into_bytes),
        );
        names.iter().zip(files).try_for_each(|(name, bytes)| self.folder.output.write(name, bytes))
    }

    pub fn finish(self, results: &mut Transfers, progress: &dyn Progress) -> Result<()> {
        if results.cases.done().next().is_none() {
            return Ok(());
        }
        if !results.check.is_empty() {
            self.folder.output.write(CHECK, check_table(results)?)?;
        }
        let cells = |found: &Transfer| Cells {
            status: format!("{:?}", found.status()).to_lowercase(),
            ..Cells::ok(&[found.typical_uncertainty()], found.note().spelled(progress.spelling()), &[])
        };
        self.folder.finish(&mut results.cases, &["uncertainty"], 0, &cells, progress)
    }
}

fn landmark_table(found: &Transfer) -> Result<Vec<u8>> {
    let axes = ["x", "y", "z"].into_iter().take(found.landmarks.ncols());
    let header = Vec::from_iter(["name"].into_iter().chain(axes).chain(["uncertainty"]).map(String::from));
    let row = |(at, name): (usize, &String)| {
        let numbers = found.landmarks.row(at).into_iter().chain([&found.uncertainty[at]]);
        Vec::from_iter([user_text(name)].into_iter().chain(numbers.map(f64::to_string)))
    };
    csv_bytes([header].into_iter().chain(found.names.iter().enumerate().map(row)))
}

fn check_table(results: &Transfers) -> Result<Vec<u8>> {
    let rows = results.check.iter().flat_map(|template| {
        template.placed.names.iter().enumerate().map(|(at, name)| {
            let [error, uncertainty] =
                [template.errors[at], template.placed.uncertainty[at]].map(|x| x.to_string());
            vec![user_text(&template.id), user_text(name), error, uncertainty]
        })
    });
    csv_bytes([["id", "name", "error", "uncertainty"].map(String::from).into()].into_iter().chain(rows))
}

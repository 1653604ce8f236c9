//! Named landmarks on 3D shapes: placed on a few templates, transferred to the rest, and reviewed.
//!
//! A point is kept under its landmark's key, so renaming or removing a landmark rewrites no specimen's file.

mod export;
mod scheme;
mod standing;
mod transfer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shapefit::dataset::{Entry, Listing, Shape, read_landmarks, read_surface};
use shapefit::io::{Input, file_name, read_bytes};
use shapefit::{Error, Result};

pub use self::scheme::Scheme;
use self::transfer::Transferred;
use super::files::{self, FORMAT};

/// Points by their landmarks' keys, in the world of their specimen's file.
type Points = BTreeMap<String, [f64; 3]>;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    #[default]
    Draft,
    Accepted,
    /// Accepted, and transferred from.
    Template,
}

/// What the user has placed on one specimen, or has accepted there.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placed {
    points: Points,
    role: Role,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SpecimenFile {
    format: u64,
    id: String,
    revision: u64,
    /// What the manifest said, which gives a stack of pictures its world.
    spacing: Option<Vec<f64>>,
    placed: Placed,
}

/// A file that the user has picked in the browser.
#[derive(Deserialize)]
pub struct Upload {
    name: String,
    bytes: Vec<u8>,
}

/// The work on one specimen.
#[derive(Serialize)]
pub struct SpecimenWork {
    revision: u64,
    placed: Placed,
    transferred: Option<Transferred>,
}

/// Saves are refused and files are read as in a [`WorkFolder`](super::WorkFolder), in whose folder this is.
pub struct SurfaceFolder<'a> {
    work: &'a Path,
    listing: &'a Listing,
}

impl<'a> SurfaceFolder<'a> {
    pub fn new(work: &'a Path, listing: &'a Listing) -> Self {
        Self { work, listing }
    }

    /// A specimen's shape as `transfer` reads it, in its file's own world.
    pub fn surface(&self, id: &str) -> Result<Shape<3>> {
        let entry = on_its_own(self.entry(id)?);
        let mut shape = read_surface(&entry, self.listing.options.points_as)?;
        shape.boundary = entry.reflect(shape.boundary);
        Ok(shape)
    }

    /// The named points in a landmark `file`, or with none those that the data set gives a specimen. They are in
    /// the world of its [surface](Self::surface). Nothing is saved.
    pub fn landmarks(&self, id: &str, file: Option<Upload>) -> Result<Vec<(String, [f64; 3])>> {
        let own = self.entry(id)?;
        let uploaded = file
            .map(|Upload { name, bytes }| Input::memory(&name.clone(), move || read_bytes(&name, &bytes)));
        let landmarks = uploaded.or_else(|| own.landmarks.clone());
        let entry = Entry { landmarks, mirror: false, ..on_its_own(own) };
        let points = read_landmarks::<3>(&entry, self.listing.options.points_as)?;
        Ok(points.into_iter().map(|(name, point)| (name, point.into())).collect())
    }

    pub fn specimen(&self, id: &str) -> Result<SpecimenWork> {
        let SpecimenFile { revision, placed, .. } = self.read(self.entry(id)?)?;
        Ok(SpecimenWork { revision, placed, transferred: self.last_transfer()?.targets.remove(id) })
    }

    pub fn save_specimen(&self, id: &str, based_on: u64, placed: Placed) -> Result<SpecimenWork> {
        let entry = self.entry(id)?;
        let _lock = files::lock(self.work)?;
        let (file, transferred) = (self.read(entry)?, self.last_transfer()?.targets.remove(id));
        if file.revision != based_on {
            return Err(Error::Stale(format!("{id} has been changed from elsewhere")));
        }
        let file = SpecimenFile { revision: based_on.wrapping_add(1), placed, ..file };
        files::write(&self.case_path(entry), &file)?;
        Ok(SpecimenWork { revision: file.revision, placed: file.placed, transferred })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.work.join("surfaces").join(name)
    }

    fn case_path(&self, entry: &Entry) -> PathBuf {
        self.path("cases").join(file_name(&entry.id, "json"))
    }

    fn entry(&self, id: &str) -> Result<&'a Entry> {
        let entry = self.listing.entries.iter().find(|entry| entry.id == id);
        entry.ok_or_else(|| Error::invalid(format!("there is no shape of \"{id}\"")))
    }

    /// What is placed on a specimen whose shape is still there.
    fn usable(&self, entry: &Entry) -> Result<Placed> {
        require_shape(entry)?;
        Ok(self.read(entry)?.placed)
    }

    /// A specimen with no file has no work.
    fn read(&self, entry: &Entry) -> Result<SpecimenFile> {
        let saved = files::read(&self.case_path(entry), |file: &SpecimenFile| {
            if file.id != entry.id {
                return Err(Error::invalid(format!(
                    "it is the work on \"{}\", not on \"{}\"",
                    file.id, entry.id
                )));
            }
            match file.spacing == entry.spacing {
                true => Ok(()),
                false => Err(Error::invalid(format!(
                    "its points were placed with `spacing` {}, and would now lie elsewhere; put that back in the manifest",
                    file.spacing.as_ref().map_or("empty".into(), shapefit::by)
                ))),
            }
        })?;
        let (id, spacing) = (entry.id.clone(), entry.spacing.clone());
        Ok(saved.unwrap_or(SpecimenFile {
            format: FORMAT,
            id,
            revision: 0,
            spacing,
            placed: Placed::default(),
        }))
    }
}

/// A specimen whose file is gone counts as unfinished, until that is back.
fn require_shape(entry: &Entry) -> Result<()> {
    match entry.shape.path.exists() {
        true => Ok(()),
        false => Err(Error::invalid(format!("its shape {} is gone", entry.shape))),
    }
}

/// A case without the data set's landmarks, and without any open model's unit and names.
fn on_its_own(entry: &Entry) -> Entry {
    Entry { landmarks: None, reference: None, ..entry.clone() }
}

//! The record of what shapefit has written into a folder. No other file there is ever replaced or renamed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::rows::Rows;
use super::{is_inside, unwritable};
use crate::io::source::{damaged, unreadable};
use crate::{Error, Obstacle, Result};

/// The hidden folder that holds the record and its lock.
const FOLDER: &str = ".shapefit-outputs";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Written {
    /// The job that wrote it. Several have a `scores.csv`, and none may replace another's.
    pub job: String,
    #[serde(flatten)]
    pub checksum: Checksum,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// By their paths within the folder, with `/` between the parts.
    pub files: BTreeMap<String, Written>,
    /// For each job that has a table of results, the rows of each run that are still current.
    pub rows: BTreeMap<String, Vec<Rows>>,
}

impl Record {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join(FOLDER).join("record.json")
    }

    /// Waits until no other run is changing `folder`, and keeps them out until the file is dropped.
    pub fn lock(folder: &Path) -> Result<File> {
        let lock = || {
            fs::create_dir_all(folder.join(FOLDER))?;
            let file =
                File::options().create(true).append(true).open(folder.join(FOLDER).join("record.lock"))?;
            match file.lock() {
                Err(cause) if cause.kind() != io::ErrorKind::Unsupported => Err(cause),
                _ => Ok(file),
            }
        };
        lock().map_err(|cause| unwritable(folder, cause))
    }

    /// Whether any run has begun to keep a record in `folder`.
    pub fn is_kept(folder: &Path) -> bool {
        folder.join(FOLDER).is_dir()
    }

    /// The record of `folder`, which is empty if there is none.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = Self::path(folder);
        let read = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(damaged),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) => Err(unreadable(cause)),
        };
        let mut record: Self = read.map_err(|error| error.in_file(&path))?;
        record.files.retain(|name, _| is_inside(name));
        Ok(record)
    }

    /// Whether the file `name` in `folder` is one that `job` wrote, and is unchanged.
    pub fn owns(&self, folder: &Path, name: &str, job: &str) -> bool {
        self.files.get(name).is_some_and(|file| file.job == job && file.checksum.matches(&folder.join(name)))
    }

    /// Fails unless `job` may replace the existing file `name` in `folder`.
    pub fn check(&self, folder: &Path, name: &str, job: &str) -> Result<()> {
        let obstacle = match self.files.get(name) {
            _ if self.owns(folder, name, job) => return Ok(()),
            Some(file) if file.job == job => Obstacle::Changed,
            _ => Obstacle::Foreign,
        };
        Err(Error::InTheWay(obstacle).in_file(folder.join(name)))
    }
}

//! The hidden folder in which outputs wait, and the renames that put them in place.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::unwritable;
use crate::{Error, Result};

/// It is hidden, so that a folder of shapes never counts it as a case.
const PREFIX: &str = ".shapefit-";
/// A run holds a lock on the file of this name in its staging folder.
const LOCK: &str = "lock";

/// It is removed when dropped, with all that is still in it.
#[derive(Debug)]
pub(super) struct Staging {
    _lock: fs::File,
    folder: tempfile::TempDir,
    files: AtomicUsize,
}

impl Staging {
    /// Makes one for outputs in `target`, which need not exist yet, and removes those that killed runs left.
    pub fn new(target: &Path) -> Result<Self> {
        // The nearest folder that exists is on the same file system, so finishing only renames.
        let nearest = target.ancestors().find(|above| above.exists()).unwrap_or(Path::new("."));
        if !nearest.is_dir() {
            let cause = format!("{} is a file, not a folder", nearest.display());
            return Err(unwritable(target, io::Error::new(io::ErrorKind::NotADirectory, cause)));
        }
        Self::within(nearest).map_err(|cause| unwritable(target, cause.kind().into()))
    }

    fn within(parent: &Path) -> io::Result<Self> {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let lock = || fs::File::options().append(true).open(entry.path().join(LOCK));
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && lock().is_ok_and(|lock| lock.try_lock().is_ok())
            {
                _ = fs::remove_dir_all(entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        // A file may be bound for a place that others cannot read.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
        // It gets its name only once it is locked. Where nothing can be locked, nothing is removed.
        let unnamed = folder.path().join("unlocked");
        let lock = fs::File::create_new(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, folder.path().join(LOCK))?;
        }
        Ok(Self { _lock: lock, folder, files: AtomicUsize::new(0) })
    }

    /// A path in it that nothing has yet.
    pub fn unused(&self) -> PathBuf {
        self.folder.path().join(self.files.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Puts some `pieces` in a new file. If it `is_durable`, they have reached the disk on return.
    pub fn write(
        &self,
        pieces: impl IntoIterator<Item: AsRef<[u8]>>,
        is_durable: bool,
    ) -> io::Result<PathBuf> {
        let path = self.unused();
        let mut file = fs::File::create_new(&path)?;
        pieces.into_iter().try_for_each(|piece| file.write_all(piece.as_ref()))?;
        if is_durable {
            file.sync_all()?;
        }
        Ok(path)
    }

    /// Does the `renames` in order. If one fails, those before it are undone.
    pub fn apply(&self, renames: &[Rename]) -> Result<()> {
        let mut done = Vec::new();
        for rename @ Rename { from, to } in renames {
            // A second link keeps what is replaced, though `to` is never missing.
            let backup = Some(self.unused()).filter(|backup| fs::hard_link(to, backup).is_ok());
            if let Err(cause) = fs::rename(from, to) {
                done.into_iter().rev().for_each(|(rename, backup)| Rename::undo(rename, backup));
                return Err(self.failure(rename, cause));
            }
            done.push((rename, backup));
        }
        Ok(())
    }

    fn failure(&self, Rename { from, to }: &Rename, cause: io::Error) -> Error {
        unwritable(if to.starts_with(&self.folder) { from } else { to }, cause)
    }
}

pub(super) struct Rename {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Rename {
    fn undo(&self, backup: Option<PathBuf>) {
        _ = fs::rename(&self.to, &self.from);
        _ = backup.map(|backup| fs::rename(backup, &self.to));
    }
}

/// Gives the staged file `new` the permissions of the file that it will replace and, if allowed, its owners.
pub(super) fn keep_permissions(new: &Path, old: &fs::Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        _ = chown(new, Some(old.uid()), Some(old.gid())).or_else(|_| chown(new, None, Some(old.gid())));
    }
    match fs::metadata(new)?.permissions() == old.permissions() {
        // Some file systems refuse to set permissions at all.
        true => Ok(()),
        false => fs::set_permissions(new, old.permissions()),
    }
}

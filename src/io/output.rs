//! Outputs that are written whole or not at all, and never over an input.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::formats::data_files;
use super::paths::parent;
use crate::words::some_of;
use crate::{Error, Progress, Result, Silent, checkpoint};

/// Staged files are hidden, so that a folder of shapes never counts one as a case.
const STAGING_PREFIX: &str = ".shapefit-";
/// A run holds a lock on the file of this name in its staging folder.
const LOCK: &str = "lock";

/// Writes a file, and any folders above it. On failure an earlier file of that name is intact.
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let name = path.file_name().ok_or_else(|| unwritable(path, "it is a folder"))?;
    let folder = OutputDir::new(parent(path))?.durable();
    folder.write(name, bytes)?;
    folder.finish()
}

/// Makes a staging folder in `folder`, and removes those that killed runs left there.
fn stage_in(folder: &Path) -> io::Result<(fs::File, tempfile::TempDir)> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX)
            && fs::File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(folder)?;
    // It gets its name only once it is locked. Where nothing can be locked, nothing is removed.
    let unnamed = staging.path().join("unlocked");
    let lock = fs::File::create_new(&unnamed)?;
    if lock.try_lock().is_ok() {
        fs::rename(unnamed, staging.path().join(LOCK))?;
    }
    Ok((lock, staging))
}

pub(super) fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot be written: {cause}"))
}

/// A folder of outputs that appear together. Dropped without [`finish`](Self::finish), it leaves nothing.
#[derive(Debug)]
pub struct OutputDir {
    path: PathBuf,
    /// The staged file for each output, or why there is none.
    staged: Mutex<BTreeMap<PathBuf, io::Result<tempfile::TempPath>>>,
    staging: (fs::File, tempfile::TempDir),
    /// Whether files reach the disk before they replace others, which is too slow for a great many.
    is_durable: bool,
}

impl OutputDir {
    /// Prepares to write into `path`, which need not exist yet. Fails at once if it cannot be written.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // The nearest folder that exists is on the same file system, so finishing only renames.
        let nearest = path.ancestors().find(|above| above.exists()).unwrap_or(Path::new("."));
        if !nearest.is_dir() {
            return Err(unwritable(path, format!("{} is a file, not a folder", nearest.display())));
        }
        let staging = stage_in(nearest).map_err(|cause| unwritable(path, cause.kind()))?;
        Ok(Self { path: path.to_owned(), staging, staged: Mutex::default(), is_durable: false })
    }

    /// The same, for a few files that must reach the disk before they replace others.
    pub fn durable(self) -> Self {
        Self { is_durable: true, ..self }
    }

    /// Stages a file. `name` may lead through subfolders, but not out of the folder, and is used once.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let target = self.path.join(&name);
        if !name.as_ref().components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(unwritable(&target, "it lies outside the output folder"));
        }
        let stage = || -> io::Result<_> {
            // Opened by us, since a temporary file's own permissions would shut other users out.
            let mut file =
                tempfile::Builder::new().make_in(&self.staging.1, |at| fs::File::create_new(at))?;
            file.as_file_mut().write_all(bytes.as_ref())?;
            if self.is_durable {
                file.as_file().sync_all()?;
            }
            Ok(file.into_temp_path())
        };
        let file = stage();
        let written = file.as_ref().map(drop).map_err(|cause| unwritable(&target, cause));
        match self.staged.lock().unwrap_or_else(PoisonError::into_inner).insert(target.clone(), file) {
            None => written,
            Some(_) => Err(unwritable(&target, "two outputs have this name")),
        }
    }

    /// The folder that it writes into.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The names of the files that one of its folders holds already.
    pub fn earlier(&self, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.path.join(folder)).into_iter().flatten().flatten();
        files.filter_map(|file| file.file_name().into_string().ok()).collect()
    }

    /// Moves the staged files into place, unless any could not be written. Other files in the folder stay
    /// as they are.
    pub fn finish(self) -> Result<()> {
        self.finish_instead_of([""; 0], &Silent)
    }

    /// The same for a run that was to write `names`. An earlier file of a name that it did not write would
    /// pass for its work, so that file is renamed to end in `.old`.
    pub fn finish_instead_of(
        self,
        names: impl IntoIterator<Item: AsRef<Path>>,
        progress: &dyn Progress,
    ) -> Result<()> {
        checkpoint()?;
        let staged = self.staged.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter();
        let staged =
            staged.map(|(target, file)| Ok((target.clone(), file.map_err(|e| unwritable(&target, e))?)));
        let staged = staged.collect::<Result<BTreeMap<_, _>>>()?;
        // Whatever can be foreseen fails before the first file is replaced.
        for target in staged.keys() {
            if target.is_dir() {
                return Err(unwritable(target, "it is a folder"));
            }
            fs::create_dir_all(target.parent().unwrap_or(&self.path)).map_err(|e| unwritable(target, e))?;
        }
        let targets = names.into_iter().map(|name| self.path.join(name));
        let stale: Vec<PathBuf> =
            targets.filter(|target| !staged.contains_key(target) && target.is_file()).collect();
        for file in &stale {
            fs::rename(file, file.with_added_extension("old")).map_err(|cause| unwritable(file, cause))?;
        }
        if !stale.is_empty() {
            let files = some_of(stale.iter().map(|file| file.display()));
            progress.note(&format!(
                "An earlier run's results for cases that this one lacks now end in .old: {files}."
            ));
        }
        staged.into_iter().try_for_each(|(target, file)| {
            file.persist(&target).map_err(|cause| unwritable(&target, cause.error))
        })
    }
}

/// Fails if any of `outputs` is a folder, or by whatever path is one of `inputs` or a data file of one.
pub fn refuse_overwrite(
    outputs: impl IntoIterator<Item: AsRef<Path>>,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<()> {
    let existing: Vec<_> =
        outputs.into_iter().filter_map(|path| Some((fs::canonicalize(&path).ok()?, path))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let given: HashSet<PathBuf> = inputs.into_iter().map(|path| path.as_ref().to_owned()).collect();
    let inputs = given.iter().flat_map(|path| data_files(path).into_iter().chain([path.clone()]));
    let inputs: HashSet<PathBuf> = inputs.filter_map(|path| fs::canonicalize(path).ok()).collect();
    existing.iter().try_for_each(|(real, path)| match (inputs.contains(real), real.is_dir()) {
        (_, true) => Err(unwritable(path.as_ref(), "it is a folder")),
        (true, _) => Err(Error::file(path, "is an input, and would be overwritten; choose another output")),
        _ => Ok(()),
    })
}

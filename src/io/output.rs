//! Outputs that are written whole or not at all, and never over an input.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use crate::{Error, Result};

/// Staged files are hidden, so that a folder of shapes never counts one as a case.
const STAGING_PREFIX: &str = ".shapefit-";

/// Writes a file, and any folders above it. On failure an earlier file of that name is intact.
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    let write = |path: &Path| -> io::Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        // Opened by us, since a temporary file's own permissions would shut other users out.
        let mut staged =
            tempfile::Builder::new().prefix(STAGING_PREFIX).make_in(folder, |at| fs::File::create_new(at))?;
        staged.write_all(bytes.as_ref())?;
        staged.as_file().sync_all()?;
        staged.persist(&path)?;
        Ok(())
    };
    write(path.as_ref()).map_err(|cause| unwritable(path.as_ref(), cause))
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot be written: {cause}"))
}

/// A folder of outputs that appear together. Dropped without [`finish`](Self::finish), it leaves nothing.
#[derive(Debug)]
pub struct OutputDir {
    path: PathBuf,
    staging: tempfile::TempDir,
    /// The staged file for each name.
    staged: Mutex<BTreeMap<PathBuf, tempfile::TempPath>>,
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
        let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(nearest);
        let staging = staging.map_err(|cause| unwritable(path, cause.kind()))?;
        Ok(Self { path: path.to_owned(), staging, staged: Mutex::default() })
    }

    /// Stages a file. `name` may lead through subfolders, but not out of the folder, and is used once.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let target = self.path.join(&name);
        if !name.as_ref().components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(unwritable(&target, "it lies outside the output folder"));
        }
        let stage = || -> io::Result<_> {
            let mut file = tempfile::Builder::new().make_in(&self.staging, |at| fs::File::create_new(at))?;
            file.write_all(bytes.as_ref())?;
            Ok(file.into_temp_path())
        };
        let file = stage().map_err(|cause| unwritable(&target, cause))?;
        match self.staged.lock().unwrap_or_else(PoisonError::into_inner).insert(target.clone(), file) {
            None => Ok(()),
            Some(_) => Err(unwritable(&target, "two outputs have this name")),
        }
    }

    /// Moves the staged files into place. Other files in the folder stay as they are.
    pub fn finish(self) -> Result<()> {
        let staged = self.staged.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Whatever can be foreseen fails before the first file is replaced.
        for target in staged.keys() {
            if target.is_dir() {
                return Err(unwritable(target, "it is a folder"));
            }
            fs::create_dir_all(target.parent().unwrap_or(&self.path)).map_err(|e| unwritable(target, e))?;
        }
        staged.into_iter().try_for_each(|(target, file)| {
            file.persist(&target).map_err(|cause| unwritable(&target, cause.error))
        })
    }
}

/// Fails if any of `outputs` is a folder, or is one of `inputs` by whatever path.
pub fn refuse_overwrite(
    outputs: impl IntoIterator<Item: AsRef<Path>>,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<()> {
    let existing: Vec<_> =
        outputs.into_iter().filter_map(|path| Some((fs::canonicalize(&path).ok()?, path))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let inputs: HashSet<PathBuf> =
        inputs.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    existing.iter().try_for_each(|(real, path)| match (inputs.contains(real), real.is_dir()) {
        (_, true) => Err(unwritable(path.as_ref(), "it is a folder")),
        (true, _) => Err(Error::file(path, "is an input, and would be overwritten; choose another output")),
        _ => Ok(()),
    })
}

/// A user's text as a CSV cell that a spreadsheet will not run as a formula. Quoting is left to the writer.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    match text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        true => Cow::Owned(format!("'{text}")),
        false => Cow::Borrowed(text),
    }
}

/// The name of a case's output file. What a file name cannot hold is written as in a URL, so that
/// different ids give different names.
pub fn file_name(id: &str, extension: &str) -> String {
    let escape = |(at, c): (usize, char)| {
        let is_unsafe = c.is_ascii_control() || r#"/\:*?"<>|%"#.contains(c) || (at == 0 && c == '.');
        if is_unsafe { format!("%{:02X}", c as u32) } else { c.to_string() }
    };
    format!("{}.{extension}", id.char_indices().map(escape).collect::<String>())
}

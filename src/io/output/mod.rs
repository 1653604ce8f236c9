//! Outputs that are written whole or not at all, and never over a file that is not ours.

mod checksum;
mod commit;
mod inputs;
mod record;
mod rows;
mod signals;
mod staging;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fs, io};

use self::checksum::Checksum;
use self::commit::Earlier;
use self::inputs::Inputs;
use self::record::Record;
pub(crate) use self::rows::{Origin, Row, Rows};
pub(crate) use self::signals::HeldSignals;
use self::staging::Staging;
use super::paths::parent;
use crate::{Error, Obstacle, Progress, Result, Silent};

/// Writes a file, and any folders above it. An earlier file of that name keeps its permissions, and on
/// failure its contents.
///
/// # Errors
/// If it cannot be written, or the earlier file is read-only.
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let folder = OutputDir::unchecked(parent(path), "");
    folder.write_named(name_of(path)?, bytes)?;
    folder.finish()
}

/// The last part of an output's path.
pub(crate) fn name_of(path: &Path) -> Result<&Path> {
    path.file_name().map(Path::new).ok_or_else(|| Error::InTheWay(Obstacle::Folder).in_file(path))
}

/// The error for a file or a folder that cannot be written.
pub fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::Unwritable(cause).in_file(path)
}

fn is_inside(name: impl AsRef<Path>) -> bool {
    name.as_ref().components().all(|part| matches!(part, Component::Normal(_)))
}

/// An output that waits in the staging folder.
#[derive(Debug)]
struct Staged {
    name: PathBuf,
    file: PathBuf,
    /// For the record. A file that the user named has none.
    checksum: Option<Checksum>,
}

/// A folder of outputs that appear together. Dropped before it is finished, it leaves nothing.
///
/// The folder keeps a hidden record of the files that each job wrote. A job replaces or renames only those,
/// and only while they are unchanged. Several runs may write into one folder at once.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// use shapefit::io::OutputDir;
///
/// std::fs::write(folder.path().join("notes.txt"), "mine").unwrap();
/// let output = OutputDir::new(folder.path(), "report")?;
/// assert!(output.check(["notes.txt"]).is_err());
/// output.write("table.csv", "id,size\n")?;
/// output.finish()?;
/// # Ok::<(), shapefit::Error>(())
/// ```
#[derive(Debug)]
pub struct OutputDir {
    path: PathBuf,
    job: String,
    inputs: Inputs,
    /// In the order of writing, each with the error if it could not be written.
    staged: Mutex<Vec<Result<Staged>>>,
    /// Made at the first write, so that Ctrl-C during the work before it leaves nothing behind.
    staging: OnceLock<Staging>,
}

impl OutputDir {
    /// Prepares to write the outputs of a `job`, such as `"stats"`, into `path`, which need not exist yet.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn new(path: impl AsRef<Path>, job: &str) -> Result<Self> {
        Staging::new(path.as_ref()).map(|_| Self::unchecked(path.as_ref(), job))
    }

    fn unchecked(path: &Path, job: &str) -> Self {
        let (inputs, staged, staging) = Default::default();
        Self { path: path.to_owned(), job: job.to_owned(), inputs, staged, staging }
    }

    /// The same for a run that reads these files. None of them, and no data file of one, is replaced or renamed.
    pub fn protecting(self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Self { inputs: Inputs::new(inputs), ..self }
    }

    /// The folder that it writes into.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Finds before the work what would stop files of these `names` from being [written](Self::write).
    ///
    /// # Errors
    /// If two names differ only in letter case, or a file is [in the way](Obstacle).
    pub fn check(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        self.check_results(&Vec::from_iter(names.into_iter().map(|name| name.as_ref().to_owned())), &[])
    }

    /// The same for results with these `rows`, whose cells are not known yet.
    pub(crate) fn check_results(&self, names: &[String], rows: &[Row]) -> Result<()> {
        refuse_repeats(names.iter().cloned())?;
        let subfolders: HashSet<&Path> = names.iter().map(|name| parent(name.as_ref())).collect();
        subfolders.into_iter().try_for_each(|folder| Staging::new(&self.path.join(folder)).map(drop))?;
        let existing =
            Vec::from_iter(names.iter().filter(|name| self.path.join(name).symlink_metadata().is_ok()));
        if existing.is_empty() {
            return Ok(());
        }
        let _lock = Record::is_kept(&self.path).then(|| Record::lock(&self.path)).transpose()?;
        let record = Record::read(&self.path)?;
        existing.into_iter().try_for_each(|name| self.replaced(name.as_ref(), Some(&record)).map(drop))?;
        rows::check_ids(&self.path, record.rows.get(&self.job).map_or(&[], Vec::as_slice), rows)
    }

    /// The same for a file that is to be [written by name](Self::write_named).
    pub fn check_named(&self, name: impl AsRef<Path>) -> Result<()> {
        self.replaced(name.as_ref(), None).map(drop)
    }

    /// The file that an output would replace, if there is one. With a `record`, it must be the job's own.
    fn replaced(&self, name: &Path, record: Option<&Record>) -> Result<Option<fs::Metadata>> {
        let path = self.path.join(name);
        let Ok(about) = path.metadata().or_else(|_| path.symlink_metadata()) else { return Ok(None) };
        let refuse = |obstacle| Err(Error::InTheWay(obstacle).in_file(&path));
        if about.is_dir() {
            return refuse(Obstacle::Folder);
        } else if self.inputs.contains(&path) {
            return refuse(Obstacle::Input);
        }
        record.map(|record| record.check(&self.path, &name.to_string_lossy(), &self.job)).transpose()?;
        if about.permissions().readonly() { refuse(Obstacle::ReadOnly) } else { Ok(Some(about)) }
    }

    /// Stages a file. `name` may lead through subfolders, but not out of the folder, and is used once.
    ///
    /// Files arrive in the order of writing, so a table that lists the others is written last.
    pub fn write(&self, name: impl AsRef<str>, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.stage(name.as_ref().as_ref(), &mut [bytes.as_ref().into()].into_iter(), false)
    }

    /// The same for a file that comes in `pieces`, and is never held whole.
    pub fn write_pieces(&self, name: &str, pieces: impl Iterator<Item = Vec<u8>>) -> Result<()> {
        self.stage(name.as_ref(), &mut pieces.map(Cow::Owned), false)
    }

    /// Stages a file whose name the user gave. It replaces any file of that name but an input or a read-only
    /// one, and only once it has reached the disk.
    pub fn write_named(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.stage(name.as_ref(), &mut [bytes.as_ref().into()].into_iter(), true)
    }

    fn stage(
        &self,
        name: &Path,
        pieces: &mut dyn Iterator<Item = Cow<'_, [u8]>>,
        is_named: bool,
    ) -> Result<()> {
        let target = self.path.join(name);
        if !is_inside(name) {
            return Err(Error::file(target, "cannot be written: it lies outside the output folder"));
        }
        let mut checksum = (!is_named).then(Checksum::default);
        let pieces = pieces.inspect(|piece| checksum.iter_mut().for_each(|own| own.add(piece)));
        let file = self.staging()?.write(pieces, is_named);
        // A failure is kept as well as returned, so that a batch which goes on cannot finish without the file.
        let copy = |cause: &io::Error| io::Error::new(cause.kind(), cause.to_string());
        let written = file.as_ref().map(drop).map_err(|cause| unwritable(&target, copy(cause)));
        let staged = file.map(|file| Staged { name: name.to_owned(), file, checksum });
        let mut all = self.staged.lock().unwrap_or_else(PoisonError::into_inner);
        all.push(staged.map_err(|cause| unwritable(&target, cause)));
        written
    }

    fn staging(&self) -> Result<&Staging> {
        match self.staging.get() {
            Some(staging) => Ok(staging),
            None => Staging::new(&self.path).map(|new| self.staging.get_or_init(|| new)),
        }
    }

    /// Moves the staged files into place: all of them, or none. Other files in the folder stay as they are.
    ///
    /// Ctrl-C takes effect only afterwards. If the process is killed meanwhile, files may be missing, but no
    /// new one lies beside an old one that was to be replaced.
    ///
    /// # Errors
    /// If a file could not be written, or one is [in the way](Obstacle).
    pub fn finish(self) -> Result<()> {
        self.commit(Earlier::Stay, &Silent)
    }

    /// The same for a run that takes the place of all earlier ones. Their other files would pass for its
    /// work, so those are renamed to end in `.old`.
    pub fn finish_afresh(self, progress: &dyn Progress) -> Result<()> {
        self.commit(Earlier::SetAside, progress)
    }

    /// The same for a run that adds `rows` to the folder's `table`. Only its own cases' other files are renamed.
    pub(crate) fn finish_rows(self, table: &str, rows: Rows, progress: &dyn Progress) -> Result<()> {
        self.commit(Earlier::Merge(table, rows), progress)
    }
}

/// Some file systems ignore letter case.
fn refuse_repeats(mut names: impl Iterator<Item = String>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(name.to_lowercase())) {
        Some(name) => {
            Err(Error::invalid(format!("two outputs would be called {name}; give a case another id")))
        }
        None => Ok(()),
    }
}

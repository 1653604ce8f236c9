//! The files that a run reads, which none of its outputs may replace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::io::formats::data_files;

#[derive(Debug, Default)]
pub(super) struct Inputs {
    given: HashSet<PathBuf>,
    /// Found only if an output exists already, since that means reading every header.
    real: OnceLock<HashSet<PathBuf>>,
}

impl Inputs {
    pub fn new(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Self {
            given: paths.into_iter().map(|path| path.as_ref().to_owned()).collect(),
            real: OnceLock::new(),
        }
    }

    /// Whether `file` is, by whatever path, one of them or a data file of one.
    pub fn contains(&self, file: &Path) -> bool {
        let real = self.real.get_or_init(|| {
            let all = self.given.iter().flat_map(|path| data_files(path).into_iter().chain([path.clone()]));
            all.filter_map(|path| fs::canonicalize(path).ok()).collect()
        });
        fs::canonicalize(file).is_ok_and(|file| real.contains(&file))
    }
}

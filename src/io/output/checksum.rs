//! Knowing a file by its contents.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// What tells a file's contents from any that an edit or another program would leave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checksum {
    length: u64,
    crc32: u32,
}

impl Checksum {
    /// Becomes that of the same contents with `bytes` after them.
    pub fn add(&mut self, bytes: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc32);
        hasher.update(bytes);
        *self = Self { length: self.length + bytes.len() as u64, crc32: hasher.finalize() };
    }

    /// That of an ordinary file that can be read.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut file =
            BufReader::with_capacity(1 << 16, File::open(Some(path).filter(|path| path.is_file())?).ok()?);
        let mut checksum = Self::default();
        while let block @ [_, ..] = file.fill_buf().ok()? {
            let count = block.len();
            checksum.add(block);
            file.consume(count);
        }
        Some(checksum)
    }

    /// Whether `path` is an ordinary file with these contents.
    pub fn matches(self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|about| about.is_file() && about.len() == self.length)
            && Self::of_file(path) == Some(self)
    }
}

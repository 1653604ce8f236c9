//! Knowing a file by its contents.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// What tells a file's contents from any that an edit or another program would leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checksum {
    length: u64,
    crc32: u32,
}

impl Checksum {
    pub fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len() as u64, crc32: crc32fast::hash(bytes) }
    }

    /// That of an ordinary file that can be read.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut file =
            BufReader::with_capacity(1 << 16, File::open(Some(path).filter(|path| path.is_file())?).ok()?);
        let (mut length, mut hasher) = (0, crc32fast::Hasher::new());
        while let block @ [_, ..] = file.fill_buf().ok()? {
            let count = block.len();
            hasher.update(block);
            file.consume(count);
            length += count as u64;
        }
        Some(Self { length, crc32: hasher.finalize() })
    }

    /// Whether `path` is an ordinary file with these contents.
    pub fn matches(self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|about| about.is_file() && about.len() == self.length)
            && Self::of_file(path) == Some(self)
    }
}

//! The names of files, and what a folder shows.

use std::path::{Path, PathBuf};

use super::source::unreadable;
use crate::{Error, Result};

/// The folder of a file, which is empty for a bare name.
pub(crate) fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

pub(crate) fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn has_extension(file: &Path, extension: &str) -> bool {
    lower_name(file).ends_with(extension)
}

/// The file that a cell names, with the separators of any system.
pub(crate) fn locate(cell: &str, folder: &Path) -> PathBuf {
    folder.join(cell.replace('\\', "/"))
}

/// What is in `folder`, sorted, without what is hidden.
pub(crate) fn visible(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = std::fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|cause| Error::file(folder, unreadable(cause)))?;
    paths.retain(|path| {
        let name = lower_name(path);
        // Office's lock files, archive litter, and what shapefit leaves beside a model or a mask.
        !(name.starts_with(['.', '~'])
            || name == "__macosx"
            || name.ends_with(".cases.csv")
            || name.ends_with(".preview.png"))
    });
    paths.sort();
    Ok(paths)
}

/// The name of a case's output file. What a file name cannot hold is written as in a URL, so that
/// different ids give different names.
pub fn file_name(id: &str, extension: &str) -> String {
    format!("{}.{extension}", file_stem(id))
}

/// The same without an extension.
pub(crate) fn file_stem(id: &str) -> String {
    let escape = |(at, c): (usize, char)| {
        let is_unsafe = c.is_ascii_control() || r#"/\:*?"<>|%"#.contains(c) || (at == 0 && c == '.');
        if is_unsafe { format!("%{:02X}", c as u32) } else { c.to_string() }
    };
    id.char_indices().map(escape).collect()
}

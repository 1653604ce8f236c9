//! DICOM: one file of one frame or many, a folder with one series, and the structures that are drawn on one.

mod codecs;
mod elements;
mod folder;
mod pixels;
mod series;
mod shading;
mod slices;
mod spacing;
pub mod structures;
pub mod writing;

use std::path::Path;

use dicom_dictionary_std::tags;

use self::elements::{MAGIC, PREAMBLE, open};
pub use self::folder::{are_separate, files, has_structures, is_scan, read as read_folder};
pub use self::series::Series;
use crate::Result;
use crate::io::formats::{Content, Kind, kind};
use crate::io::source::Source;

/// Whether a file has DICOM's extension, or has no known one and starts as DICOM does.
pub fn is_dicom(path: &Path) -> bool {
    kind(path).map_or_else(|| has_preamble(Source::file(path)), |kind| kind == Kind::Dicom)
}

pub fn has_preamble(source: Source) -> bool {
    source.part(PREAMBLE, MAGIC.len()).is_ok_and(|word| word == MAGIC)
}

pub fn parse(source: Source) -> Result<Content> {
    let read = open(&source.bytes()?, |data, syntax| {
        match structures::MODALITIES.contains(&data.text(tags::MODALITY).as_str()) {
            true => structures::read(data, syntax, source, None),
            false => series::stack(slices::slices(data, syntax, source.path)?),
        }
    });
    read.map(Content::Image)
}

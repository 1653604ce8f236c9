//! Files: one module a format, the model file, and outputs that are written whole or not at all.

mod arrays;
pub(crate) mod canvas;
mod cells;
mod cursor;
pub(crate) mod formats;
mod input;
pub(crate) mod limits;
mod model_file;
pub(crate) mod number;
pub(crate) mod output;
pub(crate) mod paths;
mod raster;
pub(crate) mod source;
pub(crate) mod statismo;
pub(crate) mod table;
pub(crate) mod units;
pub(crate) mod volumes;
pub(crate) mod voxels;
mod wide_table;
mod window;

pub use arrays::{Position, VoxelArray};
pub use formats::dicom::writing::DicomMask;
pub use formats::{
    Content, Specimen, image_bytes, image_extension, label_image_bytes, mask_preview_png, points_bytes,
    preview_png, read_bytes, read_file, read_text, shape_bytes, shape_bytes_as, shape_bytes_with,
    shape_extension, vtk_bytes_with,
};
pub use input::Input;
pub use model_file::{AnyModel, load_model, model_bytes, save_model};
pub use output::{OutputDir, write_atomic};
pub use paths::file_name;
pub use raster::{Raster, Segment};
pub use table::{csv_bytes, text_cell, user_text};
pub use wide_table::WideTable;

// A data set is read by these names too. No code in this folder uses them.
pub use crate::dataset::{Data, Entry, ReadOptions, read_data};

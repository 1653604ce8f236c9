//! Files: one module a format, data sets, and outputs that are written whole or not at all.

mod arrays;
mod canvas;
mod census;
mod convert;
mod cursor;
mod dataset;
mod entry;
mod export;
mod findings;
mod folder;
mod formats;
mod given;
mod landmarking;
mod limits;
mod listing;
mod manifest;
mod mask;
mod model_file;
mod notes;
mod number;
mod output;
mod partial;
mod parts;
mod paths;
mod raster;
mod scan;
mod selecting;
mod shape;
mod source;
mod specimens;
mod table;
mod units;
mod variables;
mod voxels;

pub use arrays::{Position, VoxelArray};
pub use convert::{Conversion, convert, convert_input};
pub use dataset::{Data, Dataset, read_data};
pub use entry::{Entry, PointsAs, ReadOptions};
pub use export::{earlier_export, export, export_names, particle_files, particle_names};
pub use findings::Findings;
pub use formats::{
    Content, Specimen, image_bytes, image_extension, preview_png, read_bytes, read_file, shape_bytes,
    shape_bytes_as, shape_bytes_with, shape_extension, vtk_bytes_with,
};
pub use given::{Given, Input};
pub use landmarking::{CaseWork, Exported, Revision, SliceWork, WorkFolder, WorkSettings};
pub use listing::Listing;
pub use model_file::{AnyModel, load_model, model_bytes, save_model};
pub use output::{OutputDir, refuse_overwrite, write_atomic};
pub use parts::{ByPart, by_part};
pub use paths::file_name;
pub use raster::{Raster, Segment};
pub use shape::Shape;
pub use table::text_cell;
pub use variables::{ColumnAs, read_subjects, read_variable};

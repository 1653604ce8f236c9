//! The file formats. To add one, write its `parse` in a module here and give it a row in [`FORMATS`].

mod csv;
mod nifti;
mod ply;
mod png;
mod scalismo;

use std::path::Path;

use super::Raster;
use super::table::Columns;
use crate::geometry::{Boundary, Vector};
use crate::image::{Image, preview};
use crate::{Error, Result};

/// Deflate cannot shrink data by more than this factor, so a header that claims more is wrong.
const BEST_COMPRESSION: usize = 1032;

/// What a file holds, in the LPS world frame, before any cleaning.
#[derive(Clone, Debug)]
pub enum Content {
    /// An image or a mask.
    Image(Raster),
    /// A triangle mesh, with the labels that the file gives its vertices.
    Mesh(Boundary<3>),
    /// The points of one specimen or more, all of one dimension.
    Points(Vec<Specimen>),
}

impl Content {
    /// 2 or 3.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Image(raster) => raster.dimension(),
            Self::Mesh(_) => 3,
            Self::Points(specimens) => specimens.first().map_or(3, |first| first.dimension),
        }
    }
}

/// An outline's points, or a set of landmarks.
#[derive(Clone, Debug, Default)]
pub struct Specimen {
    /// 2 or 3.
    pub dimension: usize,
    /// The points. In 2D their z is zero.
    pub points: Vec<Vector<3>>,
    /// The points' names, if the file gives any.
    pub names: Vec<String>,
    /// Which outline each point is on, counting from 0, if the file says so.
    pub pieces: Vec<usize>,
    /// The label of each point's part, if the file gives any.
    pub labels: Vec<i64>,
    /// What a file of many specimens says about this one, its `id` included.
    pub(super) columns: Columns,
}

type Parser = fn(&[u8]) -> Result<Content>;

pub(super) struct Format {
    name: &'static str,
    /// In lower case. One that ends another comes after it, here and in the table.
    extensions: &'static [&'static str],
    /// Whether it is for points rather than images or meshes.
    pub holds_points: bool,
    /// `None` for a format that is known by name only.
    parse: Option<Parser>,
}

const fn solid(name: &'static str, extensions: &'static [&'static str], parse: Option<Parser>) -> Format {
    Format { name, extensions, holds_points: false, parse }
}

const fn points(name: &'static str, extensions: &'static [&'static str], parse: Option<Parser>) -> Format {
    Format { name, extensions, holds_points: true, parse }
}

const FORMATS: &[Format] = &[
    solid("NIfTI-1", &[".nii.gz", ".nii"], Some(nifti::parse)),
    solid("PNG", &[".png"], Some(png::parse)),
    solid("PLY", &[".ply"], Some(ply::parse)),
    points("CSV", &[".csv", ".tsv"], Some(csv::parse)),
    points("Slicer markups", &[".mrk.json", ".fcsv"], None),
    points("Scalismo landmarks", &[".json"], Some(scalismo::parse)),
    solid("Analyze or two-file NIfTI", &[".hdr", ".img", ".img.gz"], None),
    solid("NRRD", &[".seg.nrrd", ".nrrd", ".nhdr"], None),
    solid("MetaImage", &[".mha", ".mhd"], None),
    solid("DICOM", &[".dcm"], None),
    solid("TIFF", &[".tif", ".tiff"], None),
    solid("JPEG", &[".jpg", ".jpeg"], None),
    solid("BMP", &[".bmp"], None),
    solid("STL", &[".stl"], None),
    solid("OBJ", &[".obj"], None),
    solid("VTK", &[".vtk", ".vtp"], None),
    points("TPS", &[".tps"], None),
    points("PTS", &[".pts"], None),
    points("ShapeWorks particles", &[".particles"], None),
];

/// A file's format, and its name without that format's extension.
pub(super) fn recognise(path: &Path) -> Option<(&'static Format, String)> {
    let name = path.file_name()?.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    FORMATS.iter().find_map(|format| {
        let stem = format.extensions.iter().find_map(|extension| lower.strip_suffix(extension))?;
        Some((format, name[..stem.len()].to_owned()))
    })
}

/// A file's name without the extension of its format.
pub(super) fn stem(path: &Path) -> String {
    recognise(path)
        .map_or_else(|| path.file_name().unwrap_or_default().display().to_string(), |(_, stem)| stem)
}

/// The formats that can be read, for a message.
pub(super) fn readable() -> String {
    let readable = FORMATS.iter().filter(|format| format.parse.is_some());
    readable
        .map(|format| format!("{} ({})", format.name, format.extensions[0]))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Reads a whole file and parses it. Every error names the file.
pub(super) fn parse_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => Error::file(path, "there is no such file"),
        _ => Error::file(path, format!("cannot be read: {cause}")),
    })?;
    if bytes.is_empty() {
        return Err(Error::file(path, "the file is empty"));
    }
    parse(&bytes).map_err(|error| in_file(path, error))
}

/// Blames a file for whatever in `error` does not name one yet.
pub(super) fn in_file(path: &Path, error: Error) -> Error {
    match error {
        Error::Invalid(cause) => Error::file(path, cause),
        Error::Several(errors) => Error::Several(errors.into_iter().map(|e| in_file(path, e)).collect()),
        named => named,
    }
}

/// Reads an image, a mesh or points, in the format that the file's extension names.
pub fn read_file(path: impl AsRef<Path>) -> Result<Content> {
    parse_file(path.as_ref(), parser(path.as_ref())?)
}

/// What reads a file, if it exists and its format can be read.
pub(super) fn parser(path: &Path) -> Result<Parser> {
    let problem = match recognise(path) {
        _ if matches!(path.try_exists(), Ok(false)) => {
            return Err(Error::file(path, "there is no such file"));
        }
        Some((Format { parse: Some(parse), .. }, _)) => return Ok(*parse),
        _ if path.is_dir() => "it is a folder, where one file is needed".to_owned(),
        Some((format, _)) => format!("{} files cannot be read yet", format.name),
        None => "its extension is not that of a known format".to_owned(),
    };
    Err(Error::file(path, format!("{problem}; shapefit reads {}", readable())))
}

/// The extension of the files that [`shape_bytes`] makes.
pub const fn shape_extension<const D: usize>() -> &'static str {
    if D == 2 { "csv" } else { "ply" }
}

/// A shape as a file: binary PLY in 3D, CSV in 2D. Coordinates and their order are kept exactly.
pub fn shape_bytes<const D: usize>(shape: &Boundary<D>) -> Vec<u8> {
    shape_bytes_with(shape, &[])
}

/// The same with named values at the vertices: properties in a PLY, further columns in a CSV.
///
/// # Panics
/// Unless each name is one word, and has a value for every vertex.
pub fn shape_bytes_with<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    for (name, values) in values {
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name} is not one word");
        assert_eq!(values.len(), shape.points.len(), "{name} needs a value for every vertex");
    }
    if D == 2 { csv::bytes(shape, values) } else { ply::bytes(shape, values) }
}

/// The extension of the files that [`image_bytes`] makes.
pub const fn image_extension<const D: usize>() -> &'static str {
    if D == 2 { "png" } else { "nii.gz" }
}

/// An image or a mask as a file: gzipped NIfTI-1 in 3D, grey PNG in 2D, which keeps no spacing. Whole
/// numbers are stored in the smallest type that holds them, and others in single precision.
///
/// # Errors
/// If the format cannot hold the image: a PNG takes only whole numbers from 0 to 65535.
pub fn image_bytes<T: Copy + Into<f64>, const D: usize>(image: &Image<T, D>) -> Result<Vec<u8>> {
    if D == 2 { png::bytes(image) } else { nifti::bytes(image) }
}

/// The [`preview`] of `boundaries` on `image`, as a PNG file.
pub fn preview_png<const D: usize>(image: &Image<f32, D>, boundaries: &[(&Boundary<D>, [u8; 3])]) -> Vec<u8> {
    png::colour_bytes(&preview(image, boundaries))
}

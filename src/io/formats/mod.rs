//! The file formats. To add one, write its `parse` in a module here and give it a row in [`FORMATS`].

mod content;
mod images;
mod meshes;
mod points;
mod vtk_xml;
mod writing;
mod xml;

use std::path::{Path, PathBuf};

pub(crate) use self::content::OnPicture;
pub use self::content::{Content, Specimen};
pub(crate) use self::images::nifti::canvas as nifti_canvas;
pub(crate) use self::images::picture::of_values;
use self::images::{bmp, jpeg, metaimage, mgh, nifti, nrrd, png, tiff};
pub(crate) use self::images::{dicom, each_volume, stack};
pub(crate) use self::meshes::checked_mesh;
use self::meshes::{freesurfer, gifti, obj, off, ply, stl, vtk, vtp};
pub(crate) use self::points::particles;
use self::points::{amira, csv, meshlab, nts, pts, scalismo, slicer, tps};
pub(crate) use self::writing::named_shape_bytes;
pub use self::writing::{
    image_bytes, image_extension, label_image_bytes, mask_preview_png, points_bytes, preview_png,
    shape_bytes, shape_bytes_as, shape_bytes_with, shape_extension, vtk_bytes_with,
};
use super::Raster;
use super::limits::TEXT;
use super::source::Source;
use crate::geometry::Boundary;
use crate::{Error, Result};

/// What a format's files hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Volume,
    Dicom,
    /// A 2D image with no pixel size.
    Picture,
    Mesh,
    Points,
}

#[derive(Clone, Copy)]
pub(crate) enum Writer {
    Image(fn(&Raster, &mut Target) -> Result<Vec<u8>>),
    /// And whether it keeps the labels of parts.
    Mesh(fn(&Boundary<3>) -> Result<Vec<u8>>, bool),
    Points(fn(&[Specimen]) -> Result<Vec<u8>>),
    /// A mask that refers to a series.
    Dicom,
}

/// The file that an image is written as.
#[derive(Default)]
pub(crate) struct Target {
    pub stem: String,
    pub extension: &'static str,
    /// The name and the bytes of a data file that goes beside it.
    pub data: Option<(String, Vec<u8>)>,
}

impl Target {
    /// Puts `bytes` in a data file, and gives its name.
    fn detach(&mut self, extension: &str, bytes: Vec<u8>) -> &str {
        // Readers take a name with this sign for a pattern.
        &self.data.insert((format!("{}{extension}", self.stem.replace('%', "_")), bytes)).0
    }
}

type Parser = fn(Source) -> Result<Content>;
/// Gives the other files that one needs.
type Finder = fn(Source) -> Result<Vec<PathBuf>>;

pub(crate) struct Format {
    pub name: &'static str,
    pub kind: Kind,
    /// In lower case. One that ends another comes after it, here and in the table.
    extensions: &'static [&'static str],
    parse: Parser,
    data_files: Option<Finder>,
    pub writer: Option<Writer>,
}

impl Format {
    const fn new(name: &'static str, kind: Kind, extensions: &'static [&'static str], parse: Parser) -> Self {
        Self { name, kind, extensions, parse, data_files: None, writer: None }
    }

    const fn writing(self, writer: Writer) -> Self {
        Self { writer: Some(writer), ..self }
    }

    const fn detached(self, data_files: Finder) -> Self {
        Self { data_files: Some(data_files), ..self }
    }
}

const FORMATS: &[Format] = &[
    Format::new(
        "NIfTI",
        Kind::Volume,
        &[".nii.gz", ".nii", ".hdr", ".hdr.gz", ".img", ".img.gz"],
        nifti::parse,
    )
    .detached(nifti::data_files)
    .writing(Writer::Image(nifti::write)),
    Format::new("NRRD", Kind::Volume, &[".nhdr", ".seg.nrrd", ".nrrd"], nrrd::parse)
        .detached(nrrd::data_files)
        .writing(Writer::Image(nrrd::write)),
    Format::new("MetaImage", Kind::Volume, &[".mha", ".mhd"], metaimage::parse)
        .detached(metaimage::data_files)
        .writing(Writer::Image(metaimage::write)),
    Format::new("MGH", Kind::Volume, &[".mgz", ".mgh"], mgh::parse),
    Format::new("VTI", Kind::Volume, &[".vti"], images::vtk::parse_xml),
    Format::new("DICOM", Kind::Dicom, &[".seg.dcm", ".rtstruct.dcm", ".dcm", ".dicom", ".ima"], dicom::parse)
        .writing(Writer::Dicom),
    Format::new("TIFF", Kind::Volume, &[".ome.tif", ".ome.tiff", ".tif", ".tiff"], tiff::parse),
    Format::new("PNG", Kind::Picture, &[".png"], png::parse).writing(Writer::Image(png::write)),
    Format::new("JPEG", Kind::Picture, &[".jpg", ".jpeg"], jpeg::parse),
    Format::new("BMP", Kind::Picture, &[".bmp"], bmp::parse),
    Format::new("PLY", Kind::Mesh, &[".ply"], ply::parse).writing(Writer::Mesh(ply::write, true)),
    Format::new("STL", Kind::Mesh, &[".stl"], stl::parse).writing(Writer::Mesh(stl::write, false)),
    Format::new("OBJ", Kind::Mesh, &[".obj"], obj::parse).writing(Writer::Mesh(obj::write, false)),
    Format::new("OFF", Kind::Mesh, &[".off"], off::parse),
    Format::new("VTK", Kind::Mesh, &[".vtk"], vtk::parse).writing(Writer::Mesh(vtk::write, true)),
    Format::new("VTP", Kind::Mesh, &[".vtp"], vtp::parse),
    Format::new("VTU", Kind::Mesh, &[".vtu"], vtp::parse),
    Format::new("GIFTI", Kind::Mesh, &[".surf.gii", ".gii"], gifti::parse),
    Format::new(
        "FreeSurfer surfaces",
        Kind::Mesh,
        &[".pial", ".white", ".smoothwm", ".inflated", ".surf"],
        freesurfer::parse,
    ),
    Format::new("CSV", Kind::Points, &[".csv"], csv::parse).writing(Writer::Points(csv::write)),
    Format::new("text", Kind::Points, &[".txt", ".tsv"], csv::parse),
    Format::new("TPS", Kind::Points, &[".tps"], tps::parse),
    Format::new("NTS", Kind::Points, &[".nts"], nts::parse),
    Format::new("MeshLab points", Kind::Points, &[".pp"], meshlab::parse),
    Format::new("Amira landmarks", Kind::Points, &[".landmarkascii"], amira::parse),
    Format::new("PTS", Kind::Points, &[".pts"], pts::parse),
    Format::new("Slicer fiducials", Kind::Points, &[".fcsv"], slicer::parse_fiducials),
    Format::new("Slicer markups", Kind::Points, &[".mrk.json"], slicer::parse_markups)
        .writing(Writer::Points(slicer::write)),
    Format::new("Scalismo landmarks", Kind::Points, &[".json"], scalismo::parse),
    Format::new("ShapeWorks particles", Kind::Points, &[".particles"], particles::parse)
        .writing(Writer::Points(particles::write)),
];

/// A file's name, taken apart.
pub(crate) struct Name {
    pub format: &'static Format,
    pub stem: String,
    /// In lower case.
    pub extension: &'static str,
}

pub(crate) fn recognise(path: &Path) -> Option<Name> {
    let name = path.file_name()?.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    FORMATS.iter().find_map(|format| {
        let extension = format.extensions.iter().find(|&extension| lower.ends_with(extension))?;
        Some(Name { format, stem: name[..name.len() - extension.len()].to_owned(), extension })
    })
}

pub(crate) fn kind(path: &Path) -> Option<Kind> {
    recognise(path).map(|name| match name.extension {
        // Some scanners give their slices the extension of Analyze's data.
        ".img" if dicom::has_preamble(Source::file(path)) => Kind::Dicom,
        ".vtk" if images::vtk::is_image(Source::file(path)) => Kind::Volume,
        _ => name.format.kind,
    })
}

/// A file's name without the extension of its format, or a folder's name.
pub(crate) fn stem(path: &Path) -> String {
    let whole = || {
        path.file_name()
            .map(Into::into)
            .or_else(|| path.canonicalize().ok()?.file_name().map(std::ffi::OsString::from))
    };
    recognise(path).map_or_else(|| whole().unwrap_or_default().display().to_string(), |name| name.stem)
}

/// The formats that can be read, for a message.
pub(crate) fn readable() -> String {
    Vec::from_iter(FORMATS.iter().map(|format| format.name)).join(", ")
}

/// The extensions that can be written, for a message.
pub(crate) const WRITABLE: &str = ".nii.gz, .nii, .nrrd, .nhdr, .mha, .mhd, .png, .seg.dcm, .rtstruct.dcm, .ply, .stl, .obj, .vtk, .csv, .mrk.json and .particles, and models as .shapefit, .h5 and .h5.json";

/// Reads a whole table and parses it. Every error names the file.
pub(crate) fn parse_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    Source::file(path).within(&TEXT).and_then(|bytes| parse(&bytes)).map_err(|error| error.in_file(path))
}

/// The text of a file, in which every kind of line ending has become `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    parse_file(path, super::table::text)
}

/// Reads an image, a mesh or points, in the format that the file's extension names. A folder is read as
/// a DICOM series, or as numbered slices. A 4D image is refused: [`read_channels`](crate::dataset::read_channels) reads it.
pub fn read_file(path: impl AsRef<Path>) -> Result<Content> {
    read_volumes(path.as_ref())?.of_one_volume(path.as_ref())
}

/// The same, but it may be a 4D image.
pub(crate) fn read_volumes(path: &Path) -> Result<Content> {
    read(Source::file(path))
}

/// The same for the bytes of a file called `name`. It touches no file, so a detached header is refused.
pub fn read_bytes(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Content> {
    read(Source { path: name.as_ref(), given: Some(bytes), gaps: false })?.of_one_volume(name.as_ref())
}

/// The same as [`read_volumes`], but a missing point is NaN.
pub(crate) fn read_with_gaps(path: &Path) -> Result<Content> {
    read(Source { gaps: true, ..Source::file(path) })
}

fn read(source: Source) -> Result<Content> {
    let (path, is_file) = (source.path, source.given.is_none());
    let content = match recognise(path) {
        _ if is_file && path.is_dir() => read_folder(path).map(Content::Image),
        Some(Name { extension: ".img", .. }) | None if dicom::has_preamble(source) => dicom::parse(source),
        Some(Name { extension: ".vtk", .. }) if images::vtk::is_image(source) => images::vtk::parse(source),
        None if freesurfer::has_magic(source) => freesurfer::parse(source),
        Some(name) => (name.format.parse)(source),
        None => source.stream().and_then(|_| {
            Err(Error::invalid(format!(
                "its extension is not that of a known format; shapefit reads {}",
                readable()
            )))
        }),
    };
    content.map_err(|error| error.in_file(path))
}

/// The pictures beside a DICOM series are a viewer's thumbnails.
fn read_folder(folder: &Path) -> Result<Raster> {
    if dicom::files(folder)?.is_empty() {
        stack::require_one_series(folder)?;
        if let Some(slices) = stack::slices(folder) {
            return stack::read(&slices);
        }
    }
    dicom::read_folder(folder)
}

/// The other files that reading `path` would open: a header's data, or a series' slices.
pub(crate) fn data_files(path: &Path) -> Vec<PathBuf> {
    match recognise(path).and_then(|name| name.format.data_files) {
        _ if path.is_dir() => {
            let slices = stack::slices(path).into_iter().flatten().map(|(_, file)| file);
            dicom::files(path).unwrap_or_default().into_iter().chain(slices).collect()
        }
        Some(find) => find(Source::file(path)).unwrap_or_default(),
        None => Vec::new(),
    }
}

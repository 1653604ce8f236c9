//! What VTK's two formats say about an image. Their syntax is that of its meshes.

use super::payload::{Encoding, Payload};
use super::{one_volume, picture};
use crate::geometry::{Matrix, Pose, Vector};
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::cursor::{Cursor, count, cut_short};
use crate::io::formats::Content;
use crate::io::formats::vtk_xml::{child, open};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, damaged};
use crate::io::volumes::FourthAxis;
use crate::io::voxels::Voxels;
use crate::{Error, Result};

/// The title of a legacy file has at most 256 characters, so its kind is named within so many bytes.
const START: usize = 512;

/// The grid of an image's points.
struct Lattice {
    size: [usize; 3],
    origin: Vector<3>,
    spacing: Vector<3>,
    direction: Matrix<3>,
}

impl Default for Lattice {
    fn default() -> Self {
        Self {
            size: [0; 3],
            origin: Vector::zeros(),
            spacing: Vector::repeat(1.0),
            direction: Matrix::identity(),
        }
    }
}

impl Lattice {
    /// The grid of the centres of its cells.
    fn of_cells(self) -> Self {
        let half = Vector::<3>::from_fn(|k, _| if self.size[k] > 1 { self.spacing[k] / 2.0 } else { 0.0 });
        let size = self.size.map(|length| if length > 1 { length - 1 } else { length });
        Self { size, origin: self.origin + self.direction * half, ..self }
    }

    /// The image whose voxels `read` gives, once it is told how many numbers they are, at `components` a voxel.
    fn image(self, components: usize, read: impl FnOnce(usize) -> Result<Voxels>) -> Result<Raster> {
        let (size, linear) = (one_volume(&self.size)?, self.direction * Matrix::from_diagonal(&self.spacing));
        let canvas = Canvas::scan(size, 3, Pose { linear, shift: self.origin }, None)?;
        let fourth = FourthAxis::of(components, &size)?;
        picture::of_values(canvas, read(canvas.grid.count() * fourth.length)?, fourth)
    }
}

/// Whether a legacy file holds an image, and not a mesh.
pub fn is_image(source: Source) -> bool {
    let start = source.part(0, START).unwrap_or_default().to_ascii_lowercase();
    let mut lines = start.split(|&byte| byte == b'\n').skip(2).map(Cursor::text);
    lines.any(|mut line| line.word() == b"dataset" && line.word() == b"structured_points")
}

/// A legacy file's first array.
pub fn parse(source: Source) -> Result<Content> {
    let mut stream = source.stream()?;
    let (mut lattice, mut encoding, mut scalars) = (Lattice::default(), Encoding::Text, None);
    let mut are_shares = false;
    let next =
        |stream: &mut Stream| stream.line()?.map(|line| line.to_ascii_lowercase()).ok_or_else(cut_short);
    // The version and the title.
    next(&mut stream).and_then(|_| next(&mut stream))?;
    let (number, components) = loop {
        let line = next(&mut stream)?;
        let mut words = Cursor::text(line.as_bytes());
        let keyword = words.word();
        let mut numbers = |length| words.array(Number::F64, length, |number| number);
        match (keyword, &line.split_whitespace().collect::<Vec<_>>()[..]) {
            (b"binary", _) => encoding = Encoding::Raw,
            (b"" | b"ascii" | b"dataset" | b"point_data" | b"field", _) => {}
            (b"dimensions", _) => {
                let lengths = numbers(3)?;
                lattice.size = [count(lengths[0])?, count(lengths[1])?, count(lengths[2])?];
            }
            (b"spacing" | b"aspect_ratio", _) => lattice.spacing = Vector::from_column_slice(&numbers(3)?),
            (b"origin", _) => lattice.origin = Vector::from_column_slice(&numbers(3)?),
            (b"direction", _) => lattice.direction = Matrix::from_row_slice(&numbers(9)?),
            (b"cell_data", _) => lattice = lattice.of_cells(),
            (b"scalars", [_, _, kind, more @ ..]) => {
                let components = more.first().map_or(Ok(1), |word| word.parse()).map_err(damaged)?;
                scalars = Some((Number::named(kind)?, components));
            }
            (b"lookup_table", _) if let Some(scalars) = scalars => break scalars,
            (b"color_scalars", [_, _, components]) => {
                // As text, bytes are written as shares of 255.
                are_shares = encoding == Encoding::Text;
                let number = if are_shares { Number::F32 } else { Number::U8 };
                break (number, components.parse().map_err(damaged)?);
            }
            (b"vectors", [_, _, kind]) => break (Number::named(kind)?, 3),
            // An array of a field: its name, its components, its length and its type.
            (_, [_, components, _, kind]) if let Ok(components) = components.parse() => {
                break (Number::named(kind)?, components);
            }
            _ => return Err(Error::invalid(format!("its line \"{line:.60}\" is not that of a VTK image"))),
        }
    };
    let payload = Payload { encoding, ..Payload::raw(lattice.size, components, number, true) };
    let read = |_| {
        let voxels = payload.read(stream, &[])?;
        if !are_shares {
            return Ok(voxels);
        }
        Voxels::of_bytes(Number::U8, &voxels.values(|share| (255.0 * share).round() as u8)?, false)
    };
    lattice.image(components, read).map(Content::Image)
}

/// The scalars of an XML file, or else its first array.
pub fn parse_xml(source: Source) -> Result<Content> {
    open(source, &["ImageData"], |data, storage| {
        let pieces = Vec::from_iter(data.children().filter(|node| node.has_tag_name("Piece")));
        let [piece] = pieces[..] else { return Err(Error::invalid("it is not in one piece; save it whole")) };
        let numbers = |node: roxmltree::Node, name, usual: &[f64]| match node.attribute(name) {
            Some(text) => Cursor::text(text.as_bytes()).array(Number::F64, usual.len(), |number| number),
            None => Ok(usual.to_vec()),
        };
        let (extent, spacing) = (numbers(piece, "Extent", &[0.0; 6])?, numbers(data, "Spacing", &[1.0; 3])?);
        let direction =
            Matrix::<3>::from_row_slice(&numbers(data, "Direction", Matrix::<3>::identity().as_slice())?);
        let first = Vector::<3>::from_fn(|k, _| extent[2 * k] * spacing[k]);
        let [x, y, z] = [0, 2, 4].map(|at| count(extent[at + 1] - extent[at] + 1.0));
        let lattice = Lattice {
            size: [x?, y?, z?],
            origin: Vector::from_column_slice(&numbers(data, "Origin", &[0.0; 3])?) + direction * first,
            spacing: Vector::from_column_slice(&spacing),
            direction,
        };
        let scalars = |tag| {
            let name = piece.children().find(|node| node.has_tag_name(tag))?.attribute("Scalars");
            child(piece, tag, name).or_else(|| child(piece, tag, None))
        };
        let (array, lattice) = match (scalars("PointData"), scalars("CellData")) {
            (Some(array), _) => (array, lattice),
            (_, Some(array)) => (array, lattice.of_cells()),
            _ => return Err(Error::invalid("it has no voxels")),
        };
        let read = |length: usize| {
            storage.read(array, length, |mut numbers, kind| match numbers.big_endian {
                Some(big_endian) => Voxels::of_bytes(kind, numbers.take(length * kind.bytes())?, big_endian),
                None => Voxels::of_text(kind, numbers, length),
            })
        };
        lattice.image(count(numbers(array, "NumberOfComponents", &[1.0])?[0])?, read).map(Content::Image)
    })
}

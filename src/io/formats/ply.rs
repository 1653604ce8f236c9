//! PLY meshes and point clouds: ASCII, and binary in either byte order.

use super::{Content, Specimen};
use crate::geometry::{Boundary, Vector};
use crate::io::raster::Number;
use crate::{Error, Result};

struct Property {
    name: String,
    number: Number,
    /// For a list, the type of its length.
    length: Option<Number>,
}

struct Element {
    name: String,
    count: usize,
    properties: Vec<Property>,
}

#[derive(Default)]
struct Header {
    /// `None` for ASCII.
    big_endian: Option<bool>,
    is_ras: bool,
    elements: Vec<Element>,
}

/// What is left of the data after the header.
struct Body<'a> {
    rest: &'a [u8],
    big_endian: Option<bool>,
}

impl Body<'_> {
    fn next(&mut self, number: Number) -> Result<f64> {
        let length = match self.big_endian {
            Some(_) => number.bytes(),
            None => {
                self.rest = self.rest.trim_ascii_start();
                self.rest.iter().position(u8::is_ascii_whitespace).unwrap_or(self.rest.len()).max(1)
            }
        };
        let (bytes, rest) =
            self.rest.split_at_checked(length).ok_or_else(|| Error::invalid("the file is cut short"))?;
        self.rest = rest;
        match self.big_endian {
            Some(big_endian) => Ok(number.first(bytes, big_endian)),
            None => {
                let word = String::from_utf8_lossy(bytes);
                word.parse().map_err(|_| Error::invalid(format!("\"{word:.40}\" is not a number")))
            }
        }
    }

    /// Reads one element: a value for each property, and the items of the property `wanted`.
    fn row(
        &mut self,
        of: &Element,
        values: &mut [f64],
        wanted: Option<usize>,
        items: &mut Vec<f64>,
    ) -> Result<()> {
        items.clear();
        for (at, property) in of.properties.iter().enumerate() {
            values[at] = self.next(property.length.unwrap_or(property.number))?;
            for _ in 0..property.length.map_or(0, |_| values[at] as usize) {
                let item = self.next(property.number)?;
                items.extend((wanted == Some(at)).then_some(item));
            }
        }
        // MeshLab has written lines with more on them than the header declares.
        if self.big_endian.is_none() {
            self.rest = &self.rest[self.rest.iter().take_while(|&&byte| byte != b'\n').count()..];
        }
        Ok(())
    }
}

pub(super) fn parse(file: &[u8]) -> Result<Content> {
    let (header, rest) = parse_header(file)?;
    let mut body = Body { rest, big_endian: header.big_endian };
    let vertices = header.elements.iter().find(|element| element.name == "vertex").map_or(0, |e| e.count);
    let is_vertex = |index: &f64| index.fract() == 0.0 && (0.0..vertices as f64).contains(index);
    let flip = if header.is_ras { -1.0 } else { 1.0 };
    // Nothing is reserved from the header's counts, which a damaged file may overstate.
    let (mut mesh, mut corners) = (Boundary::<3>::default(), Vec::new());
    for element in header.elements.iter().filter(|element| !element.properties.is_empty()) {
        let Element { name, count, properties } = element;
        let find = |wanted: &str| {
            let found = properties.iter().position(|property| property.name.starts_with(wanted));
            found.ok_or_else(|| Error::invalid(format!("its {name} element has no property {wanted}")))
        };
        let (axes, indices) = match name.as_str() {
            "vertex" => (Some([find("x")?, find("y")?, find("z")?]), None),
            "face" => (None, Some(find("vertex_ind")?)),
            "tristrips" => {
                return Err(Error::invalid("triangle strips cannot be read; save it as triangles"));
            }
            _ => (None, None),
        };
        let label = properties.iter().position(|property| property.name == "label");
        let mut values = vec![0.0; properties.len()];
        for at in 0..*count {
            let place = |cause| Error::invalid(format!("{cause}, at {name} {} of {count}", at + 1));
            body.row(element, &mut values, indices, &mut corners)
                .map_err(|cause| place(cause.to_string()))?;
            if let Some([x, y, z]) = axes {
                mesh.points.push(Vector::from([flip * values[x], flip * values[y], values[z]]));
                mesh.labels.extend(label.map(|label| values[label] as i64));
            }
            if let Some(index) = corners.iter().find(|index| !is_vertex(index)) {
                return Err(place(format!("there is no vertex {index}")));
            }
            let fan = (2..corners.len()).map(|k| [0, k - 1, k].map(|corner| corners[corner] as u32));
            mesh.cells.extend(fan);
        }
    }
    match (mesh.points.len() == vertices && vertices > 0, mesh.is_bare()) {
        (false, _) => Err(Error::invalid("it has no vertices")),
        (_, true) => {
            Ok(Content::Points(vec![Specimen { dimension: 3, points: mesh.points, ..Specimen::default() }]))
        }
        (_, false) => Ok(Content::Mesh(mesh)),
    }
}

/// The header, and the bytes after it.
fn parse_header(file: &[u8]) -> Result<(Header, &[u8])> {
    let mut header = Header::default();
    let mut length = 0;
    for (at, line) in file.split_inclusive(|&byte| byte == b'\n').enumerate() {
        length += line.len();
        let line = String::from_utf8_lossy(line).to_ascii_lowercase();
        let unknown =
            || Error::invalid(format!("header line {} is not PLY: \"{:.60}\"", at + 1, line.trim()));
        match line.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>()[..] {
            ["ply"] | [] => {}
            _ if at == 0 => return Err(Error::invalid("it is not a PLY file")),
            ["format", "ascii", ..] => header.big_endian = None,
            ["format", "binary_little_endian", ..] => header.big_endian = Some(false),
            ["format", "binary_big_endian", ..] => header.big_endian = Some(true),
            ["comment" | "obj_info", ..] => header.is_ras |= line.contains("space=ras"),
            ["element", name, count] => {
                let count = count.parse::<u32>().map_err(|_| unknown())? as usize;
                header.elements.push(Element { name: name.to_owned(), count, properties: Vec::new() });
            }
            ["property", ref types @ .., name] => {
                let (length, item) = match *types {
                    [item] => (None, item),
                    ["list", length, item] => (Some(number(length).ok_or_else(unknown)?), item),
                    _ => return Err(unknown()),
                };
                let property =
                    Property { name: name.to_owned(), number: number(item).ok_or_else(unknown)?, length };
                header.elements.last_mut().ok_or_else(unknown)?.properties.push(property);
            }
            ["end_header"] => return Ok((header, &file[length..])),
            _ => return Err(unknown()),
        }
    }
    Err(Error::invalid("the file is cut short in its header"))
}

fn number(name: &str) -> Option<Number> {
    Some(match name {
        "char" | "int8" => Number::I8,
        "uchar" | "uint8" => Number::U8,
        "short" | "int16" => Number::I16,
        "ushort" | "uint16" => Number::U16,
        "int" | "int32" => Number::I32,
        "uint" | "uint32" => Number::U32,
        "int64" => Number::I64,
        "uint64" => Number::U64,
        "float" | "float32" => Number::F32,
        "double" | "float64" => Number::F64,
        _ => return None,
    })
}

/// A 3D shape as binary PLY.
pub(super) fn bytes<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    // Few programs read PLY's 64-bit integers, and a double holds any label that a mask can.
    let is_small = shape.labels.iter().all(|&label| i32::try_from(label).is_ok());
    let label = match (shape.labels.is_empty(), is_small) {
        (true, _) => "",
        (_, true) => "property int label\n",
        (_, false) => "property double label\n",
    };
    let more: String = values.iter().map(|(name, _)| format!("property double {name}\n")).collect();
    let header = format!(
        "ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS\n\
         element vertex {}\nproperty double x\nproperty double y\nproperty double z\n{label}{more}\
         element face {}\nproperty list uchar int vertex_indices\nend_header\n",
        shape.points.len(),
        shape.cells.len()
    );
    let mut bytes = header.into_bytes();
    for (vertex, point) in shape.points.iter().enumerate() {
        bytes.extend(point.iter().flat_map(|coordinate| coordinate.to_le_bytes()));
        match shape.label(vertex) {
            Some(label) if is_small => bytes.extend((label as i32).to_le_bytes()),
            Some(label) => bytes.extend((label as f64).to_le_bytes()),
            None => {}
        }
        bytes.extend(values.iter().flat_map(|(_, values)| values[vertex].to_le_bytes()));
    }
    for cell in &shape.cells {
        bytes.push(D as u8);
        bytes.extend(cell.iter().flat_map(|vertex| vertex.to_le_bytes()));
    }
    bytes
}

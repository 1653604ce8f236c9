//! PLY meshes and point clouds: ASCII, and binary in either byte order.

use super::{IN_LPS, Mesh, binary_length, index};
use crate::geometry::Boundary;
use crate::io::cursor::Cursor;
use crate::io::formats::Content;
use crate::io::limits::{TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, located};
use crate::{Error, Result, memory};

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
    elements: Vec<Element>,
}

impl Element {
    /// Reads one: a value for each property, and the indices in the property `wanted`.
    #[inline]
    fn row(
        &self,
        body: &mut Cursor,
        values: &mut [f64],
        wanted: Option<usize>,
        indices: &mut Vec<u32>,
    ) -> Result<()> {
        indices.clear();
        for (at, property) in self.properties.iter().enumerate() {
            values[at] = body.next(property.length.unwrap_or(property.number))?;
            for _ in 0..property.length.map_or(0, |_| values[at] as usize) {
                let item = body.next(property.number)?;
                if wanted == Some(at) {
                    memory::push(indices, index(item))?;
                }
            }
        }
        // MeshLab has written lines with more on them than the header declares.
        if body.big_endian.is_none() {
            body.line();
        }
        Ok(())
    }
}

pub fn parse(source: Source) -> Result<Content> {
    let (mut stream, mut mesh) = (source.stream()?, Mesh::default());
    let header = parse_header(&mut stream, &mut mesh)?;
    let rest = stream.rest()?;
    let mut body = Cursor { rest: &rest, big_endian: header.big_endian };
    // Nothing is reserved from the header's counts, which a damaged file may overstate.
    let mut corners = Vec::new();
    for element in header.elements.iter().filter(|element| !element.properties.is_empty()) {
        let Element { name, count, properties } = element;
        let find = |wanted: &str| {
            let found = properties.iter().position(|property| property.name.starts_with(wanted));
            found.ok_or_else(|| Error::invalid(format!("its {name} element has no property {wanted}")))
        };
        let (axes, indices) = match name.as_str() {
            "vertex" => (Some([find("x")?, find("y")?, find("z")?]), None),
            "face" | "tristrips" => (None, Some(find("vertex_ind")?)),
            _ => (None, None),
        };
        let (label, are_strips) =
            (properties.iter().position(|property| property.name == "label"), name == "tristrips");
        let mut values = vec![0.0; properties.len()];
        for at in 0..*count {
            let place = |error| located(error, |cause| format!("{cause}, at {name} {} of {count}", at + 1));
            element.row(&mut body, &mut values, indices, &mut corners).map_err(place)?;
            if let Some(axes) = axes {
                mesh.add_points(&axes.map(|axis| values[axis]))?;
                memory::extend(&mut mesh.shape.labels, label.map(|label| values[label] as i64))?;
            } else if are_strips {
                corners.split(|&corner| corner == index(-1.0)).try_for_each(|strip| mesh.add_strip(strip))?;
            } else {
                mesh.add_polygon(&corners)?;
            }
        }
    }
    mesh.finish(0)
}

fn parse_header(stream: &mut Stream, mesh: &mut Mesh) -> Result<Header> {
    let mut header = Header::default();
    for at in 0.. {
        let Some(line) = stream.line()?.map(|line| line.to_ascii_lowercase()) else { break };
        let unknown = || Error::invalid(format!("header line {} is not PLY: \"{:.60}\"", at + 1, line));
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["ply"] | [] => {}
            _ if at == 0 => return Err(Error::invalid("it is not a PLY file")),
            ["format", "ascii", ..] => header.big_endian = None,
            ["format", "binary_little_endian", ..] => header.big_endian = Some(false),
            ["format", "binary_big_endian", ..] => header.big_endian = Some(true),
            ["comment" | "obj_info", ..] => mesh.note_comment(line.as_bytes()),
            ["element", name, count] => {
                let count = count.parse().map_err(|_| unknown())?;
                let count = match name {
                    "vertex" => VERTICES.check(count)?,
                    "face" => TRIANGLES.check(count)?,
                    _ => count,
                };
                header.elements.push(Element { name: name.to_owned(), count, properties: Vec::new() });
            }
            ["property", ref types @ .., name] => {
                let (length, item) = match *types {
                    [item] => (None, item),
                    ["list", length, item] => (Some(Number::named(length)?), item),
                    _ => return Err(unknown()),
                };
                let property = Property { name: name.to_owned(), number: Number::named(item)?, length };
                header.elements.last_mut().ok_or_else(unknown)?.properties.push(property);
            }
            ["end_header"] => return Ok(header),
            _ => return Err(unknown()),
        }
    }
    Err(Error::invalid("the file is cut short in its header"))
}

pub fn write(shape: &Boundary<3>) -> Result<Vec<u8>> {
    memory::claim(binary_length(shape, &[])).map(|_claim| bytes(shape, &[]))
}

/// A 3D shape as binary PLY.
pub fn bytes<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    // Few programs read PLY's 64-bit integers, and a double holds any label that a mask can.
    let is_small = shape.labels.iter().all(|&label| i32::try_from(label).is_ok());
    let label = match (shape.labels.is_empty(), is_small) {
        (true, _) => "",
        (_, true) => "property int label\n",
        (_, false) => "property double label\n",
    };
    let more: String = values.iter().map(|(name, _)| format!("property double {name}\n")).collect();
    let header = format!(
        "ply\nformat binary_little_endian 1.0\ncomment {IN_LPS}\n\
         element vertex {}\nproperty double x\nproperty double y\nproperty double z\n{label}{more}\
         element face {}\nproperty list uchar int vertex_indices\nend_header\n",
        shape.points.len(),
        shape.cells.len()
    );
    let mut bytes = header.into_bytes();
    bytes.reserve(binary_length(shape, values));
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

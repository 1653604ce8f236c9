//! VTK's XML polygonal data: ASCII, base64 or raw, inline or appended, plain or compressed with zlib.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roxmltree::{Document, Node, ParsingOptions};

use super::vtk::Cells;
use super::{HEAD, Mesh, index};
use crate::io::cursor::{Cursor, count, cut_short, value};
use crate::io::formats::Content;
use crate::io::limits::{BYTES, TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, damaged, decoded};
use crate::{Error, Result, memory};

/// A piece with many arrays has some hundreds of XML nodes.
const MOST_NODES: u32 = 20_000;

/// How a file stores its binary arrays.
struct Storage<'a> {
    big_endian: bool,
    /// The type of the lengths before each array.
    header: Number,
    compressor: Option<&'a str>,
    appended: Bytes<'a>,
}

/// Binary data, taken from the front.
#[derive(Clone)]
struct Bytes<'a> {
    cursor: Cursor<'a>,
    /// For base64, what was decoded but is not yet taken.
    spare: Option<Vec<u8>>,
}

impl Bytes<'_> {
    /// No more is decoded than is needed, since an array's lengths and its data may be padded separately.
    fn take(&mut self, length: usize) -> Result<Vec<u8>> {
        let _claim = memory::claim(length.min(self.cursor.rest.len()))?;
        let Some(spare) = &mut self.spare else { return Ok(self.cursor.take(length)?.to_vec()) };
        let text = self.cursor.take(length.saturating_sub(spare.len()).div_ceil(3).saturating_mul(4))?;
        STANDARD.decode_vec(text, spare).map_err(damaged)?;
        let after = spare.get(length..).ok_or_else(cut_short)?.to_vec();
        spare.truncate(length);
        Ok(std::mem::replace(spare, after))
    }
}

fn child<'a>(parent: Node<'a, 'a>, tag: &str, name: Option<&str>) -> Option<Node<'a, 'a>> {
    let holder = parent.children().find(|node| node.has_tag_name(tag))?;
    holder.children().find(|node| node.is_element() && (name.is_none() || node.attribute("Name") == name))
}

fn number(node: Node, attribute: &str) -> Result<usize> {
    node.attribute(attribute).map_or(Ok(0), |text| count(value(text.trim().as_bytes())?))
}

impl Storage<'_> {
    /// The first `length` numbers of an array.
    fn array<T: Clone>(&self, node: Node, length: usize, take: fn(f64) -> T) -> Result<Vec<T>> {
        let kind = Number::named(node.attribute("type").unwrap_or("").replace("String", "UInt8").as_str())?;
        let mut texts =
            node.children().filter_map(|node| node.text().filter(|_| node.is_text())).map(str::trim);
        let mut text = Cow::from(texts.find(|text| !text.is_empty()).unwrap_or("").as_bytes());
        let mut bytes = match node.attribute("format") {
            Some("appended") => {
                let mut bytes = self.appended.clone();
                bytes.cursor.take(number(node, "offset")?)?;
                bytes
            }
            Some("binary") => {
                if text.contains(&b'\n') {
                    let _claim = memory::claim(text.len())?;
                    text.to_mut().retain(|byte| !byte.is_ascii_whitespace());
                }
                Bytes { cursor: Cursor::text(&text), spare: Some(Vec::new()) }
            }
            _ => return Cursor::text(&text).array(kind, length, take),
        };
        let data = self.unpack(&mut bytes, BYTES.check(length.saturating_mul(kind.bytes()))?)?;
        Cursor::binary(&data, self.big_endian).array(kind, length, take)
    }

    /// At least the first `wanted` bytes of an array, if it has them.
    fn unpack(&self, bytes: &mut Bytes, wanted: usize) -> Result<Vec<u8>> {
        let mut lengths = |number: usize| {
            let header = bytes.take(number.saturating_mul(self.header.bytes()))?;
            Cursor::binary(&header, self.big_endian).array(self.header, number, |length| length as usize)
        };
        match self.compressor {
            None => lengths(1).and_then(|stored| bytes.take(stored[0])),
            Some("vtkZLibDataCompressor") => {
                // How many blocks there are, the length of each, and that of the last.
                let blocks = lengths(3)?;
                let mut data = Vec::new();
                for stored in lengths(blocks[0])? {
                    let block = bytes.take(stored)?;
                    let mut block = Stream::of(&block).inflated();
                    block.append(blocks[1].min(wanted - data.len()), &mut data)?;
                    block.finish()?;
                }
                Ok(data)
            }
            Some(other) => Err(Error::invalid(format!(
                "its compression, {other:.40}, cannot be decoded; save it with zlib"
            ))),
        }
    }

    /// A piece's polygons or strips, among vertices that start at `first`.
    fn cells(&self, piece: Node, tag: &str, first: usize) -> Result<Cells> {
        let cells = TRIANGLES.check(number(piece, &format!("NumberOf{tag}"))?)?;
        if cells == 0 {
            return Ok(Cells::default());
        }
        let array =
            |name| child(piece, tag, Some(name)).ok_or_else(|| damaged(format!("its {tag} have no {name}")));
        let ends = self.array(array("offsets")?, cells, index)?;
        let length = ends[cells - 1] as usize;
        TRIANGLES.check(length / 3)?;
        let mut corners = self.array(array("connectivity")?, length, index)?;
        corners.iter_mut().for_each(|corner| *corner = corner.saturating_add(first as u32));
        Ok(Cells { corners, ends })
    }
}

/// A file's XML, and its appended data, which may be raw bytes that XML cannot hold.
fn split(file: &[u8]) -> Result<(Cow<'_, str>, Bytes<'_>)> {
    let Some(start) = memchr::memmem::find(file, b"<AppendedData") else {
        return Ok((decoded(file)?.0, Bytes { cursor: Cursor::text(&[]), spare: None }));
    };
    let (tag, data) = file[start..].split_at(memchr::memchr(b'_', &file[start..]).ok_or_else(cut_short)? + 1);
    let spare = memchr::memmem::find(tag, b"base64").map(|_| Vec::new());
    let (xml, _claim) = (decoded(&file[..start])?.0, memory::claim(start)?);
    Ok(([&xml, "</VTKFile>"].concat().into(), Bytes { cursor: Cursor::text(data), spare }))
}

/// Refuses a file whose first piece states counts past the limits, before it is read.
fn check_counts(source: Source) -> Result<()> {
    let head = source.part(0, HEAD)?;
    let head = String::from_utf8_lossy(&head);
    for (attribute, limit) in [("NumberOfPoints=", VERTICES), ("NumberOfPolys=", TRIANGLES)] {
        let stated = head.split_once(attribute).and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        limit.check(stated.and_then(|count| count.trim().parse().ok()).unwrap_or(0))?;
    }
    Ok(())
}

/// The parser recurses into elements, so it gets a stack on which all of them may nest.
fn document(xml: &str) -> Result<Document<'_>> {
    let parse = || {
        Document::parse_with_options(xml, ParsingOptions { nodes_limit: MOST_NODES, ..Default::default() })
    };
    let stack = MOST_NODES as usize * 2048;
    // It copies any text that has an entity or a carriage return, and keeps a record of each attribute.
    let copies = if memchr::memchr2(b'&', b'\r', xml.as_bytes()).is_some() { 4 * xml.len() } else { 0 };
    let _claim = memory::claim(stack + copies + 256 * memchr::memchr_iter(b'=', xml.as_bytes()).count())?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, parse);
        thread.map_err(Error::invalid)?.join().expect("the XML parser does not panic").map_err(damaged)
    })
}

pub fn parse(source: Source) -> Result<Content> {
    check_counts(source)?;
    let file = source.bytes()?;
    let (xml, appended) = split(&file)?;
    let document = document(xml.trim_start())?;
    let root = document.root_element();
    let data = root.children().find(|node| node.has_tag_name("PolyData"));
    let data = data.ok_or_else(|| Error::invalid("it holds no PolyData"))?;
    let storage = Storage {
        big_endian: root.attribute("byte_order") == Some("BigEndian"),
        header: Number::named(root.attribute("header_type").unwrap_or("UInt32"))?,
        compressor: root.attribute("compressor").filter(|name| !name.is_empty()),
        appended,
    };
    let mut mesh = Mesh::default();
    if let Some(space) = child(data, "FieldData", Some("SPACE")) {
        // A string ends with a zero.
        mesh.is_ras = storage.array(space, 4, |byte| byte as u8)? == b"RAS\0";
    }
    for piece in data.children().filter(|node| node.has_tag_name("Piece")) {
        let (first, points) = (mesh.shape.points.len(), VERTICES.check(number(piece, "NumberOfPoints")?)?);
        let Some(coordinates) = child(piece, "Points", None).filter(|_| points > 0) else { continue };
        VERTICES.check(first + points)?;
        mesh.add_points(&storage.array(coordinates, 3 * points, |value| value)?)?;
        let labels = child(piece, "PointData", Some("label"));
        if let Some(labels) =
            labels.filter(|array| array.attribute("NumberOfComponents").is_none_or(|n| n == "1"))
        {
            memory::extend(&mut mesh.shape.labels, storage.array(labels, points, |label| label as i64)?)?;
        }
        storage.cells(piece, "Polys", first)?.add_to(&mut mesh)?;
        storage.cells(piece, "Strips", first)?.each().try_for_each(|corners| mesh.add_strip(corners?))?;
    }
    mesh.finish(0)
}

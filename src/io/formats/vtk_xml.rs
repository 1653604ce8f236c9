//! The arrays in VTK's XML files: ASCII, base64 or raw, inline or appended, plain or compressed with zlib.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::{Decompress, FlushDecompress, Status};
use rayon::prelude::*;
use roxmltree::Node;

use super::xml;
use crate::io::cursor::{Cursor, count, cut_short, value};
use crate::io::limits::{BEST_COMPRESSION, BYTES};
use crate::io::number::Number;
use crate::io::source::{Source, damaged, decoded};
use crate::{Error, Result, memory};

/// How a file stores its binary arrays.
pub struct Storage<'a> {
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

impl<'a> Bytes<'a> {
    /// No more is decoded than is needed, since an array's lengths and its data may be padded separately.
    fn take(&mut self, length: usize) -> Result<Cow<'a, [u8]>> {
        let Some(spare) = &mut self.spare else { return self.cursor.take(length).map(Cow::Borrowed) };
        let _claim = memory::claim(length.min(self.cursor.rest.len()))?;
        let text = self.cursor.take(length.saturating_sub(spare.len()).div_ceil(3).saturating_mul(4))?;
        STANDARD.decode_vec(text, spare).map_err(damaged)?;
        let after = spare.get(length..).ok_or_else(cut_short)?.to_vec();
        spare.truncate(length);
        Ok(std::mem::replace(spare, after).into())
    }
}

/// The array with this `name`, or else the first, in the element `tag` of `parent`.
pub fn child<'a>(parent: Node<'a, 'a>, tag: &str, name: Option<&str>) -> Option<Node<'a, 'a>> {
    let holder = parent.children().find(|node| node.has_tag_name(tag))?;
    holder.children().find(|node| node.is_element() && (name.is_none() || node.attribute("Name") == name))
}

/// The count in an attribute, or zero without one.
pub fn number(node: Node, attribute: &str) -> Result<usize> {
    node.attribute(attribute).map_or(Ok(0), |text| count(value(text.trim().as_bytes())?))
}

impl Storage<'_> {
    /// The first `length` numbers of an array.
    pub fn array<T: Clone>(&self, node: Node, length: usize, take: impl Fn(f64) -> T) -> Result<Vec<T>> {
        self.read(node, length, |mut numbers, kind| numbers.array(kind, length, take))
    }

    /// Gives `read` those numbers as they are stored, and their type.
    pub fn read<T>(
        &self,
        node: Node,
        length: usize,
        read: impl FnOnce(Cursor, Number) -> Result<T>,
    ) -> Result<T> {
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
            _ => return read(Cursor::text(&text), kind),
        };
        let data = self.unpack(&mut bytes, BYTES.check(length.saturating_mul(kind.bytes()))?)?;
        read(Cursor::binary(&data, self.big_endian), kind)
    }

    /// At least the first `wanted` bytes of an array, if it has them.
    fn unpack<'a>(&self, bytes: &mut Bytes<'a>, wanted: usize) -> Result<Cow<'a, [u8]>> {
        let mut lengths = |number: usize| {
            let header = bytes.take(number.saturating_mul(self.header.bytes()))?;
            Cursor::binary(&header, self.big_endian).array(self.header, number, |length| length as usize)
        };
        match self.compressor {
            None => lengths(1).and_then(|stored| bytes.take(stored[0])),
            Some("vtkZLibDataCompressor") => {
                // How many blocks there are, the length of each, and that of the last.
                let counts = lengths(3)?;
                let stored = lengths(counts[0])?;
                let packed = bytes.take(stored.iter().copied().fold(0, usize::saturating_add))?;
                let mut packed = Cursor::text(&packed);
                let blocks = memory::try_collect(stored.into_iter().map(|length| packed.take(length)))?;
                inflate(&blocks, counts[1], wanted).map(Cow::Owned)
            }
            Some(other) => Err(Error::invalid(format!(
                "its compression, {other:.40}, cannot be decoded; save it with zlib"
            ))),
        }
    }
}

/// The first `wanted` bytes of `blocks` that each decompress to this `length`, but for the last.
fn inflate(blocks: &[&[u8]], length: usize, wanted: usize) -> Result<Vec<u8>> {
    let stored: usize = blocks.iter().map(|block| block.len()).sum();
    if wanted > blocks.len().saturating_mul(length) || wanted / BEST_COMPRESSION > stored {
        return Err(cut_short());
    }
    let mut data = memory::filled(0, wanted)?;
    let block = |zlib: &mut Decompress, (place, block): (&mut [u8], &&[u8])| {
        zlib.reset(true);
        let status = zlib.decompress(block, place, FlushDecompress::Finish).map_err(damaged)?;
        // Only the last block may hold more than is wanted, and then its checksum is not reached.
        let is_checked = status == Status::StreamEnd || place.len() < length;
        if is_checked && zlib.total_out() == place.len() as u64 { Ok(()) } else { Err(cut_short()) }
    };
    data.par_chunks_mut(length.max(1)).zip(blocks).try_for_each_init(|| Decompress::new(true), block)?;
    Ok(data)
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

/// Gives `read` the element that holds a file's data, which is of one of these `kinds`.
pub fn open<T>(
    source: Source,
    kinds: &[&str],
    read: impl for<'a> FnOnce(Node<'a, 'a>, &Storage) -> Result<T>,
) -> Result<T> {
    let file = source.bytes()?;
    let (text, appended) = split(&file)?;
    let document = xml::parse(&text)?;
    let root = document.root_element();
    let data = root.children().find(|node| kinds.contains(&node.tag_name().name()));
    let data = data.ok_or_else(|| Error::invalid(format!("it holds no {}", kinds.join(" or "))))?;
    let storage = Storage {
        big_endian: root.attribute("byte_order") == Some("BigEndian"),
        header: Number::named(root.attribute("header_type").unwrap_or("UInt32"))?,
        compressor: root.attribute("compressor").filter(|name| !name.is_empty()),
        appended,
    };
    read(data, &storage)
}

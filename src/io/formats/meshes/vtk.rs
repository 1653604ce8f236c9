//! Legacy VTK up to version 5.1, ASCII and binary: polygonal data, and unstructured grids of faces.

use super::{HEAD, IN_LPS, Mesh, binary_length, index};
use crate::geometry::Boundary;
use crate::io::cursor::{Cursor, LONGEST_WORD, count, cut_short, value};
use crate::io::formats::Content;
use crate::io::limits::{TRIANGLES, VERTICES, product};
use crate::io::number::Number;
use crate::io::source::{Source, damaged};
use crate::{Error, Result, memory};

/// Cells as the indices of their corners, end to end, and where each cell ends among them.
#[derive(Default)]
pub(super) struct Cells {
    pub corners: Vec<u32>,
    pub ends: Vec<u32>,
}

impl Cells {
    /// Adds them to `mesh` as polygons.
    pub fn add_to(&self, mesh: &mut Mesh) -> Result<()> {
        memory::reserve(&mut mesh.shape.cells, TRIANGLES.check(self.ends.len())?)?;
        self.each().try_for_each(|corners| mesh.add_polygon(corners?))
    }

    pub fn each(&self) -> impl Iterator<Item = Result<&[u32]>> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| {
            self.corners
                .get(start as usize..end as usize)
                .ok_or_else(|| damaged("its cells' offsets are out of order"))
        })
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    mesh: Mesh,
    /// Of an unstructured grid, until their types are known.
    cells: Cells,
    /// How many values each attribute has, and whether they are of the points.
    attributes: Option<(usize, bool)>,
}

/// Refuses a file whose counts are past the limits, as far as they can be found without reading it.
fn check_counts(source: Source) -> Result<()> {
    let head = source.part(0, HEAD)?;
    let mut reader = Reader::new(&head);
    // The title may hold any word.
    let _ = [reader.cursor.line(), reader.cursor.line()];
    let is_binary = reader.takes("binary");
    if !std::iter::repeat_with(|| reader.word())
        .take_while(|word| !word.is_empty())
        .any(|word| word == "points")
    {
        return Ok(());
    }
    let (Ok(points), Ok(number)) = (reader.count(), Number::named(&reader.word())) else { return Ok(()) };
    reader.cursor.line();
    let end = head.len() - reader.cursor.rest.len() + 3 * VERTICES.check(points)? * number.bytes();
    if is_binary {
        let next = source.part(end, HEAD)?;
        let mut reader = Reader::new(&next);
        reader.skip_metadata();
        if reader.takes("polygons") {
            reader.check_polygons()?;
        }
    }
    Ok(())
}

/// The start of some words, in lower case.
fn lower_case(words: &[u8]) -> String {
    String::from_utf8_lossy(&words[..words.len().min(LONGEST_WORD)]).to_lowercase()
}

pub fn parse(source: Source) -> Result<Content> {
    check_counts(source)?;
    let file = source.bytes()?;
    let mut reader = Reader::new(&file);
    if !lower_case(reader.cursor.line()).contains("vtk datafile") {
        return Err(Error::invalid("it is not a legacy VTK file"));
    }
    reader.mesh.note_comment(reader.cursor.line());
    while reader.section()? {}
    if !reader.cells.ends.is_empty() {
        return Err(cut_short());
    }
    reader.mesh.finish(0)
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { cursor: Cursor::text(bytes), mesh: Mesh::default(), cells: Cells::default(), attributes: None }
    }

    /// Refuses the polygons that come next if they are too many, and stays before them.
    fn check_polygons(&self) -> Result<()> {
        let mut ahead = Self::new(self.cursor.rest);
        let (number, _) = (ahead.count()?, ahead.count()?);
        TRIANGLES.check(number.saturating_sub(ahead.takes("offsets").into())).map(drop)
    }

    fn word(&mut self) -> String {
        lower_case(self.cursor.word())
    }

    fn count(&mut self) -> Result<usize> {
        count(value(self.cursor.word())?)
    }

    /// Binary data starts on the line after its keyword.
    fn start_data(&mut self) {
        if self.cursor.big_endian.is_some() {
            self.cursor.line();
        }
    }

    fn array<T: Clone>(&mut self, kind: &str, length: usize, take: fn(f64) -> T) -> Result<Vec<T>> {
        self.start_data();
        let values = self.cursor.array(Number::named(kind)?, length, take)?;
        self.skip_metadata();
        Ok(values)
    }

    /// Moves past `keyword`, if it comes next.
    fn takes(&mut self, keyword: &str) -> bool {
        let mut ahead = self.cursor;
        let is_next = ahead.word().eq_ignore_ascii_case(keyword.as_bytes());
        if is_next {
            self.cursor = ahead;
        }
        is_next
    }

    fn skip_metadata(&mut self) {
        if self.takes("metadata") {
            self.cursor.line();
            while !self.cursor.line().is_empty() {}
        }
    }

    /// Reads a keyword and its data. Returns whether to go on.
    fn section(&mut self) -> Result<bool> {
        match self.word().as_str() {
            "" => return Ok(false),
            "ascii" => {}
            "binary" => self.cursor.big_endian = Some(true),
            "dataset" => {
                let kind = self.word();
                if kind != "polydata" && kind != "unstructured_grid" {
                    return Err(Error::invalid(format!(
                        "it holds {:.30}, and not a surface; save an image as NRRD or MetaImage",
                        kind.to_uppercase()
                    )));
                }
            }
            "points" => {
                let (points, kind) = (VERTICES.check(self.count()?)?, self.word());
                let coordinates = self.array(&kind, 3 * points, |value| value)?;
                self.mesh.add_points(&coordinates)?;
            }
            "vertices" | "lines" => _ = self.cells()?,
            "polygons" => self.check_polygons().and_then(|()| self.cells())?.add_to(&mut self.mesh)?,
            "triangle_strips" => {
                self.cells()?.each().try_for_each(|corners| self.mesh.add_strip(corners?))?
            }
            "cells" => self.cells = self.cells()?,
            "cell_types" => self.typed_cells()?,
            "point_data" => self.attributes = Some((self.count()?, true)),
            "cell_data" => self.attributes = Some((self.count()?, false)),
            "field" => {
                self.word();
                for _ in 0..self.count()? {
                    let name = self.word();
                    if name != "null_array" {
                        let (length, kind) = (product(&[self.count()?, self.count()?]), self.word());
                        self.values(&name, &kind, length)?;
                    }
                }
            }
            keyword => return self.attribute(keyword),
        }
        Ok(true)
    }

    fn cells(&mut self) -> Result<Cells> {
        let (number, length) = (self.count()?, self.count()?);
        // Version 5.1 has two arrays, and counts the offsets, of which the first is zero.
        if self.takes("offsets") {
            let kind = self.word();
            let mut ends = self.array(&kind, number, index)?;
            ends.drain(..number.min(1));
            let (_, kind) = (self.word(), self.word());
            return Ok(Cells { corners: self.array(&kind, length, index)?, ends });
        }
        // Each cell starts with its count. The corners close up over those, in place.
        let (mut corners, mut ends) = (self.array("int", length, index)?, Vec::new());
        memory::reserve(&mut ends, number.min(length))?;
        let mut end = 0;
        for cell in 0..number {
            let start = end + cell + 1;
            let count =
                corners.get(start - 1).map(|&count| count as usize).filter(|count| start + count <= length);
            for at in start..start + count.ok_or_else(|| damaged("its cells are longer than their list"))? {
                corners[end] = corners[at];
                end += 1;
            }
            ends.push(end as u32);
        }
        Ok(Cells { corners, ends })
    }

    fn typed_cells(&mut self) -> Result<()> {
        let (number, cells) = (self.count()?, std::mem::take(&mut self.cells));
        if number != cells.ends.len() {
            return Err(damaged("its cells and their types differ in number"));
        }
        for (kind, corners) in self.array("int", number, index)?.into_iter().zip(cells.each()) {
            match kind {
                // Vertices and lines.
                0..=4 => {}
                5 | 7 | 9 => self.mesh.add_polygon(corners?)?,
                // A pixel's corners are in the order of a strip.
                6 | 8 => self.mesh.add_strip(corners?)?,
                _ => {
                    return Err(Error::invalid(format!(
                        "its cells of type {kind} are not flat faces; extract its surface"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Reads on through the attributes in search of `label`. The shape is whole, so an unknown one ends that.
    fn attribute(&mut self, keyword: &str) -> Result<bool> {
        let Some((items, _)) = self.attributes else {
            return Err(damaged(format!("{:.30} is not a keyword of VTK", format!("{keyword:?}"))));
        };
        let name = self.word();
        let colour = if self.cursor.big_endian.is_some() { "uchar" } else { "float" }.to_owned();
        let (lengths, kind) = match keyword {
            "scalars" => {
                let kind = self.word();
                let components = if self.takes("lookup_table") { None } else { Some(self.count()?) };
                if components.is_none() || self.takes("lookup_table") {
                    self.word();
                }
                ([items, components.unwrap_or(1)], kind)
            }
            "color_scalars" => ([items, self.count()?], colour),
            "lookup_table" => ([self.count()?, 4], colour),
            "texture_coordinates" => ([items, self.count()?], self.word()),
            "global_ids" | "pedigree_ids" => ([items, 1], self.word()),
            "vectors" | "normals" => ([items, 3], self.word()),
            "tensors" => ([items, 9], self.word()),
            _ => return Ok(false),
        };
        self.values(&name, &kind, product(&lengths)).map(|()| true)
    }

    /// Reads a named array, and keeps what it says about the labels or the frame.
    fn values(&mut self, name: &str, kind: &str, length: usize) -> Result<()> {
        if kind.ends_with("string") {
            self.cursor.line();
            for _ in 0..length {
                let text = self.string()?;
                self.mesh.is_ras |= name == "space" && text == b"RAS";
            }
            self.skip_metadata();
            return Ok(());
        }
        let packed =
            if kind == "bit" && self.cursor.big_endian.is_some() { length.div_ceil(8) } else { length };
        let values = self.array(if kind == "bit" { "uchar" } else { kind }, packed, |value| value)?;
        if name == "label" && matches!(self.attributes, Some((_, true))) {
            self.mesh.shape.labels = memory::collect(values.into_iter().map(|label| label as i64))?;
        }
        Ok(())
    }

    /// A line, or in binary a length whose two highest bits say how many bytes it takes, and then the text.
    fn string(&mut self) -> Result<&'a [u8]> {
        let first = *self.cursor.rest.first().ok_or_else(cut_short)?;
        if self.cursor.big_endian.is_none() {
            return Ok(self.cursor.line());
        }
        let length = self.cursor.take(8 >> (first >> 6))?[1..].iter();
        let length = length.fold(u64::from(first & 0x3f), |all, &byte| all << 8 | u64::from(byte));
        self.cursor.take(length as usize)
    }
}

/// Binary, in version 4.2, which old and new readers take.
pub fn write(shape: &Boundary<3>) -> Result<Vec<u8>> {
    memory::claim(binary_length(shape, &[])).map(|_claim| bytes(shape, &[]))
}

/// A 3D shape as binary VTK. Each of `values` has one number for every vertex, or a vector.
pub fn bytes<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    let (points, cells) = (shape.points.len(), shape.cells.len());
    let mut bytes = format!("# vtk DataFile Version 4.2\n{IN_LPS}\nBINARY\nDATASET POLYDATA\n").into_bytes();
    bytes.reserve(binary_length(shape, values));
    bytes.extend(format!("POINTS {points} double\n").bytes());
    bytes.extend(shape.points.iter().flatten().flat_map(|coordinate| coordinate.to_be_bytes()));
    if shape.is_bare() {
        // Viewers show only points that are in a cell.
        bytes.extend(format!("\nVERTICES {points} {}\n", 2 * points).bytes());
        bytes.extend((0..points as u32).flat_map(|vertex| [1, vertex]).flat_map(u32::to_be_bytes));
    } else {
        bytes.extend(format!("\nPOLYGONS {cells} {}\n", 4 * cells).bytes());
        bytes.extend(
            shape.cells.iter().flat_map(|cell| [3, cell[0], cell[1], cell[D - 1]]).flat_map(u32::to_be_bytes),
        );
    }
    if !shape.labels.is_empty() || !values.is_empty() {
        bytes.extend(format!("\nPOINT_DATA {points}").bytes());
    }
    if !shape.labels.is_empty() {
        bytes.extend(b"\nSCALARS label double 1\nLOOKUP_TABLE default\n");
        bytes.extend(shape.labels.iter().flat_map(|&label| (label as f64).to_be_bytes()));
    }
    // Readers take only the first SCALARS unless they are told otherwise, but every array of a FIELD.
    if !values.is_empty() {
        bytes.extend(format!("\nFIELD values {}", values.len()).bytes());
    }
    for (name, values) in values {
        bytes.extend(format!("\n{name} {} {points} double\n", values.len() / points).bytes());
        bytes.extend(values.iter().flat_map(|value| value.to_be_bytes()));
    }
    bytes.push(b'\n');
    bytes
}

//! Legacy VTK up to version 5.1, ASCII and binary: polygonal data, and unstructured grids.

mod reader;
mod writing;

use self::reader::Reader;
pub use self::writing::{bytes, write};
use super::cells::Cells;
use super::{HEAD, Mesh};
use crate::io::cursor::cut_short;
use crate::io::formats::Content;
use crate::io::limits::{BYTES, TRIANGLES, VERTICES, product};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, damaged};
use crate::{Error, Result, memory};

struct Parser<'a> {
    file: Reader<'a>,
    mesh: Mesh,
    /// Of an unstructured grid, until their types are known.
    cells: Cells,
    /// How many values each attribute has, and whether they are of the points.
    attributes: Option<(usize, bool)>,
}

/// Refuses a file whose counts are past the limits, as far as they can be found without reading it.
fn check_counts(source: Source) -> Result<()> {
    BYTES.check(source.length()?)?;
    let head = source.part(0, HEAD)?;
    let mut reader = Reader::new(Stream::of(&head));
    // The title may hold any word.
    let _ = [reader.line()?, reader.line()?];
    let is_binary = reader.takes("binary")?;
    if !std::iter::from_fn(|| reader.word().ok().filter(|word| !word.is_empty())).any(|word| word == "points")
    {
        return Ok(());
    }
    let (Ok(points), Ok(number)) = (reader.count(), Number::named(&reader.word()?)) else { return Ok(()) };
    reader.line()?;
    let end = head.len() - reader.length() + 3 * VERTICES.check(points)? * number.bytes();
    if is_binary {
        let next = source.part(end, HEAD)?;
        let mut reader = Reader::new(Stream::of(&next));
        reader.skip_metadata()?;
        if reader.takes("polygons")? {
            TRIANGLES.check(reader.cell_list()?.cells)?;
        }
    }
    Ok(())
}

pub fn parse(source: Source) -> Result<Content> {
    check_counts(source)?;
    let (mut file, mut mesh) = (Reader::new(source.stream()?), Mesh::default());
    if !file.line()?.contains("vtk datafile") {
        return Err(Error::invalid("it is not a legacy VTK file"));
    }
    mesh.note_comment(file.line()?.as_bytes());
    file.choose_encoding()?;
    let mut parser = Parser { file, mesh, cells: Cells::default(), attributes: None };
    while parser.section()? {}
    if !parser.cells.ends.is_empty() {
        return Err(cut_short());
    }
    parser.mesh.finish(0)
}

impl Parser<'_> {
    /// Reads a keyword and its data. Returns whether to go on.
    fn section(&mut self) -> Result<bool> {
        let Self { file, mesh, cells, .. } = self;
        match file.word()?.as_str() {
            "" => return Ok(false),
            "ascii" => {}
            "dataset" => {
                let kind = file.word()?;
                if kind != "polydata" && kind != "unstructured_grid" {
                    return Err(Error::invalid(format!(
                        "it holds {:.30}, and not a surface; save an image as STRUCTURED_POINTS",
                        kind.to_uppercase()
                    )));
                }
            }
            "points" => {
                let (points, number) = (VERTICES.check(file.count()?)?, Number::named(&file.word()?)?);
                // A coordinate takes at least a byte.
                memory::reserve(&mut mesh.shape.points, points.min(file.length() / 3))?;
                file.batches(number, 3 * points, |numbers, count| {
                    mesh.read_points(numbers, number, count / 3)
                })?;
            }
            "vertices" => file.cell_list().and_then(|list| file.each_cell(list, |_| Ok(())))?,
            "lines" => {
                file.cell_list().and_then(|list| file.each_cell(list, |corners| mesh.add_line(corners)))?
            }
            "triangle_strips" => {
                file.cell_list().and_then(|list| file.each_cell(list, |corners| mesh.add_strip(corners)))?
            }
            "polygons" => {
                let list = file.cell_list()?;
                memory::reserve(&mut mesh.shape.cells, TRIANGLES.check(list.cells)?.min(file.length() / 4))?;
                file.each_cell(list, |corners| match *corners {
                    [a, b, c] => memory::push(&mut mesh.shape.cells, [a, b, c]),
                    _ => mesh.add_polygon(corners),
                })?;
            }
            "cells" => {
                file.cell_list().and_then(|list| file.each_cell(list, |corners| cells.push(corners)))?
            }
            "cell_types" => {
                let count = file.count()?;
                std::mem::take(cells).add_typed(&file.indices(Number::I32, count)?, mesh)?;
            }
            "point_data" => self.attributes = Some((file.count()?, true)),
            "cell_data" => self.attributes = Some((file.count()?, false)),
            "field" => {
                file.word()?;
                for _ in 0..file.count()? {
                    let name = self.file.word()?;
                    if name != "null_array" {
                        let (length, kind) =
                            (product(&[self.file.count()?, self.file.count()?]), self.file.word()?);
                        self.values(&name, &kind, length)?;
                    }
                }
            }
            keyword => return self.attribute(keyword),
        }
        Ok(true)
    }

    /// Reads on through the attributes in search of `label`. The shape is whole, so an unknown one ends that.
    fn attribute(&mut self, keyword: &str) -> Result<bool> {
        let Some((items, _)) = self.attributes else {
            return Err(damaged(format!("{:.30} is not a keyword of VTK", format!("{keyword:?}"))));
        };
        let file = &mut self.file;
        let (name, colour) = (file.word()?, if file.is_binary() { "uchar" } else { "float" }.to_owned());
        let (lengths, kind) = match keyword {
            "scalars" => {
                let kind = file.word()?;
                let components = if file.takes("lookup_table")? { None } else { Some(file.count()?) };
                if components.is_none() || file.takes("lookup_table")? {
                    file.word()?;
                }
                ([items, components.unwrap_or(1)], kind)
            }
            "color_scalars" => ([items, file.count()?], colour),
            "lookup_table" => ([file.count()?, 4], colour),
            "texture_coordinates" => ([items, file.count()?], file.word()?),
            "global_ids" | "pedigree_ids" => ([items, 1], file.word()?),
            "vectors" | "normals" => ([items, 3], file.word()?),
            "tensors" => ([items, 9], file.word()?),
            _ => return Ok(false),
        };
        self.values(&name, &kind, product(&lengths)).map(|()| true)
    }

    /// Reads a named array, and keeps what it says about the labels or the frame.
    fn values(&mut self, name: &str, kind: &str, length: usize) -> Result<()> {
        let Self { file, mesh, attributes, .. } = self;
        if kind.ends_with("string") {
            file.line()?;
            for _ in 0..length {
                mesh.is_ras |= file.string_is(b"RAS")? && name == "space";
            }
            return file.skip_metadata();
        }
        let length = if kind == "bit" && file.is_binary() { length.div_ceil(8) } else { length };
        let number = Number::named(if kind == "bit" { "uchar" } else { kind })?;
        if name != "label" || !matches!(attributes, Some((_, true))) {
            return file
                .batches(number, length, |numbers, count| numbers.array(number, count, drop).map(drop));
        }
        mesh.shape.labels.clear();
        file.batches(number, length, |numbers, count| {
            memory::extend(&mut mesh.shape.labels, numbers.array(number, count, |label| label as i64)?)
        })
    }
}

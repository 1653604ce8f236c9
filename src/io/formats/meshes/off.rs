//! Geomview's Object File Format, as text. Colours and normals are passed over.

use super::{Mesh, index};
use crate::io::cursor::{Cursor, count, cut_short};
use crate::io::formats::Content;
use crate::io::limits::{TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::io::source::{Source, decoded, located, with_plain_line_ends};
use crate::{Error, Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?;
    let text = with_plain_line_ends(decoded(&file)?.0)?;
    let mut mesh = Mesh::default();
    let lines = || text.split('\n').map(|line| line.split_once('#').unwrap_or((line, "")));
    lines().for_each(|(_, comment)| mesh.note_comment(comment.as_bytes()));
    let mut lines = lines().map(|line| line.0.trim()).zip(1u64..).filter(|line| !line.0.is_empty());
    let mut next = || lines.next().ok_or_else(cut_short);

    let (flags, rest) =
        next()?.0.split_once("OFF").ok_or_else(|| Error::invalid("it does not begin with OFF"))?;
    if rest.contains("BINARY") || !flags.chars().all(|flag| "STCN".contains(flag)) {
        return Err(Error::invalid("only text OFF with three coordinates can be read; export it as that"));
    }
    // ModelNet's files have the counts on the first line.
    let mut counts = Cursor::text(if rest.is_empty() { next()?.0 } else { rest }.as_bytes());
    let vertices = VERTICES.check(count(counts.next(Number::F64)?)?)?;
    let faces = TRIANGLES.check(count(counts.next(Number::F64)?)?)?;

    let mut corners = Vec::new();
    for at in 0..vertices + faces {
        let (line, number) = next()?;
        let line = Cursor::text(line.as_bytes());
        let read = if at < vertices { vertex(line, &mut mesh) } else { face(line, &mut mesh, &mut corners) };
        read.map_err(|error| located(error, |cause| format!("line {number}: {cause}")))?;
    }
    mesh.finish(0)
}

fn vertex(mut line: Cursor, mesh: &mut Mesh) -> Result<()> {
    let [x, y, z] = [(); 3].map(|()| line.next(Number::F64));
    mesh.add_points(&[x?, y?, z?])
}

fn face(mut line: Cursor, mesh: &mut Mesh, corners: &mut Vec<u32>) -> Result<()> {
    corners.clear();
    for _ in 0..count(line.next(Number::F64)?)? {
        memory::push(corners, index(line.next(Number::F64)?))?;
    }
    mesh.add_polygon(corners)
}

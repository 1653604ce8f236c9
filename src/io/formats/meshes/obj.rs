//! Wavefront OBJ. Only positions and faces count, so a seam in the texture splits no vertex.

use std::io::Write;

use super::{IN_LPS, Mesh, index};
use crate::geometry::Boundary;
use crate::io::cursor::{Cursor, value};
use crate::io::formats::Content;
use crate::io::number::Number;
use crate::io::source::{Source, decoded, located, replaced, with_plain_line_ends};
use crate::{Error, Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?;
    // Names and comments may be in any encoding, and are not used.
    let text = replaced(with_plain_line_ends(decoded(&file)?.0)?, "\\\n", " ")?;
    let (mut mesh, mut corners) = (Mesh::default(), Vec::new());
    for (line, number) in text.split('\n').zip(1u64..) {
        let read = statement(Cursor::text(line.as_bytes()), &mut mesh, &mut corners);
        read.map_err(|error| located(error, |cause| format!("line {number}: {cause}")))?;
    }
    mesh.finish(1)
}

fn statement(mut line: Cursor, mesh: &mut Mesh, corners: &mut Vec<u32>) -> Result<()> {
    match line.word() {
        b"v" | b"V" => {
            let [x, y, z] = [(); 3].map(|()| line.next(Number::F64));
            mesh.add_points(&[x?, y?, z?])?;
        }
        b"f" | b"F" => {
            corners.clear();
            while let word @ [first, ..] = line.word()
                && *first != b'#'
            {
                let vertex = value(word.split(|&byte| byte == b'/').next().unwrap_or(word))?;
                // Negative numbers count back from the latest vertex.
                let vertex =
                    if vertex < 0.0 { mesh.shape.points.len() as f64 + vertex } else { vertex - 1.0 };
                memory::push(corners, index(vertex))?;
            }
            if corners.len() < 3 {
                return Err(Error::invalid("a face has fewer than three corners"));
            }
            mesh.add_polygon(corners)?;
        }
        b"surf" => return Err(Error::invalid("free-form surfaces cannot be read; export it as a mesh")),
        comment @ [b'#', ..] => [comment, line.rest].into_iter().for_each(|words| mesh.note_comment(words)),
        _ => {}
    }
    Ok(())
}

pub fn write(shape: &Boundary<3>) -> Result<Vec<u8>> {
    memory::written(|text| {
        writeln!(text, "# {IN_LPS}")?;
        shape.points.iter().try_for_each(|p| writeln!(text, "v {} {} {}", p.x, p.y, p.z))?;
        shape.cells.iter().try_for_each(|[a, b, c]| writeln!(text, "f {} {} {}", a + 1, b + 1, c + 1))
    })
}

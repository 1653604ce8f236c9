//! FreeSurfer's surfaces of triangles, such as `lh.pial`.

use super::{Mesh, index};
use crate::geometry::{Matrix, Pose, Vector};
use crate::io::cursor::{Cursor, count, value};
use crate::io::formats::Content;
use crate::io::formats::images::mgh::conformed_axes;
use crate::io::limits::{TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::io::source::Source;
use crate::{Error, Result};

const MAGIC: [u8; 3] = [0xff, 0xff, 0xfe];
/// After the triangles, this says that the vertices are in the scanner's frame already.
const IN_SCANNER_FRAME: [u8; 8] = [0, 0, 0, 2, 0, 0, 0, 1];

pub fn has_magic(source: Source) -> bool {
    source.part(0, MAGIC.len()).is_ok_and(|start| start == MAGIC)
}

/// From a surface's frame to the scanner's RAS, given the directions and the centre of its volume: `x`, `y`, `z`
/// and `c`.
pub(super) fn to_scanner(vector: impl Fn(char) -> Option<Vector<3>>) -> Option<Pose<3>> {
    let axes = Matrix::<3>::from_columns(&[vector('x')?, vector('y')?, vector('z')?]);
    let pose = Pose { linear: axes * conformed_axes().transpose(), shift: vector('c')? };
    ((pose.determinant().abs() - 1.0).abs() < 0.1).then_some(pose)
}

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?;
    let rest = file
        .strip_prefix(&MAGIC)
        .ok_or_else(|| Error::invalid("it is not a FreeSurfer surface of triangles"))?;
    let mut body = Cursor::binary(rest, true);
    // Who made it, and an empty line.
    let _ = [body.line(), body.line()];
    let vertices = VERTICES.check(count(body.next(Number::I32)?)?)?;
    let triangles = TRIANGLES.check(count(body.next(Number::I32)?)?)?;
    let mut mesh = Mesh { is_ras: true, ..Mesh::default() };
    mesh.add_points(&body.array(Number::F32, 3 * vertices, |coordinate| coordinate)?)?;
    mesh.add_triangles(&body.array(Number::I32, 3 * triangles, index)?)?;

    let vector = |letter: char| {
        let mut lines = body.rest.split(|&byte| byte == b'\n');
        let line = lines.find_map(|line| line.strip_prefix(format!("{letter}ras").as_bytes()))?;
        let mut words = Cursor::text(line.trim_ascii_start().strip_prefix(b"=")?);
        let [x, y, z] = [(); 3].map(|()| value(words.word()).ok());
        Some(Vector::from([x?, y?, z?]))
    };
    if let Some(pose) = to_scanner(vector).filter(|_| !body.rest.starts_with(&IN_SCANNER_FRAME)) {
        mesh.shape.points.iter_mut().for_each(|point| *point = pose.apply(point));
    }
    mesh.finish(0)
}

//! STL, binary and ASCII. It lists each triangle's corners anew, so equal ones become one vertex, in the
//! order in which they first appear.

use foldhash::HashMap;

use super::{IN_LPS, Mesh};
use crate::geometry::{Boundary, Vector};
use crate::io::cursor::{Cursor, cut_short};
use crate::io::formats::Content;
use crate::io::limits::TRIANGLES;
use crate::io::number::Number;
use crate::io::source::Source;
use crate::{Error, Result};

const TITLE: usize = 80;
/// A normal and three corners in single precision, and two spare bytes.
const FACET: usize = 50;

#[derive(Default)]
struct Welder {
    mesh: Mesh,
    places: HashMap<[u64; 3], u32>,
}

impl Welder {
    #[inline]
    fn vertex(&mut self, point: [f64; 3]) -> u32 {
        let points = &mut self.mesh.shape.points;
        // Adding zero makes -0 and 0 the same bits.
        *self.places.entry(point.map(|coordinate| (coordinate + 0.0).to_bits())).or_insert_with(|| {
            points.push(point.into());
            points.len() as u32 - 1
        })
    }

    fn read_binary(&mut self, file: &[u8]) -> Result<()> {
        let mut cursor = Cursor::binary(file, false);
        self.mesh.note_comment(cursor.take(TITLE)?);
        // Programs that write as they go leave the count at zero.
        let count = match cursor.next(Number::U32)? as usize {
            0 => cursor.rest.len() / FACET,
            count => count,
        };
        let too_short =
            |cause| Error::invalid(format!("{cause}: it does not hold the {count} triangles it claims"));
        let facets = cursor.take(count.saturating_mul(FACET)).map_err(too_short)?;
        self.places.reserve(TRIANGLES.check(count)? / 2);
        for facet in facets.chunks_exact(FACET) {
            let mut points = [[0.0; 3]; 4];
            Number::F32.decode(facet, false, points.as_flattened_mut(), |number| number);
            let corners = [1, 2, 3].map(|corner| self.vertex(points[corner]));
            self.mesh.add_polygon(&corners)?;
        }
        Ok(())
    }

    fn read_text(&mut self, text: &[u8]) -> Result<()> {
        let (mut cursor, mut corners, mut is_open) = (Cursor::text(text), Vec::new(), true);
        loop {
            let word = cursor.word();
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
            if is("vertex") {
                let [x, y, z] = [(); 3].map(|()| cursor.next(Number::F64));
                corners.push(self.vertex([x?, y?, z?]));
            } else if is("endloop") {
                self.mesh.add_polygon(&corners)?;
                corners.clear();
            } else if is("solid") || is("endsolid") {
                is_open = is("solid");
                self.mesh.note_comment(cursor.line());
            } else if word.is_empty() {
                return if is_open { Err(cut_short()) } else { Ok(()) };
            }
        }
    }
}

pub fn parse(source: Source) -> Result<Content> {
    let (file, mut welder) = (source.bytes()?, Welder::default());
    // Binary files start with "solid" too, so the encoding is told by what follows.
    let start = encoding_rs::UTF_8.decode(&file[..file.len().min(512)]).0;
    let is_text = start.trim_start().to_ascii_lowercase().starts_with("solid") && !start.contains('\0');
    match is_text {
        true => welder.read_text(encoding_rs::UTF_8.decode(&file).0.as_bytes())?,
        false => welder.read_binary(&file)?,
    }
    welder.mesh.finish(0)
}

pub fn write(shape: &Boundary<3>) -> Result<Vec<u8>> {
    if shape.is_bare() {
        return Err(Error::invalid("an STL file holds only triangles, and these are bare points"));
    }
    let mut bytes = format!("{IN_LPS:TITLE$}").into_bytes();
    bytes.extend((shape.cells.len() as u32).to_le_bytes());
    for cell in &shape.cells {
        let [a, b, c] = shape.corners(cell);
        let normal = (b - a).cross(&(c - a)).try_normalize(0.0).unwrap_or_else(Vector::zeros);
        Number::F32.encode([normal, a, b, c].iter().flatten().copied(), &mut bytes);
        bytes.extend([0; 2]);
    }
    Ok(bytes)
}

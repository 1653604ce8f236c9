//! STL, binary and ASCII. It lists each triangle's corners anew, so equal ones become one vertex, in the
//! order in which they first appear.

use foldhash::HashMap;

use super::{IN_LPS, Mesh};
use crate::geometry::{Boundary, Vector};
use crate::io::cursor::{Cursor, cut_short};
use crate::io::formats::Content;
use crate::io::limits::{TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, decoded};
use crate::{Error, Result, memory};

const TITLE: usize = 80;
/// A normal and three corners in single precision, and two spare bytes.
const FACET: usize = 50;
/// The triangles that are read at a time.
const BATCH: usize = 1 << 12;
/// The bytes by which the encoding is told.
const START: usize = 512;

#[derive(Default)]
struct Welder {
    mesh: Mesh,
    places: HashMap<[u64; 3], u32>,
}

impl Welder {
    /// Makes room for `more` vertices.
    #[inline]
    fn reserve(&mut self, more: usize) -> Result<()> {
        if more > self.places.capacity() - self.places.len() {
            let _claim = memory::claim_table::<([u64; 3], u32)>(VERTICES.check(self.places.len())? + more)?;
            self.places.reserve(more);
        }
        memory::reserve(&mut self.mesh.shape.points, more)
    }

    /// There must be room for it.
    #[inline]
    fn vertex(&mut self, point: [f64; 3]) -> u32 {
        let points = &mut self.mesh.shape.points;
        // Adding zero makes -0 and 0 the same bits.
        *self.places.entry(point.map(|coordinate| (coordinate + 0.0).to_bits())).or_insert_with(|| {
            points.push(point.into());
            points.len() as u32 - 1
        })
    }

    fn read_binary(&mut self, mut stream: Stream) -> Result<()> {
        let mut bytes = Vec::new();
        stream.append(TITLE + Number::U32.bytes(), &mut bytes)?;
        self.mesh.note_comment(&bytes[..TITLE]);
        // Programs that write as they go leave the count at zero.
        let count = match Number::U32.first(&bytes[TITLE..], false) as usize {
            0 => stream.most() / FACET,
            count => count,
        };
        if count > stream.most() / FACET {
            return Err(Error::invalid(format!(
                "{}: it does not hold the {count} triangles it claims",
                cut_short()
            )));
        }
        memory::reserve(&mut self.mesh.shape.cells, TRIANGLES.check(count)?)?;
        // A closed surface has half as many vertices as triangles, and two more for each piece.
        self.reserve(count / 2 + 16)?;
        for start in (0..count).step_by(BATCH) {
            bytes.clear();
            stream.append(BATCH.min(count - start) * FACET, &mut bytes)?;
            for facet in bytes.chunks_exact(FACET) {
                let mut points = [[0.0; 3]; 4];
                Number::F32.decode(facet, false, points.as_flattened_mut(), |number| number);
                self.reserve(3)?;
                let corners = [1, 2, 3].map(|corner| self.vertex(points[corner]));
                self.mesh.add_polygon(&corners)?;
            }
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
                self.reserve(1)?;
                memory::push(&mut corners, self.vertex([x?, y?, z?]))?;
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
    let (start, mut welder) = (source.part(0, START)?, Welder::default());
    // Binary files start with "solid" too, so the encoding is told by what follows.
    let start = decoded(&start)?.0;
    let is_text = start.trim_start().to_ascii_lowercase().starts_with("solid") && !start.contains('\0');
    match is_text {
        true => welder.read_text(decoded(&source.bytes()?)?.0.as_bytes())?,
        false => welder.read_binary(source.stream()?)?,
    }
    welder.mesh.finish(0)
}

pub fn write(shape: &Boundary<3>) -> Result<Vec<u8>> {
    if shape.is_bare() {
        return Err(Error::invalid("an STL file holds only triangles, and these are bare points"));
    }
    let mut bytes = format!("{IN_LPS:TITLE$}").into_bytes();
    bytes.extend((shape.cells.len() as u32).to_le_bytes());
    memory::reserve(&mut bytes, FACET * shape.cells.len())?;
    for cell in &shape.cells {
        let [a, b, c] = shape.corners(cell);
        let normal = (b - a).cross(&(c - a)).try_normalize(0.0).unwrap_or_else(Vector::zeros);
        Number::F32.encode([normal, a, b, c].iter().flatten().copied(), &mut bytes);
        bytes.extend([0; 2]);
    }
    Ok(bytes)
}

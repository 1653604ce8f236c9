//! The formats of meshes, and the one way in which their faces become triangles.

mod cells;
pub mod freesurfer;
pub mod gifti;
pub mod obj;
pub mod off;
pub mod ply;
mod polygon;
pub mod stl;
pub mod vtk;
pub mod vtp;

use crate::geometry::{Boundary, Vector};
use crate::io::canvas::half_turn;
use crate::io::cursor::Cursor;
use crate::io::formats::{Content, Specimen};
use crate::io::limits::{TRIANGLES, VERTICES};
use crate::io::number::Number;
use crate::{Error, Result, memory};

/// How 3D Slicer marks a mesh's frame, in whatever comment the format has.
const IN_LPS: &str = "SPACE=LPS";

/// The bytes at the start of a file in which its counts are looked for, before the whole is read.
const HEAD: usize = 1 << 14;

/// So many points or indices are decoded at a time, which stay in the processor's cache.
const BATCH: usize = 1 << 11;

/// A mesh as it is being read.
#[derive(Default)]
struct Mesh {
    shape: Boundary<3>,
    is_ras: bool,
    /// The segments of its lines, which count only if it has no faces.
    edges: Vec<[u32; 2]>,
}

/// A mesh from no file, held to the same checks.
pub fn checked_mesh(shape: Boundary<3>) -> Result<Content> {
    TRIANGLES.check(shape.cells.len())?;
    Mesh { shape, ..Mesh::default() }.finish(0)
}

/// A vertex's index. What cannot be one becomes one that no mesh has.
#[inline]
fn index(value: f64) -> u32 {
    if f64::from(value as u32) == value { value as u32 } else { u32::MAX }
}

/// The next `count` numbers, as indices. Those of a large mesh are binary integers, and need not pass through floats.
fn indices(numbers: &mut Cursor, number: Number, count: usize) -> Result<Vec<u32>> {
    fn each<const N: usize>(
        numbers: &mut Cursor,
        count: usize,
        index: impl Fn([u8; N]) -> u32,
    ) -> Result<Vec<u32>> {
        let (bytes, _claim) = (numbers.take(count.saturating_mul(N))?, memory::claim_for::<u32>(count)?);
        Ok(bytes.as_chunks().0.iter().map(|&bytes| index(bytes)).collect())
    }
    // A negative one has its highest bit set.
    let narrow = |value: u32| if value >> 31 == 0 { value } else { u32::MAX };
    let wide = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
    match (number, numbers.big_endian) {
        (Number::I32, Some(true)) => each(numbers, count, |bytes| narrow(u32::from_be_bytes(bytes))),
        (Number::I32, Some(false)) => each(numbers, count, |bytes| narrow(u32::from_le_bytes(bytes))),
        (Number::I64, Some(true)) => each(numbers, count, |bytes| wide(u64::from_be_bytes(bytes))),
        (Number::I64, Some(false)) => each(numbers, count, |bytes| wide(u64::from_le_bytes(bytes))),
        _ => numbers.array(number, count, index),
    }
}

/// The most bytes that a shape and the `values` at its vertices take in a binary PLY or VTK file.
fn binary_length<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> usize {
    let numbers = 4 * shape.points.len() + shape.labels.len() + 2 * shape.cells.len();
    HEAD + size_of::<f64>() * (numbers + values.iter().map(|(_, values)| values.len()).sum::<usize>())
}

impl Mesh {
    fn note_comment(&mut self, comment: &[u8]) {
        self.is_ras |= comment.windows(9).any(|word| word.eq_ignore_ascii_case(b"SPACE=RAS"));
    }

    #[inline]
    fn add_points(&mut self, coordinates: &[f64]) -> Result<()> {
        VERTICES.check(self.shape.points.len() + coordinates.len() / 3)?;
        memory::reserve(&mut self.shape.points, coordinates.len() / 3)?;
        self.shape.points.extend(coordinates.as_chunks().0.iter().map(|&point| Vector::<3>::from(point)));
        Ok(())
    }

    /// Reads `count` points.
    fn read_points(&mut self, numbers: &mut Cursor, number: Number, count: usize) -> Result<()> {
        // A coordinate takes at least a byte.
        memory::reserve(&mut self.shape.points, count.min(numbers.rest.len() / 3))?;
        (0..count).step_by(BATCH).try_for_each(|start| {
            self.add_points(&numbers.array(number, 3 * BATCH.min(count - start), |coordinate| coordinate)?)
        })
    }

    fn add_triangles(&mut self, corners: &[u32]) -> Result<()> {
        TRIANGLES.check(self.shape.cells.len() + corners.len() / 3)?;
        memory::reserve(&mut self.shape.cells, corners.len() / 3)?;
        self.shape.cells.extend_from_slice(corners.as_chunks().0);
        Ok(())
    }

    fn add_line(&mut self, corners: &[u32]) -> Result<()> {
        memory::extend(&mut self.edges, corners.array_windows().copied())
    }

    /// Cuts a polygon into triangles. Quads are always fans, so that meshes that correspond still do.
    #[inline]
    fn add_polygon(&mut self, corners: &[u32]) -> Result<()> {
        TRIANGLES.check(self.shape.cells.len() + corners.len().saturating_sub(2))?;
        memory::reserve(&mut self.shape.cells, corners.len().saturating_sub(2))?;
        if corners.len() > 4
            && let Some(triangles) = polygon::ears(corners, &self.shape.points)?
        {
            self.shape.cells.extend(triangles);
            return Ok(());
        }
        (2..corners.len()).for_each(|k| self.shape.cells.push([corners[0], corners[k - 1], corners[k]]));
        Ok(())
    }

    /// Every other triangle of a strip runs the other way. A repeated vertex only joins two strips.
    fn add_strip(&mut self, corners: &[u32]) -> Result<()> {
        for (at, &[a, b, c]) in corners.array_windows().enumerate() {
            if a != b && b != c && a != c {
                self.add_polygon(&if at % 2 == 0 { [a, b, c] } else { [b, a, c] })?;
            }
        }
        Ok(())
    }

    /// The mesh in LPS, or without faces the outlines of its lines, or else its vertices as landmarks. The file counts
    /// vertices from `first`.
    fn finish(self, first: u32) -> Result<Content> {
        let Self { mut shape, is_ras, edges } = self;
        let count = VERTICES.check(shape.points.len())?;
        if count == 0 {
            return Err(Error::invalid("it has no vertices"));
        }
        let corners = shape.cells.as_flattened();
        if corners.iter().fold(0, |highest, &vertex| vertex.max(highest)) as usize >= count
            && let Some(at) = corners.iter().position(|&vertex| vertex as usize >= count)
        {
            let vertex = Some(shape.cells[at / 3][at % 3]).filter(|&vertex| vertex != u32::MAX);
            let vertex =
                vertex.map_or("such vertex".to_owned(), |vertex| format!("vertex {}", vertex + first));
            return Err(Error::invalid(format!("there is no {vertex}, at triangle {}", at / 3 + 1)));
        }
        if is_ras {
            let signs = half_turn().linear.diagonal();
            shape.points.iter_mut().for_each(|point| point.component_mul_assign(&signs));
        }
        if shape.labels.len() != count {
            shape.labels.clear();
        }
        Ok(match shape.is_bare() {
            true if let Some(outlines) = cells::outlines(&shape.points, &edges)? => outlines.into(),
            true => Specimen { dimension: 3, points: shape.points, ..Specimen::default() }.into(),
            false => Content::Mesh(shape),
        })
    }
}

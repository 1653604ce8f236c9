//! VTK's cells, in either of its formats: faces, the surface of solid cells, and lines that make outlines.

use foldhash::HashMap;

use super::Mesh;
use crate::geometry::Vector;
use crate::io::formats::Specimen;
use crate::io::limits::TRIANGLES;
use crate::io::source::damaged;
use crate::{Error, Result, memory};

/// The faces of each kind of solid cell, by its corners. All run the same way round it.
const TETRAHEDRON: &[&[usize]] = &[&[0, 1, 3], &[1, 2, 3], &[2, 0, 3], &[0, 2, 1]];
const VOXEL: &[&[usize]] =
    &[&[0, 4, 6, 2], &[1, 3, 7, 5], &[0, 1, 5, 4], &[2, 6, 7, 3], &[0, 2, 3, 1], &[4, 5, 7, 6]];
const HEXAHEDRON: &[&[usize]] =
    &[&[0, 4, 7, 3], &[1, 2, 6, 5], &[0, 1, 5, 4], &[3, 7, 6, 2], &[0, 3, 2, 1], &[4, 5, 6, 7]];
const WEDGE: &[&[usize]] = &[&[0, 1, 2], &[3, 5, 4], &[0, 3, 4, 1], &[1, 4, 5, 2], &[2, 5, 3, 0]];
const PYRAMID: &[&[usize]] = &[&[0, 3, 2, 1], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]];
/// The fourth corner of a triangle.
const NO_CORNER: u32 = u32::MAX;

/// Cells as the indices of their corners, end to end, and where each cell ends among them.
#[derive(Default)]
pub(super) struct Cells {
    pub corners: Vec<u32>,
    pub ends: Vec<u32>,
}

impl Cells {
    pub fn push(&mut self, corners: &[u32]) -> Result<()> {
        memory::extend(&mut self.corners, corners.iter().copied())?;
        memory::push(&mut self.ends, self.corners.len() as u32)
    }

    pub fn each(&self) -> impl Iterator<Item = Result<&[u32]>> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| {
            self.corners
                .get(start as usize..end as usize)
                .ok_or_else(|| damaged("its cells' offsets are out of order"))
        })
    }

    /// Adds them to `mesh` as polygons.
    pub fn add_to(&self, mesh: &mut Mesh) -> Result<()> {
        let count = TRIANGLES.check(self.ends.len())?;
        if self.corners.len() == 3 * count && self.ends.iter().zip(1..).all(|(&end, at)| end == 3 * at) {
            return mesh.add_triangles(&self.corners);
        }
        memory::reserve(&mut mesh.shape.cells, count)?;
        self.each().try_for_each(|corners| mesh.add_polygon(corners?))
    }

    /// Adds those of an unstructured grid, which have these `kinds`. Solid cells give the faces that no two of them
    /// share, and flat ones beside those only mark regions. Quadratic cells are taken by their corners.
    pub fn add_typed(&self, kinds: &[u32], mesh: &mut Mesh) -> Result<()> {
        if kinds.len() != self.ends.len() {
            return Err(damaged("its cells and their types differ in number"));
        }
        let faces_of = |kind: u32| match kind {
            10 | 24 => TETRAHEDRON,
            11 => VOXEL,
            12 | 25 | 29 => HEXAHEDRON,
            13 | 26 | 32 => WEDGE,
            14 | 27 => PYRAMID,
            _ => &[],
        };
        let solid_faces: usize = kinds.iter().map(|&kind| faces_of(kind).len()).sum();
        let _claim = memory::claim_table::<([u32; 4], (usize, [u32; 4]))>(solid_faces)?;
        let (mut outer, mut seen) = (HashMap::default(), 0);
        for (&kind, corners) in kinds.iter().zip(self.each()) {
            let corners = corners?;
            let first =
                |count: usize| corners.get(..count).ok_or_else(|| damaged("a cell has too few corners"));
            match kind {
                0..=2 => {}
                3 | 4 | 21 => mesh.add_line(if kind == 21 { first(2)? } else { corners })?,
                5..=9 | 22 | 23 | 28 if solid_faces > 0 => {}
                5 | 7 | 9 => mesh.add_polygon(corners)?,
                // A pixel's corners are in the order of a strip.
                6 | 8 => mesh.add_strip(corners)?,
                22 | 23 | 28 => mesh.add_polygon(first(if kind == 22 { 3 } else { 4 })?)?,
                _ if faces_of(kind).is_empty() => {
                    return Err(Error::invalid(format!(
                        "its cells of type {kind} cannot be read; extract its surface"
                    )));
                }
                _ => {
                    for face in faces_of(kind) {
                        let mut own = [NO_CORNER; 4];
                        for (place, &corner) in own.iter_mut().zip(*face) {
                            *place = first(corner + 1)?[corner];
                        }
                        let mut key = own;
                        key.sort_unstable();
                        seen += 1;
                        if outer.remove(&key).is_none() {
                            outer.insert(key, (seen, own));
                        }
                    }
                }
            }
        }
        let mut outer = memory::collect(outer.into_values())?;
        outer.sort_unstable();
        outer
            .iter()
            .try_for_each(|(_, face)| mesh.add_polygon(face.strip_suffix(&[NO_CORNER]).unwrap_or(face)))
    }
}

/// The closed outlines that `edges` make of `points`, if those lie at one height and each is on two edges.
pub(super) fn outlines(points: &[Vector<3>], edges: &[[u32; 2]]) -> Result<Option<Specimen>> {
    if edges.is_empty() || points.iter().any(|point| point.z != points[0].z) {
        return Ok(None);
    }
    // A closed line may end on a copy of its first point.
    let _claim = memory::claim_table::<([u64; 2], usize, [usize; 5])>(points.len())?;
    let mut places = HashMap::default();
    let place =
        |(at, point): (usize, &Vector<3>)| *places.entry([point.x, point.y].map(f64::to_bits)).or_insert(at);
    let same = Vec::from_iter(points.iter().enumerate().map(place));
    let mut neighbours = vec![arrayvec::ArrayVec::<usize, 2>::new(); points.len()];
    for edge in edges {
        let [Some(&a), Some(&b)] = edge.map(|end| same.get(end as usize)) else { return Ok(None) };
        if a != b && (neighbours[a].try_push(b).is_err() || neighbours[b].try_push(a).is_err()) {
            return Ok(None);
        }
    }
    if same.iter().any(|&at| !matches!(neighbours[at][..], [a, b] if a != b)) {
        return Ok(None);
    }
    let (mut specimen, mut is_done, mut pieces) =
        (Specimen { dimension: 2, ..Specimen::default() }, vec![false; points.len()], 0);
    for &start in &same {
        let (mut before, mut at) = (neighbours[start][0].max(neighbours[start][1]), start);
        pieces += usize::from(!is_done[start]);
        while !std::mem::replace(&mut is_done[at], true) {
            specimen.points.push(points[at].xy().push(0.0));
            specimen.pieces.push(pieces - 1);
            (before, at) = (at, neighbours[at][usize::from(neighbours[at][0] == before)]);
        }
    }
    if pieces == 1 {
        // Ending on its start marks it as an outline, however few its points.
        specimen.points.push(specimen.points[0]);
        specimen.pieces.clear();
    }
    Ok(Some(specimen))
}

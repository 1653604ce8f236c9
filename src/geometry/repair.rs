//! Making a mesh from a file into a closed, consistently wound surface.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Boundary, area_normal, centroid};
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    /// Which holes are closed. Areas are shares of the surface's.
    struct RepairParameters {
        /// The largest hole. A long bone's cut shaft is about 1%.
        largest_hole: f64 = 0.005,
        /// A hole of so few edges is a lost face or vertex, however coarse the mesh.
        few_edges: usize = 6,
        /// The area of all holes together.
        all_holes: f64 = 0.1,
    }
}

/// What [`repair_mesh`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repairs {
    /// Vertices that were duplicates, or in no triangle.
    pub vertices_dropped: usize,
    /// Triangles that were degenerate or repeated.
    pub triangles_dropped: usize,
    /// Triangles that were wound against their neighbours.
    pub triangles_turned: usize,
    /// Small holes that were closed.
    pub holes_closed: usize,
}

impl std::ops::AddAssign for Repairs {
    fn add_assign(&mut self, more: Self) {
        self.vertices_dropped += more.vertices_dropped;
        self.triangles_dropped += more.triangles_dropped;
        self.triangles_turned += more.triangles_turned;
        self.holes_closed += more.holes_closed;
    }
}

/// An edge of one triangle, in the direction of its winding.
#[derive(Clone, Copy)]
struct HalfEdge {
    from: u32,
    to: u32,
    cell: u32,
}

impl HalfEdge {
    fn edge(&self) -> u64 {
        u64::from(self.from.min(self.to)) << 32 | u64::from(self.from.max(self.to))
    }
}

/// Welds seams, drops degenerate triangles, winds each piece one way and closes small holes.
///
/// A mesh that is already closed keeps its vertices, their order and its zero-area triangles, since
/// the vertices may be landmarks. Which way each piece faces is left to [`clean`](super::clean).
/// The cells must index existing points. Fails on a vertex that is not finite, on a large opening,
/// and on a surface that branches or has only one side.
pub fn repair_mesh(mesh: &mut Boundary<3>) -> Result<Repairs> {
    let (mut repairs, half_edges) = weld_and_wind(mesh, true)?;
    repairs.holes_closed = close_holes(mesh, &half_edges)?;
    repairs.vertices_dropped = drop_unused(mesh);
    Ok(repairs)
}

/// The same for a part of a surface, whose openings stay and which may branch.
pub fn repair_open_mesh(mesh: &mut Boundary<3>) -> Result<Repairs> {
    let (repairs, _) = weld_and_wind(mesh, false)?;
    Ok(Repairs { vertices_dropped: drop_unused(mesh), ..repairs })
}

/// Welds and winds a mesh, and gives its half-edges.
fn weld_and_wind(mesh: &mut Boundary<3>, is_whole: bool) -> Result<(Repairs, Vec<HalfEdge>)> {
    if let Some(vertex) = mesh.points.iter().position(|p| !p.iter().all(|c| c.is_finite())) {
        return Err(Error::invalid(format!("vertex {vertex} (counting from 0) is NaN or infinite")));
    }
    let mut repairs = Repairs::default();
    let mut half_edges = sorted_half_edges(mesh);
    if edges(&half_edges).any(|edge| edge.len() != 2 || edge[0].from == edge[0].to) {
        let before = mesh.cells.len();
        // A repeated triangle hides a seam, and welding a seam can make one.
        drop_repeated(mesh);
        weld(mesh);
        drop_repeated(mesh);
        drop_dangling(mesh);
        repairs.triangles_dropped = before - mesh.cells.len();
        half_edges = sorted_half_edges(mesh);
    }
    // An even number is two solids that touch along an edge, which does no harm.
    if let Some(edge) = edges(&half_edges).find(|edge| is_whole && edge.len() > 2 && edge.len() % 2 == 1) {
        let (count, HalfEdge { from, to, .. }) = (edge.len(), edge[0]);
        return Err(Error::invalid(format!(
            "the surface branches: {count} triangles share the edge between vertices {from} and {to}"
        )));
    }
    if edges(&half_edges).any(|edge| edge.len() == 2 && edge[0].from == edge[1].from) {
        repairs.triangles_turned = wind(mesh, &half_edges)?;
        half_edges = sorted_half_edges(mesh);
    }
    Ok((repairs, half_edges))
}

fn sorted_half_edges(mesh: &Boundary<3>) -> Vec<HalfEdge> {
    let half_edges = |(corners, cell): (&[u32; 3], u32)| {
        [0, 1, 2].map(|k| HalfEdge { from: corners[k], to: corners[(k + 1) % 3], cell })
    };
    let mut half_edges: Vec<HalfEdge> = mesh.cells.iter().zip(0..).flat_map(half_edges).collect();
    half_edges.sort_unstable_by_key(HalfEdge::edge);
    half_edges
}

/// The half-edges that lie on each edge.
fn edges(half_edges: &[HalfEdge]) -> impl Iterator<Item = &[HalfEdge]> {
    half_edges.chunk_by(|a, b| a.edge() == b.edge())
}

/// The half-edges with no triangle opposite.
fn border(half_edges: &[HalfEdge]) -> impl Iterator<Item = HalfEdge> {
    edges(half_edges).filter(|edge| edge.len() == 1).map(|edge| edge[0])
}

/// Joins border vertices that lie in one place.
fn weld(mesh: &mut Boundary<3>) {
    let mut on_border = vec![false; mesh.points.len()];
    border(&sorted_half_edges(mesh))
        .flat_map(|half| [half.from, half.to])
        .for_each(|v| on_border[v as usize] = true);
    let mut first = HashMap::new();
    // Adding zero makes -0 and 0 the same bits.
    let place = |v: u32| [0, 1, 2].map(|k| (mesh.points[v as usize][k] + 0.0).to_bits());
    let welded: Vec<u32> = (0..)
        .zip(on_border)
        .map(|(v, on_border)| if on_border { *first.entry(place(v)).or_insert(v) } else { v })
        .collect();
    mesh.cells.iter_mut().flatten().for_each(|v| *v = welded[*v as usize]);
}

/// Drops triangles that repeat a vertex or another triangle.
fn drop_repeated(mesh: &mut Boundary<3>) {
    let mut seen = HashSet::new();
    mesh.cells.retain(|&(mut cell)| {
        cell.sort_unstable();
        cell[0] != cell[1] && cell[1] != cell[2] && seen.insert(cell)
    });
}

/// Drops triangles of no area that have an edge on the border.
fn drop_dangling(mesh: &mut Boundary<3>) {
    let is_flat = |cell: u32| {
        let corners = mesh.corners(&mesh.cells[cell as usize]);
        area_normal(&corners).norm() <= 1e-6 * (corners[1] - corners[0]).norm_squared()
    };
    let loose: HashSet<u32> =
        border(&sorted_half_edges(mesh)).map(|s| s.cell).filter(|&c| is_flat(c)).collect();
    mesh.cells = mesh.cells.iter().zip(0..).filter(|(_, at)| !loose.contains(at)).map(|(c, _)| *c).collect();
}

/// Winds each piece as most of its triangles are, and counts those that were turned.
fn wind(mesh: &mut Boundary<3>, half_edges: &[HalfEdge]) -> Result<usize> {
    let mut neighbours = vec![Vec::new(); mesh.cells.len()];
    for edge in edges(half_edges) {
        if let [a, b] = edge {
            neighbours[a.cell as usize].push((b.cell as usize, a.from == b.from));
            neighbours[b.cell as usize].push((a.cell as usize, a.from == b.from));
        }
    }
    // Whether each triangle is wound against the first of its piece.
    let mut against: Vec<Option<bool>> = vec![None; mesh.cells.len()];
    let mut turned = 0;
    for seed in 0..against.len() {
        if against[seed].is_some() {
            continue;
        }
        against[seed] = Some(false);
        let (mut piece, mut done) = (vec![(seed, false)], 0);
        while let Some(&(cell, differs)) = piece.get(done) {
            done += 1;
            for &(next, clash) in &neighbours[cell] {
                match against[next].replace(differs != clash) {
                    None => piece.push((next, differs != clash)),
                    Some(known) if known == (differs != clash) => {}
                    Some(_) => return Err(Error::invalid("the surface is twisted, and has no inside")),
                }
            }
        }
        let majority = 2 * piece.iter().filter(|(_, differs)| *differs).count() > piece.len();
        for (cell, _) in piece.into_iter().filter(|(_, differs)| *differs != majority) {
            mesh.cells[cell].swap(0, 1);
            turned += 1;
        }
    }
    Ok(turned)
}

/// The boundary loops of the holes, each in the direction in which its cap must be wound.
fn boundary_loops(half_edges: &[HalfEdge]) -> Result<Vec<Vec<u32>>> {
    let mut onward: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    border(half_edges).for_each(|half| onward.entry(half.to).or_default().push(half.from));
    let mut loops = Vec::new();
    for start in onward.keys().copied().collect::<Vec<_>>() {
        let (mut path, mut places) = (vec![start], HashMap::from([(start, 0)]));
        while let Some(next) = onward.get_mut(&path[path.len() - 1]).and_then(Vec::pop) {
            // Two holes may meet at a vertex, so a loop ends wherever the path meets itself.
            if let Some(&at) = places.get(&next) {
                let rim = path.split_off(at);
                rim.iter().for_each(|v| _ = places.remove(v));
                loops.push(rim);
            }
            places.insert(next, path.len());
            path.push(next);
        }
        if path.len() > 1 {
            return Err(Error::invalid(format!("the surface is torn at vertex {start}")));
        }
    }
    Ok(loops)
}

fn close_holes(mesh: &mut Boundary<3>, half_edges: &[HalfEdge]) -> Result<usize> {
    let loops = boundary_loops(half_edges)?;
    if loops.is_empty() {
        return Ok(0);
    }
    let RepairParameters { largest_hole, few_edges, all_holes } = Default::default();
    let (area, mut total) = (mesh.area(), 0.0);
    for rim in &loops {
        let start = mesh.cells.len();
        if let [a, b, c] = rim[..] {
            mesh.cells.push([a, b, c]);
        } else {
            let hub = mesh.points.len() as u32;
            mesh.points.push(centroid(&rim.iter().map(|&v| mesh.points[v as usize]).collect::<Vec<_>>()));
            mesh.cells.extend((0..rim.len()).map(|i| [rim[i], rim[(i + 1) % rim.len()], hub]));
        }
        let cap: f64 = mesh.cells[start..].iter().map(|cell| area_normal(&mesh.corners(cell)).norm()).sum();
        total += cap;
        if total > all_holes * area || (rim.len() > few_edges && cap > largest_hole * area) {
            return Err(Error::invalid(format!(
                "the mesh has an opening of {:.1}% of its area, too large to close; \
                 if the shape is cut off, mark it `partial` in a manifest",
                100.0 * total / area
            )));
        }
    }
    Ok(loops.len())
}

fn drop_unused(mesh: &mut Boundary<3>) -> usize {
    let mut used = vec![false; mesh.points.len()];
    mesh.cells.iter().flatten().for_each(|&v| used[v as usize] = true);
    let (mut points, mut places) = (Vec::new(), Vec::new());
    for (point, &used) in mesh.points.iter().zip(&used) {
        places.push(points.len() as u32);
        points.extend(used.then_some(*point));
    }
    mesh.cells.iter_mut().flatten().for_each(|v| *v = places[*v as usize]);
    mesh.points = points;
    used.len() - mesh.points.len()
}

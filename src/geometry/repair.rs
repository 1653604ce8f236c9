//! Making a mesh from a file into a consistently wound surface, which is closed unless it has a large opening.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Boundary, Vector, area_normal, centroid};
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    /// Which holes are closed, and what is dropped. Areas are shares of the surface's.
    struct RepairParameters {
        /// The largest hole. A long bone's cut shaft is about 1%.
        largest_hole: f64 = 0.005,
        /// A hole of so few edges is a lost face or vertex, however coarse the mesh.
        few_edges: usize = 6,
        /// The area of all holes together.
        all_holes: f64 = 0.1,
        /// The largest fin, and the largest loose piece with a rim, that is dropped.
        largest_scrap: f64 = 0.02,
        /// If loose pieces add up to more than this, they are the surface, and stay.
        all_scraps: f64 = 0.1,
    }
}

/// What [`repair_mesh`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repairs {
    /// Vertices that were duplicates, or in no triangle.
    pub vertices_dropped: usize,
    /// Vertices that were NaN or infinite, which were dropped with their triangles.
    pub vertices_not_finite: usize,
    /// Triangles that were degenerate or repeated.
    pub triangles_dropped: usize,
    /// Triangles that were wound against their neighbours.
    pub triangles_turned: usize,
    /// Inner walls, fins and loose scraps of open surface that were dropped.
    pub scraps_dropped: usize,
    /// Small holes that were closed.
    pub holes_closed: usize,
}

impl std::ops::AddAssign for Repairs {
    fn add_assign(&mut self, more: Self) {
        self.vertices_dropped += more.vertices_dropped;
        self.vertices_not_finite += more.vertices_not_finite;
        self.triangles_dropped += more.triangles_dropped;
        self.triangles_turned += more.triangles_turned;
        self.scraps_dropped += more.scraps_dropped;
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

/// Welds seams, drops degenerate triangles, inner walls and scraps, winds each piece one way and closes small holes.
///
/// A mesh that is already sound keeps its vertices, their order and its zero-area triangles, since
/// the vertices may be landmarks. A large opening is never closed. Which way each piece faces is left to
/// [`clean`](super::clean). The cells must index existing points. Fails if no triangle is left.
pub fn repair_mesh(mesh: &mut Boundary<3>) -> Result<Repairs> {
    repair(mesh, true)
}

/// The same for a part of a surface, whose openings and pieces all stay.
pub fn repair_open_mesh(mesh: &mut Boundary<3>) -> Result<Repairs> {
    repair(mesh, false)
}

fn repair(mesh: &mut Boundary<3>, is_whole: bool) -> Result<Repairs> {
    let is_finite = |point: &Vector<3>| point.iter().all(|c| c.is_finite());
    let vertices_not_finite = mesh.points.iter().filter(|point| !is_finite(point)).count();
    if vertices_not_finite > 0 {
        mesh.cells.retain(|cell| cell.iter().all(|&v| is_finite(&mesh.points[v as usize])));
    }
    let mut repairs = Repairs { vertices_not_finite, ..Repairs::default() };
    let mut half_edges = sorted_half_edges(mesh);
    if edges(&half_edges).any(|edge| edge.len() != 2 || edge[0].from == edge[0].to) {
        let before = mesh.cells.len();
        // A repeated triangle hides a seam, and welding a seam can make one.
        drop_repeated(mesh);
        if mesh.cells.len() < before {
            half_edges = sorted_half_edges(mesh);
        }
        if border(&half_edges).next().is_some() {
            weld(mesh, &half_edges);
            drop_repeated(mesh);
            drop_dangling(mesh);
            half_edges = sorted_half_edges(mesh);
        }
        repairs.triangles_dropped = before - mesh.cells.len();
    }
    // An even number is two solids that touch along an edge, which does no harm.
    if is_whole && edges(&half_edges).any(|edge| edge.len() % 2 == 1) {
        repairs.scraps_dropped = drop_scraps(mesh, &half_edges);
        half_edges = sorted_half_edges(mesh);
    }
    if edges(&half_edges).any(|edge| edge.len() == 2 && edge[0].from == edge[1].from) {
        repairs.triangles_turned = wind(mesh, &half_edges);
        half_edges = sorted_half_edges(mesh);
    }
    if is_whole {
        repairs.holes_closed = close_holes(mesh, &half_edges);
    }
    repairs.vertices_dropped = mesh.drop_unused() - vertices_not_finite;
    if mesh.is_bare() {
        return Err(Error::invalid(
            "each of its triangles is degenerate, or has a corner that is NaN or infinite",
        ));
    }
    Ok(repairs)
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
fn weld(mesh: &mut Boundary<3>, half_edges: &[HalfEdge]) {
    let mut on_border = vec![false; mesh.points.len()];
    border(half_edges).flat_map(|half| [half.from, half.to]).for_each(|v| on_border[v as usize] = true);
    let mut first = HashMap::new();
    // Adding zero makes -0 and 0 the same bits.
    let place = |v: u32| [0, 1, 2].map(|k| (mesh.points[v as usize][k] + 0.0).to_bits());
    let welded: Vec<u32> = (0..)
        .zip(on_border)
        .map(|(v, on_border)| if on_border { *first.entry(place(v)).or_insert(v) } else { v })
        .collect();
    mesh.cells.iter_mut().flatten().for_each(|v| *v = welded[*v as usize]);
}

/// Drops triangles that repeat a vertex or another triangle. Two that lie back to back are a wall of no thickness,
/// and both go, unless the whole mesh is two-sided.
fn drop_repeated(mesh: &mut Boundary<3>) {
    let keyed = |(&[a, b, c], at): (&[u32; 3], u32)| {
        let mut key = [a, b, c];
        key.sort_unstable();
        (key[0] != key[1] && key[1] != key[2]).then_some((key, at, (a < b) ^ (b < c) ^ (c < a)))
    };
    let mut sorted = Vec::from_iter(mesh.cells.iter().zip(0..).filter_map(keyed));
    sorted.sort_unstable();
    let copies = || sorted.chunk_by(|a, b| a.0 == b.0);
    let is_wall = |same: &[(_, _, bool)]| 2 * same.iter().filter(|copy| copy.2).count() == same.len();
    let is_two_sided = 2 * copies().filter(|same| is_wall(same)).count() > copies().count();
    let mut is_kept = vec![false; mesh.cells.len()];
    copies().for_each(|same| is_kept[same[0].1 as usize] = is_two_sided || !is_wall(same));
    keep_cells(mesh, is_kept);
}

fn keep_cells(mesh: &mut Boundary<3>, is_kept: impl IntoIterator<Item = bool>) {
    let mut is_kept = is_kept.into_iter();
    mesh.cells.retain(|_| is_kept.next() == Some(true));
}

/// Drops the inner walls and small fins that make a surface branch, and its small loose pieces that have a rim.
/// Counts them. A large sheet that branches off stays.
fn drop_scraps(mesh: &mut Boundary<3>, half_edges: &[HalfEdge]) -> usize {
    let RepairParameters { largest_scrap, all_scraps, .. } = Default::default();
    // A patch is the triangles that are joined by ordinary edges.
    let joins = edges(half_edges).filter(|edge| edge.len() == 2).map(|edge| [edge[0].cell, edge[1].cell]);
    let patch_of = Boundary::<2>::new(vec![Vector::zeros(); mesh.cells.len()], joins.collect()).roots();
    let mut areas = vec![0.0; mesh.cells.len()];
    for (cell, &patch) in mesh.cells.iter().zip(&patch_of) {
        areas[patch as usize] += area_normal(&mesh.corners(cell)).norm();
    }
    let odd = Vec::from_iter(edges(half_edges).filter(|edge| edge.len() != 2));
    let mut outlines = BTreeMap::<usize, Vec<usize>>::new();
    for (at, edge) in odd.iter().enumerate() {
        edge.iter()
            .for_each(|half| outlines.entry(patch_of[half.cell as usize] as usize).or_default().push(at));
    }
    let mut outlines = Vec::from_iter(outlines);
    outlines.sort_by(|a, b| areas[a.0].total_cmp(&areas[b.0]));

    let (total, mut counts) = (mesh.area(), Vec::from_iter(odd.iter().map(|edge| edge.len())));
    let (mut dropped, mut loose) = (HashSet::new(), Vec::new());
    for (patch, outline) in outlines {
        let is_small = areas[patch] < largest_scrap * total;
        let rims = outline.iter().filter(|&&at| counts[at] == 1).count();
        let branches = outline.iter().filter(|&&at| counts[at] > 1 && counts[at] % 2 == 1).count();
        if rims == outline.len() {
            loose.extend(is_small.then_some(patch));
        } else if rims + branches == outline.len() && (rims == 0 || is_small) {
            outline.iter().for_each(|&at| counts[at] -= 1);
            dropped.insert(patch);
        }
    }
    if loose.iter().map(|&patch| areas[patch]).sum::<f64>() < all_scraps * total {
        dropped.extend(loose);
    }
    keep_cells(mesh, patch_of.iter().map(|&patch| !dropped.contains(&(patch as usize))));
    dropped.len()
}

/// Drops triangles of no area that have an edge on the border.
fn drop_dangling(mesh: &mut Boundary<3>) {
    let is_flat = |cell: u32| {
        let corners = mesh.corners(&mesh.cells[cell as usize]);
        area_normal(&corners).norm() <= 1e-6 * (corners[1] - corners[0]).norm_squared()
    };
    let loose: HashSet<u32> =
        border(&sorted_half_edges(mesh)).map(|s| s.cell).filter(|&c| is_flat(c)).collect();
    keep_cells(mesh, (0..).map(|cell| !loose.contains(&cell)));
}

/// Winds each piece as most of its triangles are, and counts those that were turned. A twisted piece keeps a seam.
fn wind(mesh: &mut Boundary<3>, half_edges: &[HalfEdge]) -> usize {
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
                if against[next].is_none() {
                    against[next] = Some(differs != clash);
                    piece.push((next, differs != clash));
                }
            }
        }
        let majority = 2 * piece.iter().filter(|(_, differs)| *differs).count() > piece.len();
        for (cell, _) in piece.into_iter().filter(|(_, differs)| *differs != majority) {
            mesh.cells[cell].swap(0, 1);
            turned += 1;
        }
    }
    turned
}

/// The boundary loops of the holes, each in the direction in which its cap must be wound.
fn boundary_loops(half_edges: &[HalfEdge]) -> Vec<Vec<u32>> {
    let mut onward: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for edge in edges(half_edges) {
        // Half-edges that run opposite ways cancel. Those that are left form loops, even where the surface branches.
        let HalfEdge { from, to, .. } = edge[0];
        let along = 2 * edge.iter().filter(|half| half.from == from).count();
        let (start, end) = if along > edge.len() { (to, from) } else { (from, to) };
        (0..along.abs_diff(edge.len())).for_each(|_| onward.entry(start).or_default().push(end));
    }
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
    }
    loops
}

/// Closes the holes if all are small, and counts them. Beside a large opening only lost faces are put back, as
/// other holes may be anatomy.
fn close_holes(mesh: &mut Boundary<3>, half_edges: &[HalfEdge]) -> usize {
    let mut loops = boundary_loops(half_edges);
    if loops.is_empty() {
        return 0;
    }
    let RepairParameters { largest_hole, few_edges, all_holes, .. } = Default::default();
    let area = mesh.area();
    let share = |rim: &Vec<u32>| {
        let (hub, place) = (hub(mesh, rim), |at: usize| mesh.points[rim[at % rim.len()] as usize]);
        (0..rim.len()).map(|at| area_normal(&[place(at), place(at + 1), hub]).norm()).sum::<f64>() / area
    };
    let are_many = |loops: &[Vec<u32>]| loops.iter().map(share).sum::<f64>() > all_holes;
    if are_many(&loops) || loops.iter().any(|rim| rim.len() > few_edges && share(rim) > largest_hole) {
        loops.retain(|rim| rim.len() <= few_edges);
        if are_many(&loops) {
            return 0;
        }
    }
    loops.iter().for_each(|rim| cap(mesh, rim));
    loops.len()
}

fn hub(mesh: &Boundary<3>, rim: &[u32]) -> Vector<3> {
    centroid(&Vec::from_iter(rim.iter().map(|&v| mesh.points[v as usize])))
}

fn cap(mesh: &mut Boundary<3>, rim: &[u32]) {
    if let [a, b, c] = rim[..] {
        mesh.cells.push([a, b, c]);
    } else {
        let apex = mesh.points.len() as u32;
        mesh.points.push(hub(mesh, rim));
        mesh.labels.extend(mesh.label(rim[0] as usize));
        mesh.cells.extend((0..rim.len()).map(|i| [rim[i], rim[(i + 1) % rim.len()], apex]));
    }
}

/// A repaired mesh with a fan of triangles over each of its openings, however large.
pub fn capped(mut mesh: Boundary<3>) -> Boundary<3> {
    boundary_loops(&sorted_half_edges(&mesh)).iter().for_each(|rim| cap(&mut mesh, rim));
    mesh
}

//! Remeshing of any boundary: open, branching or full of handles.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use crate::geometry::{Boundary, Matrix, Moments, Vector, area_normal, unit};
use crate::parameters::parameters;
use crate::{Result, checkpoint};

parameters! {
    struct SimplificationParameters {
        /// Edges are first split down to this share of the side of the square that each point is to stand for.
        longest_edge: f64 = 0.9,
        /// The cost of an edge's length to the fourth power, beside the quadric error. It keeps triangles even where
        /// the surface is flat, and gives way where it bends by about a radian along an edge.
        evenness: f64 = 0.01,
        /// The weight of a rim's line against that of the triangles beside it.
        rim_weight: f64 = 2.0,
        /// How much a new point is drawn to the middle of its edge, as a share of the quadric's trace.
        centring: f64 = 0.02,
        /// For each pass, the least cosine between a triangle before and after a collapse.
        least_cosines: [f64; 4] = [0.6, 0.3, 0.0, -2.0],
    }
}

/// Resamples any boundary to `count` points, or as few as keep its topology. Rims, parts and anchors are kept.
///
/// A mesh is decimated by quadric error (Garland and Heckbert 1997), and a curve is cut into equal lengths.
#[inline(never)]
pub(crate) fn simplify<const D: usize>(fine: &Boundary<D>, count: usize) -> Result<Boundary<D>> {
    // In its own frame, the errors lose no precision to a far origin.
    let frame = Moments::of(fine).frame();
    let own = fine.transformed(&frame.inverse());
    let coarse = match D {
        2 => evenly_spaced(&own, count),
        _ => {
            let mesh = decimated(Boundary { labels: own.labels.clone(), ..own.resized() }, count)?;
            Boundary { labels: mesh.labels.clone(), ..mesh.resized() }
        }
    };
    Ok(Boundary { anchors: fine.anchors.clone(), ..coarse.transformed(&frame) })
}

fn evenly_spaced<const D: usize>(fine: &Boundary<D>, count: usize) -> Boundary<D> {
    let (mut points_left, mut length_left) = (count, fine.area());
    Boundary::join(fine.pieces().into_iter().map(|piece| {
        let (length, end) = (piece.area(), piece.rim_edges().first().map(|edge| edge[0] as usize));
        let share = ((points_left as f64 * length / length_left).round() as usize).max(3);
        (points_left, length_left) = (points_left.saturating_sub(share), length_left - length);
        let (mut next, mut is_reached) = (vec![None; piece.points.len()], vec![false; piece.points.len()]);
        for cell in &piece.cells {
            (next[cell[0] as usize], is_reached[cell[1] as usize]) = (Some(cell[1] as usize), true);
        }
        let segments = share - usize::from(end.is_some());
        let mut at = is_reached.iter().position(|is_reached| !is_reached).unwrap_or(0);
        let (mut points, mut ahead) = (Vec::new(), 0.0);
        while let Some(to) = next[at].take() {
            let (a, b) = (piece.points[at], piece.points[to]);
            while ahead < (b - a).norm() && points.len() < segments {
                points.push(a.lerp(&b, ahead / (b - a).norm()));
                ahead += length / segments as f64;
            }
            (at, ahead) = (to, ahead - (b - a).norm());
        }
        points.resize(share, piece.points[at]);
        let cells = (0..segments).map(|i| std::array::from_fn(|k| ((i + k) % share) as u32)).collect();
        Boundary::new(points, cells).labelled(piece.label(0))
    }))
}

fn decimated(mut fine: Boundary<3>, count: usize) -> Result<Boundary<3>> {
    let parameters = SimplificationParameters::default();
    let mut longest = parameters.longest_edge * (fine.area() / count as f64).sqrt();
    fine.drop_unused();
    let mut mesh = Mesh::new(fine);
    while mesh.split_beyond(longest) || mesh.count < count {
        longest *= if mesh.count < count { parameters.longest_edge } else { 1.0 };
        checkpoint()?;
    }
    let mut decimation = Decimation::new(mesh);
    for least_cosine in parameters.least_cosines {
        decimation.collapse_down_to(count, least_cosine)?;
    }
    let Mesh { mut shape, around, .. } = decimation.mesh;
    let is_left = |&(cell, at): &(&[u32; 3], u32)| around[cell[0] as usize].contains(&at);
    shape.cells = shape.cells.iter().zip(0..).filter(is_left).map(|(cell, _)| *cell).collect();
    shape.drop_unused();
    Ok(shape)
}

/// A mesh that knows the triangles around each vertex. One that is gone is around none.
struct Mesh {
    shape: Boundary<3>,
    around: Vec<Vec<u32>>,
    /// The vertices that are left.
    count: usize,
}

impl Mesh {
    fn new(shape: Boundary<3>) -> Self {
        let mut around = vec![Vec::new(); shape.points.len()];
        for (cell, at) in shape.cells.iter().zip(0..) {
            cell.iter().for_each(|&vertex| around[vertex as usize].push(at));
        }
        Self { count: around.len(), shape, around }
    }

    fn point(&self, vertex: u32) -> Vector<3> {
        self.shape.points[vertex as usize]
    }

    fn cells_at(&self, vertex: u32) -> impl Iterator<Item = (u32, [u32; 3])> {
        self.around[vertex as usize].iter().map(|&at| (at, self.shape.cells[at as usize]))
    }

    fn cells_on(&self, [a, b]: [u32; 2]) -> Vec<(u32, [u32; 3])> {
        self.cells_at(a).filter(|(_, cell)| cell.contains(&b)).collect()
    }

    fn neighbours(&self, vertex: u32) -> Vec<u32> {
        let mut all =
            Vec::from_iter(self.cells_at(vertex).flat_map(|(_, cell)| cell).filter(|&v| v != vertex));
        all.sort_unstable();
        all.dedup();
        all
    }

    fn edges(&self) -> impl Iterator<Item = [u32; 2]> {
        let onward = |a: u32| self.neighbours(a).into_iter().filter(move |&b| a < b).map(move |b| [a, b]);
        (0..self.around.len() as u32).flat_map(onward)
    }

    /// Halves the edges that are over `longest`, and tells whether there were any.
    fn split_beyond(&mut self, longest: f64) -> bool {
        let length = |&[a, b]: &[u32; 2]| (self.point(a) - self.point(b)).norm();
        let mut long = Vec::from_iter(self.edges().filter(|edge| length(edge) > longest));
        long.sort_by_cached_key(|edge| Reverse(OrderedFloat(length(edge))));
        for &[a, b] in &long {
            let middle = self.around.len() as u32;
            self.shape.points.push(0.5 * (self.point(a) + self.point(b)));
            self.shape.labels.extend(self.shape.label(a as usize));
            self.around.push(Vec::new());
            for (at, cell) in self.cells_on([a, b]) {
                let [near, far] = [b, a].map(|end| cell.map(|v| if v == end { middle } else { v }));
                self.shape.cells[at as usize] = near;
                self.around[b as usize].retain(|&other| other != at);
                self.around[middle as usize].push(at);
                far.iter().for_each(|&v| self.around[v as usize].push(self.shape.cells.len() as u32));
                self.shape.cells.push(far);
            }
        }
        self.count += long.len();
        !long.is_empty()
    }
}

/// A mesh with, at each vertex, the quadric of the weighted squared distances from the planes that it stands for.
struct Decimation {
    mesh: Mesh,
    quadrics: Vec<Matrix<4>>,
    is_on_rim: Vec<bool>,
    /// How often each vertex has changed, by which an edge in the queue is known to be out of date.
    versions: Vec<u32>,
}

impl Decimation {
    fn new(mesh: Mesh) -> Self {
        let shape = &mesh.shape;
        let mut quadrics = vec![Matrix::<4>::zeros(); shape.points.len()];
        let mut add = |vertices: &[u32], normal: Vector<3>, weight: f64| {
            let plane = normal.push(-normal.dot(&mesh.point(vertices[0])));
            vertices.iter().for_each(|&v| quadrics[v as usize] += plane * plane.transpose() * weight);
        };
        for cell in &shape.cells {
            let normal = area_normal(&shape.corners(cell));
            add(cell, unit(normal), normal.norm());
        }
        let (rim, SimplificationParameters { rim_weight, .. }) = (shape.rim_edges(), Default::default());
        let side = (shape.area() / shape.points.len() as f64).sqrt();
        for edge in rim {
            let along = mesh.point(edge[1]) - mesh.point(edge[0]);
            for (_, cell) in mesh.cells_on(edge) {
                add(
                    &edge,
                    unit(along.cross(&area_normal(&shape.corners(&cell)))),
                    rim_weight * side * along.norm(),
                );
            }
        }
        Self { is_on_rim: shape.rim_vertices(), versions: vec![0; quadrics.len()], quadrics, mesh }
    }

    /// Where the ends of an edge would meet, and what that would cost.
    fn meeting(&self, [a, b]: [u32; 2]) -> (Vector<3>, f64) {
        let SimplificationParameters { evenness, centring, .. } = Default::default();
        let (quadric, from, to) =
            (self.quadrics[a as usize] + self.quadrics[b as usize], self.mesh.point(a), self.mesh.point(b));
        let place = match [a, b].map(|v| self.is_on_rim[v as usize]) {
            [true, false] => from,
            [false, true] => to,
            _ => {
                let (middle, curvature) = (0.5 * (from + to), quadric.fixed_view::<3, 3>(0, 0));
                let damped = curvature + Matrix::identity() * (centring * curvature.trace());
                damped
                    .try_inverse()
                    .map_or(middle, |inverse| middle - inverse * (quadric * middle.push(1.0)).xyz())
            }
        };
        (
            place,
            place.push(1.0).dot(&(quadric * place.push(1.0))) + evenness * (to - from).norm_squared().powi(2),
        )
    }

    fn collapse_down_to(&mut self, count: usize, least_cosine: f64) -> Result<()> {
        if self.mesh.count <= count {
            return Ok(());
        }
        let entry = |own: &Self, edge: [u32; 2]| {
            (Reverse(OrderedFloat(own.meeting(edge).1)), edge, edge.map(|v| own.versions[v as usize]))
        };
        let mut queue = BinaryHeap::from_iter(self.mesh.edges().map(|edge| entry(self, edge)));
        while self.mesh.count > count
            && let Some((_, edge @ [a, _], versions)) = queue.pop()
        {
            checkpoint()?;
            if versions == edge.map(|v| self.versions[v as usize]) && self.collapse(edge, least_cosine) {
                queue.extend(self.mesh.neighbours(a).into_iter().map(|other| entry(self, [a, other])));
            }
        }
        Ok(())
    }

    /// Merges an edge's second end into its first, unless that would change the topology or tilt a triangle too far.
    fn collapse(&mut self, edge @ [a, b]: [u32; 2], least_cosine: f64) -> bool {
        let (mesh, place) = (&self.mesh, self.meeting(edge).0);
        let (gone, near_a, near_b) = (mesh.cells_on(edge), mesh.neighbours(a), mesh.neighbours(b));
        let shared = Vec::from_iter(near_a.into_iter().filter(|v| near_b.contains(v)));
        let is_on_rim = |v: u32| self.is_on_rim[v as usize];
        let pinches = shared.len() != gone.len() || (is_on_rim(a) && is_on_rim(b) && gone.len() != 1);
        let flattens = |&v: &u32| mesh.around[v as usize].len() <= if is_on_rim(v) { 1 } else { 3 };
        let tilts = |(_, cell): (u32, [u32; 3])| {
            let before = unit(area_normal(&mesh.shape.corners(&cell)));
            let after = area_normal(&cell.map(|v| if edge.contains(&v) { place } else { mesh.point(v) }));
            !(cell.contains(&a) && cell.contains(&b))
                && before.dot(&unit(after)) < least_cosine * before.norm()
        };
        if pinches || shared.iter().any(flattens) || mesh.cells_at(a).chain(mesh.cells_at(b)).any(tilts) {
            return false;
        }
        let ([a, b], mesh) = (edge.map(|v| v as usize), &mut self.mesh);
        for (at, cell) in gone {
            cell.iter().for_each(|&v| mesh.around[v as usize].retain(|&other| other != at));
        }
        for at in std::mem::take(&mut mesh.around[b]) {
            let cell = &mut mesh.shape.cells[at as usize];
            *cell = cell.map(|v| if v == edge[1] { edge[0] } else { v });
            mesh.around[a].push(at);
        }
        (mesh.shape.points[a], mesh.count) = (place, mesh.count - 1);
        self.quadrics[a] = self.quadrics[a] + self.quadrics[b];
        self.is_on_rim[a] |= self.is_on_rim[b];
        self.versions[a] += 1;
        self.versions[b] += 1;
        true
    }
}

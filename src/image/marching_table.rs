//! The cells that marching squares and cubes put into a lattice cube, derived from one rule:
//! inside corners are always connected, across a face and across the cube.
//!
//! Bit `k` of a corner's number is its coordinate on axis `k`.

use std::sync::LazyLock;

use crate::geometry::{Vector, area_normal};

/// An edge of the cube: its lower corner, and the axis along which it runs.
pub(super) type Edge = (u8, u8);

/// For each set of inside corners, the vertices of its cells, `D` in a row.
pub(super) fn table<const D: usize>() -> &'static [Vec<Edge>] {
    static SQUARES: LazyLock<Vec<Vec<Edge>>> =
        LazyLock::new(|| (0..16).map(|inside| face_segments(inside, [0, 1, 3, 2]).concat()).collect());
    static CUBES: LazyLock<Vec<Vec<Edge>>> = LazyLock::new(|| (0..=255).map(cube_triangles).collect());
    if D == 2 { &SQUARES } else { &CUBES }
}

/// The segments on a face whose corners are given anticlockwise, with the inside on their left.
fn face_segments(inside: u8, corners: [u8; 4]) -> Vec<[Edge; 2]> {
    let is_inside = |k: usize| inside >> corners[k % 4] & 1 == 1;
    let edge = |k: usize| {
        let (a, b) = (corners[k % 4], corners[(k + 1) % 4]);
        (a & b, (a ^ b).trailing_zeros() as u8)
    };
    // Each segment cuts off one run of outside corners.
    let exits = (0..4).filter(|&k| is_inside(k) && !is_inside(k + 1));
    exits.filter_map(|k| (k + 1..k + 4).find(|&j| is_inside(j + 1)).map(|j| [edge(k), edge(j)])).collect()
}

fn cube_triangles(inside: u8) -> Vec<Edge> {
    let mut segments = Vec::new();
    for axis in 0..3 {
        let (w, u, v) = (1 << axis, 1 << ((axis + 1) % 3), 1 << ((axis + 2) % 3));
        segments.extend(face_segments(inside, [0, v, u | v, u]));
        segments.extend(face_segments(inside, [w, w | u, w | u | v, w | v]));
    }
    let mut rings = Vec::new();
    while let Some([end, start]) = segments.pop() {
        let mut ring = vec![start];
        let mut at = end;
        while let Some(next) = segments.iter().position(|segment| segment[1] == at) {
            ring.push(at);
            at = segments.swap_remove(next)[0];
        }
        rings.push(ring);
    }
    let opposite_corners = inside.count_ones() == 2 && inside == inside.reverse_bits();
    if opposite_corners {
        return [tube_side(&rings[0], &rings[1]), tube_side(&rings[1], &rings[0])].concat();
    }
    rings.iter().flat_map(|ring| fill(ring, inside).1).collect()
}

/// Half of the tube between two opposite corners: each side of `ring`, joined to a vertex of `other`.
fn tube_side(ring: &[Edge], other: &[Edge]) -> Vec<Edge> {
    let triangle = |k: usize| {
        let (a, b) = (ring[k], ring[(k + 1) % 3]);
        other.iter().filter(move |c| c.1 != a.1 && c.1 != b.1).flat_map(move |&c| [a, b, c])
    };
    (0..3).flat_map(triangle).collect()
}

fn midpoint((corner, axis): Edge) -> Vector<3> {
    Vector::from_fn(|k, _| if k == axis as usize { 0.5 } else { f64::from(corner >> k & 1) })
}

/// The triangulation of a ring that stays closest to the 0.5 level of the mask's interpolation,
/// and its cost.
fn fill(ring: &[Edge], inside: u8) -> (f64, Vec<Edge>) {
    let last = ring.len() - 1;
    let with_apex = |k: usize| {
        let triangle = [ring[0], ring[k], ring[last]];
        let corners = triangle.map(midpoint);
        // A diagonal within a face could be chosen by the neighbouring cube too.
        let in_face =
            |a: usize, b: usize| (0..3).any(|i| corners[a][i] == corners[b][i] && corners[a][i] != 0.5);
        if (k > 1 && in_face(0, 1)) || (k < last - 1 && in_face(1, 2)) {
            return (f64::INFINITY, Vec::new());
        }
        let centre = corners.iter().sum::<Vector<3>>() / 3.0;
        let share = |c: u8| {
            (0..3).map(|i| if c >> i & 1 == 1 { centre[i] } else { 1.0 - centre[i] }).product::<f64>()
        };
        let value: f64 = (0..8).filter(|c| inside >> c & 1 == 1).map(share).sum();
        let (before, after) = (fill(&ring[..=k], inside), fill(&ring[k..], inside));
        let cost = area_normal(&corners).norm() * (value - 0.5).abs() + before.0 + after.0;
        (cost, [&triangle[..], &before.1, &after.1].concat())
    };
    (1..last).map(with_apex).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}

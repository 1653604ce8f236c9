use std::ops::{Add, Mul};

use super::{Boundary, Vector, unit};

/// For each vertex of a boundary, the vertices that share an edge with it.
#[derive(Clone, Debug)]
pub(crate) struct Neighbours {
    starts: Vec<usize>,
    vertices: Vec<u32>,
}

impl Neighbours {
    pub fn new<const D: usize>(boundary: &Boundary<D>) -> Self {
        // Every edge is met once in each direction, but for those on a mesh's rim.
        let rim = if D == 2 { Vec::new() } else { boundary.rim_edges() };
        let edges = || {
            let own =
                boundary.cells.iter().flat_map(|cell| (0..D).map(|k| (cell[k] as usize, cell[(k + 1) % D])));
            own.chain(rim.iter().map(|&[from, to]| (to as usize, from)))
        };
        let mut starts = vec![0; boundary.points.len() + 1];
        edges().for_each(|(from, _)| starts[from] += 1);
        (1..starts.len()).for_each(|v| starts[v] += starts[v - 1]);
        let mut vertices = vec![0; boundary.cells.len() * D + rim.len()];
        for (from, to) in edges() {
            starts[from] -= 1;
            vertices[starts[from]] = to;
        }
        Self { starts, vertices }
    }

    #[inline(always)]
    pub fn of(&self, vertex: usize) -> impl ExactSizeIterator<Item = usize> {
        self.vertices[self.starts[vertex]..self.starts[vertex + 1]].iter().map(|&v| v as usize)
    }

    /// Vertex normals, smoothed so that they are alike on a rough training shape and on the model's smooth one.
    pub fn normals<const D: usize>(&self, shape: &Boundary<D>) -> Vec<Vector<D>> {
        const ROUNDS: usize = 2;
        self.smooth(shape.normals(), ROUNDS).into_iter().map(unit).collect()
    }

    /// Moves each value half way to its neighbours' mean, `rounds` times.
    pub fn smooth<T>(&self, values: Vec<T>, rounds: usize) -> Vec<T>
    where
        T: Copy + Add<Output = T> + Mul<f64, Output = T>,
    {
        (0..rounds).fold(values, |values, _| {
            let smoothed = |v: usize| {
                let share = 0.5 / self.of(v).len() as f64;
                self.of(v).fold(values[v] * 0.5, |sum, other| sum + values[other] * share)
            };
            (0..values.len()).map(smoothed).collect()
        })
    }
}

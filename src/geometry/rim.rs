//! The rims of an open boundary: where a mesh or a curve ends.

use super::{Boundary, Moments, Vector, area_normal};

/// An edge that only one triangle has, in the direction of its winding. The end of a curve is its vertex, twice.
pub(crate) type RimEdge = [u32; 2];

impl<const D: usize> Boundary<D> {
    /// Whether it is a surface with a rim, or a curve with ends, and so encloses nothing.
    pub fn is_open(&self) -> bool {
        // On a closed boundary each edge is run once each way, so any antisymmetric function of the edges sums to
        // zero. A hash of the places tells so in one pass, also where a seam has its vertices twice.
        let hashes = Vec::from_iter(self.points.iter().map(hash));
        let around = |cell: &[u32; D]| {
            let [a, b, c] = [0, 1, D - 1].map(|k| hashes.get(cell[k] as usize).copied().unwrap_or(0));
            let edge =
                |from: u64, to: u64| from.wrapping_mul(to >> 7).wrapping_sub(to.wrapping_mul(from >> 7));
            if D == 2 {
                a.wrapping_sub(b)
            } else {
                edge(a, b).wrapping_add(edge(b, c)).wrapping_add(edge(c, a))
            }
        };
        self.cells.iter().map(around).fold(0, u64::wrapping_add) != 0
    }

    /// The edges of all its rims.
    pub(crate) fn rim_edges(&self) -> Vec<RimEdge> {
        if !self.is_open() {
            return Vec::new();
        }
        let edges = |cell: &[u32; D]| std::array::from_fn::<_, D, _>(|k| [cell[k], cell[(k + D - 2) % D]]);
        let undirected = |&[a, b]: &RimEdge| [a.min(b), a.max(b)];
        let mut edges = Vec::from_iter(self.cells.iter().flat_map(edges));
        edges.sort_unstable_by_key(undirected);
        let shared = edges.chunk_by(|a, b| undirected(a) == undirected(b));
        shared.filter(|edge| edge.len() == 1).map(|edge| edge[0]).collect()
    }

    /// Whether each vertex is on a rim.
    pub(crate) fn rim_vertices(&self) -> Vec<bool> {
        let mut is_on_rim = vec![false; self.points.len()];
        self.rim_edges().iter().flatten().for_each(|&vertex| is_on_rim[vertex as usize] = true);
        is_on_rim
    }

    /// The edges of each connected rim.
    pub(crate) fn rims(&self) -> Vec<Vec<RimEdge>> {
        let mut edges = self.rim_edges();
        if edges.is_empty() {
            return Vec::new();
        }
        let roots = Boundary::<2>::new(vec![Vector::zeros(); self.points.len()], edges.clone()).roots();
        let root = |edge: &RimEdge| roots[edge[0] as usize];
        edges.sort_by_key(root);
        edges.chunk_by(|a, b| root(a) == root(b)).map(<[_]>::to_vec).collect()
    }

    /// How far its cells face away from its centre, from -1 to 1: a cap has nearly 1, and a saddle or a sheet 0.
    pub(crate) fn convexity(&self) -> f64 {
        let Moments { centre, radius, .. } = Moments::of(self);
        self.cone_from(&centre) * D as f64 / (self.area() * radius)
    }

    /// The signed area or volume of the cones from `apex` to the cells.
    pub(crate) fn cone_from(&self, apex: &Vector<D>) -> f64 {
        let cone = |cell| {
            let corners = self.corners(cell);
            area_normal(&corners).dot(&(corners[0] - apex))
        };
        self.cells.iter().map(cone).fold(0.0, |sum, part| sum + part) / D as f64
    }

    /// Drops the vertices that are in no cell, and counts them.
    pub(crate) fn drop_unused(&mut self) -> usize {
        let mut used = vec![false; self.points.len()];
        self.cells.iter().flatten().for_each(|&v| used[v as usize] = true);
        let (mut points, mut labels, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (vertex, &used) in used.iter().enumerate() {
            places.push(points.len() as u32);
            points.extend(used.then_some(self.points[vertex]));
            labels.extend(self.label(vertex).filter(|_| used));
        }
        self.cells.iter_mut().flatten().for_each(|v| *v = places[*v as usize]);
        (self.points, self.labels) = (points, labels);
        used.len() - self.points.len()
    }
}

fn hash<const D: usize>(point: &Vector<D>) -> u64 {
    /// 2⁶⁴ over the golden ratio, as in Fibonacci hashing.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    // Adding zero makes -0 and 0 the same bits.
    point.data.0[0].iter().fold(MULTIPLIER, |hash, x| {
        let product = u128::from(hash ^ (x + 0.0).to_bits()) * u128::from(MULTIPLIER);
        (product >> 64) as u64 ^ product as u64
    })
}

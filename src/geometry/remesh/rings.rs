use crate::geometry::{Boundary, Vector};

/// A closed triangle mesh that can be edited: each vertex lists its neighbours anticlockwise.
pub(super) struct Rings {
    pub points: Vec<Vector<3>>,
    /// Empty for a vertex that was removed.
    rings: Vec<Vec<usize>>,
}

impl Rings {
    /// `mesh` must be a closed manifold.
    pub fn new(mesh: &Boundary<3>) -> Self {
        let mut links = vec![Vec::with_capacity(8); mesh.points.len()];
        for cell in &mesh.cells {
            (0..3).for_each(|k| links[cell[k] as usize].push([1, 2].map(|i| cell[(k + i) % 3] as usize)));
        }
        let chain = |links: &Vec<[usize; 2]>| {
            let next = |at: &usize| links.iter().find(|link| link[0] == *at).map(|link| link[1]);
            std::iter::successors(links.first().map(|link| link[0]), next).take(links.len()).collect()
        };
        Self { points: mesh.points.clone(), rings: links.iter().map(chain).collect() }
    }

    pub fn to_boundary(&self) -> Boundary<3> {
        let mut numbers = vec![0; self.points.len()];
        self.vertices().zip(0..).for_each(|(v, number)| numbers[v] = number);
        let triangles =
            |a: usize| self.fan(a).filter(move |&[b, c]| a < b && a < c).map(move |[b, c]| [a, b, c]);
        let mut mesh = Boundary::landmarks(self.vertices().map(|v| self.points[v]).collect());
        mesh.cells = self.vertices().flat_map(triangles).map(|cell| cell.map(|v| numbers[v])).collect();
        mesh
    }

    pub fn vertices(&self) -> impl Iterator<Item = usize> {
        (0..self.points.len()).filter(|&v| !self.rings[v].is_empty())
    }

    pub fn edges(&self) -> Vec<[usize; 2]> {
        self.vertices()
            .flat_map(|a| self.rings[a].iter().filter(move |&&b| a < b).map(move |&b| [a, b]))
            .collect()
    }

    pub fn ring(&self, v: usize) -> &[usize] {
        &self.rings[v]
    }

    /// The other two corners of each triangle at `v`.
    pub fn fan(&self, v: usize) -> impl Iterator<Item = [usize; 2]> {
        let ring = &self.rings[v];
        ring.iter().zip(ring.iter().skip(1).chain(ring.first())).map(|(&b, &c)| [b, c])
    }

    /// The corners on the left and the right of the edge from `a` to `b`, if there is one.
    pub fn opposite(&self, a: usize, b: usize) -> Option<[usize; 2]> {
        let ring = &self.rings[a];
        let at = ring.iter().position(|&v| v == b)?;
        Some([ring[(at + 1) % ring.len()], ring[(at + ring.len() - 1) % ring.len()]])
    }

    /// Merges `b` into `a`, unless that would change the topology.
    pub fn collapse(&mut self, a: usize, b: usize) -> bool {
        let Some([c, d]) = self.opposite(a, b) else { return false };
        let shared = self.rings[a].iter().filter(|v| self.rings[b].contains(v)).count();
        if shared != 2 || self.rings[c].len() <= 3 || self.rings[d].len() <= 3 {
            return false;
        }
        let (start, at) = (self.position(b, d), self.position(a, b));
        let mut ring = std::mem::take(&mut self.rings[b]);
        ring.rotate_left(start);
        let inherited = &ring[1..ring.len() - 2];
        self.rings[a].splice(at..=at, inherited.iter().copied());
        inherited.iter().for_each(|&v| self.replace(v, b, a));
        [c, d].iter().for_each(|&corner| self.rings[corner].retain(|&v| v != b));
        true
    }

    /// Replaces the edge from `a` to `b` by the one between its two opposite vertices, unless they are joined already.
    pub fn flip(&mut self, a: usize, b: usize) {
        let Some([c, d]) = self.opposite(a, b).filter(|&[c, d]| !self.rings[c].contains(&d)) else { return };
        self.rings[a].retain(|&v| v != b);
        self.rings[b].retain(|&v| v != a);
        self.insert_after(c, a, d);
        self.insert_after(d, b, c);
    }

    /// Adds a vertex in the middle of the edge from `a` to `b`.
    pub fn split(&mut self, a: usize, b: usize) {
        let Some([c, d]) = self.opposite(a, b) else { return };
        let middle = self.points.len();
        self.points.push(0.5 * (self.points[a] + self.points[b]));
        self.rings.push(vec![a, d, b, c]);
        self.replace(a, b, middle);
        self.replace(b, a, middle);
        self.insert_after(c, a, middle);
        self.insert_after(d, b, middle);
    }

    fn position(&self, v: usize, neighbour: usize) -> usize {
        self.rings[v].iter().position(|&other| other == neighbour).expect("neighbours list each other")
    }

    fn replace(&mut self, v: usize, old: usize, new: usize) {
        let at = self.position(v, old);
        self.rings[v][at] = new;
    }

    fn insert_after(&mut self, v: usize, before: usize, new: usize) {
        let at = self.position(v, before);
        self.rings[v].insert(at + 1, new);
    }
}

use super::{Pose, Vector, area_normal, unit};

/// A shape: closed polygons in the plane, a closed triangle mesh in space, or bare landmarks.
///
/// Cells face outwards. In 2D the inside is on the left of a segment (x right, y up), and in 3D a
/// triangle runs anticlockwise when seen from outside. Bare landmarks have no cells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Boundary<const D: usize> {
    /// The vertices.
    pub points: Vec<Vector<D>>,
    /// The segments or triangles, as indices into `points`.
    pub cells: Vec<[u32; D]>,
}

impl Boundary<2> {
    /// The closed polygon through `points`, which keep their order and may run either way round.
    pub fn outline(points: Vec<Vector<2>>) -> Self {
        let count = points.len() as u32;
        let mut outline = Self { points, cells: (0..count).map(|i| [i, (i + 1) % count]).collect() };
        if outline.size() < 0.0 {
            outline.flip();
        }
        outline
    }
}

impl<const D: usize> Boundary<D> {
    /// Points with no boundary between them.
    pub fn landmarks(points: Vec<Vector<D>>) -> Self {
        Self { points, cells: Vec::new() }
    }

    /// Whether these are landmarks with no boundary between them.
    pub fn is_bare(&self) -> bool {
        self.cells.is_empty()
    }

    /// The same cells on other points.
    pub fn with_points(&self, points: Vec<Vector<D>>) -> Self {
        Self { points, cells: self.cells.clone() }
    }

    /// The positions of a cell's vertices.
    #[inline(always)]
    pub fn corners(&self, cell: &[u32; D]) -> [Vector<D>; D] {
        std::array::from_fn(|k| self.points[cell[k] as usize])
    }

    /// The enclosed area or volume. It is negative if the cells face inwards, and zero for landmarks.
    pub fn size(&self) -> f64 {
        // Measured from a vertex, since a far origin would cost precision.
        let cone = |cell| {
            let corners = self.corners(cell);
            area_normal(&corners).dot(&(corners[0] - self.points[0]))
        };
        self.cells.iter().map(cone).fold(0.0, |sum, part| sum + part) / D as f64
    }

    /// The perimeter or surface area.
    pub fn area(&self) -> f64 {
        self.cells.iter().map(|cell| area_normal(&self.corners(cell)).norm()).sum()
    }

    /// The lowest and the highest corner of the box around the points.
    pub fn bounds(&self) -> [Vector<D>; 2] {
        let empty = [Vector::repeat(f64::INFINITY), Vector::repeat(f64::NEG_INFINITY)];
        self.points.iter().fold(empty, |[low, high], p| [low.inf(p), high.sup(p)])
    }

    /// The outward unit normal at each vertex.
    pub fn normals(&self) -> Vec<Vector<D>> {
        let mut sums = vec![Vector::zeros(); self.points.len()];
        for cell in &self.cells {
            let normal = area_normal(&self.corners(cell));
            cell.iter().for_each(|&v| sums[v as usize] += normal);
        }
        sums.into_iter().map(unit).collect()
    }

    /// Turns every cell to face the other way.
    pub fn flip(&mut self) {
        self.cells.iter_mut().for_each(|cell| cell.swap(0, 1));
    }

    /// The shape under `pose`. It still faces outwards after a reflection.
    pub fn transformed(&self, pose: &Pose<D>) -> Self {
        let mut moved = self.with_points(pose.apply_all(&self.points));
        if pose.determinant() < 0.0 {
            moved.flip();
        }
        moved
    }

    /// The same shape under another name for its dimension, for code that exists in only one.
    pub(super) fn resized<const E: usize>(&self) -> Boundary<E> {
        let cells = self.cells.iter().map(|cell| std::array::from_fn(|k| cell[k])).collect();
        Boundary { points: self.points.iter().map(super::resize).collect(), cells }
    }

    /// Whether the cells form closed, consistently facing manifolds that use every vertex.
    pub fn is_closed_manifold(&self) -> bool {
        // Around each vertex, the cells must chain into exactly one ring.
        let mut rings = vec![Vec::new(); self.points.len()];
        for cell in &self.cells {
            for k in 0..D {
                let link =
                    if D == 2 { (k as u32, 1 - k as u32) } else { (cell[(k + 1) % D], cell[(k + 2) % D]) };
                rings[cell[k] as usize].push(link);
            }
        }
        rings.iter().all(|ring| {
            let Some(&(start, _)) = ring.first() else { return false };
            let next = |at: &u32| ring.iter().find(|link| link.0 == *at).map(|link| link.1);
            let mut walk = std::iter::successors(next(&start), next).take(ring.len());
            ring.len() >= D && walk.position(|at| at == start) == Some(ring.len() - 1)
        })
    }

    /// The connected pieces, each with its vertices in their old order. Unused vertices are dropped.
    pub fn pieces(&self) -> Vec<Self> {
        fn root(parents: &mut [u32], mut v: u32) -> usize {
            while parents[v as usize] != v {
                parents[v as usize] = parents[parents[v as usize] as usize];
                v = parents[v as usize];
            }
            v as usize
        }
        let mut parents: Vec<u32> = (0..self.points.len() as u32).collect();
        for cell in &self.cells {
            for &v in &cell[1..] {
                let (a, b) = (root(&mut parents, cell[0]), root(&mut parents, v));
                parents[a.max(b)] = a.min(b) as u32;
            }
        }
        let mut pieces: Vec<Self> = Vec::new();
        // For each vertex, its piece and its index there. A root comes before the rest of its piece.
        let mut places: Vec<(usize, u32)> = Vec::with_capacity(self.points.len());
        for (v, point) in self.points.iter().enumerate() {
            let first = root(&mut parents, v as u32);
            if first == v {
                pieces.push(Self::default());
            }
            let piece = if first == v { pieces.len() - 1 } else { places[first].0 };
            places.push((piece, pieces[piece].points.len() as u32));
            pieces[piece].points.push(*point);
        }
        for cell in &self.cells {
            pieces[places[cell[0] as usize].0].cells.push(cell.map(|v| places[v as usize].1));
        }
        pieces.retain(|piece| !piece.is_bare());
        pieces
    }

    /// Several pieces as one shape.
    pub fn join(pieces: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        for piece in pieces {
            let offset = whole.points.len() as u32;
            whole.cells.extend(piece.cells.iter().map(|cell| cell.map(|v| v + offset)));
            whole.points.extend(piece.points);
        }
        whole
    }
}

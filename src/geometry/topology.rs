//! The topology of a boundary: its pieces, its parts and its handles.

use super::Boundary;

impl<const D: usize> Boundary<D> {
    /// The label of a vertex's part, if the shape has parts.
    #[inline(always)]
    pub fn label(&self, vertex: usize) -> Option<i64> {
        self.labels.get(vertex).copied()
    }

    /// The labels of the parts, in rising order; none for a shape of one part.
    pub fn part_labels(&self) -> Vec<i64> {
        let mut labels: Vec<i64> = self.labels.chunk_by(i64::eq).map(|run| run[0]).collect();
        labels.sort_unstable();
        labels.dedup();
        labels
    }

    /// The parts, in the order of their labels. A shape without labels is its own one part.
    #[inline(never)]
    pub fn parts(&self) -> Vec<Self> {
        if self.labels.is_empty() {
            return vec![self.with_points(self.points.clone())];
        }
        let mut pieces = self.pieces();
        pieces.sort_by_key(|piece| piece.label(0));
        pieces
            .chunk_by_mut(|a, b| a.label(0) == b.label(0))
            .map(|own| Self::join(own.iter_mut().map(std::mem::take)))
            .collect()
    }

    /// The same shape without the parts that have these `labels`. The other points keep their order.
    pub fn without_parts(&self, labels: &[i64]) -> Self {
        let is_kept = |vertex: usize| self.label(vertex).is_none_or(|own| !labels.contains(&own));
        let kept = Vec::from_iter((0..self.points.len()).filter(|&vertex| is_kept(vertex)));
        let cells = self.cells.iter().filter(|cell| is_kept(cell[0] as usize));
        Self {
            points: kept.iter().map(|&vertex| self.points[vertex]).collect(),
            cells: cells
                .map(|cell| cell.map(|old| kept.partition_point(|&own| own < old as usize) as u32))
                .collect(),
            labels: kept.iter().filter_map(|&vertex| self.label(vertex)).collect(),
            anchors: self.anchors.clone(),
        }
    }

    /// The same shape as one part with this label, or with none.
    pub fn labelled(self, label: Option<i64>) -> Self {
        Self { labels: label.map_or_else(Vec::new, |label| vec![label; self.points.len()]), ..self }
    }

    /// The number of holes that go right through a mesh (its genus); zero in the plane.
    pub fn handles(&self) -> usize {
        if D == 2 {
            return 0;
        }
        let rims = self.rims();
        let edges_less_cells = (self.cells.len() + rims.iter().map(Vec::len).sum::<usize>()) / 2;
        (2 * self.piece_count() + edges_less_cells).saturating_sub(self.points.len() + rims.len()) / 2
    }

    /// Whether the cells form closed, consistently facing manifolds that use every vertex.
    #[inline(never)]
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

    /// For each vertex, the first vertex of its connected component, by union-find.
    pub(super) fn roots(&self) -> Vec<u32> {
        fn root(parents: &mut [u32], mut v: u32) -> u32 {
            while parents[v as usize] != v {
                parents[v as usize] = parents[parents[v as usize] as usize];
                v = parents[v as usize];
            }
            v
        }
        let mut parents: Vec<u32> = (0..self.points.len() as u32).collect();
        for cell in &self.cells {
            let roots = cell.map(|v| root(&mut parents, v));
            let first = roots.into_iter().fold(u32::MAX, u32::min);
            roots.into_iter().for_each(|root| parents[root as usize] = first);
        }
        // A parent comes before its children.
        (0..parents.len()).for_each(|v| parents[v] = parents[parents[v] as usize]);
        parents
    }

    /// The number of its [`pieces`](Self::pieces).
    pub(crate) fn piece_count(&self) -> usize {
        let (roots, mut is_used) = (self.roots(), vec![false; self.points.len()]);
        self.cells.iter().for_each(|cell| is_used[roots[cell[0] as usize] as usize] = true);
        is_used.into_iter().filter(|&is_used| is_used).count()
    }

    /// The connected pieces, each with its vertices in their old order. Unused vertices are dropped.
    pub fn pieces(&self) -> Vec<Self> {
        let roots = self.roots();
        if !self.is_bare() && roots.iter().all(|&root| root == 0) {
            return vec![self.with_points(self.points.clone())];
        }
        let mut pieces: Vec<Self> = Vec::new();
        // For each vertex, its piece and its index there. A root comes before the rest of its piece.
        let mut places: Vec<(usize, u32)> = Vec::with_capacity(self.points.len());
        for (v, point) in self.points.iter().enumerate() {
            let first = roots[v] as usize;
            if first == v {
                pieces.push(Self::default());
            }
            let piece = if first == v { pieces.len() - 1 } else { places[first].0 };
            places.push((piece, pieces[piece].points.len() as u32));
            pieces[piece].points.push(*point);
            pieces[piece].labels.extend(self.label(v));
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
            whole.labels.extend(piece.labels);
        }
        whole
    }
}

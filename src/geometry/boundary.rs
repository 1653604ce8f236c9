use super::{Pose, Vector, area_normal, centroid, gather, subdivide, unit};

/// A shape: polygons or curves in the plane, a triangle mesh in space, or bare landmarks.
///
/// Cells face outwards. In 2D the inside is on the left of a segment (x right, y up), and in 3D a
/// triangle runs anticlockwise when seen from outside. An [open](Self::is_open) boundary may face either
/// way, and bare landmarks have no cells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Boundary<const D: usize> {
    /// The vertices.
    pub points: Vec<Vector<D>>,
    /// The segments or triangles, as indices into `points`.
    pub cells: Vec<[u32; D]>,
    /// For a shape of several parts, the label of each vertex's part; otherwise empty. Each part is closed
    /// by itself, so parts that touch each have their own cells there.
    pub labels: Vec<i64>,
    /// A few corresponding points beside the boundary, if it has any. They guide alignment and warps.
    pub anchors: Vec<Vector<D>>,
}

impl Boundary<2> {
    /// The closed polygon through `points`, which keep their order and may run either way round.
    pub fn outline(points: Vec<Vector<2>>) -> Self {
        let count = points.len() as u32;
        let mut outline = Self::new(points, (0..count).map(|i| [i, (i + 1) % count]).collect());
        if outline.size() < 0.0 {
            outline.flip();
        }
        outline
    }

    /// The open curve through `points`, which keep their order.
    pub fn curve(points: Vec<Vector<2>>) -> Self {
        let cells = (1..points.len() as u32).map(|i| [i - 1, i]).collect();
        let mut curve = Self::new(points, cells);
        if !curve.is_bare() && curve.convexity() < 0.0 {
            curve.flip();
        }
        curve
    }
}

impl<const D: usize> Boundary<D> {
    /// A shape of one part, with no anchors.
    pub fn new(points: Vec<Vector<D>>, cells: Vec<[u32; D]>) -> Self {
        Self { points, cells, ..Self::default() }
    }

    /// Points with no boundary between them.
    pub fn landmarks(points: Vec<Vector<D>>) -> Self {
        Self::new(points, Vec::new())
    }

    /// Whether these are landmarks with no boundary between them.
    pub fn is_bare(&self) -> bool {
        self.cells.is_empty()
    }

    /// The same cells and parts on other points, without the anchors.
    pub fn with_points(&self, points: Vec<Vector<D>>) -> Self {
        Self { points, cells: self.cells.clone(), labels: self.labels.clone(), anchors: Vec::new() }
    }

    /// The positions of a cell's vertices.
    #[inline(always)]
    pub fn corners(&self, cell: &[u32; D]) -> [Vector<D>; D] {
        gather(&self.points, cell)
    }

    /// The enclosed area or volume. It is negative if the cells face inwards, and zero for landmarks. An open
    /// boundary encloses nothing, so its size is its own length or area.
    pub fn size(&self) -> f64 {
        if self.is_open() { self.area() } else { self.enclosed() }
    }

    /// The power of length that its [`size`](Self::size) is in.
    pub fn size_dimension(&self) -> usize {
        D - usize::from(self.is_open())
    }

    /// Its size in the measure of `like`, so that an open and a closed shape can stand in one set.
    pub(crate) fn size_as(&self, like: &Self) -> f64 {
        match (like.is_open(), self.is_open()) {
            (true, _) => self.area(),
            (false, true) => self.cone_from(&centroid(&self.points)).abs(),
            (false, false) => self.enclosed(),
        }
    }

    /// The size of a boundary that is known to be closed.
    pub(crate) fn enclosed(&self) -> f64 {
        // Measured from a vertex, since a far origin would cost precision.
        self.points.first().map_or(0.0, |apex| self.cone_from(apex))
    }

    /// The perimeter or surface area.
    pub fn area(&self) -> f64 {
        self.cells.iter().map(|cell| area_normal(&self.corners(cell)).norm()).sum()
    }

    /// The mean thickness: exact for a thin sheet or strip, and the radius for a tube or a disc.
    pub(crate) fn thickness(&self) -> f64 {
        2.0 * self.enclosed() / self.area()
    }

    /// The lowest and the highest corner of the box around the points.
    pub fn bounds(&self) -> [Vector<D>; 2] {
        let (mut low, mut high) = ([f64::INFINITY; D], [f64::NEG_INFINITY; D]);
        for point in &self.points {
            for (k, &x) in point.data.0[0].iter().enumerate() {
                (low[k], high[k]) =
                    (if x < low[k] { x } else { low[k] }, if x > high[k] { x } else { high[k] });
            }
        }
        [low.into(), high.into()]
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

    /// How far each point is from its place in `moved`: outwards along its normal, or for bare landmarks in
    /// any direction.
    pub fn displacements(&self, moved: &[Vector<D>]) -> Vec<f64> {
        let moves = moved.iter().zip(&self.points).map(|(to, from)| to - from);
        let along =
            |(way, normal): (Vector<D>, _)| if self.is_bare() { way.norm() } else { way.dot(&normal) };
        moves.zip(self.normals()).map(along).collect()
    }

    /// How many cells face against the same cell of `reference`.
    pub fn folded_cells(&self, reference: &Self) -> usize {
        let folded = |cell: &&[u32; D]| {
            area_normal(&reference.corners(cell)).dot(&area_normal(&self.corners(cell))) < 0.0
        };
        self.cells.iter().filter(folded).count()
    }

    /// How unevenly its cells are stretched from the same cells of `reference`: the standard deviation of the
    /// logarithm of their edges' ratios. Pose and size do not change it.
    pub(crate) fn distortion(&self, reference: &Self) -> f64 {
        let length = |shape: &Self, cell: &[u32; D]| {
            (shape.points[cell[0] as usize] - shape.points[cell[1] as usize]).norm()
        };
        let strains = self.cells.iter().map(|cell| (length(self, cell) / length(reference, cell)).ln());
        let strains = Vec::from_iter(strains.filter(|strain| strain.is_finite()));
        let count = strains.len().max(1) as f64;
        let mean = strains.iter().sum::<f64>() / count;
        (strains.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / count).sqrt()
    }

    /// Turns every cell to face the other way.
    pub fn flip(&mut self) {
        self.cells.iter_mut().for_each(|cell| cell.swap(0, 1));
    }

    /// The shape under `pose`. It still faces outwards after a reflection.
    pub fn transformed(&self, pose: &Pose<D>) -> Self {
        let mut moved = self.with_points(pose.apply_all(&self.points));
        moved.anchors = pose.apply_all(&self.anchors);
        if pose.determinant() < 0.0 {
            moved.flip();
        }
        moved
    }

    /// The same shape with its dimension spelled `E`, which must equal `D`, for code that is only 2D or only 3D.
    pub(crate) fn resized<const E: usize>(&self) -> Boundary<E> {
        let cells = self.cells.iter().map(|cell| std::array::from_fn(|k| cell[k])).collect();
        Boundary::new(self.points.iter().map(super::resize).collect(), cells)
    }

    /// The same shape with each edge cut into `cuts`. The cells share no vertices.
    pub(crate) fn subdivided(&self, cuts: usize) -> Self {
        let mut fine = Self { anchors: self.anchors.clone(), ..Self::default() };
        for cell in &self.cells {
            subdivide(&self.corners(cell), cuts, |corners| {
                fine.cells.push(std::array::from_fn(|k| (fine.points.len() + k) as u32));
                fine.points.extend(corners);
                fine.labels
                    .extend(self.label(cell[0] as usize).map(|label| [label; D]).into_iter().flatten());
            });
        }
        fine
    }
}

use std::sync::OnceLock;

use super::tree::{Found, Tree};
use super::{Boundary, GOLDEN, Vector, mix};

/// A boundary with a bounding volume hierarchy over its cells, for closest-point and ray queries.
#[derive(Clone)]
pub struct Bvh<const D: usize> {
    boundary: Boundary<D>,
    index: Index<D>,
    /// The cumulative areas of the cells in the tree's order, from zero to the total. Computed on first use.
    areas: OnceLock<Vec<f64>>,
}

#[derive(Clone)]
enum Index<const D: usize> {
    Double(Tree<f64, D>),
    Single(Tree<f32, D>),
}

/// Does the same with a tree of either precision.
macro_rules! either {
    ($index:expr, $tree:ident => $work:expr) => {
        match $index {
            Index::Double($tree) => $work,
            Index::Single($tree) => $work,
        }
    };
}

/// A point on the boundary of a [`Bvh`].
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint<const D: usize> {
    /// The vertices of its cell.
    pub cell: [u32; D],
    /// Its barycentric coordinates in that cell.
    pub barycentric: [f64; D],
    /// Its position.
    pub point: Vector<D>,
    /// Its cell's outward unit normal.
    pub normal: Vector<D>,
    /// Speeds up the next query near here.
    pub hint: Hint,
}

/// Where a closest-point query starts looking. It changes the time taken, never the distance found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hint(usize);

/// Which cells a query may find.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter<const D: usize> {
    /// A unit vector that the cell's normal is compared with. This keeps the two sides of a thin part apart.
    pub facing: Vector<D>,
    /// The least cosine between the two.
    pub least_cosine: f64,
    /// The part that the cell must belong to.
    pub label: Option<i64>,
}

impl<const D: usize> Filter<D> {
    /// Any cell of one part, or any at all.
    pub fn part(label: Option<i64>) -> Self {
        Self { facing: Vector::zeros(), least_cosine: -1.0, label }
    }
}

impl<const D: usize> Bvh<D> {
    /// Indexes the cells of `boundary`.
    pub fn new(boundary: Boundary<D>) -> Self {
        Self { index: Index::Double(Tree::new(&boundary)), boundary, areas: OnceLock::new() }
    }

    /// The same in single precision, for fitting. A point may be off by a thousandth of its cell.
    pub(crate) fn single_precision(boundary: Boundary<D>) -> Self {
        Self { index: Index::Single(Tree::new(&boundary)), boundary, areas: OnceLock::new() }
    }

    /// Another boundary, in the same precision as this.
    pub(crate) fn with_same_precision(&self, boundary: Boundary<D>) -> Self {
        if let Index::Single(_) = self.index { Self::single_precision(boundary) } else { Self::new(boundary) }
    }

    /// The boundary that was indexed.
    pub fn boundary(&self) -> &Boundary<D> {
        &self.boundary
    }

    /// Moves the vertices, at a fraction of the cost of indexing anew.
    pub fn move_to(&mut self, points: &[Vector<D>]) {
        self.boundary.points.copy_from_slice(points);
        self.refit();
    }

    /// The perimeter or surface area.
    pub fn area(&self) -> f64 {
        self.areas()[self.boundary.cells.len()]
    }

    /// Replaces the boundary by another with the same cells.
    pub(crate) fn replace(&mut self, boundary: Boundary<D>) {
        self.boundary = boundary;
        self.refit();
    }

    /// Moves the vertices and the anchors by a map that does not reflect.
    pub(crate) fn map_points(&mut self, map: impl Fn(&Vector<D>) -> Vector<D>) {
        self.boundary
            .points
            .iter_mut()
            .chain(&mut self.boundary.anchors)
            .for_each(|point| *point = map(point));
        self.refit();
    }

    /// The closest point to `point`.
    ///
    /// # Panics
    /// If the boundary has no cells.
    pub fn nearest(&self, point: &Vector<D>, hint: Hint) -> SurfacePoint<D> {
        self.nearest_where(point, &Filter::part(None), hint)
    }

    /// The closest point to `point` among the cells that pass `filter`; any point if none does.
    ///
    /// # Panics
    /// If the boundary has no cells.
    #[inline]
    pub(crate) fn nearest_where(&self, point: &Vector<D>, filter: &Filter<D>, hint: Hint) -> SurfacePoint<D> {
        self.place(either!(&self.index, tree => tree.nearest(point, filter, hint.0)).unwrap_or_default())
    }

    /// The signed distance along the unit vector `direction` to the nearest crossing, ahead or behind and
    /// within `reach`, with a cell that faces the same way and is of the part `label`.
    /// A ray never slips between cells.
    pub fn cast(
        &self,
        origin: &Vector<D>,
        direction: &Vector<D>,
        reach: f64,
        label: Option<i64>,
    ) -> Option<f64> {
        let found = either!(&self.index, tree => tree.cast([origin, direction], reach, label))?;
        Some((self.place(found).point - origin).dot(direction))
    }

    /// `count` points that each stand for an equal share of the area, spread evenly whatever the
    /// sizes of the cells. Consecutive points are close together.
    pub fn samples(&self, count: usize) -> Vec<SurfacePoint<D>> {
        let (areas, share) = (self.areas(), self.area() / count as f64);
        let (mut slot, mut width) = (0, 1.0 - GOLDEN);
        let place = |sample: usize| {
            let before = (sample as f64 + 0.5) * share;
            slot += areas[slot + 1..].iter().take_while(|&&end| end <= before).count();
            width += GOLDEN - f64::from(width + GOLDEN >= 1.0);
            let depth = (before - areas[slot]) / (areas.get(slot + 1)? - areas[slot]);
            let along = if D == 2 { [depth, 0.0] } else { [1.0 - width, width].map(|w| w * depth.sqrt()) };
            Some(self.place(Found { slot, along }))
        };
        let mut places = Vec::with_capacity(count);
        places.extend((0..count).map_while(place));
        places
    }

    /// The cells' indices, in an order in which neighbours mostly follow each other.
    pub(crate) fn order(&self) -> &[u32] {
        either!(&self.index, tree => &tree.order)
    }

    /// The distance from `point` to the one cell that `hint` came from.
    pub(super) fn distance_to_cell(&self, point: &Vector<D>, hint: Hint) -> f64 {
        either!(&self.index, tree => tree.distance(point, hint.0))
    }

    fn areas(&self) -> &[f64] {
        self.areas.get_or_init(|| either!(&self.index, tree => tree.summed_areas()))
    }

    fn refit(&mut self) {
        self.areas.take();
        either!(&mut self.index, tree => tree.refit(&self.boundary));
    }

    #[inline(always)]
    fn place(&self, Found { slot, along: [u, v] }: Found) -> SurfacePoint<D> {
        let (cell, normal) = either!(&self.index, tree => (tree.cells[slot], tree.normal(slot)));
        let barycentric = std::array::from_fn(|k| [1.0 - u - v, u, v][k]);
        let point = mix(&self.boundary.corners(&cell), &barycentric);
        SurfacePoint { cell, barycentric, point, normal, hint: Hint(slot) }
    }
}

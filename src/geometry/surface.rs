use super::tree::{Found, Tree};
use super::{Boundary, Vector, mix};
use crate::checkpoint;

/// A boundary that answers closest-point and ray queries.
#[derive(Clone)]
pub struct Surface<const D: usize> {
    boundary: Boundary<D>,
    tree: Tree<D>,
}

/// A place on a [`Surface`].
#[derive(Clone, Copy, Debug)]
pub struct Place<const D: usize> {
    /// The vertices of its cell.
    pub cell: [u32; D],
    /// The share of each of those vertices.
    pub weights: [f64; D],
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
pub struct Filter<const D: usize> {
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

impl<const D: usize> Surface<D> {
    /// Indexes the cells of `boundary`.
    pub fn new(boundary: Boundary<D>) -> Self {
        checkpoint();
        Self { tree: Tree::new(&boundary), boundary }
    }

    /// The boundary that was indexed.
    pub fn boundary(&self) -> &Boundary<D> {
        &self.boundary
    }

    /// Moves the vertices, at a fraction of the cost of indexing anew.
    pub fn move_to(&mut self, points: &[Vector<D>]) {
        self.boundary.points.copy_from_slice(points);
        self.tree.refit(&self.boundary);
    }

    /// The perimeter or surface area.
    pub fn area(&self) -> f64 {
        self.tree.areas().sum()
    }

    /// Takes on another boundary with the same cells.
    pub(crate) fn replace(&mut self, boundary: Boundary<D>) {
        self.boundary = boundary;
        self.tree.refit(&self.boundary);
    }

    /// Moves the vertices and the anchors by a map that does not reflect.
    pub fn map_points(&mut self, map: impl Fn(&Vector<D>) -> Vector<D>) {
        self.boundary
            .points
            .iter_mut()
            .chain(&mut self.boundary.anchors)
            .for_each(|point| *point = map(point));
        self.tree.refit(&self.boundary);
    }

    /// The closest place to `point`.
    ///
    /// # Panics
    /// If the boundary has no cells.
    pub fn nearest(&self, point: &Vector<D>, hint: Hint) -> Place<D> {
        self.nearest_where(point, &Filter::part(None), hint)
    }

    /// The closest place to `point` among the cells that pass `filter`; any place if none does.
    ///
    /// # Panics
    /// If the boundary has no cells.
    #[inline]
    pub fn nearest_where(&self, point: &Vector<D>, filter: &Filter<D>, hint: Hint) -> Place<D> {
        let found = self.tree.nearest(point, filter, hint.0);
        self.place(found.unwrap_or(Found { slot: 0, along: [0.0; 2], cost: 0.0 }))
    }

    /// How far along the unit vector `direction`, or back if negative, lies the nearest crossing within
    /// `reach` whose cell faces the same way and is of the part `label`. A ray never slips between cells.
    pub fn cast(
        &self,
        origin: &Vector<D>,
        direction: &Vector<D>,
        reach: f64,
        label: Option<i64>,
    ) -> Option<f64> {
        let found = self.tree.cast(origin, direction, reach, label)?;
        Some((self.place(found).point - origin).dot(direction))
    }

    /// `count` places that each stand for an equal share of the area, spread evenly whatever the
    /// sizes of the cells. Places that follow each other are close.
    pub fn samples(&self, count: usize) -> Vec<Place<D>> {
        // The golden ratio's multiples fill a triangle's width most evenly.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let share = self.area() / count as f64;
        let (mut places, mut next) = (Vec::with_capacity(count), 0.5 * share);
        for (slot, area) in self.tree.areas().enumerate() {
            while next < area && places.len() < count {
                let (depth, width) = (next / area, (places.len() as f64 * GOLDEN).fract());
                let along =
                    if D == 2 { [depth, 0.0] } else { [1.0 - width, width].map(|w| w * depth.sqrt()) };
                places.push(self.place(Found { slot, along, cost: 0.0 }));
                next += share;
            }
            next -= area;
        }
        places
    }

    /// The cells, in an order in which neighbours mostly follow each other.
    pub(crate) fn cells_in_order(&self) -> impl Iterator<Item = &[u32; D]> {
        self.tree.order.iter().map(|&cell| &self.boundary.cells[cell as usize])
    }

    /// The distance from `point` to the one cell that `hint` came from.
    pub(super) fn distance_to_cell(&self, point: &Vector<D>, hint: Hint) -> f64 {
        self.tree.distance_squared(point, hint.0).sqrt()
    }

    #[inline(always)]
    fn place(&self, Found { slot, along: [u, v], .. }: Found) -> Place<D> {
        let cell = self.boundary.cells[self.tree.order[slot] as usize];
        let weights = std::array::from_fn(|k| [1.0 - u - v, u, v][k]);
        let point = mix(&self.boundary.corners(&cell), &weights);
        Place { cell, weights, point, normal: self.tree.normal(slot), hint: Hint(slot) }
    }
}

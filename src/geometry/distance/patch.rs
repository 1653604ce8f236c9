use crate::geometry::{Bvh, Hint, Vector, centroid};

/// A piece of a cell, and how far its centre is from the other boundary.
#[derive(Clone, Copy)]
pub(super) struct Patch<const D: usize> {
    pub corners: [Vector<D>; D],
    pub distance: f64,
    pub nearest: Hint,
}

impl<const D: usize> Patch<D> {
    pub fn new(corners: [Vector<D>; D], to: &Bvh<D>, hint: Hint) -> Self {
        let centre = centroid(&corners);
        let nearest = to.nearest(&centre, hint);
        Self { corners, distance: (nearest.point - centre).norm(), nearest: nearest.hint }
    }

    /// Whether the patch is large enough for any of it to lie beyond `distance`.
    pub fn may_exceed(&self, distance: f64) -> bool {
        let centre = centroid(&self.corners);
        let room = distance - self.distance;
        room < 0.0 || self.corners.iter().any(|corner| (corner - centre).norm_squared() > room * room)
    }

    /// Whether what is known of this patch shows, with no search, that a cell nearby lies within `distance`.
    pub fn rules_out(&self, corners: [Vector<D>; D], to: &Bvh<D>, distance: f64) -> bool {
        let within = |reach: f64| !Self { corners, distance: reach, ..*self }.may_exceed(distance);
        let centre = centroid(&corners);
        within(self.distance + (centre - centroid(&self.corners)).norm())
            || within(to.distance_to_cell(&centre, self.nearest))
    }

    /// How far its corners are from one cell. That distance is convex, so over the patch it peaks at one of them.
    pub fn corner_distances(&self, to: &Bvh<D>, cell: Hint) -> [f64; D] {
        self.corners.each_ref().map(|corner| to.distance_to_cell(corner, cell))
    }
}

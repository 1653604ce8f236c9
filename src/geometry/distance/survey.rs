//! One boundary in patches, measured against another.

use crate::geometry::{
    Boundary, Hint, Surface, Vector, area_normal, centroid, longest_edge, side_of, subdivide,
};

/// The fewest cells that are drawn from a fine mesh.
const FEWEST_DRAWN: f64 = 4000.0;
/// The standard error that drawing may add to the mean, as a share of it.
const DRAWING_ERROR: f64 = 0.003;

/// A piece of a cell, and how far its centre is from the other boundary.
#[derive(Clone, Copy)]
pub(super) struct Patch<const D: usize> {
    pub corners: [Vector<D>; D],
    distance: f64,
    pub nearest: Hint,
}

impl<const D: usize> Patch<D> {
    pub fn new(corners: [Vector<D>; D], to: &Surface<D>, hint: Hint) -> Self {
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
    fn rules_out(&self, corners: [Vector<D>; D], to: &Surface<D>, distance: f64) -> bool {
        let within = |reach: f64| !Self { corners, distance: reach, ..*self }.may_exceed(distance);
        let centre = centroid(&corners);
        within(self.distance + (centre - centroid(&self.corners)).norm())
            || within(to.distance_to_cell(&centre, self.nearest))
    }

    /// How far its corners are from one cell. That distance is convex, so over the patch it peaks at one of them.
    pub fn corner_distances(&self, to: &Surface<D>, cell: Hint) -> [f64; D] {
        self.corners.each_ref().map(|corner| to.distance_to_cell(corner, cell))
    }
}

pub(super) struct Survey<'a, const D: usize> {
    pub to: &'a Surface<D>,
    /// Distances, each with the area that it stands for.
    pub weighted: Vec<(f64, f64)>,
    /// The patches that may hold the largest distance.
    pub patches: Vec<Patch<D>>,
    /// The size that patches were cut to.
    pub side: f64,
}

impl<'a, const D: usize> Survey<'a, D> {
    #[inline(never)]
    pub fn new(from: &Surface<D>, to: &'a Surface<D>) -> Self {
        // At these densities the mean is within about 1% of its limit, unless the gap is far below a cell's size.
        let side = side_of::<D>(from.area() / if D == 2 { 1500.0 } else { 2500.0 });
        let (shape, (areas, mut most)) = (from.boundary(), draw(from.boundary(), to));
        let (mut weighted, mut patches, mut last) = (Vec::new(), Vec::new(), None::<Patch<D>>);
        for &cell in from.order() {
            let (corners, area) = (shape.corners(&shape.cells[cell as usize]), areas[cell as usize]);
            if area == 0.0 && last.as_ref().is_some_and(|last| last.rules_out(corners, to, most)) {
                continue;
            }
            // The offset keeps regular shapes away from where rounding would change the count.
            let cuts =
                ((longest_edge(&corners) / side + 0.417) as usize).clamp(1, if D == 2 { 1500 } else { 64 });
            subdivide(&corners, cuts, |corners| {
                let patch = Patch::new(corners, to, last.map(|last| last.nearest).unwrap_or_default());
                (most, last) = (most.max(patch.distance), Some(patch));
                if area > 0.0 {
                    weighted.push((patch.distance, area / cuts.pow(D as u32 - 1) as f64));
                }
                if patch.may_exceed(most) {
                    patches.push(patch);
                }
            });
        }
        Self { to, weighted, patches, side }
    }
}

/// The area that each cell stands for, and a distance that is reached.
///
/// Where neighbours on a fine mesh are about equally far from `to`, a cell is drawn at equal steps of area, and
/// the others stand for none. The steps follow the cells' own order, so the draw is the same in every pose.
fn draw<const D: usize>(shape: &Boundary<D>, to: &Surface<D>) -> (Vec<f64>, f64) {
    const TRIALS: usize = 100;
    let mut areas: Vec<f64> =
        shape.cells.iter().map(|cell| area_normal(&shape.corners(cell)).norm()).collect();
    let stride = areas.len() / FEWEST_DRAWN as usize;
    if stride < 2 {
        return (areas, 0.0);
    }
    let (mut sum, mut squares, mut most) = (0.0, 0.0, 0.0f64);
    for first in (0..TRIALS).map(|trial| (2 * trial + 1) * (areas.len() - stride) / (2 * TRIALS)) {
        let a = Patch::new(shape.corners(&shape.cells[first]), to, Hint::default());
        let b = Patch::new(shape.corners(&shape.cells[first + stride]), to, a.nearest);
        sum += 0.5 * (a.distance + b.distance);
        squares += 0.5 * (a.distance - b.distance).powi(2);
        most = most.max(a.distance);
    }
    // In round numbers, so that rounding errors do not move the draw.
    let needed = (squares * TRIALS as f64 / (DRAWING_ERROR * sum).powi(2) / 1000.0).ceil() * 1000.0;
    if needed < 0.6 * areas.len() as f64 {
        let step = areas.iter().sum::<f64>() / needed.max(FEWEST_DRAWN);
        let mut owed = 0.417 * step;
        for area in areas.iter_mut().filter(|area| **area < step) {
            owed += *area;
            *area = if owed >= step { step } else { 0.0 };
            owed -= *area;
        }
    }
    (areas, most)
}

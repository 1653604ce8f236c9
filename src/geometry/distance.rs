use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;
use serde::Serialize;

use super::{Boundary, Hint, Surface, Vector, area_normal, centroid, longest_edge, side_of, subdivide};

/// How far apart two shapes are, in their own units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Distances {
    /// The largest distance from either to the other.
    pub hausdorff: f64,
    /// The larger of the two directed, area-weighted 95th percentiles.
    pub hd95: f64,
    /// The mean of the two directed, area-weighted means.
    pub mean_distance: f64,
}

/// The symmetric distances between two continuous boundaries, as they lie.
///
/// The Hausdorff distance is found by branch and bound; the other two are integrated over several
/// thousand patches. If either shape is bare landmarks, points are paired in order. If both have the same
/// parts, each part is measured against its like.
#[inline(never)]
pub fn distances<const D: usize>(a: &Boundary<D>, b: &Boundary<D>) -> Distances {
    if a.is_bare() || b.is_bare() {
        return summarise(a.points.iter().zip(&b.points).map(|(p, q)| ((p - q).norm(), 1.0)).collect());
    }
    let pairs = match a.part_labels() {
        labels if !labels.is_empty() && labels == b.part_labels() => {
            a.parts().into_iter().zip(b.parts()).collect()
        }
        _ => vec![(a.clone(), b.clone())],
    };
    let pairs: Vec<_> = pairs.into_iter().map(|(a, b)| (Surface::new(a), Surface::new(b))).collect();
    let (there, back) =
        (directed(pairs.iter().map(|(a, b)| (a, b))), directed(pairs.iter().map(|(a, b)| (b, a))));
    Distances {
        hausdorff: there.hausdorff.max(back.hausdorff),
        hd95: there.hd95.max(back.hd95),
        mean_distance: 0.5 * (there.mean_distance + back.mean_distance),
    }
}

/// A piece of a cell, and how far its centre is from the other boundary.
struct Patch<const D: usize> {
    corners: [Vector<D>; D],
    distance: f64,
    nearest: Hint,
}

impl<const D: usize> Patch<D> {
    fn new(corners: [Vector<D>; D], to: &Surface<D>, hint: Hint) -> Self {
        let centre = centroid(&corners);
        let nearest = to.nearest(&centre, hint);
        Self { corners, distance: (nearest.point - centre).norm(), nearest: nearest.hint }
    }

    /// Whether the patch is large enough for any of it to lie beyond `distance`.
    fn may_exceed(&self, distance: f64) -> bool {
        let centre = centroid(&self.corners);
        let room = distance - self.distance;
        room < 0.0 || self.corners.iter().any(|corner| (corner - centre).norm_squared() > room * room)
    }

    /// The distance to one cell is convex, so over the patch it peaks at a corner.
    fn upper_bound(&self, to: &Surface<D>) -> f64 {
        self.corners.iter().map(|corner| to.distance_to_cell(corner, self.nearest)).fold(0.0, f64::max)
    }
}

/// The distances from the first of each pair to the second, taken together.
fn directed<'a, const D: usize>(pairs: impl Iterator<Item = (&'a Surface<D>, &'a Surface<D>)>) -> Distances {
    let (mut weighted, mut hausdorff) = (Vec::new(), 0.0f64);
    for (from, to) in pairs {
        // At these densities the mean is within about 1% of its limit.
        let side = side_of::<D>(from.boundary().area() / if D == 2 { 1500.0 } else { 2500.0 });
        let (mut patches, mut hint) = (Vec::new(), Hint::default());
        for cell in from.cells_in_order() {
            let corners = from.boundary().corners(cell);
            // The offset keeps regular shapes away from where rounding would change the count.
            let cuts =
                ((longest_edge(&corners) / side + 0.417) as usize).clamp(1, if D == 2 { 1500 } else { 64 });
            let area = area_normal(&corners).norm() / cuts.pow(D as u32 - 1) as f64;
            subdivide(&corners, cuts, |corners| {
                let patch = Patch::new(corners, to, hint);
                (hint, hausdorff) = (patch.nearest, hausdorff.max(patch.distance));
                weighted.push((patch.distance, area));
                patches.push(patch);
            });
        }
        hausdorff = farthest(patches, hausdorff, to, 1e-11 * side);
    }
    Distances { hausdorff, ..summarise(weighted) }
}

/// The largest distance from any point of `patches` to `to`, known to be at least `lower`.
fn farthest<const D: usize>(
    mut patches: Vec<Patch<D>>,
    mut lower: f64,
    to: &Surface<D>,
    tolerance: f64,
) -> f64 {
    // A peak takes a few hundred splits. Only a ridge of one height, as where the boundaries
    // coincide, uses them all, and there the answer is already known.
    const MOST_SPLITS: usize = 5000;
    let (mut open, mut queued) = (BinaryHeap::new(), 0);
    for _ in 0..MOST_SPLITS {
        for (index, patch) in patches.iter().enumerate().skip(queued).filter(|(_, p)| p.may_exceed(lower)) {
            open.push((OrderedFloat(patch.upper_bound(to)), index));
        }
        queued = patches.len();
        let Some((_, index)) = open.pop().filter(|(upper, _)| upper.0 > lower * (1.0 + 1e-11) + tolerance)
        else {
            break;
        };
        let Patch { corners, nearest, .. } = patches[index];
        for corner in &corners {
            lower = lower.max((to.nearest(corner, nearest).point - corner).norm());
        }
        subdivide(&corners, 2, |corners| patches.push(Patch::new(corners, to, nearest)));
    }
    lower
}

/// The largest, the 95th percentile and the mean of `(distance, weight)` pairs.
fn summarise(mut weighted: Vec<(f64, f64)>) -> Distances {
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let total = weight(&weighted);
    let hausdorff = weighted.iter().map(|pair| pair.0).fold(0.0, f64::max);
    let mean_distance = weighted.iter().map(|(distance, weight)| distance * weight).sum::<f64>() / total;
    // The margin keeps equal weights from landing exactly on the threshold.
    let (mut rest, mut wanted) = (&mut weighted[..], (0.95 - 1e-9) * total);
    while rest.len() > 1 {
        let middle = rest.len() / 2;
        rest.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (near, far) = rest.split_at_mut(middle);
        let below = weight(near);
        (rest, wanted) = if below >= wanted { (near, wanted) } else { (far, wanted - below) };
    }
    Distances { hausdorff, hd95: rest.first().map_or(0.0, |pair| pair.0), mean_distance }
}

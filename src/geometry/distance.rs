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
    let surfaces = |(a, b)| rayon::join(|| Surface::new(a), || Surface::new(b));
    let pairs: Vec<_> = pairs.into_iter().map(surfaces).collect();
    let (there, back) = rayon::join(
        || pairs.iter().map(|(a, b)| Survey::new(a, b)).collect::<Vec<_>>(),
        || pairs.iter().map(|(a, b)| Survey::new(b, a)).collect::<Vec<_>>(),
    );
    let directed =
        |surveys: &[Survey<D>]| summarise(surveys.iter().flat_map(|s| &s.weighted).copied().collect());
    let (forth, reverse) = rayon::join(|| directed(&there), || directed(&back));
    // The direction that is likelier to hold the peak goes first, which leaves the other little to rule out.
    let surveys = if forth.hausdorff > reverse.hausdorff { [there, back] } else { [back, there] };
    let lower = forth.hausdorff.max(reverse.hausdorff);
    Distances {
        hausdorff: surveys.into_iter().flatten().fold(lower, |lower, survey| survey.farthest(lower)),
        hd95: forth.hd95.max(reverse.hd95),
        mean_distance: 0.5 * (forth.mean_distance + reverse.mean_distance),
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

    /// How far its corners are from one cell. That distance is convex, so over the patch it peaks at one of them.
    fn corner_distances(&self, to: &Surface<D>, cell: Hint) -> [f64; D] {
        self.corners.each_ref().map(|corner| to.distance_to_cell(corner, cell))
    }
}

/// The most that the nearer of two cells can be from a patch whose corners are `a` and `b` from them.
///
/// Any mix of the two distances is convex, and no less than the smaller. The best mix follows a ridge between
/// the cells closely, where each alone would need ever more and smaller patches.
fn ridge_bound<const D: usize>(a: &[f64; D], b: &[f64; D]) -> f64 {
    let peak = |share: f64| (0..D).map(|k| a[k] + share * (b[k] - a[k])).fold(0.0, f64::max);
    let crossing = |i: usize, j: usize| (a[i] - a[j]) / (a[i] - a[j] + b[j] - b[i]);
    let shares = (0..D).map(|k| crossing(k, (k + 1) % D)).filter(|share| (0.0..1.0).contains(share));
    shares.map(peak).fold(peak(1.0), f64::min)
}

/// One boundary in patches, measured against another.
struct Survey<'a, const D: usize> {
    to: &'a Surface<D>,
    /// Each patch's distance and area.
    weighted: Vec<(f64, f64)>,
    /// The patches that may hold the largest distance.
    patches: Vec<Patch<D>>,
    /// The size that patches were cut to.
    side: f64,
}

impl<'a, const D: usize> Survey<'a, D> {
    fn new(from: &Surface<D>, to: &'a Surface<D>) -> Self {
        // At these densities the mean is within about 1% of its limit, unless the gap is far below a cell's size.
        let side = side_of::<D>(from.area() / if D == 2 { 1500.0 } else { 2500.0 });
        let (mut weighted, mut patches, mut hint, mut most) =
            (Vec::new(), Vec::new(), Hint::default(), 0.0f64);
        for cell in from.cells_in_order() {
            let corners = from.boundary().corners(cell);
            // The offset keeps regular shapes away from where rounding would change the count.
            let cuts =
                ((longest_edge(&corners) / side + 0.417) as usize).clamp(1, if D == 2 { 1500 } else { 64 });
            let area = area_normal(&corners).norm() / cuts.pow(D as u32 - 1) as f64;
            subdivide(&corners, cuts, |corners| {
                let patch = Patch::new(corners, to, hint);
                (hint, most) = (patch.nearest, most.max(patch.distance));
                weighted.push((patch.distance, area));
                if patch.may_exceed(most) {
                    patches.push(patch);
                }
            });
        }
        Self { to, weighted, patches, side }
    }

    /// The largest distance from any of its points, or `lower` if that is more.
    fn farthest(self, mut lower: f64) -> f64 {
        // A peak takes some dozens of splits. Only a plateau, as where the boundaries coincide, uses them all,
        // and there the answer is already known.
        const MOST_SPLITS: usize = 5000;
        let Self { to, mut patches, side, .. } = self;
        let (mut open, mut queued) = (BinaryHeap::new(), 0);
        for _ in 0..MOST_SPLITS {
            for (index, patch) in patches.iter().enumerate().skip(queued).filter(|(_, p)| p.may_exceed(lower))
            {
                let own = patch.corner_distances(to, patch.nearest).map(OrderedFloat);
                open.push((own.into_iter().max(), index, own));
            }
            queued = patches.len();
            let matters = |upper: f64, lower: f64| upper > lower * (1.0 + 1e-11) + 1e-11 * side;
            let Some((Some(upper), index, own)) = open.pop() else { break };
            if !matters(upper.0, lower) {
                break;
            }
            let (patch, mut upper) = (&patches[index], upper.0);
            for corner in &patch.corners {
                let other = to.nearest(corner, patch.nearest);
                lower = lower.max((other.point - corner).norm());
                if other.hint != patch.nearest && matters(upper, lower) {
                    upper =
                        upper.min(ridge_bound(&own.map(|x| x.0), &patch.corner_distances(to, other.hint)));
                }
            }
            if matters(upper, lower) {
                let Patch { corners, nearest, .. } = *patch;
                subdivide(&corners, 2, |corners| patches.push(Patch::new(corners, to, nearest)));
            }
        }
        lower
    }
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

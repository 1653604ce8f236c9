mod directed;
mod hausdorff;
mod patch;
mod quadratic;
mod subsample;

use serde::Serialize;

use self::directed::Directed;
use self::hausdorff::largest_distance;
use super::{Boundary, Bvh};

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
/// parts, each part is measured against the part of the same label.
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
    let surfaces = |(a, b)| rayon::join(|| Bvh::new(a), || Bvh::new(b));
    let pairs: Vec<_> = pairs.into_iter().map(surfaces).collect();
    let (there, back) = rayon::join(
        || pairs.iter().map(|(a, b)| Directed::new(a, b)).collect::<Vec<_>>(),
        || pairs.iter().map(|(a, b)| Directed::new(b, a)).collect::<Vec<_>>(),
    );
    let summary = |directions: &[Directed<D>]| {
        summarise(directions.iter().flat_map(|s| &s.weighted).copied().collect())
    };
    let (forth, reverse) = rayon::join(|| summary(&there), || summary(&back));
    // The direction that is likelier to hold the peak goes first, so that its bound prunes most of the other.
    let directions = if forth.hausdorff > reverse.hausdorff { [there, back] } else { [back, there] };
    let lower = directions.iter().flatten().map(|directed| directed.most).fold(0.0, f64::max);
    let hausdorff =
        directions.into_iter().flatten().fold(lower, |lower, directed| largest_distance(directed, lower));
    Distances {
        hausdorff,
        // An interpolated distance can overshoot.
        hd95: forth.hd95.max(reverse.hd95).min(hausdorff),
        mean_distance: 0.5 * (forth.mean_distance + reverse.mean_distance),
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

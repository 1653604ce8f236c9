//! The normals and the rims of a surface that is known only by points on it.

use std::collections::HashSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::sample_index::Sample;
use crate::geometry::{Matrix, PointIndex, Vector, centroid, symmetric_eigen, unit};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    struct CloudParameters<const D: usize> {
        /// The points, itself among them, to which a point's tangent is fitted.
        tangent_neighbours: usize = if D == 2 { 5 } else { 12 },
        /// Those among which a rim is looked for. With fewer, a random cloud has rims all over.
        rim_neighbours: usize = if D == 2 { 12 } else { 32 },
        /// A point is on a rim if, looking away from its neighbours, none is within the angle of this cosine.
        rim_cosine: f64 = 0.35,
        /// A point is stray if its neighbours are this many times further off than is usual.
        stray: f64 = 8.0,
    }
}

/// Up to `most` of `points` as samples whose normals face either way, and points just outside their rims. Any
/// first few of the samples are spread evenly, however the density varies. The points' radius must be about one.
pub(super) fn sample_cloud<const D: usize>(
    points: &[Vector<D>],
    most: usize,
) -> (Vec<Sample<D>>, Vec<Vector<D>>) {
    let CloudParameters::<D> { tangent_neighbours, rim_neighbours, rim_cosine, stray } = Default::default();
    let points = coarse_to_fine(points, most);
    let index = PointIndex::new(&points);
    let describe = |&point: &Vector<D>| {
        let near: Vec<_> =
            index.neighbours(&point, rim_neighbours).iter().map(|&at| points[at] - point).collect();
        let nearest = &near[..tangent_neighbours.min(near.len())];
        let centre = centroid(nearest);
        let scatter: Matrix<D> = nearest.iter().map(|p| (p - centre) * (p - centre).transpose()).sum();
        let normal = symmetric_eigen(&scatter).1.column(D - 1).into_owned();
        let tangential = |way: &Vector<D>| unit(way - normal * normal.dot(way));
        let outward = -unit(near.iter().map(tangential).sum());
        let is_on_rim = outward != Vector::<D>::zeros()
            && near.iter().all(|way| tangential(way).dot(&outward) < rim_cosine);
        let reach = nearest[nearest.len() - 1].norm();
        let rim = is_on_rim.then(|| point + outward * (reach / tangent_neighbours as f64));
        (Sample { point, normal, to_rim: Vector::zeros() }, rim, reach)
    };
    let mut described: Vec<_> = points.iter().map(describe).collect();
    let usual = median(described.iter().map(|(_, _, reach)| *reach));
    described.retain(|(_, _, reach)| *reach <= stray * usual);
    (described.iter().map(|one| one.0).collect(), described.iter().filter_map(|one| one.1).collect())
}

/// Up to `most` distinct points: one from each cell of a coarse grid, and then of ever finer ones.
fn coarse_to_fine<const D: usize>(points: &[Vector<D>], most: usize) -> Vec<Vector<D>> {
    /// The finest cell is 2⁻²⁰ radii wide.
    const LEVELS: i32 = 20;
    let (mut left, mut taken) = (points.to_vec(), Vec::new());
    left.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    for level in 0..=LEVELS {
        let cell = |point: &Vector<D>| point.map(|x| (x * 2f64.powi(level)).floor() as i64);
        let mut filled: HashSet<_> = taken.iter().map(cell).collect();
        taken.extend(left.extract_if(.., |point| filled.insert(cell(point))));
        if taken.len() >= most || left.is_empty() {
            break;
        }
    }
    taken.truncate(most);
    taken
}

use rayon::prelude::*;

use crate::checkpoint;
use crate::geometry::{Boundary, Bvh, Filter, Hint, Moments, Pose, Vector, shares_of_parts, side_of};
use crate::image::{Grid, Image, isosurface, rasterise_part};
use crate::median::median_and_deviation;
use crate::parameters::parameters;

parameters! {
    struct AverageParameters {
        /// The grid's margin around the earlier guess, in radii.
        margin: f64 = 0.3,
        /// A voxel is at most this many times the shape's mean thickness, so that thin parts show on the grid.
        voxel_per_thickness: f64 = 0.7,
        /// For that, a voxel shrinks to no less than this share of its usual size, which bounds the work.
        least_voxel: f64 = 0.5,
        /// An average counts as torn if it keeps less than this share of the size or of the squared radius.
        least_extent: f64 = 0.85,
        /// A distance is clipped at this many median absolute deviations from the median.
        clip: f64 = 3.0,
        /// Components under this share of the largest one's size are dropped.
        least_component: f64 = 0.005,
    }
}

/// The average of aligned shapes: the zero level of the sum of their signed squared distance fields
/// (after Liersch, Sovakar and Kobbelt 2003). The grid has about `detail` voxels on the boundary of
/// `like`, an earlier guess at the average. Gives `None` if the shapes overlap too little, or the work is cancelled.
///
/// Each part has a grid of its own, so that a small one is not lost on it. A part that is torn even so stays as it is
/// in `like`, and then the second result is false.
pub(super) fn average<const D: usize>(
    shapes: &[Bvh<D>],
    like: &Boundary<D>,
    detail: usize,
) -> Option<(Boundary<D>, bool)> {
    if like.labels.is_empty() {
        return Some((average_part(shapes, like, detail)?, true));
    }
    let part = |(like, detail): (Boundary<D>, usize)| {
        let is_whole = |own: &Boundary<D>| {
            keeps_extent(own, &like)
                && own.piece_count() <= like.piece_count()
                && own.handles() <= like.handles()
        };
        average_part(shapes, &like, detail).filter(is_whole).map_or((like, false), |own| (own, true))
    };
    let (parts, are_averages): (Vec<_>, Vec<bool>) =
        like.parts().into_par_iter().zip(shares_of_parts(like, detail)).map(part).unzip();
    checkpoint().ok().map(|()| (Boundary::join(parts), !are_averages.contains(&false)))
}

/// The same for one part, which `like` is. Distances are exact, and are computed only next to the zero level.
fn average_part<const D: usize>(shapes: &[Bvh<D>], like: &Boundary<D>, detail: usize) -> Option<Boundary<D>> {
    let AverageParameters { margin, voxel_per_thickness, least_voxel, .. } = Default::default();
    // A grid along the principal axes is tight, and turns with the shapes.
    let moments = Moments::of(like);
    let frame = Pose { linear: moments.axes, shift: moments.centre };
    let [low, high] = like.transformed(&frame.inverse()).bounds();
    let margin = Vector::repeat(margin * moments.radius);
    let spacing = side_of::<D>(like.area() / detail as f64);
    let spacing = (voxel_per_thickness * like.thickness()).max(least_voxel * spacing).min(spacing);
    let mut grid = Grid::around([low - margin, high + margin], spacing, 1);
    grid.to_world = grid.to_world.then(&frame);

    let label = like.label(0);
    Some(without_small_components(&isosurface(&summed_field(shapes, label, grid)?))?.labelled(label))
}

/// `shape`, contoured anew on a grid with about `detail` voxels on its boundary. The new points do not depend on
/// where its own lay.
pub(super) fn regridded<const D: usize>(shape: &Boundary<D>, detail: usize) -> Option<Boundary<D>> {
    let gridded = average(&[Bvh::new(shape.clone())], shape, detail)?.0;
    Some(Boundary { anchors: shape.anchors.clone(), ..gridded })
}

/// Whether `average` is nearly as large as `like`. It may not be: a grid loses parts that are thinner than its
/// voxels, and averaging loses parts that are thinner than the differences between the cases.
pub(super) fn keeps_extent<const D: usize>(average: &Boundary<D>, like: &Boundary<D>) -> bool {
    let keeps = |extent: fn(&Boundary<D>) -> f64| {
        extent(average) > AverageParameters::default().least_extent * extent(like)
    };
    keeps(Boundary::size) && keeps(|shape| Moments::of(shape).radius.powi(2))
}

/// The sum of the shapes' signed squared distance fields. Next to its zero level a voxel holds the signed square
/// root of the sum; elsewhere only its sign counts.
fn summed_field<const D: usize>(
    shapes: &[Bvh<D>],
    label: Option<i64>,
    grid: Grid<D>,
) -> Option<Image<f32, D>> {
    let voxel_size = grid.to_world.scale();
    let masks: Vec<_> =
        shapes.par_iter().map(|shape| rasterise_part(shape.boundary(), label, &grid).values).collect();
    // A majority vote of the masks is the first guess at the sign. Exact values then follow each change of sign.
    let mut votes = vec![0.5 * shapes.len() as f32 - 0.25; grid.count()];
    masks
        .iter()
        .for_each(|mask| votes.iter_mut().zip(mask).for_each(|(vote, &inside)| *vote -= f32::from(inside)));
    let mut field = Image { grid, values: votes };
    let mut exact = vec![false; grid.count()];
    let mut changed: Vec<usize> = (0..grid.count()).filter(|&voxel| field.values[voxel] < 0.0).collect();
    while !changed.is_empty() {
        changed = at_sign_changes(&field, &changed, &mut exact);
        let positions: Vec<_> = changed.iter().map(|&voxel| grid.position(voxel)).collect();
        let distances = |(shape, mask): (&Bvh<D>, &Vec<u8>)| {
            checkpoint().ok()?;
            let mut hint = Hint::default();
            let distance = |(&voxel, position)| {
                let nearest = shape.nearest_where(position, &Filter::part(label), hint);
                hint = nearest.hint;
                (nearest.point - position).norm() / if mask[voxel] == 0 { voxel_size } else { -voxel_size }
            };
            Some(changed.iter().zip(&positions).map(distance).collect::<Vec<f64>>())
        };
        let distances: Vec<_> = shapes.par_iter().zip(&masks).map(distances).collect::<Option<_>>()?;
        let sums: Vec<f64> = (0..changed.len())
            .into_par_iter()
            .map(|i| signed_squares(distances.iter().map(|d| d[i])))
            .collect();
        for (&voxel, sum) in changed.iter().zip(sums) {
            // The root has the same zero level, and is closer to linear between voxels.
            field.values[voxel] = sum.abs().sqrt().copysign(sum) as f32;
        }
    }
    Some(field)
}

/// The sum of `d · |d|` over the cases' signed distances at one place.
///
/// A case that lacks a thin part or a narrow hole is far from the boundary there, and its square would
/// outweigh all the others'. So the distances are clipped around their median.
fn signed_squares(distances: impl Iterator<Item = f64> + Clone) -> f64 {
    let (middle, deviation) = median_and_deviation(distances.clone());
    let reach = AverageParameters::default().clip * deviation;
    distances.map(|d| d.max(middle - reach).min(middle + reach)).map(|d| d * d.abs()).sum()
}

/// Drops the small components that averaging leaves where the cases disagree.
fn without_small_components<const D: usize>(average: &Boundary<D>) -> Option<Boundary<D>> {
    let pieces = average.pieces();
    let largest = pieces.iter().map(Boundary::size).fold(0.0, f64::max);
    let least = AverageParameters::default().least_component * largest;
    (largest > 0.0).then(|| Boundary::join(pieces.into_iter().filter(|piece| piece.size().abs() > least)))
}

/// Both ends of each grid edge that touches one of `voxels` and has a change of sign. Ends that are `taken` are left
/// out, and the others are marked as taken.
fn at_sign_changes<const D: usize>(
    field: &Image<f32, D>,
    voxels: &[usize],
    taken: &mut [bool],
) -> Vec<usize> {
    let (mut found, strides) = (Vec::new(), field.grid.strides());
    for &voxel in voxels {
        // A neighbour may wrap around to the next row. That is harmless: it costs one more exact value.
        for other in strides.iter().flat_map(|&stride| [voxel.wrapping_sub(stride), voxel + stride]) {
            if field.values.get(other).is_some_and(|&value| (value < 0.0) != (field.values[voxel] < 0.0)) {
                found.extend(
                    [voxel, other].into_iter().filter(|&end| !std::mem::replace(&mut taken[end], true)),
                );
            }
        }
    }
    found.sort_unstable();
    found
}

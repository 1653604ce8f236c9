use rayon::prelude::*;

use crate::checkpoint;
use crate::geometry::{Boundary, Bvh, Filter, Hint, Moments, Pose, Vector, side_of};
use crate::image::{Grid, Image, isosurface, rasterise_part};
use crate::median::median_and_deviation;

/// The average of aligned shapes: the zero level of the sum of their signed squared distance fields
/// (after Liersch, Sovakar and Kobbelt 2003). The grid has about `detail` voxels on the boundary of
/// `like`, an earlier guess. There is none if the shapes overlap too little, or the work is cancelled.
///
/// Distances are exact, and are computed only next to the zero level.
pub(super) fn average<const D: usize>(
    shapes: &[Bvh<D>],
    like: &Boundary<D>,
    detail: usize,
) -> Option<Boundary<D>> {
    // A grid along the principal axes is tight, and turns with the shapes.
    let moments = Moments::of(like);
    let frame = Pose { linear: moments.axes, shift: moments.centre };
    let [low, high] = like.transformed(&frame.inverse()).bounds();
    let margin = Vector::repeat(0.3 * moments.radius);
    // A thin shape needs a finer grid than its area calls for, within reason.
    let spacing = side_of::<D>(like.area() / detail as f64);
    let spacing = (0.7 * like.thickness()).max(0.5 * spacing).min(spacing);
    let mut grid = Grid::around([low - margin, high + margin], spacing, 1);
    grid.to_world = grid.to_world.then(&frame);

    let labels = like.part_labels();
    let labels = if labels.is_empty() { vec![None] } else { labels.into_iter().map(Some).collect() };
    let part =
        |label| Some(without_crumbs(&isosurface(&summed_field(shapes, label, grid)?))?.labelled(label));
    Some(Boundary::join(labels.into_iter().map(part).collect::<Option<Vec<_>>>()?))
}

/// One shape with about `detail` voxels on its boundary, spread the same however it was sampled.
pub(super) fn regridded<const D: usize>(shape: &Boundary<D>, detail: usize) -> Option<Boundary<D>> {
    let gridded = average(&[Bvh::new(shape.clone())], shape, detail)?;
    Some(Boundary { anchors: shape.anchors.clone(), ..gridded })
}

/// Whether an average kept nearly all of the shape that it should be `like`. A grid tears what is thinner than
/// its voxels, and averaging tears what is thinner than the cases' differences.
pub(super) fn keeps_extent<const D: usize>(average: &Boundary<D>, like: &Boundary<D>) -> bool {
    let keeps = |extent: fn(&Boundary<D>) -> f64| extent(average) > 0.85 * extent(like);
    keeps(Boundary::size) && keeps(|shape| Moments::of(shape).radius.powi(2))
}

/// A field with the sign of the sum everywhere, and the root of its value next to the zero level.
fn summed_field<const D: usize>(
    shapes: &[Bvh<D>],
    label: Option<i64>,
    grid: Grid<D>,
) -> Option<Image<f32, D>> {
    let voxel_size = grid.to_world.scale();
    let masks: Vec<_> =
        shapes.par_iter().map(|shape| rasterise_part(shape.boundary(), label, &grid).values).collect();
    // The majority's vote says where to start looking.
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
/// outweigh all the others'. So no distance counts as more than three median deviations from the median.
fn signed_squares(distances: impl Iterator<Item = f64> + Clone) -> f64 {
    let (middle, deviation) = median_and_deviation(distances.clone());
    distances
        .map(|d| d.max(middle - 3.0 * deviation).min(middle + 3.0 * deviation))
        .map(|d| d * d.abs())
        .sum()
}

/// Drops the crumbs that averaging leaves where the cases disagree.
fn without_crumbs<const D: usize>(average: &Boundary<D>) -> Option<Boundary<D>> {
    let pieces = average.pieces();
    let largest = pieces.iter().map(Boundary::size).fold(0.0, f64::max);
    (largest > 0.0)
        .then(|| Boundary::join(pieces.into_iter().filter(|piece| piece.size().abs() > 0.005 * largest)))
}

/// The ends of the grid edges at `voxels` along which the field changes sign, unless `taken` already.
fn at_sign_changes<const D: usize>(
    field: &Image<f32, D>,
    voxels: &[usize],
    taken: &mut [bool],
) -> Vec<usize> {
    let (mut found, strides) = (Vec::new(), field.grid.strides());
    for &voxel in voxels {
        // Stepping off the end of a row only asks for one more exact value.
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

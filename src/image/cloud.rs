//! The surface through a point cloud.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::{Grid, Image, isosurface};
use crate::geometry::{Boundary, Matrix, PointIndex, Pose, Vector, centroid, symmetric_eigen, unit};
use crate::median::median;
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    struct CloudParameters {
        /// A larger cloud is thinned, as it is finer than any model.
        most_points: usize = 60_000,
        /// The neighbours that give a point its normal and its reach. With fewer, chance gaps would pass for rims.
        neighbours: usize = 24,
        /// A voxel, as a share of the median distance to the last of those: about the points' spacing.
        voxel: f64 = 0.35,
        /// The voxels are about this many at most.
        most_voxels: f64 = 3e6,
        /// A point's weight falls to zero at this many times the distance to its last neighbour.
        reach: f64 = 1.2,
        /// That reach stays within these numbers of voxels.
        reach_range: [f64; 2] = [2.5, 8.0],
        /// A place is beyond the rim if its neighbours' centroid is this share of their reach to one side. On a
        /// straight rim it is 0.42.
        rim: f64 = 0.45,
        /// A place is off the cloud if its nearest point is this share of the way to its last neighbour.
        gap: f64 = 0.65,
    }
}

/// The surface that `points` were sampled from. It is open where they end.
///
/// Normals come from each point's neighbours, and are made to agree along a minimum spanning tree (Hoppe et al.
/// 1992). The surface is the zero level of the weighted mean distance from the points' tangent planes. So the points
/// must lie closer together than the object is thick.
///
/// # Errors
/// If the points are too few or not finite, or lie on no surface.
pub fn surface_through(points: &[Vector<3>]) -> Result<Boundary<3>> {
    let tuned = CloudParameters::default();
    let no_surface =
        || Error::invalid("its points do not lie closely enough on a surface to be a point cloud");
    let mut points = Vec::from_iter(points.iter().copied().filter(|point| point.sum().is_finite()));
    // A mesh's vertices may come once for each triangle.
    points.sort_by_key(|point| point.data.0[0].map(OrderedFloat));
    points.dedup();
    if points.len() <= tuned.neighbours {
        return Err(no_surface());
    }
    // A grid along the principal axes is tight, and turns with the cloud.
    let frame = Pose { linear: axes(&points), shift: centroid(&points) };
    let thinned = Vec::from_iter(points.iter().copied().step_by(points.len().div_ceil(tuned.most_points)));
    let points = frame.inverse().apply_all(&thinned);
    if !points.iter().all(|point| point.norm_squared().is_finite()) {
        return Err(no_surface());
    }
    let index = PointIndex::new(&points);
    let around = |place: &Vector<3>| index.neighbours(place, tuned.neighbours);
    let gather = |near: &[usize]| Vec::from_iter(near.iter().map(|&other| points[other]));
    let neighbours: Vec<_> = points.par_iter().map(around).collect();
    let normals = neighbours.par_iter().map(|near| axes(&gather(near)).column(2).into_owned()).collect();
    let normals = oriented(&points, normals, &neighbours);
    let reach = |(point, near): (&Vector<3>, &Vec<usize>)| (points[near[near.len() - 1]] - point).norm();
    let reaches = Vec::from_iter(points.iter().zip(&neighbours).map(reach));

    let mut surface = isosurface(&field(&points, &normals, &reaches).ok_or_else(no_surface)?);
    let is_on_cloud = |(place, normal): (&Vector<3>, Vector<3>)| {
        let near = gather(&around(place));
        let (reach, offset) = ((near[near.len() - 1] - place).norm(), centroid(&near) - place);
        offset.cross(&normal).norm() < tuned.rim * reach && (near[0] - place).norm() < tuned.gap * reach
    };
    let is_kept: Vec<bool> = surface.points.par_iter().zip(surface.normals()).map(is_on_cloud).collect();
    surface.cells.retain(|cell| cell.iter().all(|&vertex| is_kept[vertex as usize]));
    surface.drop_unused();
    if surface.is_bare() { Err(no_surface()) } else { Ok(surface.transformed(&frame)) }
}

/// The principal axes of some points as columns, the longest first.
fn axes(points: &[Vector<3>]) -> Matrix<3> {
    let centre = centroid(points);
    symmetric_eigen(&points.iter().map(|point| (point - centre) * (point - centre).transpose()).sum()).1
}

/// The `normals`, each turned to agree with its neighbours', and each piece's to face outwards.
fn oriented(points: &[Vector<3>], mut normals: Vec<Vector<3>>, neighbours: &[Vec<usize>]) -> Vec<Vector<3>> {
    let mut is_done = vec![false; points.len()];
    for seed in 0..points.len() {
        // A point that is no other's neighbour still follows the nearest one that is done.
        let guide = neighbours[seed].iter().copied().find(|&other| is_done[other]);
        let mut queue = BinaryHeap::from([(Reverse(OrderedFloat(0.0)), seed, guide.unwrap_or(seed))]);
        let mut piece = Vec::new();
        while let Some((_, at, from)) = queue.pop() {
            if std::mem::replace(&mut is_done[at], true) {
                continue;
            }
            if normals[at].dot(&normals[from]) < 0.0 {
                normals[at].neg_mut();
            }
            piece.push(at);
            for &next in neighbours[at].iter().filter(|&&next| !is_done[next]) {
                // A step out of the tangent plane may cross to the far side of a thin part.
                let (step, here, there) = (unit(points[next] - points[at]), normals[at], normals[next]);
                let doubt = step.dot(&here).abs() + step.dot(&there).abs() - here.dot(&there).abs();
                queue.push((Reverse(OrderedFloat(doubt)), next, at));
            }
        }
        let centre = centroid(&Vec::from_iter(piece.iter().map(|&at| points[at])));
        if guide.is_none()
            && piece.iter().map(|&at| normals[at].dot(&(points[at] - centre))).sum::<f64>() < 0.0
        {
            piece.iter().for_each(|&at| normals[at].neg_mut());
        }
    }
    normals
}

/// The signed distance from the cloud near it, and a positive value elsewhere.
fn field(points: &[Vector<3>], normals: &[Vector<3>], reaches: &[f64]) -> Option<Image<f32, 3>> {
    let CloudParameters { voxel, most_voxels, reach, reach_range: [least, most], .. } = Default::default();
    let [low, high] = Boundary::landmarks(points.to_vec()).bounds();
    let mut spacing = voxel * median(reaches.iter().copied());
    let voxels = |spacing: f64| ((high - low) / spacing).add_scalar(2.0 * most).product();
    (spacing > 0.0 && voxels(spacing).is_finite()).then_some(())?;
    while voxels(spacing) > most_voxels {
        spacing *= (voxels(spacing) / most_voxels).cbrt().max(1.01);
    }
    let grid = Grid::around([low, high], spacing, most as usize + 1);
    let (to_index, strides) = (grid.to_world.inverse(), grid.strides());

    // For each voxel the weighted sums of: the normals, the offsets from the points, their products, and ones.
    let mut sums = vec![[0f32; 8]; grid.count()];
    for ((point, normal), own) in points.iter().zip(normals).zip(reaches) {
        let (centre, radius) = (to_index.apply(point), (reach * own / spacing).clamp(least, most));
        let span = |k: usize| (centre[k] - radius).ceil() as usize..=(centre[k] + radius) as usize;
        for index in span(2).flat_map(|z| span(1).flat_map(move |y| span(0).map(move |x| [x, y, z]))) {
            let offset = Vector::from(index.map(|at| at as f64)) - centre;
            let weight = (1.0 - offset.norm_squared() / (radius * radius)).max(0.0).powi(4);
            let terms =
                [normal.x, normal.y, normal.z, offset.x, offset.y, offset.z, normal.dot(&offset), 1.0];
            let voxel = &mut sums[(0..3).map(|k| index[k] * strides[k]).sum::<usize>()];
            voxel.iter_mut().zip(terms).for_each(|(sum, term)| *sum += (weight * term) as f32);
        }
    }
    let distance = |sums: &[f32; 8]| {
        let [nx, ny, nz, x, y, z, height, _] = sums.map(|sum| sum / sums[7]);
        // Tangent planes lie outside a bulge by as much as the points' centroid lies inside it.
        if sums[7] > 0.0 { 0.5 * (height + nx * x + ny * y + nz * z) } else { most as f32 }
    };
    Some(Image { grid, values: sums.iter().map(distance).collect() })
}

//! The flat faces that may close a shape where it was cut off.

use std::f64::consts::{PI, TAU};

use nalgebra::Vector3;

use crate::align::radius;
use crate::geometry::{Boundary, SurfacePoint, Vector, longest_edge, resize};
use crate::median::median;

/// Slabs across a box have six.
const MOST_FACES: usize = 6;

/// For each of the even `samples` of `boundary`, the flat face that it lies on, if any; and the way that
/// each face looks.
///
/// Such a face has all the shape on one side. Just behind it the shape is hardly wider, where behind a
/// rounded end it keeps widening. That holds for the steps of an oblique cut through voxels too.
pub(super) fn flat_faces<const D: usize>(
    boundary: &Boundary<D>,
    samples: &[SurfacePoint<D>],
) -> (Vec<Option<usize>>, Vec<Vector<D>>) {
    let points: Vec<_> = samples.iter().map(|place| place.point).collect();
    // A wide opening is the cut itself.
    if samples.iter().map(|place| place.normal).sum::<Vector<D>>().norm() > 0.15 * samples.len() as f64 {
        return (vec![None; samples.len()], Vec::new());
    }
    let radius = radius(&points);
    let edge = median(boundary.cells.iter().map(|cell| longest_edge(&boundary.corners(cell))));
    // About a voxel for an oblique cut, and half of one for a cut between slices.
    let depths = [1.0, 0.5].map(|part| part * (0.7 * edge).clamp(0.04 * radius, 0.12 * radius));

    // At a third of the depth, a rounded end has a third of its width in space, and 0.58 of it in the plane or
    // along a ridge.
    let rounded = if D == 2 { 0.75 } else { 0.6 };
    // At each depth, how much of the boundary is flat at the far end of a direction, and where that begins.
    let ends = |direction: Vector<D>| {
        let heights: Vec<f64> = points.iter().map(|point| point.dot(&direction)).collect();
        let top = heights.iter().copied().fold(f64::MIN, f64::max);
        let width = |depth: f64| {
            let within = samples.iter().zip(&heights).filter(|(_, height)| **height > top - depth);
            within.map(|(place, _)| place.normal.dot(&direction)).sum::<f64>().abs() / samples.len() as f64
        };
        depths.map(|depth| (width(depth) - rounded * width(3.0 * depth), direction, top - 1.25 * depth))
    };
    let own = samples.iter().step_by(8).flat_map(|place| [place.normal, -place.normal]);
    let mut ranked: Vec<_> = own.chain(directions()).flat_map(ends).filter(|end| end.0 > 0.004).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut faces, mut taken) = (vec![None; points.len()], Vec::<Vector<D>>::new());
    for (_, direction, level) in ranked {
        if taken.len() == MOST_FACES || taken.iter().any(|other| other.dot(&direction) >= 0.8) {
            continue;
        }
        let on_face = |(point, face): (&Vector<D>, &Option<usize>)| {
            face.or((point.dot(&direction) > level).then_some(taken.len()))
        };
        let more: Vec<_> = points.iter().zip(&faces).map(on_face).collect();
        // Enough must be left to find the pose by.
        if 5 * more.iter().flatten().count() <= 3 * points.len() {
            faces = more;
            taken.push(direction);
        }
    }
    (faces, taken)
}

/// Directions a few degrees apart: in space, on a Fibonacci spiral.
fn directions<const D: usize>() -> impl Iterator<Item = Vector<D>> {
    let count = if D == 2 { 180 } else { 1500 };
    (0..count).map(move |k| {
        let share = (f64::from(k) + 0.5) / f64::from(count);
        let (height, angle) = if D == 2 {
            (0.0, TAU * share)
        } else {
            (1.0 - 2.0 * share, PI * (3.0 - 5f64.sqrt()) * f64::from(k))
        };
        let across = (1.0f64 - height * height).sqrt();
        resize(&Vector3::new(across * angle.cos(), across * angle.sin(), height))
    })
}

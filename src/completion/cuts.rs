//! The flat faces that may close a shape where it was cut off.

use std::f64::consts::{PI, TAU};

use nalgebra::Vector3;

use crate::align::centroid_size;
use crate::geometry::{Boundary, Place, Vector, longest_edge, resize};
use crate::median::median;

/// Slabs across a box have six.
const MOST_FACES: usize = 6;

/// For each of the even `samples` of `boundary`, the flat face that it lies on, if any.
///
/// Such a face has all the shape on one side. Just behind it the shape is hardly wider, where behind a
/// rounded end it keeps widening. That holds for the steps of an oblique cut through voxels too.
pub(super) fn flat_faces<const D: usize>(boundary: &Boundary<D>, samples: &[Place<D>]) -> Vec<Option<usize>> {
    let points: Vec<_> = samples.iter().map(|place| place.point).collect();
    let radius = centroid_size(&points) / (points.len() as f64).sqrt();
    let edge = median(boundary.cells.iter().map(|cell| longest_edge(&boundary.corners(cell))));
    let depth = (0.7 * edge).clamp(0.04 * radius, 0.12 * radius);
    let top = |direction: &Vector<D>| points.iter().map(|p| p.dot(direction)).fold(f64::MIN, f64::max);

    // How much of the boundary is flat at the far end of a direction.
    let flatness = |direction: &Vector<D>| {
        let (top, mut near, mut far) = (top(direction), 0.0, 0.0);
        for place in samples {
            let below = top - place.point.dot(direction);
            if below < 3.0 * depth {
                let facing = place.normal.dot(direction);
                far += facing;
                near += if below < depth { facing } else { 0.0 };
            }
        }
        (near.abs() - 0.55 * far.abs()) / samples.len() as f64
    };
    let own = samples.iter().step_by(8).flat_map(|place| [place.normal, -place.normal]);
    let mut ranked: Vec<_> =
        own.chain(directions()).map(|direction| (flatness(&direction), direction)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut faces: Vec<(Vector<D>, f64)> = Vec::new();
    for (_, direction) in ranked.into_iter().take_while(|(flatness, _)| *flatness > 0.004) {
        if faces.len() < MOST_FACES && faces.iter().all(|face| face.0.dot(&direction) < 0.8) {
            faces.push((direction, top(&direction) - 1.25 * depth));
        }
    }
    points
        .iter()
        .map(|point| faces.iter().position(|(direction, level)| point.dot(direction) > *level))
        .collect()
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

//! The flat faces that may close a shape where it was cut off.

use std::f64::consts::{PI, TAU};

use nalgebra::Vector3;

use crate::align::radius;
use crate::geometry::{Boundary, SurfacePoint, Vector, longest_edge, resize};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// A face is sought in a thin slab at the far end of each direction.
    struct CutParameters<const D: usize> {
        /// The most faces. A box has six.
        most_faces: usize = 6,
        /// If the mean of the samples' normals is longer than this, the shape is wide open, and that is its cut.
        open_normal: f64 = 0.15,
        /// The slab's depth, in median edges: about a voxel.
        depth: f64 = 0.7,
        /// Its least and greatest depth, in radii.
        depth_range: [f64; 2] = [0.04, 0.12],
        /// Both these shares of it are tried: a voxel for an oblique cut, and half of one for a cut between slices.
        depth_shares: [f64; 2] = [1.0, 0.5],
        /// The cross-section at that depth is compared with the one this many times as deep.
        behind: f64 = 3.0,
        /// An end is rounded up to this ratio of the two. A ball has a third, and a disc or a ridge 0.58.
        rounded: f64 = if D == 2 { 0.75 } else { 0.6 },
        /// A face's cross-section must exceed a rounded end's by this share of the boundary.
        least_flatness: f64 = 0.004,
        /// The samples within this many depths of the end belong to the face.
        face_depth: f64 = 1.25,
        /// The evenly spread directions that are tried, which are a few degrees apart.
        directions: u32 = if D == 2 { 180 } else { 1500 },
        /// The normal of one sample in so many is tried too.
        normal_stride: usize = 8,
        /// Two faces with this cosine between them are one.
        same_cosine: f64 = 0.8,
        /// The share of the samples that faces may take. Enough must be left to find the pose by.
        largest_share: f64 = 0.6,
    }
}

/// For each of the even `samples` of `boundary`, the flat face that it lies on, if any; and the outward
/// normal of each face.
///
/// Such a face has all the shape on one side. Just behind it the shape is hardly wider, where behind a
/// rounded end it keeps widening. That holds for the steps of an oblique cut through voxels too.
pub(super) fn flat_faces<const D: usize>(
    boundary: &Boundary<D>,
    samples: &[SurfacePoint<D>],
) -> (Vec<Option<usize>>, Vec<Vector<D>>) {
    let points: Vec<_> = samples.iter().map(|place| place.point).collect();
    let parameters = CutParameters::<D>::default();
    if samples.iter().map(|place| place.normal).sum::<Vector<D>>().norm()
        > parameters.open_normal * samples.len() as f64
    {
        return (vec![None; samples.len()], Vec::new());
    }
    let radius = radius(&points);
    let edge = median(boundary.cells.iter().map(|cell| longest_edge(&boundary.corners(cell))));
    let [least, most] = parameters.depth_range.map(|depth| depth * radius);
    let depths = parameters.depth_shares.map(|share| share * (parameters.depth * edge).clamp(least, most));

    // For each depth: the flatness of the far end of a direction, that direction, and the height of the face.
    let ends = |direction: Vector<D>| {
        let heights: Vec<f64> = points.iter().map(|point| point.dot(&direction)).collect();
        let top = heights.iter().copied().fold(f64::MIN, f64::max);
        let width = |depth: f64| {
            let within = samples.iter().zip(&heights).filter(|(_, height)| **height > top - depth);
            within.map(|(place, _)| place.normal.dot(&direction)).sum::<f64>().abs() / samples.len() as f64
        };
        depths.map(|depth| {
            (
                width(depth) - parameters.rounded * width(parameters.behind * depth),
                direction,
                top - parameters.face_depth * depth,
            )
        })
    };
    let own =
        samples.iter().step_by(parameters.normal_stride).flat_map(|place| [place.normal, -place.normal]);
    let mut ranked: Vec<_> = own
        .chain(directions(parameters.directions))
        .flat_map(ends)
        .filter(|end| end.0 > parameters.least_flatness)
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut faces, mut taken) = (vec![None; points.len()], Vec::<Vector<D>>::new());
    for (_, direction, level) in ranked {
        if taken.len() == parameters.most_faces
            || taken.iter().any(|other| other.dot(&direction) >= parameters.same_cosine)
        {
            continue;
        }
        let on_face = |(point, face): (&Vector<D>, &Option<usize>)| {
            face.or((point.dot(&direction) > level).then_some(taken.len()))
        };
        let more: Vec<_> = points.iter().zip(&faces).map(on_face).collect();
        if more.iter().flatten().count() as f64 / points.len() as f64 <= parameters.largest_share {
            faces = more;
            taken.push(direction);
        }
    }
    (faces, taken)
}

/// `count` evenly spread directions: in space, on a Fibonacci spiral.
fn directions<const D: usize>(count: u32) -> impl Iterator<Item = Vector<D>> {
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

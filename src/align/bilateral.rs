//! Shapes that have a left and a right side of their own.

use super::template::are_paired;
use super::{procrustes_pose, radius};
use crate::geometry::{
    Alignment, Boundary, Bvh, Hint, Matrix, PointIndex, Pose, Vector, centroid, symmetric_eigen,
};
use crate::parameters::parameters;

parameters! {
    struct BilateralParameters {
        /// The rounds in which a plane is fitted to the shape's own mirror image.
        rounds: usize = 25,
        /// The most points that it is fitted on.
        samples: usize = 1000,
        /// The world's x runs from right to left in a scan, so its plane is taken if it leaves at most this many times
        /// what the best does.
        preference: f64 = 1.5,
        /// A landmark whose mirror image lies more than this many radii from its partner is wrongly paired.
        unpaired: f64 = 0.4,
    }
}

fn across<const D: usize>(normal: &Vector<D>, through: &Vector<D>) -> Pose<D> {
    Pose::through(Matrix::identity() - normal * normal.transpose() * 2.0, through, through)
}

/// The reflections that take a shape nearly onto itself, each with the root mean square distance that it leaves, in
/// radii. The first starts from the world's x.
fn mirror_planes<const D: usize>(shape: &Boundary<D>) -> Vec<(Pose<D>, f64)> {
    let (tuned, all, centre) = (BilateralParameters::default(), &shape.points, centroid(&shape.points));
    let points = Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(tuned.samples)));
    let (index, surface) = (PointIndex::new(all), (!shape.is_bare()).then(|| Bvh::new(shape.clone())));
    let nearest = |point: Vector<D>| match &surface {
        Some(surface) => surface.nearest(&point, Hint::default()).point,
        None => all[index.nearest(&point)],
    };
    let fitted = |normal: Vector<D>| {
        let (mut plane, mut squares) = (across(&normal, &centre), 0.0);
        for _ in 0..tuned.rounds {
            let images = Vec::from_iter(points.iter().map(|point| nearest(plane.apply(point))));
            squares = points.iter().zip(&images).map(|(p, q)| (plane.apply(p) - q).norm_squared()).sum();
            plane = reflection(&points, &images);
        }
        (plane, (squares / points.len() as f64).sqrt() / radius(all))
    };
    let axes =
        symmetric_eigen(&all.iter().map(|p| (p - centre) * (p - centre).transpose()).sum::<Matrix<D>>()).1;
    [Vector::from_fn(|k, _| f64::from(k == 0))]
        .into_iter()
        .chain(axes.column_iter().map(|axis| axis.into_owned()))
        .map(fitted)
        .collect()
}

/// The reflection in a plane that best takes `points` to their `images`.
fn reflection<const D: usize>(points: &[Vector<D>], images: &[Vector<D>]) -> Pose<D> {
    let centre = (centroid(points) + centroid(images)) / 2.0;
    let cross: Matrix<D> =
        points.iter().zip(images).map(|(p, q)| (p - centre) * (q - centre).transpose()).sum();
    across(&symmetric_eigen(&(cross + cross.transpose())).1.column(D - 1).into_owned(), &centre)
}

/// The reflection that takes a shape most nearly onto itself, and the distance that it leaves, in radii.
pub(crate) fn mirror_plane<const D: usize>(shape: &Boundary<D>) -> (Pose<D>, f64) {
    let planes = mirror_planes(shape);
    let best = *planes.iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is an axis");
    if planes[0].1 <= BilateralParameters::default().preference * best.1 { planes[0] } else { best }
}

/// Whether landmarks lie in pairs about a plane, with the rest on it.
pub(crate) fn are_bilateral<const D: usize>(landmarks: &[Vector<D>]) -> bool {
    let planes = mirror_planes(&Boundary::landmarks(landmarks.to_vec()));
    planes.iter().any(|(plane, _)| are_paired(landmarks, plane, radius(landmarks)))
}

/// Exchanges the two of each of `pairs`, if there is a value for them all.
pub(crate) fn swap_pairs<T>(values: &mut [T], pairs: &[[usize; 2]]) {
    if pairs.iter().flatten().all(|&at| at < values.len()) {
        pairs.iter().for_each(|&[left, right]| values.swap(left, right));
    }
}

/// The landmarks that lie far from the mirror images of their partners in `pairs` or, with none, from their own.
pub(crate) fn wrongly_paired<const D: usize>(landmarks: &[Vector<D>], pairs: &[[usize; 2]]) -> Vec<usize> {
    let mut images = Pose::mirror().apply_all(landmarks);
    swap_pairs(&mut images, pairs);
    let (pose, far) = (
        procrustes_pose(&images, landmarks, Alignment::Rigid),
        BilateralParameters::default().unpaired * radius(landmarks),
    );
    (0..landmarks.len()).filter(|&at| (pose.apply(&images[at]) - landmarks[at]).norm() > far).collect()
}

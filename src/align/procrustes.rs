use crate::geometry::{Alignment, Matrix, Pose, Vector, centroid, determinant, nearest_rotation};

/// The root of the summed squared distances of points from their mean.
pub(crate) fn centroid_size<const D: usize>(points: &[Vector<D>]) -> f64 {
    let centre = centroid(points);
    points.iter().map(|p| (p - centre).norm_squared()).sum::<f64>().sqrt()
}

/// The root mean square distance of points from their mean.
pub(crate) fn radius<const D: usize>(points: &[Vector<D>]) -> f64 {
    centroid_size(points) / (points.len() as f64).sqrt()
}

/// The sum of `to · fromᵀ` over pairs of points, each set about its own mean.
pub(super) fn covariance<const D: usize>(from: &[Vector<D>], to: &[Vector<D>]) -> Matrix<D> {
    let (a, b) = (centroid(from), centroid(to));
    from.iter().zip(to).map(|(p, q)| (q - b) * (p - a).transpose()).sum()
}

/// The pose that best takes the points `from` to the corresponding points `to`, never by a
/// reflection. A similarity matches the two centroid sizes, so it is the same both ways.
#[inline(never)]
pub fn procrustes_pose<const D: usize>(
    from: &[Vector<D>],
    to: &[Vector<D>],
    alignment: Alignment,
) -> Pose<D> {
    let cross = covariance(from, to);
    let linear = match alignment {
        Alignment::None => return Pose::identity(),
        Alignment::Rigid => nearest_rotation(&cross),
        Alignment::Affine if determinant(&cross) > 0.0 => {
            cross * Pose { linear: covariance(from, from), ..Pose::identity() }.inverse().linear
        }
        // The best affine map onto a mirror image would reflect, and between flat sets there is none.
        Alignment::Similarity | Alignment::Affine => {
            nearest_rotation(&cross) * (centroid_size(to) / centroid_size(from))
        }
    };
    Pose::through(linear, &centroid(from), &centroid(to))
}

/// The root of the summed squared distances that a similarity leaves between corresponding points, at the size of `to`.
pub(crate) fn procrustes_gap<const D: usize>(from: &[Vector<D>], to: &[Vector<D>]) -> f64 {
    let pose = procrustes_pose(from, to, Alignment::Similarity);
    from.iter().zip(to).map(|(p, q)| (pose.apply(p) - q).norm_squared()).sum::<f64>().sqrt()
}

/// The root mean square distance between corresponding points once they are aligned by a similarity, in radii.
pub(crate) fn procrustes_distance<const D: usize>(a: &[Vector<D>], b: &[Vector<D>]) -> f64 {
    procrustes_gap(a, b) / centroid_size(b)
}

/// The same, or that from the mirror image of `b` if it is less.
pub(crate) fn distance_of_either_hand<const D: usize>(a: &[Vector<D>], b: &[Vector<D>]) -> f64 {
    procrustes_distance(a, b).min(procrustes_distance(a, &Pose::mirror().apply_all(b)))
}

/// The mean of corresponding point sets by generalised Procrustes analysis (Gower 1975): the full
/// Procrustes mean unless the alignment is rigid or none.
///
/// It is centred, at the sets' mean centroid size and in their mean orientation. There must be at
/// least one set, and each must have a size.
#[inline(never)]
pub fn procrustes_mean<const D: usize>(sets: &[&[Vector<D>]], alignment: Alignment) -> Vec<Vector<D>> {
    /// The iteration ends once the mean moves by under this share of its size, or after so many rounds.
    const TOLERANCE: f64 = 1e-13;
    const MOST_ROUNDS: usize = 500;

    let count = sets.len() as f64;
    if alignment == Alignment::None {
        return (0..sets[0].len())
            .map(|i| sets.iter().map(|set| set[i]).sum::<Vector<D>>() / count)
            .collect();
    }
    let frames: Vec<_> = sets.iter().map(|set| (centroid(set), centroid_size(set))).collect();
    let size = frames.iter().map(|frame| frame.1).sum::<f64>() / count;
    let mut mean: Vec<_> = sets[0].iter().map(|p| p - frames[0].0).collect();
    let mut orientation = Matrix::zeros();
    for _ in 0..MOST_ROUNDS {
        let mut sum = vec![Vector::zeros(); mean.len()];
        orientation = Matrix::zeros();
        for (set, (centre, size)) in sets.iter().zip(&frames) {
            let cross: Matrix<D> = set.iter().zip(&mean).map(|(p, m)| m * (p - centre).transpose()).sum();
            let turn = nearest_rotation(&cross);
            let scale =
                if alignment == Alignment::Rigid { 1.0 / count } else { turn.dot(&cross) / (size * size) };
            sum.iter_mut().zip(*set).for_each(|(total, p)| *total += turn * (p - centre) * scale);
            orientation += turn.transpose();
        }
        if alignment != Alignment::Rigid {
            sum = Pose::scaling(size / centroid_size(&sum)).apply_all(&sum);
        }
        let change: f64 = sum.iter().zip(&mean).map(|(new, old)| (new - old).norm_squared()).sum();
        mean = sum;
        if change.sqrt() < TOLERANCE * size {
            break;
        }
    }
    Pose { linear: nearest_rotation(&orientation), ..Pose::identity() }.apply_all(&mean)
}

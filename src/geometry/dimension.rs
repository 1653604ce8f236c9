//! The formulas that differ between the plane and space. `D` is 2 or 3, and each branch on it is
//! resolved at compile time.

use nalgebra::{Matrix3, Rotation3, SMatrix, SVector, Vector3};

/// A point or a direction.
pub type Vector<const D: usize> = SVector<f64, D>;
/// A linear map.
pub type Matrix<const D: usize> = SMatrix<f64, D, D>;

/// Drops the last coordinate, or adds a zero one.
#[inline(always)]
pub(crate) fn resize<const A: usize, const B: usize>(v: &Vector<A>) -> Vector<B> {
    let mut resized = Vector::zeros();
    for i in 0..A.min(B) {
        resized.data.0[0][i] = v.data.0[0][i];
    }
    resized
}

/// Drops the last row and column, or adds those of the identity.
pub(crate) fn resize_matrix<const A: usize, const B: usize>(m: &Matrix<A>) -> Matrix<B> {
    Matrix::from_fn(|i, j| if i < A && j < A { m[(i, j)] } else { f64::from(i == j) })
}

pub(crate) fn determinant<const D: usize>(m: &Matrix<D>) -> f64 {
    resize_matrix::<D, 3>(m).determinant()
}

/// The outward normal of a segment or triangle, as long as the cell is large.
#[inline(always)]
pub(crate) fn area_normal<const D: usize>(corners: &[Vector<D>; D]) -> Vector<D> {
    const { assert!(D == 2 || D == 3, "shapes are 2D or 3D") };
    let (u, v) = (corners[1] - corners[0], corners[D - 1] - corners[0]);
    let mut normal = u;
    for k in 0..D {
        let (i, j) = ((k + 1) % D, (k + 2) % D);
        normal[k] = if D == 2 { u[i] * [1.0, -1.0][k % 2] } else { 0.5 * (u[i] * v[j] - u[j] * v[i]) };
    }
    normal
}

/// Two unit vectors across the unit vector `v`, right-handed with it. In the plane the second is zero.
pub(crate) fn perpendiculars<const D: usize>(v: &Vector<D>) -> [Vector<D>; 2] {
    let v: Vector3<f64> = resize(v);
    let least_along = if D == 2 { 2 } else { v.iamin() };
    let first = unit(Vector3::ith(least_along, 1.0).cross(&v));
    [resize(&first), resize(&v.cross(&first))]
}

/// The `values` at a cell's vertices.
#[inline(always)]
pub(crate) fn gather<const D: usize>(values: &[Vector<D>], cell: &[u32; D]) -> [Vector<D>; D] {
    // A plain loop stays in registers, where `map` goes through memory at several times the cost.
    let mut corners = [Vector::zeros(); D];
    for k in 0..D {
        corners[k] = values[cell[k] as usize];
    }
    corners
}

/// The point with the barycentric coordinates `weights` among `corners`.
#[inline(always)]
pub(crate) fn mix<const D: usize>(corners: &[Vector<D>; D], weights: &[f64; D]) -> Vector<D> {
    (1..D).fold(corners[0] * weights[0], |sum, k| sum + corners[k] * weights[k])
}

/// The length of a cell's longest edge.
pub(crate) fn longest_edge<const D: usize>(corners: &[Vector<D>; D]) -> f64 {
    (0..D).map(|k| (corners[k] - corners[(k + 1) % D]).norm_squared()).fold(0.0, f64::max).sqrt()
}

/// The side of a square, or the length of a segment, that has this much `area`.
pub(crate) fn side_of<const D: usize>(area: f64) -> f64 {
    if D == 2 { area } else { area.sqrt() }
}

/// Visits the equal cells that come of cutting each edge of a cell into `cuts`.
pub(crate) fn subdivide<const D: usize>(
    corners: &[Vector<D>; D],
    cuts: usize,
    mut visit: impl FnMut([Vector<D>; D]),
) {
    let (u, v) = ((corners[1] - corners[0]) / cuts as f64, (corners[D - 1] - corners[0]) / cuts as f64);
    for j in 0..if D == 2 { 1 } else { cuts } {
        for i in 0..cuts - j {
            let at = corners[0] + u * i as f64 + v * j as f64;
            visit(std::array::from_fn(|k| [at, at + u, at + v][k]));
            if D == 3 && i + j + 1 < cuts {
                visit(std::array::from_fn(|k| [at + u, at + u + v, at + v][k]));
            }
        }
    }
}

/// The coordinate axes that a rotation can turn about: z alone in the plane.
pub(crate) const fn rotation_axes<const D: usize>() -> std::ops::Range<usize> {
    if D == 2 { 2..3 } else { 0..3 }
}

/// The rotation about `turn` by its length. In the plane, `turn` lies along z.
pub(crate) fn rotation<const D: usize>(turn: Vector3<f64>) -> Matrix<D> {
    resize_matrix(Rotation3::new(turn).matrix())
}

/// The rotation, never a reflection, that is closest to `m`.
pub(crate) fn nearest_rotation<const D: usize>(m: &Matrix<D>) -> Matrix<D> {
    if D == 2 {
        return rotation(Vector3::z() * (m[(1, 0)] - m[(0, 1)]).atan2(m[(0, 0)] + m[(1, 1)]));
    }
    /// The polar iteration is used if the determinant is over this share of the cubed norm.
    const WELL_CONDITIONED: f64 = 1e-4;
    let m: Matrix3<f64> = resize_matrix(m);
    if m.determinant() > WELL_CONDITIONED * m.norm().powi(3) {
        return resize_matrix(&polar(m));
    }
    // Horn's quaternion method (1987). Unlike a 3 × 3 SVD it keeps full accuracy on flat shapes.
    let skew = Vector3::new(m[(2, 1)] - m[(1, 2)], m[(0, 2)] - m[(2, 0)], m[(1, 0)] - m[(0, 1)]);
    let symmetric = m + m.transpose() - Matrix3::identity() * m.trace();
    let form = Matrix::<4>::from_fn(|i, j| match (i, j) {
        (3, 3) => m.trace(),
        (3, k) | (k, 3) => skew[k],
        _ => symmetric[(i, j)],
    });
    let best = symmetric_eigen(&form).1.column(0).into_owned();
    resize_matrix(nalgebra::UnitQuaternion::new_normalize(best.into()).to_rotation_matrix().matrix())
}

/// The rotation in the polar decomposition of a matrix of positive determinant, by Newton's scaled iteration
/// (Higham 1986). That takes a tenth of the time of Horn's method.
fn polar(mut m: Matrix3<f64>) -> Matrix3<f64> {
    const MOST_STEPS: usize = 20;
    for _ in 0..MOST_STEPS {
        let cofactors = Matrix3::from_columns(&[1, 2, 0].map(|k| m.column(k).cross(&m.column((k + 1) % 3))));
        let (own, other) =
            (m * (3.0 / m.norm_squared()).sqrt(), cofactors * (3.0 / cofactors.norm_squared()).sqrt());
        m = 0.5 * (own + other);
        if (own - other).norm_squared() < 1e-16 {
            break;
        }
    }
    m
}

/// The angle through which the rotation `r` turns, from 0 to π.
pub(crate) fn rotation_angle<const D: usize>(r: &Matrix<D>) -> f64 {
    (0.5 * (resize_matrix::<D, 3>(r).trace() - 1.0)).clamp(-1.0, 1.0).acos()
}

/// The eigenvalues of a small symmetric matrix, largest first, and its eigenvectors as columns.
pub(crate) fn symmetric_eigen<const N: usize>(m: &Matrix<N>) -> (Vector<N>, Matrix<N>) {
    let view = faer::MatRef::from_column_major_slice(m.as_slice(), N, N);
    match view.self_adjoint_eigen(faer::Side::Lower) {
        Ok(eigen) => {
            (Vector::from_fn(|i, _| eigen.S()[N - 1 - i]), Matrix::from_fn(|i, j| eigen.U()[(i, N - 1 - j)]))
        }
        // Only a matrix that is not finite fails to converge.
        Err(_) => (Vector::repeat(f64::NAN), Matrix::identity()),
    }
}

/// `v` at length one, or zero if it has no direction.
#[inline(always)]
pub(crate) fn unit<const D: usize>(v: Vector<D>) -> Vector<D> {
    let length = v.norm();
    if length > 0.0 { v * length.recip() } else { v }
}

/// The mean of some points.
pub(crate) fn centroid<const D: usize>(points: &[Vector<D>]) -> Vector<D> {
    points.iter().sum::<Vector<D>>() / points.len() as f64
}

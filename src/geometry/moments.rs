use super::{Boundary, Matrix, Pose, Vector, area_normal, determinant, symmetric_eigen};

/// Where a boundary is, how large, and which way it points. None of it depends on the sampling.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments<const D: usize> {
    pub centre: Vector<D>,
    /// The root mean square distance from the centre.
    pub radius: f64,
    /// A rotation whose columns are the principal axes, longest first.
    pub axes: Matrix<D>,
    /// The standard deviation along each axis, in radii.
    pub spread: Vector<D>,
}

impl<const D: usize> Moments<D> {
    pub fn of(boundary: &Boundary<D>) -> Self {
        let origin = boundary.points[0];
        // A simplex's exact second moment is that of masses at its centre and at its corners.
        let mut at_corners = vec![0.0; boundary.points.len()];
        let mass = |cell: &[u32; D]| {
            let corners = boundary.corners(cell);
            let area = area_normal(&corners).norm();
            cell.iter().for_each(|&v| at_corners[v as usize] += area);
            (corners.iter().sum::<Vector<D>>() * (1.0 / D as f64) - origin, area)
        };
        let masses: Vec<_> = boundary.cells.iter().map(mass).collect();
        let (total, first, of_centres) = sums(masses.iter().copied());
        let of_corners = sums(boundary.points.iter().map(|point| point - origin).zip(at_corners)).2;
        let second = (of_centres * (D * D) as f64 + of_corners) / (D * (D + 1)) as f64;
        let centre = first / total;
        let (variances, mut axes) = symmetric_eigen(&(second / total - centre * centre.transpose()));
        // Each axis points to the longer tail, so that the frame turns with the shape.
        for k in 0..D - 1 {
            let axis = axes.column(k).into_owned();
            if masses.iter().map(|(at, area)| area * (at - centre).dot(&axis).powi(3)).sum::<f64>() < 0.0 {
                axes.column_mut(k).neg_mut();
            }
        }
        if determinant(&axes) < 0.0 {
            axes.column_mut(D - 1).neg_mut();
        }
        let spread = variances.map(|variance| (variance.max(0.0) / variances.sum()).sqrt());
        Self { centre: centre + origin, radius: variances.sum().sqrt(), axes, spread }
    }

    /// The pose from the shape's own frame, where it is centred, on its principal axes and of radius one.
    pub fn frame(&self) -> Pose<D> {
        Pose { linear: self.axes * self.radius, shift: self.centre }
    }
}

/// The total of point masses, and their first and second moments.
#[inline(always)]
fn sums<const D: usize>(masses: impl Iterator<Item = (Vector<D>, f64)>) -> (f64, Vector<D>, Matrix<D>) {
    let (mut total, mut first, mut second) = (0.0, [0.0; D], [[0.0; D]; D]);
    for (at, mass) in masses {
        total += mass;
        for i in 0..D {
            first[i] += mass * at[i];
            (0..=i).for_each(|j| second[i][j] += mass * at[i] * at[j]);
        }
    }
    (total, first.into(), Matrix::from_fn(|i, j| second[i.max(j)][i.min(j)]))
}

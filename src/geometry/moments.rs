use super::{Boundary, Matrix, Pose, Vector, area_normal, centroid, determinant, symmetric_eigen};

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
        let (mut total, mut first, mut second) = (0.0, Vector::zeros(), Matrix::zeros());
        let mut masses = Vec::with_capacity(boundary.cells.len());
        for cell in &boundary.cells {
            let mut corners = boundary.corners(cell);
            corners.iter_mut().for_each(|corner| *corner -= origin);
            let (area, middle) = (area_normal(&corners).norm(), centroid(&corners));
            // The exact second moment of a simplex.
            let sum = middle * D as f64;
            let squares = corners.iter().fold(sum * sum.transpose(), |all, c| all + c * c.transpose());
            total += area;
            first += middle * area;
            second += squares * (area / (D * (D + 1)) as f64);
            masses.push((middle, area));
        }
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

    /// The pose from the shape's own frame, where it is centred, upright and of radius one.
    pub fn frame(&self) -> Pose<D> {
        Pose { linear: self.axes * self.radius, shift: self.centre }
    }
}

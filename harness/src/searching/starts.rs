use shapefit::geometry::{Boundary, Matrix, Pose, Vector};

/// The centroid of the area or volume inside a closed boundary.
pub(crate) fn centre_of_mass<const D: usize>(shape: &Boundary<D>) -> Vector<D> {
    let (apex, mut mass, mut moment) = (shape.points[0], 0.0, Vector::zeros());
    for cell in &shape.cells {
        let edges = shape.corners(cell).map(|corner| corner - apex);
        let cone = Pose { linear: Matrix::from_columns(&edges), shift: apex }.determinant();
        mass += cone;
        moment += edges.iter().sum::<Vector<D>>() * cone;
    }
    apex + moment / (mass * (D + 1) as f64)
}

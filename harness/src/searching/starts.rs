use serde::Serialize;
use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::image::Grid;

/// Where the searches of a comparison begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Starts {
    /// Wherever the model finds the object. One that cannot look for it takes the mean pose.
    #[default]
    Found,
    /// In the mean pose that the training shapes had against their images' centres.
    MeanPose,
    /// This many voxels from the true centroid, each way along each of the image's axes. This uses the
    /// truth, and stands in for a user's click on an object that is small in its image.
    Offset(f64),
}

impl Starts {
    /// The way from the `usual` start to each of these.
    pub(super) fn shifts<const D: usize>(
        self,
        usual: &Boundary<D>,
        truth: &Boundary<D>,
        grid: &Grid<D>,
    ) -> Vec<Vector<D>> {
        let Self::Offset(voxels) = self else { return vec![Vector::zeros()] };
        let centred = centre_of_mass(truth) - centre_of_mass(usual);
        let steps =
            (0..D).flat_map(|axis| [voxels, -voxels].map(|step| grid.to_world.linear.column(axis) * step));
        steps.map(|step| centred + step).collect()
    }

    /// The starts in words that follow "from".
    pub(crate) fn described(self, dimension: usize) -> String {
        let unit = if dimension == 2 { "pixels" } else { "voxels" };
        match self {
            Self::Found => "where the object is found".into(),
            Self::MeanPose => "the mean training pose".into(),
            Self::Offset(voxels) => format!("starts {voxels} {unit} off the true centroid"),
        }
    }
}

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

//! Models that are a mean and a basis alone.

use std::sync::OnceLock;

use super::model::ModelParameters;
use super::{Correspondence, Encoder, Encoding, Model, Pdm, Representation, Selection};
use crate::Result;
use crate::align::{RotationPrior, centroid_size, procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Pose, Vector, centroid};
use crate::model::{Fitter, ShapeModel, State};

/// The representation of a model that is known only by its mean and basis. A shape's features are its scores along
/// the modes, and are found by fitting the model to it.
#[derive(Clone)]
pub struct Linear<const D: usize> {
    /// Its features are its scores.
    model: ShapeModel<D>,
    /// Finds the mean's points on a shape.
    pdm: Pdm<D>,
}

impl<const D: usize> Linear<D> {
    pub(crate) fn new(model: &ShapeModel<D>, alignment: Alignment, rotation_prior: RotationPrior) -> Self {
        let pdm = Pdm {
            reference: model.mean().clone(),
            alignment,
            correspondence: Correspondence::Auto,
            registration: OnceLock::new(),
            rotation_prior,
            slider: None,
            backdrop: None,
        };
        Self { model: model.with_scores_as_features(), pdm }
    }

    pub(super) fn rotation_prior(&self) -> RotationPrior {
        self.pdm.rotation_prior
    }

    /// The mean shape, posed on corresponding `points`.
    fn start(&self, points: &[Vector<D>]) -> State<D> {
        let mean = &self.model.mean().points;
        let mut pose = procrustes_pose(mean, points, self.alignment());
        if !self.turns() && self.alignment() != Alignment::None {
            pose = Pose::through(Pose::scaling(pose.scale()).linear, &centroid(mean), &centroid(points));
        }
        State { pose, weights: vec![0.0; self.model.modes()] }
    }
}

impl<const D: usize> Representation<D> for Linear<D> {
    fn layout(&self) -> &Boundary<D> {
        self.model.mean()
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        let ModelParameters { point_noise, boundary_noise, .. } = Default::default();
        let target = Boundary::landmarks(self.pdm.corresponding_points(shape)?.into_owned());
        let fitter = |noise: f64| Fitter {
            model: &self.model,
            alignment: self.alignment(),
            turns: self.turns(),
            noise: noise * radius(&target.points),
            outlier_gap: f64::INFINITY,
        };
        let mut state = fitter(point_noise).fit_shape(self.start(&target.points), &target);

        // Unless the model reproduces these points, they may not be the ones that its own representation would have
        // picked. Then the boundary itself is fitted, so that the points can slide.
        let fitted = fitter(point_noise).shape(&state);
        let squares: f64 =
            fitted.points.iter().zip(&target.points).map(|(p, q)| (p - q).norm_squared()).sum();
        if !shape.is_bare()
            && !fitted.is_bare()
            && squares.sqrt() > boundary_noise * centroid_size(&target.points)
        {
            state = fitter(boundary_noise).fit_shape(state, shape);
        }
        Ok(Encoding { pose: state.pose, features: self.model.pca.features(&state.weights), missed_rays: 0 })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        self.model.points(&self.model.project(features, usize::MAX))
    }

    fn alignment(&self) -> Alignment {
        self.pdm.alignment
    }

    fn turns(&self) -> bool {
        self.rotation_prior() != RotationPrior::Never
    }
}

impl<const D: usize> Model<D> {
    /// A linear model of these shapes, such as those of [`ShapeModel::from_basis`]. It can be saved, sampled and
    /// projected onto. It cannot [`complete`](Self::complete), as it has no pose statistics.
    ///
    /// ```
    /// use shapefit::geometry::{Alignment, Boundary, Vector};
    /// use shapefit::{model::ShapeModel, training::Model};
    ///
    /// let mean = Boundary::landmarks([[0.0, 0.0], [2.0, 0.0], [1.0, 2.0]].map(Vector::from).into());
    /// let basis = shapefit::ndarray::array![[[0.0, 0.0], [0.0, 0.0], [0.0, 0.1]]];
    /// let model = Model::linear(&ShapeModel::from_basis(mean, basis.view(), &[0.01])?, Alignment::Rigid);
    ///
    /// let taller = Boundary::landmarks([[5.0, 0.0], [7.0, 0.0], [6.0, 2.2]].map(Vector::from).into());
    /// let weights = model.project(&model.encode(&taller)?, 1).weights;
    /// assert!((weights[0] - 2.0).abs() < 1e-3);
    /// # Ok::<(), shapefit::Error>(())
    /// ```
    pub fn linear(shape: &ShapeModel<D>, alignment: Alignment) -> Self {
        Self::on_basis(Linear::new(shape, alignment, RotationPrior::Free))
    }

    /// This linear model, with other shapes.
    pub(super) fn with_linear_shape(&self, shape: &ShapeModel<D>) -> Self {
        let rotation_prior = self.encoder.rotation_prior().unwrap_or(RotationPrior::Free);
        let Self { shape, encoder, .. } =
            Self::on_basis(Linear::new(shape, self.encoder.alignment(), rotation_prior));
        Self { shape, encoder, ..self.clone() }
    }

    fn on_basis(linear: Linear<D>) -> Self {
        let (shape, encoder) = (linear.model.clone(), Encoder::Linear(linear.into()));
        Self {
            shape,
            encoder,
            pose_statistics: None,
            selection: Selection::default(),
            conventions: Default::default(),
        }
    }
}

impl<const D: usize, R: Representation<D>> Model<D, R> {
    /// This model without its representation, so that one on a representation of your own can be saved.
    ///
    /// The mean, basis, variances and pose statistics stay, so it samples and completes as this model does, and takes
    /// this model's segmenter. It encodes a shape by fitting the basis to it, so its scores are near this model's, and
    /// not the same.
    pub fn to_linear(&self) -> Model<D> {
        let rotation_prior = if self.encoder.turns() { RotationPrior::Free } else { RotationPrior::Never };
        Model {
            pose_statistics: self.pose_statistics.clone(),
            selection: self.selection.clone(),
            ..Model::on_basis(Linear::new(&self.shape, self.encoder.alignment(), rotation_prior))
        }
    }
}

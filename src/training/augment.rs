//! Smooth modes after the learned ones, for the variation that a few cases have not shown.

use faer::{Mat, MatRef};

use super::added_variance::AddedVariance;
use super::pose_metric::motion_of;
use super::{Built, Cases, Encoder, Model, PointWeights, Representation};
use crate::align::{Motion, radius};
use crate::geometry::{Matrix, Neighbours, Vector, centroid};
use crate::model::{Covariance, KernelFields, MOST_ADDED_MODES, Pca, ShapeModel, orthonormal};
use crate::parameters::parameters;
use crate::{Error, Progress, Result};

/// The fewest modes that [`Built::augment`] gives a model in all, if its features allow them.
pub const AUGMENTED_MODES: usize = 100;

parameters! {
    /// All but the first were set on held-out cases within the training hippocampi.
    struct AugmentParameters {
        /// The fewest modes that are added, however many were learned.
        fewest_added: usize = 50,
        /// The length scale of the Matérn 3/2 kernel, in radii. Half of it raises the errors by 1% to 4%.
        length: f64 = 0.3,
        /// The amplitude of a movement along the boundary, where one across it has amplitude one. Sliding changes the
        /// shape little, so few modes should be spent on it.
        sliding: f64 = 0.3,
        /// A point's variance goes with its learned one, plus this share of the mean over the points.
        even_share: f64 = 0.3,
    }
}

/// The rounds of smoothing over neighbours that keep a crease or one noisy point from showing in the modes.
const SMOOTHING_ROUNDS: usize = 2;

impl<const D: usize> Model<D> {
    /// The model with up to `modes` more, as by [`ShapeModel::augment`], but on its own features. A DDM keeps the part
    /// of each displacement that lies along its ray, and a PDM or a weighted hybrid the part that is no change of pose.
    ///
    /// # Errors
    /// As for [`ShapeModel::augment`].
    pub fn augment(
        &self,
        kernel: impl Fn(&Vector<D>, &Vector<D>) -> Matrix<D> + Sync,
        modes: usize,
    ) -> Result<Self> {
        let Some((width, maps)) = self.feature_maps() else {
            return Ok(self.with_linear_shape(&self.shape.augment(kernel, modes)?));
        };
        let points = &self.shape.mean().points;
        let covariance = |a: usize, b: usize| maps[a] * kernel(&points[a], &points[b]) * maps[b].transpose();
        let fields = self.fields(width, &maps, &covariance, modes)?;
        Ok(Self { shape: self.shape_with(&fields, modes, |variance| variance)?, ..self.clone() })
    }

    /// How many features each point has, and for each point a matrix whose first rows take its movement to theirs. A
    /// linear model's features belong to no point.
    fn feature_maps(&self) -> Option<(usize, Vec<Matrix<D>>)> {
        let (points, weights) = (0..self.shape.mean().points.len(), self.encoder.point_weights());
        let along = |(point, direction): (usize, &Vector<D>)| {
            Vector::<D>::identity() * direction.transpose() * PointWeights::factor(weights, point)
        };
        match &self.encoder {
            Encoder::Pdm(_) => Some((D, vec![Matrix::identity(); points.len()])),
            Encoder::Ddm(ddm) => Some((1, ddm.rays.directions.iter().enumerate().map(along).collect())),
            Encoder::Hybrid(hybrid) => Some((D, points.map(|point| hybrid.feature_map(point)).collect())),
            Encoder::Linear(_) => None,
        }
    }

    /// The fields of a `covariance`, as far as a shape's features, with these `maps`, can follow them.
    fn fields(
        &self,
        width: usize,
        maps: &[Matrix<D>],
        covariance: Covariance<D>,
        modes: usize,
    ) -> Result<KernelFields> {
        let fields = self.shape.kernel_fields(width, covariance, modes)?;
        let (points, alignment) = (&self.encoder.layout().points, self.encoder.alignment());
        // Procrustes alignment in the features' own metric leaves no change of pose in them. Any other does leave some.
        let motion = match &self.encoder {
            Encoder::Pdm(_) => {
                Motion { alignment, turns: true, centre: centroid(points), radius: radius(points) }
            }
            Encoder::Hybrid(hybrid) if hybrid.weights.is_some() => motion_of(&hybrid.registration.aligner),
            _ => return Ok(fields),
        };
        let mut changes = Mat::zeros(Motion::<D>::MOST, points.len() * D);
        for at in 0..changes.ncols() {
            let axis = maps[at / D].row(at % D).transpose();
            motion.jacobian(&points[at / D], &axis, changes.col_as_slice_mut(at));
        }
        Ok(fields.without(orthonormal(changes.transpose())?.as_ref()))
    }

    /// Its shapes with up to `modes` more from `fields`. `resized` turns the kernel's variance along each into its own.
    fn shape_with(
        &self,
        fields: &KernelFields,
        modes: usize,
        resized: impl Fn(f64) -> f64,
    ) -> Result<ShapeModel<D>> {
        let own = &self.shape.pca;
        let remainder = fields.outside(own.components.as_ref(), modes)?;
        let variances = remainder.variances.iter().copied().map(resized).collect();
        let pca = Pca { mean: own.mean.clone(), components: remainder.components(), variances, ..*own };
        let added = ShapeModel::new(pca, self.encoder.layout(), |features| self.encoder.decode(features));
        let mut shape = self.shape.clone();
        shape.append(&added.pca.components, added.variances(), &added.basis);
        Ok(shape)
    }

    /// For each point, the matrix that shapes the smooth process there: mostly across the boundary, and larger where
    /// the cases vary more. It does not depend on the side that a boundary faces, so touching parts move together.
    fn amplitudes(&self, width: usize) -> Vec<Matrix<D>> {
        let AugmentParameters { sliding, even_share, .. } = Default::default();
        let (mean, pca) = (self.shape.mean(), &self.shape.pca);
        let factor = |point| PointWeights::factor(self.encoder.point_weights(), point);
        let learned = |rows: MatRef<f64>| -> f64 {
            rows.col_iter()
                .zip(&pca.variances)
                .map(|(mode, variance)| variance * mode.squared_norm_l2())
                .sum()
        };
        let variances: Vec<f64> = (0..mean.points.len())
            .map(|point| learned(pca.components.subrows(point * width, width)) / factor(point).powi(2))
            .collect();
        let usual = (variances.iter().sum::<f64>() / variances.len() as f64).max(f64::MIN_POSITIVE);
        let amplitude = |(normal, variance): (Vector<D>, f64)| {
            (Matrix::identity() * sliding + normal * normal.transpose() * (1.0 - sliding))
                * (even_share + variance / usual).sqrt()
        };
        let amplitudes = mean.normals().into_iter().zip(variances).map(amplitude).collect();
        if mean.is_bare() { amplitudes } else { Neighbours::new(mean).smooth(amplitudes, SMOOTHING_ROUNDS) }
    }
}

impl<const D: usize> Built<D> {
    /// Adds smooth modes after the learned ones, which stay as they are, and in place of any added before. The model then
    /// has at least `modes` and at least [`AUGMENTED_MODES`] in all, as far as its features allow.
    ///
    /// Their variances are set by cross-validation within the `cases` that it was built from. `docs/methods.md` has the
    /// method. Train a segmenter only afterwards.
    ///
    /// # Errors
    /// If the model is linear, or `cases` are not those of the encodings.
    #[inline(never)]
    pub fn augment(&mut self, cases: &dyn Cases<D>, modes: usize, progress: &dyn Progress) -> Result<()> {
        let feature_maps = self.model.feature_maps();
        let (width, maps) =
            feature_maps.filter(|_| cases.count() == self.encodings.len() && cases.count() > 1).ok_or_else(
                || Error::invalid("to size added modes, a model needs the cases that it was built from"),
            )?;
        progress.stage("Adding smooth modes", 2);
        let AugmentParameters { fewest_added, length, .. } = Default::default();
        let model = Model { shape: self.model.shape.learned().into_owned(), ..self.model.clone() };
        let (points, learned) = (&model.shape.mean().points, model.shape.modes());
        let wanted = modes.max(AUGMENTED_MODES).saturating_sub(learned).max(fewest_added);

        let shaped = Vec::from_iter(maps.iter().zip(model.amplitudes(width)).map(|(map, own)| map * own));
        let rate = 3f64.sqrt() / (length * radius(points));
        let matern = |a: usize, b: usize| {
            let r = rate * (points[a] - points[b]).norm();
            shaped[a] * shaped[b].transpose() * ((1.0 + r) * (-r).exp())
        };
        let most = wanted.min(MOST_ADDED_MODES);
        let fields = model.fields(width, &maps, &matern, most)?;
        progress.step()?;
        let size = AddedVariance::cross_validate(&model.shape, &self.encodings, cases, &fields, most)?;
        self.model.shape = model.shape_with(&fields, most, |variance| size.of(variance))?;

        match self.model.shape.added_modes() {
            0 => progress.remark("The learned modes span every shape of these points, so none were added."),
            added if added == MOST_ADDED_MODES && added < wanted => {
                progress.remark(format!("Added {added} smooth modes, which is the most."));
            }
            _ => {}
        }
        progress.step()
    }
}

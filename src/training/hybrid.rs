use rayon::prelude::*;

use super::cases::require_like;
use super::point_weights::takes_weights;
use super::pose_metric::{across, remaining_pose};
use super::{Encoding, PointWeights, Representation};
use crate::Result;
use crate::align::Registration;
use crate::geometry::{Alignment, Boundary, Bvh, Matrix, Pose, Vector, symmetric_eigen};
use crate::parameters::parameters;

parameters! {
    struct HybridParameters {
        /// The weight of a movement along the boundary, where one across it has weight one. At one, this would be a PDM.
        sliding: f64 = 0.3,
        /// The same where points are weighted. Set by cross-validation within the training sets of hippocampi and
        /// mandibles.
        weighted_sliding: f64 = 0.5,
        /// The rounds of smoothing over neighbours that decide which directions are across the boundary at a point.
        smoothing: usize = 1,
    }
}

/// The hybrid that Liersch, Sovakar and Kobbelt propose for corners and thin parts: control points warp
/// the domain, and displacements from the warped domain take the rest.
///
/// Its features are the resulting points, measured in a metric in which sliding counts for little. The displacements
/// are along rays, except on a closed and compact surface. There they are free, as the PDM's are, the metric also
/// weights each point, and shapes are posed in that metric.
#[derive(Clone)]
pub struct Hybrid<const D: usize> {
    pub(crate) registration: Registration<D>,
    /// For each point, the map from its movement to its features before weighting, and its inverse.
    pub(crate) metric: Vec<[Matrix<D>; 2]>,
    /// It casts none if it has weights or is yet to get them.
    casts_rays: bool,
    pub(crate) weights: Option<PointWeights>,
}

impl<const D: usize> Hybrid<D> {
    /// One whose points are yet to be [weighted](super::Encoder::weight_points).
    pub(crate) fn new(registration: Registration<D>) -> Self {
        let HybridParameters { sliding, weighted_sliding, smoothing } = Default::default();
        let casts_rays = !takes_weights(&registration);
        let sliding = if casts_rays { sliding } else { weighted_sliding }.powi(2);
        let root = |across: Matrix<D>| {
            let (values, axes) = symmetric_eigen(&(across * (1.0 - sliding) + Matrix::identity() * sliding));
            [0.5, -0.5].map(|power| {
                axes * Matrix::from_diagonal(&values.map(|value| value.powf(power))) * axes.transpose()
            })
        };
        let metric = across(registration.domain(), smoothing).into_iter().map(root).collect();
        Self { registration, metric, casts_rays, weights: None }
    }

    /// One that was trained before.
    pub(crate) fn stored(
        registration: Registration<D>,
        metric: Vec<[Matrix<D>; 2]>,
        weights: Option<PointWeights>,
    ) -> Self {
        Self { registration, metric, casts_rays: weights.is_none(), weights }
    }

    pub(super) fn weight_points(&mut self, encodings: &mut [Encoding<D>]) -> Result<()> {
        if !self.casts_rays && self.weights.is_none() {
            let weights = Some(PointWeights::learn(self.layout(), encodings)?);
            let weighted = Self { weights, ..self.clone() };
            encodings.par_iter_mut().for_each(|own| weighted.take_points(own, self.decode(&own.features)));
            *self = weighted;
        }
        Ok(())
    }

    /// The map from a point's movement to its features.
    pub(super) fn feature_map(&self, point: usize) -> Matrix<D> {
        self.metric[point][0] * PointWeights::factor(self.weights.as_ref(), point)
    }

    /// The encoding of a `target` that the domain has been `warped` towards, under this `pose`. `free_points` are the
    /// PDM's.
    pub(super) fn encode_warped(
        &self,
        pose: Pose<D>,
        target: &Bvh<D>,
        warped: &[Vector<D>],
        free_points: impl FnOnce() -> Vec<Vector<D>>,
    ) -> Encoding<D> {
        let (points, missed_rays) = if self.casts_rays {
            let rays = self.registration.rays(warped.to_vec());
            let (points, missed) = self.registration.along(&rays, target, 1.0, 1.0);
            (self.registration.unfolded(points), missed)
        } else {
            (free_points(), 0)
        };
        let mut encoding = Encoding { pose, features: Vec::new(), missed_rays };
        self.take_points(&mut encoding, points);
        encoding
    }

    /// Makes `encoding` that of the `points` that were found under its pose.
    fn take_points(&self, encoding: &mut Encoding<D>, mut points: Vec<Vector<D>>) {
        if self.weights.is_some() {
            // No mode is then spent on what a pose can do.
            let rest = remaining_pose(&self.registration.aligner, &points, &|point| self.feature_map(point));
            (encoding.pose, points) = (rest.then(&encoding.pose), rest.inverse().apply_all(&points));
        }
        let moves = points.iter().zip(&self.layout().points).map(|(point, origin)| point - origin);
        encoding.features = moves
            .enumerate()
            .flat_map(|(point, own)| <[f64; D]>::from(self.feature_map(point) * own))
            .collect();
    }
}

impl<const D: usize> Representation<D> for Hybrid<D> {
    fn layout(&self) -> &Boundary<D> {
        self.registration.domain()
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        require_like(shape, self.layout())?;
        let (pose, target, warped) = self.registration.warped(shape)?;
        Ok(self.encode_warped(pose, &target, &warped, || self.registration.corresponding(&warped, &target)))
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        let place = |(point, (&features, origin)): (usize, (&[f64; D], &Vector<D>))| {
            let factor = PointWeights::factor(self.weights.as_ref(), point);
            origin + self.metric[point][1] * Vector::from(features) / factor
        };
        features.as_chunks::<D>().0.iter().zip(&self.layout().points).enumerate().map(place).collect()
    }

    fn alignment(&self) -> Alignment {
        self.registration.aligner.alignment
    }
}

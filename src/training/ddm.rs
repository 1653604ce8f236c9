use super::cases::require_like;
use super::point_weights::takes_weights;
use super::pose_metric::{past_rays, remaining_pose};
use super::{Encoding, PointWeights, Representation};
use crate::Result;
use crate::align::{Rays, Registration};
use crate::geometry::{Alignment, Boundary, Bvh, Matrix, Pose, Vector};
use crate::model::Pca;
use crate::parameters::parameters;

parameters! {
    struct DdmParameters {
        /// The weight of a case's boundary where it lies outside the points, against inside. Where a case's rim lies to
        /// one side of the domain's, averaging along fixed rays wears it down, and this makes up for that.
        outward_weight: f64 = 3.5,
        /// The factor on the tension between neighbours where points are weighted, since the weights would also raise
        /// the noise at rims. Set by cross-validation within the training sets of hippocampi and mandibles.
        weighted_tension: f64 = 2.0,
    }
}

/// The Displacement Distribution Model's representation (Liersch, Sovakar and Kobbelt 2003): one
/// number a point, its displacement along a ray from the average shape. It needs no landmarks.
///
/// On a closed and compact surface, a shape is posed by its tips and rims, and each feature is the displacement times
/// a factor of that point's.
#[derive(Clone)]
pub struct Ddm<const D: usize> {
    pub(crate) registration: Registration<D>,
    pub(crate) rays: Rays<D>,
    /// The roots of the metric that shapes are posed in, if it has weights or is yet to get them.
    pose_metric: Option<Vec<Matrix<D>>>,
    pub(crate) weights: Option<PointWeights>,
    /// The least and the greatest displacements in training, which only a model file of version 1 has. They give
    /// the cases away, so they are never saved.
    pub(crate) stored_hull: Option<[Vec<f64>; 2]>,
}

impl<const D: usize> Ddm<D> {
    /// One whose points are yet to be [weighted](super::Encoder::weight_points).
    pub(crate) fn new(registration: Registration<D>) -> Self {
        let rays = registration.rays(registration.domain().points.clone());
        let pose_metric = takes_weights(&registration).then(|| past_rays(&rays));
        Self { registration, rays, pose_metric, weights: None, stored_hull: None }
    }

    /// One that was trained before.
    pub(crate) fn stored(
        registration: Registration<D>,
        directions: Vec<Vector<D>>,
        weights: Option<PointWeights>,
    ) -> Self {
        let rays = Rays { domain: registration.domain().clone(), directions };
        let pose_metric = weights.is_some().then(|| past_rays(&rays));
        Self { registration, rays, pose_metric, weights, stored_hull: None }
    }

    pub(super) fn weight_points(&mut self, encodings: &mut [Encoding<D>]) -> Result<()> {
        if self.pose_metric.is_some() && self.weights.is_none() {
            self.weights = Some(PointWeights::learn(self.layout(), encodings)?);
            encodings.iter_mut().for_each(|encoding| self.weigh(&mut encoding.features));
        }
        Ok(())
    }

    /// Turns displacements into features.
    fn weigh(&self, displacements: &mut [f64]) {
        displacements.iter_mut().enumerate().for_each(|(point, own)| *own *= self.factor(point));
    }

    fn factor(&self, point: usize) -> f64 {
        PointWeights::factor(self.weights.as_ref(), point)
    }

    /// The domain's pose on `shape`, and the shape in the domain's frame.
    fn posed(&self, shape: &Boundary<D>) -> Result<(Pose<D>, Bvh<D>)> {
        let Some(metric) = &self.pose_metric else { return self.registration.posed(shape) };
        // ICP aligns the wide, flat parts, which rays would follow anyway. A warp shows where the tips are.
        let (pose, mut target, warped) = self.registration.warped_roughly(shape)?;
        let rest = remaining_pose(&self.registration.aligner, &warped, &|point| metric[point]);
        let back = rest.inverse();
        target.map_points(|point| back.apply(point));
        Ok((rest.then(&pose), target))
    }
}

impl<const D: usize> Representation<D> for Ddm<D> {
    fn layout(&self) -> &Boundary<D> {
        &self.rays.domain
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        require_like(shape, self.layout())?;
        let (pose, target) = self.posed(shape)?;
        let DdmParameters { outward_weight, weighted_tension } = Default::default();
        let tension = if self.pose_metric.is_some() { weighted_tension } else { 1.0 };
        let (points, missed_rays) = self.registration.along(&self.rays, &target, outward_weight, tension);
        let mut features = self.rays.displacements(&points);
        self.weigh(&mut features);
        Ok(Encoding { pose, features, missed_rays })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        let own = features.iter().take(self.rays.directions.len()).enumerate();
        self.rays.points(&Vec::from_iter(own.map(|(point, feature)| feature / self.factor(point))))
    }

    fn alignment(&self) -> Alignment {
        self.registration.aligner.alignment
    }

    fn limits(&self, pca: &Pca) -> Option<[Vec<f64>; 2]> {
        Some(self.stored_hull.clone().unwrap_or_else(|| pca.expected_range()))
    }
}

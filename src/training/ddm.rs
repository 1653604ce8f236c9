use super::cases::require_like;
use super::{Encoding, Representation};
use crate::Result;
use crate::align::{Rays, Registration};
use crate::geometry::{Alignment, Boundary, Vector};
use crate::model::Pca;
use crate::parameters::parameters;

parameters! {
    struct DdmParameters {
        /// The weight of a case's boundary where it lies outside the points, against inside. Where a case's rim lies to
        /// one side of the domain's, averaging along fixed rays wears it down, and this makes up for that.
        outward_weight: f64 = 3.5,
    }
}

/// The Displacement Distribution Model's representation (Liersch, Sovakar and Kobbelt 2003): one
/// number a point, its displacement along a ray from the average shape. It needs no landmarks.
#[derive(Clone)]
pub struct Ddm<const D: usize> {
    pub(crate) registration: Registration<D>,
    pub(crate) rays: Rays<D>,
    /// The least and the greatest displacements in training, which only a model file of version 1 has. They give
    /// the cases away, so they are never saved.
    pub(crate) stored_hull: Option<[Vec<f64>; 2]>,
}

impl<const D: usize> Ddm<D> {
    pub(crate) fn new(registration: Registration<D>) -> Self {
        Self {
            rays: registration.rays(registration.domain().points.clone()),
            registration,
            stored_hull: None,
        }
    }
}

impl<const D: usize> Representation<D> for Ddm<D> {
    fn layout(&self) -> &Boundary<D> {
        &self.rays.domain
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        require_like(shape, self.layout())?;
        let (pose, target) = self.registration.posed(shape)?;
        let outward_weight = DdmParameters::default().outward_weight;
        let (points, missed_rays) = self.registration.along(&self.rays, &target, outward_weight);
        Ok(Encoding { pose, features: self.rays.displacements(&points), missed_rays })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        self.rays.points(features)
    }

    fn alignment(&self) -> Alignment {
        self.registration.aligner.alignment
    }

    fn limits(&self, pca: &Pca) -> Option<[Vec<f64>; 2]> {
        Some(self.stored_hull.clone().unwrap_or_else(|| pca.expected_range()))
    }
}

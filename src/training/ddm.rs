use super::cases::require_boundary;
use super::{Encoding, Rays, Representation};
use crate::Result;
use crate::align::{Aligner, Elastic};
use crate::geometry::{Alignment, Boundary, Surface, Vector};

/// The Displacement Distribution Model's representation (Liersch, Sovakar and Kobbelt 2003): one
/// number a point, its displacement along a ray from the average shape. It needs no landmarks.
#[derive(Clone)]
pub struct Ddm<const D: usize> {
    pub(crate) aligner: Aligner<D>,
    pub(crate) rays: Rays<D>,
    /// The smallest and the largest displacement of each point over the training cases.
    pub(crate) hull: [Vec<f64>; 2],
    indexed: Surface<D>,
    elastic: Elastic,
}

impl<const D: usize> Ddm<D> {
    /// The representation whose domain is the aligner's template.
    pub(crate) fn new(aligner: Aligner<D>) -> Self {
        let domain = aligner.template().clone();
        let (indexed, elastic) = (Surface::new(domain.clone()), Elastic::new(&domain));
        Self { aligner, rays: Rays::new(domain), hull: Default::default(), indexed, elastic }
    }

    pub(super) fn record_hull(&mut self, encodings: &[Encoding<D>]) {
        let extreme = |pick: fn(f64, f64) -> f64, i: usize| {
            encodings.iter().map(|e| e.features[i]).fold(f64::NAN, pick)
        };
        self.hull = [f64::min, f64::max]
            .map(|pick| (0..self.rays.directions.len()).map(|i| extreme(pick, i)).collect());
    }
}

impl<const D: usize> Representation<D> for Ddm<D> {
    fn cells(&self) -> &[[u32; D]] {
        &self.rays.domain.cells
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        require_boundary(shape)?;
        let (fit, target) = self.aligner.bring(shape);
        let (features, missed_rays) = self.rays.measure(&target, &self.indexed, &self.elastic);
        Ok(Encoding { pose: fit.pose, features, missed_rays })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        self.rays.points(features)
    }

    fn alignment(&self) -> Alignment {
        self.aligner.alignment
    }
}

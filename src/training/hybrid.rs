use super::cases::require_like;
use super::{Encoding, Representation};
use crate::Result;
use crate::align::Registration;
use crate::geometry::{Alignment, Boundary, Matrix, Neighbours, Vector, symmetric_eigen};
use crate::parameters::parameters;

parameters! {
    struct HybridParameters {
        /// The weight of a movement along the boundary, where one across it has weight one. At one, this would be a PDM.
        sliding: f64 = 0.3,
        /// The rounds of smoothing over neighbours that decide which directions are across the boundary at a point.
        smoothing: usize = 1,
    }
}

/// The hybrid that Liersch, Sovakar and Kobbelt propose for corners and thin parts: control points warp
/// the domain, and displacements along rays from the warped domain take the rest.
///
/// Its features are the resulting points, measured in a metric in which sliding counts for little.
#[derive(Clone)]
pub struct Hybrid<const D: usize> {
    pub(crate) registration: Registration<D>,
    /// For each point, the map from its movement to its features, and its inverse.
    pub(crate) metric: Vec<[Matrix<D>; 2]>,
}

impl<const D: usize> Hybrid<D> {
    pub(crate) fn new(registration: Registration<D>) -> Self {
        // A point changes the shape only by moving along the normals near it. On a flat part those all point one way,
        // and at a tip they point every way.
        let domain = registration.domain();
        let across = domain.normals().iter().map(|normal| normal * normal.transpose()).collect();
        let HybridParameters { sliding, smoothing } = Default::default();
        let sliding = sliding.powi(2);
        let root = |across: Matrix<D>| {
            let (values, axes) = symmetric_eigen(&(across * (1.0 - sliding) + Matrix::identity() * sliding));
            [0.5, -0.5].map(|power| {
                axes * Matrix::from_diagonal(&values.map(|value| value.powf(power))) * axes.transpose()
            })
        };
        let metric = Neighbours::new(domain).smooth(across, smoothing).into_iter().map(root).collect();
        Self { registration, metric }
    }
}

impl<const D: usize> Representation<D> for Hybrid<D> {
    fn layout(&self) -> &Boundary<D> {
        self.registration.domain()
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        require_like(shape, self.layout())?;
        let (pose, target, warped) = self.registration.warped(shape)?;
        let rays = self.registration.rays(warped);
        let (points, missed_rays) = self.registration.along(&rays, &target, 1.0);
        let points = self.registration.unfolded(points);
        let moves = points.iter().zip(&self.layout().points).zip(&self.metric);
        let features =
            moves.flat_map(|((point, origin), [there, _])| <[f64; D]>::from(there * (point - origin)));
        Ok(Encoding { pose, features: features.collect(), missed_rays })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        let moves = features.as_chunks::<D>().0.iter().zip(&self.layout().points).zip(&self.metric);
        moves.map(|((&features, origin), [_, back])| origin + back * Vector::from(features)).collect()
    }

    fn alignment(&self) -> Alignment {
        self.registration.aligner.alignment
    }
}

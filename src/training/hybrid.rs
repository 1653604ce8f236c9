use super::cases::{for_each, require_like};
use super::{Cases, Encoding, Representation};
use crate::align::Registration;
use crate::geometry::{Alignment, Boundary, Matrix, Neighbours, Vector, symmetric_eigen};
use crate::model::Pca;
use crate::parameters::parameters;
use crate::{Progress, Result};

parameters! {
    /// These were set by cross-validation within the training sets of hippocampi and mandibles.
    struct HybridParameters<const D: usize> {
        /// The weight of a movement along the boundary, where one across it has weight one. At one, this would be a PDM.
        sliding: f64 = if D == 2 { 0.3 } else { 0.5 },
        /// The rounds of smoothing over neighbours that decide which directions are across the boundary at a point.
        smoothing: usize = 1,
        /// Whether points are weighted by their residual variance. Outlines gained nothing from it.
        is_weighted: bool = D == 3,
        /// A mode with this share of the total variance counts as half explained. A fixed number of modes would make
        /// the weights jump where two modes change places.
        explained_share: f64 = 0.003,
        /// Modes beyond so many count as not explained.
        explained_modes: usize = 100,
        /// The rounds of smoothing of the residual variances over neighbours.
        residual_smoothing: usize = 2,
        /// They are shrunk towards their mean as if by so many more cases, since a few tell them badly.
        prior_cases: f64 = 40.0,
        /// A point's weight is its residual variance to this power. More costs mean distance, and gains nothing.
        weight_power: f64 = 2.5,
    }
}

/// The hybrid that Liersch, Sovakar and Kobbelt propose for corners and thin parts: control points warp
/// the domain, and displacements along rays from the warped domain take the rest.
///
/// Its features are the resulting points, measured in a metric in which sliding counts for little. On a surface,
/// the points that the leading modes leave furthest off count the most.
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
        let HybridParameters::<D> { sliding, smoothing, .. } = Default::default();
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

    /// The representation with its points weighted for these cases, and their encodings.
    pub(super) fn train(
        mut self,
        cases: &dyn Cases<D>,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<Encoding<D>>)> {
        let mut encodings = for_each(cases, "Encoding the shapes", progress, |_, shape| self.encode(shape))?;
        if HybridParameters::<D>::default().is_weighted {
            let factors = self.point_factors(&encodings)?;
            for ([there, back], factor) in self.metric.iter_mut().zip(&factors) {
                *there *= *factor;
                *back /= *factor;
            }
            for encoding in &mut encodings {
                encoding.features.iter_mut().enumerate().for_each(|(i, x)| *x *= factors[i / D]);
            }
        }
        Ok((self, encodings))
    }

    /// For each point, the factor on its features: the root of its weight. Together they keep the total variance.
    ///
    /// Plain PCA spends its modes on wide, flat parts, while the largest errors are at tips and rims.
    fn point_factors(&self, encodings: &[Encoding<D>]) -> Result<Vec<f64>> {
        let tuned = HybridParameters::<D>::default();
        let features = Vec::from_iter(encodings.iter().map(|encoding| &encoding.features[..]));
        let pca = Pca::leading(&features, 0.0, tuned.explained_modes)?;
        let (cases, points) = (features.len() as f64, self.metric.len());
        let mut variances = vec![0.0; points];
        for own in &features {
            for (i, (x, mean)) in own.iter().zip(&pca.mean).enumerate() {
                variances[i / D] += (x - mean).powi(2) / (cases - 1.0);
            }
        }
        let (total, mut residuals) = (variances.iter().sum::<f64>(), variances.clone());
        for (mode, variance) in pca.components.col_iter().zip(pca.variances()) {
            let explained = variance * variance / (variance + tuned.explained_share * total);
            mode.iter().enumerate().for_each(|(i, x)| residuals[i / D] -= explained * x * x);
        }
        let residuals = Neighbours::new(self.layout()).smooth(residuals, tuned.residual_smoothing);
        let usual = residuals.iter().sum::<f64>() / points as f64;
        // Identical cases have no variance to weigh by.
        if usual <= 0.0 {
            return Ok(vec![1.0; points]);
        }
        let weight =
            |residual: &f64| (cases * residual.max(0.0) / usual + tuned.prior_cases).powf(tuned.weight_power);
        let weights = Vec::from_iter(residuals.iter().map(weight));
        let weighted: f64 = weights.iter().zip(&variances).map(|(weight, variance)| weight * variance).sum();
        Ok(weights.iter().map(|weight| (weight * total / weighted).sqrt()).collect())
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

//! How much each point counts in PCA.
//!
//! Plain PCA spends its modes on wide, flat parts, while the largest errors are at tips and rims.

use super::pose_metric::remaining_pose;
use super::{Encoder, Encoding};
use crate::Result;
use crate::align::{DomainFrom, Registration};
use crate::geometry::{Boundary, Neighbours, Vector};
use crate::model::Pca;
use crate::parameters::parameters;

parameters! {
    /// These were set by cross-validation within the training sets of hippocampi and mandibles.
    struct WeightParameters {
        /// A mode with this share of the total variance counts as half explained. A fixed number of modes would make
        /// the weights jump where two modes change places.
        explained_share: f64 = 0.003,
        /// Modes beyond so many count as not explained.
        explained_modes: usize = 100,
        /// The rounds of smoothing of the residual variances over neighbours.
        smoothing_rounds: usize = 2,
        /// They are shrunk towards their mean as if by so many more cases, since a few tell them badly.
        prior_cases: f64 = 40.0,
        /// More cases than these shrink them no less, so that a point that never varies keeps some weight.
        most_cases: f64 = 160.0,
        /// A point's weight is its residual variance to this power. More costs mean distance, and gains little.
        power: f64 = 1.5,
    }
}

/// Whether a DDM or a hybrid on this domain gets weights. Outlines gained nothing from them, and on a domain from a
/// surface the largest residuals are at parts that other cases lack.
pub(super) fn takes_weights<const D: usize>(registration: &Registration<D>) -> bool {
    D == 3 && registration.domain_from() == DomainFrom::Average
}

/// For each point, the factor on its features: the root of its weight.
#[derive(Clone)]
pub(crate) struct PointWeights(pub Vec<f64>);

impl PointWeights {
    /// Weights that grow with the variance that the leading modes of `encodings` leave at each point of `domain`.
    /// Together they keep the total variance.
    pub(super) fn learn<const D: usize>(domain: &Boundary<D>, encodings: &[Encoding<D>]) -> Result<Self> {
        let p = WeightParameters::default();
        let features = Vec::from_iter(encodings.iter().map(|encoding| &encoding.features[..]));
        let pca = Pca::leading(&features, 0.0, p.explained_modes)?;
        let (cases, points) = (features.len() as f64, domain.points.len());
        let (width, mut variances) = (pca.mean.len() / points, vec![0.0; points]);
        for own in &features {
            for (i, (x, mean)) in own.iter().zip(&pca.mean).enumerate() {
                variances[i / width] += (x - mean).powi(2) / (cases - 1.0);
            }
        }
        let (total, mut residuals) = (variances.iter().sum::<f64>(), variances.clone());
        for (mode, variance) in pca.components.col_iter().zip(pca.variances()) {
            let explained = variance * variance / (variance + p.explained_share * total);
            mode.iter().enumerate().for_each(|(i, x)| residuals[i / width] -= explained * x * x);
        }
        let residuals = Neighbours::new(domain).smooth(residuals, p.smoothing_rounds);
        let usual = residuals.iter().sum::<f64>() / points as f64;
        // Identical cases have no variance to weigh by.
        if usual <= 0.0 {
            return Ok(Self(vec![1.0; points]));
        }
        let weight = |residual: &f64| {
            (cases.min(p.most_cases) * residual.max(0.0) / usual + p.prior_cases).powf(p.power)
        };
        let weights = Vec::from_iter(residuals.iter().map(weight));
        let weighted: f64 = weights.iter().zip(&variances).map(|(weight, variance)| weight * variance).sum();
        Ok(Self(weights.iter().map(|weight| (weight * total / weighted).sqrt()).collect()))
    }

    /// The factor on a point's features, which is one without `weights`.
    pub(super) fn factor(weights: Option<&Self>, point: usize) -> f64 {
        weights.map_or(1.0, |weights| weights.0[point])
    }
}

impl<const D: usize> Encoder<D> {
    /// Weights the points of a new DDM or hybrid for two or more cases, and turns their `encodings`, which it made
    /// before, into those that it makes from now on. Any other stays as it is.
    pub(super) fn weight_points(&mut self, encodings: &mut [Encoding<D>]) -> Result<()> {
        match self {
            Self::Ddm(ddm) => ddm.weight_points(encodings),
            Self::Hybrid(hybrid) => hybrid.weight_points(encodings),
            Self::Pdm(_) | Self::Linear(_) => Ok(()),
        }
    }

    /// Decoded `points`, in a pose that does not depend on the weights. A hybrid's own pose follows the points that
    /// vary most, and so would hide their change from a statistical test.
    pub(crate) fn evenly_aligned(&self, points: Vec<Vector<D>>) -> Vec<Vector<D>> {
        match self {
            Self::Hybrid(hybrid) if hybrid.weights.is_some() => {
                let rest =
                    remaining_pose(&hybrid.registration.aligner, &points, &|point| hybrid.metric[point][0]);
                rest.inverse().apply_all(&points)
            }
            _ => points,
        }
    }

    pub(crate) fn point_weights(&self) -> Option<&PointWeights> {
        match self {
            Self::Ddm(ddm) => ddm.weights.as_ref(),
            Self::Hybrid(hybrid) => hybrid.weights.as_ref(),
            Self::Pdm(_) | Self::Linear(_) => None,
        }
    }
}

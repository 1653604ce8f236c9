//! How far each part may leave the pose and the modes that all share.

use crate::align::{Observation, Parts};
use crate::geometry::Vector;
use crate::model::ShapeModel;
use crate::parameters::parameters;

parameters! {
    struct PartFreedomParameters<const D: usize> {
        /// About so many of a part's vertices stand for its movement.
        vertices: usize = 32,
        /// A part's observations together count as only so many.
        independent_observations: f64 = if D == 2 { 12.0 } else { 30.0 },
    }
}

pub(super) struct PartFreedom {
    parts: Parts,
    /// The standard deviation of each part's shift along an axis, at the model's size.
    deviations: Vec<f64>,
}

impl PartFreedom {
    /// None for a model of one part. The parts get the share of their movements in training that the modes would miss in
    /// a new case, which is large where there are many parts and few cases.
    pub fn of<const D: usize>(model: &ShapeModel<D>) -> Option<Self> {
        let parts = Some(Parts::of(model.mean())).filter(|parts| parts.count() > 1 && model.cases() > 1)?;
        let variance = |vertices: &Vec<usize>| {
            let some = vertices
                .iter()
                .step_by(vertices.len().div_ceil(PartFreedomParameters::<D>::default().vertices));
            let along = |k: usize| {
                some.clone().fold(faer::Col::zeros(model.modes()), |sum, v| sum + model.basis.col(v * D + k))
            };
            (0..D).map(|k| along(k).squared_norm_l2()).sum::<f64>() / (D * some.len().pow(2)) as f64
        };
        let variances = Vec::from_iter(parts.vertices.iter().map(variance));
        let pooled = variances.iter().sum::<f64>() / parts.count() as f64;
        let freedoms = (D * parts.count()) as f64;
        let missed = freedoms / (freedoms + (model.cases() - 1) as f64);
        let deviations = variances.iter().map(|own| (missed * 0.5 * (own + pooled)).sqrt()).collect();
        Some(Self { parts, deviations })
    }

    /// Moves each part of `points` towards its `observations`, whose noise is the `resolution`.
    pub fn follow<const D: usize>(
        &self,
        points: &mut [Vector<D>],
        observations: &[Observation<D>],
        scale: f64,
        resolution: f64,
    ) {
        let prior = |part: usize, _, own: &[&Observation<D>]| {
            let crowding = own.len() as f64 / PartFreedomParameters::<D>::default().independent_observations;
            [scale * self.deviations[part], resolution * crowding.max(1.0).sqrt()]
        };
        self.parts.apply(&self.parts.fit(points, observations, &prior), points);
    }
}

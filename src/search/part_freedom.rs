//! How far each part may leave the pose and the modes that all share.

use super::local_shifts;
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
        /// The share of a part's expected movement that it makes by itself, and not with its neighbours.
        own_share: f64 = 0.3,
        /// The further iterations at the finest level, where the modes would miss all of the parts' movements.
        further_iterations: f64 = 5.0,
        /// Of the lattice of local shifts, in resolutions of the finest level.
        shift_spacing: f64 = 8.0,
        /// The weight of no local shift against that of the observations, where the modes would miss everything.
        shift_ridge: f64 = 0.1,
    }
}

/// The share of its parts' movements that a model's modes would miss in a new case. It is large where there are many parts
/// and few cases, and zero for a model of one part.
pub(crate) fn missed_share<const D: usize>(model: &ShapeModel<D>) -> f64 {
    match model.mean().part_labels().len() {
        ..=1 => 0.0,
        parts => (D * parts) as f64 / (D * parts + model.cases().saturating_sub(1)) as f64,
    }
}

pub(super) struct PartFreedom {
    parts: Parts,
    /// The standard deviation of each part's shift along an axis, at the model's size.
    deviations: Vec<f64>,
    /// The model's [`missed_share`].
    missed: f64,
}

impl PartFreedom {
    /// None for a model of one part.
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
        let missed = missed_share(model);
        let deviations = variances.iter().map(|own| (missed * 0.5 * (own + pooled)).sqrt()).collect();
        Some(Self { parts, deviations, missed })
    }

    /// The further iterations that the finest level needs.
    pub fn iterations<const D: usize>(&self) -> usize {
        (self.missed * PartFreedomParameters::<D>::default().further_iterations).round() as usize
    }

    /// Moves each part of `points` towards its `observations`, whose noise is the `resolution`. At the finest level, space
    /// then bends to follow what is left.
    pub fn follow<const D: usize>(
        &self,
        points: &mut [Vector<D>],
        observations: &[Observation<D>],
        scale: f64,
        resolution: f64,
        is_finest: bool,
    ) {
        let p = PartFreedomParameters::<D>::default();
        let prior = |part: usize, _, own: &[&Observation<D>]| {
            let crowding = own.len() as f64 / p.independent_observations;
            [p.own_share * scale * self.deviations[part], resolution * crowding.max(1.0).sqrt()]
        };
        self.parts.apply(&self.parts.fit(points, observations, &prior), points);
        if is_finest {
            local_shifts::follow(
                points,
                observations,
                p.shift_spacing * resolution,
                p.shift_ridge / self.missed.powi(2),
            );
        }
    }
}

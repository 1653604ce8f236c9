use super::matching::area_fractions;
use super::{DataTerm, Observation};
use crate::geometry::{Boundary, Matrix, Neighbours, Vector};
use crate::parameters::parameters;

parameters! {
    struct ElasticParameters {
        /// How much a point-to-plane match resists sliding, as a share of its stiffness along the normal.
        damping: f64 = 0.05,
        /// The same for vertices that are held to rays.
        ray_damping: f64 = 0.1,
        /// The Gauss-Seidel sweeps at no tension. The springs reach only a few edges, so a few sweeps do.
        fewest_sweeps: f64 = 3.0,
        /// Further sweeps for each unit of tension, since stiffer springs reach further.
        sweeps_per_tension: f64 = 1.5,
        /// The sweeps at any tension are at most these.
        most_sweeps: f64 = 8.0,
    }
}

/// The solver of non-rigid ICP: each vertex has its own displacement, tied to its neighbours' by springs.
#[derive(Clone)]
pub(crate) struct Elastic {
    pub neighbours: Neighbours,
    /// For each vertex, its fraction of the area.
    areas: Vec<f64>,
}

impl Elastic {
    pub fn new<const D: usize>(boundary: &Boundary<D>) -> Self {
        Self { neighbours: Neighbours::new(boundary), areas: area_fractions(boundary) }
    }

    /// Moves `points` to meet the observations, while their displacements from `rest` stay like their
    /// neighbours'. `tension` weighs that against the observations. With `rays`, each vertex is
    /// displaced only along its own ray, a unit vector.
    pub fn step<const D: usize>(
        &self,
        points: &mut [Vector<D>],
        rest: &[Vector<D>],
        rays: Option<&[Vector<D>]>,
        observations: &[Observation<D>],
        tension: f64,
    ) {
        let mut moves: Vec<_> = points.iter().zip(rest).map(|(point, rest)| point - rest).collect();
        let parameters = ElasticParameters::default();
        let each = tension / (2 * D * (D - 1)) as f64;
        let spring = |a: usize, b: usize| each * (self.areas[a] + self.areas[b]);
        // At each vertex: the force of the observations, and the inverse of its stiffness.
        let balance = |(v, data): (usize, DataTerm<D>)| {
            let springs: f64 = self.neighbours.of(v).map(|other| spring(v, other)).sum();
            let stiffness = data.stiffness + Matrix::identity() * springs;
            let compliance = match rays {
                Some(rays) => rays[v] * rays[v].transpose() / rays[v].dot(&(stiffness * rays[v])),
                None => stiffness.try_inverse().unwrap_or_else(Matrix::zeros),
            };
            (data.force + data.stiffness * moves[v], compliance)
        };
        let damping = if rays.is_some() { parameters.ray_damping } else { parameters.damping };
        let balances: Vec<_> =
            DataTerm::gather(points, observations, damping).into_iter().enumerate().map(balance).collect();
        let sweeps = parameters.fewest_sweeps + parameters.sweeps_per_tension * tension;
        for _ in 0..sweeps.min(parameters.most_sweeps) as usize {
            for (v, (force, compliance)) in balances.iter().enumerate() {
                moves[v] = compliance
                    * self.neighbours.of(v).fold(*force, |sum, other| sum + moves[other] * spring(v, other));
            }
        }
        points.iter_mut().zip(rest).zip(moves).for_each(|((point, rest), step)| *point = rest + step);
    }
}

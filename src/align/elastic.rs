use super::matching::area_fractions;
use super::{DataTerm, Observation};
use crate::geometry::{Boundary, Matrix, Neighbours, Vector, area_normal, gather, unit};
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
        /// A cell is unfolded until the cosine between it and the same cell at rest is over this. The margin is for
        /// the model's mean, which is near the rest shape but not on it.
        unfolded_cosine: f64 = 0.25,
        /// The most rounds of unfolding.
        unfolding_rounds: usize = 60,
        /// From this round on, the neighbours of a folded cell's vertices move too.
        wider_round: usize = 10,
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

    /// Wherever a cell faces against the same cell of `rest`, smooths the displacements from there until it does not.
    pub fn unfold<const D: usize>(&self, points: &mut [Vector<D>], rest: &Boundary<D>) {
        let ElasticParameters { unfolded_cosine, unfolding_rounds, wider_round, .. } = Default::default();
        let facings = Vec::from_iter(rest.cells.iter().map(|cell| unit(area_normal(&rest.corners(cell)))));
        for round in 0..unfolding_rounds {
            let is_folded = |(cell, facing): &(&[u32; D], &Vector<D>)| {
                let normal = area_normal(&gather(points, cell));
                normal.dot(facing) < unfolded_cosine * normal.norm() * facing.norm_squared()
            };
            let folded = rest.cells.iter().zip(&facings).filter(is_folded);
            let mut patch = Vec::from_iter(folded.flat_map(|(cell, _)| cell.map(|v| v as usize)));
            if patch.is_empty() {
                return;
            }
            if round >= wider_round {
                patch = patch.iter().flat_map(|&v| self.neighbours.of(v)).collect();
            }
            patch.sort_unstable();
            patch.dedup();
            for v in patch {
                let moves: Vector<D> =
                    self.neighbours.of(v).map(|other| points[other] - rest.points[other]).sum();
                points[v] = 0.5 * (points[v] + rest.points[v] + moves / self.neighbours.of(v).len() as f64);
            }
        }
    }

    /// Moves `points` to meet the observations, while their displacements from `rest` stay like their
    /// neighbours'. `tension` weighs that against the observations. With `rays`, each vertex is
    /// displaced only along its own ray, a unit vector.
    pub fn step<'a, const D: usize>(
        &self,
        points: &mut [Vector<D>],
        rest: &[Vector<D>],
        rays: Option<&[Vector<D>]>,
        observations: impl IntoIterator<Item = &'a Observation<D>>,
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

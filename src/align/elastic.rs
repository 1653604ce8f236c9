use super::matching::area_fractions;
use super::{Observation, Pull};
use crate::geometry::{Boundary, Matrix, Neighbours, Vector};

/// Moves each vertex of a boundary on its own, held back only by its neighbours.
#[derive(Clone)]
pub(crate) struct Elastic {
    pub neighbours: Neighbours,
    /// For each vertex, its share of the area.
    shares: Vec<f64>,
}

impl Elastic {
    pub fn new<const D: usize>(boundary: &Boundary<D>) -> Self {
        Self { neighbours: Neighbours::new(boundary), shares: area_fractions(boundary) }
    }

    /// Moves `points` to meet the observations, while their displacements from `rest` stay like their
    /// neighbours'. `tension` weighs that against the observations. With `rails`, each vertex is
    /// displaced only along its own unit vector.
    pub fn step<const D: usize>(
        &self,
        points: &mut [Vector<D>],
        rest: &[Vector<D>],
        rails: Option<&[Vector<D>]>,
        observations: &[Observation<D>],
        tension: f64,
    ) {
        let mut moves: Vec<_> = points.iter().zip(rest).map(|(point, rest)| point - rest).collect();
        let each = tension / (2 * D * (D - 1)) as f64;
        let spring = |a: usize, b: usize| each * (self.shares[a] + self.shares[b]);
        // At each vertex: where the observations alone would put it, and how it yields to a force.
        let balance = |(v, pull): (usize, Pull<D>)| {
            let springs: f64 = self.neighbours.of(v).map(|other| spring(v, other)).sum();
            let stiffness = pull.stiffness + Matrix::identity() * springs;
            let yields = match rails {
                Some(rails) => rails[v] * rails[v].transpose() / rails[v].dot(&(stiffness * rails[v])),
                None => stiffness.try_inverse().unwrap_or_else(Matrix::zeros),
            };
            (pull.force + pull.stiffness * moves[v], yields)
        };
        let damping = if rails.is_some() { 0.1 } else { 0.05 };
        let balances: Vec<_> =
            Pull::gather(points, observations, damping).into_iter().enumerate().map(balance).collect();
        // Gauss-Seidel. The springs reach only a few edges, so a few sweeps do.
        for _ in 0..(3.0 + 1.5 * tension).min(8.0) as usize {
            for (v, (force, yields)) in balances.iter().enumerate() {
                moves[v] = yields
                    * self.neighbours.of(v).fold(*force, |sum, other| sum + moves[other] * spring(v, other));
            }
        }
        points.iter_mut().zip(rest).zip(moves).for_each(|((point, rest), step)| *point = rest + step);
    }
}

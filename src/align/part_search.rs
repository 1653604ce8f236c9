//! A quick search for where on a shape a part of it may lie, over all rotations and places.

use std::f64::consts::{SQRT_2, TAU};

use nalgebra::{Quaternion, UnitQuaternion, Vector3};

use super::radius;
use super::turn_search::TurnSearch;
use crate::geometry::{
    Boundary, Bvh, Matrix, Moments, Pose, Vector, centroid, farthest_point_sampling, resize_matrix, rotation,
};

pub(crate) struct PartSearch<const D: usize> {
    /// From the whole's own frame, in which the rest is.
    frame: Pose<D>,
    search: TurnSearch<D>,
    samples: Vec<Vector<D>>,
}

impl<const D: usize> PartSearch<D> {
    pub fn new(whole: &Boundary<D>) -> Self {
        let frame = Moments::of(whole).frame();
        let whole = Bvh::new(whole.transformed(&frame.inverse()));
        let samples = whole.samples(300).iter().map(|place| place.point).collect();
        Self { frame, search: TurnSearch::new(whole.boundary()), samples }
    }

    /// Up to `count` distinct poses of this `scale` that lay the whole over a few dozen points of a `part`,
    /// best first. Given a `turn`, they all have that rotation.
    pub fn poses(
        &self,
        part: &[Vector<D>],
        scale: f64,
        turn: Option<Matrix<D>>,
        count: usize,
    ) -> Vec<Pose<D>> {
        let back = turn.map_or(Matrix::identity(), |turn| (turn * self.frame.rotation()).transpose());
        let shrink = Pose::through(back / (scale * self.frame.scale()), &centroid(part), &Vector::zeros());
        let points = shrink.apply_all(part);
        let radius = radius(&points);

        // The part's centre starts at the centres of patches of its size.
        let gap = |a: usize, b: usize| (self.samples[a] - self.samples[b]).norm();
        let centre = |seed: usize| {
            let near = (0..self.samples.len()).filter(|&other| gap(seed, other) <= 1.6 * radius);
            centroid(&near.map(|other| self.samples[other]).collect::<Vec<_>>())
        };
        let seeds = farthest_point_sampling(self.samples.len(), 40, (0.8 * radius).min(0.5), gap);
        let turns = if turn.is_some() { vec![Matrix::identity()] } else { even_turns() };
        let starts = seeds
            .into_iter()
            .map(centre)
            .flat_map(|shift| turns.iter().map(move |&linear| Pose { linear, shift }));
        let mut poses: Vec<_> = starts.map(|pose| (0.0, pose)).collect();

        let apart = |a: &Pose<D>, b: &Pose<D>| {
            points.iter().step_by(4).any(|point| (a.apply(point) - b.apply(point)).norm() > 0.3)
        };
        for (steps, kept) in [(3, 8 * count), (6, count)] {
            for (cost, pose) in &mut poses {
                (0..steps).for_each(|_| *cost = self.search.step(&points, pose, turn.is_none()));
            }
            poses.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut distinct: Vec<(f64, Pose<D>)> = Vec::new();
            for (cost, pose) in poses {
                if distinct.len() < kept && distinct.iter().all(|other| apart(&other.1, &pose)) {
                    distinct.push((cost, pose));
                }
            }
            poses = distinct;
        }
        poses.into_iter().map(|(_, pose)| shrink.then(&pose).then(&self.frame).inverse()).collect()
    }
}

/// Rotations that leave none more than about 40° away. In space they lie on a super-Fibonacci spiral
/// (Alexa 2022).
fn even_turns<const D: usize>() -> Vec<Matrix<D>> {
    if D == 2 {
        return (0..18).map(|k| rotation(Vector3::z() * f64::from(k) * TAU / 18.0)).collect();
    }
    const COUNT: u32 = 150;
    // The root of ψ⁴ = ψ + 4.
    const PSI: f64 = 1.533_751_168_755_204;
    let turn = |k: u32| {
        let along = f64::from(k) + 0.5;
        let share = along / f64::from(COUNT);
        let ((a, b), (c, d)) = ((TAU * along / SQRT_2).sin_cos(), (TAU * along / PSI).sin_cos());
        let (near, far) = (share.sqrt(), (1.0 - share).sqrt());
        let turn = UnitQuaternion::new_normalize(Quaternion::new(near * a, near * b, far * c, far * d));
        resize_matrix(turn.to_rotation_matrix().matrix())
    };
    (0..COUNT).map(turn).collect()
}

//! A quick search for where on a shape a part of it may lie, over all rotations and places.

use std::f64::consts::{SQRT_2, TAU};

use nalgebra::{Quaternion, UnitQuaternion};

use super::radius;
use super::rotation_search::{RotationSearch, plane_rotations};
use crate::geometry::{
    Boundary, Bvh, Matrix, Moments, Pose, Vector, centroid, farthest_point_sampling, resize_matrix,
};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii of the whole, unless they are said to be the part's.
    struct PartSearchParameters<const D: usize> {
        /// The samples of the whole, among which the seeds are chosen.
        samples: usize = 300,
        /// The most seeds. The part starts at the centre of the patch around each.
        seeds: usize = 40,
        /// The radius of that patch, in radii of the part.
        patch_radius: f64 = 1.6,
        /// Seeds need be no closer than this many radii of the part.
        seed_spacing: f64 = 0.8,
        /// However large the part, they may be as close as this.
        widest_seed_spacing: f64 = 0.5,
        /// The starting rotations. In space, these leave none more than about 40° away.
        rotations: u32 = if D == 2 { 18 } else { 150 },
        /// The steps that every start gets, and those that the better ones then get.
        steps: [usize; 2] = [3, 6],
        /// The better ones are this many times the poses that are asked for.
        shortlist: usize = 8,
        /// Two poses differ if they put a point this far apart.
        distinct_gap: f64 = 0.3,
        /// One point in so many is looked at for that.
        distinct_stride: usize = 4,
    }
}

pub(crate) struct PartSearch<const D: usize> {
    /// From the whole's principal frame, in which the other fields are, to the world.
    frame: Pose<D>,
    search: RotationSearch<D>,
    samples: Vec<Vector<D>>,
}

impl<const D: usize> PartSearch<D> {
    pub fn new(whole: &Boundary<D>) -> Self {
        let frame = Moments::of(whole).frame();
        let whole = Bvh::new(whole.transformed(&frame.inverse()));
        let samples = whole
            .samples(PartSearchParameters::<D>::default().samples)
            .iter()
            .map(|place| place.point)
            .collect();
        Self { frame, search: RotationSearch::new(whole.boundary()), samples }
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
        let parameters = PartSearchParameters::<D>::default();
        let back = turn.map_or(Matrix::identity(), |turn| (turn * self.frame.rotation()).transpose());
        let shrink = Pose::through(back / (scale * self.frame.scale()), &centroid(part), &Vector::zeros());
        let points = shrink.apply_all(part);
        let radius = radius(&points);

        let gap = |a: usize, b: usize| (self.samples[a] - self.samples[b]).norm();
        let centre = |seed: usize| {
            let near =
                (0..self.samples.len()).filter(|&other| gap(seed, other) <= parameters.patch_radius * radius);
            centroid(&near.map(|other| self.samples[other]).collect::<Vec<_>>())
        };
        let spacing = (parameters.seed_spacing * radius).min(parameters.widest_seed_spacing);
        let seeds = farthest_point_sampling(self.samples.len(), parameters.seeds, spacing, gap);
        let turns =
            if turn.is_some() { vec![Matrix::identity()] } else { even_rotations(parameters.rotations) };
        let starts = seeds
            .into_iter()
            .map(centre)
            .flat_map(|shift| turns.iter().map(move |&linear| Pose { linear, shift }));

        let differ = |a: &Pose<D>, b: &Pose<D>| {
            let mut some = points.iter().step_by(parameters.distinct_stride);
            some.any(|point| (a.apply(point) - b.apply(point)).norm() > parameters.distinct_gap)
        };
        let rounds = parameters.steps.into_iter().zip([parameters.shortlist * count, count]);
        let poses = self.search.refine(&points, starts.collect(), turn.is_none(), rounds, differ);
        poses.into_iter().map(|(_, pose)| shrink.then(&pose).then(&self.frame).inverse()).collect()
    }
}

/// `count` evenly spread rotations. In space they lie on a super-Fibonacci spiral (Alexa 2022).
fn even_rotations<const D: usize>(count: u32) -> Vec<Matrix<D>> {
    if D == 2 {
        return plane_rotations(count);
    }
    // The root of ψ⁴ = ψ + 4.
    const PSI: f64 = 1.533_751_168_755_204;
    let turn = |k: u32| {
        let along = f64::from(k) + 0.5;
        let share = along / f64::from(count);
        let ((a, b), (c, d)) = ((TAU * along / SQRT_2).sin_cos(), (TAU * along / PSI).sin_cos());
        let (near, far) = (share.sqrt(), (1.0 - share).sqrt());
        let turn = UnitQuaternion::new_normalize(Quaternion::new(near * a, near * b, far * c, far * d));
        resize_matrix(turn.to_rotation_matrix().matrix())
    };
    (0..count).map(turn).collect()
}

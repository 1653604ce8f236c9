use std::sync::OnceLock;

use super::{Aligner, Elastic, Matcher, Observation, Rays, RotationPrior, Spline, Warp, upweight_far};
use crate::geometry::{Alignment, Boundary, Bvh, Hint, Vector};
use crate::parameters::parameters;
use crate::workers::is_cancelled;

/// Deforms a domain onto other boundaries, which its aligner first moves into the domain's frame.
#[derive(Clone)]
pub(crate) struct Registration<const D: usize> {
    pub aligner: Aligner<D>,
    /// Made when first needed, which for a finished DDM is never.
    warp: OnceLock<Warp>,
    elastic: Elastic,
    parameters: RegistrationParameters<D>,
}

/// One run of non-rigid ICP.
struct NonRigidIcp<'a, const D: usize> {
    /// The points' displacements from here are kept smooth.
    rest: &'a [Vector<D>],
    /// The ray constraint: the direction along which each point may move, if they are not free.
    rays: Option<&'a [Vector<D>]>,
    /// The tension between neighbours at the first step and at the last.
    tension: [f64; 2],
    /// The factor on the weight of the target's samples that lie outside the points, along the rays.
    outward: f64,
}

/// The effort spent on a warp.
#[derive(Clone, Copy)]
struct WarpSchedule {
    steps: usize,
    /// As in [`Warp::step`].
    truncation: f64,
}

parameters! {
    /// These were set by cross-validation within the training sets of `docs/measurements.md`.
    struct RegistrationParameters<const D: usize> {
        /// The usual warp.
        warp: WarpSchedule = WarpSchedule { steps: 7, truncation: 0.0 },
        /// The warp at about half the cost.
        coarse_warp: WarpSchedule = WarpSchedule { steps: 5, truncation: 0.1 },
        /// The weight of the warp's prior at the first step and at the last. A suppler warp slides further than the
        /// shapes call for, which costs a model modes.
        stiffness: [f64; 2] = [0.03, 0.001],
        /// The samples of each shape that the warp matches.
        warp_samples: usize = if D == 2 { 300 } else { 600 },
        /// The least cosine between the normals of a match in the warp. It rules out the far side of a thin part. Any
        /// stricter, it would reject matches on a mask's steps.
        least_cosine: f64 = -0.5,
        /// In the warp, a match counts double at this many times the root mean square gap.
        warp_far_gap: f64 = 3.0,
        /// The same in non-rigid ICP.
        icp_far_gap: f64 = 1.5,
        /// The most that a far match gains, as a multiple of its weight.
        most_far_gain: f64 = 20.0,
        /// The weight of the warp's prior in a first step that fits the anchors alone.
        anchor_stiffness: f64 = 0.003,
        /// The weight of all the anchors together, where the boundary has two.
        anchor_weight: f64 = 0.2,
        /// Anchors that alignment leaves this many radii apart are in another order, and would twist the warp.
        largest_anchor_gap: f64 = 0.5,
        /// The steps of non-rigid ICP.
        icp_steps: usize = if D == 2 { 10 } else { 4 },
        /// The target's samples in it, for each moving point: enough to show all that the points could follow.
        samples_per_point: usize = if D == 2 { 6 } else { 2 },
        /// They are never fewer than these.
        fewest_samples: usize = if D == 2 { 400 } else { 1000 },
        /// The weight of those samples against the moving points'. The worst errors are parts of the target that the
        /// points leave out.
        target_weight: f64 = 4.0,
        /// The tension between free neighbours at the first step and at the last.
        free_tension: [f64; 2] = [4.0, 0.4],
        /// The same under the ray constraint.
        ray_tension: [f64; 2] = [5.0, 1.5],
    }
}

impl<const D: usize> Registration<D> {
    pub fn new(domain: &Boundary<D>, alignment: Alignment, rotation_prior: RotationPrior) -> Self {
        Self::around(Aligner::new(domain.clone(), alignment).with_rotation_prior(rotation_prior))
    }

    /// The same in double precision, for finding a domain. Rounding depends on the cases' poses, and
    /// in single precision it would be enough to move the domain's points.
    pub fn exact(domain: &Boundary<D>, alignment: Alignment, rotation_prior: RotationPrior) -> Self {
        Self::around(Aligner::on(Bvh::new, domain.clone(), alignment).with_rotation_prior(rotation_prior))
    }

    fn around(aligner: Aligner<D>) -> Self {
        Self {
            elastic: Elastic::new(aligner.template()),
            aligner,
            warp: OnceLock::new(),
            parameters: Default::default(),
        }
    }

    fn warp(&self) -> &Warp {
        self.warp.get_or_init(|| Warp::new(self.domain()))
    }

    pub fn domain(&self) -> &Boundary<D> {
        self.aligner.template()
    }

    /// The domain's points, warped smoothly towards `target`: stiffly at first, and then less so.
    pub fn warped(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        self.warped_in(self.parameters.warp, target)
    }

    /// The same in fewer steps, at about half the cost.
    pub fn warped_coarsely(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        self.warped_in(self.parameters.coarse_warp, target)
    }

    fn warped_in(&self, WarpSchedule { steps, truncation }: WarpSchedule, target: &Bvh<D>) -> Vec<Vector<D>> {
        let parameters = &self.parameters;
        let (mut points, mut coefficients) = (self.domain().points.clone(), self.warp().identity::<D>());
        let anchors = self.anchors(target.boundary());
        if !anchors.is_empty() {
            self.warp().step(&mut coefficients, &mut points, &anchors, parameters.anchor_stiffness, 0.0);
        }
        let mut matcher = Matcher::sampled(self.aligner.bvh(), target, parameters.warp_samples);
        matcher.least_cosine = parameters.least_cosine;
        for stiffness in schedule(parameters.stiffness, steps) {
            let matches = matcher.observe(&points);
            upweight_far(&points, matches, parameters.warp_far_gap, parameters.most_far_gain);
            self.warp().step(
                &mut coefficients,
                &mut points,
                matches.iter().chain(&anchors),
                stiffness,
                truncation,
            );
        }
        points
    }

    /// Observations that take each of the domain's anchors to the target's, by moving the closest point of the
    /// domain with it.
    fn anchors(&self, target: &Boundary<D>) -> Vec<Observation<D>> {
        let own = &self.domain().anchors;
        let observe = |(from, to): (&Vector<D>, &Vector<D>)| {
            let place = self.aligner.bvh().nearest(from, Hint::default());
            let (target, weight) =
                (to + (place.point - from), self.parameters.anchor_weight / own.len() as f64);
            Observation { vertices: place.cell, barycentric: place.barycentric, target, normal: None, weight }
        };
        let apart: f64 = own.iter().zip(&target.anchors).map(|(from, to)| (to - from).norm_squared()).sum();
        let usable = own.len() == target.anchors.len()
            && apart
                < own.len() as f64 * (self.parameters.largest_anchor_gap * self.aligner.radius()).powi(2);
        if usable { own.iter().zip(&target.anchors).map(observe).collect() } else { Vec::new() }
    }

    /// The map of space that takes one warp of the domain to another.
    pub fn spline(&self, from: &[Vector<D>], to: &[Vector<D>]) -> Spline<D> {
        let [from, to] =
            [from, to].map(|points| self.warp().controls.iter().map(|&v| points[v]).collect::<Vec<_>>());
        Spline::through(&from, &to)
    }

    /// The rays that start from the domain once it has these points.
    pub fn rays(&self, points: Vec<Vector<D>>) -> Rays<D> {
        Rays::new(self.domain().with_points(points), &self.elastic.neighbours)
    }

    /// The domain's points on `target`: warped, and then moved the rest of the way by non-rigid ICP.
    pub fn corresponding(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        let warped = self.warped(target);
        self.non_rigid_icp(
            warped.clone(),
            target,
            NonRigidIcp { rest: &warped, rays: None, tension: self.parameters.free_tension, outward: 1.0 },
        )
    }

    /// The points on `rays` that best follow `target`, and how many rays missed it. The target counts
    /// `outward` times as much where it lies beyond them.
    pub fn along(&self, rays: &Rays<D>, target: &Bvh<D>, outward: f64) -> (Vec<Vector<D>>, usize) {
        let (hits, missed) = rays.cast(target);
        // The hits alone would miss the tips that no ray reaches, and their chords would cut inside every bulge.
        let (rest, rays) = (&rays.domain.points, Some(&rays.directions[..]));
        (
            self.non_rigid_icp(
                hits,
                target,
                NonRigidIcp { rest, rays, tension: self.parameters.ray_tension, outward },
            ),
            missed,
        )
    }

    /// Minimises the distance between `points` and `target` in both directions.
    fn non_rigid_icp(
        &self,
        mut points: Vec<Vector<D>>,
        target: &Bvh<D>,
        how: NonRigidIcp<D>,
    ) -> Vec<Vector<D>> {
        let parameters = &self.parameters;
        let samples = (parameters.samples_per_point * points.len()).max(parameters.fewest_samples);
        let mut matcher = Matcher::of_vertices(self.aligner.bvh(), target, samples);
        for tension in schedule(how.tension, parameters.icp_steps) {
            let matches = matcher.observe(&points);
            upweight_far(&points, matches, parameters.icp_far_gap, parameters.most_far_gain);
            for sample in &mut matches[points.len()..] {
                let beyond = |rays: &[Vector<D>]| sample.gap(&points).dot(&sample.position(rays)) > 0.0;
                sample.weight *=
                    parameters.target_weight * if how.rays.is_some_and(beyond) { how.outward } else { 1.0 };
            }
            self.elastic.step(&mut points, how.rest, how.rays, matches, tension);
        }
        points
    }
}

/// `steps` values from the first to the last, in equal ratios. They end early if the work is cancelled.
fn schedule([first, last]: [f64; 2], steps: usize) -> impl Iterator<Item = f64> {
    (0..steps)
        .take_while(|_| !is_cancelled())
        .map(move |step| first * (last / first).powf(step as f64 / (steps - 1) as f64))
}

//! Non-rigid ICP, which moves each of a domain's points onto a shape: freely, or along its ray.

use super::{Registration, schedule};
use crate::align::{Matcher, Rays};
use crate::geometry::{Bvh, Vector};
use crate::parameters::parameters;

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

parameters! {
    /// These were set by cross-validation within the training sets of `docs/measurements.md`.
    struct IcpParameters<const D: usize> {
        /// In non-rigid ICP, a match counts double at this many times the root mean square gap.
        icp_far_gap: f64 = 1.5,
        /// The steps of non-rigid ICP.
        icp_steps: usize = if D == 2 { 10 } else { 4 },
        /// The steps and that gap after a supple warp of a surface, which leaves little but the tips.
        icp_after_supple: (usize, f64) = (3, 0.7),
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
        /// The steps of non-rigid ICP for a domain from a surface.
        surface_steps: usize = if D == 2 { 10 } else { 6 },
        /// Its tension between free neighbours at the first step and at the last.
        surface_tension: [f64; 2] = [4.0, 0.4],
        /// The least cosine between the normals of its matches, which keeps the two sides of thin bone apart.
        surface_cosine: f64 = 0.0,
        /// The weight of the target's samples in it.
        surface_target_weight: f64 = 1.0,
    }
}

impl<const D: usize> Registration<D> {
    /// The `warped` points, moved the rest of the way to `target` by non-rigid ICP.
    pub fn corresponding(&self, warped: &[Vector<D>], target: &Bvh<D>) -> Vec<Vector<D>> {
        let IcpParameters { free_tension, surface_tension, .. } = IcpParameters::<D>::default();
        let tension = if self.surface.is_some() { surface_tension } else { free_tension };
        let how = NonRigidIcp { rest: warped, rays: None, tension, outward: 1.0 };
        self.unfolded(self.non_rigid_icp(warped.to_vec(), target, how))
    }

    /// The points with no cell folded over, if the domain is from a surface. Its fine cells fold easily.
    pub fn unfolded(&self, mut points: Vec<Vector<D>>) -> Vec<Vector<D>> {
        if self.surface.is_some() {
            self.elastic.unfold(&mut points, self.domain());
        }
        points
    }

    /// The points on `rays` that best follow `target`, and how many rays missed it. The target counts
    /// `outward` times as much where it lies beyond them, and the tension is `tighter` times the usual.
    pub fn along(
        &self,
        rays: &Rays<D>,
        target: &Bvh<D>,
        outward: f64,
        tighter: f64,
    ) -> (Vec<Vector<D>>, usize) {
        let (hits, missed) = rays.cast(target);
        // An open boundary has no outside, and a thin one would only swell.
        let outward = if self.surface.is_some() { 1.0 } else { outward };
        // The hits alone would miss the tips that no ray reaches, and their chords would cut inside every bulge.
        let (rest, rays) = (&rays.domain.points, Some(&rays.directions[..]));
        let tension = IcpParameters::<D>::default().ray_tension.map(|usual| tighter * usual);
        (self.non_rigid_icp(hits, target, NonRigidIcp { rest, rays, tension, outward }), missed)
    }

    /// Minimises the distance between `points` and `target` in both directions.
    fn non_rigid_icp(
        &self,
        mut points: Vec<Vector<D>>,
        target: &Bvh<D>,
        how: NonRigidIcp<D>,
    ) -> Vec<Vector<D>> {
        let parameters = IcpParameters::<D>::default();
        let samples = (parameters.samples_per_point * points.len()).max(parameters.fewest_samples);
        let mut matcher = Matcher::of_vertices(self.aligner.bvh(), target, samples);
        let (mut steps, mut far_gap, mut target_weight) =
            (parameters.icp_steps, parameters.icp_far_gap, parameters.target_weight);
        if self.surface.is_some() {
            matcher = matcher.within_rims();
            matcher.least_cosine = parameters.surface_cosine;
            (steps, target_weight) = (parameters.surface_steps, parameters.surface_target_weight);
        } else if D == 3 && self.is_varied && how.rays.is_none() {
            (steps, far_gap) = parameters.icp_after_supple;
        }
        // Points on rays cannot move towards a rim.
        let rims = how.rays.is_none().then(|| self.rims(&points, target)).flatten();
        for tension in schedule(how.tension, steps) {
            let matches = matcher.observe(&points);
            self.reweigh(&points, matches, far_gap);
            for sample in &mut matches[points.len()..] {
                let beyond = |rays: &[Vector<D>]| sample.gap(&points).dot(&sample.position(rays)) > 0.0;
                sample.weight *= target_weight * if how.rays.is_some_and(beyond) { how.outward } else { 1.0 };
            }
            let on_rims = rims.as_ref().map_or_else(Vec::new, |rims| rims.observe(&points));
            self.elastic.step(&mut points, how.rest, how.rays, matches.iter().chain(&on_rims), tension);
        }
        points
    }
}

use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bumps::slid_bump;
use super::deformable::geometric;
use super::deformations::{Deformations, displacement};
use super::descriptors::Descriptors;
use super::outline_match::EvenOutline;
use super::pose_choice::choose_pose;
use super::surface_fit::AS_PARTIAL;
use super::{
    Aligner, Elastic, Finish, Fit, Matcher, Observation, Rays, RimMatcher, RotationPrior, Spline, SurfaceFit,
    Warp, downweight_far, upweight_far,
};
use crate::geometry::{Alignment, Boundary, Bvh, Hint, Pose, Vector, gather, mix};
use crate::median::root_mean_square;
use crate::parameters::parameters;
use crate::workers::is_cancelled;
use crate::{Error, Result};

/// Where a model's domain comes from, which also decides how it is registered to a shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DomainFrom {
    /// The average of the cases' distance fields, which suits closed and compact shapes.
    #[default]
    Average,
    /// The cells of a typical case or of a template, moved to the cases' mean. It may be open, thin or intricate.
    Surface,
}

/// Deforms a domain onto other boundaries, which its aligner first moves into the domain's frame.
#[derive(Clone)]
pub(crate) struct Registration<const D: usize> {
    pub aligner: Aligner<D>,
    /// With these, an outline is matched in its own order, and each shape is registered a second time from their fit.
    pub deformations: Option<Deformations>,
    /// Whether the shapes have been turned to lie as the domain does, so that no other pose is tried.
    pub are_posed: bool,
    /// Whether the domain is closed and compact.
    pub(super) is_solid: bool,
    // These are made when first needed.
    warp: OnceLock<Warp>,
    supple_warp: OnceLock<Warp>,
    outline: OnceLock<Option<EvenOutline<D>>>,
    descriptors: OnceLock<Descriptors<D>>,
    /// Only a domain from a surface has it.
    surface: Option<SurfaceFit<D>>,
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
    /// The weight of the prior at the first step and at the last.
    stiffness: [f64; 2],
    /// The samples of each shape that are matched.
    samples: usize,
    /// A match counts double at this many times the root mean square gap.
    far_gap: f64,
}

parameters! {
    /// These were set by cross-validation within the training sets of `docs/measurements.md`.
    struct RegistrationParameters<const D: usize> {
        /// The usual warp. A suppler one slides further than like shapes call for, which costs a model modes.
        warp: WarpSchedule =
            WarpSchedule { steps: 7, truncation: 0.0, stiffness: [0.03, 0.001], samples: 300 * (D - 1), far_gap: 3.0 },
        /// The warp at about half the cost.
        coarse_warp: WarpSchedule =
            WarpSchedule { steps: 5, truncation: 0.1, stiffness: [0.03, 0.001], samples: 300 * (D - 1), far_gap: 3.0 },
        /// The warp that only has to show a pose.
        rough_warp: WarpSchedule =
            WarpSchedule { steps: 3, truncation: 0.1, stiffness: [0.03, 0.001], samples: 300 * (D - 1), far_gap: 3.0 },
        /// The second warp, from the fit of a deformation model. Set on the landmarks of `vertebra`.
        supple_warp: WarpSchedule =
            WarpSchedule { steps: 5, truncation: 0.0, stiffness: [0.001, 0.00002], samples: 1500, far_gap: 1.5 },
        /// The steps of the warp by which a pose is judged.
        judging_steps: usize = 5,
        /// The weight of its prior at the first step and at the last. It must not grow a knob.
        judging_stiffness: [f64; 2] = [0.03, 0.003],
        /// The samples that it matches until then.
        judging_samples: usize = 200,
        /// The least cosine between the normals of a match in the warp. It rules out the far side of a thin part. Any
        /// stricter, it would reject matches on a mask's steps.
        least_cosine: f64 = -0.5,
        /// In non-rigid ICP, a match counts double at this many times the root mean square gap.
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
        /// Its matches have half the weight at this many times the root mean square gap. Intricate shapes have parts
        /// that others lack, which must not tear the domain.
        surface_reach: f64 = 3.0,
        /// The weight of the target's samples in it.
        surface_target_weight: f64 = 1.0,
    }
}

impl<const D: usize> Registration<D> {
    pub fn new(domain: &Boundary<D>, alignment: Alignment, rotation_prior: RotationPrior) -> Self {
        Self::around(Aligner::new(domain.clone(), alignment).with_rotation_prior(rotation_prior))
    }

    /// The same for a domain [from a surface](DomainFrom::Surface).
    pub fn of_surface(
        domain: &Boundary<D>,
        alignment: Alignment,
        rotation_prior: RotationPrior,
    ) -> Result<Self> {
        Ok(Self {
            surface: Some(SurfaceFit::new(domain)?),
            is_solid: false,
            ..Self::new(domain, alignment, rotation_prior)
        })
    }

    /// One that only poses an open or intricate `shape`, by the rigid residual.
    pub fn rigid(shape: &Boundary<D>, alignment: Alignment) -> Self {
        Self { is_solid: false, ..Self::new(shape, alignment, RotationPrior::Slight) }
    }

    pub fn domain_from(&self) -> DomainFrom {
        if self.surface.is_some() { DomainFrom::Surface } else { DomainFrom::Average }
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
            deformations: None,
            are_posed: false,
            supple_warp: OnceLock::new(),
            is_solid: true,
            warp: OnceLock::new(),
            outline: OnceLock::new(),
            descriptors: OnceLock::new(),
            surface: None,
            parameters: Default::default(),
        }
    }

    fn warp(&self) -> &Warp {
        self.warp.get_or_init(|| Warp::new(self.domain()))
    }

    pub(super) fn outline(&self) -> Option<&EvenOutline<D>> {
        self.outline.get_or_init(|| EvenOutline::template(self.domain())).as_ref()
    }

    pub(super) fn descriptors(&self) -> &Descriptors<D> {
        self.descriptors.get_or_init(|| Descriptors::new(self.aligner.bvh()))
    }

    /// Whether the domain is matched in the order of its outline, which puts each of its points on the shape.
    pub fn follows_outline(&self) -> bool {
        self.deformations.is_some() && self.outline().is_some()
    }

    /// The domain's rigid fit to `shape`, and the shape in the domain's frame.
    pub fn fitted(&self, shape: &Boundary<D>, finish: Finish) -> (Fit<D>, Bvh<D>) {
        let explored =
            if self.are_posed { self.aligner.as_it_lies(shape) } else { self.aligner.explore(shape) };
        let rough = choose_pose(self, &explored);
        self.aligner.finish(explored, shape, &rough, finish)
    }

    pub fn domain(&self) -> &Boundary<D> {
        self.aligner.template()
    }

    /// The domain's pose on `shape`, and the shape in the domain's frame.
    pub fn posed(&self, shape: &Boundary<D>) -> Result<(Pose<D>, Bvh<D>)> {
        if self.surface.is_some() {
            return self.warped(shape).map(|(pose, target, _)| (pose, target));
        }
        require_closed(shape)?;
        let (fit, target) = self.fitted(shape, Finish::Fine);
        Ok((fit.pose, target))
    }

    /// The same, and the domain's points warped smoothly towards the shape: stiffly at first, and then less so.
    pub fn warped(&self, shape: &Boundary<D>) -> Result<(Pose<D>, Bvh<D>, Vec<Vector<D>>)> {
        let Some(surface) = &self.surface else {
            let (pose, target) = self.posed(shape)?;
            let points = match &self.deformations {
                Some(model) => {
                    let supple = self.supple_warp.get_or_init(|| Warp::supple(self.domain()));
                    self.warped_again(
                        model,
                        &self.warped_coarsely(&target),
                        &target,
                        (supple, self.parameters.supple_warp),
                    )
                }
                None => {
                    self.warped_in(self.warp(), self.parameters.warp, self.domain().points.clone(), &target)
                }
            };
            return Ok((pose, target, points));
        };
        let (pose, target, mut points) = surface.place(&self.aligner, shape)?;
        // The warp of space knows nothing of rims or anchors.
        if self.domain().is_open() || !self.anchors(target.boundary()).is_empty() {
            points = self.warped_in(self.warp(), self.parameters.warp, points, &target);
        }
        Ok((pose, target, points))
    }

    /// The same for an averaged domain, at the least cost that still shows where the shape's tips are.
    pub fn warped_roughly(&self, shape: &Boundary<D>) -> Result<(Pose<D>, Bvh<D>, Vec<Vector<D>>)> {
        require_closed(shape)?;
        let (fit, target) = self.fitted(shape, Finish::Coarse);
        let points = self.warped_in(self.warp(), self.parameters.rough_warp, self.domain().points.clone(), &target);
        Ok((fit.pose, target, points))
    }

    /// The warp towards an aligned `target` in fewer steps, at about half the cost.
    pub fn warped_coarsely(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        let in_order = self.follows_outline().then(|| self.in_order(self.outline()?, target)).flatten();
        let at_rest = || self.domain().points.clone();
        in_order
            .unwrap_or_else(|| self.warped_in(self.warp(), self.parameters.coarse_warp, at_rest(), target))
    }

    /// The domain's points on `target`, if that is one outline. `own` is the domain's, or that of a warp of it.
    fn in_order(&self, own: &EvenOutline<D>, target: &Bvh<D>) -> Option<Vec<Vector<D>>> {
        let (other, uses_anchors) =
            (EvenOutline::target(target.boundary())?, !self.anchors(target.boundary()).is_empty());
        Some(own.vertices_on(
            &other,
            &own.best_match(&other, &Pose::identity(), self.aligner.radius(), uses_anchors),
        ))
    }

    /// A second warp towards `target`, from a `model`'s version of the `first`. What the first got wrong is unlike any
    /// case, so the model drops it.
    fn warped_again(
        &self,
        model: &Deformations,
        first: &[Vector<D>],
        target: &Bvh<D>,
        (warp, schedule): (&Warp, WarpSchedule),
    ) -> Vec<Vector<D>> {
        let domain = self.domain();
        let mut start = domain.with_points(model.fitted(&domain.points, first));
        let moved = |anchor: &Vector<D>| {
            let place = self.aligner.bvh().nearest(anchor, Hint::default());
            anchor - place.point + mix(&gather(&start.points, &place.cell), &place.barycentric)
        };
        start.anchors = domain.anchors.iter().map(moved).collect();
        let in_order = EvenOutline::template(&start).and_then(|own| self.in_order(&own, target));
        in_order.unwrap_or_else(|| self.warped_in(warp, schedule, start.points, target))
    }

    /// The same with a model of its deformations onto these `shapes`, which may lie as the domain does. Each
    /// is registered again from a model of the others, so that a wrong warp does not vouch for itself.
    pub fn with_deformations(mut self, shapes: &[&Boundary<D>], are_posed: bool) -> Self {
        (self.deformations, self.are_posed) = (Some(Deformations::none()), are_posed);
        let first = |shape: &&Boundary<D>| {
            let target = self.fitted(shape, Finish::Coarse).1;
            (self.warped_coarsely(&target), target)
        };
        let firsts = Vec::from_par_iter(shapes.par_iter().map(first));
        let moves =
            Vec::from_iter(firsts.iter().map(|(first, _)| displacement(&self.domain().points, first)));
        let again = |(case, (first, target)): (usize, &(Vec<Vector<D>>, Bvh<D>))| {
            let others = Vec::from_iter(moves[..case].iter().chain(&moves[case + 1..]));
            displacement(
                &self.domain().points,
                &self.warped_again(
                    &Deformations::learn(&others),
                    first,
                    target,
                    (self.warp(), self.parameters.coarse_warp),
                ),
            )
        };
        let moves = Vec::from_par_iter(firsts.par_iter().enumerate().map(again));
        Self { deformations: Some(Deformations::learn(&Vec::from_iter(&moves))), are_posed: false, ..self }
    }

    /// The domain's `points` after a short and stiff warp towards `target`, and the gaps that are left.
    pub(super) fn warped_stiffly(
        &self,
        mut points: Vec<Vector<D>>,
        target: &Bvh<D>,
    ) -> (Vec<Vector<D>>, Vec<f64>) {
        let RegistrationParameters {
            judging_steps,
            judging_stiffness,
            judging_samples,
            coarse_warp,
            least_cosine,
            ..
        } = self.parameters;
        let mut coefficients = self.warp().identity::<D>();
        let mut matcher = Matcher::sampled(self.aligner.bvh(), target, judging_samples);
        matcher.least_cosine = least_cosine;
        for stiffness in schedule(judging_stiffness, judging_steps) {
            let matches = &*matcher.observe(&points);
            self.warp().step(&mut coefficients, &mut points, matches, stiffness, coarse_warp.truncation);
        }
        let mut matcher = Matcher::sampled(self.aligner.bvh(), target, coarse_warp.samples);
        let gaps = matcher.observe(&points).iter().map(|own| own.gap(&points).norm()).collect();
        (points, gaps)
    }

    /// The `warp` towards `target`, which goes on from `points`.
    fn warped_in(
        &self,
        warp: &Warp,
        WarpSchedule { steps, truncation, stiffness, samples, far_gap }: WarpSchedule,
        mut points: Vec<Vector<D>>,
        target: &Bvh<D>,
    ) -> Vec<Vector<D>> {
        let (parameters, mut coefficients) = (&self.parameters, warp.identity::<D>());
        let mut anchors = self.anchors(target.boundary());
        if !anchors.is_empty() {
            warp.step(&mut coefficients, &mut points, &anchors, parameters.anchor_stiffness, 0.0);
        }
        let mut matcher = Matcher::sampled(self.aligner.bvh(), target, samples);
        matcher.least_cosine = parameters.least_cosine;
        let rims = self.rims(&points, target);
        if rims.is_some() {
            matcher = matcher.within_rims();
        }
        if self.is_solid {
            anchors.extend(slid_bump(&points, matcher.observe(&points), self.aligner.radius()));
        }
        for stiffness in schedule(stiffness, steps) {
            let on_rims = rims.as_ref().map_or_else(Vec::new, |rims| rims.observe(&points));
            let matches = matcher.observe(&points);
            self.reweigh(&points, matches, far_gap);
            warp.step(
                &mut coefficients,
                &mut points,
                matches.iter().chain(&anchors).chain(&on_rims),
                stiffness,
                truncation,
            );
        }
        points
    }

    /// Weighs matches by their gaps. On an averaged domain, a far one is a tip that is yet to be reached. A domain
    /// from a surface is close already, so there it is a sliver or a part that the other shape lacks.
    fn reweigh(&self, points: &[Vector<D>], matches: &mut [Observation<D>], far_gap: f64) {
        match self.surface {
            Some(_) => downweight_far(points, matches, self.parameters.surface_reach),
            None => upweight_far(points, matches, far_gap, self.parameters.most_far_gain),
        }
    }

    /// The matcher of the rims, if the domain at these `points` or the target has any.
    fn rims<'a>(&self, points: &[Vector<D>], target: &'a Bvh<D>) -> Option<RimMatcher<'a, D>> {
        (self.surface.is_some() && (self.domain().is_open() || target.boundary().is_open()))
            .then(|| RimMatcher::new(&self.domain().with_points(points.to_vec()), target.boundary()))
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
        let usable = self.anchor_gap(&target.anchors).is_some();
        if usable { own.iter().zip(&target.anchors).map(observe).collect() } else { Vec::new() }
    }

    /// The root mean square distance, in radii, from the domain's anchors to these in its frame. None if they are not
    /// as many, or too far to be in the same order.
    pub(super) fn anchor_gap(&self, anchors: &[Vector<D>]) -> Option<f64> {
        let own = &self.domain().anchors;
        let gap = root_mean_square(own.iter().zip(anchors).map(|(from, to)| (to - from).norm()))
            / self.aligner.radius();
        (!own.is_empty() && own.len() == anchors.len() && gap < self.parameters.largest_anchor_gap)
            .then_some(gap)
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

    /// The domain's points on `shape`, in the shape's frame.
    pub fn points_on(&self, shape: &Boundary<D>) -> Result<Vec<Vector<D>>> {
        let (pose, target, warped) = self.warped(shape)?;
        Ok(pose.apply_all(&self.corresponding(&warped, &target)))
    }

    /// The `warped` points, moved the rest of the way to `target` by non-rigid ICP.
    pub fn corresponding(&self, warped: &[Vector<D>], target: &Bvh<D>) -> Vec<Vector<D>> {
        let RegistrationParameters { free_tension, surface_tension, .. } = self.parameters;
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
        let tension = self.parameters.ray_tension.map(|usual| tighter * usual);
        (self.non_rigid_icp(hits, target, NonRigidIcp { rest, rays, tension, outward }), missed)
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
        let (mut steps, mut far_gap, mut target_weight) =
            (parameters.icp_steps, parameters.icp_far_gap, parameters.target_weight);
        if self.surface.is_some() {
            matcher = matcher.within_rims();
            matcher.least_cosine = parameters.surface_cosine;
            (steps, target_weight) = (parameters.surface_steps, parameters.surface_target_weight);
        } else if D == 3 && self.deformations.is_some() && how.rays.is_none() {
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

fn require_closed<const D: usize>(shape: &Boundary<D>) -> Result<()> {
    let refusal = || format!("it has a large opening, and the model's shape is closed; {AS_PARTIAL}");
    if shape.is_open() { Err(Error::invalid(refusal())) } else { Ok(()) }
}

/// `steps` values from the first to the last, in equal ratios. They end early if the work is cancelled.
fn schedule([first, last]: [f64; 2], steps: usize) -> impl Iterator<Item = f64> {
    geometric(first, last, steps).take_while(|_| !is_cancelled())
}

//! The smooth warps that take a domain most of the way to a shape: stiffly at first, and then less so.

use rayon::prelude::*;

use super::{Registration, require_closed, schedule};
use crate::Result;
use crate::align::bumps::slid_bump;
use crate::align::deformations::{Deformations, displacement};
use crate::align::outline_match::EvenOutline;
use crate::align::{Finish, Matcher, Observation, Parts, Spline, Warp};
use crate::geometry::{Boundary, Bvh, Hint, Pose, Vector, gather, mix};
use crate::median::root_mean_square;
use crate::parameters::parameters;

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
    struct WarpStageParameters<const D: usize> {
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
        /// A warp matches at least so many samples for each part.
        samples_a_part: usize = 50,
        /// The steps of the warp by which a pose is judged.
        judging_steps: usize = 5,
        /// The weight of its prior at the first step and at the last. It must not grow a knob.
        judging_stiffness: [f64; 2] = [0.03, 0.003],
        /// The samples that it matches until then.
        judging_samples: usize = 200,
        /// The least cosine between the normals of a match in the warp. It rules out the far side of a thin part. Any
        /// stricter, it would reject matches on a mask's steps.
        least_cosine: f64 = -0.5,
        /// The weight of the warp's prior in a first step that fits the anchors alone.
        anchor_stiffness: f64 = 0.003,
        /// The weight of all the anchors together, where the boundary has two.
        anchor_weight: f64 = 0.2,
        /// Anchors that alignment leaves this many radii apart are in another order, and would twist the warp.
        largest_anchor_gap: f64 = 0.5,
    }
}

impl<const D: usize> Registration<D> {
    fn warp(&self) -> &Warp {
        self.warp.get_or_init(|| Warp::new(self.domain()))
    }

    /// The domain's pose on `shape`. Then, in the domain's frame: the shape, and the domain's points warped smoothly
    /// towards it.
    pub fn warped(&self, shape: &Boundary<D>) -> Result<(Pose<D>, Bvh<D>, Vec<Vector<D>>)> {
        let Some(surface) = &self.surface else {
            let (pose, target) = self.posed(shape)?;
            let mut points = match self.deformations.as_ref().filter(|_| self.is_varied) {
                Some(model) => {
                    let supple = self.supple_warp.get_or_init(|| Warp::supple(self.domain()));
                    self.warped_again(
                        model,
                        &self.warped_coarsely(&target),
                        &target,
                        (supple, WarpStageParameters::<D>::default().supple_warp),
                    )
                }
                None => self.warped_in(
                    self.warp(),
                    WarpStageParameters::<D>::default().warp,
                    self.domain().points.clone(),
                    &target,
                ),
            };
            let parts = Parts::of(self.domain());
            if parts.are_many() {
                parts.apply(&parts.onto(self.aligner.bvh(), &points, &target), &mut points);
            }
            return Ok((pose, target, points));
        };
        let (pose, target, mut points) = surface.place(&self.aligner, shape)?;
        // The warp of space knows nothing of rims or anchors.
        if self.domain().is_open() || !self.anchors(target.boundary()).is_empty() {
            points = self.warped_in(self.warp(), WarpStageParameters::<D>::default().warp, points, &target);
        }
        Ok((pose, target, points))
    }

    /// The same for an averaged domain, at the least cost that still shows where the shape's tips are.
    pub fn warped_roughly(&self, shape: &Boundary<D>) -> Result<(Pose<D>, Bvh<D>, Vec<Vector<D>>)> {
        require_closed(shape)?;
        let (fit, target) = self.fitted(shape, Finish::Coarse);
        let points = self.warped_in(
            self.warp(),
            WarpStageParameters::<D>::default().rough_warp,
            self.domain().points.clone(),
            &target,
        );
        Ok((fit.pose, target, points))
    }

    /// The warp towards an aligned `target` in fewer steps, at about half the cost.
    pub fn warped_coarsely(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        let in_order = self.follows_outline().then(|| self.in_order(self.outline()?, target)).flatten();
        let at_rest = || self.domain().points.clone();
        in_order.unwrap_or_else(|| {
            self.warped_in(self.warp(), WarpStageParameters::<D>::default().coarse_warp, at_rest(), target)
        })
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
        let in_order = EvenOutline::template(&start)
            .filter(|_| self.is_varied)
            .and_then(|own| self.in_order(&own, target));
        in_order.unwrap_or_else(|| self.warped_in(warp, schedule, start.points, target))
    }

    /// The same with a model of its deformations onto these `shapes`, which may lie as the domain does. Each
    /// is registered again from a model of the others, so that a wrong warp does not vouch for itself.
    pub fn with_deformations(mut self, shapes: &[&Boundary<D>], are_posed: bool) -> Self {
        self.are_posed = are_posed;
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
                    (self.warp(), WarpStageParameters::<D>::default().coarse_warp),
                ),
            )
        };
        let moves = Vec::from_par_iter(firsts.par_iter().enumerate().map(again));
        Self { deformations: Some(Deformations::learn(&Vec::from_iter(&moves))), are_posed: false, ..self }
    }

    /// The domain's `points` after a short and stiff warp towards `target`, and the gaps that are left.
    pub(in crate::align) fn warped_stiffly(
        &self,
        mut points: Vec<Vector<D>>,
        target: &Bvh<D>,
    ) -> (Vec<Vector<D>>, Vec<f64>) {
        let WarpStageParameters {
            judging_steps,
            judging_stiffness,
            judging_samples,
            coarse_warp,
            least_cosine,
            ..
        } = WarpStageParameters::<D>::default();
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
        let (parameters, mut coefficients) = (WarpStageParameters::<D>::default(), warp.identity::<D>());
        let mut anchors = self.anchors(target.boundary());
        if !anchors.is_empty() {
            warp.step(&mut coefficients, &mut points, &anchors, parameters.anchor_stiffness, 0.0);
        }
        let mut matcher = Matcher::sampled(
            self.aligner.bvh(),
            target,
            samples.max(parameters.samples_a_part * self.domain().part_labels().len()),
        );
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

    /// Observations that take each of the domain's anchors to the target's, by moving the closest point of the
    /// domain with it.
    fn anchors(&self, target: &Boundary<D>) -> Vec<Observation<D>> {
        let own = &self.domain().anchors;
        let observe = |(from, to): (&Vector<D>, &Vector<D>)| {
            let place = self.aligner.bvh().nearest(from, Hint::default());
            let (target, weight) = (
                to + (place.point - from),
                WarpStageParameters::<D>::default().anchor_weight / own.len() as f64,
            );
            Observation { vertices: place.cell, barycentric: place.barycentric, target, normal: None, weight }
        };
        let usable = self.anchor_gap(&target.anchors).is_some();
        if usable { own.iter().zip(&target.anchors).map(observe).collect() } else { Vec::new() }
    }

    /// The root mean square distance, in radii, from the domain's anchors to these in its frame. None if they are not
    /// as many, or too far to be in the same order.
    pub(in crate::align) fn anchor_gap(&self, anchors: &[Vector<D>]) -> Option<f64> {
        let own = &self.domain().anchors;
        let gap = root_mean_square(own.iter().zip(anchors).map(|(from, to)| (to - from).norm()))
            / self.aligner.radius();
        (!own.is_empty()
            && own.len() == anchors.len()
            && gap < WarpStageParameters::<D>::default().largest_anchor_gap)
            .then_some(gap)
    }

    /// The map of space that takes one warp of the domain to another.
    pub fn spline(&self, from: &[Vector<D>], to: &[Vector<D>]) -> Spline<D> {
        let [from, to] =
            [from, to].map(|points| self.warp().controls.iter().map(|&v| points[v]).collect::<Vec<_>>());
        Spline::through(&from, &to)
    }
}

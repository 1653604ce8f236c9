use std::sync::OnceLock;

use super::{Aligner, Elastic, Matcher, Observation, Rays, RotationPrior, Spline, Warp, stress_far};
use crate::geometry::{Alignment, Boundary, Bvh, Hint, Vector};
use crate::workers::is_cancelled;

/// Deforms a domain onto other boundaries, which its aligner first brings into the domain's frame.
///
/// The constants here were set by cross-validation within the training sets of `docs/measurements.md`.
#[derive(Clone)]
pub(crate) struct Registration<const D: usize> {
    pub aligner: Aligner<D>,
    /// Made when first needed, which for a finished DDM is never.
    warp: OnceLock<Warp>,
    elastic: Elastic,
}

/// How points settle onto a target.
struct Settling<'a, const D: usize> {
    /// Their displacements from here are kept smooth.
    rest: &'a [Vector<D>],
    /// The lines that they are held to, if any.
    rails: Option<&'a [Vector<D>]>,
    /// The tension between neighbours at the first step and at the last.
    tension: [f64; 2],
    /// How much more the target counts where it lies beyond the points, along the rails.
    outward: f64,
}

impl<const D: usize> Registration<D> {
    pub fn new(domain: &Boundary<D>, alignment: Alignment, turning: RotationPrior) -> Self {
        Self::around(Aligner::new(domain.clone(), alignment).with_rotation_prior(turning))
    }

    /// The same in double precision, for what a domain is made from. Rounding depends on the cases' poses, and
    /// in single precision it would be enough to move the domain's points.
    pub fn exact(domain: &Boundary<D>, alignment: Alignment, turning: RotationPrior) -> Self {
        Self::around(Aligner::on(Bvh::new, domain.clone(), alignment).with_rotation_prior(turning))
    }

    fn around(aligner: Aligner<D>) -> Self {
        Self { elastic: Elastic::new(aligner.template()), aligner, warp: OnceLock::new() }
    }

    fn warp(&self) -> &Warp {
        self.warp.get_or_init(|| Warp::new(self.domain()))
    }

    pub fn domain(&self) -> &Boundary<D> {
        self.aligner.template()
    }

    /// The domain's points, warped smoothly towards `target`: stiffly at first, and then less so.
    pub fn warped(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        self.warped_in(7, 0.0, target)
    }

    /// The same with less care, at about half the cost.
    pub fn warped_coarsely(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        self.warped_in(5, 0.1, target)
    }

    /// In so many `steps`, each with the `neglect` of [`Warp::step`].
    fn warped_in(&self, steps: usize, neglect: f64, target: &Bvh<D>) -> Vec<Vector<D>> {
        let (mut points, mut amounts) = (self.domain().points.clone(), self.warp().still::<D>());
        let anchors = self.anchors(target.boundary());
        if !anchors.is_empty() {
            self.warp().step(&mut amounts, &mut points, &anchors, 0.003, 0.0);
        }
        let mut matcher = Matcher::sampled(self.aligner.surface(), target, if D == 2 { 300 } else { 600 });
        // This rules out the far side of a thin part. Any stricter, it would trip on a mask's steps.
        matcher.least_cosine = -0.5;
        // A suppler warp slides further than the shapes call for, which costs a model modes.
        for stiffness in schedule([0.03, 0.001], steps) {
            let matches = matcher.observe(&points);
            stress_far(&points, matches, 3.0);
            self.warp().step(&mut amounts, &mut points, matches.iter().chain(&anchors), stiffness, neglect);
        }
        points
    }

    /// Each of the domain's anchors should go to the target's. It pulls on the nearest place, and all of
    /// them together count a tenth as much as the boundary.
    fn anchors(&self, target: &Boundary<D>) -> Vec<Observation<D>> {
        let own = &self.domain().anchors;
        let observe = |(from, to): (&Vector<D>, &Vector<D>)| {
            let place = self.aligner.surface().nearest(from, Hint::default());
            let (target, weight) = (to + (place.point - from), 0.2 / own.len() as f64);
            Observation { vertices: place.cell, barycentric: place.barycentric, target, normal: None, weight }
        };
        // Anchors that the shapes' alignment leaves this far apart are in another order, and would twist the warp.
        let apart: f64 = own.iter().zip(&target.anchors).map(|(from, to)| (to - from).norm_squared()).sum();
        let usable = own.len() == target.anchors.len()
            && apart < own.len() as f64 * (0.5 * self.aligner.radius()).powi(2);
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

    /// The domain's points on `target`: warped, and then each free to move the rest of the way.
    pub fn corresponding(&self, target: &Bvh<D>) -> Vec<Vector<D>> {
        let warped = self.warped(target);
        self.settle(
            warped.clone(),
            target,
            Settling { rest: &warped, rails: None, tension: [4.0, 0.4], outward: 1.0 },
        )
    }

    /// The points on `rays` that best follow `target`, and how many rays missed it. The target counts
    /// `outward` times as much where it lies beyond them.
    pub fn along(&self, rays: &Rays<D>, target: &Bvh<D>, outward: f64) -> (Vec<Vector<D>>, usize) {
        let (hits, missed) = rays.cast(target);
        // Hits alone lose the tips that no ray reaches, and cut every bulge by a chord.
        let (rest, rails) = (&rays.domain.points, Some(&rays.directions[..]));
        (self.settle(hits, target, Settling { rest, rails, tension: [5.0, 1.5], outward }), missed)
    }

    /// Minimises the distance between `points` and `target` in both directions.
    fn settle(&self, mut points: Vec<Vector<D>>, target: &Bvh<D>, how: Settling<D>) -> Vec<Vector<D>> {
        // Enough samples to show the points all that they could follow.
        let (samples, steps) =
            if D == 2 { ((6 * points.len()).max(400), 10) } else { ((2 * points.len()).max(1000), 4) };
        let mut matcher = Matcher::of_vertices(self.aligner.surface(), target, samples);
        for tension in schedule(how.tension, steps) {
            let matches = matcher.observe(&points);
            stress_far(&points, matches, 1.5);
            // The worst errors are parts of the target that the points leave out, so its samples count most.
            for sample in &mut matches[points.len()..] {
                let beyond = |rails: &[Vector<D>]| sample.gap(&points).dot(&sample.position(rails)) > 0.0;
                sample.weight *= if how.rails.is_some_and(beyond) { 4.0 * how.outward } else { 4.0 };
            }
            self.elastic.step(&mut points, how.rest, how.rails, matches, tension);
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

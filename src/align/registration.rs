use super::{Aligner, Elastic, Matcher, Observation, Rays, Spline, Warp, stress_far};
use crate::geometry::{Boundary, Hint, Surface, Vector};
use crate::tune;

/// Deforms a domain onto other boundaries, which its aligner first brings into the domain's frame.
#[derive(Clone)]
pub(crate) struct Registration<const D: usize> {
    pub aligner: Aligner<D>,
    pub warp: Warp,
    elastic: Elastic,
}

impl<const D: usize> Registration<D> {
    pub fn new(aligner: Aligner<D>) -> Self {
        Self { warp: Warp::new(aligner.template()), elastic: Elastic::new(aligner.template()), aligner }
    }

    pub fn domain(&self) -> &Boundary<D> {
        self.aligner.template()
    }

    /// The domain's points, warped smoothly towards `target`: stiffly at first, and then less so.
    pub fn warped(&self, target: &Surface<D>) -> Vec<Vector<D>> {
        let (mut points, mut amounts) = (self.domain().points.clone(), self.warp.still::<D>());
        let anchors = self.anchors(target.boundary());
        let (first, last) = (tune("w0", 0.03), tune("w1", 1e-3));
        if !anchors.is_empty() {
            self.warp.step(&mut amounts, &mut points, &anchors, first * tune("aw0", 0.1));
        }
        let samples = if D == 2 { 300 } else { tune("wsamples", 700.0) as usize };
        let mut matcher = Matcher::sampled(self.aligner.surface().clone(), target, samples);
        matcher.least_cosine = tune("wcos", -0.5);
let steps = tune("wsteps", 8.0) as usize;
        for step in 0..steps {
            let matches = matcher.observe(&points);
            stress_far(&points, matches, tune("wstress", 3.0));

            self.warp.step(&mut amounts, &mut points, matches.iter().chain(&anchors), between(first, last, step, steps));
        }
        points
    }

    /// Each of the domain's anchors should go to the target's. It pulls on the nearest place.
    fn anchors(&self, target: &Boundary<D>) -> Vec<Observation<D>> {
        let own = &self.domain().anchors;
        let observe = |(from, to): (&Vector<D>, &Vector<D>)| {
            let place = self.aligner.surface().nearest(from, Hint::default());
            let (target, weight) = (to + (place.point - from), tune("aweight", 0.2) / own.len() as f64);
            Observation { vertices: place.cell, shares: place.weights, target, normal: None, weight }
        };
        if own.len() == target.anchors.len() {
            own.iter().zip(&target.anchors).map(observe).collect()
        } else {
            Vec::new()
        }
    }

    /// The map of space that takes one warp of the domain to another.
    pub fn spline(&self, from: &[Vector<D>], to: &[Vector<D>]) -> Spline<D> {
        let [from, to] =
            [from, to].map(|points| self.warp.controls.iter().map(|&v| points[v]).collect::<Vec<_>>());
        Spline::through(&from, &to)
    }

    /// The domain's points on `target`: warped, and then each free to move the rest of the way.
    pub fn corresponding(&self, target: &Surface<D>) -> Vec<Vector<D>> {
        let warped = self.warped(target);
        self.settle(warped.clone(), &warped, None, target, [tune("e0", 2.0), tune("e1", 0.15)])
    }

    /// The rays that start from the domain once it has these points.
    pub fn rays(&self, points: Vec<Vector<D>>) -> Rays<D> {
        Rays::new(self.domain().with_points(points), &self.elastic.neighbours)
    }

    /// The points on `rays` that best follow `target`, and how many rays missed it.
    pub fn along(&self, rays: &Rays<D>, target: &Surface<D>) -> (Vec<Vector<D>>, usize) {
        let (hits, missed) = rays.cast(target);
        // Hits alone lose the tips that no ray reaches, and cut every bulge by a chord.
        (
            self.settle(
                hits,
                &rays.domain.points,
                Some(&rays.directions),
                target,
                [tune("r0", 2.0), tune("r1", 0.1)],
            ),
            missed,
        )
    }

    /// Minimises the distance to `target` in both directions, as the tension goes from one value to the other.
    fn settle(
        &self,
        mut points: Vec<Vector<D>>,
        rest: &[Vector<D>],
        rails: Option<&[Vector<D>]>,
        target: &Surface<D>,
        [first, last]: [f64; 2],
    ) -> Vec<Vector<D>> {
        // Enough samples to show the points all that they could follow.
        let samples = if D == 2 {
            (6 * points.len()).max(400)
        } else {
            ((tune("tsamples", 2.0) * points.len() as f64) as usize).max(1000)
        };
        let mut matcher = Matcher::of_vertices(self.aligner.surface().clone(), target, samples);
        let steps = if D == 2 { tune("steps2", 10.0) } else { tune("steps", 5.0) } as usize;
        for step in 0..steps {
            matcher.least_cosine =
                if step < tune("soriented", 0.0) as usize { tune("scos", -0.5) } else { -2.0 };
            let matches = matcher.observe(&points);
            stress_far(&points, matches, tune("stress", 1.5));
            self.elastic.step(&mut points, rest, rails, matches, between(first, last, step, steps));
        }
        points
    }
}

/// The value at `step` of a geometric schedule.
fn between(first: f64, last: f64, step: usize, steps: usize) -> f64 {
    first * (last / first).powf(step as f64 / (steps - 1) as f64)
}


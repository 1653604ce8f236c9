use super::rays::{sample_count, stress_far};
use crate::align::{Aligner, Elastic, Matcher, Warp};
use crate::geometry::{Boundary, Surface, Vector};
use crate::tune;

/// Finds a template's points on other boundaries, by non-rigid registration from stiff to supple.
#[derive(Clone)]
pub(crate) struct Registration<const D: usize> {
    pub aligner: Aligner<D>,
    indexed: Surface<D>,
    warp: Warp,
    elastic: Elastic,
}

impl<const D: usize> Registration<D> {
    pub fn new(aligner: Aligner<D>) -> Self {
        let template = aligner.template();
        let (indexed, warp, elastic) =
            (Surface::new(template.clone()), Warp::new(template), Elastic::new(template));
        Self { aligner, indexed, warp, elastic }
    }

    /// The template's points on `shape`, in the shape's frame.
    pub fn points_on(&self, shape: &Boundary<D>) -> Vec<Vector<D>> {
        let (fit, target) = self.aligner.bring(shape);
        let mut points = self.aligner.template().points.clone();

        let mut matcher = Matcher::sampled(
            self.indexed.clone(),
            &target,
            if D == 2 { 300 } else { tune("wsamples", 700.0) as usize },
        );
        let mut amounts = self.warp.still::<D>();
        let steps = tune("wsteps", 8.0) as usize;
        for step in 0..steps {
            let stiffness = tune("w0", 0.01)
                * (tune("w1", 1e-4) / tune("w0", 0.01)).powf(step as f64 / (steps - 1) as f64);
            let mut matches = matcher.observe(&points);
            stress_far(&points, &mut matches);
            self.warp.step(&mut amounts, &mut points, &matches, stiffness);
        }

        let warped = points.clone();
        let mut matcher =
            Matcher::of_vertices(self.indexed.clone(), &target, sample_count::<D>(points.len()));
        let steps = tune("esteps", 5.0) as usize;
        for step in 0..steps {
            let tension =
                tune("e0", 3.0) * (tune("e1", 0.2) / tune("e0", 3.0)).powf(step as f64 / (steps - 1) as f64);
            let mut matches = matcher.observe(&points);
            stress_far(&points, &mut matches);
            self.elastic.step(&mut points, &warped, None, &matches, tension);
        }
        fit.pose.apply_all(&points)
    }
}

//! The most probable whole shape, given a part of its boundary or a few landmarks.

mod cuts;
mod evidence;
mod matches;
mod partial;
mod prior;
mod start;
mod uncertainty;

pub use partial::Partial;

use crate::geometry::{Boundary, Pose};
use crate::training::{Model, Representation};
use crate::{Error, Result, checkpoint};
use evidence::{Effort, Evidence};
use prior::Prior;
use start::Hand;

/// A whole shape, as a model infers it from a [`Partial`] one.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion<const D: usize> {
    /// The most probable shape, on the model's points and in the frame of what was given. Its anchors
    /// are the model's landmarks, the missing ones too.
    pub boundary: Boundary<D>,
    /// For each point, the standard deviation of its distance from the true boundary along the normal.
    /// For bare landmarks it is that of each coordinate.
    pub uncertainty: Vec<f64>,
    /// The weights of the model's modes, learned and added, in standard deviations.
    pub weights: Vec<f64>,
    /// From the model's frame to the shape's, without the stretch that was fitted.
    pub pose: Pose<D>,
    /// The root mean square distance from the given boundary to the result, or else from the landmarks.
    pub residual: f64,
    /// How many flat faces of the given boundary were taken for cuts, and not fitted.
    pub cuts: usize,
}

impl<const D: usize> Completion<D> {
    /// The root mean square of the uncertainty.
    pub fn typical_uncertainty(&self) -> f64 {
        (self.uncertainty.iter().map(|u| u * u).sum::<f64>() / self.uncertainty.len() as f64).sqrt()
    }
}

impl<const D: usize, R: Representation<D>> Model<D, R> {
    /// The most probable whole shape of which `partial` is a part, with its uncertainty.
    ///
    /// Enough landmarks fix the pose. Otherwise it is searched for, and the training pose is preferred.
    /// The uncertainty covers the pose, the modes, and what the model cannot span. `docs/methods.md`
    /// has the method.
    ///
    /// # Errors
    /// If there is too little to go by, if it is no part of such a shape, if it fits in several poses, or if
    /// its mirror image fits far better.
    pub fn complete(&self, partial: &Partial<D>) -> Result<Completion<D>> {
        self.complete_in(partial, Hand::Doubted)
    }

    /// The same, however well its mirror image fits.
    pub(crate) fn complete_as_given(&self, partial: &Partial<D>) -> Result<Completion<D>> {
        self.complete_in(partial, Hand::Given)
    }

    #[inline(never)]
    fn complete_in(&self, partial: &Partial<D>, hand: Hand) -> Result<Completion<D>> {
        let pose_statistics = self.pose_statistics.as_ref().ok_or_else(|| {
            Error::invalid(
                "this model does not know its training pose, so it cannot complete; build it again",
            )
        })?;
        partial.check(self)?;
        let prior = Prior::new(self, pose_statistics);
        let mut evidence = Evidence::new(&prior, partial)?;
        let start = start::find(&evidence, hand);
        // A cancelled search may seem to have failed.
        let start = checkpoint().and(start)?;
        let cuts = evidence.classify_faces(&start);
        let independent = evidence.independent(Effort::FULL, start.state.pose.scale());
        let fit = evidence.fit(start.state, Effort::FULL, independent);
        let (posterior, variances) = uncertainty::estimate(&prior, &fit)?;

        let mut points = fit.state.pose.apply_all(&posterior.mean().points);
        let scale = fit.state.pose.scale();
        let (boundary_residual, free) = evidence.register(&mut points, scale);
        let anchors = points.split_off(prior.points);
        let deviation = |(variance, free): (f64, f64)| {
            (scale * scale * variance * free + boundary_residual * boundary_residual).sqrt()
        };
        let mut uncertainty: Vec<f64> = variances.into_iter().zip(free).map(deviation).collect();
        // Landmarks that are the model's own points stay as they were measured.
        for landmark in evidence.landmarks.iter().filter(|landmark| landmark.vertex < prior.points) {
            (points[landmark.vertex], uncertainty[landmark.vertex]) = (landmark.target, 0.0);
        }
        let mut weights = posterior.pca.mean[prior.learned.clone()].to_vec();
        weights.resize(self.shape.learned_modes(), 0.0);
        weights.extend(&posterior.pca.mean[prior.added.clone()]);
        checkpoint()?;
        Ok(Completion {
            boundary: Boundary { anchors, ..self.shape.mean().with_points(points) },
            uncertainty,
            weights,
            pose: fit.state.pose,
            residual: if partial.boundary.points.is_empty() { fit.residual } else { boundary_residual },
            cuts,
        })
    }
}

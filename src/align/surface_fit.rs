//! The first stage of registering a domain that is open, thin or intricate: its pose, and a warp of space.

use std::sync::Arc;

use super::{Aligner, Deformable, OrientedSamples, RotationPrior, procrustes_pose};
use crate::geometry::{Alignment, Boundary, Bvh, Hint, Moments, Pose, Vector, rotation_angle};
use crate::parameters::parameters;
use crate::{Error, Result};

/// What to do with a shape that lacks much of the domain.
pub(super) const AS_PARTIAL: &str = "if it is cut off, complete it, or mark it `partial` in a manifest";

parameters! {
    struct SurfaceFitParameters {
        /// Another pose must cost this many times less than that of the anchors or of the given orientation, so that
        /// a nearly symmetric shape is not turned by chance.
        preference: f64 = 1.3,
        /// Costs within this many radii count as equal.
        tolerance: f64 = 0.002,
        /// A given orientation holds if the fit turns it by under this many radians.
        slight_angle: f64 = 0.8,
        /// A fit from the search is taken for one whose rotation is within this many radians of it.
        same_angle: f64 = 0.2,
        /// The points at which an open shape's side is compared with the domain's.
        side_samples: usize = 200,
        /// The share of a closed domain, and of an open one, that a shape must cover. The rims of the latter are yet to
        /// be matched.
        least_cover: [f64; 2] = [0.9, 0.5],
    }
}

/// A domain that is ready to be warped onto any surface.
#[derive(Clone)]
pub(super) struct SurfaceFit<const D: usize>(Arc<Deformable<D>>);

impl<const D: usize> SurfaceFit<D> {
    pub fn new(domain: &Boundary<D>) -> Result<Self> {
        Ok(Self(Arc::new(Deformable::new(OrientedSamples::new(domain)?))))
    }

    /// The pose of the `aligner`'s template on `shape`. Then, in the template's frame: the shape, facing as the
    /// template does, and the template's points warped onto it.
    pub fn place(
        &self,
        aligner: &Aligner<D>,
        shape: &Boundary<D>,
    ) -> Result<(Pose<D>, Bvh<D>, Vec<Vector<D>>)> {
        let SurfaceFitParameters {
            preference,
            tolerance,
            slight_angle,
            same_angle,
            side_samples,
            least_cover,
        } = Default::default();
        let (domain, samples) = (aligner.template(), OrientedSamples::new(shape)?);
        let [from, to] = [domain, shape].map(Moments::of);
        let is_fixed = aligner.rotation_prior == RotationPrior::Never || aligner.alignment == Alignment::None;
        let given =
            (is_fixed || aligner.rotation_prior == RotationPrior::Slight).then(|| Pose::identity().linear);
        let hinted = aligner.anchor_rotation(shape).or(given).map(|turn| {
            let start = Pose::through(turn * (to.radius / from.radius), &from.centre, &to.centre);
            (turn, self.0.fit_from(&start, &samples))
        });
        let rough = match hinted {
            Some((_, fit)) if is_fixed => fit,
            _ => {
                let mut found = self.0.search(&samples, false);
                let angle = |turn: &_, pose: Pose<D>| rotation_angle(&(pose.rotation().transpose() * turn));
                let allowed = preference * found[0].cost + tolerance;
                match hinted
                    .filter(|(turn, fit)| fit.cost < allowed && angle(turn, fit.pose()) < slight_angle)
                {
                    // A fit from the search does not depend on the given pose.
                    Some((_, fit)) => {
                        let turn = fit.pose().rotation();
                        found.into_iter().find(|other| angle(&turn, other.pose()) < same_angle).unwrap_or(fit)
                    }
                    None => found.swap_remove(0),
                }
            }
        };
        let fit = self.0.refine(&rough, &samples);
        if fit.overlap[0] < least_cover[usize::from(domain.is_open())] {
            let percent = 100.0 * fit.overlap[0];
            return Err(Error::invalid(format!(
                "it covers only {percent:.0}% of the model's shape; {AS_PARTIAL}"
            )));
        }
        let warped = fit.apply_all(&domain.points);
        let mut pose = procrustes_pose(&domain.points, &warped, aligner.alignment);
        if aligner.rotation_prior == RotationPrior::Never && aligner.alignment != Alignment::None {
            pose = Pose::through(
                pose.rotation().transpose() * pose.linear,
                &from.centre,
                &pose.apply(&from.centre),
            );
        }
        let warped = domain.with_points(pose.inverse().apply_all(&warped));

        let mut target = aligner.bvh().with_same_precision(shape.transformed(&pose.inverse()));
        if shape.is_open() || domain.is_open() {
            let places = warped
                .points
                .iter()
                .zip(warped.normals())
                .step_by(warped.points.len().div_ceil(side_samples));
            if places.map(|(point, own)| own.dot(&target.nearest(point, Hint::default()).normal)).sum::<f64>()
                < 0.0
            {
                let mut turned = target.boundary().clone();
                turned.flip();
                target = target.with_same_precision(turned);
            }
        }
        Ok((pose, target, warped.points))
    }
}

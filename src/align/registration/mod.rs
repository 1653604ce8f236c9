//! Registration of a model's domain to a shape: a pose, then smooth warps, and then non-rigid ICP.

mod non_rigid_icp;
mod warps;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::deformable::geometric;
use super::descriptors::Descriptors;
use super::outline_match::EvenOutline;
use super::pose_choice::choose_pose;
use super::surface_fit::AS_PARTIAL;
use super::{
    Aligner, Deformations, Elastic, Finish, Fit, Observation, Rays, RimMatcher, RotationPrior, SurfaceFit,
    Warp, downweight_far, upweight_far,
};
use crate::geometry::{Alignment, Boundary, Bvh, Pose, Vector};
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
    /// The usual deformations of the domain, by which poses are judged.
    pub deformations: Option<Deformations>,
    /// Whether the cases differ by large movements. An outline is then matched in its own order, and each shape is
    /// registered a second time, from the fit of the deformations.
    pub is_varied: bool,
    /// Whether the shapes have been turned to lie as the domain does, so that no other pose is tried.
    pub are_posed: bool,
    /// Whether the domain is closed and compact.
    pub(in crate::align) is_solid: bool,
    // These are made when first needed.
    warp: OnceLock<Warp>,
    supple_warp: OnceLock<Warp>,
    outline: OnceLock<Option<EvenOutline<D>>>,
    descriptors: OnceLock<Descriptors<D>>,
    /// Only a domain from a surface has it.
    surface: Option<SurfaceFit<D>>,
    elastic: Elastic,
}

parameters! {
    /// These were set by cross-validation within the training sets of `docs/measurements.md`.
    struct ReweighParameters {
        /// The most that a far match gains, as a multiple of its weight.
        most_far_gain: f64 = 20.0,
        /// On a domain from a surface, a match has half the weight at this many times the root mean square gap.
        /// Intricate shapes have parts that others lack, which must not tear the domain.
        surface_reach: f64 = 3.0,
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
            is_varied: false,
            are_posed: false,
            supple_warp: OnceLock::new(),
            is_solid: true,
            warp: OnceLock::new(),
            outline: OnceLock::new(),
            descriptors: OnceLock::new(),
            surface: None,
        }
    }

    pub(in crate::align) fn outline(&self) -> Option<&EvenOutline<D>> {
        self.outline.get_or_init(|| EvenOutline::template(self.domain())).as_ref()
    }

    pub(in crate::align) fn descriptors(&self) -> &Descriptors<D> {
        self.descriptors.get_or_init(|| Descriptors::new(self.aligner.bvh()))
    }

    /// Whether the domain is matched in the order of its outline, which puts each of its points on the shape.
    pub fn follows_outline(&self) -> bool {
        self.is_varied && self.outline().is_some()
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

    /// Weighs matches by their gaps. On an averaged domain, a far one is a tip that is yet to be reached. A domain
    /// from a surface is close already, so there it is a sliver or a part that the other shape lacks.
    fn reweigh(&self, points: &[Vector<D>], matches: &mut [Observation<D>], far_gap: f64) {
        match self.surface {
            Some(_) => downweight_far(points, matches, ReweighParameters::default().surface_reach),
            None => upweight_far(points, matches, far_gap, ReweighParameters::default().most_far_gain),
        }
    }

    /// The matcher of the rims, if the domain at these `points` or the target has any.
    fn rims<'a>(&self, points: &[Vector<D>], target: &'a Bvh<D>) -> Option<RimMatcher<'a, D>> {
        (self.surface.is_some() && (self.domain().is_open() || target.boundary().is_open()))
            .then(|| RimMatcher::new(&self.domain().with_points(points.to_vec()), target.boundary()))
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
}

fn require_closed<const D: usize>(shape: &Boundary<D>) -> Result<()> {
    let refusal = || format!("it has a large opening, and the model's shape is closed; {AS_PARTIAL}");
    if shape.is_open() { Err(Error::invalid(refusal())) } else { Ok(()) }
}

/// `steps` values from the first to the last, in equal ratios. They end early if the work is cancelled.
fn schedule([first, last]: [f64; 2], steps: usize) -> impl Iterator<Item = f64> {
    geometric(first, last, steps).take_while(|_| !is_cancelled())
}

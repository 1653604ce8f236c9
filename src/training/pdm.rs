use std::borrow::Cow;
use std::sync::OnceLock;

use super::cases::{for_each, for_each_silently, require_like};
use super::correspondence::{is_respaced, points_correspond, same_layout};
use super::domain::domain_of;
use super::surface_domain::domain_from;
use super::{Cases, Correspondence, Encoding, Plan, Representation, Scheme, backdrop};
use crate::align::{
    DomainFrom, Registration, RotationPrior, Slider, centroid_size, procrustes_mean, procrustes_pose,
};
use crate::geometry::{Alignment, Boundary, Pose, Vector, centroid};
use crate::{Error, Progress, Result};

/// The Point Distribution Model's representation (Cootes et al. 1995): the coordinates of
/// corresponding points, after Procrustes alignment.
#[derive(Clone)]
pub struct Pdm<const D: usize> {
    /// The Procrustes mean.
    pub(crate) reference: Boundary<D>,
    pub(crate) alignment: Alignment,
    /// When a shape's own points are used.
    pub(crate) correspondence: Correspondence,
    /// Finds the points on any other shape. A model of given points seldom needs it, so builds it on first use.
    pub(crate) registration: OnceLock<Registration<D>>,
    /// The rotation prior of a registration that is built on first use.
    pub(crate) rotation_prior: RotationPrior,
    /// Slides any semilandmarks against the reference.
    pub(crate) slider: Option<Slider<D>>,
    /// The shape that figures draw bare landmarks on, warped to the reference.
    pub(crate) backdrop: Option<Boundary<D>>,
}

impl<const D: usize> Pdm<D> {
    /// The representation for these cases, and their encodings.
    pub(super) fn train(
        cases: &dyn Cases<D>,
        plan: &Plan,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<Encoding<D>>)> {
        if plan.given.is_none() {
            let registration = domain_of(cases, plan, true, progress)?;
            let sets = for_each(cases, "Finding correspondence", progress, |_, shape| {
                registration.points_on(shape)
            })?;
            return Self::of_registered(registration, &sets);
        }
        let sets = for_each_silently(cases, |_, shape| Ok(shape.points.clone()))?;
        let correspondence = if plan.trusted { Correspondence::Given } else { Correspondence::Auto };
        let (layout, scheme) = (cases.shape(0)?, cases.conventions().scheme);
        let (mut pdm, mut encodings) = Self::of_points(&layout, &sets, plan.alignment, correspondence)?;
        if scheme.semilandmarks() > 0 {
            // The reference is the mean after one sliding. To go on would let it drift along its own curves.
            let slider = scheme.slider(&pdm.reference.points)?;
            let slid = for_each(cases, "Finding the mean", progress, |_, shape| slider.slide(&shape.points))?;
            let slid = Vec::from_iter(slid.iter().map(Vec::as_slice));
            pdm.reference.points = procrustes_mean(&slid, plan.alignment);
            pdm = pdm.sliding(&scheme)?;
            encodings = for_each(cases, "Sliding", progress, |_, shape| pdm.encode_points(&shape.points))?;
        }
        pdm.backdrop = backdrop(cases, &pdm.reference)?;
        Ok((pdm, encodings))
    }

    /// The same, with the semilandmarks of `scheme` sliding against its reference.
    pub(crate) fn sliding(mut self, scheme: &Scheme) -> Result<Self> {
        self.slider =
            (scheme.semilandmarks() > 0).then(|| scheme.slider(&self.reference.points)).transpose()?;
        Ok(self)
    }

    /// The same for the `sets` of points that a `registration` found.
    pub(super) fn of_registered(
        registration: Registration<D>,
        sets: &[Vec<Vector<D>>],
    ) -> Result<(Self, Vec<Encoding<D>>)> {
        let alignment = registration.aligner.alignment;
        let (pdm, encodings) = Self::of_points(registration.domain(), sets, alignment, Correspondence::Find)?;
        Ok((Self { registration: registration.into(), ..pdm }, encodings))
    }

    fn of_points(
        layout: &Boundary<D>,
        sets: &[Vec<Vector<D>>],
        alignment: Alignment,
        correspondence: Correspondence,
    ) -> Result<(Self, Vec<Encoding<D>>)> {
        let sets: Vec<&[Vector<D>]> = sets.iter().map(Vec::as_slice).collect();
        let mut reference = layout.with_points(procrustes_mean(&sets, alignment));
        if reference.size() < 0.0 {
            reference.flip();
        }
        let pdm = Self {
            reference,
            alignment,
            correspondence,
            registration: OnceLock::new(),
            rotation_prior: RotationPrior::Free,
            slider: None,
            backdrop: None,
        };
        let encodings = sets.iter().map(|points| pdm.encode_points(points)).collect::<Result<_>>()?;
        Ok((pdm, encodings))
    }

    /// The points of `shape` that correspond to the reference's: its own, or else those that registration finds.
    pub(super) fn corresponding_points<'a>(&self, shape: &'a Boundary<D>) -> Result<Cow<'a, [Vector<D>]>> {
        shape.require_points()?;
        let (found, wanted) = (shape.points.len(), self.reference.points.len());
        let bare = shape.is_bare() || self.reference.is_bare();
        let own_points = match self.correspondence {
            Correspondence::Find => false,
            _ if bare => found == wanted,
            Correspondence::Given => same_layout(shape, &self.reference),
            Correspondence::Auto => {
                same_layout(shape, &self.reference)
                    && !is_respaced(shape, &self.reference)
                    && points_correspond(&self.registration()?.aligner, shape)
            }
        };
        if own_points {
            return Ok(Cow::Borrowed(&shape.points));
        }
        if bare && self.correspondence != Correspondence::Find {
            return Err(Error::invalid(format!(
                "there are {found} points, and the model has {wanted} landmarks"
            )));
        }
        require_like(shape, &self.reference)?;
        self.registration()?.points_on(shape).map(Cow::Owned)
    }

    fn encode_points(&self, placed: &[Vector<D>]) -> Result<Encoding<D>> {
        let slid = self.slider.as_ref().map(|slider| slider.slide(placed)).transpose()?;
        let (points, reference) = (slid.as_deref().unwrap_or(placed), &self.reference.points);
        let mut pose = procrustes_pose(reference, points, self.alignment);
        if self.slider.as_ref().is_some_and(|slider| !slider.recentres)
            && self.alignment == Alignment::Similarity
        {
            // As in geomorph, the centre stays that of the points as they were placed.
            let centre = centroid(placed);
            let size = points.iter().map(|point| (point - centre).norm_squared()).sum::<f64>().sqrt();
            pose = Pose::through(pose.linear * (size / centroid_size(points)), &centroid(reference), &centre);
        }
        let mut aligned = pose.inverse().apply_all(points);
        if aligned.iter().flatten().any(|x| !x.is_finite()) {
            return Err(Error::invalid("the points lie too flat for an affine alignment"));
        }
        if self.alignment == Alignment::Similarity {
            // Shapes of one size lie on a sphere. PCA wants them in its tangent plane at the mean.
            let height = self.product(&aligned, &self.reference.points);
            self.lift(&mut aligned, 1.0 - height);
        }
        Ok(Encoding { pose, features: aligned.iter().flatten().copied().collect(), missed_rays: 0 })
    }

    /// The inner product of two point sets, in units in which the reference has size one.
    fn product(&self, a: &[Vector<D>], b: &[Vector<D>]) -> f64 {
        let dot = |a: &[Vector<D>], b: &[Vector<D>]| a.iter().zip(b).map(|(p, q)| p.dot(q)).sum::<f64>();
        dot(a, b) / dot(&self.reference.points, &self.reference.points)
    }

    /// Adds `height` times the reference, which moves a point set along the normal of the tangent plane.
    fn lift(&self, points: &mut [Vector<D>], height: f64) {
        points.iter_mut().zip(&self.reference.points).for_each(|(point, mean)| *point += mean * height);
    }

    pub(super) fn registration(&self) -> Result<&Registration<D>> {
        if let Some(registration) = self.registration.get() {
            return Ok(registration);
        }
        // Built outside the lock, or it could deadlock: while building, this thread may start on another case and get here
        // again.
        let built = match domain_from(&self.reference) {
            DomainFrom::Average => {
                Registration::new(&self.reference, Alignment::Similarity, self.rotation_prior)
            }
            DomainFrom::Surface => {
                Registration::of_surface(&self.reference, Alignment::Similarity, self.rotation_prior)?
            }
        };
        Ok(self.registration.get_or_init(|| built))
    }
}

impl<const D: usize> Representation<D> for Pdm<D> {
    fn layout(&self) -> &Boundary<D> {
        &self.reference
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        self.encode_points(&self.corresponding_points(shape)?)
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        let mut points: Vec<Vector<D>> =
            features.as_chunks::<D>().0.iter().map(|&point| point.into()).collect();
        if self.alignment == Alignment::Similarity {
            // Back onto the sphere, so that a shape's own features give that shape exactly.
            let height = (2.0 - self.product(&points, &points)).max(0.0).sqrt();
            self.lift(&mut points, height - 1.0);
        }
        points
    }

    fn alignment(&self) -> Alignment {
        self.alignment
    }
}

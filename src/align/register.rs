//! Registration of one boundary to another, in one call.

use super::{Matcher, Registration, RotationPrior};
use crate::geometry::{Alignment, Boundary, Pose, Vector, area_normal};
use crate::{Error, Result, checkpoint};

/// How far [`register`] may deform the template once it is posed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deformation {
    /// Not at all.
    None,
    /// By a smooth warp of space, which leaves out the target's fine detail.
    Smooth,
    /// By that warp, and then by non-rigid ICP, which puts each vertex on the target.
    #[default]
    Free,
}

/// The options of [`register`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RegisterOptions {
    /// The group that the pose is held to.
    pub alignment: Alignment,
    /// How far the two shapes' given orientations are trusted.
    pub rotation_prior: RotationPrior,
    /// How far the template may deform.
    pub deformation: Deformation,
}

/// A template that was registered to a target.
#[derive(Clone, Debug, PartialEq)]
pub struct Registered<const D: usize> {
    /// The template's vertices and cells, moved onto the target and in its frame. It has no anchors.
    pub boundary: Boundary<D>,
    /// From the template's frame to the target's, before any deformation. It never reflects.
    pub pose: Pose<D>,
    /// The root mean square distance between the result and the target, in the target's units.
    pub residual: f64,
}

/// Moves the vertices of `template` onto `target`, from any pose and without landmarks. Registering one template
/// to many targets gives them corresponding points.
///
/// The pose comes from a search over rotations and point-to-plane ICP. A low-rank Gaussian process warp
/// (Lüthi et al. 2018) and non-rigid ICP follow. If the two shapes have equally many anchors, those guide the
/// pose and the warp. To pose one template many times, an [`Aligner`](super::Aligner) is quicker.
///
/// ```
/// use shapefit::align::register;
/// use shapefit::geometry::{Vector, distances};
/// use shapefit::image::contour_implicit;
///
/// let bounds = [Vector::<2>::repeat(-3.0), Vector::repeat(3.0)];
/// let template = contour_implicit(|p| (p.x / 1.5).hypot(p.y) - 1.0, bounds, 0.1);
/// let target = contour_implicit(|p| (p.x - 1.0).hypot(p.y / 2.0) - 1.0, bounds, 0.02);
///
/// let registered = register(&template, &target, &Default::default())?;
/// assert_eq!(registered.boundary.cells, template.cells);
/// assert!(distances(&registered.boundary, &target).hausdorff < 0.02);
/// # Ok::<(), shapefit::Error>(())
/// ```
///
/// # Errors
/// Unless both shapes are finite, closed and face outwards, with the same parts, and the template is a manifold.
#[inline(never)]
pub fn register<const D: usize>(
    template: &Boundary<D>,
    target: &Boundary<D>,
    options: &RegisterOptions,
) -> Result<Registered<D>> {
    /// The samples of each shape on which the residual is measured.
    const RESIDUAL_SAMPLES: usize = 1000;

    require_solid(template, "template")?;
    require_solid(target, "target")?;
    if !template.is_closed_manifold() {
        return Err(Error::invalid("the template must be a closed manifold that uses all its points"));
    }
    let [own, other] = [template, target].map(Boundary::part_labels);
    if own != other {
        return Err(Error::invalid(format!("the template has the parts {own:?}, and the target {other:?}")));
    }
    let registration = Registration::new(template, options.alignment, options.rotation_prior);
    let (pose, aligned, points) = match options.deformation {
        Deformation::None => {
            registration.posed(target).map(|(pose, aligned)| (pose, aligned, template.points.clone()))?
        }
        Deformation::Smooth | Deformation::Free => registration.warped(target)?,
    };
    let is_free = options.deformation == Deformation::Free;
    let points = if is_free { registration.corresponding(&points, &aligned) } else { points };
    let gap = Matcher::sampled(registration.aligner.bvh(), &aligned, RESIDUAL_SAMPLES).rms_gap(&points);
    checkpoint()?;
    Ok(Registered {
        boundary: template.with_points(pose.apply_all(&points)),
        pose,
        residual: gap * pose.scale(),
    })
}

fn require_solid<const D: usize>(shape: &Boundary<D>, role: &str) -> Result<()> {
    /// The area vectors of a closed boundary cancel, to within this share of its area.
    const CLOSURE: f64 = 1e-6;

    let Boundary { points, cells, labels, anchors } = shape;
    let opening = || cells.iter().map(|cell| area_normal(&shape.corners(cell))).sum::<Vector<D>>().norm();
    let cause = if !points.iter().chain(anchors).flatten().all(|x| x.is_finite()) {
        "has a coordinate that is not a finite number"
    } else if cells.iter().flatten().any(|&v| v as usize >= points.len()) {
        "has a cell that names a point that does not exist"
    } else if ![0, points.len()].contains(&labels.len()) {
        "must have a label for every point, or for none"
    } else if shape.is_bare() {
        "is bare landmarks, with no boundary"
    } else if opening() > CLOSURE * shape.area() {
        "is not closed"
    } else if shape.size() <= 0.0 {
        "encloses nothing, or faces inwards"
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("the {role} {cause}")))
}

//! The mesh or outline that a figure draws landmarks on.

use super::Cases;
use super::cases::for_each_silently;
use crate::align::{ThinPlate, procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Bvh, Hint, Vector};
use crate::median::median;
use crate::{Error, Result, Setting, message};

/// A specimen is the template's own if its landmarks typically lie within this many radii of it.
const ON_TEMPLATE: f64 = 0.03;

/// The template of some `cases` of bare landmarks, warped to their `mean` by its own landmarks or, if it has none, by
/// those of the case that lies on it.
///
/// # Errors
/// If it has other landmarks than the cases, or none and no case lies on it.
pub(crate) fn backdrop<const D: usize>(
    cases: &dyn Cases<D>,
    mean: &Boundary<D>,
) -> Result<Option<Boundary<D>>> {
    let Some(template) = cases.template().filter(|_| mean.is_bare()) else { return Ok(None) };
    let own = match template.anchors.len() {
        0 => landmarks_on(template, cases)?,
        count if count == mean.points.len() => template.anchors.clone(),
        count => {
            let wanted = mean.points.len();
            return Err(Error::invalid(format!(
                "the template has {count} landmarks, and the cases have {wanted}"
            )));
        }
    };
    Ok(Some(warped(template, &own, &mean.points)))
}

/// A `template` whose landmarks are taken `from` some places `to` others.
pub(crate) fn warped<const D: usize>(
    template: &Boundary<D>,
    from: &[Vector<D>],
    to: &[Vector<D>],
) -> Boundary<D> {
    // Posed first, since landmarks in a plane say nothing of the way across it.
    let pose = procrustes_pose(from, to, Alignment::Similarity);
    let posed = Boundary::new(pose.apply_all(&template.points), template.cells.clone());
    ThinPlate::new(&pose.apply_all(from), to).warp(&posed)
}

fn landmarks_on<const D: usize>(template: &Boundary<D>, cases: &dyn Cases<D>) -> Result<Vec<Vector<D>>> {
    let surface = Bvh::new(template.clone());
    let gap = |point: &Vector<D>| (surface.nearest(point, Hint::default()).point - point).norm();
    let gaps =
        for_each_silently(
            cases,
            |_, shape| Ok(median(shape.points.iter().map(gap)) / radius(&shape.points)),
        )?;
    match (0..gaps.len()).min_by(|&a, &b| gaps[a].total_cmp(&gaps[b])).filter(|&at| gaps[at] <= ON_TEMPLATE) {
        Some(case) => Ok(cases.shape(case)?.points.clone()),
        None => Err(Error::Invalid(message!(
            "no case's landmarks lie on the ",
            Setting::Template,
            "; give the shape of one of the specimens, or put its landmarks beside it, in a .mrk.json, .fcsv or .csv \
             file of the same name"
        ))),
    }
}

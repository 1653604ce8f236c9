//! From the files of a case that is cut off, or lacks landmarks, to what is known of it.

use super::cuts::open_at_edge;
use super::parts::{assemble, mesh_parts, pick};
use super::selecting::Selector;
use super::shape::{clean_shape, placed};
use super::{ByPart, Entry, Findings, PointsAs};
use crate::completion::Partial;
use crate::geometry::{Boundary, Component, Pose, Vector, repair_open_mesh, resize};
use crate::io::canvas::Canvas;
use crate::io::{Content, Input, Raster, Specimen};
use crate::training::Model;
use crate::{Error, Finding, Label, Result, Setting, message};

/// What the case's files show of a shape of `model`, reflected if the case says `mirror`.
///
/// A mesh may be open, a mask is left open at its image's edge, any of the model's parts may be absent,
/// and landmarks may be blank. Points are taken as `points_as` says, or as by [`Partial::of_points`].
///
/// # Errors
/// If a file cannot be read, or is of the other dimension.
pub fn read_partial<const D: usize>(
    entry: &Entry,
    model: &Model<D>,
    points_as: Option<PointsAs>,
) -> Result<(Partial<D>, Findings)> {
    let mut entry = Entry { is_whole: true, ..entry.clone() };
    // It is known to be partial, so neither a cut nor a label too few is a finding.
    entry.usual.merged.clear();
    entry.usual.names.clone_from(&model.selection.names);
    partial_of(&entry, entry.content_by(Input::read_with_gaps)?, model, points_as)
}

fn partial_of<const D: usize>(
    entry: &Entry,
    content: Content,
    model: &Model<D>,
    points_as: Option<PointsAs>,
) -> Result<(Partial<D>, Findings)> {
    let (parts, count) = (model.shape.mean().part_labels(), model.landmark_count());
    let (mut findings, mut canvas) = (Findings::default(), None);
    let read = match content {
        Content::Points(_) => {
            arranged::<D>(entry, &entry.shape, content, None, &mut findings).map(|specimen| {
                findings.warnings.extend(specimen.warnings.iter().cloned().map(Finding::OddFile));
                // Beside landmarks of their own, the points can only be a boundary.
                let is_boundary = entry.landmarks.is_some() && !model.shape.mean().is_bare();
                of_specimen(&specimen, model, points_as.or(is_boundary.then_some(PointsAs::Outline)))
            })
        }
        _ if content.dimension() != D => Err(Error::Dimension { found: content.dimension(), model: D }),
        Content::Image(mask) => open_mask(entry, mask, parts, &mut findings, &mut canvas),
        Content::Mesh(mesh) => open_mesh(entry, mesh, &parts, &mut findings),
    };
    let mut partial = read.map_err(|error| entry.context(error))?;
    if let Some(path) = entry.landmarks.as_ref().filter(|_| partial.landmarks.is_empty()) {
        let specimen = arranged::<D>(entry, path, path.read_with_gaps()?, canvas, &mut findings);
        let points = without_padding(&specimen.map_err(|error| error.in_file(path))?, count);
        partial.landmarks = Partial::of_landmarks(&points).landmarks;
    }
    let reflection = entry.reflection();
    Ok((if reflection == Pose::identity() { partial } else { partial.transformed(&reflection) }, findings))
}

/// The specimen in a file of points, in the order of the model's landmarks if it names them, and with NaN for
/// each that is missing.
fn arranged<const D: usize>(
    entry: &Entry,
    path: &Input,
    content: Content,
    canvas: Option<Canvas>,
    findings: &mut Findings,
) -> Result<Specimen> {
    let (mut specimen, mut tags) = placed::<D>(entry, path, content, canvas)?;
    if let Some(model) = &entry.reference {
        findings.warnings.extend(model.arrange_partial::<D>(entry, &mut specimen.points, &mut tags)?);
    }
    Ok(specimen)
}

/// The boundary of those of the model's `parts` that a mask has, less what closes it at the image's edge.
fn open_mask<const D: usize>(
    entry: &Entry,
    mut mask: Raster,
    parts: Vec<i64>,
    findings: &mut Findings,
    canvas: &mut Option<Canvas>,
) -> Result<Partial<D>> {
    let mut entry = Entry { parts: !parts.is_empty(), ..entry.clone() };
    if entry.parts {
        let wanted = if entry.labels.is_empty() {
            parts.into_iter().map(Label::from).collect()
        } else {
            entry.labels.clone()
        };
        let present = Selector::new(&entry, &mut mask)?.some::<D>(&wanted)?.labels;
        entry.labels = present.into_iter().map(Label::from).collect();
    }
    let mut shape = clean_shape::<D>(&entry, Content::Image(mask), &ByPart::new())?;
    (*findings, *canvas) = (shape.findings, shape.canvas);
    open_at_edge(&mut shape.boundary, &shape.canvas.expect("a mask has a grid").view());
    match shape.boundary.is_bare() {
        true => Err(Error::invalid("it fills its image, so none of its boundary is seen")),
        false => Ok(Partial::of_boundary(shape.boundary)),
    }
}

/// A mesh that keeps its openings, and its labels if they are those of the model's `parts`.
fn open_mesh<const D: usize>(
    entry: &Entry,
    mut mesh: Boundary<3>,
    parts: &[i64],
    findings: &mut Findings,
) -> Result<Partial<D>> {
    let has_parts = !mesh.labels.is_empty() && mesh.labels.iter().all(|label| parts.contains(label));
    let has_usual = mesh.labels.iter().any(|&label| entry.usual.labels.contains(&label.into()));
    if !has_parts && !has_usual && entry.labels.is_empty() {
        mesh.labels.clear();
    }
    let mut mended = ByPart::new();
    for (label, part) in pick(entry, mesh_parts(mesh), findings)? {
        let mut part = part.labelled(None);
        findings.repairs += repair_open_mesh(&mut part)?;
        mended.insert(label, part.resized::<D>());
    }
    let entry = Entry { parts: has_parts, ..entry.clone() };
    Ok(Partial::of_boundary(if mended.values().all(Boundary::is_closed_manifold) {
        assemble(&entry, mended, &ByPart::new(), findings)?
    } else if entry.component == Component::All {
        Boundary::join(mended.into_iter().map(|(label, part)| part.labelled(label.filter(|_| has_parts))))
    } else {
        return Err(Error::Invalid(message!(
            Setting::Component,
            " picks among closed pieces, and this mesh is open"
        )));
    }))
}

/// A specimen's points. Spreadsheets end in blank rows, which are no landmarks beyond the model's `count`.
fn without_padding<const D: usize>(specimen: &Specimen, count: usize) -> Vec<Vector<D>> {
    let mut points: Vec<Vector<D>> = specimen.points.iter().map(resize).collect();
    let is_given = |point: &Vector<D>| point.sum().is_finite();
    points.truncate(count.max(points.iter().rposition(is_given).map_or(0, |last| last + 1)));
    if points.iter().filter(|point| is_given(point)).count() == count {
        points.retain(is_given);
    }
    points
}

fn of_specimen<const D: usize>(
    specimen: &Specimen,
    model: &Model<D>,
    points_as: Option<PointsAs>,
) -> Partial<D> {
    let (points, mean) = (&specimen.points, model.shape.mean());
    let count = if points.len() == mean.points.len() { points.len() } else { model.landmark_count() };
    let listed = without_padding(specimen, count);
    let partial = match points_as {
        Some(PointsAs::Landmarks) => Partial::of_landmarks(&listed),
        Some(PointsAs::Outline | PointsAs::Curve | PointsAs::Cloud) => Partial::default(),
        None => Partial::of_points(&listed, model),
    };
    if !partial.landmarks.is_empty() {
        return partial;
    }
    let trace = |(label, points): (Option<i64>, Vec<Vector<D>>)| {
        Partial::of_trace(&points).boundary.labelled(label.filter(|_| !mean.labels.is_empty()))
    };
    let mut traces: Vec<Boundary<D>> = specimen.stretches().into_iter().map(trace).collect();
    // Bare points would be lost beside cells.
    if traces.iter().any(Boundary::is_bare) {
        traces.iter_mut().for_each(|trace| trace.cells.clear());
    }
    Partial::of_boundary(Boundary::join(traces))
}

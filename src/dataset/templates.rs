//! Shapes that landmarks are carried between, each read on its own.

use super::anchors::check_on_shape;
use super::cuts::open_at_edge;
use super::member::Member;
use super::point_lists::settle_landmarks;
use super::{ByPart, Entry, PointsAs, Shape, read_shape};
use crate::geometry::{Layout, Vector};
use crate::stats::Resolution;
use crate::{Finding, Result};

/// Reads a case to register. Small pieces stay, as they may bear landmarks, and a mask that its image cuts off is
/// left open there. Points that trace no outline or curve stay bare, as a cloud.
///
/// # Errors
/// If it cannot be read, or its landmarks lie off it.
pub fn read_surface<const D: usize>(entry: &Entry, points_as: Option<PointsAs>) -> Result<Shape<D>> {
    let any_layout = ByPart::from([(None, Layout { pieces: usize::MAX, holes: usize::MAX })]);
    // A cloud is matched as it is, since a surface through it would close the gaps between thin parts.
    let taken = points_as.map(|taken| if taken == PointsAs::Cloud { PointsAs::Landmarks } else { taken });
    let mut shape = read_shape::<D>(entry, taken, &any_layout)?;
    if points_as.is_none() && shape.curve_or_cloud() == Some(PointsAs::Curve) {
        shape.join(PointsAs::Curve)?;
    }
    shape.masks.clear();
    if entry.landmarks.is_some() {
        let voxel = shape.findings.resolution.and_then(Resolution::voxel_range::<D>);
        let slack = voxel.map_or(0.0, |[_, longest]| 0.5 * longest);
        let strays = check_on_shape(&shape.boundary, slack).map_err(|error| entry.context(error))?;
        shape.findings.warnings.retain(|finding| !matches!(finding, Finding::StrayLandmarks(_)));
        shape.findings.warnings.extend(strays);
    }
    if let Some(view) = shape.field_of_view.filter(|_| shape.is_cut_off()) {
        let mut as_in_file = entry.reflect(shape.boundary);
        open_at_edge(&mut as_in_file, &view);
        shape.boundary = entry.reflect(as_in_file);
    }
    Ok(shape)
}

/// The names and the places of a case's `landmarks`, as [`transfer`](crate::transfer) reads a template's. Those
/// without names have their numbers.
///
/// # Errors
/// If the case cannot be read, or its landmarks lie off it, or one is missing.
pub fn read_landmarks<const D: usize>(
    entry: &Entry,
    points_as: Option<PointsAs>,
) -> Result<Vec<(String, Vector<D>)>> {
    let (names, points) = agree_on_landmarks(&[entry], vec![read_surface(entry, points_as)?])?;
    Ok(names.into_iter().zip(points.concat()).collect())
}

/// Puts the landmarks of the `shapes` of `entries` in one order. Returns their names, or else their numbers, and
/// each shape's landmarks.
///
/// # Errors
/// If some shape lacks a landmark, or has another number of them than most.
pub(crate) fn agree_on_landmarks<const D: usize>(
    entries: &[&Entry],
    shapes: Vec<Shape<D>>,
) -> Result<(Vec<String>, Vec<Vec<Vector<D>>>)> {
    let member = |(&entry, shape): (&&Entry, _)| Member {
        absent: Vec::new(),
        entry: entry.clone(),
        shape,
        resident: false,
        expected: ByPart::new(),
        is_points: false,
        is_open: false,
        extent: 0.0,
    };
    let mut members = Vec::from_iter(entries.iter().zip(shapes).map(member));
    let (count, mut names) = settle_landmarks(&mut members)?;
    names.extend((names.len() + 1..=count).map(|number| number.to_string()));
    Ok((names, members.into_iter().map(|member| member.shape.boundary.anchors).collect()))
}

//! Shapes that landmarks are carried between, each read on its own.

use super::cuts::open_at_edge;
use super::member::Member;
use super::point_lists::settle_landmarks;
use super::{ByPart, Entry, PointsAs, Shape, read_shape};
use crate::Result;
use crate::geometry::{Layout, Vector};

/// Reads a case to register. Small pieces stay, as they may bear landmarks, and a mask that its image cuts off is
/// left open there. Points that trace no outline or curve stay bare, as a cloud.
pub(crate) fn read_surface<const D: usize>(entry: &Entry, points_as: Option<PointsAs>) -> Result<Shape<D>> {
    let any_layout = ByPart::from([(None, Layout { pieces: usize::MAX, holes: usize::MAX })]);
    // A cloud is matched as it is, since a surface through it would close the gaps between thin parts.
    let taken = points_as.map(|taken| if taken == PointsAs::Cloud { PointsAs::Landmarks } else { taken });
    let mut shape = read_shape::<D>(entry, taken, &any_layout)?;
    if points_as.is_none() && shape.curve_or_cloud() == Some(PointsAs::Curve) {
        shape.join(PointsAs::Curve)?;
    }
    shape.masks.clear();
    if let Some(view) = shape.field_of_view.filter(|_| !shape.cuts.is_empty()) {
        let mut as_in_file = entry.reflect(shape.boundary);
        open_at_edge(&mut as_in_file, &view);
        shape.boundary = entry.reflect(as_in_file);
    }
    Ok(shape)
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

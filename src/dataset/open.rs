//! Open shapes in a data set: a few among closed ones, and the template.

use std::path::PathBuf;

use super::member::Member;
use super::{ByPart, Entry, PointsAs, ReadOptions, read_shape, read_surface};
use crate::geometry::Boundary;
use crate::io::formats::stem;
use crate::{Finding, Note, Result};

/// Takes the open meshes out of `members` as partial cases, unless most cases are open, and gives them with the note
/// that names them.
pub(super) fn take_open<const D: usize>(members: &mut Vec<Member<D>>) -> (Vec<Entry>, Option<Note>) {
    let is_open = |member: &Member<D>| member.is_open && !member.entry.is_whole;
    let ids = Vec::from_iter(members.iter().filter(|member| is_open(member)).map(|member| &member.entry.id));
    if ids.is_empty() || 2 * members.iter().filter(|member| member.is_open).count() >= members.len() {
        return (Vec::new(), None);
    }
    let note = Finding::LeftOutAsOpen.about(ids);
    let open = members.extract_if(.., |member| is_open(member));
    (open.map(|member| Entry { partial: true, ..member.entry }).collect(), Some(note))
}

/// The template that `options` name, read as the `members` were.
pub(super) fn read_template<const D: usize>(
    options: &ReadOptions,
    members: &[Member<D>],
) -> Result<Option<Boundary<D>>> {
    let are_curves = D == 2 && members.iter().any(|member| member.shape.boundary.is_open());
    let points_as = if are_curves { PointsAs::Curve } else { PointsAs::Outline };
    let are_bare = members.iter().all(|member| member.is_points && member.shape.boundary.is_bare());
    let read = |path: PathBuf| {
        if !are_bare {
            return Ok(read_shape(&Entry::of_file(path, options), Some(points_as), &ByPart::new())?.boundary);
        }
        // Landmarks are drawn on it whole, and its own may lie beside it.
        let beside =
            ["mrk.json", "fcsv", "csv"].map(|end| path.with_file_name(format!("{}.{end}", stem(&path))));
        let landmarks = beside.into_iter().find(|file| *file != path && file.is_file()).map(Into::into);
        let entry = Entry { landmarks, ..Entry::of_file(path, &ReadOptions::default()) };
        let mut shape = read_surface::<D>(&entry, Some(points_as))?;
        let names = members.first().map_or(&[][..], |member| &member.shape.point_tags.names);
        shape
            .anchor_tags
            .arrange(&mut shape.boundary.anchors, names, false)
            .map_err(|error| entry.context(error))?;
        Ok(shape.boundary)
    };
    options.template.clone().map(read).transpose()
}

//! Masks that are cut off by the edge of their image, as against those that only touch it.

use super::Entry;
use super::member::Member;
use crate::geometry::{Boundary, Vector, area_normal, centroid};
use crate::image::Grid;
use crate::parameters::parameters;
use crate::{Finding, Note, Result};

parameters! {
    /// What makes an end blunt. Sections are compared by their squared width, which behind a rounded end grows
    /// in proportion to the depth.
    struct CutParameters {
        /// The last section is compared with those down to this share of the length, and at least two slices in.
        depth: f64 = 0.1,
        /// A rounded end has at most a third of them. An ellipsoid that has lost a tenth of its length, and
        /// 3% of its volume, has this.
        blunt: f64 = 0.55,
        /// It must also have this share of the widest section. The spinal cord has 0.09 of a mouse's brain.
        wide: f64 = 0.15,
        /// The same within a part, which may be a stalk of the whole. The cord has up to 0.31 of the brainstem.
        wide_part: f64 = 0.4,
        /// How many uncut cases are asked whether the object ends bluntly by nature.
        references: usize = 12,
        /// Two ends face the same way if the cosine between them is over this.
        same_way: f64 = 0.8,
    }
}

/// An end of a piece that does not taper along one of its grid's axes.
#[derive(Clone, Debug)]
pub(crate) struct BluntEnd<const D: usize> {
    /// Outwards, in its file's world.
    direction: Vector<D>,
    /// The piece's length that way.
    length: f64,
    pub is_at_edge: bool,
}

/// Drops the cells that close a mask's `boundary` at the edge of its `grid`.
pub(super) fn open_at_edge<const D: usize>(boundary: &mut Boundary<D>, grid: &Grid<D>) {
    let indices = grid.to_world.inverse().apply_all(&boundary.points);
    let is_inside =
        |&v: &u32| (0..D).all(|k| (-0.25..grid.size[k] as f64 - 0.75).contains(&indices[v as usize][k]));
    boundary.cells.retain(|cell| cell.iter().all(is_inside));
}

/// The blunt ends of a mask's `boundary`, whose vertices lie midway between the voxels of `grid`.
pub(super) fn blunt_ends<const D: usize>(boundary: &Boundary<D>, grid: &Grid<D>) -> Vec<BluntEnd<D>> {
    let parameters = CutParameters::default();
    let wide = if boundary.part_labels().len() > 1 { parameters.wide_part } else { parameters.wide };
    let mut ends = Vec::new();
    for piece in boundary.pieces().into_iter().filter(|piece| piece.size() > 0.0) {
        let piece = piece.transformed(&grid.to_world.inverse());
        let [low, high] = piece.bounds();
        for axis in 0..D {
            let mut widths = squared_widths(&piece, axis, [low[axis], high[axis]]);
            let depth = ((parameters.depth * widths.len() as f64).round() as usize).max(2);
            let step = grid.to_world.linear.column(axis);
            for (sign, is_at_edge) in
                [(-1.0, low[axis] < 0.0), (1.0, high[axis] > grid.size[axis] as f64 - 1.0)]
            {
                let widest = |count: usize| widths.iter().take(count).copied().fold(0.0, f64::max);
                if widths[0] >= (parameters.blunt * widest(depth + 1)).max(wide * widest(widths.len())) {
                    let length = widths.len() as f64 * step.norm();
                    ends.push(BluntEnd { direction: sign * step.normalize(), length, is_at_edge });
                }
                widths.reverse();
            }
        }
    }
    ends
}

/// The squared width of each slice through a `piece` that is in voxel indices. By the divergence theorem, a
/// section is as large as all the boundary before it looks from that direction.
fn squared_widths<const D: usize>(piece: &Boundary<D>, axis: usize, [low, high]: [f64; 2]) -> Vec<f64> {
    let mut slabs = vec![0.0; ((high - low).round() as usize).max(1)];
    for cell in &piece.cells {
        let corners = piece.corners(cell);
        if let Some(slab) = slabs.get_mut((centroid(&corners)[axis] - low + 0.5) as usize) {
            *slab += area_normal(&corners)[axis];
        }
    }
    let sections = slabs.into_iter().scan(0.0, |section: &mut f64, slab| {
        *section += slab;
        Some(section.abs())
    });
    sections.map(|section| if D == 2 { section * section } else { section }).collect()
}

/// Takes the cases that are cut off out of `members`, and gives them with the note that names them. If most are
/// cut off they all stay, as too little would be left.
pub(super) fn take_cut<const D: usize>(members: &mut Vec<Member<D>>) -> Result<(Vec<Entry>, Option<Note>)> {
    let is_cut = |member: &Member<D>| !member.shape.cuts.is_empty();
    if !members.iter().any(is_cut) {
        return Ok((Vec::new(), None));
    }
    let uncut = members.iter().filter(|member| !is_cut(member));
    let masks = uncut.filter(|member| !member.shape.findings.labels.is_empty());
    let mut references = Vec::new();
    for member in masks.take(CutParameters::default().references) {
        let grid = member.shape.canvas.expect("a mask has a grid").view();
        references.push(blunt_ends(&member.entry.reflect(member.boundary()?.into_owned()), &grid));
    }
    for member in members.iter_mut().filter(|member| is_cut(member)) {
        if member.shape.cuts.iter().all(|end| is_natural(end, &references)) {
            take_as_whole(member);
        }
    }

    let ids = Vec::from_iter(members.iter().filter(|member| is_cut(member)).map(|member| &member.entry.id));
    if 2 * ids.len() > members.len() {
        let note = Finding::MostlyCutOff.about(ids);
        members.iter_mut().filter(|member| is_cut(member)).for_each(take_as_whole);
        return Ok((Vec::new(), Some(note)));
    }
    let note = (!ids.is_empty()).then(|| Finding::LeftOutAsCutOff.about(ids));
    let cut = members.extract_if(.., |member| is_cut(member));
    Ok((cut.map(|member| Entry { partial: true, ..member.entry }).collect(), note))
}

/// Whether most `references` end as bluntly there, as organs that are drawn up to a set slice do, and the piece
/// is no shorter than all of them.
fn is_natural<const D: usize>(end: &BluntEnd<D>, references: &[Vec<BluntEnd<D>>]) -> bool {
    let is_alike =
        |other: &&BluntEnd<D>| other.direction.dot(&end.direction) > CutParameters::default().same_way;
    let longest =
        |ends: &Vec<BluntEnd<D>>| ends.iter().filter(is_alike).map(|end| end.length).reduce(f64::max);
    let lengths = Vec::from_iter(references.iter().filter_map(longest));
    2 * lengths.len() > references.len() && lengths.iter().any(|&length| length <= end.length)
}

fn take_as_whole<const D: usize>(member: &mut Member<D>) {
    member.entry.is_whole = true;
    member.shape.cuts.clear();
    member.shape.findings.warnings.retain(|finding| *finding != Finding::CutOff);
}

//! Masks that are cut off by the edge of their image, as against those that only touch it.

use super::member::Member;
use super::{Entry, Shape};
use crate::geometry::{Boundary, Vector, area_normal, centroid};
use crate::image::Grid;
use crate::median::median;
use crate::parameters::parameters;
use crate::{Finding, Note, Result};

parameters! {
    /// What makes an end a cut. Sections are compared by their squared width, which behind a rounded end grows
    /// in proportion to the depth.
    struct CutParameters {
        /// The last section is compared with those down to this share of the length, and at least two slices in.
        depth: f64 = 0.1,
        /// A rounded end has at most a third of them. An ellipsoid that has lost a tenth of its length, and
        /// 3% of its volume, has this.
        blunt: f64 = 0.55,
        /// An end is also cut if its sections would come to nothing only this many slices on. A whole one has one.
        lost_slices: f64 = 2.0,
        /// Either must also have this share of the widest section. The spinal cord has 0.09 of a mouse's brain.
        wide: f64 = 0.15,
        /// The same within a part, which may be a stalk of the whole. The cord has up to 0.31 of the brainstem.
        wide_part: f64 = 0.4,
        /// Beside cases that lie clear of the edge, an end is cut if its last section is this many times their
        /// last but one. A whole end that is like theirs has at most 1, and one that lost three slices at least 2.
        excess: f64 = 1.5,
        /// So many of those are needed to say that a mask which meets every side was not just cropped.
        references_for_crop: usize = 4,
        /// How many uncut cases are asked how the object ends by nature.
        references: usize = 12,
        /// Two ends face the same way if the cosine between them is over this.
        same_way: f64 = 0.8,
    }
}

/// How a piece ends along one of its grid's axes.
#[derive(Clone, Debug)]
pub(crate) struct End<const D: usize> {
    /// Outwards, in its file's world.
    direction: Vector<D>,
    /// The piece's length that way.
    length: f64,
    /// The squared width of each slice from this end on, as a share of the widest.
    sections: Vec<f64>,
    /// Whether the last is no mere stalk or tip.
    is_wide: bool,
    pub is_at_edge: bool,
    /// Whether the piece meets the opposite edge too, as after a crop along that axis.
    spans_image: bool,
}

impl<const D: usize> End<D> {
    /// The last section as a share of the widest near it, and how many slices in that may lie.
    fn taper(&self) -> (f64, f64) {
        let depth = (CutParameters::default().depth * self.sections.len() as f64).round().max(2.0);
        let widest = self.sections.iter().take(depth as usize + 1).copied().fold(0.0, f64::max);
        (self.sections[0] / widest, depth)
    }

    fn is_blunt(&self) -> bool {
        self.is_wide && self.taper().0 >= CutParameters::default().blunt
    }

    /// Whether an end at the edge is cut, where no other case shows how the object ends.
    pub fn looks_cut(&self) -> bool {
        let ((share, depth), lost) = (self.taper(), CutParameters::default().lost_slices);
        self.is_blunt() || (self.is_wide && !self.spans_image && share > lost / (lost + depth))
    }

    /// The ends among another case's that face the same way.
    fn alike<'a>(&self, others: &'a [Self]) -> impl Iterator<Item = &'a Self> {
        others.iter().filter(|other| other.direction.dot(&self.direction) > CutParameters::default().same_way)
    }

    /// Whether most `references` end as bluntly there, as organs that are drawn up to a set slice do, and the piece
    /// is no shorter than all of them.
    fn is_flat_by_nature(&self, references: &[Vec<Self>]) -> bool {
        let longest = |ends: &Vec<Self>| {
            self.alike(ends).filter(|end| end.is_blunt()).map(|end| end.length).reduce(f64::max)
        };
        let lengths = Vec::from_iter(references.iter().filter_map(longest));
        2 * lengths.len() > references.len() && lengths.iter().any(|&length| length <= self.length)
    }

    /// For each of the `references`, its section at this end, two slices in on the coarser of the two grids.
    fn usual_sections(&self, references: &[Vec<Self>]) -> Vec<f64> {
        let unlikeness = |other: &Self| (other.length / self.length).ln().abs();
        let section = |ends: &Vec<Self>| {
            let other = self.alike(ends).min_by(|a, b| unlikeness(a).total_cmp(&unlikeness(b)))?;
            let slices = (2.0 * other.sections.len() as f64 / self.sections.len() as f64).round().max(2.0);
            other.sections.iter().take(slices as usize).copied().reduce(f64::max)
        };
        references.iter().filter_map(section).collect()
    }
}

/// How the uncut masks of a set end.
struct References<const D: usize> {
    ends: Vec<Vec<End<D>>>,
    /// Whether they lie clear of their images' edges, and so are surely whole.
    are_clear: bool,
}

impl<const D: usize> References<D> {
    fn of(members: &[Member<D>]) -> Result<Self> {
        let masks = || members.iter().filter(|member| !member.shape.findings.labels.is_empty());
        let is_clear = |member: &Member<D>| member.shape.ends_at_edge.is_empty();
        let are_clear = masks().any(is_clear);
        let uncut =
            masks().filter(|member| if are_clear { is_clear(member) } else { !member.shape.is_cut_off() });
        let ends_of = |member: &Member<D>| {
            let grid = member.shape.canvas.expect("a mask has a grid").view();
            Ok(ends(&member.entry.reflect(member.boundary()?.into_owned()), &grid))
        };
        let ends = uncut.take(CutParameters::default().references).map(ends_of).collect::<Result<_>>()?;
        Ok(Self { ends, are_clear })
    }

    /// Whether an `end` at the edge is cut. One of a mask that `is_cropped` must be unlike every one of theirs.
    fn show_cut(&self, end: &End<D>, is_cropped: bool) -> bool {
        let CutParameters { excess, references_for_crop, .. } = Default::default();
        let usual = if self.are_clear { end.usual_sections(&self.ends) } else { Vec::new() };
        let exceeds = |usual: f64| end.sections[0] > excess * usual;
        if is_cropped {
            usual.len() >= references_for_crop && usual.into_iter().all(exceeds)
        } else if end.is_blunt() {
            !end.is_flat_by_nature(&self.ends)
        } else if usual.is_empty() {
            end.looks_cut()
        } else {
            exceeds(median(usual.into_iter()))
        }
    }
}

/// Drops the cells that close a mask's `boundary` at the edge of its `grid`.
pub(super) fn open_at_edge<const D: usize>(boundary: &mut Boundary<D>, grid: &Grid<D>) {
    let indices = grid.to_world.inverse().apply_all(&boundary.points);
    let is_inside =
        |&v: &u32| (0..D).all(|k| (-0.25..grid.size[k] as f64 - 0.75).contains(&indices[v as usize][k]));
    boundary.cells.retain(|cell| cell.iter().all(is_inside));
}

/// The ends of each piece of a mask's `boundary`, whose vertices lie midway between the voxels of `grid`.
pub(super) fn ends<const D: usize>(boundary: &Boundary<D>, grid: &Grid<D>) -> Vec<End<D>> {
    let parameters = CutParameters::default();
    let wide = if boundary.part_labels().len() > 1 { parameters.wide_part } else { parameters.wide };
    let mut ends = Vec::new();
    for piece in boundary.pieces().into_iter().filter(|piece| piece.size() > 0.0) {
        let piece = piece.transformed(&grid.to_world.inverse());
        let [low, high] = piece.bounds();
        for axis in 0..D {
            let mut widths = squared_widths(&piece, axis, [low[axis], high[axis]]);
            let widest = widths.iter().copied().fold(0.0, f64::max);
            let step = grid.to_world.linear.column(axis);
            let are_at_edge = [low[axis] < 0.0, high[axis] > grid.size[axis] as f64 - 1.0];
            for (sign, is_at_edge) in [-1.0, 1.0].into_iter().zip(are_at_edge) {
                ends.push(End {
                    direction: sign * step.normalize(),
                    length: widths.len() as f64 * step.norm(),
                    sections: widths.iter().map(|width| width / widest).collect(),
                    is_wide: widths[0] >= wide * widest,
                    is_at_edge,
                    spans_image: are_at_edge == [true; 2],
                });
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
pub(super) fn take_cut<const D: usize>(members: &mut Vec<Member<D>>) -> Result<(Vec<Entry>, Vec<Note>)> {
    if members.iter().all(|member| member.shape.ends_at_edge.is_empty()) {
        return Ok(Default::default());
    }
    let references = References::of(members)?;
    for member in members.iter_mut() {
        let Shape { ends_at_edge, is_cropped, .. } = &mut member.shape;
        ends_at_edge.retain(|end| references.show_cut(end, *is_cropped));
        match (member.shape.is_cut_off(), member.shape.ends_at_edge.is_empty()) {
            (true, true) => take_as_whole(member),
            (false, false) => member.shape.findings.warnings.push(Finding::CutOff),
            _ => {}
        }
    }

    let is_cut = |member: &Member<D>| member.shape.is_cut_off();
    let ids = Vec::from_iter(members.iter().filter(|member| is_cut(member)).map(|member| &member.entry.id));
    if 2 * ids.len() > members.len() {
        let notes = [Finding::MostlyCutOff.about(ids)].into_iter().chain(at_opposite_ends(members)).collect();
        members.iter_mut().filter(|member| is_cut(member)).for_each(take_as_whole);
        return Ok((Vec::new(), notes));
    }
    let note = (!ids.is_empty()).then(|| Finding::LeftOutAsCutOff.about(ids));
    let cut = members.extract_if(.., |member| is_cut(member));
    Ok((cut.map(|member| Entry { partial: true, ..member.entry }).collect(), Vec::from_iter(note)))
}

/// Names the cases that are cut only at the end opposite to another's cut, unless most are cut at both.
fn at_opposite_ends<const D: usize>(members: &[Member<D>]) -> Option<Note> {
    let all = Vec::from_iter(members.iter().flat_map(|member| &member.shape.ends_at_edge));
    let is_one_sided = |member: &&Member<D>| {
        let own = &member.shape.ends_at_edge;
        let opposes = |other: &End<D>| {
            own.iter().any(|end| end.direction.dot(&other.direction) < -CutParameters::default().same_way)
        };
        all.iter().any(|other| opposes(other) && other.alike(own).next().is_none())
    };
    let ids = Vec::from_iter(members.iter().filter(is_one_sided).map(|member| &member.entry.id));
    let cut = members.iter().filter(|member| member.shape.is_cut_off()).count();
    (2 * ids.len() >= cut).then(|| Finding::CutAtOppositeEnds.about(ids))
}

fn take_as_whole<const D: usize>(member: &mut Member<D>) {
    member.entry.is_whole = true;
    member.shape.findings.warnings.retain(|finding| *finding != Finding::CutOff);
}

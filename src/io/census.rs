//! What can only be told by looking at all the cases of a set together.

use std::collections::BTreeMap;

use super::dataset::Member;
use super::words::{sizes, some_of};
use super::{PointsAs, Shape};
use crate::Error;
use crate::geometry::{Layout, Vector, ends_at_start};

/// Points are outlines if this share of the cases trace one. Landmarks may do so by chance.
const OUTLINE_VOTE: f64 = 0.75;
/// Fewer points than this, as many in every case, were placed as landmarks whatever they trace.
const FEWEST_ON_OUTLINE: usize = 10;

/// The commonest of `values`, and the least of those in a tie.
pub(super) fn commonest<T: Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

/// Makes all lists of points outlines, or leaves them all bare, and says which.
pub(super) fn settle_points<const D: usize>(
    members: &mut [Member<D>],
    asked: Option<PointsAs>,
    faults: &mut Vec<Error>,
) -> Option<String> {
    let total = members.len();
    let mut lists: Vec<&mut Member<D>> = members.iter_mut().filter(|member| member.is_points).collect();
    if asked == Some(PointsAs::Landmarks) && lists.len() < total {
        // Meshes' vertices are landmarks under `--correspondence given`, and keep their triangles.
        faults.push(Error::invalid("--as landmarks is for files of points, but there are masks or meshes"));
        return None;
    }
    if lists.is_empty() {
        return None;
    }
    let most = |test: &dyn Fn(&Shape<D>) -> bool| {
        lists.iter().filter(|member| test(&member.shape)).count() as f64 >= OUTLINE_VOTE * total as f64
    };
    let count = commonest(lists.iter().map(|member| member.shape.boundary.points.len())).unwrap_or(0);
    let are_few = count < FEWEST_ON_OUTLINE
        && most(&|shape| shape.boundary.points.len() == count && !ends_at_start(&shape.boundary.points));
    let is_outline = match asked {
        Some(asked) => asked == PointsAs::Outline,
        None => lists.len() < total || (!are_few && most(&Shape::traces_outline)),
    };
    if is_outline {
        faults
            .extend(lists.iter_mut().filter_map(|m| m.shape.close_outline().err().map(|e| m.entry.blame(e))));
        let note = "The points trace outlines, and are read as such (--as landmarks overrules this).";
        return asked.is_none().then(|| note.to_owned());
    }
    let hint = if D == 2 { " (if they are outlines, use --as outline)" } else { "" };
    let sets = lists.iter_mut().map(|m| (&mut m.shape.boundary.points, &m.shape.names[0])).collect();
    for (at, cause) in match_points(sets) {
        faults.push(lists[at].entry.blame(Error::invalid(format!("{cause}{hint}"))));
    }
    let why = match (D, are_few) {
        (2, true) => "are too few for outlines",
        (2, false) => "do not trace outlines",
        _ => "have no triangles",
    };
    let overrule = if D == 2 { " (--as outline overrules this)" } else { "" };
    asked.is_none().then(|| format!("The points {why}, and are read as bare landmarks{overrule}."))
}

/// Checks that the `landmarks` files agree with each other.
pub(super) fn match_landmarks<const D: usize>(members: &mut [Member<D>], faults: &mut Vec<Error>) {
    let (paths, sets): (Vec<_>, Vec<_>) = members
        .iter_mut()
        .filter_map(|m| Some((m.entry.landmarks.as_ref()?, (m.shape.landmarks.as_mut()?, &m.shape.names[1]))))
        .unzip();
    faults.extend(match_points(sets).into_iter().map(|(at, cause)| Error::file(paths[at], cause)));
}

/// Puts named points in the order that most sets have. Returns the sets of another length, and why.
fn match_points<const D: usize>(sets: Vec<(&mut Vec<Vector<D>>, &Vec<String>)>) -> Vec<(usize, String)> {
    // In a tie, a landmark is more likely to be missing than to be extra.
    let count = commonest(sets.iter().map(|set| std::cmp::Reverse(set.0.len()))).map_or(0, |count| count.0);
    let usual = commonest(sets.iter().map(|set| set.1).filter(|names| names.len() == count));
    let mut faults = Vec::new();
    for (at, (points, names)) in sets.into_iter().enumerate() {
        let usual = usual.filter(|usual| !names.is_empty() && *usual != names).map_or(&[][..], Vec::as_slice);
        let order: BTreeMap<&String, usize> = names.iter().zip(0..).collect();
        let missing: Vec<&String> = usual.iter().filter(|name| !order.contains_key(name)).collect();
        if points.len() != count {
            let which = if missing.is_empty() {
                String::new()
            } else {
                format!(": point {} is missing", some_of(missing))
            };
            faults
                .push((at, format!("it has {} landmarks, but most cases have {count}{which}", points.len())));
        } else if !usual.is_empty() && missing.is_empty() && order.len() == count {
            *points = usual.iter().map(|name| points[order[name]]).collect();
        }
    }
    faults
}

/// Refuses pictures with no `spacing` among ones that have it, as they would be in other units.
pub(super) fn check_spacing<const D: usize>(members: &[Member<D>], faults: &mut Vec<Error>) {
    if members.iter().any(|member| member.entry.spacing.is_some()) {
        let in_pixels = members.iter().filter(|member| member.shape.findings.unit == Some("pixels"));
        faults.extend(in_pixels.map(|Member { entry, .. }| {
            entry.blame(Error::invalid(format!("case {} has no `spacing`, but other cases do", entry.id)))
        }));
    }
}

pub(super) fn layout<const D: usize>(member: &Member<D>) -> Layout {
    if member.is_points { Layout { pieces: 1, holes: 0 } } else { member.shape.findings.pieces.layout() }
}

pub(super) fn usual_layout<const D: usize>(members: &[Member<D>]) -> Option<Layout> {
    commonest(members.iter().map(layout))
}

pub(super) fn check_layouts<const D: usize>(members: &[Member<D>], usual: Layout, faults: &mut Vec<Error>) {
    faults.extend(members.iter().filter(|member| layout(member) != usual).map(|member| {
        let kept = &member.shape.findings.pieces.kept;
        let sized = if kept.is_empty() { String::new() } else { format!(" (size {})", sizes(kept)) };
        member.entry.blame(Error::invalid(format!(
            "case {} has {}{sized}, but most cases have {usual}; pick the object with --label or --component",
            member.entry.id,
            layout(member)
        )))
    }));
}

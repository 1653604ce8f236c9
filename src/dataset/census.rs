//! What can only be told by looking at all the cases of a set together.

use std::collections::{BTreeMap, BTreeSet};

use super::member::Member;
use super::{ByPart, PointsAs, Shape};
use crate::geometry::{Layout, Vector, ends_at_start};
use crate::io::Segment;
use crate::words::{sizes, some_of};
use crate::{Error, Message, Setting, message};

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
pub(super) fn decide_points<const D: usize>(
    members: &mut [Member<D>],
    asked: Option<PointsAs>,
    faults: &mut Vec<Error>,
) -> Option<Message> {
    let total = members.len();
    let mut lists: Vec<&mut Member<D>> = members.iter_mut().filter(|member| member.is_points).collect();
    if asked == Some(PointsAs::Landmarks) && lists.len() < total {
        // Meshes' vertices are landmarks when their correspondence is given, and keep their triangles.
        faults.push(Error::Invalid(message!(
            Setting::PointsAs.to("landmarks"),
            " is for files of points, but there are masks or meshes"
        )));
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
    // Outlines may differ in their number of points, but among landmarks that is a fault to be named.
    let lack_some = lists.iter().any(|m| m.shape.are_landmarks && m.shape.boundary.points.len() != count);
    let is_outline = match asked {
        Some(asked) => asked == PointsAs::Outline,
        None => lists.len() < total || (!are_few && !lack_some && most(&Shape::traces_outline)),
    };
    if is_outline {
        faults.extend(
            lists.iter_mut().filter_map(|m| m.shape.close_outline().err().map(|e| m.entry.context(e))),
        );
        let note = message!(
            "The points trace outlines, and are read as such (",
            Setting::PointsAs.to("landmarks"),
            " overrules this)."
        );
        return asked.is_none().then_some(note);
    }
    let outline = Setting::PointsAs.to("outline");
    let hint =
        if D == 2 { message!(" (if they are outlines, use ", outline.clone(), ")") } else { message!() };
    let sets = lists.iter_mut().map(|m| (&mut m.shape.boundary.points, &m.shape.names[0])).collect();
    for (at, cause) in match_points(sets) {
        faults.push(lists[at].entry.context(Error::Invalid(message!(cause, hint.clone()))));
    }
    let why = match (D, are_few) {
        (2, true) => "are too few for outlines",
        (2, false) => "do not trace outlines",
        _ => "have no triangles",
    };
    let overrule = if D == 2 { message!(" (", outline, " overrules this)") } else { message!() };
    asked.is_none().then(|| message!("The points {why}, and are read as bare landmarks", overrule, "."))
}

/// Checks that the `landmarks` files agree with each other.
pub(super) fn match_landmarks<const D: usize>(members: &mut [Member<D>], faults: &mut Vec<Error>) {
    let (paths, sets): (Vec<_>, Vec<_>) = members
        .iter_mut()
        .filter_map(|m| {
            Some((m.entry.landmarks.as_ref()?, (&mut m.shape.boundary.anchors, &m.shape.names[1])))
        })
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
            entry.context(Error::invalid(format!("case {} has no `spacing`, but other cases do", entry.id)))
        }));
    }
}

/// Refuses TPS points with no image among ones that were turned over to lie on theirs.
pub(super) fn check_upright<const D: usize>(members: &[Member<D>], faults: &mut Vec<Error>) {
    if members.iter().any(|member| member.shape.is_y_up && member.shape.canvas.is_some()) {
        let alone = members.iter().filter(|member| member.shape.is_y_up && member.shape.canvas.is_none());
        faults.extend(alone.map(|Member { entry, .. }| {
            let cause =
                "has no image, so its y would run up, where that of the others runs down their images";
            entry.context(Error::invalid(format!("case {} {cause}", entry.id)))
        }));
    }
}

/// Refuses cases in which a label picks another segment than in most. Slicer numbers them as they are drawn.
pub(super) fn check_segments<const D: usize>(members: &[Member<D>], faults: &mut Vec<Error>) {
    // For each name, the cases that have it, with its label and the part that it is in, if it is in any.
    let mut uses: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for Member { entry, shape, .. } in members {
        for Segment { name, label, .. } in shape.findings.segments.iter().filter(|s| s.is_named()) {
            let part = shape.findings.is_picked(name, *label).then_some(entry.parts.then_some(label));
            uses.entry(name).or_default().push((entry, label, part));
        }
    }
    for (name, cases) in uses {
        let usual = commonest(cases.iter().map(|case| (case.2.is_none(), case.2))).and_then(|usual| usual.1);
        let Some(&(other, usual_label, _)) = cases.iter().find(|case| case.2 == usual) else { continue };
        for (entry, label, _) in cases.iter().filter(|case| case.2 != usual && case.1 != usual_label) {
            faults.push(entry.context(Error::invalid(format!(
                "its segment \"{name}\" is label {label}, but in case {} it is {usual_label}; \
                 renumber it, or pick it in a manifest's `label` column",
                other.id
            ))));
        }
    }
}

/// The layout of each of a case's parts.
pub(super) fn layouts<const D: usize>(member: &Member<D>) -> ByPart<Layout> {
    match member.is_points {
        true => [(None, Layout { pieces: 1, holes: 0 })].into(),
        false => {
            member.shape.findings.parts.iter().map(|(&label, pieces)| (label, pieces.layout())).collect()
        }
    }
}

/// The commonest layout of each part that any case has.
pub(super) fn usual_layouts<const D: usize>(members: &[Member<D>]) -> ByPart<Layout> {
    let all: Vec<_> = members.iter().map(layouts).collect();
    let labels: BTreeSet<_> = all.iter().flat_map(ByPart::keys).collect();
    let usual = |label| commonest(all.iter().filter_map(|parts| parts.get(label).copied()));
    labels.into_iter().filter_map(|label| Some((*label, usual(label)?))).collect()
}

/// Refuses cases that lack a part, or whose pieces and holes are not the `usual` ones.
pub(super) fn check_layouts<const D: usize>(
    members: &[Member<D>],
    usual: &ByPart<Layout>,
    faults: &mut Vec<Error>,
) {
    let all: Vec<_> = members.iter().map(layouts).collect();
    for (label, usual) in usual {
        let (with, without): (Vec<_>, Vec<_>) =
            members.iter().zip(&all).partition(|(_, parts)| parts.contains_key(label));
        let name = label.map_or_else(String::new, |label| format!("label {label}"));
        // Whichever are fewer are the odd ones.
        let (odd, own, others) = match with.len() < without.len() {
            true => (&with, format!("has {name}"), format!("is missing from {}", without.len())),
            false => (&without, format!("has no {name}"), format!("is in {}", with.len())),
        };
        faults.extend(odd.iter().map(|(Member { entry, .. }, _)| {
            entry.context(Error::Invalid(message!(
                format!("case {} {own}, which {others} of the {} cases", entry.id, members.len()),
                "; pick the parts that all have with ",
                Setting::Labels
            )))
        }));
        faults.extend(with.iter().filter(|(_, parts)| parts[label] != *usual).map(|(member, parts)| {
            let kept = member.shape.findings.parts.get(label);
            let sized = kept.map_or_else(String::new, |pieces| format!(" (size {})", sizes(&pieces.kept)));
            let of = if label.is_some() { format!(" of {name}") } else { String::new() };
            member.entry.context(Error::Invalid(message!(
                format!("case {} has {}{of}{sized}", member.entry.id, parts[label]),
                ", but most cases have {usual}; pick the object with ",
                Setting::Labels,
                " or ",
                Setting::Component
            )))
        }));
    }
}

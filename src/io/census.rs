//! What can only be told by looking at all the cases of a set together.

use std::collections::{BTreeMap, BTreeSet};

use super::PointsAs;
use super::dataset::Member;
use super::words::{counted, rounded, sizes, some_of};
use crate::Error;
use crate::geometry::{Layout, Vector};

/// Points are outlines if this share of the cases trace one. Landmarks may do so by chance.
const OUTLINE_VOTE: f64 = 0.75;
/// A case this many times longer or shorter than the median is probably in other units.
const ODD_SCALE: f64 = 6.0;

/// The commonest of `values`, and the least of those in a tie.
fn commonest<T: Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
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
    let is_outline = asked.map(|asked| asked == PointsAs::Outline).unwrap_or_else(|| {
        let tracing = lists.iter().filter(|member| member.shape.traces_outline()).count();
        lists.len() < total || tracing as f64 >= OUTLINE_VOTE * total as f64
    });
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
    let why = if D == 2 { "do not trace outlines" } else { "have no triangles" };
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

/// What the user should know about a sound set, in a few lines however many cases it has.
pub(super) fn notes<const D: usize>(members: &[Member<D>]) -> Vec<String> {
    let those = |test: &dyn Fn(&Member<D>) -> bool| {
        let ids: Vec<&String> = members.iter().filter(|member| test(member)).map(|m| &m.entry.id).collect();
        (!ids.is_empty()).then(|| format!("{} ({})", counted(ids.len(), "case", "cases"), some_of(ids)))
    };
    let findings = || members.iter().map(|member| &member.shape.findings);
    let mut notes = Vec::new();

    if findings().any(|found| found.labels.len() > 1) {
        let labels: BTreeSet<&i64> = findings().flat_map(|found| &found.labels).collect();
        notes.push(format!("Labels {} are merged into one object (--label picks some).", some_of(labels)));
    }
    let typical = |sizes: fn(&super::Findings) -> &Vec<f64>| {
        let ranks = 0..commonest(findings().map(|found| sizes(found).len())).unwrap_or(0);
        ranks.map(|rank| median(findings().filter_map(|f| sizes(f).get(rank).copied()))).collect::<Vec<_>>()
    };
    let (kept, usual) = (sizes(&typical(|found| &found.pieces.kept)), layout(&members[0]));
    if usual != (Layout { pieces: 1, holes: 0 }) {
        let hint = if usual.pieces > 1 { " (--component picks one)" } else { "" };
        notes.push(format!("Each case has {usual}, of median size {kept}{hint}."));
    }
    if let Some(cases) = those(&|member| !member.shape.findings.pieces.passed_over.is_empty()) {
        let others =
            sizes(&[median(findings().filter_map(|found| found.pieces.passed_over.first().copied()))]);
        notes.push(format!("Kept a piece of median size {kept}, and not the next, of {others}, in {cases}."));
    }
    let removed = |found: &super::Findings| {
        let pieces = &found.pieces;
        pieces.specks.iter().chain(&pieces.cavities).sum::<f64>() / pieces.kept.iter().sum::<f64>()
    };
    let most = members.iter().filter(|member| removed(&member.shape.findings) > 0.0);
    if let Some(most) = most.max_by(|a, b| removed(&a.shape.findings).total_cmp(&removed(&b.shape.findings)))
    {
        let cases = those(&|member| removed(&member.shape.findings) > 0.0).unwrap_or_default();
        let (share, id) = (rounded(100.0 * removed(&most.shape.findings)), &most.entry.id);
        notes.push(format!(
            "Removed specks or filled cavities in {cases}: at most {share}% of the size, in {id}."
        ));
    }
    let repaired =
        those(&|m| m.shape.findings.pieces.turned || m.shape.findings.repairs != Default::default());
    notes.extend(repaired.map(|cases| format!("Repaired the mesh of {cases}.")));
    notes.extend(those(&|member| member.entry.mirror).map(|cases| format!("Mirrored {cases}.")));

    for warning in findings().flat_map(|found| &found.warnings).collect::<BTreeSet<_>>() {
        let cases = those(&|member| member.shape.findings.warnings.contains(warning));
        notes.extend(cases.map(|cases| format!("In {cases}, {warning}.")));
    }
    let extent = median(members.iter().map(|member| member.extent));
    let odd = members.iter().filter(|m| m.extent > ODD_SCALE * extent || m.extent < extent / ODD_SCALE);
    let odd: Vec<String> = odd.map(|m| format!("{} is {} across", m.entry.id, rounded(m.extent))).collect();
    if !odd.is_empty() {
        notes.push(format!(
            "Check the units: most cases are about {} across, but {}.",
            rounded(extent),
            some_of(odd)
        ));
    }
    notes
}

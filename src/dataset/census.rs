//! What can only be told by looking at all the cases of a set together.

use std::collections::{BTreeMap, BTreeSet};

use super::member::Member;
use super::{ByPart, Findings};
use crate::geometry::Layout;
use crate::io::Segment;
use crate::median::median;
use crate::words::sizes;
use crate::{Error, Result, Setting, message};

/// A part whose share of the whole is within this factor of the usual one is the same structure, in whatever pieces.
const SIZE_FACTOR: f64 = 1.6;

/// A result's mask has one byte for each voxel.
const MOST_PARTS: usize = 200;

/// The commonest of `values`, and the least of those in a tie.
pub(super) fn commonest<T: Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value)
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

/// Refuses more parts than a model can have.
pub(super) fn check_part_count(usual: &ByPart<Layout>) -> Result<()> {
    match usual.len() {
        ..=MOST_PARTS => Ok(()),
        count => Err(Error::Invalid(message!(
            "the cases have {count} parts, and a model can have at most {MOST_PARTS}; pick some with ",
            Setting::Labels
        ))),
    }
}

/// Refuses cases that lack one of the `usual` parts, or have one that few do.
pub(super) fn check_parts<const D: usize>(
    members: &[Member<D>],
    usual: &ByPart<Layout>,
    faults: &mut Vec<Error>,
) {
    let all: Vec<_> = members.iter().map(layouts).collect();
    for label in usual.keys() {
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
                Setting::Labels,
                ", or if some truly lack it, build with ",
                Setting::AllowAbsent
            )))
        }));
    }
}

/// Refuses cases whose pieces and holes are not the `usual` ones. A part of about the usual size may have others: a thin
/// one falls apart, or closes round a hole, at one voxel's difference.
pub(super) fn check_layouts<const D: usize>(
    members: &[Member<D>],
    usual: &ByPart<Layout>,
    faults: &mut Vec<Error>,
) {
    let (all, usual_count) = (Vec::from_iter(members.iter().map(layouts)), usual.len());
    for (label, usual) in usual {
        let share = |member: &Member<D>| {
            let Findings { parts, pieces, .. } = &member.shape.findings;
            Some(parts.get(label)?.kept.iter().sum::<f64>() / pieces.kept.iter().sum::<f64>())
        };
        let usual_share =
            (label.is_some() && usual_count > 1).then(|| median(members.iter().filter_map(share)));
        let is_usual_in_size = |member| {
            share(member)
                .zip(usual_share)
                .is_some_and(|(own, usual)| (own / usual).ln().abs() < SIZE_FACTOR.ln())
        };
        let odd = members.iter().zip(&all).filter(|(member, parts)| {
            parts.get(label).is_some_and(|own| own != usual) && !is_usual_in_size(member)
        });
        faults.extend(odd.map(|(member, parts)| {
            let kept = member.shape.findings.parts.get(label);
            let sized = kept.map_or_else(String::new, |pieces| format!(" (size {})", sizes(&pieces.kept)));
            let of = label.map_or_else(String::new, |label| format!(" of label {label}"));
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

//! What reading a data set found, summed up for the user.

use std::collections::BTreeSet;

use super::Findings;
use super::census::commonest;
use super::dataset::Member;
use crate::geometry::{Layout, Pieces};
use crate::median::median;
use crate::words::{counted, rounded, sizes, some_of};

/// A case this many times longer or shorter than the median is probably in other units.
const ODD_SCALE: f64 = 6.0;

/// What the user should know about a sound set, in a few lines however many cases it has.
pub(super) fn notes<const D: usize>(members: &[Member<D>]) -> Vec<String> {
    let those = |test: &dyn Fn(&Member<D>) -> bool| {
        let ids: Vec<&String> = members.iter().filter(|member| test(member)).map(|m| &m.entry.id).collect();
        (!ids.is_empty()).then(|| format!("{} ({})", counted(ids.len(), "case", "cases"), some_of(ids)))
    };
    let findings = || members.iter().map(|member| &member.shape.findings);
    let mut notes = Vec::new();

    notes.extend(Findings::taken_for_model(findings()));
    notes.extend(Findings::merged_labels(findings()));
    let typical = |sizes: fn(&Findings) -> &Vec<f64>| {
        let ranks = 0..commonest(findings().map(|found| sizes(found).len())).unwrap_or(0);
        ranks.map(|rank| median(findings().filter_map(|f| sizes(f).get(rank).copied()))).collect::<Vec<_>>()
    };
    let (kept, usual) =
        (sizes(&typical(|found| &found.pieces.kept)), members[0].shape.findings.pieces.layout());
    let part = |(at, (label, pieces)): (usize, (&Option<i64>, &Pieces))| {
        let (label, layout) = ((*label)?, pieces.layout());
        let size = median(findings().map(|found| found.part_sizes()[at]));
        Some(format!("{label} ({layout}, median size {})", rounded(size)))
    };
    match &Vec::from_iter(members[0].shape.findings.parts.iter().enumerate().filter_map(part))[..] {
        [] if usual > (Layout { pieces: 1, holes: 0 }) => {
            let hint = if usual.pieces > 1 { " (--component picks one)" } else { "" };
            notes.push(format!("Each case has {usual}, of median size {kept}{hint}."));
        }
        [] => {}
        [only] => notes.push(format!("The only label is {only}, so --parts gives one part.")),
        parts => notes.push(format!("The parts are labels {}.", some_of(parts))),
    }
    if let Some(cases) = those(&|member| !member.shape.findings.pieces.passed_over.is_empty()) {
        let others =
            sizes(&[median(findings().filter_map(|found| found.pieces.passed_over.first().copied()))]);
        notes.push(format!("Kept a piece of median size {kept}, and not the next, of {others}, in {cases}."));
    }
    let removed = |found: &Findings| {
        let pieces = &found.pieces;
        pieces.specks.iter().chain(&pieces.cavities).sum::<f64>() / pieces.kept.iter().sum::<f64>()
    };
    let most = members.iter().filter(|member| removed(&member.shape.findings) > 0.0);
    if let Some(most) = most.max_by(|a, b| removed(&a.shape.findings).total_cmp(&removed(&b.shape.findings)))
    {
        let cases = those(&|member| removed(&member.shape.findings) > 0.0).unwrap_or_default();
        let (share, id) = ((1e4 * removed(&most.shape.findings)).ceil() / 100.0, &most.entry.id);
        notes.push(format!(
            "Removed specks or filled cavities in {cases}: at most {share}% of the size, in {id}."
        ));
    }
    let repaired =
        those(&|m| m.shape.findings.pieces.turned || m.shape.findings.repairs != Default::default());
    notes.extend(repaired.map(|cases| format!("Repaired the mesh of {cases}.")));
    notes.extend(those(&|member| member.entry.mirror).map(|cases| format!("Mirrored {cases}.")));
    if members.iter().any(|member| member.entry.image.is_some()) {
        let without = those(&|member| member.entry.image.is_none());
        notes.extend(without.map(|cases| format!("There is no image for {cases}, so no image is used.")));
    }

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

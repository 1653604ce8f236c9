//! What reading a data set found, summed up for the user.

use super::Findings;
use super::census::commonest;
use super::member::Member;
use crate::geometry::{Layout, Pieces};
use crate::median::median;
use crate::words::{counted, rounded, sizes, some_of};
use crate::{Finding, Message, Note, Setting, message};

/// A case this many times longer or shorter than the median is probably in other units.
pub(super) const ODD_SCALE: f64 = 6.0;

/// What the user should know about a sound set, in a few lines however many cases it has.
pub(super) fn notes<const D: usize>(members: &[Member<D>]) -> Vec<Note> {
    let findings = || members.iter().map(|member| &member.shape.findings);
    let mut notes = Findings::label_notes(findings());
    notes.extend(cleaning(members).into_iter().map(|remark| Finding::Remark(remark).about_all()));

    let mut add = |finding: Finding, test: &dyn Fn(&Member<D>) -> bool| {
        let note = finding.about(members.iter().filter(|member| test(member)).map(|member| &member.entry.id));
        if !note.cases.is_empty() {
            notes.push(note);
        }
    };
    add(Finding::Reflected, &|member| member.entry.mirror);
    if members.iter().any(|member| member.entry.image.is_some()) {
        add(Finding::NoImage, &|member| member.entry.image.is_none());
    }
    let mut distinct = Vec::new();
    for warning in findings().flat_map(|found| &found.warnings) {
        if !distinct.contains(&warning) {
            distinct.push(warning);
            add(warning.clone(), &|member| member.shape.findings.warnings.contains(warning));
        }
    }
    let usual = median(members.iter().map(|member| member.extent));
    let is_odd = |member: &Member<D>| !(usual / ODD_SCALE..=usual * ODD_SCALE).contains(&member.extent);
    let found = members.iter().filter(|member| is_odd(member)).map(|member| member.extent).collect();
    add(Finding::OddScale { usual, found }, &is_odd);
    notes
}

/// Which pieces and parts the cases have, and what was removed or repaired.
fn cleaning<const D: usize>(members: &[Member<D>]) -> Vec<Message> {
    let those = |test: &dyn Fn(&Member<D>) -> bool| {
        let ids: Vec<&String> = members.iter().filter(|member| test(member)).map(|m| &m.entry.id).collect();
        (!ids.is_empty()).then(|| format!("{} ({})", counted(ids.len(), "case", "cases"), some_of(ids)))
    };
    let findings = || members.iter().map(|member| &member.shape.findings);
    let mut notes = Vec::new();
    let typical = |sizes: fn(&Findings) -> &Vec<f64>| {
        let ranks = 0..commonest(findings().map(|found| sizes(found).len())).unwrap_or(0);
        ranks.map(|rank| median(findings().filter_map(|f| sizes(f).get(rank).copied()))).collect::<Vec<_>>()
    };
    let (kept, usual) =
        (sizes(&typical(|found| &found.pieces.kept)), members[0].shape.findings.pieces.layout());
    let part = |(label, pieces): (&Option<i64>, &Pieces)| {
        let (label, layout) = ((*label)?, pieces.layout());
        let size = median(findings().map(|found| found.part_size(label)));
        let name = members[0].shape.findings.name(label).map(|name| format!("{name}, ")).unwrap_or_default();
        Some(format!("{label} ({name}{layout}, median size {})", rounded(size)))
    };
    match &Vec::from_iter(members[0].shape.findings.parts.iter().filter_map(part))[..] {
        [] if usual > (Layout { pieces: 1, holes: 0 }) => {
            let hint =
                if usual.pieces > 1 { message!(" (", Setting::Component, " picks one)") } else { message!() };
            notes.push(message!("Each case has {usual}, of median size {kept}", hint, "."));
        }
        [] => {}
        [only] => notes.push(message!("The only label is {only}, so ", Setting::Parts, " gives one part.")),
        parts => notes.push(message!("The parts are labels ", some_of(parts), ".")),
    }
    if let Some(cases) = those(&|member| !member.shape.findings.pieces.passed_over.is_empty()) {
        let others =
            sizes(&[median(findings().filter_map(|found| found.pieces.passed_over.first().copied()))]);
        notes
            .push(message!("Kept a piece of median size {kept}, and not the next, of {others}, in {cases}."));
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
        notes.push(message!(
            "Removed specks or filled cavities in {cases}: at most {share}% of the size, in {id}."
        ));
    }
    let repaired =
        those(&|m| m.shape.findings.pieces.turned || m.shape.findings.repairs != Default::default());
    notes.extend(repaired.map(|cases| message!("Repaired the mesh of {cases}.")));
    notes
}

//! Labels that some cases of a set lack, which would pass for a difference of shape.

use std::collections::{BTreeMap, BTreeSet};

use super::{Entry, Findings};
use crate::{Error, Finding, Label, Result, Setting, message};

/// Refuses masks that lack a label which is on the surface of others.
///
/// Only cases that are read by the same labels are compared, and only if they share one: a black and white
/// mask may stand among labelled ones.
pub(crate) fn check_labels<'a>(cases: impl Iterator<Item = (&'a Entry, &'a Findings)>) -> Result<()> {
    // For each way of asking and each set of labels found: its cases, and the labels on their surfaces.
    let mut kinds = BTreeMap::<_, (Vec<&String>, BTreeSet<Label>)>::new();
    for (entry, findings) in
        cases.filter(|(entry, findings)| !entry.parts || (findings.has_named_labels() && !entry.allow_absent))
    {
        let (ids, outer) = kinds.entry((&entry.labels, findings.named(&findings.labels))).or_default();
        ids.push(&entry.id);
        outer.extend(findings.named(if entry.parts { &findings.labels } else { &findings.outer_labels }));
    }
    let mut lacking = BTreeMap::<Vec<&Label>, Vec<&String>>::new();
    for ((asked, own), (ids, _)) in &kinds {
        let alike = kinds.iter().filter(|((other, labels), _)| other == asked && !labels.is_disjoint(own));
        let absent = BTreeSet::from_iter(alike.flat_map(|(_, (_, outer))| outer.difference(own)));
        if !absent.is_empty() {
            lacking.entry(Vec::from_iter(absent)).or_default().extend(ids);
        }
    }
    let refusals = lacking.into_iter().map(|(labels, mut ids)| {
        ids.sort();
        let note = Box::new(Finding::LacksLabels(labels.into_iter().cloned().collect()).about(ids));
        let reason = message!(
            note.message(),
            " Their shapes would pass for smaller ones. Pick the labels that all have with ",
            Setting::Labels,
            ", or mark those cases `partial`; if they are whole as they are, give their own labels in a \
             manifest's `label` column."
        );
        Err::<(), _>(Error::Refused { note, reason })
    });
    Error::gather(refusals).map(drop)
}

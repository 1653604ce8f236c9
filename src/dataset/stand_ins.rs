//! Stand-ins for the parts that a case lacks, so that every case has all of a model's points.

use rayon::prelude::*;

use super::member::Member;
use crate::align::{Registration, RotationPrior};
use crate::geometry::{Alignment, Boundary};
use crate::words::some_of;
use crate::{Error, Finding, Note, Result, Setting, message};

/// Gives each member the parts that it lacks, from the cases that have all parts in turn. Those are placed by the parts
/// that the two share. The notes name the members.
pub(super) fn fill<const D: usize>(members: &mut [Member<D>], labels: &[i64]) -> Result<Vec<Note>> {
    let lacks = |member: &Member<D>, label: &i64| !member.shape.findings.parts.contains_key(&Some(*label));
    let lacking = Vec::from_iter(
        members.iter().map(|own| Vec::from_iter(labels.iter().copied().filter(|label| lacks(own, label)))),
    );
    let whole = Vec::from_iter((0..members.len()).filter(|&case| lacking[case].is_empty()));
    // The stand-ins of a single case would put its own parts into the model, for anyone to read.
    if whole.len() < 2 {
        return Err(Error::Invalid(message!(
            format!(
                "fewer than two cases have all of the labels {}, which the model needs to learn how they lie; ",
                some_of(labels)
            ),
            "pick fewer with ",
            Setting::Labels
        )));
    }
    let incomplete = Vec::from_iter((0..members.len()).filter(|&case| !lacking[case].is_empty()));
    let filled = |(turn, &case): (usize, &usize)| {
        let (shape, donor) = (members[case].boundary()?, members[whole[turn % whole.len()]].boundary()?);
        let shared = Registration::new(
            &donor.without_parts(&lacking[case]),
            Alignment::Similarity,
            RotationPrior::Slight,
        );
        let (pose, _) = shared.posed(&shape).map_err(|error| members[case].entry.context(error))?;
        let mut parts =
            [shape.parts(), donor.without_parts(&shape.part_labels()).transformed(&pose).parts()].concat();
        parts.sort_by_key(|part| part.label(0));
        Ok(Boundary { anchors: shape.anchors.clone(), ..Boundary::join(parts) })
    };
    let shapes = Error::gather(incomplete.par_iter().enumerate().map(filled).collect::<Vec<_>>())?;
    for (case, shape) in incomplete.into_iter().zip(shapes) {
        let member = &mut members[case];
        (member.shape.boundary, member.resident, member.absent) = (shape, true, lacking[case].clone());
    }
    let note = |label: &i64| {
        let ids =
            members.iter().filter(|member| member.absent.contains(label)).map(|member| &member.entry.id);
        Some(Finding::AbsentPart(*label).about(ids)).filter(|note| !note.cases.is_empty())
    };
    Ok(labels.iter().filter_map(note).collect())
}

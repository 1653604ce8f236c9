//! The labelled parts of a shape: each is read and cleaned by itself, so that parts may touch or nest.

use super::{ByPart, Entry, Findings};
use crate::geometry::{Boundary, Component, Layout, Pieces, clean, ends_at_start, repair_mesh};
use crate::io::Specimen;
use crate::{Error, Finding, Label, Result, Setting, message};

/// The parts of a clean shape, or the whole of one that has none.
pub fn by_part<const D: usize>(shape: &Boundary<D>) -> ByPart<Boundary<D>> {
    shape.parts().into_iter().map(|part| (part.label(0), part)).collect()
}

/// The same for a mesh as it was read, which without labels stays just as it is.
pub(super) fn mesh_parts(mesh: Boundary<3>) -> ByPart<Boundary<3>> {
    if mesh.labels.is_empty() { [(None, mesh)].into() } else { by_part(&mesh) }
}

/// Says which part `error` is about.
fn in_part(label: Option<i64>, error: Error) -> Error {
    match label {
        Some(label) => error.within(format!("label {label}")),
        None => error,
    }
}

/// The outlines in a list of points that marks where each of them ends.
pub(super) fn outlines<const D: usize>(specimen: &Specimen) -> ByPart<Boundary<D>> {
    let mut parts = ByPart::<Vec<Boundary<D>>>::new();
    for (label, mut corners) in specimen.stretches::<2>() {
        if ends_at_start(&corners) {
            corners.pop();
        }
        parts.entry(label).or_default().push(Boundary::outline(corners).resized());
    }
    parts.into_iter().map(|(label, pieces)| (label, Boundary::join(pieces))).collect()
}

/// The parts of a mesh, repaired.
pub(crate) fn surfaces<const D: usize>(
    entry: &Entry,
    mut mesh: Boundary<3>,
    findings: &mut Findings,
) -> Result<ByPart<Boundary<D>>> {
    if !mesh.labels.is_empty() {
        let is_divided =
            mesh.cells.iter().all(|c| c.iter().all(|&v| mesh.label(v as usize) == mesh.label(c[0] as usize)));
        if entry.parts && !is_divided {
            return Err(Error::Invalid(message!(
                "its labels mark regions of one surface, but ",
                Setting::Parts,
                " needs a closed surface for each"
            )));
        }
        // Other programs label regions too, and those must not take a surface apart.
        if !(entry.parts || (is_divided && mesh.is_closed_manifold())) {
            mesh.labels.clear();
        }
    }
    let parts = mesh_parts(mesh);
    let repair = |(label, part): (_, Boundary<3>)| {
        let mut part = part.labelled(None);
        findings.repairs += repair_mesh(&mut part).map_err(|e| in_part(label, e))?;
        Ok((label, part.resized()))
    };
    parts.into_iter().map(repair).collect()
}

/// The parts of a mesh or of outlines that were asked for.
pub(crate) fn pick<const D: usize>(
    entry: &Entry,
    mut parts: ByPart<Boundary<D>>,
    findings: &mut Findings,
) -> Result<ByPart<Boundary<D>>> {
    let wanted = if entry.labels.is_empty() && parts.len() > 1 { &entry.usual.labels } else { &entry.labels };
    let is_there =
        |label: &Label| entry.usual.number(label).is_some_and(|own| parts.contains_key(&Some(own)));
    if entry.usual.labels.iter().any(is_there) {
        findings.taken.labels.clone_from(&entry.usual.labels);
    }
    if parts.keys().any(Option::is_some) && !wanted.is_empty() {
        let missing = Vec::from_iter(wanted.iter().filter(|label| !is_there(label)).cloned());
        if missing.len() == wanted.len() || (entry.parts && !entry.allow_absent && !missing.is_empty()) {
            let present = parts.keys().flatten().map(i64::to_string).collect();
            return Err(Error::MissingLabel { wanted: missing, present });
        }
        parts.retain(|own, _| own.is_some() && wanted.iter().any(|label| entry.usual.number(label) == *own));
    }
    Ok(parts)
}

/// Cleans parts, and joins them. They keep their labels only under `parts`.
pub(crate) fn assemble<const D: usize>(
    entry: &Entry,
    parts: ByPart<Boundary<D>>,
    expected: &ByPart<Layout>,
    findings: &mut Findings,
) -> Result<Boundary<D>> {
    if parts.len() > 1 && !entry.parts {
        findings.warnings.push(Finding::PartsMerged);
    }
    let mut cleaned = Vec::new();
    for (label, part) in parts {
        let (part, pieces) =
            clean_part(entry, part, expected.get(&label).copied()).map_err(|e| in_part(label, e))?;
        if !pieces.passed_over.is_empty() {
            findings.taken.component = entry.reflect_side(entry.usual.component);
        }
        let label = label.filter(|_| entry.parts);
        merge(findings.parts.entry(label).or_default(), &pieces);
        merge(&mut findings.pieces, &pieces);
        cleaned.push(part.labelled(label));
    }
    Ok(Boundary::join(cleaned))
}

/// Cleans a part, and keeps the component that was asked for, or else the model's.
fn clean_part<const D: usize>(
    entry: &Entry,
    part: Boundary<D>,
    expected: Option<Layout>,
) -> Result<(Boundary<D>, Pieces)> {
    match entry.usual.component {
        Component::All => clean(part, entry.component, expected),
        // A shape of one piece has no sides, and is the object.
        usual => clean(part.clone(), entry.reflect_side(usual), expected)
            .or_else(|_| clean(part, Component::All, expected)),
    }
}

fn merge(all: &mut Pieces, more: &Pieces) {
    let Pieces { kept, holes, passed_over, specks, cavities, turned } = more;
    all.turned |= turned;
    for (all, more) in [
        (&mut all.kept, kept),
        (&mut all.holes, holes),
        (&mut all.passed_over, passed_over),
        (&mut all.specks, specks),
        (&mut all.cavities, cavities),
    ] {
        all.extend(more);
        all.sort_by(|a, b| b.total_cmp(a));
    }
}

//! The labelled parts of a shape: each is read and cleaned by itself, so that parts may touch or nest.

use std::collections::BTreeMap;

use super::{Entry, Findings, Specimen};
use crate::geometry::{Boundary, Layout, Pieces, ends_at_start, repair_mesh};
use crate::words::some_of;
use crate::{Error, Result};

/// Something for each part of a shape, by its label. The whole shape goes by `None`.
pub type ByPart<T> = BTreeMap<Option<i64>, T>;

/// The parts of a clean shape, or the whole of one that has none.
pub fn by_part<const D: usize>(shape: &Boundary<D>) -> ByPart<Boundary<D>> {
    shape.parts().into_iter().map(|part| (part.label(0), part)).collect()
}

/// The same for a mesh as it was read, which without labels stays just as it is.
pub(super) fn mesh_parts(mesh: Boundary<3>) -> ByPart<Boundary<3>> {
    if mesh.labels.is_empty() { [(None, mesh)].into() } else { by_part(&mesh) }
}

/// The error for a file that lacks `wanted` labels.
pub(super) fn lacks(wanted: &[i64], present: impl IntoIterator<Item: std::fmt::Display>) -> Error {
    Error::invalid(format!("it has no label {}; its labels are {}", some_of(wanted), some_of(present)))
}

/// Says which part `error` is about.
fn in_part(label: Option<i64>, error: Error) -> Error {
    match label {
        Some(label) => Error::invalid(format!("label {label}: {error}")),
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

impl Entry {
    /// The parts of a mesh, repaired.
    pub(super) fn surfaces<const D: usize>(
        &self,
        mut mesh: Boundary<3>,
        findings: &mut Findings,
    ) -> Result<ByPart<Boundary<D>>> {
        if !mesh.labels.is_empty() {
            let is_divided = mesh
                .cells
                .iter()
                .all(|c| c.iter().all(|&v| mesh.label(v as usize) == mesh.label(c[0] as usize)));
            if self.parts && !is_divided {
                return Err(Error::invalid(
                    "its labels mark regions of one surface, but --parts needs a closed surface for each",
                ));
            }
            // Other programs label regions too, and those must not take a surface apart.
            if !(self.parts || (is_divided && mesh.is_closed_manifold())) {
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

    /// The parts that were asked for.
    pub(super) fn pick<const D: usize>(&self, mut parts: ByPart<Boundary<D>>) -> Result<ByPart<Boundary<D>>> {
        let wanted =
            if self.labels.is_empty() && parts.len() > 1 { &self.usual.labels } else { &self.labels };
        if parts.keys().any(Option::is_some) && !wanted.is_empty() {
            let missing: Vec<i64> =
                wanted.iter().copied().filter(|&l| !parts.contains_key(&Some(l))).collect();
            if missing.len() == wanted.len() || (self.parts && !missing.is_empty()) {
                return Err(lacks(&missing, parts.into_keys().flatten()));
            }
            parts.retain(|label, _| label.is_some_and(|label| wanted.contains(&label)));
        }
        Ok(parts)
    }

    /// Cleans parts, and joins them. They keep their labels only under `parts`.
    pub(super) fn assemble<const D: usize>(
        &self,
        parts: ByPart<Boundary<D>>,
        expected: &ByPart<Layout>,
        findings: &mut Findings,
    ) -> Result<Boundary<D>> {
        if parts.len() > 1 && !self.parts {
            let warning = "its labelled parts are read as pieces of one object, with any walls between them; \
                           --parts tells them apart";
            findings.warnings.push(warning.to_owned());
        }
        if !self.labels.is_empty() || parts.keys().flatten().any(|label| self.usual.labels.contains(label)) {
            findings.taken.labels.clone_from(&self.usual.labels);
        }
        let mut cleaned = Vec::new();
        for (label, part) in parts {
            let (part, pieces) =
                self.clean_part(part, expected.get(&label).copied()).map_err(|e| in_part(label, e))?;
            if !pieces.passed_over.is_empty() {
                findings.taken.component = self.reflect_side(self.usual.component);
            }
            let label = label.filter(|_| self.parts);
            merge(findings.parts.entry(label).or_default(), &pieces);
            merge(&mut findings.pieces, &pieces);
            cleaned.push(part.labelled(label));
        }
        Ok(Boundary::join(cleaned))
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

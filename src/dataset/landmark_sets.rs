//! What is mended in a set of landmarks: the sides of mirrored specimens, and missing points.

use super::member::Member;
use super::point_tables::check_pairs;
use super::{Entry, Shape};
use crate::align::{are_bilateral, estimate_missing, gaps, procrustes_distance, procrustes_mean, swap_pairs};
use crate::geometry::{Alignment, Pose, Vector};
use crate::{Error, Finding, Result, Setting, message};

/// Mirroring has put a specimen's landmarks on the wrong sides if, as it was, it lay under this share as far from
/// the others.
const WRONG_SIDES: f64 = 0.5;
/// The most specimens whose mean the pairs are checked on.
const MOST_AVERAGED: usize = 20;

impl<const D: usize> Shape<D> {
    /// Exchanges its left and right landmarks, which keep their names.
    pub(super) fn swap_sides(&mut self, pairs: &[[usize; 2]]) {
        let (points, tags) = match self.boundary.anchors.is_empty() {
            true if self.boundary.is_bare() => (&mut self.boundary.points, &mut self.point_tags),
            _ => (&mut self.boundary.anchors, &mut self.anchor_tags),
        };
        if !tags.codes.is_empty() {
            tags.codes.resize(points.len(), None);
        }
        swap_pairs(points, pairs);
        swap_pairs(&mut tags.codes, pairs);
    }

    /// Takes these points in place of its own, and records those that were missing.
    pub(super) fn take_estimates(&mut self, points: Vec<Vector<D>>) {
        let missing = gaps(&std::mem::replace(&mut self.boundary.points, points));
        let names = &self.point_tags.names;
        let name = |&at: &usize| {
            names.get(at).filter(|name| !name.is_empty()).cloned().unwrap_or((at + 1).to_string())
        };
        self.findings.estimated = missing.iter().map(name).collect();
        self.findings.warnings.extend((!missing.is_empty()).then_some(Finding::Estimated));
        self.point_tags.codes.clear();
    }
}

/// Estimates the missing points of the lists that have this `count`.
pub(super) fn estimate_all<const D: usize>(
    members: &mut Vec<Member<D>>,
    count: usize,
    faults: &mut Vec<Error>,
) {
    let is_alike = |member: &Member<D>| member.is_points && member.shape.boundary.points.len() == count;
    let sets = Vec::from_iter(members.iter().filter(|m| is_alike(m)).map(|m| &m.shape.boundary.points[..]));
    if sets.iter().all(|set| gaps(set).is_empty()) {
        return;
    }
    let mut filled = match estimate_missing(&sets) {
        Ok(filled) => filled.into_iter(),
        Err(fault) => {
            faults.push(fault);
            return members.clear();
        }
    };
    members.retain_mut(|member| match is_alike(member).then(|| filled.next()).flatten() {
        Some(Ok(points)) => {
            member.shape.take_estimates(points);
            true
        }
        Some(Err(error)) => {
            faults.push(member.entry.context(error));
            false
        }
        None => true,
    });
}

/// Refuses `mirrored` landmarks that have the left ones on the right, as the landmarks that they should be `like` show.
pub(super) fn check_sides<const D: usize>(
    entry: &Entry,
    mirrored: &[Vector<D>],
    like: &[Vector<D>],
) -> Result<()> {
    let fitted_better = || {
        procrustes_distance(&Pose::mirror().apply_all(mirrored), like)
            < WRONG_SIDES * procrustes_distance(mirrored, like)
    };
    if !entry.mirror || !entry.swapped.is_empty() || mirrored.len() != like.len() || like.len() <= D {
        return Ok(());
    }
    match fitted_better() && are_bilateral(like) {
        true => Err(Error::Invalid(message!(
            "it is to be mirrored, but has a left and a right side, whose landmarks must then change places; list \
             them in ",
            Setting::Pairs
        ))),
        false => Ok(()),
    }
}

/// The same for a whole set, whose `pairs` are checked too.
pub(super) fn check_all_sides<const D: usize>(members: &[Member<D>], pairs: &[[usize; 2]]) -> Result<()> {
    fn landmarks<const D: usize>(Member { shape, is_points, .. }: &Member<D>) -> &[Vector<D>] {
        let are_own = *is_points && shape.boundary.is_bare() && shape.boundary.anchors.is_empty();
        if are_own { &shape.boundary.points } else { &shape.boundary.anchors }
    }
    let plain = members.iter().filter(|member| !member.entry.mirror || !pairs.is_empty()).map(landmarks);
    let plain = Vec::from_iter(plain.filter(|own| own.len() > D).take(MOST_AVERAGED));
    if plain.is_empty() || (pairs.is_empty() && members.iter().all(|member| !member.entry.mirror)) {
        return Ok(());
    }
    // Both hands in one mean would flatten it.
    let is_like = |own: &&[Vector<D>]| {
        procrustes_distance(own, plain[0]) <= procrustes_distance(&Pose::mirror().apply_all(own), plain[0])
    };
    let mean = procrustes_mean(&Vec::from_iter(plain.iter().copied().filter(is_like)), Alignment::Similarity);
    check_pairs(&mean, pairs)?;
    members
        .iter()
        .try_for_each(|m| check_sides(&m.entry, landmarks(m), &mean).map_err(|e| m.entry.context(e)))
}

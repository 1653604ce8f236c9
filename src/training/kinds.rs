//! Whether a set holds two kinds of object, such as two different bones.
//!
//! Groups of one object, such as species, can lie as clearly apart. So two kinds must also be further from each other
//! than groups of one object are, and in more than their proportions.

use super::likeness::{Likeness, Matching, Reference, typical};
use super::{Cases, Subset};
use crate::Result;
use crate::geometry::Alignment;
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// Distances are root mean squares after alignment, in radii.
    struct KindParameters {
        /// The boundaries of two kinds are at least this far apart. Hippocampi, mandibles and vertebrae are 0.19 to 0.25
        /// from each other, and 0.05 to 0.08 from their like.
        boundary_distance: f64 = 0.15,
        /// They stay this far apart if one may be stretched and sheared. Those three stay 0.14 to 0.19.
        affine_distance: f64 = 0.1,
        /// Beyond this they are two kinds even if a stretch makes them alike, as a rod and a ball are.
        gross_distance: f64 = 0.3,
        /// The Procrustes distance between the landmarks of two kinds is at least this.
        landmark_distance: f64 = 0.45,
        /// A case is clearly of one kind if it is this many times as far from the other.
        separation: f64 = 2.0,
        /// The share of each kind's cases that must be so. Cases in between make one varied kind of the two.
        clear_share: f64 = 0.9,
        /// The same in a first look at a few cases, many of which are odd.
        clear_share_of_few: f64 = 0.5,
    }
}

fn least_distance(matching: Matching) -> f64 {
    match matching {
        Matching::Points => KindParameters::default().landmark_distance,
        Matching::Boundary => KindParameters::default().boundary_distance,
    }
}

/// Whether a few cases, among which are the oddest of a set, point to two kinds in it.
pub(super) fn may_have_two_kinds<const D: usize>(
    cases: &dyn Cases<D>,
    first: &Likeness,
    matching: Matching,
) -> Result<bool> {
    Ok(!split(cases, first, matching, KindParameters::default().clear_share_of_few)?.is_empty())
}

/// The cases of the kind that fewer have, or none if there is one kind. `first` is against a typical case.
pub(super) fn rarer_kind<const D: usize>(
    cases: &dyn Cases<D>,
    first: &Likeness,
    matching: Matching,
) -> Result<Vec<usize>> {
    split(cases, first, matching, KindParameters::default().clear_share)
}

fn split<const D: usize>(
    cases: &dyn Cases<D>,
    first: &Likeness,
    matching: Matching,
    clear_share: f64,
) -> Result<Vec<usize>> {
    let KindParameters { affine_distance, gross_distance, separation, .. } = Default::default();
    let least = least_distance(matching);
    let remote = Vec::from_iter((0..cases.count()).filter(|&index| first.residuals[index].least() > least));
    // A single case is an outlier, and no kind.
    if remote.len() < 2 {
        return Ok(Vec::new());
    }
    let second = remote[typical(&Subset { all: cases, indices: &remote }, matching)?[0]];
    let second = Likeness::new(cases, second, matching)?;
    let distances = |index: usize| [first, &second].map(|likeness| likeness.residuals[index].least());

    // A case that is far from both is an outlier or of a third kind, and says nothing about these two.
    let members = |own: usize| {
        let is_member = |&index: &usize| distances(index)[own] <= distances(index)[1 - own].min(least);
        Vec::from_iter((0..cases.count()).filter(is_member))
    };
    let kinds = [0, 1].map(members);
    let is_distinct = |own: usize| {
        let is_clear = |&&index: &&usize| distances(index)[1 - own] > separation * distances(index)[own];
        let clear = kinds[own].iter().filter(is_clear).count();
        clear >= 2 && clear as f64 >= clear_share * kinds[own].len() as f64
    };
    let across = |own: usize| kinds[own].iter().map(move |&index| distances(index)[1 - own]);
    let between = median(across(0).chain(across(1)));
    if !is_distinct(0) || !is_distinct(1) || between < least {
        return Ok(Vec::new());
    }
    if matching == Matching::Boundary && between < gross_distance {
        let stretchable = Reference::new(&*cases.shape(first.reference)?, matching, Alignment::Affine);
        if stretchable.residuals(&*cases.shape(second.reference)?).least() < affine_distance {
            return Ok(Vec::new());
        }
    }
    let commoner = &kinds[usize::from(kinds[1].len() > kinds[0].len())];
    Ok((0..cases.count()).filter(|index| commoner.binary_search(index).is_err()).collect())
}

//! Whether cases can be pooled in one model: they must be of one kind of object, and of one hand.

use super::hands::{may_have_two_hands, rarer_hand};
use super::kinds::{may_have_two_kinds, rarer_kind};
use super::likeness::{Likeness, Matching, typical};
use super::{Cases, Subset};
use crate::{Result, checkpoint};

/// How many of the oddest cases are looked at first. A case of a rare hand or kind is odd.
const ODDEST: usize = 6;
/// How many of the rest. A common hand or kind shows among them.
const OTHERS: usize = 9;

/// The cases that do not go with the others, by their places. Either list is empty if the set is sound.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Screening {
    /// Those that are mirror images of most cases.
    pub other_hand: Vec<usize>,
    /// Those that are another object than most cases.
    pub other_kind: Vec<usize>,
}

impl Screening {
    /// Compares `cases` with typical ones. If each one's distance from a model's mean is known as its `oddness`,
    /// a few of them tell whether to look at all, so that a sound set costs the same at any size. Their points
    /// are matched in order if they are `given` as corresponding.
    #[inline(never)]
    pub fn new<const D: usize>(cases: &dyn Cases<D>, given: bool, oddness: Option<&[f64]>) -> Result<Self> {
        if cases.count() < 2 {
            return Ok(Self::default());
        }
        if let Some(oddness) = oddness.filter(|_| cases.count() > ODDEST + OTHERS) {
            let few = Subset { all: cases, indices: &probes(oddness) };
            if !is_suspect(&few, given)? {
                return checkpoint().map(|()| Self::default());
            }
        }
        let Some(matching) = Matching::of(cases, given)? else { return Ok(Self::default()) };
        let typical = typical(cases, matching)?;
        let likeness = Likeness::new(cases, typical[0], matching)?;
        let other_kind = rarer_kind(cases, &likeness, matching)?;
        let other_hand = rarer_hand(cases, likeness, &typical[1..], matching)?;
        checkpoint().map(|()| Self { other_hand, other_kind })
    }
}

fn is_suspect<const D: usize>(cases: &dyn Cases<D>, given: bool) -> Result<bool> {
    let Some(matching) = Matching::of(cases, given)? else { return Ok(false) };
    let likeness = Likeness::new(cases, typical(cases, matching)?[0], matching)?;
    Ok(may_have_two_hands(&likeness) || may_have_two_kinds(cases, &likeness, matching)?)
}

/// The oddest cases, and others from the usual to the odd.
fn probes(oddness: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..oddness.len());
    order.sort_by(|&a, &b| oddness[a].total_cmp(&oddness[b]));
    let (rest, oddest) = order.split_at(order.len() - ODDEST);
    (0..OTHERS).map(|rank| rest[rank * rest.len() / OTHERS]).chain(oddest.iter().copied()).collect()
}

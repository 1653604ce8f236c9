//! What a job does about cases that cannot be pooled: those of another hand, or of another kind.

use std::borrow::Cow;

use super::BuildOptions;
use super::region::share_region;
use crate::dataset::{Dataset, Reflect};
use crate::geometry::Boundary;
use crate::training::{Cases, Correspondence, Screening};
use crate::words::{counted, some_of};
use crate::{Error, Finding, Progress, Result, Setting, message};

/// The ids of the cases at these places.
pub(super) fn ids<const D: usize>(
    cases: &dyn Cases<D>,
    places: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &str> {
    places.into_iter().map(|index| cases.id(index))
}

/// The places of the cases that are not among `places`, which are in order.
pub(super) fn rest(count: usize, places: &[usize]) -> Vec<usize> {
    (0..count).filter(|index| places.binary_search(index).is_err()).collect()
}

/// Compares the `cases` with each other, and stops if they are of two kinds of object that are not to be `pool`ed. It
/// gives the cases of the rarer hand. `oddness` is as for [`Screening::new`].
pub(super) fn one_kind<const D: usize>(
    cases: &dyn Cases<D>,
    correspondence: Correspondence,
    oddness: Option<&[f64]>,
    pool: bool,
    progress: &dyn Progress,
) -> Result<Vec<usize>> {
    let given = correspondence == Correspondence::Given;
    let Screening { other_hand, other_kind } = Screening::new(cases, given, oddness)?;
    if !other_kind.is_empty() {
        let others = some_of(ids(cases, rest(cases.count(), &other_kind)));
        let note = Finding::OtherKind { others: others.clone() }.about(ids(cases, other_kind));
        if !pool {
            let reason = message!(
                format!("the cases are of two kinds of object: {} against {others}. ", some_of(&note.cases)),
                "A mean of the two would be like neither. Give each kind a folder or a manifest of its own, and build a \
                 model of each. If they are groups of one object, such as distant species, use ",
                Setting::Pool
            );
            return Err(Error::Refused { note: note.into(), reason });
        }
        progress.note(&note);
    }
    Ok(other_hand)
}

/// Notes what `reflect` says of the cases of the `other_hand`, and tells whether they are to be reflected.
///
/// # Errors
/// If there are such cases, and it says nothing.
pub(super) fn must_reflect<const D: usize>(
    cases: &dyn Cases<D>,
    other_hand: &[usize],
    reflect: Option<Reflect>,
    progress: &dyn Progress,
) -> Result<bool> {
    if other_hand.is_empty() {
        return Ok(false);
    }
    let is_auto = reflect == Some(Reflect::Auto);
    let finding = if is_auto { Finding::Reflected } else { Finding::OtherHand };
    let note = finding.about(ids(cases, other_hand.iter().copied()));
    if reflect.is_none() {
        let (count, all) = (counted(other_hand.len(), "case is", "cases are"), cases.count());
        let reason = message!(
            format!("{count} mirrored, of {all}: {}. ", some_of(&note.cases)),
            "Left and right shapes together would pass for a difference in shape. Use ",
            Setting::Reflect.to("auto"),
            " to reflect these, or say which to reflect in a manifest's `mirror` column. If they are meant as they \
             are, use ",
            Setting::Reflect.to("none")
        );
        return Err(Error::Refused { note: note.into(), reason });
    }
    progress.note(&note);
    Ok(is_auto)
}

/// Makes sure that the cases of some data `sets`, all together, are of one kind and one hand, or are meant to be pooled.
/// Those of the rarer hand are reflected if the `options` say so. Cases that are cut off at different levels are first
/// trimmed to the region that they share.
///
/// # Errors
/// If they are of two kinds or two hands, and the options do not say what is meant.
#[inline(never)]
pub fn screen<const D: usize>(sets: &mut [&mut Dataset<D>], options: &BuildOptions) -> Result<()> {
    let BuildOptions { correspondence, ref read, progress, .. } = *options;
    share_region(sets, options)?;
    let (places, all) = (places(sets), together(sets));
    let other_hand = one_kind(&all, correspondence, None, read.pool, progress)?;
    if must_reflect(&all, &other_hand, read.reflect, progress)? {
        other_hand.into_iter().map(|at| places[at]).for_each(|(set, index)| sets[set].reflect(&[index]));
    } else if read.reflect == Some(Reflect::Auto) {
        progress.remark("No case was reflected: all are of one hand, or the shape is too symmetric to tell.");
    }
    Ok(())
}

/// For each case of some data sets, its set and its place there.
fn places<const D: usize>(sets: &[&mut Dataset<D>]) -> Vec<(usize, usize)> {
    sets.iter().enumerate().flat_map(|(set, cases)| std::iter::repeat(set).zip(0..cases.count())).collect()
}

/// The cases of some data sets, as one.
pub(super) fn together<'a, const D: usize>(sets: &'a [&mut Dataset<D>]) -> Together<'a, D> {
    Together(places(sets).into_iter().map(|(set, index)| (&*sets[set], index)).collect())
}

/// Cases of several data sets, each by its place in its own.
pub(super) struct Together<'a, const D: usize>(Vec<(&'a Dataset<D>, usize)>);

impl<const D: usize> Cases<D> for Together<'_, D> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn id(&self, index: usize) -> &str {
        self.0[index].0.id(self.0[index].1)
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        self.0[index].0.shape(self.0[index].1)
    }
}

//! The cases of a study, held to the same checks as those of a build.

use super::fidelity::check_fidelity;
use super::review::other_handles;
use super::screening::{ids, must_reflect, one_kind, rest};
use crate::dataset::{Dataset, ReadOptions, Reflect};
use crate::geometry::Alignment;
use crate::median::median;
use crate::stats::Cohort;
use crate::training::{Cases, Correspondence, Encoder, Model, Representation};
use crate::{Finding, Progress, Result};

/// The `cases` in a `model`'s terms. Those that are not of its hand are left reflected, if `read` says so.
///
/// # Errors
/// If a case cannot be encoded, they are of two kinds or not all of the model's hand, or it does not follow them.
pub(super) fn checked_cohort<const D: usize>(
    model: &Model<D>,
    cases: &mut Dataset<D>,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Cohort<D>> {
    let mut cohort = Cohort::new(model, cases, progress)?;
    let other_hand = other_hand(model, cases, &cohort, read, progress)?;
    if must_reflect(cases, &other_hand, read.reflect, progress)? {
        cases.reflect(&other_hand);
        cohort = Cohort::new(model, cases, progress)?;
    }
    check_fidelity(model, cases, &cohort.quality, false)?;
    let doubtful =
        Finding::DoubtfulCorrespondence.about(ids(cases, model.doubtful_correspondence(&cohort.quality)));
    let notes = [other_handles(model, cases, &cohort.quality), doubtful];
    notes.iter().filter(|note| !note.cases.is_empty()).for_each(|note| progress.note(note));
    if !model.encoder.turns() && model.encoder.alignment() != Alignment::None {
        progress.note(&Finding::PoseUncertain.about_all());
    }
    Ok(cohort)
}

/// The cases that are not of the model's hand. A set that has both shows them more surely than each does alone.
fn other_hand<const D: usize>(
    model: &Model<D>,
    cases: &Dataset<D>,
    cohort: &Cohort<D>,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Vec<usize>> {
    let correspondence = match &model.encoder {
        Encoder::Pdm(pdm) => pdm.correspondence,
        _ => Correspondence::Find,
    };
    let oddness = Vec::from_iter(cohort.quality.iter().map(|case| case.oddness));
    // As in a build, every case is looked at if some are to be reflected.
    let guide = (read.reflect != Some(Reflect::Auto)).then_some(&oddness[..]);
    let rarer = one_kind(cases, correspondence, guide, read.pool, progress)?;
    if rarer.is_empty() {
        return Ok(cohort.other_hand.clone());
    }
    let commoner = rest(cases.count(), &rarer);
    let typical = |places: &[usize]| median(places.iter().map(|&index| oddness[index]));
    // A model that was built from both hands as they are has none of its own.
    let is_commoner = read.reflect != Some(Reflect::None) && typical(&commoner) > typical(&rarer);
    Ok(if is_commoner { commoner } else { rarer })
}

//! What a job does about cases whose scans end at different levels: it trims them to the region that they share.

use super::screening::together;
use super::{AppearanceKind, BuildOptions};
use crate::dataset::Dataset;
use crate::training::{Cases, Correspondence, Region};
use crate::words::rounded;
use crate::{Error, Finding, Result, Setting, message};

/// Trims the cases of some data `sets` to the region that all of them cover, if most were cut across at different
/// levels. Masks that a segmenter is to learn from stay closed.
///
/// # Errors
/// If they share no region, are masks that are cut at opposite ends, or a template reaches beyond it.
pub(super) fn share_region<const D: usize>(
    sets: &mut [&mut Dataset<D>],
    options: &BuildOptions,
) -> Result<()> {
    let (all, progress) = (together(sets), options.progress);
    let are_cut_off =
        sets.iter().flat_map(|set| set.notes()).any(|note| note.finding == Finding::MostlyCutOff);
    let segments = sets[0].has_images() && options.appearance != Some(AppearanceKind::None);
    let has_masks = (0..sets[0].count()).any(|index| !sets[0].findings(index).labels.is_empty());
    // A mask ends in a flat face wherever it was drawn up to a slice, which is no sign of a cut.
    let may_be_cut = D == 3 && options.correspondence != Correspondence::Given && (are_cut_off || !has_masks);
    let opposite =
        sets.iter().flat_map(|set| set.notes()).find(|note| note.finding == Finding::CutAtOppositeEnds);
    if let Some(note) = opposite.filter(|_| may_be_cut && !segments) {
        let reason = message!(
            note.message(),
            " So no case shows the region that all share. Crop every mask at both ends, or mark those that are cut at \
             one of the two `partial`."
        );
        return Err(Error::Refused { note: note.clone().into(), reason });
    }
    let shared = if may_be_cut && !segments { Region::shared(&all, are_cut_off, progress)? } else { None };
    let Some((mut region, shortest)) = shared else {
        if are_cut_off {
            progress.remark("The cuts are modelled as part of the shapes.");
        }
        return Ok(());
    };
    let mut limit = all.id(shortest).to_owned();
    if let Some(template) = sets[0].template() {
        (region, limit) = (Region::of(template), "the template".into());
        if !region.has_ends() {
            return Err(Error::Invalid(message!(
                "the cases are cut off at different levels, so ",
                Setting::Template,
                " must be cut too: open, at a plane that all of them reach"
            )));
        }
    }
    let kept = sets.iter_mut().map(|set| set.trim(&region, progress)).collect::<Result<Vec<_>>>()?;
    let percent = rounded(100.0 * kept[0]);
    progress.note(&Finding::Remark(message!(
        "The cases are cut off at different levels, so only the region that they share is modelled, and sizes are its \
         area. It ends where {limit} does, and holds {percent}% of a median case."
    )).about_all());
    Ok(())
}

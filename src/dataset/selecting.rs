//! Reading shapes by a model's [`Selection`](crate::training::Selection), which gives way where a file leaves nothing to pick.

use super::Entry;
use super::mask::{lacks, mask_of};
use crate::io::{Content, Raster};
use crate::{Error, Result, Setting, message};

/// The case with the model's labels as its own, if its `content` is a mask that has others too.
///
/// # Errors
/// If it is a mask of several labels, and none is the model's; or an image that is no mask.
pub(super) fn selecting(entry: &Entry, content: &Content) -> Result<Entry> {
    let needs_labels = match content {
        Content::Image(mask) if !entry.usual.labels.is_empty() => match mask.dimension() {
            2 => needs::<2>(mask, &entry.usual.labels),
            _ => needs::<3>(mask, &entry.usual.labels),
        },
        _ => Ok(false),
    };
    let labels = match needs_labels.map_err(|error| entry.context(error))? {
        true => &entry.usual.labels,
        false => &entry.labels,
    };
    Ok(Entry { labels: labels.clone(), ..entry.clone() })
}

/// Whether `mask` holds more than the object of these `labels`. One of a single label is the object.
fn needs<const D: usize>(mask: &Raster, labels: &[i64]) -> Result<bool> {
    // This refuses a scan, in which some voxels would have the model's labels by chance.
    let all = mask_of::<D>(mask, &[])?;
    if labels.contains(&0) {
        // The object was dark, but a segmentation's is light. The ground is what reaches the corners.
        let count = mask.grid::<D>().count();
        let is_light_ground = all.runs.iter().any(|run| run.start == 0 || run.start + run.length == count);
        Ok(is_light_ground || all.labels.len() > 1)
    } else if all.labels.len() == 1 {
        Ok(false)
    } else if all.labels.iter().any(|label| labels.contains(label)) {
        Ok(all.labels.iter().any(|label| !labels.contains(label)))
    } else {
        let lack = lacks(mask, labels, all.labels.into_iter().collect());
        Err(Error::Invalid(message!(
            "{lack}; the model was built with the label that it lacks, so pick with ",
            Setting::Labels
        )))
    }
}

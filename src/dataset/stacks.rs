//! Whether the numbered pictures in a folder are the slices of one volume, or each a case.

use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::folder::{contents, is_mask};
use crate::io::formats::{stack, stem};
use crate::parameters::parameters;

parameters! {
    struct StackParameters {
        /// So many pictures are looked at, each with the next.
        samples: usize = 9,
        /// Fewer pictures than this show no trend.
        fewest: usize = 5,
        /// From one slice to the next, at most this share changes of what does over half the stack. Between cases,
        /// the share is about one.
        continuity: f64 = 0.7,
        /// So many pictures that follow on from each other are slices, whatever they show.
        many: usize = 100,
        /// A mask has at most so many values.
        mask_values: usize = 16,
    }
}

/// A word of a slice's name may say what it is. SkyScan's reconstructions end in `_rec`.
const SLICE_WORDS: [&str; 2] = ["slice", "rec"];

/// Whether a folder holds numbered pictures in 2D, which can be read as a volume.
pub(super) fn may_be_stack(folder: &Path) -> bool {
    stack::slices(folder).is_some_and(|slices| stack::slice(&slices[0].1).is_ok())
}

/// Whether they also look like one: they are of one size, and each is much like the next. So are the masks of a
/// series of cases that grow, or of a heart's beat, so masks must also rise to one largest and fall again, or be many,
/// or be called slices.
pub(crate) fn is_stack(folder: &Path) -> bool {
    stack::slices(folder).and_then(|slices| follow_on(&slices)).unwrap_or(false)
}

fn follow_on(slices: &[(u64, PathBuf)]) -> Option<bool> {
    let StackParameters { samples, fewest, continuity, many, mask_values } = Default::default();
    let (count, samples) = (slices.len(), samples.min(slices.len()));
    let first = stack::slice(&slices[0].1).ok()?.canvas.grid.size;
    let read = |at: usize| {
        let slice = stack::slice(&slices[at].1).ok().filter(|slice| slice.canvas.grid.size == first)?;
        slice.image::<2>().ok().map(|image| image.values)
    };
    let change = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from((a - b).abs())).sum::<f64>();
    let (mut near, mut far, mut areas, mut values) = (0.0, 0.0, Vec::new(), Vec::new());
    for at in (0..samples).map(|k| k * (count - 1) / (samples - 1)) {
        let own = read(at)?;
        near += change(&own, &read(if at + 1 < count { at + 1 } else { at - 1 })?);
        far += change(&own, &read((at + count / 2) % count)?);
        areas.push(own.iter().filter(|&&value| value != own[0]).count());
        for value in own.chunk_by(f32::eq).map(|run| run[0]) {
            if values.len() <= mask_values && !values.contains(&value) {
                values.push(value);
            }
        }
    }
    let name = stem(&slices[0].1).to_lowercase();
    let is_said = name.split(|c: char| !c.is_alphabetic()).any(|word| SLICE_WORDS.contains(&word));
    let peak = (0..samples).max_by_key(|&at| areas[at])?;
    let tapers = areas[..=peak].is_sorted()
        && areas[peak..].iter().rev().is_sorted()
        && areas[0].max(areas[samples - 1]) < areas[peak];
    // No case is blank.
    let has_blank_ends = areas[0] + areas[samples - 1] == 0 && areas[peak] > 0;
    let is_continuous = count >= fewest && near <= continuity * far;
    Some(
        has_blank_ends
            || (is_said && (is_continuous || tapers))
            || (is_continuous && (tapers || count >= many || values.len() > mask_values)),
    )
}

/// The cases in `folders`, and the folders that hold none, if most of those are stacks, or each holds a stack of masks
/// and perhaps one of images.
pub(super) fn cases(folders: &[PathBuf]) -> Option<(Vec<Draft>, Vec<PathBuf>)> {
    /// So many folders decide for all.
    const VOTERS: usize = 5;
    let draft = |case: &PathBuf| {
        if stack::slices(case).is_some() {
            return Some(Draft::of(case));
        }
        let (files, mut below) = contents(case).ok()?;
        below.retain(|folder| files.is_empty() && stack::slices(folder).is_some());
        let (masks, images): (Vec<_>, Vec<_>) = below.into_iter().partition(|folder| is_mask(folder));
        let [mask] = &masks[..] else { return None };
        let image = images.first().filter(|_| images.len() == 1).map(Into::into);
        Some(Draft { image, columns: [("id".to_owned(), stem(case))].into(), ..Draft::of(mask) })
    };
    let found = Vec::from_iter(folders.iter().map(draft));
    let voters = Vec::from_iter(found.iter().flatten().take(VOTERS));
    let are_stacks = 2 * found.iter().flatten().count() > folders.len()
        && 2 * voters.iter().filter(|draft| is_stack(&draft.shape.path)).count() > voters.len();
    let empty =
        folders.iter().zip(&found).filter(|(_, draft)| draft.is_none()).map(|(folder, _)| folder.clone());
    let empty = empty.collect();
    are_stacks.then(|| (found.into_iter().flatten().collect(), empty))
}

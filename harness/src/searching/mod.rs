//! Compares how well the models segment images.

mod attempt;
mod overlay;
mod parts;
mod scores;
mod starts;

use rayon::prelude::*;
use shapefit::{Error, Progress, Result, in_steps};

pub(crate) use attempt::Attempt;
pub(crate) use overlay::{Overlay, overlays};
pub(crate) use scores::Row;
pub use scores::{PartScore, SegmentationScore, SegmentationSummary};
pub use starts::Starts;
pub(crate) use starts::centre_of_mass;

use self::attempt::Truth;
use crate::contender::Searcher;
use crate::design::{Fold, Probe};

/// Searches a fold's unseen images with each model, given with its place in the comparison. The first
/// model's starts are measured too, as the baseline.
pub(crate) fn search_fold<'a, const D: usize>(
    searchers: &[(usize, Box<dyn Searcher<D> + '_>)],
    fold: &'a Fold<'a, D>,
    starts: Starts,
    progress: &dyn Progress,
) -> Result<Vec<Attempt<'a, D>>> {
    let search = |probe: &'a Probe<'a, D>| -> Result<_> {
        let (channels, shape) = (probe.source.channels(probe.index)?, probe.source.drawn_shape(probe.index)?);
        let image = &channels[0];
        let (truth, mut attempts) = (Truth::new(probe, fold.number, &shape, image), Vec::new());
        for (k, (model, searcher)) in searchers.iter().enumerate() {
            let usual = searcher.start(image);
            for (number, shift) in (1..).zip(starts.shifts(&usual, &shape, &image.grid)) {
                let start = usual.with_points(usual.points.iter().map(|point| point + shift).collect());
                attempts.extend((k == 0).then(|| truth.unsearched(number, &start)));
                let shift = (starts != Starts::Found).then_some(shift);
                attempts.push(
                    truth.searched(*model, number, &start, || searcher.segment_channels(&channels, shift)),
                );
            }
        }
        Ok(attempts)
    };
    let unseen: Vec<_> = fold.unseen().collect();
    Ok(Error::gather(in_steps(unseen.into_par_iter(), progress, search)?)?.into_iter().flatten().collect())
}

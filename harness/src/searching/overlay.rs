use shapefit::Result;
use shapefit::io::preview_png;

use super::Attempt;
use crate::plot::colour;

/// No model has it, and it shows on dark and on bright tissue.
const TRUTH: [u8; 3] = [255, 40, 40];

/// A picture of a search's result and the truth, on the image.
pub(crate) struct Overlay {
    /// The model's place in the comparison.
    pub model: usize,
    pub caption: String,
    pub png: Vec<u8>,
}

/// The best, the median and the worst search of each of the `models`.
pub(crate) fn overlays<const D: usize>(attempts: &[Attempt<D>], models: usize) -> Result<Vec<Overlay>> {
    let mut overlays = Vec::new();
    for model in 0..models {
        let mut ranked: Vec<_> = attempts.iter().filter(|attempt| attempt.model == Some(model)).collect();
        ranked.sort_by(|a, b| b.dice.total_cmp(&a.dice));
        let picks =
            [("best", ranked.first()), ("median", ranked.get(ranked.len() / 2)), ("worst", ranked.last())];
        for (rank, attempt) in picks {
            let Some(Attempt { probe, boundary, dice, .. }) = attempt else { continue };
            let (image, truth) = (probe.source.image(probe.index)?, probe.source.shape(probe.index)?);
            let found = boundary.iter().map(|boundary| (boundary, colour(model)));
            let png = preview_png(&image, &[(&*truth, TRUTH)].into_iter().chain(found).collect::<Vec<_>>());
            let result = if boundary.is_some() { format!("Dice {dice:.3}") } else { "failed".into() };
            overlays.push(Overlay { model, caption: format!("{rank}: {}, {result}", probe.id()), png });
        }
    }
    Ok(overlays)
}

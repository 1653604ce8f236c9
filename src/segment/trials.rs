//! Searches of cases whose true shapes are known, which a segmenter is calibrated on.

use super::evidence::Signs;
use super::networks::{Networks, PartEvidence};
use crate::appearance::{random_rotation, uniform};
use crate::geometry::{Boundary, Bvh, Filter, Hint, Moments};
use crate::image::{Image, dice, rasterise, rasterise_part};
use crate::median::median;
use crate::model::State;
use crate::network::Random;
use crate::parameters::parameters;
use crate::search::SearchOptions;
use crate::training::{Model, Representation};

parameters! {
    struct TrialParameters {
        /// The searches from displaced starts for each case.
        displaced_starts: usize = 2,
        /// The range of such a start's distance from the truth, in radii.
        start_distances: [f64; 2] = [0.7, 1.6],
        /// A search with a lower Dice has lost its object.
        failed_below: f64 = 0.5,
        /// An object is painted out as far as this beyond its boundary, in radii.
        paint_margin: f64 = 0.15,
    }
}

/// A case whose true shape is known.
pub(super) struct Trial<'a, const D: usize, R> {
    pub networks: &'a Networks<D>,
    pub model: &'a Model<D, R>,
    pub image: &'a Image<f32, D>,
    pub shape: &'a Boundary<D>,
    /// The mean shape in the true pose.
    pub start: State<D>,
}

/// How a case came out that the networks had not seen.
pub(super) struct HeldOut {
    pub signs: Signs,
    /// For each part that it has and that was found, the true Dice and the evidence.
    pub parts: Vec<Option<(f64, PartEvidence)>>,
    /// Each vertex's distance from the truth over its expected error.
    pub ratios: Vec<f64>,
}

impl<const D: usize, R: Representation<D>> Trial<'_, D, R> {
    /// The whole search from the true pose, unless it gives no result.
    pub fn held_out(&self, channels: &[Image<f32, D>]) -> Option<HeldOut> {
        let found = self
            .networks
            .segment(self.model, self.image, channels, self.start.clone(), SearchOptions::default())
            .ok()?;
        let (labels, own_labels, surface) =
            (found.boundary.part_labels(), self.shape.part_labels(), Bvh::new(self.shape.clone()));
        let is_there = |label: Option<i64>| label.is_none_or(|label| own_labels.contains(&label));
        let part = |(at, evidence): (usize, PartEvidence)| {
            let label = labels.get(at).copied();
            let dice = dice(
                &rasterise_part(self.shape, label, &self.image.grid),
                &found.mask.map(|&own| u8::from(usize::from(own) == at + 1)),
            );
            (is_there(label) && !evidence.is_missing && dice.is_finite()).then_some((dice, evidence))
        };
        let ratio = |(v, point): (usize, &_)| {
            let label = found.boundary.label(v);
            let nearest = is_there(label)
                .then(|| surface.nearest_where(point, &Filter::part(label), Hint::default()))?;
            Some((nearest.point - point).norm() / found.errors[v]).filter(|ratio| ratio.is_finite())
        };
        let ratios = found.boundary.points.iter().enumerate().filter_map(ratio).collect();
        let parts = found.parts.iter().cloned().enumerate().map(part).collect();
        found.signs.iter().all(|sign| sign.is_finite()).then_some(HeldOut {
            signs: found.signs,
            parts,
            ratios,
        })
    }

    /// The signs of searches that lose the object: from displaced starts, and on the best lookalike once the object has
    /// been painted out.
    pub fn failures(&self, rng: &mut Random) -> Vec<Signs> {
        let (Self { networks, model, image, shape, .. }, p) = (self, TrialParameters::default());
        let (radius, truth) = (Moments::of(shape).radius, rasterise(shape, &image.grid));
        let outline = |image, start| networks.outline(model, image, start, SearchOptions::default()).ok();
        let displaced = |_| {
            let mut start = self.start.clone();
            start.pose.shift +=
                random_rotation::<D>(rng).column(0) * radius * uniform(p.start_distances, rng);
            outline(*image, start)
                .filter(|found| dice(&truth, &rasterise(&found.boundary, &image.grid)) < p.failed_below)
        };
        let mut failed = Vec::from_iter((0..p.displaced_starts).filter_map(displaced));

        let distances = crate::image::distance_transform(&truth).values;
        let margin = (p.paint_margin * radius).max(image.grid.spacing().max()) as f32;
        let around =
            image.values.iter().zip(&distances).filter(|(_, own)| margin < **own && **own <= 2.0 * margin);
        let around = Vec::from_iter(around.map(|(&value, _)| f64::from(value)));
        let paint = if around.is_empty() { 0.0 } else { median(around.into_iter()) as f32 };
        let values =
            image.values.iter().zip(distances).map(|(&value, own)| if own <= margin { paint } else { value });
        let painted = Image { grid: image.grid, values: values.collect() };
        let lookalike =
            networks.find(model, &painted, &|_| 0.0).and_then(|found| outline(&painted, found.start));
        failed.extend(lookalike);
        failed
            .into_iter()
            .map(|found| found.signs)
            .filter(|signs| signs.iter().all(|sign| sign.is_finite()))
            .collect()
    }
}

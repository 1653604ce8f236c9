//! One search, measured against the truth.

use std::time::Instant;

use shapefit::Result;
use shapefit::geometry::{Boundary, Bvh, Distances, Hint, Vector, distances};
use shapefit::image::{Image, dice, rasterise_parts};
use shapefit::segment::{Segmentation, Status};

use super::parts::dice_by_label;
use crate::bootstrap::mean;
use crate::design::Probe;

/// Each iteration is measured at about this many points, since exact distances cost more than the search.
const TRACED_POINTS: usize = 100;

/// What one model made of one image, from one start.
pub(crate) struct Attempt<'a, const D: usize> {
    pub probe: &'a Probe<'a, D>,
    pub fold: usize,
    /// The model's place in the comparison, or none for the baseline.
    pub model: Option<usize>,
    /// The start's number, from one.
    pub start: usize,
    pub status: Status,
    /// With parts, the mean of theirs.
    pub dice: f64,
    /// The Dice of each label that the result or the truth has.
    pub parts: Vec<(i64, f64)>,
    pub errors: Distances,
    /// The mask's size less that of the true mask, as a share of the latter.
    pub size_error: f64,
    pub seconds: f64,
    /// The mean distance to the truth at the start, and after each iteration.
    pub trace: Vec<f64>,
    /// The result, unless the search failed.
    pub boundary: Option<Boundary<D>>,
}

/// An unseen case, prepared for measuring against.
pub(super) struct Truth<'a, 'b, const D: usize> {
    probe: &'a Probe<'a, D>,
    fold: usize,
    shape: &'b Boundary<D>,
    surface: Bvh<D>,
    mask: Image<u8, D>,
}

impl<'a, 'b, const D: usize> Truth<'a, 'b, D> {
    pub fn new(probe: &'a Probe<'a, D>, fold: usize, shape: &'b Boundary<D>, image: &Image<f32, D>) -> Self {
        Self {
            probe,
            fold,
            shape,
            surface: Bvh::new(shape.clone()),
            mask: rasterise_parts(shape, &image.grid),
        }
    }

    /// The start itself, taken as the result.
    pub fn unsearched(&self, number: usize, start: &Boundary<D>) -> Attempt<'a, D> {
        let mask = rasterise_parts(start, &self.mask.grid);
        self.measured(start.clone(), &mask, &start.part_labels(), self.failure(number, start))
    }

    pub fn searched(
        &self,
        model: usize,
        number: usize,
        start: &Boundary<D>,
        search: impl FnOnce() -> Result<Segmentation<D>>,
    ) -> Attempt<'a, D> {
        let clock = Instant::now();
        let (found, seconds) = (search(), clock.elapsed().as_secs_f64());
        let mut attempt = Attempt { model: Some(model), seconds, ..self.failure(number, start) };
        let found = found.ok().filter(|found| !found.boundary.points.is_empty());
        let Some(Segmentation { boundary, mask, status, trace, .. }) = found else {
            attempt.trace.push(attempt.errors.mean_distance);
            return attempt;
        };
        let refined = trace.last().is_some_and(|step| step.shape != boundary).then_some(&boundary);
        attempt
            .trace
            .extend(trace.iter().map(|step| &step.shape).chain(refined).map(|shape| self.distance(shape)));
        Attempt { status, ..self.measured(boundary, &mask, &start.part_labels(), attempt) }
    }

    /// The scores of no result at all. They are the worst there are, so that failing never improves a mean.
    fn failure(&self, number: usize, start: &Boundary<D>) -> Attempt<'a, D> {
        let grid = &self.mask.grid;
        let diagonal = (grid.to_world.linear * Vector::from(grid.size.map(|length| length as f64))).norm();
        Attempt {
            probe: self.probe,
            fold: self.fold,
            model: None,
            start: number,
            status: Status::Failed,
            dice: 0.0,
            parts: self.shape.part_labels().into_iter().map(|label| (label, 0.0)).collect(),
            errors: Distances { hausdorff: diagonal, hd95: diagonal, mean_distance: diagonal },
            size_error: -1.0,
            seconds: 0.0,
            trace: vec![self.distance(start)],
            boundary: None,
        }
    }

    /// The values 1, 2... of `mask` stand for the model's `labels`.
    fn measured(
        &self,
        boundary: Boundary<D>,
        mask: &Image<u8, D>,
        labels: &[i64],
        attempt: Attempt<'a, D>,
    ) -> Attempt<'a, D> {
        let true_labels = self.shape.part_labels();
        let parts = match true_labels.is_empty() {
            true => Vec::new(),
            false => dice_by_label([(&self.mask, &true_labels), (mask, labels)]),
        };
        let dice =
            if parts.is_empty() { dice(&self.mask, mask) } else { mean(parts.iter().map(|part| part.1)) };
        let voxels = |mask: &Image<u8, D>| mask.values.iter().filter(|&&label| label != 0).count() as f64;
        Attempt {
            status: Status::Ok,
            // Two empty masks give NaN, which this makes zero.
            dice: dice.max(0.0),
            parts,
            errors: distances(self.shape, &boundary),
            size_error: voxels(mask) / voxels(&self.mask).max(1.0) - 1.0,
            boundary: Some(boundary),
            ..attempt
        }
    }

    fn distance(&self, shape: &Boundary<D>) -> f64 {
        let points = shape.points.iter().step_by(shape.points.len().div_ceil(TRACED_POINTS).max(1));
        mean(points.map(|point| (self.surface.nearest(point, Hint::default()).point - point).norm()))
    }
}

//! Segmenting with the learned appearance: the search, its refinement, and the voxels.

use super::contacts::Contacts;
use super::detector::Detector;
use super::evidence::{FailureWeights, Signs, coarse_signs, signs};
use super::outcome::Extent;
use super::refinement::{RefinementParameters, refine, signal_share};
use super::row::Row;
use super::untangle::untangle;
use super::voxels::Classifier;
use super::{OUTSIDE, mask_of};
use crate::align::{Parts, area_fractions};
use crate::appearance::{COARSE, FINE, Learned, Prediction};
use crate::geometry::{Alignment, Boundary, Moments, Pose};
use crate::image::Image;
use crate::model::State;
use crate::search::{Search, SearchOptions, Step, missed_share};
use crate::training::{Model, Representation};
use crate::{Error, Result};

/// Where the modes miss more than this share of the parts' movements, the voxels are decided twice.
const SECOND_PASS_ABOVE: f64 = 0.8;
/// One of several parts is missing if it keeps less than this share of the voxels that the shape gave it.
const LEAST_KEPT: f64 = 0.25;

#[derive(Clone)]
pub(crate) struct Networks<const D: usize> {
    pub learned: Learned<D>,
    pub detector: Detector<D>,
    pub last_step: LastStep<D>,
    pub weights: FailureWeights,
    pub row: Option<Row>,
    pub(super) moments: Moments<D>,
    parts: Parts,
}

/// How a refined shape becomes a mask.
#[derive(Clone)]
pub(crate) enum LastStep<const D: usize> {
    Voxels(Classifier<D>),
    /// A model file of version 1 has no classifier. Its shape is moved outwards by so many fine steps, and its parts are
    /// made to meet.
    Dilation(f64, Contacts),
}

/// A shape that the search has found and refined.
#[derive(Clone)]
pub(super) struct Outline<const D: usize> {
    pub boundary: Boundary<D>,
    pub trace: Vec<Step<D>>,
    /// The distance from the true boundary that the fine network expects at each vertex.
    pub errors: Vec<f64>,
    /// The fine network's, before refinement.
    predictions: Vec<Prediction<D>>,
    pub signs: Signs,
}

/// A result, and what its quality is predicted from. The first fields are as in an [`Outline`].
pub(super) struct Found<const D: usize> {
    pub boundary: Boundary<D>,
    pub trace: Vec<Step<D>>,
    pub errors: Vec<f64>,
    pub signs: Signs,
    pub mask: Image<u8, D>,
    pub parts: Vec<PartEvidence>,
    /// That of all parts together, where no classifier tells them apart.
    pub whole: Option<PartEvidence>,
    /// False if the mask is that of a boundary that folds or cuts itself.
    pub is_sound: bool,
}

#[derive(Clone, Debug)]
pub(super) struct PartEvidence {
    /// The loss of Dice that the last network expects.
    pub loss: f64,
    /// The loss of Dice between its voxels and the shape.
    pub departure: f64,
    /// That of the shape.
    pub extent: Extent,
    /// The size of its voxels, with the shape's share outside the image.
    size: f64,
    /// The logarithm of that size, and then the mean and the deviation of each channel inside. There are none unless it
    /// lies wholly in the image.
    pub measures: Vec<f64>,
    pub is_missing: bool,
}

impl PartEvidence {
    /// Its size, if that was measured.
    pub fn size(&self) -> Option<f64> {
        self.extent.is_measured().then_some(self.size)
    }
}

/// The Dice that these `errors` would cost a shape of this `thickness`, over some of its `vertices` with their `areas`.
fn expected_loss(
    vertices: impl Iterator<Item = usize> + Clone,
    errors: &[f64],
    areas: &[f64],
    thickness: f64,
) -> f64 {
    vertices.clone().map(|v| errors[v] * areas[v]).sum::<f64>()
        / (thickness * vertices.map(|v| areas[v]).sum::<f64>())
}

/// The pose of the model that a detector's window stands for.
pub(super) fn pose_of<const D: usize, R: Representation<D>>(
    model: &Model<D, R>,
    moments: &Moments<D>,
    window: &Pose<D>,
) -> Pose<D> {
    let turn = if model.encoder.turns() { window.rotation() } else { Pose::identity().linear };
    let linear = match model.encoder.alignment() {
        Alignment::None => Pose::identity().linear,
        Alignment::Rigid => turn,
        Alignment::Similarity | Alignment::Affine => turn * window.scale() / moments.radius,
    };
    Pose::through(linear, &moments.centre, &window.shift)
}

impl<const D: usize> Networks<D> {
    pub fn new(
        learned: Learned<D>,
        detector: Detector<D>,
        last_step: LastStep<D>,
        weights: FailureWeights,
        row: Option<Row>,
    ) -> Self {
        Self {
            moments: Moments::of(&learned.mean),
            parts: Parts::of(&learned.mean),
            learned,
            detector,
            last_step,
            weights,
            row,
        }
    }

    /// The detector's window that holds the shape of a step.
    pub(super) fn window(&self, Step { shape, state, .. }: &Step<D>) -> Pose<D> {
        let radius = self.moments.radius * self.learned.scale_of(shape);
        Pose { linear: state.pose.rotation() * radius, shift: Moments::of(shape).centre }
    }

    /// The signs of failure that the coarse network and the detector see in a step, on each vertex that `counts`.
    pub(super) fn coarse_signs(
        &self,
        image: &Image<f32, D>,
        step: &Step<D>,
        counts: &dyn Fn(usize) -> bool,
    ) -> [f64; 4] {
        let (shape, window) = (&step.shape, self.window(step));
        let radius = self.moments.radius * self.learned.scale_of(shape);
        let mut predictions = self.learned.predictor(COARSE, image).read(shape);
        predictions.retain(|own| counts(own.vertex));
        coarse_signs(&predictions, self.detector.score(image, &window), radius)
    }

    /// Searches from `start`, and refines the result.
    #[inline(never)]
    pub(super) fn outline<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Outline<D>> {
        let search = Search::new(model, &self.learned, image, start, options)?;
        let frees_parts = matches!(self.last_step, LastStep::Voxels(_));
        let trace = Vec::from_iter(if frees_parts { search.with_free_parts() } else { search });
        let last = trace.last().expect("there are two levels");
        let (mut boundary, predictor, neighbours) =
            (last.shape.clone(), self.learned.predictor(FINE, image), &self.learned.neighbours);
        let (signal_share, gains) = (
            signal_share(&model.shape, self.learned.levels[FINE].step),
            RefinementParameters::default().gains,
        );
        // With few cases for many parts, the mean's detail is truer than what the fine network sees at one vertex.
        let gains =
            gains.map(|gain| if frees_parts { gain * (1.0 - missed_share(&model.shape)) } else { gain });
        let first = predictor.read(&boundary);
        refine(&mut boundary, neighbours, &first, signal_share, gains[0]);
        let second = predictor.read(&boundary);
        let errors = refine(&mut boundary, neighbours, &second, signal_share, gains[1]);
        let mut outline = Outline { boundary, trace, errors, predictions: first, signs: Signs::default() };
        outline.signs = self.signs(image, &outline, &|_| true);
        Ok(outline)
    }

    /// The signs of failure in an `outline`, on each vertex that `counts`.
    fn signs(&self, image: &Image<f32, D>, outline: &Outline<D>, counts: &dyn Fn(usize) -> bool) -> Signs {
        let (Outline { boundary, errors, .. }, last) = (outline, &outline.trace[outline.trace.len() - 1]);
        let thickness = self.learned.mean.thickness() * self.learned.scale_of(boundary);
        let vertices = (0..errors.len()).filter(|&vertex| counts(vertex));
        let loss = expected_loss(vertices, errors, &area_fractions(boundary), thickness);
        let fine = Vec::from_iter(outline.predictions.iter().filter(|own| counts(own.vertex)).copied());
        signs(self.coarse_signs(image, last, counts), &fine, &last.state, [loss, thickness])
    }

    /// The same, and then the last step. `image` is the grey mix of the `channels`.
    #[inline(never)]
    pub(super) fn segment<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        channels: &[Image<f32, D>],
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Found<D>> {
        let outline = self.outline(model, image, start, options)?;
        match &self.last_step {
            LastStep::Voxels(classifier) => {
                let mut start = outline.clone();
                if missed_share(&model.shape) > SECOND_PASS_ABOVE {
                    self.bend(classifier, channels, &mut start.boundary);
                }
                let mut found = self.classified(classifier, start, channels)?;
                // The place of a part that may be absent is no sign that the search has failed.
                let is_missing = Vec::from_iter(found.parts.iter().map(|own| own.is_missing));
                if model.selection.allows_absent && is_missing.contains(&true) && is_missing.contains(&false)
                {
                    found.signs =
                        self.signs(image, &outline, &|vertex| !is_missing[self.parts.of_vertex[vertex]]);
                }
                Ok(found)
            }
            LastStep::Dilation(steps, contacts) => self.dilated(*steps, contacts, outline, image),
        }
    }

    /// Decides the voxels around `boundary`, and moves it smoothly onto them.
    fn bend(&self, classifier: &Classifier<D>, channels: &[Image<f32, D>], boundary: &mut Boundary<D>) {
        if let Some((decisions, _)) = classifier.classify(&self.learned.mean, channels, boundary) {
            decisions.bend(boundary, &self.parts, &self.learned.neighbours);
        }
    }

    fn classified(
        &self,
        classifier: &Classifier<D>,
        outline: Outline<D>,
        channels: &[Image<f32, D>],
    ) -> Result<Found<D>> {
        let (Outline { mut boundary, trace, errors, signs, .. }, grid) = (outline, &channels[0].grid);
        let Learned { mean, neighbours, .. } = &self.learned;
        let (mut decisions, intensities) =
            classifier.classify(mean, channels, &boundary).ok_or_else(|| Error::invalid(OUTSIDE))?;
        let (counts, shapes) = (decisions.counts(self.parts.count()), boundary.parts());
        let missing =
            Vec::from_iter(counts.iter().map(|own| counts.len() > 1 && own.own < LEAST_KEPT * own.prior));
        decisions.erase(&missing);
        let (mask, mut voxels) = (decisions.mask(grid), [0usize; 256]);
        for run in mask.values.chunk_by(u8::eq) {
            voxels[usize::from(run[0])] += run.len();
        }
        let part = |(at, intensities): (usize, Vec<f64>)| {
            let (own, extent) = (counts[at], Extent::of(&shapes[at], grid));
            let size = voxels[at + 1] as f64 * grid.to_world.determinant().abs()
                + (1.0 - extent.inside) * extent.size;
            PartEvidence {
                loss: own.errors / (2.0 * own.own).max(1.0),
                departure: 1.0 - 2.0 * own.shared / (own.own + own.prior).max(1.0),
                extent,
                size,
                measures: [size.ln()].into_iter().chain(intensities).filter(|_| extent.is_whole()).collect(),
                is_missing: voxels[at + 1] == 0
                    && (own.prior > 0.0 || counts.len() == 1)
                    && extent.is_measured(),
            }
        };
        let parts = Vec::from_iter(intensities.into_iter().enumerate().map(part));
        if parts.iter().all(|own| own.extent.inside == 0.0) {
            return Err(Error::invalid(OUTSIDE));
        }
        decisions.attract(&mut boundary, &self.parts, neighbours);
        untangle(&mut boundary, mean, neighbours);
        Ok(Found { boundary, trace, errors, signs, mask, parts, whole: None, is_sound: true })
    }

    fn dilated(
        &self,
        steps: f64,
        contacts: &Contacts,
        outline: Outline<D>,
        image: &Image<f32, D>,
    ) -> Result<Found<D>> {
        let (Outline { mut boundary, trace, errors, signs, .. }, Learned { mean, neighbours, levels }) =
            (outline, &self.learned);
        let (scale, normals) = (self.learned.scale_of(&boundary), neighbours.normals(&boundary));
        boundary
            .points
            .iter_mut()
            .zip(normals)
            .for_each(|(point, normal)| *point += normal * (steps * levels[FINE].step * scale));
        contacts.close(&mut boundary);
        let (is_sound, areas) = (untangle(&mut boundary, mean, neighbours), area_fractions(&boundary));
        let evidence = |shape: &Boundary<D>, vertices: &[usize], mean: &Boundary<D>| {
            let (loss, extent) = (
                expected_loss(vertices.iter().copied(), &errors, &areas, scale * mean.thickness()),
                Extent::of(shape, &image.grid),
            );
            PartEvidence {
                loss,
                departure: 0.0,
                extent,
                size: extent.size,
                measures: Vec::new(),
                is_missing: false,
            }
        };
        let (shapes, means) = (boundary.parts(), mean.parts());
        let parts =
            (0..shapes.len()).map(|at| evidence(&shapes[at], &self.parts.vertices[at], &means[at])).collect();
        let whole = Some(evidence(&boundary, &Vec::from_iter(0..errors.len()), mean));
        Ok(Found { mask: mask_of(&boundary, image)?, boundary, trace, errors, signs, parts, whole, is_sound })
    }
}

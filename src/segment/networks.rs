//! Segmenting with the learned appearance: detection, search and refinement.

use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::contacts::Contacts;
use super::detector::{Candidate, Detector, alike};
use super::evidence::{Evidence, FailureWeights, coarse_signs};
use super::refinement::{RefinementParameters, refine, signal_share};
use super::untangle::untangle;
use super::{mask_of, modes};
use crate::Result;
use crate::align::area_fractions;
use crate::appearance::{COARSE, FINE, Learned};
use crate::geometry::{Alignment, Boundary, Moments, Pose};
use crate::image::Image;
use crate::model::State;
use crate::parameters::parameters;
use crate::search::{Search, SearchOptions, Step};
use crate::training::{Model, Representation};

parameters! {
    /// How the detector's candidates are narrowed down to one start.
    struct StartParameters<const D: usize> {
        /// Candidates whose logit is within this of the best one's go on.
        detector_margin: f64 = 6.0,
        /// If the best logit is below this, the ranking is worth less, and the margin widens.
        confident_score: f64 = 4.0,
        /// It widens by this for each unit of that shortfall.
        margin_growth: f64 = 1.5,
        /// The iterations of the coarse search that each of those gets.
        coarse_iterations: usize = 3,
        /// Those whose failure score is then within this of the least are searched in full.
        coarse_margin: f64 = 3.0,
        /// But no more than these.
        most_searches: usize = if D == 2 { 8 } else { 3 },
        /// Times the share of a result that lies outside the image, this is added to its failure score.
        outside_penalty: f64 = 4.0,
    }
}

#[derive(Clone)]
pub(crate) struct Networks<const D: usize> {
    pub learned: Learned<D>,
    pub detector: Detector<D>,
    /// How far a result is moved outwards at the end, in fine steps. A smooth surface through a jagged one
    /// loses more voxels than it gains, most of all where the object is thin.
    pub dilation: f64,
    moments: Moments<D>,
    contacts: Contacts,
}

/// A result, and what its quality is predicted from.
pub(super) struct Found<const D: usize> {
    pub boundary: Boundary<D>,
    pub mask: Image<u8, D>,
    pub trace: Vec<Step<D>>,
    /// The distance from the true boundary that the fine network expects at each vertex.
    pub errors: Vec<f64>,
    pub evidence: Evidence,
    /// Whether it is free of folds and self-intersections.
    pub is_sound: bool,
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
    pub fn new(learned: Learned<D>, detector: Detector<D>, dilation: f64) -> Self {
        let contacts = Contacts::new(&learned.mean, learned.levels[FINE].step);
        Self { moments: Moments::of(&learned.mean), contacts, learned, detector, dilation }
    }

    /// The signs of failure that the coarse network and the detector see in a step.
    fn coarse_signs(&self, image: &Image<f32, D>, Step { shape, state, .. }: &Step<D>) -> [f64; 4] {
        let radius = self.moments.radius * self.learned.scale_of(shape);
        let window = Pose { linear: state.pose.rotation() * radius, shift: Moments::of(shape).centre };
        coarse_signs(
            &self.learned.predictor(COARSE, image).read(shape),
            self.detector.score(image, &window),
            radius,
        )
    }

    /// The likeliest start. Candidates that the detector scores alike are told apart by a short coarse search, and
    /// those that remain by a whole one.
    #[inline(never)]
    pub(super) fn find<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
    ) -> Option<State<D>> {
        let start = |candidate: &Candidate<D>| {
            let state = State {
                pose: pose_of(model, &self.moments, &candidate.window),
                weights: vec![0.0; modes(model)],
            };
            (-f64::from(candidate.score), state)
        };
        let candidates = self.detector.find(image);
        let p = StartParameters::<D>::default();
        let margin = p.detector_margin
            + p.margin_growth * (p.confident_score - f64::from(candidates.first()?.score)).max(0.0);
        let mut starts = self.shortlist(candidates.iter().map(start).collect(), margin);
        // A very fine image is reduced once here, and not again for each candidate.
        let scale = starts.iter().map(|(_, start)| start.pose.scale()).fold(f64::INFINITY, f64::min);
        let step = self.learned.levels[FINE].step * scale;
        let coarser =
            image.grid.too_fine(step).filter(|_| starts.len() > 1).map(|_| image.filled_and_reduced(step));
        let image = coarser.as_ref().unwrap_or(image);
        if starts.len() > 1 {
            let approached = starts.into_par_iter().filter_map(|(_, start)| {
                let search = Search::new(model, &self.learned, image, start, SearchOptions::default());
                let step = search.ok()?.take(p.coarse_iterations).last()?;
                Some((
                    FailureWeights::default().partial_score(0, &self.coarse_signs(image, &step)),
                    step.state,
                ))
            });
            starts = self.shortlist(approached.collect(), p.coarse_margin);
            starts.truncate(p.most_searches);
        }
        if starts.len() > 1 {
            let searched = starts.into_par_iter().filter_map(|(_, start)| {
                let Evidence { failure_score, inside, .. } =
                    self.segment(model, image, start.clone(), SearchOptions::default()).ok()?.evidence;
                Some((failure_score + p.outside_penalty * (1.0 - inside), start))
            });
            starts = self.shortlist(searched.collect(), 0.0);
        }
        starts.into_iter().next().map(|(_, start)| start)
    }

    /// The starts whose cost is within `margin` of the least, best first, and one for each place.
    fn shortlist(&self, mut starts: Vec<(f64, State<D>)>, margin: f64) -> Vec<(f64, State<D>)> {
        starts.retain(|(cost, _)| cost.is_finite());
        starts.sort_by_key(|(cost, _)| OrderedFloat(*cost));
        let window = |state: &State<D>| self.moments.frame().then(&state.pose);
        let mut kept: Vec<(f64, State<D>)> = Vec::new();
        for (cost, state) in starts {
            let near_best = kept.first().is_none_or(|best| cost <= best.0 + margin);
            if near_best && !kept.iter().any(|(_, better)| alike(&window(better), &window(&state))) {
                kept.push((cost, state));
            }
        }
        kept
    }

    /// Moves every vertex outwards by `steps` fine steps.
    pub(super) fn dilated(&self, shape: &Boundary<D>, steps: f64) -> Boundary<D> {
        let length = steps * self.learned.levels[FINE].step * self.learned.scale_of(shape);
        let normals = self.learned.neighbours.normals(shape);
        shape.with_points(
            shape.points.iter().zip(normals).map(|(point, normal)| point + normal * length).collect(),
        )
    }

    #[inline(never)]
    pub(super) fn segment<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Found<D>> {
        let trace: Vec<_> = Search::new(model, &self.learned, image, start, options)?.collect();
        let last = trace.last().expect("there are two levels");
        let (mut boundary, predictor, neighbours) =
            (last.shape.clone(), self.learned.predictor(FINE, image), &self.learned.neighbours);
        let (signal_share, gains) = (
            signal_share(&model.shape, self.learned.levels[FINE].step),
            RefinementParameters::default().gains,
        );
        let first = predictor.read(&boundary);
        refine(&mut boundary, neighbours, &first, signal_share, gains[0]);
        let second = predictor.read(&boundary);
        let errors = refine(&mut boundary, neighbours, &second, signal_share, gains[1]);
        let mut boundary = self.dilated(&boundary, self.dilation);
        self.contacts.close(&mut boundary);
        let is_sound = untangle(&mut boundary, &self.learned.mean, neighbours);

        let (mask, voxels) = mask_of(&boundary, image)?;
        let thickness = self.learned.mean.thickness() * self.learned.scale_of(&boundary);
        let loss =
            errors.iter().zip(area_fractions(&boundary)).map(|(error, share)| error * share).sum::<f64>()
                / thickness;
        let inside = voxels as f64 * image.grid.to_world.determinant().abs() / boundary.size();
        let evidence = Evidence::new(
            self.coarse_signs(image, last),
            &first,
            &last.state,
            [loss, thickness, inside.clamp(0.0, 1.0)],
        );
        Ok(Found { boundary, mask, trace, errors, is_sound, evidence })
    }
}

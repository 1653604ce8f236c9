//! Where a search begins: the detector's candidates, narrowed down to one.

use nalgebra::Vector3;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::detector::{Candidate, PlacePrior};
use super::modes;
use super::networks::{Networks, pose_of};
use super::outcome::Extent;
use super::row::Row;
use crate::appearance::FINE;
use crate::geometry::{Alignment, Pose, Vector, rotation, rotation_axes};
use crate::image::Image;
use crate::model::State;
use crate::parameters::parameters;
use crate::search::{Search, SearchOptions};
use crate::training::{Model, Representation};

parameters! {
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
        /// Another result is as likely as the best if its score is within this of that one's.
        rival_margin: f64 = 1.1,
        /// It is another object if its centre is so many radii away, times the detector's precision.
        rival_distance: f64 = 0.6,
        /// Along a row, the failure score counts by this share. Every place there fits, and most of its differences are noise.
        along_row: f64 = 0.4,
        /// The walk along a row ends where the cost has risen this far above the least.
        row_margin: f64 = 6.0,
        /// A place within this share of a step has been searched already.
        same_place: f64 = 0.25,
        /// A search that has failed is tried again, turned by this angle either way about each axis, in radians.
        retry_angle: f64 = 0.7,
        /// The new one stands if its failure score is lower by this much, which chance seldom gives a lookalike.
        retry_margin: f64 = 6.0,
    }
}

/// The likeliest start.
pub(super) struct Detection<const D: usize> {
    pub start: State<D>,
    /// The centre of another object that is about as likely.
    pub rival: Option<Vector<D>>,
}

/// A candidate: its cost, where its search begins, and where that has got to.
struct Ranked<const D: usize> {
    cost: f64,
    start: State<D>,
    reached: State<D>,
}

impl<const D: usize> Networks<D> {
    /// Candidates that the detector scores alike are told apart by a short coarse search, and those that remain by a
    /// whole one. At each stage, the `prior` adds to the cost of a place.
    #[inline(never)]
    pub(super) fn find<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        prior: PlacePrior<D>,
    ) -> Option<Detection<D>> {
        let ranked = |cost: f64, start: State<D>| Ranked { cost, reached: start.clone(), start };
        let start = |candidate: &Candidate<D>| {
            let pose = pose_of(model, &self.moments, &candidate.window);
            ranked(-f64::from(candidate.score), State { pose, weights: vec![0.0; modes(model)] })
        };
        let (candidates, p) = (self.detector.find(image, prior), StartParameters::<D>::default());
        let best = candidates.first()?;
        let shortfall = p.confident_score - f64::from(best.score) - prior(&best.window.shift);
        let mut starts = self.shortlist(
            candidates.iter().map(start).collect(),
            p.detector_margin + p.margin_growth * shortfall.max(0.0),
        );
        // A very fine image is reduced once here, and not again for each candidate.
        let scale = starts.iter().map(|own| own.start.pose.scale()).fold(f64::INFINITY, f64::min);
        let step = self.learned.levels[FINE].step * scale;
        let coarser =
            image.grid.too_fine(step).filter(|_| starts.len() > 1).map(|_| image.filled_and_reduced(step));
        let (image, centre) =
            (coarser.as_ref().unwrap_or(image), |state: &State<D>| state.pose.apply(&self.moments.centre));
        if starts.len() > 1 {
            let approached = starts.into_par_iter().filter_map(|Ranked { start, .. }| {
                let search = Search::new(model, &self.learned, image, start, SearchOptions::default());
                let step = search.ok()?.take(p.coarse_iterations).last()?;
                let cost = self.weights.score(&self.coarse_signs(image, &step, &|_| true))
                    + prior(&centre(&step.state));
                Some(ranked(cost, step.state))
            });
            starts = self.shortlist(approached.collect(), p.coarse_margin);
            starts.truncate(p.most_searches);
        }
        let mut by_image = None;
        if let Some(row) = &self.row {
            let all = self.along_row(model, image, row, starts, prior);
            // An object that has moved by one place would be put back by the prior, with every label wrong.
            let unplaced = |own: &Ranked<D>| own.cost - prior(&centre(&own.reached));
            let best = all.iter().min_by_key(|own| OrderedFloat(own.cost))?;
            let other = all.iter().min_by_key(|own| OrderedFloat(unplaced(own)))?;
            by_image = (unplaced(other) < unplaced(best) - p.rival_margin).then(|| centre(&other.reached));
            starts = self.shortlist(all, p.rival_margin);
        } else if starts.len() > 1 {
            let searched = starts
                .into_par_iter()
                .filter_map(|own| Some(self.searched(model, image, own.start, 1.0, prior)?.0));
            starts = self.shortlist(searched.collect(), p.rival_margin);
        }
        let best = starts.first()?;
        let apart =
            p.rival_distance * self.detector.precision * self.moments.radius * best.reached.pose.scale();
        let is_seen =
            |place: &Vector<D>| image.grid.corners(&image.grid.to_world.inverse().apply(place)).count() > 0;
        let mut others = by_image.into_iter().chain(starts.iter().map(|own| centre(&own.reached)));
        let rival = others.find(|own| (own - centre(&best.reached)).norm() > apart && is_seen(own));
        Some(Detection { start: best.start.clone(), rival })
    }

    /// A turned start in place of one whose search ended with this failure `score`, if that does far better. The
    /// detector is surer of an object's place than of its rotation.
    pub(super) fn turned<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: &State<D>,
        score: f64,
    ) -> Option<State<D>> {
        let (p, centre) = (StartParameters::<D>::default(), start.pose.apply(&self.moments.centre));
        let search = |turn: Vector3<f64>| {
            let pose = start.pose.then(&Pose::through(rotation(turn), &centre, &centre));
            Some(self.searched(model, image, State { pose, ..start.clone() }, 1.0, &|_| 0.0)?.0)
        };
        let axes = rotation_axes::<D>()
            .filter(|_| model.encoder.turns() && model.encoder.alignment() != Alignment::None);
        let turns =
            axes.flat_map(|axis| [-p.retry_angle, p.retry_angle].map(|angle| Vector3::ith(axis, angle)));
        let best = turns.filter_map(search).min_by_key(|own| OrderedFloat(own.cost))?;
        (best.cost < score - p.retry_margin).then_some(best.start)
    }

    /// A whole search from `start`, whose failure score counts by this `weight`, and the window that it ends in.
    fn searched<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: State<D>,
        weight: f64,
        prior: PlacePrior<D>,
    ) -> Option<(Ranked<D>, Pose<D>)> {
        let mut found = self.outline(model, image, start.clone(), SearchOptions::default()).ok()?;
        let (outside, last) = (1.0 - Extent::of(&found.boundary, &image.grid).inside, found.trace.pop()?);
        let (window, penalty) =
            (self.window(&last), StartParameters::<D>::default().outside_penalty * outside);
        let cost = weight * self.weights.score(&found.signs) + penalty + prior(&window.shift);
        Some((Ranked { cost, start, reached: last.state }, window))
    }

    /// Searches from the `starts`, and then walks both ways along the `row` from the best, a place at a time.
    fn along_row<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        row: &Row,
        starts: Vec<Ranked<D>>,
        prior: PlacePrior<D>,
    ) -> Vec<Ranked<D>> {
        let Some(scale) = starts.first().map(|best| best.start.pose.scale()) else { return starts };
        let (p, around) =
            (StartParameters::<D>::default(), row.surroundings(image, scale * self.moments.radius));
        let search = |start| {
            let (own, window) = self.searched(model, image, start, p.along_row, prior)?;
            Some((Ranked { cost: own.cost + row.cost(&around, &window), ..own }, window))
        };
        let mut all: Vec<_> = starts.into_par_iter().filter_map(|own| search(own.start)).collect();
        let Some(first) = (0..all.len()).min_by_key(|&at| OrderedFloat(all[at].0.cost)) else {
            return Vec::new();
        };
        for direction in 0..2 {
            let mut from = first;
            for _ in 0..self.learned.mean.part_labels().len() {
                let (Ranked { reached, .. }, window) = &all[from];
                let step = row.steps(window)[direction];
                let (pose, place) = (reached.pose.then(&step), step.apply(&window.shift));
                let same = p.same_place * (place - window.shift).norm();
                let known = (0..all.len()).filter(|&at| (all[at].1.shift - place).norm() < same);
                from = known.min_by_key(|&at| OrderedFloat(all[at].0.cost)).unwrap_or(all.len());
                if from == all.len() {
                    all.extend(search(State { pose, weights: vec![0.0; modes(model)] }));
                }
                let least = all.iter().map(|own| own.0.cost).fold(f64::INFINITY, f64::min);
                if !all.get(from).is_some_and(|own| own.0.cost < least + p.row_margin) {
                    break;
                }
            }
        }
        all.into_iter().map(|own| own.0).collect()
    }

    /// The candidates whose cost is within `margin` of the least, best first, and one for each place.
    fn shortlist(&self, mut all: Vec<Ranked<D>>, margin: f64) -> Vec<Ranked<D>> {
        all.retain(|own| own.cost.is_finite());
        all.sort_by_key(|own| OrderedFloat(own.cost));
        let window = |own: &Ranked<D>| self.moments.frame().then(&own.reached.pose);
        let mut kept: Vec<Ranked<D>> = Vec::new();
        for own in all {
            let near_best = kept.first().is_none_or(|best| own.cost <= best.cost + margin);
            if near_best && !kept.iter().any(|better| self.detector.alike(&window(better), &window(&own))) {
                kept.push(own);
            }
        }
        kept
    }
}

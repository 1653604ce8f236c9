//! Searches, kept step by step.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use shapefit::dataset::{Channels, read_channels_like};
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::Image;
use shapefit::search::SearchOptions;
use shapefit::segment::{Doubt, Segmenter};
use shapefit::{Error, Result};

use super::bench::{Appearance, ModelChoice};
use super::reply::Reply;
use super::session::Session;
use super::tracker::Watch;
use super::truth::Truth;

#[derive(Clone, PartialEq, Deserialize)]
pub struct SearchChoice {
    pub model: ModelChoice,
    case: String,
    /// What to train, if the model's file has no appearance.
    learned: bool,
    /// Where to put the middle of the start, if not where the model would.
    at: Option<[f64; 3]>,
}

#[derive(Deserialize)]
pub struct StepChoice {
    pub search: SearchChoice,
    pub step: usize,
}

pub struct Searched<const D: usize> {
    /// The start, each iteration, and any step outside the model. With profiles, each has its level.
    steps: Vec<(Boundary<D>, Option<usize>)>,
    pub summary: Value,
}

impl<const D: usize> Searched<D> {
    pub fn shape(&self, step: usize) -> Result<&Boundary<D>> {
        self.steps.get(step).map(|step| &step.0).ok_or_else(|| Error::invalid("there is no such iteration"))
    }
}

impl<const D: usize> Session<D> {
    pub fn search(&self, choice: &SearchChoice, progress: &Watch) -> Result<Arc<Searched<D>>> {
        self.searches.get(choice.clone(), || {
            let bench = self.bench(choice.model, progress)?;
            let (model, segmenter) =
                (&bench.built.model, bench.segmenter(choice.learned, self.seed, progress)?);
            let Appearance { segmenter, cases: learned_from } = &*segmenter;
            let channels = self.channels(&choice.case, segmenter)?;
            let image = &segmenter.grey(&channels)?;
            let _claim = segmenter.claim_memory(model, image)?;
            let clicked = choice.at.map(|at| {
                let (mut start, [low, high]) =
                    (segmenter.usual_start(model, image), model.shape.mean().bounds());
                start.pose.shift += Vector::from_fn(|k, _| at[k]) - start.pose.apply(&(0.5 * (low + high)));
                start
            });
            let start = clicked.clone().unwrap_or_else(|| segmenter.start(model, image));
            let first = model.shape.instance(&start.weights).transformed(&start.pose);
            // Only a search that finds its own start tells of a second object.
            let found = segmenter.segment_channels(model, &channels, clicked, SearchOptions::default())?;

            let levels = found.trace.last().map_or(0, |last| last.level + 1);
            let mut steps = vec![("the start".to_owned(), first, 0)];
            steps.extend(
                found
                    .trace
                    .into_iter()
                    .map(|step| (format!("level {} of {levels}", step.level + 1), step.shape, step.level)),
            );
            steps.extend(segmenter.is_learned().then(|| ("outside the model".to_owned(), found.boundary, 0)));

            // A shape that cannot be read is reported when the case is opened.
            let truth = self.truth(&choice.case).unwrap_or_default();
            let labels = model.shape.mean().part_labels();
            let truth = Option::as_ref(&*truth).and_then(|truth| Truth::new(&truth.boundary, &labels));
            let describe = |(k, (name, shape, _)): (usize, &(String, Boundary<D>, usize))| {
                let before = &steps[k.saturating_sub(1)].1;
                let dropped =
                    before.part_labels().into_iter().filter(|label| !shape.part_labels().contains(label));
                let before = before.without_parts(&Vec::from_iter(dropped));
                let moves = shape.points.iter().zip(&before.points).map(|(to, from)| (to - from).norm());
                let dice = truth.as_ref().map(|truth| truth.dice_of_shape(shape, image));
                json!({ "name": name, "movement": moves.fold(0.0, f64::max), "dice": dice })
            };
            let summary = json!({
                "steps": Vec::from_iter(steps.iter().enumerate().map(describe)),
                "status": found.status,
                "doubts": Vec::from_iter(found.doubts.iter().map(Doubt::to_string)),
                "quality": found.quality,
                "mask_dice": truth.as_ref().map(|truth| truth.dice_of_mask(&found.mask)),
                "scored_parts": truth.as_ref().map_or(0, Truth::count),
                "is_learned": segmenter.is_learned(),
                "unlearned": bench.unlearned(learned_from),
                "is_training_case": bench.has_seen(&choice.case, learned_from),
            });
            let keep = |(_, shape, level)| (shape, (!segmenter.is_learned()).then_some(level));
            Ok(Searched { steps: steps.into_iter().map(keep).collect(), summary })
        })
    }

    /// The profile at one vertex of one step, against the trained one. Networks have none, so for them it is that
    /// of the other open cases.
    pub fn compare_profile(
        &self,
        choice: &SearchChoice,
        step: usize,
        vertex: usize,
        progress: &Watch,
    ) -> Result<Reply> {
        let (searched, bench) = (self.search(choice, progress)?, self.bench(choice.model, progress)?);
        let shape = searched.shape(step)?;
        // The profiles are kept by the numbers of the model's points.
        if shape.points.len() != bench.built.model.shape.mean().points.len() {
            return Err(Error::invalid(
                "a part was not found; go back one iteration, where the shape is whole",
            ));
        }
        let mut appearance = bench.segmenter(choice.learned, self.seed, progress)?;
        if appearance.segmenter.is_learned() {
            appearance = bench.profiles_without(&choice.case, progress)?;
        }
        let profiles = appearance.segmenter.profiles().expect("it has no networks");
        // A search with profiles sees the image as it is normalised around its start.
        let (start, level) =
            searched.steps[step].1.map_or((shape, usize::MAX), |level| (&searched.steps[0].0, level));
        let image = appearance.segmenter.grey(&self.channels(&choice.case, &appearance.segmenter)?)?;
        profiles.compare(&image, start, level, shape, vertex).map(Reply::of)
    }

    /// The channels of a case's image that `segmenter` has learned from.
    fn channels(&self, case: &str, segmenter: &Segmenter<D>) -> Result<Vec<Image<f32, D>>> {
        let (work, (count, names)) = (self.work()?, segmenter.channels());
        let entry = &work.entries()[work.index(case)?];
        Ok(read_channels_like(entry, &Channels { count, names: names.into() })?.0)
    }
}

use std::collections::BTreeMap;

use serde::Serialize;
use shapefit::appearance::AppearanceOptions;
use shapefit::geometry::Distances;
use shapefit::segment::Status;

use super::{Attempt, Starts};
use crate::bootstrap::{self, Bootstrap, Interval};
use crate::portrait::ModelSummary;

/// One model's means over all its searches, failed ones too, with 95% intervals.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SegmentationScore {
    /// The model's name, or `none` for the baseline: the first model's starts, with no search.
    pub model: String,
    /// Its name in legends and sentences.
    pub label: String,
    /// The number of searches: one for each unseen case and start.
    pub searches: usize,
    /// How many gave no result. They have Dice 0, a size error of 1, and the image's diagonal as distances.
    pub failed: usize,
    /// How many the model itself doubted.
    pub doubtful: usize,
    /// Dice against the truth, on the image's grid. With parts, a search has the mean over its labels.
    pub dice: Interval,
    /// The same for each part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<PartScore>,
    /// The lowest Dice.
    pub worst_dice: f64,
    /// The largest distance between the two boundaries.
    pub hausdorff: Interval,
    /// The 95th percentile of the distance.
    pub hd95: Interval,
    /// The mean distance.
    pub mean_distance: Interval,
    /// The error in area or volume, without its sign, as a share of the truth.
    pub size_error: Interval,
    /// Dice less the first model's, search by search. The first model has none.
    pub dice_difference: Option<Interval>,
    /// The same for the mean distance.
    pub distance_difference: Option<Interval>,
    /// The mean wall time of a search.
    pub seconds: f64,
    /// The mean distance from the model's points to the truth, at the start and after each iteration. A
    /// search that has ended keeps its last value.
    pub by_iteration: Vec<Interval>,
}

/// One model's Dice for one part, over the searches in which the result or the truth has it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PartScore {
    /// The part's label.
    pub label: i64,
    /// The mean, with its 95% interval.
    pub dice: Interval,
    /// The lowest.
    pub worst_dice: f64,
}

impl PartScore {
    fn all<const D: usize>(attempts: &[&Attempt<D>], seed: u64) -> Vec<Self> {
        let mut by_label = BTreeMap::<i64, (Vec<usize>, Vec<f64>)>::new();
        for attempt in attempts {
            for &(label, dice) in &attempt.parts {
                by_label.entry(label).or_default().extend([(attempt.probe.subject, dice)]);
            }
        }
        let score = |(label, (subjects, values)): (i64, (Vec<usize>, Vec<f64>))| Self {
            label,
            dice: Bootstrap::new(&subjects, seed).mean(&values),
            worst_dice: values.into_iter().fold(1.0, f64::min),
        };
        by_label.into_iter().map(score).collect()
    }
}

/// How well the models segment the unseen images.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SegmentationSummary {
    /// Where the searches began.
    pub starts: Starts,
    /// What was learned from the images.
    pub appearance: AppearanceOptions,
    /// Each model that can search, and then the baseline.
    pub scores: Vec<SegmentationScore>,
}

/// One row of `segmentation.csv`.
pub(crate) struct Row {
    pub model: String,
    pub fold: usize,
    pub id: String,
    pub start: usize,
    pub status: Status,
    pub dice: f64,
    pub parts: Vec<(i64, f64)>,
    pub errors: Distances,
    pub size_error: f64,
    pub seconds: f64,
}

impl Row {
    pub fn of<const D: usize>(attempt: &Attempt<D>, models: &[ModelSummary]) -> Self {
        let &Attempt { probe, fold, model, start, status, dice, errors, size_error, seconds, .. } = attempt;
        let (model, id) = (names(model, models)[0].into(), probe.id().into());
        Self {
            model,
            fold,
            id,
            start,
            status,
            dice,
            parts: attempt.parts.clone(),
            errors,
            size_error,
            seconds,
        }
    }
}

/// The name and the label of a model, or of the baseline.
fn names(model: Option<usize>, models: &[ModelSummary]) -> [&str; 2] {
    model.map_or(["none", "no search"], |model| [&models[model].name, &models[model].label])
}

impl SegmentationSummary {
    pub(crate) fn new<const D: usize>(
        attempts: &[Attempt<D>],
        models: &[ModelSummary],
        starts: Starts,
        appearance: AppearanceOptions,
        seed: u64,
    ) -> Self {
        // Every model meets the cases and starts in the same order, so these lists pair up.
        let of_model = |model| attempts.iter().filter(|attempt| attempt.model == model).collect::<Vec<_>>();
        let groups = (0..models.len()).map(Some).chain([None]).map(of_model);
        let groups: Vec<_> = groups.filter(|group| !group.is_empty()).collect();
        let longest = attempts.iter().map(|attempt| attempt.trace.len()).max().unwrap_or(0);
        let score = |(place, group): (usize, &Vec<&Attempt<D>>)| {
            let subjects: Vec<_> = group.iter().map(|attempt| attempt.probe.subject).collect();
            let bootstrap = Bootstrap::new(&subjects, seed);
            let mean = |pick: &dyn Fn(&Attempt<D>) -> f64| bootstrap.mean(&values(group, pick));
            let difference = |pick: &dyn Fn(&Attempt<D>) -> f64| {
                (place > 0).then(|| bootstrap.difference(&values(group, pick), &values(&groups[0], pick)))
            };
            let count = |status| group.iter().filter(|attempt| attempt.status == status).count();
            let [model, label] = names(group[0].model, models).map(String::from);
            SegmentationScore {
                model,
                label,
                searches: group.len(),
                failed: count(Status::Failed),
                doubtful: count(Status::Doubtful),
                dice: mean(&|a| a.dice),
                parts: PartScore::all(group, seed),
                worst_dice: group.iter().map(|a| a.dice).fold(1.0, f64::min),
                hausdorff: mean(&|a| a.errors.hausdorff),
                hd95: mean(&|a| a.errors.hd95),
                mean_distance: mean(&|a| a.errors.mean_distance),
                size_error: mean(&|a| a.size_error.abs()),
                dice_difference: difference(&|a| a.dice),
                distance_difference: difference(&|a| a.errors.mean_distance),
                seconds: bootstrap::mean(group.iter().map(|a| a.seconds)),
                by_iteration: (0..longest).map(|k| mean(&|a| a.trace[k.min(a.trace.len() - 1)])).collect(),
            }
        };
        Self { starts, appearance, scores: groups.iter().enumerate().map(score).collect() }
    }

    /// The scores of the model called `name`.
    pub fn score(&self, name: &str) -> Option<&SegmentationScore> {
        self.scores.iter().find(|score| score.model == name)
    }
}

fn values<const D: usize>(group: &[&Attempt<D>], pick: &dyn Fn(&Attempt<D>) -> f64) -> Vec<f64> {
    group.iter().map(|attempt| pick(attempt)).collect()
}

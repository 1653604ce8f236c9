//! Fits the weights of the segmenter's failure score, on searches of cases that were left out of training.

use shapefit::appearance::LearnedOptions;
use shapefit::segment::{FailureSigns, Segmenter};
use shapefit::training::{Cases, Options, Plan, Subset, build_auto};
use shapefit::{Progress, Result};

use crate::{FoldCount, Folds};

/// The searches from displaced starts for each case, beside the one from its true pose.
const DISPLACED_STARTS: usize = 8;
/// A search with a lower Dice has lost its object.
const FAILED_BELOW: f64 = 0.5;

/// For each fold of `cases`, the signs of its searches, each with whether it failed. The groups of several data
/// sets can be joined for [`FailureWeights::fit`](shapefit::segment::FailureWeights::fit).
pub fn searches<const D: usize>(
    cases: &dyn Cases<D>,
    folds: FoldCount,
    options: LearnedOptions,
    progress: &dyn Progress,
) -> Result<Vec<Vec<(FailureSigns, bool)>>> {
    let folds = Folds::deal(cases, folds, options.seed)?;
    let of_fold = |fold: usize| {
        let (unseen, indices): (Vec<_>, Vec<_>) =
            (0..cases.count()).partition(|&case| folds.of_case[case] == fold);
        let training = Subset { all: cases, indices: &indices };
        let built = build_auto(&training, &Plan::new(&training, &Options::default(), progress)?, progress)?;
        let (segmenter, mut searches) = (Segmenter::train(&built, &training, options, progress)?, Vec::new());
        for case in unseen {
            let (image, shape, seed) = (cases.image(case)?, cases.shape(case)?, options.seed ^ case as u64);
            let trials = segmenter.trials(&built.model, &image, &shape, DISPLACED_STARTS, seed)?;
            searches.extend(trials.iter().map(|trial| (trial.signs(), trial.dice < FAILED_BELOW)));
        }
        Ok(searches)
    };
    (0..folds.count).map(of_fold).collect()
}

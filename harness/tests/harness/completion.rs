//! Completions are close to the truth, better than the mean shape, and honest about their error.

use shapefit::Silent;
use shapefit::dataset::Data;
use shapefit::geometry::Vector;
use shapefit::training::{Cases, Model, Options, Plan, Subset, build_auto};
use shapefit_harness::completion::{CompletionScore, complete_halves};
use shapefit_harness::synth::Contours;
use shapefit_harness::{FoldCount, Folds};

use crate::accuracy::read;

fn default_model<const D: usize>(training: &dyn Cases<D>) -> Model<D> {
    build_auto(training, &Plan::new(training, &Options::default(), &Silent).unwrap(), &Silent).unwrap().model
}

fn front<const D: usize>() -> Vector<D> {
    Vector::from_fn(|k, _| -f64::from(k == 1))
}

fn assert_useful_and_calibrated(score: &CompletionScore) {
    println!("{score:.3?}");
    assert!(score.mean_shape.iter().all(|&error| score.missing < error), "{score:?}");
    assert!((0.90..=0.98).contains(&score.coverage), "{score:?}");
}

/// The score of the default model on front halves, none of which may be refused.
fn checked<const D: usize>(training: &dyn Cases<D>, unseen: &dyn Cases<D>) -> CompletionScore {
    let score = complete_halves(&default_model(training), unseen, front()).unwrap();
    assert_useful_and_calibrated(&score);
    score
}

#[test]
fn the_uncertainty_holds_on_synthetic_contours() {
    let model = default_model(&Contours::default().generate(0));
    let unseen = Contours { count: 60, ..Contours::default() }.generate(1);
    let results = unseen.into_iter().map(|case| complete_halves(&model, &vec![case], front()));
    // Half of a near-ellipse can slide round it, so a few are refused.
    let is_scored = |result: &shapefit::Result<_>| match result {
        Err(error) => !error.to_string().contains("several poses"),
        Ok(_) => true,
    };
    let scores: Vec<_> = results.filter(is_scored).map(Result::unwrap).collect();
    println!("{} of 60 completed", scores.len());
    assert!(scores.len() >= 54);
    assert_useful_and_calibrated(&CompletionScore::mean(&scores));
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn hippocampi_are_completed_from_their_front_halves() {
    let (Data::Space(training), Data::Space(test)) =
        (read("hippocampus/train.csv"), read("hippocampus/test.csv"))
    else {
        panic!("not 3D")
    };
    let score = checked(&training, &test);
    assert!(score.whole <= 0.45 && (0.90..=0.98).contains(&score.coverage_nearest));
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_uncertainty_holds_on_mandibles() {
    let Data::Space(all) = &read("mandible/train.csv") else { panic!("not 3D") };
    let folds = Folds::deal(all, FoldCount::Exactly(5), 0).unwrap();
    let (unseen, training): (Vec<_>, Vec<_>) = (0..all.count()).partition(|&case| folds.of_case[case] == 0);
    checked(&Subset { all, indices: &training }, &Subset { all, indices: &unseen });
}

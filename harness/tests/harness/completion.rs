//! Completions are close to the truth, better than the mean shape, and honest about their error.

use shapefit::Silent;
use shapefit::geometry::Vector;
use shapefit::io::Data;
use shapefit::training::{Cases, Options, Plan, Subset, build_auto};
use shapefit_harness::completion::{CompletionScore, complete_halves};
use shapefit_harness::synth::Contours;
use shapefit_harness::{FoldCount, Folds};

use crate::accuracy::read;

/// The score of the default model on front halves, which must beat the mean shape's and be calibrated.
fn checked<const D: usize>(training: &dyn Cases<D>, unseen: &dyn Cases<D>) -> CompletionScore {
    let plan = Plan::new(training, &Options::default(), &Silent).unwrap();
    let model = build_auto(training, &plan, &Silent).unwrap().model;
    let score = complete_halves(&model, unseen, Vector::from_fn(|k, _| -f64::from(k == 1))).unwrap();
    println!("{score:.3?}");
    assert!(score.mean_shape.iter().all(|&error| score.missing < error), "{score:?}");
    assert!((0.90..=0.98).contains(&score.coverage), "{score:?}");
    score
}

#[test]
fn the_uncertainty_holds_on_synthetic_contours() {
    checked(&Contours::default().generate(0), &Contours { count: 60, ..Contours::default() }.generate(1));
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

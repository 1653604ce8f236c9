//! The regression behind the failure score.

use rand::RngExt;
use shapefit::segment::{FailureSigns, FailureWeights};

use crate::shapes::random;

#[test]
fn it_recovers_the_weights_that_made_the_failures_whatever_each_groups_threshold() {
    let (truth, random) = (FailureWeights([1.0, -2.0, 0.0, 0.5, 1.5, -0.5, 2.0]), &mut random(0));
    let mut group = |offset: f64| {
        let search = |_| {
            let signs: FailureSigns = std::array::from_fn(|_| offset + random.random_range(-1.0..1.0));
            // The odds of failure grow e-fold with each 1.1 of the score.
            let excess = truth.score(&signs) - truth.score(&[offset + 0.3; 7]);
            (signs, random.random_bool(1.0 / (1.0 + (-excess / 1.1).exp())))
        };
        Vec::from_iter((0..10_000).map(search))
    };
    let fitted = FailureWeights::fit(&[group(-3.0), group(0.0), group(5.0)]).unwrap();
    assert!(fitted.0.iter().zip(truth.0).all(|(fitted, truth)| (fitted - truth).abs() < 0.1), "{fitted:?}");
}

#[test]
fn it_needs_both_outcomes_and_finite_signs_but_not_an_overlap() {
    let search = |sign: f64, failed| ([sign, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], failed);
    assert!(FailureWeights::fit(&[vec![search(0.0, false)], vec![search(1.0, true)], vec![]]).is_err());
    assert!(FailureWeights::fit(&[vec![search(f64::NAN, false), search(1.0, true)]]).is_err());
    let separate = FailureWeights::fit(&[vec![search(0.0, false), search(1.0, true)]]).unwrap();
    assert!(separate.0[0] > 0.0 && separate.0[0] < 10.0 && separate.0[1] == 0.0, "{separate:?}");
}

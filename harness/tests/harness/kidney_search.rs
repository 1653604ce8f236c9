//! The search must keep the accuracy and the reach that the project publishes.

use shapefit::Silent;
use shapefit::search::Scheme;
use shapefit_harness::kidney_search::{capture_range, leave_one_out};

#[test]
#[ignore = "takes a minute"]
fn landmarks_end_within_half_a_voxel_in_all_four_experiments() {
    let mut errors = Vec::new();
    for outcome in leave_one_out(&Silent).unwrap() {
        let (error, iterations) =
            (outcome.mean(|run| run.end().mean), outcome.mean(|r| r.iterations() as f64));
        println!("{} {:?}: {error:.2} voxels in {iterations:.1} iterations", outcome.number, outcome.scheme);
        errors.extend((outcome.scheme == Scheme::Robust).then_some(error));
    }
    assert!(errors.len() == 4 && errors.iter().all(|&error| error <= 0.5), "{errors:?}");
}

#[test]
#[ignore = "takes half a minute"]
fn starts_20_voxels_and_20_degrees_off_are_captured() {
    let share = capture_range(&[(20, 200)], &Silent).unwrap()[0].share();
    println!("{share} of the starts are captured");
    assert!(share >= 0.95);
}

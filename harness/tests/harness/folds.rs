use shapefit::geometry::{Boundary, Pose};
use shapefit::training::Case;
use shapefit_harness::{FoldCount, Folds};

use crate::fixtures::{Cohort, contours};

fn sizes(folds: &Folds) -> Vec<usize> {
    (0..folds.count).map(|fold| folds.of_case.iter().filter(|&&other| other == fold).count()).collect()
}

#[test]
fn the_default_is_five_even_folds_or_fewer() {
    assert_eq!(sizes(&Folds::deal(&contours(23), FoldCount::Auto, 0).unwrap()), [5, 5, 5, 4, 4]);
    assert_eq!(sizes(&Folds::deal(&contours(3), FoldCount::Auto, 0).unwrap()), [1, 1, 1]);
}

#[test]
fn a_subject_stays_in_one_fold() {
    let cohort = Cohort::of(&[1, 4, 2, 1, 3, 1, 2, 1]);
    let folds = Folds::deal(&cohort, FoldCount::Exactly(3), 1).unwrap();
    assert_eq!(sizes(&folds), [5, 5, 5]);
    for case in 1..cohort.0.len() {
        assert!(cohort.0[case].1 != cohort.0[case - 1].1 || folds.of_case[case] == folds.of_case[case - 1]);
    }
    assert_eq!(sizes(&Folds::deal(&cohort, FoldCount::LeaveOneOut, 1).unwrap()), [4, 3, 2, 2, 1, 1, 1, 1]);
}

#[test]
fn folds_follow_the_seed_and_not_the_order() {
    let mut cases = contours(20);
    let mut forwards = Folds::deal(&cases, FoldCount::Auto, 3).unwrap();
    assert_ne!(forwards, Folds::deal(&cases, FoldCount::Auto, 4).unwrap());
    cases.reverse();
    forwards.of_case.reverse();
    assert_eq!(forwards, Folds::deal(&cases, FoldCount::Auto, 3).unwrap());
}

#[test]
fn too_few_cases_are_refused_with_the_reason() {
    let refusal = |sizes: &[usize], count| Folds::deal(&Cohort::of(sizes), count, 0).unwrap_err().to_string();
    assert!(refusal(&[1, 1], FoldCount::Auto).contains("at least 3 cases"));
    assert!(refusal(&[6], FoldCount::Auto).contains("6 cases from 1 subject"));
    assert!(refusal(&[2, 2, 2], FoldCount::Exactly(4)).contains("2 to 3 folds, not 4"));
    assert!(refusal(&[1, 1, 1], FoldCount::Exactly(2)).contains("a single case"));
}

#[test]
fn fold_counts_parse() {
    assert_eq!("10".parse().ok(), Some(FoldCount::Exactly(10)));
    assert_eq!("loo".parse().ok(), Some(FoldCount::LeaveOneOut));
    assert!(["1", "-2", "five", ""].iter().all(|text| text.parse::<FoldCount>().is_err()));
}

#[test]
fn copies_of_one_shape_stay_in_one_fold_in_any_pose() {
    let turn = Pose { linear: [[0.0, 1.5], [-1.5, 0.0]].into(), shift: [7.0, 3.0].into() };
    let copy = |shape: &Boundary<2>| {
        let shaky =
            shape.points.iter().zip(0..).map(|(point, at)| point * (1.0 + 1e-4 * f64::from(at).sin()));
        shape.with_points(shaky.collect()).transformed(&turn)
    };
    let originals = Vec::from_iter(contours(12).into_iter().map(|case| case.shape));
    let cases = Case::numbered("case", originals.iter().cloned().chain(originals.iter().map(copy)));
    let folds = Folds::deal(&cases, FoldCount::LeaveOneOut, 0).unwrap();
    assert_eq!((folds.count, &folds.of_case[..12]), (12, &folds.of_case[12..]));
}

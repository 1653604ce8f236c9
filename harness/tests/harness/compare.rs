use std::collections::BTreeSet;

use shapefit::geometry::{Alignment, Boundary, Vector, distances};
use shapefit::training::{Case, Cases, Correspondence, Kind, Options, Plan};
use shapefit::{Progress, Result, Silent};
use shapefit_harness::{
    Comparison, Contender, FoldCount, Folds, Method, Modes, Reconstruction, Request, Role, Settings, Split,
    Trained, compare, compare_with,
};

use crate::fixtures::{Cohort, contours};

const THREE_FOLDS: Split<2> = Split::Folds(FoldCount::Exactly(3));

fn pdm_only() -> Settings {
    let options = Options { correspondence: Correspondence::Given, ..Options::default() };
    Settings { models: vec![Kind::Pdm], options, ..Settings::default() }
}

/// A model that is not linear: it answers with the nearest shape that it has seen. Its rank is one
/// lower if it was trained without the case that it names.
struct Memory(&'static str);

struct Remembered(Vec<Boundary<2>>, usize);

impl Contender<2> for Memory {
    fn name(&self) -> String {
        "memory".into()
    }

    fn train<'a>(
        &self,
        cases: &'a dyn Cases<2>,
        _: &Plan,
        _: &dyn Progress,
    ) -> Result<Box<dyn Trained<2> + 'a>> {
        let shapes = (0..cases.count()).map(|case| cases.shape(case).unwrap().into_owned()).collect();
        let has_it = (0..cases.count()).any(|case| cases.id(case) == self.0);
        Ok(Box::new(Remembered(shapes, 5 + usize::from(has_it))))
    }
}

impl Trained<2> for Remembered {
    fn modes(&self) -> usize {
        self.1
    }

    fn reconstruct(&self, request: &Request<2>) -> Result<Reconstruction<2>> {
        assert_eq!(
            request.training_index.map(|index| &self.0[index]),
            self.0.iter().find(|shape| *shape == request.shape)
        );
        let gap = |shape| distances(shape, request.shape).hausdorff;
        let nearest = self.0.iter().min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap();
        Ok(Reconstruction {
            projected: vec![nearest.clone(); request.modes.len()],
            ..Reconstruction::default()
        })
    }
}

fn errors(comparison: &Comparison<2>, keep: impl Fn(usize, &str) -> bool) -> Vec<f64> {
    let kept = comparison.measurements().filter(|row| keep(row.fold, &row.id));
    kept.map(|row| row.errors.hausdorff).collect()
}

#[test]
fn memorising_is_perfect_in_training_and_useless_on_unseen_subjects() {
    // Each subject has the same shape twice, so a twin in the training fold would give no error.
    let mut cohort = Cohort::of(&[2; 6]);
    (0..6).for_each(|subject| cohort.0[2 * subject + 1].0.shape = cohort.0[2 * subject].0.shape.clone());
    let comparison = compare_with(&[&Memory("")], &cohort, THREE_FOLDS, &pdm_only(), &Silent).unwrap();
    let rows: Vec<_> = comparison.measurements().filter(|row| row.model == 1).collect();
    assert_eq!(rows.len(), 12 * 2 * comparison.summary().setup.modes.len());
    for row in rows {
        assert_eq!(row.errors.hausdorff < 1e-9, row.condition.split == Role::Train, "{row:?}");
    }
}

#[test]
fn nothing_of_a_test_fold_reaches_training() {
    let mut cases = contours(12);
    let before = compare(&cases, THREE_FOLDS, &Settings::default(), &Silent).unwrap();
    let fold = 1 + Folds::deal(&cases, FoldCount::Exactly(3), 0).unwrap().of_case[0];
    cases[0].shape.points.iter_mut().for_each(|point| point.x *= 1.2);
    let after = compare(&cases, THREE_FOLDS, &Settings::default(), &Silent).unwrap();

    let beside_it = |number, id: &str| number == fold && id != cases[0].id;
    assert!(errors(&before, beside_it).len() > 50);
    assert_eq!(errors(&before, beside_it), errors(&after, beside_it));
    assert_ne!(errors(&before, |number, _| number != fold), errors(&after, |number, _| number != fold));
}

#[test]
fn every_fold_uses_the_lowest_rank_and_each_case_counts_once() {
    let cases = contours(12);
    // Between them, these cases put the fold of lowest rank first, in the middle and last.
    for missed in ["contour001", "contour002", "contour003", "contour004", "contour005", "contour006"] {
        let comparison = compare_with(&[&Memory(missed)], &cases, THREE_FOLDS, &pdm_only(), &Silent).unwrap();
        let summary = comparison.summary();
        assert_eq!(summary.setup.modes, [1, 2, 4, 5]);
        assert!(summary.errors.iter().all(|error| error.cases == 12));
        let rows: BTreeSet<_> =
            comparison.measurements().map(|row| (row.model, row.condition, &row.id)).collect();
        assert_eq!(rows.len(), comparison.measurements().count());
    }
}

#[test]
fn one_true_mode_is_found_and_a_known_residual_is_measured() {
    let rectangle = |width: f64, height: f64| {
        Boundary::outline([[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]].map(Vector::from).into())
    };
    let training = Case::numbered("wide", (0..5).map(|k| rectangle(4.0 + 0.1 * f64::from(k), 2.0)));
    let test = Case::numbered("tall", [rectangle(4.25, 2.25)]);
    let mut settings = pdm_only();
    settings.options.alignment = Alignment::None;
    let summary = compare(&training, Split::Test(&test), &settings, &Silent).unwrap().summary();
    let error = |split, modes| summary.error("pdm", Method::Projected, split, modes).unwrap().hausdorff.mean;
    assert_eq!(summary.setup.modes, [1]);
    assert!(error(Role::Train, Modes::Count(1)) < 1e-9 && error(Role::Test, Modes::Floor) < 1e-9);
    assert!((error(Role::Test, Modes::Count(1)) - 0.25).abs() < 1e-9);
}

#[test]
fn the_thread_count_changes_nothing() {
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| compare(&contours(9), THREE_FOLDS, &Settings::default(), &Silent).unwrap().summary())
    };
    let (one, three) = (run(1), run(3));
    assert_eq!((one.errors, one.verdict), (three.errors, three.verdict));
}

#[test]
fn a_test_set_that_is_not_independent_is_flagged() {
    let warning = |training: &dyn Cases<2>, test: &dyn Cases<2>| {
        compare(training, Split::Test(test), &pdm_only(), &Silent).unwrap().summary().warning
    };
    let mut training = Cohort::of(&[1, 1, 1, 2, 1]);
    let test = Cohort(training.0.split_off(4));
    assert!(warning(&training, &test).unwrap().contains("subject of contour005."));
    assert!(warning(&contours(5), &contours(1)).unwrap().contains("contour001"));
    // A name alone, as when two folders both count from one, is no overlap.
    let namesake = Case::numbered("contour", [contours(6).remove(5).shape]);
    assert_eq!(warning(&contours(5), &namesake), None);
}

#[test]
fn bare_landmarks_get_the_pdm_alone() {
    let mut cases = contours(6);
    cases.iter_mut().for_each(|case| case.shape.cells.clear());
    let comparison = compare(&cases, THREE_FOLDS, &Settings::default(), &Silent).unwrap();
    assert_eq!(Vec::from_iter(comparison.summary().models.iter().map(|model| &model.name)), ["pdm"]);
    assert!(comparison.measurements().all(|row| row.condition.method == Method::Projected));
    comparison.write(tempfile::tempdir().unwrap().path()).unwrap();

    let ddm = Settings { models: vec![Kind::Ddm], ..Settings::default() };
    assert!(compare(&cases, THREE_FOLDS, &ddm, &Silent).err().unwrap().to_string().contains("only the PDM"));
}

#[test]
fn identical_shapes_are_refused() {
    let cases = Case::numbered("same", vec![contours(1).remove(0).shape; 6]);
    let refusal = compare(&cases, THREE_FOLDS, &pdm_only(), &Silent).err().unwrap();
    assert!(refusal.to_string().contains("do not vary"), "{refusal}");
}

#[test]
fn landmarks_are_carried_to_unseen_cases_without_their_own() {
    let errors = |shift: usize| {
        let egg = |case: usize| {
            let angles = (0..120).map(|k| f64::from(k) * std::f64::consts::TAU / 120.0);
            let place =
                |a: f64| [(1.5 + 0.05 * case as f64) * a.cos(), a.sin() * (1.0 - 0.3 * a.cos())].into();
            let mut egg = Boundary::outline(angles.map(place).collect());
            egg.anchors = [0, 30, 60].map(|at| egg.points[at + shift * (case % 2)]).into();
            egg
        };
        let options = Options { correspondence: Correspondence::Find, ..Options::default() };
        let settings = Settings { options, ..Settings::default() };
        let summary = compare(&Case::numbered("egg", (0..9).map(egg)), THREE_FOLDS, &settings, &Silent)
            .unwrap()
            .summary();
        assert!(summary.to_string().contains("landmarks carried"));
        assert_eq!(Vec::from_iter(summary.landmarks.iter().map(|error| error.cases)), [9; 3]);
        Vec::from_iter(summary.landmarks.iter().map(|error| error.mean_distance.mean))
    };
    let (true_ones, misplaced) = (errors(0), errors(6));
    assert!(true_ones.iter().all(|&error| error < 0.05), "{true_ones:?}");
    // No model can know where every second case's landmarks were misplaced to.
    assert!(misplaced.iter().all(|&error| error > 0.15), "{misplaced:?}");
}

//! Scores, outliers and tests of a trait, on shapes whose answer is known.

use rand::RngExt;
use shapefit::Silent;
use shapefit::geometry::{Alignment, Boundary, Pose, Vector};
use shapefit::stats::{Cohort, Effect, Groups, Level, MapFit, Question, Shapes, Values, Variable, test};
use shapefit::training::{Case, Correspondence, Kind, Model, Options};

use crate::shapes::*;

/// A letter a case. A space is a missing value.
fn letters(letters: &str) -> Groups {
    Groups::new(letters.chars().map(|letter| Some(letter.to_string())))
}

fn groups(name: &str, of_cases: &str) -> Variable {
    Variable { name: name.into(), values: Values::Groups(letters(of_cases)) }
}

fn numbers(name: &str, values: &[f64]) -> Variable {
    Variable { name: name.into(), values: Values::Numbers(values.iter().copied().map(Some).collect()) }
}

/// Landmarks of which only the first one's x varies, by `values`. The sizes are two to their power.
fn measured(values: &[f64], points: usize) -> Shapes<2> {
    let layout =
        Boundary::landmarks((0..points).map(|at| Vector::from([at as f64, (at % 2) as f64])).collect());
    let case =
        |value: &f64| [*value].into_iter().chain(layout.points.iter().flatten().copied().skip(1)).collect();
    let (ids, sizes) = ((1..=values.len()).map(|n| format!("c{n}")), values.iter().map(|value| value.exp2()));
    Shapes::new(&layout, ids.collect(), values.iter().map(case).collect(), sizes.collect()).unwrap()
}

fn ask<const D: usize>(shapes: &Shapes<D>, question: &Question) -> Effect {
    test(shapes, question, &Silent).unwrap()
}

fn cohort<const D: usize>(shapes: &[Boundary<D>], kind: Kind, options: &Options) -> Cohort<D> {
    Cohort::new(&train(shapes, kind, options).model, &Case::numbered("case", shapes.to_vec()), &Silent)
        .unwrap()
}

#[test]
fn two_small_groups_get_the_textbook_f_and_the_exact_p() {
    // With many landmarks the whole shape goes through the Gram matrix, and with few it does not.
    for points in [3, 20] {
        let effect =
            ask(&measured(&[1.0, 2.0, 3.0, 5.0, 6.0, 7.0], points), &Question::new(groups("g", "aaabbb")));
        let (shape, ratio) = (&effect.shape, effect.contrasts[0].size_ratio.unwrap());
        assert_eq!((shape.exact, shape.permutations, shape.p, shape.least_p), (true, 19, 0.1, 0.1));
        assert_eq!((shape.freedom, effect.size.unwrap().p), ([1, 4], 0.1));
        assert_close(shape.f, 24.0, 1e-9, "F");
        assert_close(shape.r_squared, 24.0 / 28.0, 1e-9, "R²");
        assert_close(effect.contrasts[0].vectors[0], 4.0, 1e-9, "difference");
        assert_close(ratio.high.log2(), 4.0 + 2.776_445 * (2f64 / 3.0).sqrt(), 1e-5, "interval");
        assert_eq!(effect.map.corrected[..2], [0.1, 1.0]);
    }
}

#[test]
fn a_slope_is_adjusted_for_numbers_and_categories() {
    let (dose, age) = ([0.0, 1.0, 1.0, 2.0, 3.0, 3.0, 5.0, 6.0], [1.0, 4.0, 2.0, 3.0, 7.0, 4.0, 6.0, 9.0]);
    let values = Vec::from_iter((0..8).map(|i| 0.5 * dose[i] - 2.0 * age[i] + [0.0, 3.0][i % 2]));
    let covariates = vec![numbers("age", &age), groups("site", "xyxyxyxy"), numbers("one", &[1.0; 8])];
    let effect =
        ask(&measured(&values, 3), &Question { covariates, ..Question::new(numbers("dose", &dose)) });
    assert_close(effect.contrasts[0].vectors[0], 0.5, 1e-9, "slope");
    assert_eq!((effect.covariates.join(" "), effect.shape.freedom), ("age site".into(), [1, 4]));
    assert!(effect.shape.p > 0.0 && effect.shape.p < 0.001 && effect.shape.f.is_finite());
}

#[test]
fn labels_swap_within_subjects_and_subjects_move_whole() {
    // The subjects differ far more than their sides do, and the last has one side.
    let values = [0.0, 1.0, 10.0, 12.0, 20.0, 21.5, 30.0, 31.0, 40.0, 42.5, 50.0, 51.0, 7.0];
    let (shapes, subjects) = (measured(&values, 3), Some(letters("aabbccddeeffg")));
    let side = ask(
        &shapes,
        &Question { subjects: subjects.clone(), ..Question::new(groups("side", "lrlrlrlrlrlrl")) },
    );
    assert_eq!(
        (side.level, side.subjects, side.shape.p, side.shape.freedom),
        (Level::Within, 6, 2.0 / 64.0, [1, 5])
    );
    assert_close(side.contrasts[0].vectors[0], 1.5, 1e-9, "the mean of the differences");

    let sex = ask(&shapes, &Question { subjects, ..Question::new(groups("sex", "ffffffmmmmmm ")) });
    assert_eq!(
        (sex.level, sex.cases.len(), sex.shape.p, sex.shape.permutations),
        (Level::Between, 12, 0.1, 19)
    );
}

#[test]
fn a_number_is_compared_where_most_of_its_variance_is() {
    let (shapes, subjects) =
        (measured(&[1.0, 4.0, 2.0, 8.0, 5.0, 7.0, 3.0, 6.0], 3), Some(letters("ppqqrrss")));
    let level_of = |values: [f64; 8], level| {
        ask(&shapes, &Question { subjects: subjects.clone(), level, ..Question::new(numbers("n", &values)) })
            .level
    };
    let ages = [30.0, 30.1, 45.0, 45.3, 52.0, 52.1, 70.0, 70.2];
    assert_eq!(level_of(ages, None), Level::Between);
    assert_eq!(level_of(ages, Some(Level::Within)), Level::Within);
    assert_eq!(level_of([0.0, 2.0, 0.0, 3.0, 0.0, 2.5, 0.0, 1.0], None), Level::Within);
}

#[test]
fn a_resistant_fit_leaves_a_moved_landmark_alone_in_the_map() {
    let mut random = random(4);
    let base = Vec::from_iter((0..12).map(|_| vector::<3>(&mut random)));
    let specimen = |case: usize| {
        let mut points = Vec::from_iter(base.iter().map(|point| point + 0.02 * vector::<3>(&mut random)));
        points[5].z += 0.3 * (case % 2) as f64;
        Boundary::landmarks(points)
    };
    let shapes = cohort(&Vec::from_iter((0..40).map(specimen)), Kind::Pdm, &Options::default()).shapes;
    let question = Question { permutations: 999, ..Question::new(groups("g", &"ab".repeat(20))) };
    let (plain, resistant) =
        (ask(&shapes, &question), ask(&shapes, &Question { map_fit: MapFit::Resistant, ..question }));
    assert!(plain.map.significant > 3 && plain.map.peak == 5 && plain.shape == resistant.shape);
    assert_eq!((resistant.map.significant, resistant.map.peak), (1, 5));
    assert_close(resistant.contrasts[0].displacements[5], 0.3, 0.07, "movement");
}

#[test]
fn pairs_of_groups_are_tested_on_their_own_and_corrected() {
    let values = Vec::from_iter((0..15).map(|case| f64::from(case % 5) + if case < 10 { 0.0 } else { 9.0 }));
    let effect = ask(&measured(&values, 3), &Question::new(groups("g", "aaaaabbbbbccccc")));
    let corrected =
        Vec::from_iter(effect.pairs.iter().map(|pair| (pair.groups.concat(), pair.shape_p_corrected)));
    let least = 3.0 * (2.0 / 252.0);
    assert_eq!(corrected, [("ab".into(), 1.0), ("ac".into(), least), ("bc".into(), least)]);
    assert_eq!((effect.shape.freedom, effect.shape.permutations), ([2, 12], 9999));
}

#[test]
fn questions_that_the_cases_cannot_answer_are_refused_by_name() {
    let shapes = measured(&[1.0, 4.0, 2.0, 8.0, 5.0, 7.0, 3.0, 6.0], 3);
    let by = |of_cases: &str| Question::new(groups("g", of_cases));
    let with = |covariate: Variable| Question { covariates: vec![covariate], ..by("aaaabbbb") };
    let of_subjects =
        |of_cases: &str, level| Question { subjects: Some(letters("ppqqrrss")), level, ..by(of_cases) };
    for (question, cause) in [
        (by("aaaaaaaa"), "`g` is the same throughout"),
        (Question::new(numbers("n", &[0.1; 8])), "`n` is the same throughout"),
        (by("aaaabbbc"), "only one in \"c\" (c8)"),
        (by("        "), "no case that could be tested has a value of `g`"),
        (by("aabb"), "4 values for 8 cases"),
        (with(numbers("code", &[3.0, 3.0, 3.0, 3.0, 7.0, 7.0, 7.0, 7.0])), "`code` is collinear with `g`"),
        (with(groups("site", "xxyyzzzz")), "`site` is collinear with `g`"),
        (with(groups("name", "stuvwxyz")), "different text for every case"),
        (with(groups("batch", "stuvvxyz")), "nothing is left to test against"),
        (of_subjects("aaaabbba", None), "mixed design: `g` varies within 1 subject (s)"),
        (of_subjects("aaaaaabb", None), "only one in \"b\""),
        (of_subjects("aaaabbbb", Some(Level::Within)), "varies within no `subject`"),
        (of_subjects("abababab", Some(Level::Between)), "varies within every subject"),
        (of_subjects("ababcdcd", None), "no subject links"),
    ] {
        let message = test(&shapes, &question, &Silent).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

const BUMP: [f64; 3] = [-0.6, -0.8, 0.0];

/// A blob with a smooth bump of this `height` in the direction [`BUMP`], and the point at its top.
fn bumped<const D: usize>(blob: Blob, ball: &Boundary<D>, height: f64) -> (Boundary<D>, usize) {
    let mut shape = blob.on(ball);
    let gap = |at: usize| (ball.points[at].normalize() - Vector::from_fn(|k, _| BUMP[k])).norm();
    for (at, normal) in shape.normals().into_iter().enumerate() {
        shape.points[at] += normal * height * (-(gap(at) / 0.3).powi(2)).exp();
    }
    (shape, (0..ball.points.len()).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap())
}

fn finds_the_bump<const D: usize>(kind: Kind) {
    const HEIGHT: f64 = 0.1;
    let (mut random, ball) = (random(D as u64), coarse_ball::<D>());
    let draw = |case: usize| {
        let blob = Blob(0.25 * Blob::random(&mut random).0);
        let (shape, top) = bumped(blob, &ball, HEIGHT * (case % 2) as f64);
        (shape.transformed(&Pose::scaling(random.random_range(0.9..1.1)).then(&rigid(&mut random))), top)
    };
    let (shapes, tops): (Vec<_>, Vec<_>) = (0..30).map(draw).unzip();
    let built = train(
        &shapes,
        kind,
        &Options { points: Some([80, 500][D - 2]), ..options::<D>(Correspondence::Find) },
    );
    let cohort = Cohort::new(&built.model, &Case::numbered("case", shapes.clone()), &Silent).unwrap();
    let effect =
        ask(&cohort.shapes, &Question { permutations: 1999, ..Question::new(groups("g", &"ab".repeat(15))) });

    let top = |case: usize| built.encodings[case].pose.inverse().apply(&shapes[case].points[tops[case]]);
    let planted = (0..30).map(top).sum::<Vector<D>>() / 30.0;
    let gap = |point: usize| (cohort.shapes.mean().points[point] - planted).norm() / cohort.shapes.radius();
    let (map, moves) = (&effect.map, &effect.contrasts[0].displacements);
    let (off, height) = (gap(map.peak), moves[map.peak]);
    println!("{D}D {kind}: the peak is {off:.2} radii off and {height:.3} high, p {}", map.p);
    assert!(off < 0.2 && map.p < 0.001 && (0.5 * HEIGHT..1.2 * HEIGHT).contains(&height), "{D}D {kind}");
    // Alignment leaves an opposite echo of the bump elsewhere, but no second bump.
    let mut found = (0..moves.len()).filter(|&point| map.corrected[point] <= 0.05);
    assert!(
        found.all(|point| gap(point) < 0.5 || (-height..0.5 * height).contains(&moves[point])),
        "{D}D {kind}"
    );
}

#[test]
fn a_planted_bump_is_found_where_it_was_planted() {
    for kind in KINDS {
        finds_the_bump::<2>(kind);
        finds_the_bump::<3>(kind);
    }
}

#[test]
fn size_is_no_part_of_shape_whatever_the_alignment() {
    let small = blobs::<2>(&mut random(5), 8);
    let shapes =
        [small.clone(), small.iter().map(|shape| shape.transformed(&Pose::scaling(1.2))).collect()].concat();
    let models = [
        (Kind::Pdm, Correspondence::Given),
        (Kind::Ddm, Correspondence::Find),
        (Kind::Hybrid, Correspondence::Find),
    ];
    for alignment in [Alignment::None, Alignment::Rigid, Alignment::Similarity, Alignment::Affine] {
        for (kind, correspondence) in models {
            let cohort = cohort(&shapes, kind, &Options { alignment, ..options::<2>(correspondence) });
            let effect = ask(&cohort.shapes, &Question::new(groups("g", "aaaaaaaabbbbbbbb")));
            let is_alike = effect.shape.r_squared < 0.01 && effect.map.significant == 0;
            assert!(
                is_alike && effect.size.unwrap().p < 0.001,
                "{kind} {alignment:?}: {}",
                effect.shape.r_squared
            );
            assert_close(effect.contrasts[0].size_ratio.unwrap().value, 1.44, 1e-9, kind);
        }
    }
}

#[test]
fn size_as_a_covariate_takes_out_allometry() {
    let (mut random, ball) = (random(6), coarse_ball::<2>());
    let grown = |case: usize| {
        let growth = 0.1 * vector::<1>(&mut random).x + [0.0, 0.2][case % 2];
        let shape =
            Blob(Vector::from([10.0 * growth, 0.0, 0.0, 0.0]) + 0.1 * vector::<4>(&mut random)).on(&ball);
        shape.transformed(&Pose::scaling(growth.exp() / shape.size().sqrt()))
    };
    let shapes =
        cohort(&Vec::from_iter((0..40).map(grown)), Kind::Pdm, &options::<2>(Correspondence::Given)).shapes;
    let (plain, size) = (
        Question::new(groups("g", &"ab".repeat(20))),
        Variable { name: "size".into(), values: Values::Size },
    );
    let adjusted = ask(&shapes, &Question { covariates: vec![size.clone()], ..plain.clone() });
    let (plain, allometry) = (ask(&shapes, &plain), ask(&shapes, &Question::new(size)));
    assert!(plain.shape.p < 0.001 && adjusted.shape.p > 0.05 && adjusted.size == plain.size);
    assert!(allometry.shape.r_squared > 0.9 && allometry.size.is_none());
}

#[test]
fn outliers_are_found_inside_the_model_and_outside_it() {
    let (mut random, ball) = (random(7), coarse_ball::<2>());
    let usual = Vec::from_iter((0..40).map(|_| Blob::random(&mut random).on(&ball)));
    let odd = [bumped(Blob::default(), &ball, 0.4).0, Blob(Vector::from([7.0, 0.0, 0.0, 0.0])).on(&ball)];
    let all = [&usual[..], &odd].concat();
    for kind in KINDS {
        let options = options::<2>(Correspondence::Find);
        let [of_usual, of_all] = [&usual, &all].map(|training| train(training, kind, &options).model);
        let found = |model: &Model<2>, cases: &[Boundary<2>]| {
            let cohort = Cohort::new(model, &Case::numbered("", cases.to_vec()), &Silent).unwrap();
            let mut found = cohort.outliers.found();
            found.sort();
            found
        };
        assert_eq!(found(&of_usual, &usual), [0; 0], "{kind}");
        assert_eq!(found(&of_usual, &all), [40, 41], "{kind}, as new cases");
        assert_eq!(found(&of_all, &all), [40, 41], "{kind}, as training cases");
        assert_eq!(found(&of_usual, &all[39..]), [1, 2], "{kind}, with no cohort to go by");
    }
}

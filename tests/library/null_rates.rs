//! How often the permutation tests reject when the trait has no effect.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use shapefit::Silent;
use shapefit::align::procrustes_pose;
use shapefit::geometry::{Alignment, Boundary, Vector};
use shapefit::stats::{Groups, Level, Question, Shapes, Values, Variable, test};

use crate::shapes::*;

const POINTS: usize = 16;

/// How far each point of an outline lies from an ellipse, as a share of its radius.
type Field = Vector<POINTS>;

fn angle(point: usize) -> f64 {
    TAU * point as f64 / POINTS as f64
}

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// Smooth waves and some roughness, stronger on one side, and larger in some draws than in others.
fn field(random: &mut Random) -> Field {
    let (waves, rough, strength) =
        (vector::<3>(random), vector::<POINTS>(random), (0.2 * normal(random)).exp());
    Field::from_fn(|point, _| {
        let at = angle(point);
        let smooth = waves.x + waves.y * (2.0 * at).cos() + 0.5 * waves.z * (3.0 * at).sin();
        0.02 * strength * (smooth + 0.5 * rough[point]) * (1.0 + 0.5 * at.cos())
    })
}

/// A case of a study in which shape and size depend on the covariate, and the covariate goes with the trait.
struct Row {
    subject: usize,
    by: f64,
    covariate: f64,
    field: Field,
}

/// Patients are older than controls, fewer, and scanned more often.
fn patients(random: &mut Random) -> Vec<Row> {
    let mut rows = Vec::new();
    for subject in 0..30 {
        let is_patient = subject < 10;
        let (by, own) = (f64::from(is_patient), field(random));
        let age = normal(random) + 1.5 * by;
        for visit in 0..random.random_range(if is_patient { 2..=5 } else { 1..=2 }) {
            rows.push(Row {
                subject,
                by,
                covariate: age + 0.2 * f64::from(visit),
                field: own + field(random),
            });
        }
    }
    rows
}

/// Each subject has an asymmetry of its own, and some sides are scanned twice. One side was scanned later.
fn sides(random: &mut Random) -> Vec<Row> {
    let mut rows = Vec::new();
    for subject in 0..16 {
        let own = 2.0 * field(random);
        for by in [0.0, 1.0] {
            let side = own + field(random);
            for _ in 0..random.random_range(1..=3) {
                rows.push(Row {
                    subject,
                    by,
                    covariate: normal(random) + by,
                    field: side + 0.5 * field(random),
                });
            }
        }
    }
    rows
}

/// Each subject drifts in a way of its own over the years, and gains weight.
fn visits(random: &mut Random) -> Vec<Row> {
    let mut rows = Vec::new();
    for subject in 0..20 {
        let (own, drift) = (2.0 * field(random), field(random));
        for by in (0..random.random_range(3..=4)).map(f64::from) {
            rows.push(Row {
                subject,
                by,
                covariate: normal(random) + 0.7 * by,
                field: own + by * drift + field(random),
            });
        }
    }
    rows
}

fn study(rows: &[Row], is_number: bool, seed: u64) -> (Shapes<2>, Question) {
    let outline = |field: Field| {
        let point = |at: usize| Vector::from([1.4 * angle(at).cos(), angle(at).sin()]) * (1.0 + field[at]);
        Boundary::outline((0..POINTS).map(point).collect())
    };
    let (ellipse, effect) =
        (outline(Field::zeros()), Field::from_fn(|at, _| 0.02 + 0.03 * (3.0 * angle(at)).cos()));
    let case = |row: &Row| {
        let shape = outline(row.field + effect * row.covariate);
        let aligned =
            procrustes_pose(&shape.points, &ellipse.points, Alignment::Similarity).apply_all(&shape.points);
        (aligned.iter().flatten().copied().collect::<Vec<f64>>(), shape.size())
    };
    let (coordinates, sizes) = rows.iter().map(case).unzip();
    let ids = (0..rows.len()).map(|case| case.to_string()).collect();
    let numbers = |value: fn(&Row) -> f64| Values::Numbers(rows.iter().map(|row| Some(value(row))).collect());
    let groups = |name: fn(&Row) -> String| Groups::new(rows.iter().map(|row| Some(name(row))));
    let values =
        if is_number { numbers(|row| row.by) } else { Values::Groups(groups(|row| row.by.to_string())) };
    let question = Question {
        covariates: vec![Variable { name: "covariate".into(), values: numbers(|row| row.covariate) }],
        subjects: Some(groups(|row| row.subject.to_string())),
        permutations: 99,
        seed,
        ..Question::new(Variable { name: "trait".into(), values })
    };
    (Shapes::new(&ellipse, ids, coordinates, sizes).unwrap(), question)
}

/// The shares of `count` studies in which the whole shape, the corrected map and size reject at 5%.
fn rates(count: u64, level: Level, study: impl Fn(u64) -> (Shapes<2>, Question) + Sync) -> Vector<3> {
    let rejects = |seed: u64| {
        let (shapes, question) = study(seed);
        let effect = test(&shapes, &question, &Silent).unwrap();
        assert_eq!(effect.level, level);
        Vector::from(
            [effect.shape.p <= 0.05, effect.map.significant > 0, effect.size.unwrap().p <= 0.05]
                .map(f64::from),
        )
    };
    (0..count).into_par_iter().map(rejects).sum::<Vector<3>>() / count as f64
}

fn holds_its_level(name: &str, level: Level, rows: fn(&mut Random) -> Vec<Row>, is_number: bool) {
    let draw = |seed: u64| study(&rows(&mut random(seed)), is_number, seed);
    let found = rates(1000, level, draw);
    println!("{name}: shape, map and size reject in {:?}", found.as_slice());
    assert!(found.iter().all(|rate| (0.028..=0.074).contains(rate)), "{name}: {found}");

    // The covariate does confound.
    let unadjusted = |seed| {
        let (shapes, question) = draw(seed);
        (shapes, Question { covariates: Vec::new(), ..question })
    };
    assert!(rates(40, level, unadjusted).min() > 0.25, "{name}");
}

#[test]
fn a_trait_of_the_person_is_rejected_one_time_in_twenty() {
    holds_its_level("patients", Level::Between, patients, false);
}

#[test]
fn a_trait_within_the_person_is_rejected_one_time_in_twenty() {
    holds_its_level("sides", Level::Within, sides, false);
}

#[test]
fn a_number_within_the_person_is_rejected_one_time_in_twenty() {
    holds_its_level("visits", Level::Within, visits, true);
}

#[test]
fn repeated_cases_would_mislead_if_their_subjects_were_unknown() {
    let anonymous = |seed: u64| {
        let (shapes, question) = study(&patients(&mut random(seed)), false, seed);
        (shapes, Question { subjects: None, ..question })
    };
    assert!(rates(100, Level::Between, anonymous).x > 0.15);
}

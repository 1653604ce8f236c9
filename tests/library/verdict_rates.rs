//! How often a study with an artefact and no effect is significant, from its files to its verdict.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use shapefit::Study;
use shapefit::geometry::Vector;
use shapefit::stats::{Effect, SIGNIFICANCE};

use crate::shapes::*;
use crate::studies::*;

const STUDIES: u64 = 1000;
const MOST_FALSE: f64 = 0.065;
/// Enough to show that a real effect is still found under the same artefact.
const STUDIES_WITH_EFFECT: u64 = 20;

/// The shares of `count` studies for which each of the things that `study` tells is so.
fn shares<const N: usize>(count: u64, study: impl Fn(u64) -> [bool; N] + Sync) -> Vector<N> {
    (0..count).into_par_iter().map(|seed| Vector::from(study(seed).map(f64::from))).sum::<Vector<N>>()
        / count as f64
}

/// Whether the whole shape, the map, size and spread are significant.
fn verdicts(effect: &Effect) -> [bool; 4] {
    let [size, spread] = [&effect.size, &effect.spread].map(|test| test.as_ref().unwrap().p);
    [effect.shape.p, effect.map.p, size, spread].map(|p| p <= SIGNIFICANCE)
}

/// Checks the first `tests` of the verdicts on null studies, and that an effect is found. `study` takes a seed, and
/// whether there is one.
fn holds_its_level(name: &str, tests: usize, study: impl Fn(u64, bool) -> Effect + Sync) {
    let null = shares(STUDIES, |seed| verdicts(&study(seed, false)));
    let power = shares(STUDIES_WITH_EFFECT, |seed| verdicts(&study(seed, true))).x;
    println!(
        "{name}: shape, map, size and spread are significant in {:?}, and an effect in {power}",
        null.as_slice()
    );
    assert!(null.iter().take(tests).all(|&rate| rate <= MOST_FALSE), "{name}: {null}");
    assert!(power >= 0.8, "{name}: {power}");
}

fn of_landmarks(seed: u64, groups: &[Specimens], column: &str) -> Effect {
    let files = landmarks(&mut random(seed), groups, column);
    files.effect(&files.model(), seed)
}

fn of_outlines(seed: u64, groups: [Outlines; 2]) -> Effect {
    let files = outlines(&mut random(seed), 6, groups);
    files.effect(&files.small_model(), seed)
}

#[test]
#[ignore = "a thousand studies"]
fn replicates_are_significant_one_time_in_twenty() {
    holds_its_level("replicates", 4, |seed, has_effect| {
        let a = Specimens { replicates: 3, error: 0.3, ..Specimens::new("a", 6) };
        let b = Specimens { name: "b", effect: 8.0 * f64::from(has_effect), ..a };
        of_landmarks(seed, &[a, b], ["individual", "jar", ""][seed as usize % 3])
    });
}

#[test]
#[ignore = "a thousand studies"]
fn unequal_spread_is_significant_one_time_in_twenty() {
    holds_its_level("unequal spread", 3, |seed, has_effect| {
        let b = Specimens { spread: 2.0, effect: 8.0 * f64::from(has_effect), ..Specimens::new("b", 8) };
        of_landmarks(seed, &[Specimens::new("a", 40), b], "")
    });
}

#[test]
#[ignore = "a thousand studies"]
fn pose_is_significant_at_most_one_time_in_twenty() {
    holds_its_level("pose", 4, |seed, has_effect| {
        let (a, angle) = [(Outlines::ROUND, 0.25), (Outlines::NEARLY_SYMMETRIC, 0.5)][seed as usize % 2];
        let waves = [a.waves[0] + 0.05 * f64::from(has_effect), a.waves[1], 0.0];
        of_outlines(seed, [a, Outlines { angle, waves, ..a }])
    });
}

#[test]
#[ignore = "a thousand studies"]
fn resolution_is_significant_at_most_one_time_in_twenty() {
    holds_its_level("resolution", 4, |seed, has_effect| {
        let (outline, mask) = (Outlines::PEAR, Outlines { pixel: Some([1.0; 2]), ..Outlines::PEAR });
        let [a, b] = match seed % 4 {
            0 => [mask, Outlines { pixel: Some([1.0, 4.0]), ..mask }],
            1 => [mask, Outlines { pixel: Some([2.5; 2]), ..mask }],
            2 => [2.0, 2.5].map(|side| Outlines { pixel: Some([side; 2]), ..mask }),
            _ => [outline, Outlines { points: 14, ..outline }],
        };
        let waves = [b.waves[0] + 0.25 * f64::from(has_effect), b.waves[1], 0.0];
        of_outlines(seed, [a, Outlines { waves, ..b }])
    });
}

/// Whether Goodall's F is significant when the cases are permuted, the first `count` of which are one group.
fn classical_test(cases: &[Vec<f64>], count: usize, random: &mut Random) -> bool {
    // The total is the same in every arrangement, so F rises with the distance between the means.
    let distance = |order: &[&Vec<f64>]| {
        let mean = |cases: &[&Vec<f64>], at: usize| {
            cases.iter().map(|own| own[at]).sum::<f64>() / cases.len() as f64
        };
        (0..cases[0].len())
            .map(|at| (mean(&order[..count], at) - mean(&order[count..], at)).powi(2))
            .sum::<f64>()
    };
    let mut order = Vec::from_iter(cases);
    let (observed, permutations) = (distance(&order), by_group(0).permutations);
    let reaches = |_: &usize| {
        order.shuffle(random);
        distance(&order) >= observed
    };
    (1 + (0..permutations).filter(reaches).count()) as f64 / (1 + permutations) as f64 <= SIGNIFICANCE
}

#[test]
#[ignore = "a thousand studies"]
fn equal_spread_keeps_the_power_of_the_classical_test() {
    for (counts, effect) in [([12, 12], 2.2), ([40, 8], 2.1)] {
        let [robust, classical] = shares(STUDIES, |seed| {
            let groups =
                [Specimens::new("a", counts[0]), Specimens { effect, ..Specimens::new("b", counts[1]) }];
            let files = landmarks(&mut random(seed), &groups, "");
            let Study::Space(study) = files.study(&files.model(), &by_group(seed)) else {
                panic!("they are 3D")
            };
            let classical = classical_test(study.cohort.shapes.coordinates(), counts[0], &mut random(seed));
            [verdicts(&study.tested.unwrap().1)[0], classical]
        })
        .into();
        println!("{counts:?}: the power is {robust}, and that of the classical test {classical}");
        assert!((0.3..0.9).contains(&classical) && robust >= classical - 0.05, "{counts:?}");
    }
}

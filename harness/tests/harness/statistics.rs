use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use shapefit_harness::{Bootstrap, Errors, Verdict};

fn normal(count: usize, seed: u64) -> Vec<f64> {
    ChaCha8Rng::seed_from_u64(seed).sample_iter(StandardNormal).take(count).collect()
}

fn each_alone(count: usize) -> Vec<usize> {
    (0..count).collect()
}

#[test]
fn a_large_sample_gives_the_textbook_interval() {
    let interval = Bootstrap::new(&each_alone(900), 0).mean(&normal(900, 1));
    assert!(((interval.high - interval.low) / (2.0 * 1.96 / 30.0) - 1.0).abs() < 0.1, "{interval:?}");
}

#[test]
fn intervals_from_ten_subjects_hold_the_mean_95_times_in_100() {
    let intervals = (0..600).map(|seed| Bootstrap::new(&each_alone(10), 0).mean(&normal(10, seed)));
    let held = intervals.filter(|interval| interval.low < 0.0 && 0.0 < interval.high).count();
    assert!((555..=585).contains(&held), "{held} of 600");
}

#[test]
fn copies_of_a_subject_do_not_narrow_the_interval() {
    let values = normal(20, 2);
    let once = Bootstrap::new(&each_alone(20), 0).mean(&values);
    let often = Bootstrap::new(&each_alone(20).repeat(4), 0).mean(&values.repeat(4));
    assert!((once.low - often.low).abs() < 1e-12 && (once.high - often.high).abs() < 1e-12);
}

/// Judges models at 1 and 2 modes. All find the same cases hard, and each adds its offsets and noise.
fn judge(cases: usize, models: &[(&str, [f64; 2])]) -> Verdict {
    let difficulty: Vec<_> = (0..cases).map(|case| 1.0 + 2.0 * case as f64 / (cases - 1) as f64).collect();
    let errors = |(place, (label, offsets)): (usize, &(&str, [f64; 2]))| {
        let noise = |case: usize| if (case + place).is_multiple_of(2) { 0.01 } else { -0.01 };
        let at = |offset| (0..cases).map(|case| difficulty[case] + offset + noise(case)).collect();
        Errors { label: label.to_string(), by_modes: offsets.map(at).into() }
    };
    let errors: Vec<_> = models.iter().enumerate().map(errors).collect();
    Verdict::decide(&errors, &[1, 2], Bootstrap::new(&each_alone(cases), 0), Some("mm"))
}

#[test]
fn pairing_finds_a_small_lead_and_the_sentence_gives_its_size() {
    let verdict = judge(40, &[("A", [0.0; 2]), ("B", [-0.05; 2])]);
    assert_eq!(verdict.winner.as_deref(), Some("B"));
    let start = "The B is better here: on unseen shapes, averaged over 1 to 2 modes, the B's Hausdorff \
                 error is 0.0500 mm (2.5%) below the A's (95% interval 0.04";
    assert!(verdict.sentence.starts_with(start), "{}", verdict.sentence);
}

#[test]
fn a_lead_within_the_noise_or_on_five_subjects_is_no_win() {
    let noisy = judge(40, &[("A", [0.0; 2]), ("B", [0.001; 2])]);
    assert!(
        noisy.winner.is_none() && noisy.sentence.starts_with("The A and the B cannot be told apart here")
    );
    let few = judge(5, &[("A", [0.0; 2]), ("B", [1.0; 2])]);
    assert!(few.winner.is_none() && few.sentence.contains("with only 5 subjects"));
}

#[test]
fn curves_that_cross_are_said_to() {
    let verdict = judge(40, &[("A", [0.0, 0.0]), ("B", [-0.3, 0.1])]);
    assert_eq!(verdict.winner.as_deref(), Some("B"));
    assert!(verdict.sentence.ends_with("though the A is ahead at 2 modes."), "{}", verdict.sentence);
}

#[test]
fn a_winner_must_beat_every_rival() {
    let clear = judge(40, &[("A", [0.2; 2]), ("B", [0.1; 2]), ("C", [0.0; 2])]);
    assert!(clear.sentence.starts_with("The C is best here") && clear.sentence.contains("98.3% interval"));
    let level = judge(40, &[("A", [0.2; 2]), ("B", [0.001; 2]), ("C", [0.0; 2])]);
    assert!(level.winner.is_none() && level.sentence.starts_with("The C and the B cannot be told apart"));
    let alone = judge(40, &[("A", [0.0; 2])]);
    assert!(alone.winner.is_none() && alone.sentence.contains("error is 2.00 mm"));
}

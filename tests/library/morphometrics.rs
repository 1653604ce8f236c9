//! Formulae, symmetry, classification and partial least squares: what they find, and how often they find nothing.

use rand::RngExt;
use rayon::prelude::*;
use shapefit::Silent;
use shapefit::StatsOptions;
use shapefit::align::procrustes_pose;
use shapefit::geometry::{Alignment, Boundary, Pose, Vector};
use shapefit::stats::{
    Anova, Components, Formula, Groups, MirrorImages, Sampling, Shapes, Symmetry, Values, Variable, anova,
    classify, matching_symmetry, object_symmetry, pls,
};
use shapefit::training::Scheme;

use crate::semilandmarks::{PAIRS, skull};
use crate::shapes::*;
use crate::studies::Files;

const POINTS: usize = 11;

/// How far each coordinate of a skull is moved.
type Change = Vector<{ 3 * POINTS }>;

fn noise(random: &mut Random) -> Change {
    0.05 * vector(random)
}

fn normal(random: &mut Random) -> f64 {
    vector::<1>(random).x
}

/// A fixed change, of about the size of the noise.
fn effect(seed: u64) -> Change {
    noise(&mut random(1_000_000 + seed))
}

/// The change of a skull's mirror image.
fn mirrored(change: &Change) -> Change {
    Change::from_fn(|at, _| {
        change[if at < 24 { ((at / 3) ^ 1) * 3 + at % 3 } else { at }] * if at % 3 == 0 { -1.0 } else { 1.0 }
    })
}

fn shapes(changes: &[Change]) -> Shapes<3> {
    let mean = skull();
    let aligned = |change: &Change| {
        let own = Vec::from_iter(
            mean.iter()
                .zip(change.as_slice().chunks(3))
                .map(|(point, by)| point + Vector::from_column_slice(by)),
        );
        procrustes_pose(&own, &mean, Alignment::Similarity)
            .apply_all(&own)
            .iter()
            .flatten()
            .copied()
            .collect()
    };
    let ids = (0..changes.len()).map(|case| case.to_string()).collect();
    Shapes::new(
        &Boundary::landmarks(skull()),
        ids,
        changes.iter().map(aligned).collect(),
        vec![1.0; changes.len()],
    )
    .unwrap()
}

fn groups(of_case: impl IntoIterator<Item = usize>) -> Groups {
    Groups::new(of_case.into_iter().map(|group| Some(group.to_string())))
}

fn factor(name: &str, of_case: impl IntoIterator<Item = usize>) -> Variable {
    Variable { name: name.into(), values: Values::Groups(groups(of_case)) }
}

fn number(name: &str, values: &[f64]) -> Variable {
    Variable { name: name.into(), values: Values::Numbers(values.iter().copied().map(Some).collect()) }
}

/// Each subject has so many cases in a row.
fn sampling(cases: usize, each: usize, seed: u64) -> Sampling {
    Sampling { subjects: Some(groups((0..cases).map(|case| case / each))), permutations: 99, seed }
}

fn fit(
    changes: &[Change],
    terms: &str,
    variables: &[Variable],
    at: &[&str],
    sampling: &Sampling,
) -> shapefit::Result<Anova> {
    let formula: Formula = terms.parse()?;
    let named = |name: &str| variables.iter().find(|own| own.name == name).unwrap().clone();
    let variables = Vec::from_iter(formula.predictors().iter().map(|own| named(&own.column)));
    let at = Vec::from_iter(at.iter().map(|text| text.parse().unwrap()));
    anova(&shapes(changes), &formula, &variables, &at, sampling, &Silent)
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn formulae_are_read_as_in_r() {
    for (text, labels) in [
        ("shape ~ a*b - a:b + log(c)", "a b log(c)"),
        ("(a+b+c)^2", "a b c a:b a:c b:c"),
        ("a/b + I(x^2)", "a I(x^2) a:b"),
        ("`body-mass` + factor(year)", "body-mass factor(year)"),
    ] {
        assert_eq!(text.parse::<Formula>().unwrap().labels().join(" "), labels);
    }
    for text in ["", "a +", "a + (b", "x^2", "a - 1", "poly(x, 2)", "a | b * (", &"(".repeat(2000)] {
        assert!(text.parse::<Formula>().is_err(), "{text}");
    }
}

#[test]
fn a_formula_gives_its_terms_its_fitted_shapes_and_what_they_leave() {
    let mut random = random(1);
    let ages = Vec::from_iter((0..40).map(|_| random.random_range(0.0..4.0)));
    let truth =
        |age: f64, sex: usize| effect(0) * age + effect(1) * sex as f64 + effect(2) * age * sex as f64;
    let changes = Vec::from_iter((0..40).map(|case| truth(ages[case], case % 2) + 0.1 * noise(&mut random)));
    let variables = [number("age", &ages), factor("sex", (0..40).map(|case| case % 2))];
    let found = fit(&changes, "age*sex", &variables, &["age=3,sex=1"], &sampling(40, 1, 0)).unwrap();
    assert!(found.table[..3].iter().all(|row| row.df == 1 && row.p == Some(0.01)) && found.table[3].df == 36);
    assert!((found.table.iter().map(|row| row.r_squared).sum::<f64>() - 1.0).abs() < 1e-9);
    let expected = shapes(&[truth(3.0, 1)]);
    assert!(distance(&found.fitted.coordinates[0], &expected.coordinates()[0]) < 0.02 * truth(3.0, 1).norm());
    let mean = Vec::from_iter(shapes(&changes).mean().points.iter().flatten().copied());
    assert!(found.residuals.coordinates.iter().all(|own| distance(own, &mean) < 0.2 * effect(0).norm()));

    for at in ["weight=3", "sex=2", "age=old"] {
        assert!(fit(&changes, "age*sex", &variables, &[at], &sampling(40, 1, 0)).is_err(), "{at}");
    }
}

#[test]
fn many_sites_give_the_same_sums_of_squares_wherever_they_stand() {
    let mut random = random(2);
    let changes = Vec::from_iter(
        (0..120).map(|case| effect(case / 4) + effect(99) * (case % 2) as f64 + noise(&mut random)),
    );
    let variables =
        [factor("site", (0..120).map(|case| case / 4)), factor("group", (0..120).map(|case| case % 2))];
    // As the first term the sites are strata, and otherwise columns. The design is balanced.
    let [first, last] = ["site+group", "group+site"]
        .map(|terms| fit(&changes, terms, &variables, &[], &sampling(120, 1, 0)).unwrap().table);
    for (a, b) in [(0, 1), (1, 0), (2, 2)] {
        assert!(
            first[a].df == last[b].df
                && (first[a].ss / last[b].ss - 1.0).abs() < 1e-9
                && first[a].p == last[b].p
        );
    }
}

fn of_one_object(changes: &[Change], sampling: &Sampling) -> Symmetry {
    let scheme = Scheme { pairs: PAIRS.map(|pair| pair.map(|point| point - 1)).into(), ..Default::default() };
    object_symmetry(&MirrorImages::of_landmarks(&shapes(changes), &scheme).unwrap(), sampling, &Silent)
        .unwrap()
}

/// Each of `count` individuals twice, with so much symmetric variation, directional and fluctuating asymmetry.
fn objects(random: &mut Random, count: usize, [individual, side, fluctuating]: [f64; 3]) -> Vec<Change> {
    let twice = |_| {
        let (own, other) = (noise(random), fluctuating * noise(random) + side * effect(0));
        let shape = individual * (own + mirrored(&own)) + other - mirrored(&other);
        [(); 2].map(|()| shape + noise(random))
    };
    (0..count).flat_map(twice).collect()
}

/// The same for two matching sides, each twice.
fn wings(
    random: &mut Random,
    count: usize,
    [individual, side, fluctuating]: [f64; 3],
    seed: u64,
) -> Symmetry {
    let mut changes = Vec::new();
    for _ in 0..count {
        let own = individual * noise(random);
        for sign in [-1.0, 1.0] {
            let wing = own + sign * side * effect(0) + fluctuating * noise(random);
            changes.extend([(); 2].map(|()| wing + noise(random)));
        }
    }
    let side = factor("side", (0..4 * count).map(|case| case / 2 % 2));
    matching_symmetry(&shapes(&changes), &side, &sampling(4 * count, 4, seed), &Silent).unwrap()
}

#[test]
fn each_kind_of_asymmetry_is_found_where_it_is() {
    let changes = objects(&mut random(3), 20, [2.0, 1.0, 0.7]);
    let (object, matching) =
        (of_one_object(&changes, &sampling(40, 2, 0)), wings(&mut random(3), 20, [3.0, 1.0, 1.0], 0));
    for found in [&object, &matching] {
        assert_eq!(
            Vec::from_iter(found.table.iter().map(|row| (row.df, row.p))),
            [(19, Some(0.01)), (1, Some(0.01)), (19, Some(0.01)), (40, None)]
        );
        assert!(found.map.significant > 5);
    }
    let symmetric = Change::from_column_slice(&object.symmetric.coordinates[0]);
    let lengths = |own: &Change| {
        Vec::from_iter((0..POINTS).map(|at| (own.fixed_rows::<3>(3 * at) - own.fixed_rows::<3>(24)).norm()))
    };
    assert!(distance(&lengths(&symmetric), &lengths(&mirrored(&symmetric))) < 1e-6);
}

#[test]
fn the_plane_of_a_dense_model_is_found_and_so_is_a_bump_on_one_side() {
    let mut random = random(4);
    let mut study = |bump: f64| {
        let (files, mut manifest) = (Files::new(""), "shape\n".to_owned());
        for case in 0..12 {
            let (waves, count) = (0.01 * vector::<3>(&mut random), 70 + case);
            let point = |at: usize| {
                let angle = std::f64::consts::TAU * at as f64 / count as f64;
                let even = 1.0
                    + 0.25 * (2.0 * angle).cos()
                    + (0.12 + waves.x) * (3.0 * angle).cos()
                    + waves.y * (4.0 * angle).cos();
                let odd = 0.3 * waves.z * (3.0 * angle).sin() + bump * (-(angle - 1.6).powi(2) / 0.08).exp();
                Vector::from([angle.cos(), angle.sin()]) * 20.0 * (even + odd)
            };
            let turn = Pose { linear: *nalgebra::Rotation2::new(0.6).matrix(), ..Pose::identity() };
            files.put(
                &format!("{case}.csv"),
                shapefit::io::shape_bytes(
                    &Boundary::outline((0..count).map(point).collect()).transformed(&turn),
                ),
            );
            manifest += &format!("{case}.csv\n");
        }
        files.put("all.csv", manifest);
        let options = StatsOptions { symmetry: true, permutations: 199, ..Default::default() };
        files.study(&files.small_model(), &options).morphometrics().symmetry.clone().unwrap()
    };
    let (even, bumped) = (study(0.0), study(0.06));
    assert!(even.table[1].p > Some(0.05) && even.table[1].r_squared < 0.05, "{:?}", even.table);
    assert!(bumped.table[1].p < Some(0.01) && bumped.table[1].r_squared > 0.3, "{:?}", bumped.table);
    let most = bumped.directional.displacements.iter().fold(0f64, |most, own| most.max(own.abs()));
    assert!((0.5..1.3).contains(&most), "{most}");
}

#[test]
fn groups_that_differ_are_told_apart_and_columns_that_covary_are_found() {
    let mut random = random(5);
    let [food, other] = [(); 2].map(|()| Vec::from_iter((0..45).map(|_| normal(&mut random))));
    let changes = Vec::from_iter(
        (0..45).map(|case| effect(case as u64 % 3) + effect(9) * food[case] + noise(&mut random)),
    );
    let (shapes, sampling) = (shapes(&changes), sampling(45, 1, 0));
    let found = classify(
        &shapes,
        &factor("kind", (0..45).map(|case| case % 3)),
        &[],
        Components::AtMost(50),
        &sampling,
        &Silent,
    )
    .unwrap();
    assert!(
        found.accuracy > 0.95
            && found.shares.len() == 2
            && found.confusion.iter().all(|row| row.iter().sum::<usize>() == 15)
    );
    let found = pls(&shapes, &[number("other", &other), number("food", &food)], &sampling, &Silent).unwrap();
    assert!(found.correlation > 0.9 && found.p == 0.01 && found.axes[0].loadings[1] > 0.95, "{found:?}");
}

const STUDIES: u64 = 1000;

/// Asserts that each of the named tests rejects in about one null study of twenty.
fn hold_their_level<const N: usize>(names: [&str; N], study: impl Fn(&mut Random, u64) -> [f64; N] + Sync) {
    let rejects = |seed: u64| Vector::from(study(&mut random(seed), seed).map(|p| f64::from(p <= 0.05)));
    let rates = (0..STUDIES).into_par_iter().map(rejects).sum::<Vector<N>>() / STUDIES as f64;
    let found = Vec::from_iter(names.iter().zip(rates.iter()));
    println!("{found:?}");
    assert!(rates.iter().all(|rate| (0.028..=0.074).contains(rate)), "{found:?}");
}

#[test]
fn terms_and_pairs_hold_their_level_beside_a_confounder() {
    hold_their_level(["species", "site", "species:site", "pair", "disparity"], |random, seed| {
        // Each subject is digitised twice, the cells are unequal, and one species is larger.
        let [species, site] = [|at: usize| usize::from(at >= 12), |at: usize| usize::from(at % 5 < 2)];
        let (mut sizes, mut changes) = (Vec::new(), Vec::new());
        for subject in 0..32 {
            let (size, own) = (normal(random) + 1.5 * species(subject) as f64, noise(random));
            sizes.extend([size; 2]);
            changes.extend([(); 2].map(|()| effect(0) * size + own + 0.3 * noise(random)));
        }
        let cases = || (0..64).map(|case| case / 2);
        let variables =
            [number("x", &sizes), factor("species", cases().map(species)), factor("site", cases().map(site))];
        let found = fit(&changes, "x+species*site", &variables, &[], &sampling(64, 2, seed)).unwrap();
        let pair = &found.pairwise[2].pairs[1];
        [found.table[1].p, found.table[2].p, found.table[3].p, pair.p, pair.disparity_p].map(Option::unwrap)
    });
}

#[test]
fn terms_hold_their_level_with_unequal_spread_within_subjects_and_among_many_sites() {
    hold_their_level(
        ["unequal spread", "within subjects", "its interaction", "beside sites", "sites"],
        |random, seed| {
            let changes =
                Vec::from_iter((0..32).map(|case| noise(random) * if case < 8 { 2.5 } else { 1.0 }));
            let group = factor("group", (0..32).map(|case| usize::from(case < 8)));
            let spread = fit(&changes, "group", &[group], &[], &sampling(32, 1, seed)).unwrap().table;

            let visits = |subject: usize| {
                let own = 3.0 * noise(random) + effect(0) * (subject % 2) as f64;
                [(); 2].map(|()| own + noise(random))
            };
            let changes = Vec::from_iter((0..16).flat_map(visits));
            let variables = [
                factor("group", (0..32).map(|case| case / 2 % 2)),
                factor("visit", (0..32).map(|case| case % 2)),
            ];
            let within = fit(&changes, "group*visit", &variables, &[], &sampling(32, 2, seed)).unwrap().table;

            let ages = Vec::from_iter((0..60).map(|case| normal(random) + 0.2 * (case / 3) as f64));
            let variables = [factor("site", (0..60).map(|case| case / 3)), number("age", &ages)];
            let [beside, sites] = [1.0, 0.0].map(|of_site| {
                let changes = Vec::from_iter((0..60).map(|case| of_site * effect(case / 3) + noise(random)));
                fit(&changes, "site+age", &variables, &[], &sampling(60, 1, seed)).unwrap().table
            });
            [spread[0].p, within[1].p, within[2].p, beside[1].p, sites[0].p].map(Option::unwrap)
        },
    );
}

/// The p of each row of a table of symmetry and of its map, each in a study that has everything but that.
fn null_symmetry(mut study: impl FnMut([f64; 3]) -> Symmetry, alike: f64) -> [f64; 4] {
    let [individual, side, fluctuating] =
        [[alike, 1.0, 1.0], [2.0, 0.0, 1.0], [2.0, 1.0, 0.0]].map(&mut study);
    [individual.table[0].p.unwrap(), side.table[1].p.unwrap(), side.map.p, fluctuating.table[2].p.unwrap()]
}

#[test]
fn the_tests_of_symmetry_hold_their_level() {
    let names = ["individual", "side", "map", "individual:side"];
    hold_their_level(names, |random, seed| {
        null_symmetry(|sizes| of_one_object(&objects(random, 14, sizes), &sampling(28, 2, seed)), 1.0)
    });
    hold_their_level(names, |random, seed| null_symmetry(|sizes| wings(random, 12, sizes, seed), 0.0));
}

#[test]
fn pls_holds_its_level_and_random_labels_are_classified_by_chance() {
    // Each subject is digitised twice, which would give its label away if only one case were left out.
    let twice = |random: &mut Random| {
        let both = |_| {
            let own = noise(random) + effect(0) * normal(random);
            [(); 2].map(|()| own + 0.1 * noise(random))
        };
        shapes(&Vec::from_iter((0..30).flat_map(both)))
    };
    hold_their_level(["pls"], |random, seed| {
        let block = ["a", "b", "c"]
            .map(|name| number(name, &Vec::from_iter((0..30).flat_map(|_| [normal(random); 2]))));
        [pls(&twice(random), &block, &sampling(60, 2, seed), &Silent).unwrap().p]
    });
    let accuracy = |seed: u64| {
        let labels = factor("label", (0..60).map(|case| case / 2 % 3));
        classify(
            &twice(&mut random(seed)),
            &labels,
            &[],
            Components::AtMost(50),
            &sampling(60, 2, seed),
            &Silent,
        )
        .unwrap()
        .accuracy
    };
    let mean = (0..STUDIES).into_par_iter().map(accuracy).sum::<f64>() / STUDIES as f64;
    println!("random labels of three groups: {mean}");
    assert!((mean - 1.0 / 3.0).abs() < 0.02, "{mean}");
}

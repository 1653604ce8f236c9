//! No verdict that an artefact explains, and real effects still found: one study of each kind.

use std::collections::BTreeSet;

use rand::RngExt;
use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::image::{Grid, Image};
use shapefit::io::{image_bytes, shape_bytes};
use shapefit::stats::{Confounder, Effect, SubjectSource};
use shapefit::training::Kind;
use shapefit::{BuildOptions, Finding, Model, ReadOptions, StatsOptions};

use crate::shapes::*;
use crate::studies::*;

fn replicated(error: f64, column: &str) -> Files {
    let a = Specimens { replicates: 4, error, ..Specimens::new("a", 6) };
    landmarks(&mut random(3), &[a, Specimens { name: "b", ..a }], column)
}

fn effect_of(files: &Files) -> Effect {
    files.effect(&files.model(), 0)
}

#[test]
fn replicates_give_one_result_however_their_subjects_are_known() {
    let named = effect_of(&replicated(0.2, "subject"));
    assert_eq!((named.subjects, named.shape.freedom), (12, [1, 10]));
    for column in ["Patient ID", "jar", ""] {
        let found = effect_of(&replicated(0.2, column));
        let source = match column {
            "" => SubjectSource::NearCopies,
            name => SubjectSource::Column(name.to_lowercase()),
        };
        assert_eq!((found.subjects, &found.subjects_from[..]), (12, &[source][..]), "{column}");
        assert_close(found.shape.f, named.shape.f, 1e-9, column);
    }
    // Litter mates are no copies, and are not independent either.
    assert_eq!(effect_of(&replicated(1.3, "litter")).subjects, 12);
}

#[test]
fn the_callers_subjects_stand_and_independent_cases_stay_apart() {
    let files = replicated(0.2, "jar");
    let read = ReadOptions { subject: Some("id".into()), ..Default::default() };
    let study = files.study(&files.model(), &StatsOptions { read, ..by_group(0) });
    assert_eq!(study.effect().unwrap().subjects, 48);
    assert!(study.notes().iter().any(|note| note.to_string().contains("too alike to be independent")));

    let far_apart =
        [Specimens::new("a", 30), Specimens { effect: 50.0, spread: 0.1, ..Specimens::new("b", 5) }];
    assert_eq!(effect_of(&landmarks(&mut random(1), &far_apart, "")).subjects, 35);
}

#[test]
fn a_difference_in_spread_is_a_result_of_its_own() {
    let groups = [Specimens::new("a", 40), Specimens { spread: 3.0, ..Specimens::new("b", 8) }];
    let effect = effect_of(&landmarks(&mut random(2), &groups, ""));
    assert!(
        effect.shape.f > 2.0 * effect.shape.robust_f && effect.shape.p > 0.05 && effect.map.significant == 0,
        "{:?}",
        effect.shape.p
    );
    assert!(effect.spread.unwrap().p <= 0.01);
    assert_close(effect.groups[1].spread / effect.groups[0].spread, 3.0, 0.5, "the ratio of the spreads");
    let [own, rest] = effect.shape.sums_of_squares;
    assert_close(effect.shape.f, own / (rest / 46.0), 1e-9, "the classical F");
    assert_eq!(effect.contrasts[0].distance_interval.unwrap()[0], 0.0);
}

#[test]
fn a_pose_that_the_shapes_do_not_fix_is_no_difference() {
    let round = Outlines::ROUND;
    for (a, angle) in [(round, 0.25), (Outlines::NEARLY_SYMMETRIC, 0.5)] {
        let files = outlines(&mut random(4), 15, [a, Outlines { angle, ..a }]);
        let loaded = Model::from_bytes(files.small_model().to_bytes().unwrap()).unwrap();
        let study = files.study(&loaded, &by_group(0));
        let effect = study.effect().unwrap();
        assert!(effect.shape.p > 0.05 && effect.map.significant == 0, "{angle}: {}", effect.shape.p);
        if angle == 0.25 {
            assert_eq!(effect.shape.cannot_be_told_from, Some(Confounder::Pose));
            assert!(study.notes().iter().any(|note| note.finding == Finding::PoseUncertain));
        }
    }
    let files = outlines(&mut random(4), 15, [round, Outlines { waves: [0.025, 0.025, 0.0], ..round }]);
    assert!(files.effect(&files.small_model(), 0).shape.p <= 0.01);
}

#[test]
fn resolution_is_no_difference_and_hides_no_large_one() {
    let (outline, mask) = (Outlines::PEAR, Outlines { pixel: Some([1.0; 2]), ..Outlines::PEAR });
    let kinds = [
        (mask, Outlines { pixel: Some([1.0, 5.0]), ..mask }, Confounder::VoxelSize),
        // A picture with no spacing shows its resolution as size.
        (mask, Outlines { radius: 6.0, ..mask }, Confounder::VoxelSize),
        (outline, Outlines { points: 12, ..outline }, Confounder::MeshResolution),
    ];
    for (a, b, cause) in kinds {
        let effect = |b: Outlines| {
            let files = outlines(&mut random(5), 15, [a, b]);
            files.effect(&files.small_model(), 0)
        };
        let null = effect(b);
        assert!(null.shape.p > 0.05 && null.map.significant == 0, "{cause:?}: {}", null.shape.p);
        assert_eq!(null.shape.cannot_be_told_from, Some(cause));
        assert_eq!(null.size.unwrap().p <= 0.05, a.radius != b.radius, "{cause:?}");
        let real = effect(Outlines { waves: [0.5, 0.12, 0.0], ..b });
        assert!(real.shape.p <= 0.01 && real.shape.cannot_be_told_from.is_none(), "{cause:?}");
    }
}

#[test]
fn names_are_the_same_in_either_unicode_form() {
    let (composed, decomposed) = ("\u{e9}", "e\u{301}");
    let files = outlines(&mut random(6), 6, [Outlines::PEAR; 2]);
    let (mut manifest, mut table) = ("id,shape\n".to_owned(), "id,group,subject\n".to_owned());
    for case in 0..12 {
        let e = [composed, decomposed][case % 2];
        manifest += &format!("{decomposed}{case},{case}.csv\n");
        table += &format!("{composed}{case},{}{e},Ren{e}{}\n", ["op", "sant"][case / 6], case / 2);
    }
    files.put("all.csv", manifest);
    files.put("table.csv", table);
    let read = ReadOptions { table: Some(files.0.path().join("table.csv")), ..Default::default() };
    let study = files.study(&files.small_model(), &StatsOptions { read, ..by_group(0) });
    let groups = &study.effect().unwrap().groups;
    assert_eq!(Vec::from_iter(groups.iter().map(|group| (group.cases, group.subjects))), [(6, 3); 2]);
}

#[test]
fn masks_that_thick_slices_make_equal_are_no_copies_but_repeated_files_are() {
    let subjects = |variation: f64, copies: usize| {
        let (files, mut table, random) = (Files::new(""), "shape,group,spacing\n".to_owned(), &mut random(1));
        let linear = Matrix::from_diagonal(&[1.0, 8.0].into());
        let grid = Grid { size: [80, 9], to_world: Pose { linear, shift: [-40.0, -32.0].into() } };
        let mut masks = BTreeSet::new();
        for subject in 0..24 {
            let [length, width, taper] = (variation * vector::<3>(random)).add_scalar(1.0).into();
            let inside =
                |p: &Vector<2>| (p.x / 26.0 / length).hypot(p.y / (18.0 * width - 0.17 * taper * p.x)) < 1.0;
            let mask = image_bytes(&Image::from_fn(grid, |p| u8::from(inside(p)))).unwrap();
            for copy in 0..copies {
                files.put(&format!("{subject}-{copy}.png"), &mask);
                table += &format!("{subject}-{copy}.png,{},1x8\n", ["a", "b"][subject % 2]);
            }
            masks.insert((subject % 2, mask));
        }
        files.put("all.csv", table);
        (masks.len(), files.effect(&files.small_model(), 0).subjects)
    };
    let (distinct, found) = subjects(0.02, 1);
    assert!(distinct < 24 && found == 24, "{distinct} masks, {found} subjects");
    let (distinct, found) = subjects(0.04, 2);
    assert!(found <= 24, "{distinct} masks, {found} subjects");
}

#[test]
fn the_density_of_clouds_is_no_difference() {
    let (files, mut table, random) = (Files::new(""), "shape,group\n".to_owned(), &mut random(7));
    for case in 0..10 {
        // A box with round edges, which a surface through few points makes rounder.
        let sides = Vector::from([13.0, 18.0, 28.0]) + 0.1 * vector::<3>(random);
        let count = [3000, 500][case % 2] + random.random_range(0..20);
        let point = |_| {
            let way = vector::<3>(random);
            way.component_mul(&sides) / way.map(|x| x.powi(8)).sum().powf(0.125)
        };
        files.put(&format!("{case}.ply"), shape_bytes(&Boundary::landmarks((0..count).map(point).collect())));
        table += &format!("{case}.ply,{}\n", ["dense", "sparse"][case % 2]);
    }
    files.put("all.csv", table);
    let options = BuildOptions { kind: Some(Kind::Ddm), points: Some(300), ..Default::default() };
    let effect = files.effect(&Model::build(files.0.path().join("all.csv"), &options).unwrap(), 0);
    assert!(effect.shape.p > 0.05 && effect.map.significant == 0 && effect.size.unwrap().p > 0.05);
    assert_eq!(effect.shape.cannot_be_told_from, Some(Confounder::PointDensity));
}

//! Poses that a rigid residual gets wrong, and the doubts that are left.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use shapefit::dataset::Given;
use shapefit::geometry::{Boundary, Pose, Vector};
use shapefit::image::contour_implicit;
use shapefit::io::{Content, Input};
use shapefit::training::{Correspondence, Kind, Options};
use shapefit::{BuildOptions, Finding, Model, StatsOptions};

use crate::shapes::*;

/// A tube whose head is at positive x, and whose middle sags by `bend`.
fn tube(bend: f64) -> Boundary<2> {
    let field = move |p: &Vector<2>| {
        let along = p.x.clamp(-2.0, 2.0);
        let radius = 0.25 + 0.12 * (-3.0 * (along - 2.0).powi(2)).exp();
        (p.x - along).hypot(p.y - 0.25 * bend * along * along) - radius
    };
    contour_implicit(field, [Vector::repeat(-3.0), Vector::repeat(3.0)], 0.03)
}

#[test]
fn a_tube_that_bends_either_way_keeps_its_head_in_any_pose() {
    let (mut random, options) =
        (random(1), Options { correspondence: Correspondence::Find, ..Options::default() });
    let bends = Vec::from_iter((0..16).map(|_| random.random_range(-1.0..1.0)));
    for are_turned in [false, true] {
        let poses = Vec::from_iter(
            bends.iter().map(|_| if are_turned { rigid(&mut random) } else { Pose::identity() }),
        );
        let shapes =
            Vec::from_iter(bends.iter().zip(&poses).map(|(&bend, pose)| tube(bend).transformed(pose)));
        let built = train(&shapes, Kind::Pdm, &options);
        let first_points = built.encodings.iter().zip(&poses).map(|(encoding, pose)| {
            Vec::from_iter(pose.inverse().apply_all(&built.model.floor(encoding).points).iter().map(|p| p.x))
        });
        let along = Vec::from_iter(first_points);
        let head = (0..along[0].len()).max_by(|&a, &b| along[0][a].total_cmp(&along[0][b])).unwrap();
        assert!(along.iter().all(|own| own[head] > 2.0), "{are_turned}");
    }
}

/// An outline whose distance from its centre is `radius` of the angle, with a count of points of its own.
fn given(case: usize, pose: Pose<2>, radius: impl Fn(f64) -> f64) -> Given {
    let count = 300 + 7 * case;
    let angles = (0..count).map(|at| TAU * at as f64 / count as f64);
    let shape = Boundary::outline(angles.map(|a| Vector::from([a.cos(), a.sin()]) * radius(a)).collect());
    let shape = shape.transformed(&pose);
    let mut given = Given::from(Input::memory(&format!("c{case}"), move || Content::of_shape(shape.clone())));
    given.columns.insert("site".into(), ["a", "b"][case % 2].into());
    given
}

#[test]
fn poses_that_the_shapes_leave_open_are_named_by_a_build_and_by_a_test() {
    let mut random = random(2);
    let mut set = |lopsided: f64| {
        let mut case = |case: usize| {
            let length = random.random_range(0.25..0.35);
            given(case, rigid(&mut random), |a| 1.0 + length * (2.0 * a).cos() + lopsided * (3.0 * a).cos())
        };
        Vec::from_iter((0..10).map(&mut case))
    };
    for (cases, ambiguous) in [(set(0.0), 10), (set(0.1), 0)] {
        let model = Model::build(cases.clone(), &BuildOptions::default()).unwrap();
        assert_eq!(model.review().unwrap().found(|own| *own == Finding::PoseAmbiguous).len(), ambiguous);
        let study =
            model.stats(cases, &StatsOptions { by: Some("site".into()), ..Default::default() }).unwrap();
        assert_eq!(study.effect().unwrap().ambiguous_poses.len(), ambiguous);
    }
}

#[test]
fn a_case_with_a_limb_that_the_others_lack_is_doubtful() {
    let case = |case: usize| {
        let limb = |a: f64| if case == 4 { 1.2 * (-40.0 * (a - 0.5 * PI).powi(2)).exp() } else { 0.0 };
        let length = 0.25 + 0.01 * case as f64;
        given(case, Pose::identity(), |a| 1.0 + length * (2.0 * a).cos() + 0.1 * (3.0 * a).cos() + limb(a))
    };
    let options = BuildOptions { kind: Some(Kind::Pdm), ..BuildOptions::default() };
    let model = Model::build(Vec::from_iter((0..10).map(case)), &options).unwrap();
    assert_eq!(model.review().unwrap().found(|own| *own == Finding::DoubtfulCorrespondence), ["c4"]);
}

//! Shapes of several parts or pieces.

use serde_json::{Value, json};
use shapefit::geometry::{Boundary, Bvh, Hint, Layout};

use crate::organs::*;
use crate::scratch::*;

/// The widest gap or overlap between two parts, where they touch in the `original`.
fn seam<const D: usize>(original: &Boundary<D>, projected: &Boundary<D>) -> f64 {
    let [[first, second], [ours, theirs]] =
        [original, projected].map(|shape| [0, 1].map(|part| Bvh::new(shape.parts().remove(part))));
    let nearest = |surface: &Bvh<D>, point: &_| surface.nearest(point, Hint::default()).point;
    let touching =
        first.boundary().points.iter().filter(|&point| (nearest(&second, point) - point).norm() < 1e-9);
    let gaps: Vec<f64> =
        touching.map(|point| (nearest(&ours, point) - nearest(&theirs, point)).norm()).collect();
    assert!(gaps.len() > 50);
    gaps.into_iter().fold(0.0, f64::max)
}

/// Asserts that `measure` found two shapes to be within this distance, and 5% in size.
#[track_caller]
fn assert_alike(measured: &Value, hausdorff: f64) {
    assert_near(&measured["hausdorff"], 0.0, hausdorff);
    let size = measured["sizes"][0].as_f64().unwrap();
    assert_near(&measured["sizes"][1], size, 0.05 * size);
}

#[test]
fn touching_labels_are_parts_that_meet_in_every_output() {
    let scratch = Scratch::with_cases("nii", head_and_tail);
    let original = scratch.put("new.nii", head_and_tail(CASES)).shape::<3>("new.nii", true);
    for kind in KINDS {
        scratch.run(&format!("build data -o m.shapefit --parts --points 400 --model {kind}"), 0);
        assert_eq!(scratch.json("info m.shapefit")["parts"], json!([4, 9]));
        scratch.run("project m.shapefit new.nii -o out", 0);
        let measured = scratch.json("measure new.nii out/new.ply --parts");
        for (part, label) in [4, 9].into_iter().enumerate() {
            assert_eq!(measured["parts"][part]["label"], label);
            assert_alike(&measured["parts"][part], 1.5);
        }
        let gap = seam(&original, &scratch.shape("out/new.ply", true));
        assert!(gap < 1.0, "{kind}: the parts are {gap} voxels apart");
    }
    for row in scratch.rows("m.cases.csv") {
        let parts = scratch.shape::<3>(&format!("data/{}.nii", row["id"]), true).parts();
        for (column, part) in ["size_4", "size_9"].iter().zip(parts) {
            assert_near(&row[*column].parse().unwrap(), part.size(), 1e-6);
        }
    }
    let again = scratch.json("project m.shapefit out/new.ply -o again");
    assert_near(&again["cases"][0]["hausdorff"], 0.0, 0.5);
}

#[test]
fn parts_are_measured_one_by_one() {
    let split = |at: f64| picture(|p| u8::from(p.abs().max() < 10.0) * (1 + u8::from(p.x > at)));
    let scratch = Scratch::new();
    scratch.put("a.png", split(0.0)).put("b.png", split(5.0)).put("whole.png", split(20.0));
    assert_near(&scratch.json("measure a.png b.png")["hausdorff"], 0.0, 1e-9);
    let measured = scratch.json("measure a.png b.png --parts");
    assert_near(&measured["hausdorff"], 5.0, 1e-3);
    assert_near(&measured["dice"], 1.0, 1e-9);
    assert_near(&measured["parts"][0]["dice"], 0.8, 1e-9);
    assert_near(&measured["parts"][1]["dice"], 2.0 / 3.0, 1e-9);
    scratch.refuses("measure a.png whole.png --parts", "whole.png: it has no label 2");
}

#[test]
fn project_refuses_parts_that_the_model_does_not_have() {
    let scratch = Scratch::with_cases("png", heart);
    scratch.run("build data -o whole --model ddm", 0);
    scratch.refuses("project whole data -o out --parts", "the model has no parts");
    scratch.run("build data -o parts --model ddm --parts", 0);
    scratch.refuses("project parts data -o out --label 3", "labels [1, 2]");
    scratch.put("solid.png", lobe(0, false)).refuses("project parts solid.png -o out", "no label 2");
}

#[test]
fn two_objects_under_one_label_are_one_model() {
    let scratch = Scratch::with_cases("png", lungs);
    scratch.put("new.png", lungs(CASES));
    for kind in KINDS {
        assert!(scratch.run(&format!("build data -o m --model {kind}"), 0).err.contains("2 pieces"));
        scratch.run("project m new.png -o out", 0);
        assert_eq!(Layout::of(&scratch.shape::<2>("out/new.csv", false)), Layout { pieces: 2, holes: 0 });
        for side in ["left", "right"] {
            assert_alike(&scratch.json(&format!("measure new.png out/new.csv --component {side}")), 1.5);
        }
    }
}

#[test]
fn component_picks_one_of_two_objects() {
    let scratch = Scratch::with_cases("png", lungs);
    for (component, is_left) in [("left", true), ("right", false), ("largest", false)] {
        scratch.run(&format!("build data -o m --component {component}"), 0);
        let projected = scratch.json("project m data/0.png -o out");
        assert_near(&projected["cases"][0]["hausdorff"], 0.0, 1.0);
        let points = scratch.shape::<2>("out/0.csv", false).points;
        assert!(points.iter().all(|point| (point.x > f64::from(SIDE / 2)) == is_left), "{component}");
    }
}

#[test]
fn a_wall_keeps_its_hole() {
    let scratch = Scratch::with_cases("png", heart);
    scratch.put("new.png", heart(CASES));
    for kind in KINDS {
        scratch.run(&format!("build data -o m --label 2 --model {kind}"), 0);
        scratch.run("project m new.png -o out", 0);
        assert_eq!(Layout::of(&scratch.shape::<2>("out/new.csv", false)), Layout { pieces: 1, holes: 1 });
        assert_alike(&scratch.json("measure new.png out/new.csv --label 2"), 1.5);
    }
}

#[test]
fn a_cavity_fills_the_wall_around_it() {
    let scratch = Scratch::with_cases("png", heart);
    let original = scratch.put("new.png", heart(CASES)).shape::<2>("new.png", true);
    for kind in KINDS {
        scratch.run(&format!("build data -o m --parts --model {kind}"), 0);
        scratch.run("project m new.png -o out", 0);
        let measured = scratch.json("measure new.png out/new.csv --parts");
        [0, 1].iter().for_each(|part| assert_alike(&measured["parts"][part], 1.5));
        let gap = seam(&original, &scratch.shape("out/new.csv", true));
        assert!(gap < 1.0, "{kind}: the parts are {gap} pixels apart");
    }
}

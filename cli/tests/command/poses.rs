//! What counts as position, and mirror images.

use serde_json::json;
use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::io::shape_bytes;

use crate::organs::*;
use crate::scratch::*;

/// One outline with no symmetry, under `pose`. No two cases have their points in the same places.
fn posed(case: usize, pose: Pose<2>) -> Vec<u8> {
    let count = 150 + case;
    let point = |at: usize| {
        let angle = std::f64::consts::TAU * at as f64 / count as f64;
        Vector::from([angle.cos(), angle.sin()]) * lobe_radius(angle, 0)
    };
    shape_bytes(&Boundary::outline((0..count).map(point).collect()).transformed(&pose))
}

/// Asserts that only the `alignments` leave the cases' `pose` as shape, and as one mode.
#[track_caller]
fn assert_shape_under(alignments: &[&str], pose: impl Fn(f64) -> Pose<2>) {
    let scratch = Scratch::with_cases("csv", |case| posed(case, pose(varied(case, 0) - 1.0)));
    for (kind, alignment) in
        KINDS.iter().flat_map(|k| ["none", "rigid", "similarity", "affine"].map(|a| (k, a)))
    {
        let model = scratch.json(&format!("build data -o m --model {kind} --align {alignment} --points 80"));
        let total = model["total_variance"].as_f64().unwrap();
        // The outline's radius is 1, and the poses move its points by several per cent of that.
        let spread = (total / 80.0).sqrt();
        if alignments.contains(&alignment) {
            let first = model["variances"][0].as_f64().unwrap() / total;
            assert!(
                spread > 0.015 && first > 0.95,
                "{kind}, {alignment}: {spread}, with {first} in one mode"
            );
        } else {
            assert!(spread < 0.003, "{kind}, {alignment}: {spread}");
        }
    }
}

#[test]
fn position_is_shape_only_without_alignment() {
    assert_shape_under(&["none"], |by| Pose { shift: [by, 0.5 * by].into(), ..Pose::identity() });
}

#[test]
fn rigid_alignment_keeps_size_as_a_mode() {
    assert_shape_under(&["none", "rigid"], |by| Pose {
        linear: Matrix::identity() * (1.0 + by),
        ..Pose::identity()
    });
}

#[test]
fn only_affine_alignment_removes_a_shear() {
    let shear = |by: f64| Pose { linear: Matrix::<2>::new(1.0, 2.0 * by, 0.0, 1.0), ..Pose::identity() };
    assert_shape_under(&["none", "rigid", "similarity"], shear);
}

/// Right lobes but for case 3, with a manifest that mirrors that one.
fn with_one_left() -> Scratch {
    let scratch = Scratch::with_cases("png", |case| lobe(case, case == 3));
    let row = |case| format!("data/{case}.png,{}\n", if case == 3 { "yes" } else { "" });
    scratch.put("all.csv", format!("shape,mirror\n{}", String::from_iter((0..CASES).map(row))));
    scratch
}

#[test]
fn mirror_reflects_a_case_once_and_its_output_back() {
    let scratch = with_one_left();
    let all_right = Scratch::with_cases("png", |case| lobe(case, false)).json("build data -o m");
    let variance = all_right["total_variance"].as_f64().unwrap();
    assert_near(&scratch.json("build all.csv -o m")["total_variance"], variance, 0.02 * variance);
    // The option must not reflect again what the manifest has reflected.
    for (folder, option) in [("plain", ""), ("asked", "--mirror")] {
        scratch.run(&format!("project m all.csv -o {folder} {option}"), 0);
        assert_near(&scratch.json(&format!("measure data/3.png {folder}/3.csv"))["hausdorff"], 0.0, 1.0);
    }
}

#[test]
fn a_left_organ_among_right_ones_is_modelled_as_it_is_only_if_that_is_meant() {
    let scratch = with_one_left();
    for kind in KINDS {
        scratch.refuses(&format!("build data -o m --model {kind}"), "1 case is mirrored, of 8: 3.");
        let built = scratch.json(&format!("build data -o m --model {kind} --reflect none"));
        assert_eq!(built["mirrored"], json!(["3"]), "{kind}");
        assert!(built["messages"].to_string().contains("Of the other hand, but taken as they are: 3."));
        let worst = &scratch.rows("m.cases.csv")[0];
        assert_eq!([&worst["id"], &worst["mirrored"]], ["3", "yes"]);

        let mended = scratch.json(&format!("build all.csv -o m --model {kind}"));
        assert_eq!(mended["mirrored"], json!([]));
        let [before, after] = [built, mended].map(|model| model["total_variance"].as_f64().unwrap());
        assert!(before > 2.0 * after, "{kind}: {before} and {after}");
    }
}

//! Sets of left and right shapes, and shapes that only look like them.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use shapefit::geometry::{Boundary, Pose, Vector, distances};
use shapefit::image::contour_implicit;
use shapefit::io::shape_bytes;

use crate::organs::*;
use crate::scratch::*;

fn in_hand<const D: usize>(shape: Boundary<D>, left: bool) -> Vec<u8> {
    shape_bytes(&if left { shape.transformed(&Pose::mirror()) } else { shape })
}

/// A lobe beside the origin, so that a reflection also moves it.
fn outline(case: usize) -> Boundary<2> {
    let count = 90 + case;
    let point = |at: usize| {
        let angle = TAU * at as f64 / count as f64;
        Vector::from([angle.cos(), angle.sin()]) * 30.0 * lobe_radius(angle, case)
            + Vector::from([100.0, 0.0])
    };
    Boundary::outline((0..count).map(point).collect())
}

/// The distance from a point to a bone with a hook at each end, at right angles.
fn hooked(place: Vector<3>, case: usize) -> f64 {
    let joints = [
        [-9.0, 8.0 * varied(case, 0), 0.0],
        [-9.0, 0.0, 0.0],
        [9.0, 0.0, 0.0],
        [9.0, 0.0, 6.0 * varied(case, 1)],
    ];
    let to_segment = |ends: &[[f64; 3]]| {
        let (from, along) = (Vector::from(ends[0]), Vector::from(ends[1]) - Vector::from(ends[0]));
        (place - from - along * ((place - from).dot(&along) / along.norm_squared()).clamp(0.0, 1.0)).norm()
    };
    joints.windows(2).map(to_segment).fold(f64::INFINITY, f64::min) - 3.5 * varied(case, 2)
}

fn landmarks(case: usize, left: bool) -> Vec<u8> {
    let places = [[0.0, 0.0, 0.0], [20.0, 2.0, 1.0], [3.0, 14.0, -2.0], [5.0, 4.0, 11.0], [14.0, 9.0, 6.0]];
    let moved = (0..).zip(places).map(|(at, place)| Vector::from(place) * varied(case, at));
    landmark_file(moved.map(|place| if left { Pose::mirror().apply(&place) } else { place }))
}

/// Asserts that the cases in `lefts` stop a build, and that once reflected they give the model of right cases.
#[track_caller]
fn assert_stops_until_reflected(extension: &str, lefts: &[usize], file: impl Fn(usize, bool) -> Vec<u8>) {
    let build = "build data -o m --model pdm --points 100";
    let scratch = Scratch::with_cases(extension, |case| file(case, lefts.contains(&case)));
    let ids = Vec::from_iter(lefts.iter().map(usize::to_string));
    assert_says(
        &scratch.run(build, 1).err,
        &[&format!("of 8: {}.", ids.join(", ")), "`mirror`", "--reflect auto"],
    );
    assert_eq!(scratch.list(""), ["data"]);

    let reflected = scratch.json(&format!("{build} --reflect auto"));
    assert_eq!(reflected["reflected"], json!(ids));
    let right = Scratch::with_cases(extension, |case| file(case, false)).json(build);
    let variance = right["total_variance"].as_f64().unwrap();
    assert_near(&reflected["total_variance"], variance, 0.1 * variance);
}

#[test]
fn two_hands_stop_a_build_of_any_input_until_they_are_reflected() {
    // In an even split, the hand of the first id is kept.
    for lefts in [&[5][..], &[1, 2, 4, 7]] {
        assert_stops_until_reflected("csv", lefts, landmarks);
        assert_stops_until_reflected("csv", lefts, |case, left| in_hand(outline(case), left));
        assert_stops_until_reflected("png", lefts, lobe);
    }
    assert_stops_until_reflected("nii", &[2], |case, left| {
        volume(|p| (hooked([if left { -p.x } else { p.x }, p.y, p.z].into(), case) < 0.0).into())
    });
    assert_stops_until_reflected("ply", &[1, 3, 5, 6], |case, left| {
        in_hand(
            contour_implicit(|p| hooked(*p, case), [Vector::repeat(-15.0), Vector::repeat(15.0)], 1.3),
            left,
        )
    });
}

/// Outlines in `folder`, of which those that `is_left` picks are reflected.
fn with_outlines(scratch: &Scratch, folder: &str, cases: std::ops::Range<usize>, is_left: fn(usize) -> bool) {
    cases.for_each(|case| {
        _ = scratch.put(&format!("{folder}/{case:02}.csv"), in_hand(outline(case), is_left(case)))
    });
}

#[test]
fn one_left_among_many_is_found_and_its_export_goes_back_to_its_own_world() {
    let scratch = Scratch::new();
    with_outlines(&scratch, "data", 0..40, |case| case == 23);
    scratch.refuses("build data -o m", "1 case is mirrored, of 40: 23.");
    scratch.run("build data -o m --reflect auto --export out", 0);
    let [given, exported] = ["data/23.csv", "out/shapes/23.csv"].map(|name| scratch.shape::<2>(name, false));
    assert!(distances(&given, &exported).hausdorff < 1.0);
}

#[test]
fn compare_stops_for_two_hands_also_between_its_two_sets() {
    let scratch = Scratch::new();
    with_outlines(&scratch, "both", 0..8, |case| case < 3);
    with_outlines(&scratch, "right", 0..6, |_| false);
    with_outlines(&scratch, "left", 6..9, |_| true);
    scratch.refuses("compare both -o report", "of 8: 00, 01, 02.");
    scratch.refuses("compare right --test left -o report", "of 9: 06, 07, 08.");
    let notes = scratch.run("compare right --test left -o report --models ddm --reflect auto", 0).err;
    assert_says(&notes, &["Mirrored 3 cases (06, 07, 08)."]);
}

#[test]
fn stats_does_not_take_a_reflection_for_a_difference() {
    let scratch = Scratch::new();
    with_outlines(&scratch, "right", 0..12, |_| false);
    with_outlines(&scratch, "both", 0..12, |case| case % 3 > 0);
    with_outlines(&scratch, "left", 0..12, |_| true);
    let sides = (0..12).map(|case| format!("{case:02},{}\n", if case % 3 > 0 { "L" } else { "R" }));
    scratch.put("sides.csv", format!("id,side\n{}", String::from_iter(sides))).run("build right -o m", 0);
    let p = |line: &str| {
        let json: Value = scratch.json(&format!("stats {line} --table sides.csv --by side -o out"));
        json["test"]["shape"]["p"].as_f64().unwrap()
    };
    // The model's hand is kept, though most cases have the other.
    scratch.refuses("stats m both -o out", "8 cases are mirrored, of 12: 01, 02, 04");
    scratch.refuses("stats m left -o out", "12 cases are mirrored");
    let right = p("m right");
    assert!(right > 0.2 && (p("m both --reflect auto") - right).abs() < 0.02);

    scratch.run("build both -o auto --reflect auto", 0);
    assert!((p("auto both") - right).abs() < 0.1);
    let as_given = scratch.json("build both -o none --reflect none");
    assert_eq!(as_given["mirrored"].as_array().unwrap().len(), 4);
    assert!(p("none both") < 0.01);
}

#[test]
fn a_model_keeps_its_hand_in_project_and_complete() {
    let scratch = Scratch::new();
    with_outlines(&scratch, "data", 0..8, |_| false);
    with_outlines(&scratch, "right", 9..10, |_| false);
    with_outlines(&scratch, "left", 9..10, |_| true);
    scratch.run("build data -o m", 0);
    for job in ["project", "complete"] {
        assert_says(
            &scratch.run(&format!("{job} m left -o {job}"), 1).err,
            &["09", "other side", "--reflect auto"],
        );
        let notes = scratch.run(&format!("{job} m left -o {job} --reflect auto"), 0).err;
        assert_says(&notes, &["Mirrored 1 case (09)."]);
        let [given, result] =
            ["left", job].map(|folder| scratch.shape::<2>(&format!("{folder}/09.csv"), false));
        assert!(distances(&given, &result).hausdorff < 1.0, "{job}");
        assert!(
            !scratch.run(&format!("{job} m right -o {job}-right --reflect auto"), 0).err.contains("Mirrored")
        );
    }
    let [left, right] = ["project", "project-right"]
        .map(|folder| scratch.rows(&format!("{folder}/scores.csv"))[0]["pc1"].parse::<f64>().unwrap());
    assert!((left - right).abs() < 0.01, "{left} and {right}");
    assert_says(&scratch.run("project m left -o given --reflect none", 0).err, &["other hand", "09"]);
}

#[test]
fn mirrored_landmarks_with_a_gap_are_completed_in_their_own_hand() {
    let scratch = Scratch::with_cases("csv", |case| landmarks(case, false));
    scratch.run("build data -o m", 0);
    scratch.put("left.csv", "x,y,z\n0,0,0\n-20,2,1\n-3,14,-2\n-5,4,11\nNA,NA,NA\n");
    scratch.refuses("complete m left.csv -o whole.csv", "other side");
    scratch.run("complete m left.csv -o whole.csv --reflect auto", 0);
    let last = scratch.shape::<3>("whole.csv", false).points[4];
    assert!((last - Vector::from([-14.0, 9.0, 6.0])).norm() < 2.0, "{last}");
}

/// A worm with a thick head, bent by an angle of twice `bend`.
fn worm(bend: f64, count: usize) -> Vec<u8> {
    let point = |at: usize| {
        let (across, along) = (TAU * at as f64 / count as f64).sin_cos();
        let width = 0.12 * across * (1.0 + 0.45 * along);
        let (sine, cosine) = (bend * along).sin_cos();
        Vector::from([sine / bend - width * sine, (1.0 - cosine) / bend + width * cosine])
    };
    shape_bytes(&Boundary::outline((0..count).map(point).collect()))
}

#[test]
fn a_shape_that_bends_both_ways_or_is_nearly_symmetric_has_one_hand() {
    let scratch = Scratch::new();
    for case in 0..18 {
        let bend = 0.06 * (case as f64 - 8.3);
        scratch.put(&format!("worms/{case}.csv"), worm(bend, 80 + case));
        let spine = (0..7)
            .map(|at| f64::from(at) - 3.0)
            .map(|x| [x * varied(case, 0), 0.2 * bend * x * x, 0.03 * bend * x.powi(3)]);
        scratch.put(&format!("spines/{case}.csv"), landmark_file(spine.map(Vector::from)));
        let skew = |p: Vector<2>| p.y + (varied(case, 1) - 1.0) * p.x + 0.004 * p.x * p.x;
        scratch.put(
            &format!("shields/{case}.png"),
            picture(|p| ((p.x / 40.0).hypot(skew(p) / 25.0 / varied(case, 0)) < 1.0).into()),
        );
    }
    for data in ["worms", "spines", "shields"] {
        for option in ["", "--reflect auto"] {
            let built = scratch.json(&format!("build {data} -o m {option}"));
            assert_eq!(json!([built["mirrored"], built["reflected"]]), json!([[], []]), "{data}");
            let notes = scratch.run(&format!("stats m {data} -o {data}-stats"), 0).err;
            assert!(!notes.contains("Mirrored"), "{notes}");
        }
    }
}

//! Sets of two kinds of object, and groups of one.

use std::f64::consts::TAU;

use shapefit::geometry::{Boundary, Vector};
use shapefit::io::shape_bytes;

use crate::organs::*;
use crate::scratch::*;

/// An outline with so many `arms` of this `length`, and stretched along x.
fn star(case: usize, arms: f64, length: f64, stretch: f64) -> Vec<u8> {
    let count = 120 + case;
    let point = |at: usize| {
        let angle = TAU * at as f64 / count as f64;
        let radius = 1.0 + length * varied(case, 0) * (arms * angle).cos();
        Vector::from([stretch * angle.cos(), angle.sin()]) * radius
    };
    shape_bytes(&Boundary::outline((0..count).map(point).collect()))
}

fn two_kinds(case: usize) -> Vec<u8> {
    if case < 5 { star(case, 2.0, 0.3, 1.0) } else { star(case, 5.0, 0.35, 1.0) }
}

#[test]
fn two_kinds_of_object_stop_every_job_until_they_are_parted_or_pooled() {
    let scratch = Scratch::with_cases("csv", two_kinds);
    let names = ["two kinds of object: 5, 6, 7 against 0, 1, 2, 3, 4.", "manifest of its own", "--pool"];
    assert_says(&scratch.run("build data -o m", 1).err, &names);
    assert_says(&scratch.run("compare data -o report", 1).err, &names);
    assert_eq!(scratch.list(""), ["data"]);

    scratch.put("stars.csv", "shape\ndata/5.csv\ndata/6.csv\ndata/7.csv").run("build stars.csv -o stars", 0);
    assert_says(&scratch.run("stats stars data -o out", 1).err, &names);
    scratch.run("build data -o pooled --pool", 0);
    scratch.run("stats pooled data -o out", 0);
}

#[test]
fn two_kinds_are_told_in_volumes_and_in_landmarks() {
    let volumes = Scratch::with_cases("nii", |case| {
        volume(|p| match case % 3 {
            0 => ((p.xy().norm() - 11.0).hypot(p.z) < 3.0 * varied(case, 0) && p.x < 6.0).into(),
            _ => ((p.x / 13.0 / varied(case, 0)).hypot(p.y / 8.0).hypot(p.z / 6.0) < 1.0).into(),
        })
    });
    volumes.refuses("build data -o m --points 200", "two kinds of object: 0, 3, 6 against");

    let landmarks = Scratch::with_cases("csv", |case| {
        let turns = if case < 2 { 0.7 } else { 2.3 };
        let place = |at: u8| {
            Vector::from([(turns * f64::from(at)).cos(), (turns * f64::from(at)).sin(), 0.2 * f64::from(at)])
        };
        landmark_file((0..9).map(|at| place(at) * varied(case, at)))
    });
    landmarks.refuses("build data -o m", "two kinds of object: 0, 1 against");
}

#[test]
fn groups_that_differ_clearly_are_one_kind() {
    for [length, stretch] in [[0.2, 1.7], [0.33, 1.0]] {
        let scratch = Scratch::with_cases("csv", |case| match case % 2 {
            0 => star(case, 3.0, 0.2, 1.0),
            _ => star(case, 3.0, length, stretch),
        });
        let species = (0..CASES).map(|case| format!("{case},{}\n", ["a", "b"][case % 2]));
        scratch
            .put("species.csv", format!("id,species\n{}", String::from_iter(species)))
            .run("build data -o m", 0);
        let test = &scratch.json("stats m data --table species.csv --by species -o out")["test"];
        assert!(test["shape"]["p"].as_f64().unwrap() < 0.05, "{test}");
    }
}

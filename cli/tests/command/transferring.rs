use std::f64::consts::TAU;

use shapefit::geometry::{Boundary, Vector};
use shapefit::image::{Grid, Image};
use shapefit::io::{image_bytes, shape_bytes};

use crate::scratch::*;

/// How far an organ with no symmetry reaches from its centre.
fn reach(case: u32, angle: f64) -> f64 {
    20.0 + (5.0 + 0.4 * f64::from(case)) * (2.0 * angle).cos()
        + 3.0 * (3.0 * angle + 1.3).cos()
        + 2.0 * (4.0 * angle).sin()
}

fn point(case: u32, angle: f64) -> Vector<2> {
    Vector::from([angle.cos(), angle.sin()]) * reach(case, angle)
}

fn outline(case: u32, hand: f64) -> Vec<u8> {
    let points = (0..90)
        .map(|step| point(case, TAU * f64::from(step) / 90.0).component_mul(&Vector::from([hand, 1.0])));
    shape_bytes(&Boundary::outline(points.collect()))
}

const MARKS: [(&str, f64); 3] = [("tip", 0.0), ("notch", 1.5), ("heel", 3.4)];

/// With three templates, each of which lists its landmarks in another order.
fn with_templates() -> Scratch {
    let scratch = Scratch::new();
    let mut manifest = "shape,landmarks\n".to_owned();
    for case in 0..3 {
        let mut marks = MARKS;
        marks.rotate_left(case as usize / 2);
        let rows =
            marks.map(|(name, angle)| format!("{name},{},{}\n", point(case, angle).x, point(case, angle).y));
        scratch.put(&format!("t{case}.csv"), outline(case, 1.0));
        scratch.put(&format!("marks/t{case}.csv"), format!("name,x,y\n{}", rows.concat()));
        manifest += &format!("t{case}.csv,marks/t{case}.csv\n");
    }
    scratch.put("templates.csv", manifest);
    scratch
}

#[track_caller]
fn assert_placed(scratch: &Scratch, file: &str, truth: impl Fn(f64) -> Vector<2>) {
    let rows = scratch.rows(file);
    assert_eq!(rows.len(), MARKS.len());
    for (row, (name, angle)) in rows.iter().zip(MARKS) {
        let [x, y, uncertainty] = ["x", "y", "uncertainty"].map(|column| row[column].parse::<f64>().unwrap());
        assert_eq!(row["name"], name);
        assert!((Vector::from([x, y]) - truth(angle)).norm() < 1.0 && uncertainty > 0.0, "{row:?}");
    }
}

#[test]
fn transfer_writes_each_result_and_keeps_the_rows_of_earlier_runs() {
    let scratch = with_templates();
    let grid = Grid::around([-40.0, 40.0].map(Vector::<2>::repeat), 1.0, 0);
    let mask = Image::from_fn(grid, |at| u8::from(at.norm() < reach(3, at.y.atan2(at.x))));
    scratch.put("mask.png", image_bytes(&mask).unwrap()).put("left.csv", outline(3, -1.0));
    assert_says(&scratch.run("transfer templates.csv mask.png -o out", 0).out, &["1 of 1", "mean error"]);
    let json = scratch.json("transfer templates.csv left.csv -o out");
    assert_eq!((&json["cases"][0]["status"], &json["cases"][0]["reflected"]), (&"ok".into(), &true.into()));

    let files = [
        "check.csv",
        "left.csv",
        "left.mrk.json",
        "left.svg",
        "mask.csv",
        "mask.mrk.json",
        "mask.svg",
        "results.csv",
    ];
    assert_eq!(scratch.list("out"), files);
    assert_placed(&scratch, "out/mask.csv", |angle| point(3, angle) - grid.to_world.shift);
    assert_placed(&scratch, "out/left.csv", |angle| {
        point(3, angle).component_mul(&Vector::from([-1.0, 1.0]))
    });
    assert!(scratch.read("out/results.csv").starts_with(b"id,status,uncertainty,note\nmask,ok,"));
    assert_says(&scratch.rows("out/results.csv")[1]["note"], &["other hand"]);
    let check = scratch.rows("out/check.csv");
    assert_eq!(check.len(), 9);
    assert!(check.iter().all(|row| row["error"].parse::<f64>().unwrap() < 1.0), "{check:?}");
    assert_eq!(String::from_utf8(scratch.read("out/left.svg")).unwrap().matches("<circle").count(), 3);
    assert!(String::from_utf8(scratch.read("out/left.svg")).unwrap().contains(">left is ok"));
}

#[test]
fn a_target_that_fails_or_fits_badly_says_so() {
    let scratch = with_templates();
    scratch.put("square.csv", square(10.0)).put("egg.ply", egg(1.5));
    assert_says(
        &scratch.run("transfer templates.csv square.csv egg.ply -o out", 1).out,
        &["1 of 2", "Doubtful", "square"],
    );
    let rows = scratch.rows("out/results.csv");
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["doubtful", "failed"]);
    assert_says(&rows[1]["note"], &["3D"]);
}

#[test]
fn bad_templates_and_outputs_over_inputs_are_refused() {
    let scratch = with_templates();
    scratch.put("check.csv", outline(3, 1.0));
    scratch.refuses("transfer t0.csv t1.csv -o out", "no template has landmarks");
    scratch.refuses("transfer templates.csv check.csv -o out", "two outputs would be called check.csv");
    let before = scratch.read("marks/t1.csv");
    scratch.refuses("transfer templates.csv t1.csv -o marks", "t1.csv");
    assert_eq!(scratch.read("marks/t1.csv"), before);
    scratch.put("marks/t1.csv", "name,x,y\ntip,1,2\nheel,3,4\n");
    scratch.refuses("transfer templates.csv t1.csv -o out", "point notch is missing");
}

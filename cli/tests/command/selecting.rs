//! A model reads other shapes by the labels and the component of its own cases.

use serde_json::{Value, json};
use shapefit::geometry::Vector;

use crate::organs::*;
use crate::scratch::*;

/// Ovals at these distances to the left, each with its label.
fn ovals(case: usize, all: &[(f64, u8)]) -> Vec<u8> {
    picture(|p| {
        let holds = |x: f64| Vector::from([(p.x - x) / varied(case, 0), 0.6 * p.y]).norm() < 12.0;
        all.iter().find(|(x, _)| holds(*x)).map_or(0, |(_, label)| *label)
    })
}

/// With a model `m` of the left one of two ovals of label 2, beside one of label 1.
fn scratch() -> Scratch {
    let scratch = Scratch::with_cases("png", |case| ovals(case, &[(-40.0, 2), (0.0, 1), (40.0, 2)]));
    scratch.run("build data -o m --model ddm --points 64 --label 2 --component left", 0);
    scratch
}

/// How far to the left the outline in a file lies.
fn place(scratch: &Scratch, name: &str) -> Value {
    let [low, high] = scratch.shape::<2>(name, false).bounds();
    json!(0.5 * (low.x + high.x - f64::from(SIDE - 1)))
}

#[test]
fn a_model_picks_as_its_cases_were_picked_unless_it_is_overruled() {
    let scratch = scratch();
    let info = scratch.json("info m");
    assert_eq!(json!([info["labels"], info["component"]]), json!([[2], "left"]));
    for (command, file) in
        [("project m data/0.png -o out", "out/0.csv"), ("complete m data/0.png -o whole.csv", "whole.csv")]
    {
        assert!(scratch.run(command, 0).err.contains("Took label 2 and the left piece"), "{command}");
        assert_near(&place(&scratch, file), 40.0, 2.0);
    }
    assert!(scratch.run("stats m data -o stats", 0).err.contains("Took label 2 and the left piece"));

    scratch.put("rows.csv", "id,shape,label\n0,data/0.png,1\n");
    for (shapes, x) in [
        ("data/0.png --component right", -40.0),
        ("data/0.png --mirror", -40.0),
        ("data/0.png --label 1", 0.0),
        ("rows.csv", 0.0),
    ] {
        scratch.run(&format!("project m {shapes} -o out"), 0);
        assert_near(&place(&scratch, "out/0.csv"), x, 2.0);
    }
}

#[test]
fn a_shape_with_nothing_to_pick_is_taken_whole() {
    let scratch = scratch();
    scratch.put("one.png", ovals(0, &[(-20.0, 1)])).put("white.png", ovals(0, &[(-20.0, 255)]));
    scratch.run("convert one.png outline.csv", 0);
    assert_eq!(scratch.run("project m white.png outline.csv -o out", 0).err, "");
    assert!(scratch.run("project m one.png -o out", 0).err.contains("its only label, 1, was taken"));
    for id in ["one", "white", "outline"] {
        assert_near(&place(&scratch, &format!("out/{id}.csv")), -20.0, 2.0);
    }
    scratch.put("others.png", ovals(0, &[(-20.0, 1), (20.0, 3)]));
    scratch.refuses("project m others.png -o out", "it has no label 2; its labels are 1, 3");
}

#[test]
fn a_model_keeps_what_the_columns_of_all_its_cases_share() {
    let scratch = scratch();
    let rows = "data/0.png,2,left,no\ndata/1.png,2,right,yes\ndata/2.png,2,left,no\n";
    for (last, labels) in [("data/3.png,2,left,no", json!([2])), ("data/3.png,1,largest,no", json!([]))] {
        scratch.put("rows.csv", format!("shape,label,component,mirror\n{rows}{last}\n"));
        let built = scratch.json("build rows.csv -o m --model ddm --points 64");
        assert_eq!(json!([built["labels"], built["component"]]), json!([labels, "left"]));
    }
}

//! What a build decides, and which cases it names.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};
use shapefit::geometry::Vector;

use crate::organs::*;
use crate::scratch::*;

#[test]
fn the_default_says_which_model_it_chose() {
    let built = Scratch::with_cases("png", |case| lobe(case, false)).json("build data -o m");
    assert_eq!(built["model"], "hybrid");
    assert_says(
        &built["messages"].to_string(),
        &["Chose the hybrid. On cases left out", "for the PDM", "for the DDM"],
    );
    assert_eq!(json!([built["outliers"], built["mirrored"], built["cleaned"]]), json!([[], [], []]));
}

#[test]
fn an_outlier_is_named_and_comes_first() {
    let scratch = Scratch::with_cases("png", |case| lobe(case, false));
    let built = scratch.put("data/disc.png", picture(|p| (p.norm() < 36.0).into())).json("build data -o m");
    assert_eq!(built["outliers"], json!(["disc"]));
    assert!(built["messages"].to_string().contains("Outliers, worth a look: disc."));
    let worst = &scratch.rows("m.cases.csv")[0];
    assert_eq!([&worst["id"], &worst["outlier"]], ["disc", "yes"]);
}

#[test]
fn build_and_stats_name_the_same_outliers() {
    let scratch = Scratch::new();
    for case in 0..30 {
        // One is an extreme of the usual variation, and one has a notch that no other has.
        let width = if case == 4 { 1.3 } else { varied(case, 0) };
        let inside = |p: Vector<2>| {
            (p.x / 45.0).hypot(p.y / 25.0 / width) < 1.0 && (case != 9 || p.x.abs() > 5.0 || p.y < 15.0)
        };
        scratch.put(&format!("data/{case}.png"), picture(|p| inside(p).into()));
    }
    let sorted = |json: Value| serde_json::from_value::<BTreeSet<String>>(json["outliers"].clone()).unwrap();
    let built = sorted(scratch.json("build data -o m"));
    assert_eq!(built, ["4", "9"].map(String::from).into());
    assert_eq!(sorted(scratch.json("stats m data -o out")), built);
}

#[test]
fn a_build_says_how_closely_it_follows_each_part() {
    let scratch = Scratch::with_cases("png", heart);
    let built = scratch.json("build data -o m --parts");
    let all = built["fidelity"].as_array().unwrap();
    assert_eq!(Value::from_iter(all.iter().map(|part| part["label"].clone())), json!([null, 1, 2]));
    for part in all {
        assert_near(&part["distance"], 0.15, 0.14);
        assert_near(&part["size_ratio"], 1.0, 0.02);
        assert_near(&part["mean_size_ratio"], 1.0, 0.03);
        assert_near(&part["folded_share"], 0.0, 0.0);
    }
    assert_says(&scratch.run("build data -o m --parts", 0).out, &["Label 2: distance 0.", "area ratio 1.00"]);
}

#[test]
fn a_model_that_does_not_follow_thin_convoluted_bone_is_an_error() {
    // A gyroid, whose walls lie elsewhere in each case.
    let scratch = Scratch::with_cases("nii", |case| {
        volume(|p| {
            let at = p.map(|x| x / 2.2 / varied(case, 0)).add_scalar(case as f64);
            let field = at.x.sin() * at.y.cos() + at.y.sin() * at.z.cos() + at.z.sin() * at.x.cos();
            (field.abs() < 0.4 && (p.x / 15.0).hypot(p.y / 13.0).hypot(p.z / 11.0) < 1.0).into()
        })
    });
    // A shape of parts has a smooth domain, whose rays cannot follow these walls.
    let refusal = scratch.run("build data -o m --points 400 --model ddm --parts", 1).err;
    assert_says(&refusal, &["the model does not follow", "volume ratio", "--points"]);
    assert_eq!(scratch.list(""), ["data"]);
    // The cells of a typical case follow them.
    assert_says(&scratch.run("build data -o m --points 400 --model hybrid", 0).out, &["Built a hybrid"]);
}

#[test]
fn stats_stops_if_the_model_does_not_follow_its_cases() {
    let scratch = Scratch::with_cases("png", |case| lobe(case, false));
    scratch.run("build data -o m --model ddm", 0);
    for case in 0..4 {
        let in_arch = |p: Vector<2>| (p.norm() - 40.0).abs() < 3.0 * varied(case, 0) && p.x < 30.0;
        scratch.put(&format!("arches/{case}.png"), picture(|p| in_arch(p).into()));
    }
    scratch.refuses("stats m arches -o out", "the model does not follow 4 of the 4 cases");
}

#[test]
fn a_case_with_a_hole_through_it_or_a_loose_piece_is_named() {
    let scratch = Scratch::with_cases("nii", |case| {
        volume(|p| {
            let in_egg = (p.x / 12.0 / varied(case, 0)).hypot(p.y / (8.0 + 0.2 * p.x)).hypot(p.z / 5.0) < 1.0;
            ((in_egg && (case != 2 || p.xy().norm() > 2.0)) || (case == 5 && p.min() > 15.0)).into()
        })
    });
    let built = scratch.json("build data -o m --model ddm --points 200");
    assert_eq!(json!([built["handles"], built["other_handles"], built["cleaned"]]), json!([0, ["2"], ["5"]]));
    let notes = built["messages"].to_string();
    assert!(notes.contains("the model has 0, but 2 has 1.") && notes.contains("in 1 case (5)"), "{notes}");
    assert!(scratch.rows("m.cases.csv").iter().all(|row| (row["handles"] == "1") == (row["id"] == "2")));
}

#[test]
fn given_landmarks_overrule_points_and_say_so() {
    let (scratch, _) = Scratch::with_contours();
    let given = scratch.json("build data -o m --model pdm --points 40");
    assert_eq!(json!([given["points"], given["points_overruled"]]), json!([64, true]));
    assert!(given["messages"].to_string().contains("--points 40 is overruled"));
    let found = scratch.json("build data -o m --model pdm --points 40 --correspondence find");
    assert_eq!(json!([found["points"], found["points_overruled"]]), json!([40, false]));
}

#[test]
fn a_manifests_landmarks_guide_project_too() {
    // Only the landmarks tell an ellipse's two ends apart.
    let scratch = Scratch::with_cases("png", |case| {
        picture(|p| ((p.x / 40.0).hypot(p.y / 20.0 / varied(case, 0)) < 1.0).into())
    });
    scratch.put("up.csv", "x,y\n103,63\n63,83\n24,63").put("down.csv", "x,y\n24,64\n64,44\n103,64");
    let rows = (0..CASES).map(|case| format!("data/{case}.png,up.csv\n"));
    scratch.put("all.csv", format!("shape,landmarks\n{}", String::from_iter(rows)));
    scratch.run("build all.csv -o m --model hybrid", 0);
    scratch.put("two.csv", "x,y\n1,1\n2,2");
    scratch.put(
        "new.csv",
        "id,shape,landmarks\nup,data/0.png,up.csv\ndown,data/0.png,down.csv\nfew,data/0.png,two.csv",
    );
    assert!(scratch.run("project m new.csv -o out", 0).err.contains("few: its 2 landmarks are not used"));
    let [up, down] = ["up", "down"].map(|id| scratch.shape::<2>(&format!("out/{id}.csv"), false).points);
    // Each point lies across the picture's middle from its twin.
    assert!(up.iter().zip(&down).all(|(a, b)| (a + b).add_scalar(-f64::from(SIDE - 1)).norm() < 3.0));
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn the_vertebrae_with_an_extra_hole_and_a_loose_piece_are_named() {
    let data = PathBuf::from(std::env::var_os("SHAPEFIT_DATA").expect("SHAPEFIT_DATA is not set"));
    let scratch = Scratch::new();
    let output = scratch.command("build -o m --json").arg(data.join("vertebra/all.csv")).output().unwrap();
    let built: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        json!([built["handles"], built["other_handles"], built["cleaned"]]),
        json!([1, ["verse024"], ["verse010"]])
    );
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(notes.contains("verse024 has 2") && notes.contains("(verse010)"), "{notes}");
}

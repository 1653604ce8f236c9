//! A morphometric study through the command: its files and its figures.

use std::fmt::Write;

use shapefit::geometry::{Boundary, Vector};
use shapefit::image::contour_implicit;
use shapefit::io::shape_bytes;

use crate::organs::{head_and_tail, varied};
use crate::scratch::*;

const COUNT: usize = 24;
const SKULL: [[f64; 3]; 9] = [
    [3., 0., 0.],
    [-3., 0., 0.],
    [2., 4., 1.],
    [-2., 4., 1.],
    [2., -3., 1.5],
    [-2., -3., 1.5],
    [0., 6., 0.],
    [0., -5., -1.],
    [0., 1., 2.5],
];

/// With skulls in so many `dimensions` in `all.csv`, of which the first lacks a point, and their tables. The two
/// species differ in width, and the snout grows with age.
fn with_skulls(dimensions: usize) -> Scratch {
    let mut points = format!("id,{}\n", ["x", "y", "z"][..dimensions].join(","));
    let mut traits = "id,species,age,food\n".to_owned();
    for case in 0..COUNT {
        for (at, point) in SKULL.iter().enumerate() {
            let cell = |k: usize| {
                let noise = 0.08 * ((case * 37 + at * 11 + k * 5).pow(2) as f64).sin();
                let change =
                    [0.15 * point[0] * (case % 2) as f64, 0.05 * case as f64 * f64::from(at == 6), 0.0][k];
                if (case, at) == (0, 2) {
                    ",NA".to_owned()
                } else {
                    format!(",{}", (point[k] + change + noise) * varied(case, 0).sqrt())
                }
            };
            writeln!(points, "=s{case}{}", String::from_iter((0..dimensions).map(cell))).unwrap();
        }
        writeln!(traits, "=s{case},{},{case},{}", ["<b>a", "=b&c"][case % 2], case as f64 * varied(case, 1))
            .unwrap();
    }
    let scratch = Scratch::new();
    scratch.put("all.csv", points).put("traits.csv", traits);
    scratch.put("pairs.csv", "left,right\n1,2\n3,4\n5,6\n").put("links.csv", "1,3\n3,7\n7,4\n4,2\n");
    scratch.refuses("build all.csv -o m.shapefit", "--missing estimate");
    scratch.run("build all.csv -o m.shapefit --missing estimate --pairs pairs.csv --links links.csv", 0);
    scratch
}

const STATS: &str = "stats m.shapefit all.csv -o out --table traits.csv --missing estimate --permutations 99";

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

#[test]
fn every_analysis_writes_its_tables_and_figures() {
    let scratch = with_skulls(2);
    let json = scratch.json(&format!("{STATS} --formula size+age+species --at age=30 --symmetry --by species --classify --pls age,food --figure-width 85"));
    assert!(
        json["classification"]["accuracy"] == 1.0
            && json["pls"]["p"] == 0.01
            && json["estimated"][0] == "=s0",
        "{json}"
    );
    assert!(json["messages"].to_string().contains("is extrapolated"));
    let terms = |name: &str| {
        Vec::from_iter(scratch.rows(name).into_iter().map(|row| (row["term"].clone(), row["f"].is_empty())))
    };
    let named = |names: &[&str]| -> Vec<(String, bool)> {
        Vec::from_iter(names.iter().map(|&name| (name.to_owned(), Some(&name) == names.last())))
    };
    assert_eq!(terms("out/anova.csv"), named(&["size", "age", "species", "residual"]));
    assert_eq!(terms("out/symmetry.csv"), named(&["individual", "side", "individual:side"]));
    assert!(text(&scratch, "out/anova.csv").starts_with("term,df,ss,f,p\n"));

    let of_cases = [
        "aligned",
        "scores",
        "outliers",
        "residuals",
        "allometry",
        "symmetric",
        "asymmetric",
        "asymmetry",
        "canonical",
        "pls",
    ];
    for name in of_cases {
        let marks = Vec::from_iter(
            scratch.rows(&format!("out/{name}.csv")).into_iter().map(|row| row["estimated"].clone()),
        );
        assert!(marks.len() == COUNT && marks.concat() == "3", "{name}");
    }
    for name in scratch.list("out") {
        let text = text(&scratch, &format!("out/{name}"));
        match name.rsplit('.').next() {
            Some("csv") => assert!(!text.contains("\n=") && !text.contains(",="), "{name}"),
            Some("json") => {}
            end => assert!(
                !text.contains("<b>a")
                    && !text.contains("b&c")
                    && (end != Some("svg") || text.contains("width=\"84.9mm\"")),
                "{name}"
            ),
        }
    }
    for name in ["scores", "modes", "fitted", "allometry", "canonical", "pls", "directional"] {
        assert_says(
            &text(&scratch, &format!("out/{name}.svg")),
            &["class=\"grid\"", "class=\"scale-bar\"", "class=\"links\" d=\"M"],
        );
    }

    // In a narrow figure, no name is shortened, and the reader is told what the grey shape is.
    assert!(
        ["scores", "allometry", "canonical"]
            .iter()
            .all(|name| !text(&scratch, &format!("out/{name}.svg")).contains('…'))
    );
    assert_says(&text(&scratch, "out/directional.svg"), &["Small grey dots: the mirror image."]);

    // The residuals are a data set, in which the terms explain nothing.
    scratch.run("build out/residuals.csv -o rest.shapefit --as landmarks", 0);
    let rest = scratch
        .json("stats rest.shapefit out/residuals.csv -o rest --table traits.csv --formula age+species");
    assert!(rest["anova"]["table"][2]["r_squared"].as_f64().unwrap() > 0.999, "{rest}");
}

#[test]
fn landmarks_are_drawn_on_a_template_from_the_sides_that_are_asked_for() {
    let scratch = with_skulls(3);
    let field = |p: &Vector<3>| p.component_div(&Vector::from([3.0, 6.0, 2.5])).norm() - 1.0;
    let template: Boundary<3> = contour_implicit(field, [Vector::repeat(-7.0), Vector::repeat(7.0)], 0.7);
    scratch.put("bone.ply", shape_bytes(&template));
    scratch.put("bone.csv", landmark_file(SKULL.into_iter().map(Vector::from)));
    scratch.run("build all.csv -o m.shapefit --missing estimate --template bone.ply", 0);
    scratch
        .run(&format!("{STATS} --formula age --at age=5 --view superior,<side>=left --figure-width 80"), 0);
    let fitted = scratch.list("out/fitted");
    assert_eq!(
        scratch.shape::<3>(&format!("out/fitted/{}", fitted[0]), false).cells.len(),
        template.cells.len()
    );

    let figure = text(&scratch, "out/map.svg");
    assert_says(&figure, &["superior, anterior up", "&lt;side&gt;", "class=\"labels\""]);
    // The first bytes of a PNG file give its width, which is 1,812 pixels for 80 mm.
    assert!(figure.contains("base64,iVBORw0KGgoAAAANSUhEUgAABxQ"));
}

#[test]
fn masks_are_seen_from_anatomical_sides_if_their_files_place_them() {
    for (sform_code, caption) in [(0, "from +z"), (1, "superior, anterior up")] {
        let scratch = Scratch::with_cases("nii", |case| {
            let mut file = head_and_tail(case);
            file[254] = sform_code;
            for at in [280, 300, 320] {
                file[at..at + 4].copy_from_slice(&1f32.to_le_bytes());
            }
            file
        });
        scratch.run("build data -o m.shapefit --model pdm --points 100", 0);
        scratch.run("stats m.shapefit data -o out --figure-width 80", 0);
        assert_says(&text(&scratch, "out/modes.svg"), &[caption]);
    }
}

#[test]
fn only_replicates_that_are_named_measure_the_error() {
    let scratch = with_skulls(2);
    let all = text(&scratch, "all.csv");
    let copies =
        all.lines().filter(|line| line.starts_with("=s5,")).map(|line| line.replace("=s5", "copy") + "\n");
    scratch.put("all.csv", all.clone() + &String::from_iter(copies));
    let subjects = String::from_iter((0..COUNT).map(|case| format!("=s{case},{case}\n")));
    scratch.put("subjects.csv", format!("id,subject\n{subjects}copy,5\n"));
    for (options, rows, df) in [("", 3, "24"), ("--table subjects.csv", 4, "23")] {
        let line = format!(
            "stats m.shapefit all.csv -o out --missing estimate --symmetry --permutations 19 {options}"
        );
        let is_warned = scratch.run(&line, 0).err.contains("alike enough to be replicates");
        let table = scratch.rows("out/symmetry.csv");
        assert_eq!((table.len(), &*table[0]["df"]), (rows, df));
        assert!(is_warned || !options.is_empty());
    }
}

#[test]
fn what_cannot_be_done_is_named_and_nothing_is_written() {
    let scratch = with_skulls(2);
    scratch.run("build all.csv -o m.shapefit --missing estimate --as landmarks", 0);
    for (options, cause) in [
        ("--symmetry", "--pairs"),
        ("--classify", "--classify needs --by or --formula"),
        ("--by age --classify", "needs 2 to"),
        ("--formula age+weight", "column `weight`"),
        ("--formula log(age)", "log(age) has no value at 0"),
        ("--formula age --at food=2", "`food` is not in the formula"),
        ("--view left", "--view of a 2D shape"),
        ("--figure-width 10", "80 to 400 mm"),
    ] {
        scratch.refuses(&format!("{STATS} {options}"), cause);
    }
    for options in ["--formula age+", "--at age=3", "--view sideways", "--modes 3"] {
        scratch.run(&format!("{STATS} {options}"), 2);
    }
    assert!(!scratch.path("out").exists());
}

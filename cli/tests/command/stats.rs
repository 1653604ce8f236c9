use serde_json::Value;
use shapefit::geometry::Vector;
use shapefit_harness::stats::FILES;

use crate::organs::*;
use crate::scratch::*;

const COUNT: usize = 18;

/// With a model of specimens of four landmarks in `points.csv`. In every other one, the second lies further out.
fn with_specimens() -> Scratch {
    let rows = (0..COUNT).map(|case| {
        let at = |feature: u8| 10.0 * varied(case, feature);
        let far = at(0) + [0.0, 5.0][case % 2];
        format!(
            "s{case},0,0,0\ns{case},{far},0,0\ns{case},0,{},0\ns{case},1,{},{}\n",
            at(1),
            at(2) - 9.0,
            at(3)
        )
    });
    let scratch = Scratch::new();
    scratch.put("points.csv", format!("specimen,x,y,z\n{}", rows.collect::<String>()));
    scratch.run("build points.csv -o m.shapefit", 0);
    scratch
}

impl Scratch {
    /// Writes `table.csv`, and gives the command line that uses it.
    fn with_table(&self, header: &str, row: impl Fn(usize) -> String) -> &'static str {
        self.put(
            "table.csv",
            (0..COUNT).fold(header.to_owned(), |table, case| format!("{table}\n{}", row(case))),
        );
        "stats m.shapefit points.csv -o out --table table.csv"
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }
}

fn said(json: &Value, words: &str) -> bool {
    json["messages"].to_string().contains(words)
}

#[test]
fn a_table_from_a_spreadsheet_gives_the_result_of_a_clean_one() {
    let scratch = with_specimens();
    let age = |case: usize| format!("{:.3}", 40.0 * varied(case, 5));
    let line = scratch.with_table("id,group,age", |case| match case {
        0 => "s0,ctrl,".into(),
        _ => format!("s{case},{},{}", ["ctrl", "ill"][case % 2], age(case)),
    });
    let clean = scratch.json(&format!("{line} --by group --covariates age"));
    let test = &clean["test"];
    assert!(test["shape"]["p"].as_f64().unwrap() < 0.001 && test["peak"]["point"] == 2, "{test}");
    assert!(test["left_out"][0] == "s0" && test["cases"] == 17 && said(&clean, "no value of `age`: s0"));
    assert_eq!(scratch.list("out"), {
        let mut all = FILES.to_vec();
        all.sort();
        all
    });

    scratch.with_table("\u{feff}ID;Group ;Age (years)", |case| match case {
        0 => "s0;ctrl;NA".into(),
        _ => format!(
            "S{case};{};{}",
            [" CTRL", "ill", "\"Ctrl \"", "Ill "][case % 4],
            age(case).replace('.', ",")
        ),
    });
    assert_eq!(&scratch.json(&format!("{line} --by GROUP --covariates Age --threads 1"))["test"], test);

    // What only the earlier run wrote must not pass for this one's.
    assert!(scratch.json(line)["test"].is_null());
    assert!(scratch.path("out/tests.csv.old").exists() && !scratch.path("out/tests.csv").exists());
}

#[test]
fn codes_are_a_number_or_groups_as_the_user_says() {
    let scratch = with_specimens();
    let line = scratch
        .with_table("id,code", |case| format!("s{case},{}", ["0", "1", "2", "0.0", "1", "2"][case % 6]));
    let number = scratch.json(&format!("{line} --by code"));
    assert!(number["test"]["kind"] == "regression" && said(&number, "--categorical code"));
    let groups = scratch.json(&format!("{line} --by code --categorical code"))["test"].take();
    assert!(groups["groups"][0]["cases"] == 6 && groups["pairs"].as_array().unwrap().len() == 3);
    let two = scratch.json(&format!("{line} --by code --groups 2,0"))["test"].take();
    assert!(two["cases"] == 12 && two["contrasts"][0]["group"] == "0");
    assert_eq!(two["shape"]["p"], groups["pairs"][1]["shape"]["p"]);
    assert!(scratch.json(&format!("{line} --by size"))["test"]["size"].is_null());
}

#[test]
fn columns_that_cannot_be_used_are_named_and_nothing_is_written() {
    let scratch = with_specimens();
    let line = scratch.with_table("id,group,age,mass,empty", |case| {
        let age = if case == 3 { ">89".into() } else { (20 + case).to_string() };
        format!("s{case},{},{age},\"{}\",NA", ["a", "b"][case % 2], ["950", "1,200", "990"][case % 3])
    });
    for (options, cause) in [
        ("--by sex", "column `sex`; the columns with values are age, group, mass"),
        ("--by empty", "column `empty`"),
        ("--by age", "case s3: in `age`, \">89\" is not a number"),
        ("--by mass", "may be thousands"),
        ("--by group --groups a,c", "no group \"c\"; the groups are a, b"),
        ("--by group --covariates group", "collinear"),
        ("--by group --categorical grup", "`grup` is named as categorical"),
    ] {
        scratch.refuses(&format!("{line} {options}"), cause);
    }
    scratch.run(&format!("{line} --covariates age"), 2);
    assert!(!scratch.path("out").exists());
    scratch.put("out/scores.csv", scratch.read("table.csv"));
    scratch.refuses("stats m.shapefit points.csv -o out --table out/scores.csv", "is an input");
}

#[test]
fn a_design_with_too_few_permutations_says_so() {
    let scratch = with_specimens();
    let line = scratch
        .with_table("id,subject,group", |case| format!("s{case},p{},{}", case % 6, ["a", "b"][case % 2]));
    let printed = scratch.run(&format!("{line} --by group"), 0).out;
    assert!(printed.contains("too few distinct permutations") && printed.contains("below 0.1."), "{printed}");
}

#[test]
fn names_stay_text_and_mirrored_and_partial_cases_are_honoured() {
    let scratch = Scratch::with_cases("png", |case| lobe(case, case == 2));
    let row = |case: usize| {
        let (mirror, partial) = (case == 2, case == 7);
        format!("=<i>{case},data/{case}.png,{mirror},{partial},{}\n", ["<script>", "=a&b"][case % 2])
    };
    scratch
        .put("all.csv", format!("id,shape,mirror,partial,<u>\n{}", (0..CASES).map(row).collect::<String>()));
    scratch.run("build all.csv -o m.shapefit", 0);
    let json = scratch.json("stats m.shapefit all.csv -o out --by <u>");
    assert!(json["cases"] == 7 && json["outliers"] == serde_json::json!([]), "{json}");
    assert!(scratch.text("out/report.html").contains("Left out 1 case marked `partial`: =&lt;i&gt;7"));
    for name in scratch.list("out") {
        let text = scratch.text(&format!("out/{name}"));
        match name.rsplit('.').next() {
            Some("csv") => assert!(!text.contains("\n=") && !text.contains(",="), "{name}"),
            Some("json") => {}
            _ => assert!(["<i>", "<u>", "<script", "a&b"].iter().all(|tag| !text.contains(tag)), "{name}"),
        }
    }
    let (scores, built) = (scratch.rows("out/scores.csv"), scratch.rows("m.cases.csv"));
    let same = built.iter().find(|row| row["id"] == scores[2]["id"]).unwrap();
    assert_near(&scores[2]["pc1"].parse().unwrap(), same["pc1"].parse().unwrap(), 1e-6);
    assert_eq!(scratch.json("info out/aligned.csv")["cases"], 7);
}

#[test]
fn a_model_with_parts_gives_a_mesh_with_its_values() {
    let scratch = Scratch::with_cases("nii", head_and_tail);
    scratch.run("build data -o m.shapefit --parts --model ddm --points 300", 0);
    scratch.json("stats m.shapefit data -o out --by size --permutations 99");
    let mesh = scratch.json("info out/map.vtk");
    assert!(mesh["vertices"] == 300 && mesh["parts"] == serde_json::json!([4, 9]), "{mesh}");

    let (rows, file, array) =
        (scratch.rows("out/map.csv"), scratch.read("out/map.vtk"), b"p_corrected 1 300 double\n");
    let start = file.windows(array.len()).position(|window| window == array).unwrap() + array.len();
    let stored = file[start..].as_chunks().0.iter().map(|&bytes| f64::from_be_bytes(bytes));
    assert!(rows.iter().map(|row| row["p_corrected"].parse::<f64>().unwrap()).eq(stored.take(300)));
}

#[test]
fn sentences_name_the_size_and_keep_to_what_was_observed() {
    let scratch = with_specimens();
    let line = scratch.with_table("id,side,dose,batch", |case| {
        format!("s{case},{},{},{}", ["left", "right"][case % 2], 0.01 * case as f64, ["x", "y"][case / 9])
    });
    let said = |options: &str| scratch.run(&format!("{line} {options}"), 0).out;
    let (side, dose, batch) = (said("--by side"), said("--by dose"), said("--by batch"));
    assert!(side.contains("Centroid size differs between left and right"), "{side}");
    assert!(
        side.contains("in group “right”, compared with “left”") && !side.contains("left to right"),
        "{side}"
    );
    assert!(dose.contains("as dose goes from 0 to 0.17") && !dose.contains("each unit"), "{dose}");
    assert!(
        batch.contains("is not shown to differ") && batch.contains("apart (95% interval 0 to "),
        "{batch}"
    );
    let built = scratch.run("build points.csv -o other.shapefit", 0).out;
    assert!(built.contains("first mode holds") && !built.contains("100.0%"), "{built}");
}

#[test]
fn the_verdict_says_that_a_trait_cannot_be_told_from_voxel_size() {
    // One object, which the second site samples four times as coarsely.
    let scratch = Scratch::new();
    let row = |case: usize| {
        let pixel = [1.0, 4.0][case % 2];
        let inside = |at: Vector<2>| {
            let [x, y] = (at * pixel).into();
            (x / (17.0 * varied(case, 0).sqrt())).abs() + (y / (11.0 + 0.2 * x)).abs() < 1.0
        };
        scratch.put(&format!("{case}.png"), picture(|at| u8::from(inside(at))));
        format!("{case}.png,{pixel},{}\n", ["a", "b"][case % 2])
    };
    scratch.put("all.csv", format!("shape,spacing,site\n{}", (0..COUNT).map(row).collect::<String>()));
    scratch.run("build all.csv -o m.shapefit", 0);
    let json = scratch.json("stats m.shapefit all.csv -o out --by site --subject id");
    assert_eq!(json["test"]["shape"]["cannot_be_told_from"], "voxel_size", "{json}");
    assert!(json["test"]["shape"]["p"].as_f64().unwrap() > 0.05 && json["test"]["peak"].is_null());
    for text in [json["sentences"].to_string(), scratch.text("out/report.html")] {
        assert!(text.contains("an effect of site cannot be told from voxel size"), "{text}");
    }
}

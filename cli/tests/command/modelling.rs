use serde_json::{Value, json};

use crate::scratch::*;

#[test]
fn build_writes_a_model_and_a_table_of_its_cases() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o out/m.v1.shapefit --model ddm", 0);
    assert_eq!(scratch.list("out"), ["m.v1.cases.csv", "m.v1.shapefit"]);
    let info = scratch.json("info out/m.v1.shapefit");
    assert_eq!(
        json!([info["model"], info["dimension"], info["cases"], info["modes"]]),
        json!(["ddm", 2, 8, 7])
    );

    let rows = scratch.rows("out/m.v1.cases.csv");
    let column = |name: &str| rows.iter().map(|row| row[name].parse().unwrap()).collect::<Vec<f64>>();
    assert!(rows.iter().all(|row| names.contains(&format!("{}.csv", row["id"]))));
    assert!(rows.iter().all(|row| [&row["handles"], &row["outlier"], &row["mirrored"]] == ["0", "no", "no"]));
    assert_near(&json!(column("pc7").iter().map(|score| score * score).sum::<f64>() / 7.0), 1.0, 1e-6);
}

#[test]
fn modes_and_variance_truncate_the_model() {
    let (scratch, _) = Scratch::with_contours();
    let variances = |options: &str| -> Vec<f64> {
        scratch.run(&format!("build data -o m.shapefit --model pdm {options}"), 0);
        serde_json::from_value(scratch.json("info m.shapefit")["variances"].take()).unwrap()
    };
    let all = variances("--modes 99");
    assert_eq!(all.len(), 7);
    let share = all[..3].iter().sum::<f64>() / all.iter().sum::<f64>();
    assert_eq!(variances(&format!("--variance {}", share - 1e-6)), all[..3]);
    assert_eq!(variances("--modes 2"), all[..2]);
    let row = &scratch.rows("m.cases.csv")[0];
    assert!(row.contains_key("pc2") && !row.contains_key("pc3"));
}

#[test]
fn added_modes_serve_to_project_and_otherwise_only_when_asked_for() {
    let (scratch, _) = Scratch::with_contours();
    scratch.run("build data -o plain.shapefit --model pdm --export plain", 0);
    scratch.run("build data -o m.shapefit --model pdm --export m --augment", 0);
    let (mut info, plain) = (scratch.json("info m.shapefit"), scratch.json("info plain.shapefit"));
    assert_eq!(std::mem::replace(&mut info["added_modes"], json!(0)), 93);
    assert_eq!(info, plain);
    assert_eq!(scratch.read("m/scores.csv"), scratch.read("plain/scores.csv"));
    assert_eq!(scratch.read("m.cases.csv"), scratch.read("plain.cases.csv"));

    let count = |weights: &Value| weights.as_array().unwrap().len();
    assert_eq!(count(&scratch.json("project m.shapefit data -o p")["cases"][0]["scores"]), 100);
    assert_eq!(count(&scratch.json("sample m.shapefit -o s")["weights"][0]), 7);
    assert_eq!(count(&scratch.json("sample m.shapefit -o s --modes 100")["weights"][0]), 100);
    assert_eq!(scratch.json("stats m.shapefit data -o a"), scratch.json("stats plain.shapefit data -o b"));
    assert_eq!(scratch.read("a/scores.csv"), scratch.read("b/scores.csv"));
    scratch.run("stats m.shapefit data -o a --augment", 0);
    assert!(scratch.rows("a/scores.csv")[0].contains_key("pc100"));

    for (modes, expected) in [(3, [3, 97]), (110, [7, 103])] {
        let info = scratch.json(&format!("build data -o m.shapefit --model pdm --augment --modes {modes}"));
        assert_eq!(json!([info["modes"], info["added_modes"]]), json!(expected));
    }
}

#[test]
fn the_thread_count_does_not_change_the_model() {
    let (scratch, _) = Scratch::with_contours();
    scratch.run("build data -o one --threads 1", 0);
    scratch.run("build data -o three --threads 3", 0);
    assert_eq!(scratch.read("one.cases.csv"), scratch.read("three.cases.csv"));
    assert_eq!(scratch.json("info one"), scratch.json("info three"));
}

#[test]
fn bare_landmarks_get_a_pdm_that_holds_them_exactly() {
    let scratch = Scratch::new();
    assert_eq!(scratch.put("all.csv", specimens()).json("build all.csv -o m.shapefit")["model"], "pdm");
    let projected = scratch.json("project m.shapefit all.csv -o out");
    projected["cases"].as_array().unwrap().iter().for_each(|case| assert_near(&case["hausdorff"], 0.0, 1e-6));
    assert_near(&scratch.json("info out/s6.ply")["bounds"][1][0], 16.0, 1e-6);
}

#[test]
fn a_mesh_is_projected_in_its_own_frame() {
    let scratch = Scratch::new();
    scratch.put("data/a.ply", egg(1.6)).put("data/b.ply", egg(2.0)).put("data/c.ply", egg(2.4));
    scratch.run("build data -o m.shapefit --points 300 --appearance none", 0);
    let reported = scratch.put("new.ply", egg(2.2)).json("project m.shapefit new.ply -o out");
    let measured = scratch.json("measure new.ply out/new.ply");
    assert_near(&measured["hausdorff"], 0.0, 0.1);
    assert_eq!(measured["hausdorff"], reported["cases"][0]["hausdorff"]);
}

#[test]
fn a_failed_build_names_every_bad_file_and_writes_nothing() {
    let (scratch, _) = Scratch::with_contours();
    scratch.put("data/empty.csv", "").put("data/typo.csv", "x,y\n1,2\n3,o\n4,4").put("m.shapefit", "earlier");
    let message = scratch.run("build data -o m.shapefit", 1).err;
    assert!(message.contains("empty.csv") && message.contains("typo.csv: line 3"), "{message}");
    assert_eq!(scratch.list(""), ["data", "m.shapefit"]);
    assert_eq!(scratch.read("m.shapefit"), b"earlier");
    scratch.put("one/a.csv", square(1.0)).refuses("build one -o m.shapefit", "at least two shapes");
}

#[test]
fn project_carries_on_past_a_bad_case_and_keeps_ids_as_text() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o m.shapefit --model pdm", 0);
    scratch
        .put("new.csv", format!("id,shape\n../x,data/{}\nlost,gone.csv\n=1+1,data/{}", names[0], names[1]));
    let printed = scratch.run("project m.shapefit new.csv -o out --modes 3 --json", 1);
    assert!(printed.err.contains("gone.csv"));
    assert_eq!(serde_json::from_str::<Value>(&printed.out).unwrap()["cases"][1]["status"], "failed");
    assert_eq!(scratch.list("out"), ["%2E.%2Fx.csv", "=1+1.csv", "scores.csv"]);

    let rows = scratch.rows("out/scores.csv");
    let cells = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();
    assert_eq!([cells("id"), cells("status")], [["../x", "lost", "'=1+1"], ["ok", "failed", "ok"]]);
    let trained =
        scratch.rows("m.cases.csv").into_iter().find(|row| names[0].starts_with(&row["id"])).unwrap();
    assert_near(&cells("pc3")[0].parse().unwrap(), trained["pc3"].parse().unwrap(), 1e-6);
    assert!(!rows[0].contains_key("pc4"));
}

#[test]
fn project_undoes_a_mirror() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o m.shapefit --model pdm", 0);
    let rows = scratch.rows(&format!("data/{}", names[0]));
    let reflected =
        rows.iter().map(|row| format!("{},{}\n", 10.0 - row["x"].parse::<f64>().unwrap(), row["y"]));
    scratch
        .put("left.csv", reflected.collect::<String>())
        .run("project m.shapefit left.csv -o out --mirror", 0);
    assert_near(&scratch.json("measure left.csv out/left.csv")["hausdorff"], 0.0, 1e-6);
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    let (scratch, names) = Scratch::with_contours();
    let first = format!("data/{}", names[0]);
    let before = scratch.read(&first);
    scratch.refuses(&format!("build data -o {first}"), "is an input");
    scratch.refuses("build data -o data", "it is a folder");
    scratch.run("build data -o m.shapefit", 0);
    scratch.refuses("project m.shapefit data -o ./data", "is an input");
    scratch.put("folds.csv", format!("shape\n{first}")).refuses("compare folds.csv -o .", "is an input");
    assert_eq!((scratch.list("data"), scratch.read(&first)), (names, before));
}

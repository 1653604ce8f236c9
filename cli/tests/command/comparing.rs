use std::collections::BTreeSet;

use shapefit_harness::REPORT_FILES;

use crate::scratch::*;

fn values(scratch: &Scratch, column: &str) -> Vec<String> {
    let rows = scratch.rows("out/approximation.csv");
    rows.iter().map(|row| row[column].clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn compare_writes_its_report_for_every_model() {
    let (scratch, _) = Scratch::with_contours();
    assert_eq!(scratch.json("compare data -o out --folds 2")["cases"], 8);
    let written = scratch.list("out");
    assert_eq!(
        BTreeSet::from_iter(written.iter().map(String::as_str)),
        REPORT_FILES.iter().copied().filter(|name| !name.starts_with("segmentation")).collect()
    );
    assert_eq!(values(&scratch, "model"), ["ddm", "hybrid", "pdm"]);
    assert_eq!(values(&scratch, "fold").len(), 2);
}

#[test]
fn compare_draws_an_augmented_model_further_and_leaves_it_out_of_the_verdict() {
    let (scratch, _) = Scratch::with_contours();
    let plain = scratch.json("compare data -o plain --folds 2 --models pdm,ddm");
    let summary = scratch.json("compare data -o out --folds 2 --models pdm,ddm --augment");
    assert_eq!(summary["verdict"], plain["verdict"]);
    let rows = scratch.rows("out/hausdorff.csv");
    let unseen = |model: &str, modes: &str| {
        let row =
            rows.iter().find(|row| [&row["model"], &row["split"], &row["modes"]] == [model, "test", modes]);
        row.map(|row| row["value"].parse::<f64>().unwrap())
    };
    assert!(unseen("pdm-augmented", "100").unwrap() < 0.5 * unseen("pdm", "3").unwrap());
    assert_eq!((unseen("pdm-augmented", "3"), unseen("pdm", "100")), (unseen("pdm", "3"), None));
}

#[test]
fn compare_tests_on_another_set() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("synth contours -o more --count 1 --seed 5", 0);
    scratch.put("test.csv", format!("id,shape\nunseen,more/{}", names[0]));
    scratch.run("compare data --test test.csv -o out --models pdm,ddm", 0);
    scratch.run("compare data --test test.csv -o out --models pdm", 0);
    assert!(scratch.path("out/difference.csv.old").exists() && !scratch.path("out/difference.csv").exists());
    assert_eq!(values(&scratch, "model"), ["pdm"]);
    let rows = scratch.rows("out/approximation.csv");
    assert!(rows.iter().all(|row| (row["split"] == "test") == (row["id"] == "unseen")));

    scratch.put("solid.ply", egg(2.0)).refuses("compare data --test solid.ply -o other", "3D");
    assert!(!scratch.path("other").exists());
}

#[test]
fn the_demo_needs_no_files() {
    let scratch = Scratch::new();
    assert!(scratch.run("demo", 0).out.contains("report.html"));
    for set in ["contours", "kidneys"] {
        assert!(scratch.list(&format!("shapefit-demo/{set}")).contains(&"report.html".to_owned()));
    }
}

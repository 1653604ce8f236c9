//! Converting, and what becomes of outputs when a run fails.

use crate::scratch::*;

/// A MetaImage slice with the mask of [`block`] at column 2, in pixels of 0.5 away from the origin.
fn slice() -> Vec<u8> {
    let header = "NDims = 3\nDimSize = 20 1 12\nElementType = MET_UCHAR\nElementSpacing = 0.5 3 0.5\n\
                  Offset = 70 5 -40\nElementDataFile = LOCAL\n";
    [header.as_bytes(), &image::load_from_memory(&block(2)).unwrap().into_bytes()].concat()
}

#[test]
fn a_picture_is_measured_and_converted_on_the_grid_of_its_slice() {
    let scratch = Scratch::new();
    scratch.put("slice.mha", slice()).put("mask.png", block(4));
    let measured = scratch.json("measure mask.png slice.mha");
    assert_near(&measured["hausdorff"], 1.0, 1e-3);
    assert_near(&measured["dice"], 0.75, 1e-9);

    assert_eq!(scratch.json("convert mask.png mask.nhdr --like slice.mha")["files"][1], "mask.raw.gz");
    assert_eq!(scratch.json("info mask.nhdr"), scratch.json("info slice.mha"));
    scratch.run("convert mask.png outline.csv --spacing 2", 0);
    assert_eq!(scratch.json("info outline.csv")["size"], 4.0 * 47.5);
}

#[test]
fn a_failed_case_leaves_no_earlier_result_under_its_name() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o m.shapefit --model pdm", 0);
    scratch.run("project m.shapefit data -o out", 0);
    let earlier = scratch.read(&format!("out/{}", names[0]));
    scratch.put(&format!("data/{}", names[0]), "x,y\n").refuses("project m.shapefit data -o out", ".old");
    assert!(!scratch.list("out").contains(&names[0]));
    assert_eq!(scratch.read(&format!("out/{}.old", names[0])), earlier);
}

/// A limit on the size of files stands in for a full disk. Unless its signal is ignored, it kills the run
/// in the middle of a write.
#[cfg(unix)]
#[test]
fn earlier_outputs_survive_a_full_disk_and_a_kill() {
    let (scratch, _) = Scratch::with_contours();
    scratch.put("egg.ply", egg(2.0));
    for line in [
        "build data -o out/m.shapefit --model pdm",
        "project out/m.shapefit data -o out",
        "convert egg.ply out/egg.stl",
    ] {
        scratch.run(line, 0);
        let names = scratch.list("out");
        let contents = || Vec::from_iter(names.iter().map(|name| scratch.read(&format!("out/{name}"))));
        let before = contents();
        for (signal, status) in [("", None), ("trap '' XFSZ;", Some(1))] {
            let script = format!("{signal} ulimit -c 0; ulimit -f 1; exec \"$0\" {line}");
            let mut shell = std::process::Command::new("sh");
            let run =
                shell.args(["-c", &script, env!("CARGO_BIN_EXE_shapefit")]).current_dir(scratch.path(""));
            assert_eq!(run.output().unwrap().status.code(), status, "{line}");
            assert!(contents() == before, "{line}");
        }
        assert_eq!(scratch.list("out"), names, "what the killed run staged is gone");
    }
}

#[test]
fn one_shape_is_no_model_and_two_have_one_mode() {
    let scratch = Scratch::new();
    scratch.put("data/a.ply", egg(1.5)).refuses("build data -o m.shapefit", "at least");
    let model = scratch.put("data/b.ply", egg(2.0)).json("build data -o m.shapefit --points 100");
    assert!(model["modes"] == 1 && model["model"] == "pdm", "{model}");
    assert_near(&model["variances"][0], model["total_variance"].as_f64().unwrap(), 1e-12);
}

#[test]
fn a_command_replaces_its_own_outputs_and_no_others() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o m --model pdm", 0);
    // All three write a scores.csv.
    let lines = ["project m data -o", "stats m data -o", "build data -o n --model pdm --export"];
    for (folder, own) in lines.iter().enumerate() {
        scratch.run(&format!("{own} {folder}"), 0);
        let scores = scratch.read(&format!("{folder}/scores.csv"));
        for other in lines.iter().filter(|&other| other != own) {
            scratch.refuses(&format!("{other} {folder}"), "would be overwritten");
        }
        assert_eq!(scratch.read(&format!("{folder}/scores.csv")), scores);
        scratch.run(&format!("{own} {folder}"), 0);
    }
    scratch.refuses("compare data -o 1", "report.html");
    scratch.put(&format!("mine/{}", names[0]), "notes").refuses("project m data -o mine", &names[0]);
}

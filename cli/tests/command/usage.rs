use serde_json::Value;

use crate::scratch::*;

#[test]
fn bad_usage_exits_with_two() {
    let scratch = Scratch::new();
    for line in [
        "",
        "build data",
        "build data -o m --modes 2 --variance 0.9",
        "build data -o m --variance 95",
        "build data -o m --points 3",
        "build data -o m --align loose",
        "compare data -o out --folds some",
        "compare data -o out --folds 3 --test more",
        "info a.ply --threads 0",
    ] {
        assert!(scratch.run(line, 2).out.is_empty());
    }
    assert_eq!(scratch.run("--version", 0).out, format!("shapefit {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn every_command_takes_the_common_options() {
    for command in [
        "demo",
        "compare",
        "build",
        "project",
        "segment",
        "stats",
        "measure",
        "info",
        "convert",
        "synth contours",
        "synth kidney",
        "reproduce",
    ] {
        let help = Scratch::new().run(&format!("{command} --help"), 0).out;
        assert!(["--json", "--threads", "--seed", "--quiet"].iter().all(|option| help.contains(option)));
    }
}

#[test]
fn notes_go_to_standard_error_unless_quiet() {
    let (scratch, _) = Scratch::with_contours();
    let loud = scratch.run("info data", 0);
    assert!(loud.err.contains("Read 8 cases in 2D.") && !loud.err.contains('\x1b'));
    let quiet = scratch.run("info data --quiet", 0);
    assert_eq!((quiet.out, quiet.err), (loud.out, String::new()));
}

#[test]
fn an_error_is_one_json_object_too() {
    let printed = Scratch::new().run("info gone.ply --json --quiet", 1);
    let json: Value = serde_json::from_str(&printed.out).unwrap();
    assert_eq!(json["error"], "gone.ply: there is no such file");
    assert_eq!(printed.err, "error: gone.ply: there is no such file\n");
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let (scratch, _) = Scratch::with_contours();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = scratch.command("info data").stdout(writer.try_clone().unwrap()).stderr(writer).status();
    assert_eq!(status.unwrap().code(), Some(0));
}

#[test]
fn the_seed_fixes_synthetic_data() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("synth contours -o same --count 8 --seed 0", 0);
    scratch.run("synth contours -o other --count 8 --seed 1", 0);
    let [first, same, other] =
        ["data", "same", "other"].map(|dir| scratch.read(&format!("{dir}/{}", names[7])));
    assert!(first == same && first != other);
}

#[test]
fn synthetic_kidneys_are_a_data_set_with_images() {
    let scratch = Scratch::new();
    scratch.refuses("synth kidney -o data --missing-edges 2", "from 0 to 0.9");
    scratch.run("synth kidney -o data --rotation 10", 0);
    let data = scratch.json("info data/all.csv");
    assert!(data["cases"] == 19 && data["images"] == true && data["points"][0] == 224, "{data}");
}

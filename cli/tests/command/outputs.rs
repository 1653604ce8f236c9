//! No run loses a file or a row: neither the user's, nor another run's.

use std::fs;
use std::process::Stdio;

use crate::scratch::*;

fn with_model() -> (Scratch, Vec<String>) {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o m.shapefit --model pdm", 0);
    (scratch, names)
}

fn ids(scratch: &Scratch, table: &str) -> Vec<String> {
    let mut ids = Vec::from_iter(scratch.rows(table).into_iter().map(|row| row["id"].clone() + ".csv"));
    ids.sort();
    ids
}

#[test]
fn a_file_that_only_looks_like_ours_is_never_replaced() {
    let (scratch, names) = with_model();
    let own_table = scratch.read("m.cases.csv");
    for (line, name, contents) in [
        ("build data -o study.shapefit", "study.cases.csv", &own_table[..]),
        ("build data -o n --export a", "a/scores.csv", b"id,pc1\nmine,1\n"),
        ("sample m.shapefit -o b", "b/weights.csv", b"id,pc1\nmine,1\n"),
        ("project m.shapefit data -o c", "c/scores.csv", b"id,status,hausdorff\n"),
        ("stats m.shapefit data -o d", "d/summary.json", b"{\"outlier_limits\": 1}"),
        ("synth contours -o e --count 8", &format!("e/{}", names[0]), b"x,y\n"),
    ] {
        scratch.put(name, contents).refuses(line, name);
        assert_eq!(scratch.read(name), contents, "{line}");
    }
    scratch.put("f/shapes", "mine").refuses("build data -o n --export f", "not a folder");
    assert!(!scratch.path("study.shapefit").exists() && !scratch.path("n").exists());
}

#[test]
fn in_our_own_folder_the_users_files_and_edits_are_kept() {
    let (scratch, names) = with_model();
    scratch.run("sample m.shapefit -o drawn --count 3", 0);
    scratch
        .put("drawn/sample009.csv", "mine")
        .put("drawn/sample002.csv.old", "mine")
        .put("drawn/sample003.csv", "mine");
    let second = scratch.read("drawn/sample002.csv");
    scratch.run("sample m.shapefit -o drawn --count 1", 0);
    for name in ["sample009.csv", "sample002.csv.old", "sample003.csv"] {
        assert_eq!(scratch.read(&format!("drawn/{name}")), b"mine", "{name}");
    }
    assert_eq!(scratch.read("drawn/sample002.csv.2.old"), second);

    scratch.run("project m.shapefit data -o out", 0);
    let corrected = format!("out/{}", names[2]);
    scratch.put(&corrected, square(2.0)).refuses("project m.shapefit data -o out", "has been changed");
    assert_eq!(scratch.read(&corrected), square(2.0));
}

#[test]
fn every_result_in_a_folder_keeps_its_row() {
    let (scratch, names) = with_model();
    let project =
        |options: &str, at: usize| scratch.run(&format!("project {options} data/{} -o out", names[at]), 0);
    project("m.shapefit --particles", 0);
    let first = scratch.rows("out/scores.csv").remove(0);
    project("m.shapefit --modes 2", 1);
    project("m.shapefit", 2);
    assert_eq!(ids(&scratch, "out/scores.csv"), names[..3]);
    let rows = scratch.rows("out/scores.csv");
    assert!(rows[0] == first && rows[1]["pc3"].is_empty() && !rows[2]["pc3"].is_empty(), "{rows:?}");

    // A case's new result takes the place of its row and of all its files. A result that is gone has no row.
    fs::remove_file(scratch.path(&format!("out/{}", names[2]))).unwrap();
    fs::remove_file(scratch.path("out/scores.csv")).unwrap();
    project("m.shapefit", 0);
    assert_eq!(ids(&scratch, "out/scores.csv"), names[..2]);
    assert!(scratch.list("out/particles").iter().all(|name| name.ends_with(".old")));

    scratch.run("build data -o other --model ddm", 0);
    assert!(project("other", 3).err.contains("another model"));
    let models = Vec::from_iter(scratch.rows("out/scores.csv").into_iter().map(|row| row["model"].clone()));
    assert!(models[0] == models[1] && models[0].starts_with("m.shapefit") && models[2].starts_with("other"));
}

#[test]
fn a_file_of_the_same_name_does_not_replace_another_cases_result() {
    let (scratch, names) = with_model();
    for (site, name) in ["a", "b"].iter().zip(&names) {
        scratch.put(&format!("{site}/shape.csv"), scratch.read(&format!("data/{name}")));
    }
    scratch.run("project m.shapefit a/shape.csv -o out", 0);
    fs::rename(scratch.path("a"), scratch.path("moved")).unwrap();
    scratch.refuses("project m.shapefit b/shape.csv -o out", "a/shape.csv");
    scratch.run("project m.shapefit moved/shape.csv -o out", 0);
    assert_eq!(scratch.list("out"), ["scores.csv", "shape.csv"]);

    // Where the user says that the case is the same, the result of another input or model is kept beside the new one.
    scratch.put("named.csv", "id,shape\nshape,b/shape.csv\n").run("build data -o other --model ddm", 0);
    for (model, kept) in [("m.shapefit", "out/shape.csv.old"), ("other", "out/shape.csv.2.old")] {
        let earlier = scratch.read("out/shape.csv");
        scratch.run(&format!("project {model} named.csv -o out"), 0);
        assert!(scratch.read(kept) == earlier && scratch.read("out/shape.csv") != earlier, "{model}");
    }
}

#[test]
fn runs_at_the_same_time_keep_all_rows() {
    let (scratch, names) = with_model();
    for folder in ["one", "two", "three"] {
        let start = |name| {
            let line = format!("project m.shapefit data/{name} -o new/{folder}");
            scratch.command(&line).stdout(Stdio::null()).spawn().unwrap()
        };
        assert!(Vec::from_iter(names.iter().map(start)).iter_mut().all(|run| run.wait().unwrap().success()));
        assert_eq!(ids(&scratch, &format!("new/{folder}/scores.csv")), names);
    }
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_a_read_only_one_is_refused() {
    use std::os::unix::fs::PermissionsExt;

    let (scratch, names) = with_model();
    let (project, convert) =
        ("project m.shapefit data -o out", format!("convert data/{} copy.csv", names[0]));
    let build = "build data -o m.shapefit --model pdm";
    for (line, name) in
        [(project, "out/scores.csv"), (&convert, "copy.csv"), (build, "m.cases.csv"), (build, "m.shapefit")]
    {
        let set = |mode| fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(mode)).unwrap();
        scratch.run(line, 0);
        set(0o444);
        scratch.refuses(line, "read-only");
        set(0o600);
        scratch.run(line, 0);
        assert_eq!(fs::metadata(scratch.path(name)).unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_during_the_last_renames_leaves_no_new_file_under_an_old_table() {
    use std::os::unix::fs::MetadataExt;

    let (scratch, _) = with_model();
    let line = |seed: i32, folder: &str| format!("sample m.shapefit --count 3000 --seed {seed} -o {folder}");
    let names = ["sample0001.csv", "sample1500.csv", "sample3000.csv", "weights.csv"];
    let contents = |folder: &str| names.map(|name| fs::read(scratch.path(folder).join(name)).ok());
    scratch.run(&line(1, "new"), 0);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        scratch.run(&line(0, "out"), 0);
        let (old, new) = (contents("out"), contents("new"));
        let first = || fs::metadata(scratch.path("out").join(names[0])).map(|about| about.ino()).ok();
        let (before, mut run) =
            (first(), scratch.command(&line(1, "out")).stdout(Stdio::null()).spawn().unwrap());
        while first() == before && run.try_wait().unwrap().is_none() {}
        // SAFETY: the process is our own child.
        unsafe { libc::kill(run.id() as i32, signal) };
        run.wait().unwrap();
        let left = contents("out");
        let is_all_from =
            |run: &[Option<Vec<u8>>; 4]| left.iter().zip(run).all(|(own, its)| own.is_none() || own == its);
        assert!(
            left == new || (signal == libc::SIGKILL && (is_all_from(&old) || is_all_from(&new))),
            "{signal}"
        );
    }
    // What a kill left is still ours.
    scratch.run(&line(1, "out"), 0);
}

use std::fs;
use std::path::Path;

use shapefit::io::{OutputDir, file_name, text_cell, write_atomic};

use shapefit::{Error, Obstacle};

use crate::fixtures::*;

/// Writes "old" into each of `names`, as an earlier run would have.
fn write_as_job(folder: &Folder, path: &str, names: &[&str]) {
    let output = OutputDir::new(folder.path(path), "job").unwrap();
    names.iter().for_each(|name| output.write(name, "old").unwrap());
    output.finish().unwrap();
}

/// What stops a run that reads `inputs` from replacing the file `output`.
fn obstacle(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Option<Obstacle> {
    let folder = OutputDir::new(output.parent().unwrap(), "job").unwrap().protecting(inputs);
    match folder.check_named(output.file_name().unwrap()).err()?.causes()[..] {
        [Error::InTheWay(obstacle)] => Some(obstacle.clone()),
        ref other => panic!("{other:?}"),
    }
}

#[test]
fn a_folder_of_outputs_appears_whole_or_not_at_all() {
    let folder = Folder::new();
    let staged = || {
        let output = OutputDir::new(folder.path("out/run"), "job").unwrap();
        output.write("a.txt", "new").unwrap();
        output.write("plots/b.txt", "new").unwrap();
        output
    };
    drop(staged());
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);

    write_as_job(&folder, "out/run", &["a.txt"]);
    folder.put("out/run/other.txt", "old");
    let read = |name: &str| fs::read_to_string(folder.path("out/run").join(name)).unwrap();
    drop(staged());
    assert_eq!(read("a.txt"), "old");
    staged().finish().unwrap();
    assert_eq!(["a.txt", "plots/b.txt", "other.txt"].map(read), ["new", "new", "old"]);
    assert_eq!(fs::read_dir(folder.path("out/run")).unwrap().count(), 4, "these and the record");
    assert_says(
        &OutputDir::new(folder.path("out/run/a.txt/x"), "job").unwrap_err().to_string(),
        &["not a folder"],
    );
}

#[test]
fn outputs_have_ordinary_permissions() {
    let folder = Folder::new();
    write_atomic(folder.path("new/one"), "x").unwrap();
    let output = OutputDir::new(folder.path("new"), "job").unwrap();
    output.write("two", "x").unwrap();
    output.finish().unwrap();
    let permissions = |name| fs::metadata(folder.path(name)).unwrap().permissions();
    folder.put("plain/file", "x");
    assert_eq!(
        ["new/one", "new/two", "new"].map(permissions),
        ["plain/file", "plain/file", "plain"].map(permissions)
    );
}

#[test]
fn odd_ids_stay_text_and_inside_the_folder() {
    let folder = Folder::new();
    let output = OutputDir::new(folder.path("out"), "job").unwrap();
    assert!(output.write("../x", "").is_err() && output.write_named(folder.path("x"), "").is_err());
    let names = ["../x", "%2E.%2Fx", "<b>x", "=1+1", "é 1.2"].map(|id| file_name(id, "ply"));
    assert_eq!(names, ["%2E.%2Fx.ply", "%252E.%252Fx.ply", "%3Cb%3Ex.ply", "=1+1.ply", "é 1.2.ply"]);
    assert_eq!(["=1+1", "@a", "a=1"].map(text_cell), ["'=1+1", "'@a", "a=1"]);
}

#[test]
fn an_input_is_recognised_by_any_path() {
    let folder = Folder::new();
    let inputs = [folder.put("data/a.ply", "x").put("data/old.ply", "x").path("data/a.ply")];
    assert_eq!(
        ["data/old.ply", "data/new.ply"].map(|name| obstacle(&folder.path(name), &inputs)),
        [None, None]
    );
    assert_eq!(obstacle(&folder.path("data/../data/a.ply"), &inputs), Some(Obstacle::Input));
}

#[test]
fn segmenting_a_data_set_cannot_replace_its_labels() {
    let folder = tempfile::tempdir().unwrap();
    let [images, labels] = ["images", "labels"].map(|name| folder.path().join(name));
    for subfolder in [&images, &labels] {
        shapefit::io::write_atomic(subfolder.join("case.png"), "").unwrap();
    }
    for source in [folder.path(), &images, &images.join("case.png")] {
        let listing =
            shapefit::dataset::Listing::of_images(&[source], &Default::default(), &shapefit::Silent).unwrap();
        assert_eq!(obstacle(&labels.join("case.png"), listing.inputs()), Some(Obstacle::Input));
    }
}

#[test]
fn an_earlier_file_that_a_run_does_not_replace_is_set_aside() {
    let folder = Folder::new();
    write_as_job(&folder, "", &["a.ply", "b.ply"]);
    folder.put("other.ply", "old");
    let (output, notes) = (OutputDir::new(folder.path(""), "job").unwrap(), Notes::default());
    output.write("a.ply", "new").unwrap();
    output.finish_afresh(&notes).unwrap();
    let read = |name| fs::read_to_string(folder.path(name)).ok();
    assert_eq!(["a.ply", "b.ply.old", "other.ply"].map(|name| read(name).unwrap()), ["new", "old", "old"]);
    assert_eq!(read("b.ply"), None);
    assert_says(&notes.0.into_inner().unwrap(), &["b.ply", ".old"]);
}

#[test]
fn what_a_killed_run_staged_is_removed_but_not_what_a_live_one_has() {
    let folder = Folder::new();
    let live = OutputDir::new(folder.path(""), "job").unwrap();
    live.write("a", "new").unwrap();
    folder.put(".shapefit-killed/lock", "").put(".shapefit-killed/half", "of a file");
    write_atomic(folder.path("b"), "new").unwrap();
    live.finish().unwrap();
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3, "these and the record");
}

#[test]
fn the_data_files_of_an_input_are_inputs_too() {
    let folder = Folder::new();
    folder
        .put("a.nhdr", "NRRD0004\ndata file: one.nii.gz\n")
        .put("b.mhd", "ElementDataFile = LIST\ntwo.png\n");
    folder.put("c.hdr", "x");
    for (header, data) in
        [("a.nhdr", "one.nii.gz"), ("b.mhd", "two.png"), ("c.hdr", "c.img"), ("d", "d/1.dcm")]
    {
        assert_eq!(
            obstacle(&folder.put(data, "x").path(data), [folder.path(header)]),
            Some(Obstacle::Input),
            "{data}"
        );
    }
}

/// The last name is too long for any file system, so its rename is the one that fails.
#[test]
fn renames_that_cannot_all_be_done_are_undone() {
    let folder = Folder::new();
    write_as_job(&folder, "", &["a", "b"]);
    let output = OutputDir::new(folder.put("named", "old").path(""), "job").unwrap();
    output.write_named("named", "new").unwrap();
    ["a", "c", &"x".repeat(300)].iter().for_each(|name| output.write(name, "new").unwrap());
    assert!(matches!(
        output.finish_afresh(&shapefit::Silent).unwrap_err().causes()[..],
        [Error::Unwritable(_)]
    ));
    assert_eq!(["a", "b", "named"].map(|name| fs::read_to_string(folder.path(name)).unwrap()), ["old"; 3]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 4, "these and the record");
    write_as_job(&folder, "", &["a", "b"]);
}

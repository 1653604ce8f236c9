use std::fs;

use shapefit::io::{OutputDir, file_name, refuse_overwrite, text_cell, write_atomic};

use crate::fixtures::*;

#[test]
fn a_folder_of_outputs_appears_whole_or_not_at_all() {
    let folder = Folder::new();
    let staged = || {
        let output = OutputDir::new(folder.path("out/run")).unwrap();
        output.write("a.txt", "new").unwrap();
        output.write("plots/b.txt", "new").unwrap();
        output
    };
    drop(staged());
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);

    folder.put("out/run/a.txt", "old").put("out/run/other.txt", "old");
    let read = |name: &str| fs::read_to_string(folder.path("out/run").join(name)).unwrap();
    drop(staged());
    assert_eq!(read("a.txt"), "old");
    staged().finish().unwrap();
    assert_eq!(["a.txt", "plots/b.txt", "other.txt"].map(read), ["new", "new", "old"]);
    assert_eq!(fs::read_dir(folder.path("out/run")).unwrap().count(), 3);
    assert_says(&OutputDir::new(folder.path("out/run/a.txt/x")).unwrap_err().to_string(), &["not a folder"]);
}

#[test]
fn outputs_have_ordinary_permissions() {
    let folder = Folder::new();
    write_atomic(folder.path("new/one"), "x").unwrap();
    let output = OutputDir::new(folder.path("new")).unwrap();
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
    let output = OutputDir::new(folder.path("out")).unwrap();
    assert!(output.write("../x", "").is_err() && output.write(folder.path("x"), "").is_err());
    let names = ["../x", "%2E.%2Fx", "<b>x", "=1+1", "é 1.2"].map(|id| file_name(id, "ply"));
    assert_eq!(names, ["%2E.%2Fx.ply", "%252E.%252Fx.ply", "%3Cb%3Ex.ply", "=1+1.ply", "é 1.2.ply"]);
    assert_eq!(["=1+1", "@a", "a=1"].map(text_cell), ["'=1+1", "'@a", "a=1"]);
}

#[test]
fn an_input_is_recognised_by_any_path() {
    let folder = Folder::new();
    let inputs = [folder.put("data/a.ply", "x").put("data/old.ply", "x").path("data/a.ply")];
    assert!(
        refuse_overwrite(["data/old.ply", "data/new.ply"].map(|name| folder.path(name)), &inputs).is_ok()
    );
    let error = refuse_overwrite([folder.path("data/../data/a.ply")], &inputs).unwrap_err();
    assert_says(&error.to_string(), &["a.ply", "is an input"]);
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
            shapefit::io::Listing::of_images(&[source], &Default::default(), &shapefit::Silent).unwrap();
        assert!(shapefit::io::refuse_overwrite([labels.join("case.png")], listing.inputs()).is_err());
    }
}

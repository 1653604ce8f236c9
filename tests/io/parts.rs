use shapefit::dataset::{ReadOptions, by_part};
use shapefit::geometry::{Boundary, Layout, Pose, Vector};
use shapefit::io::{shape_bytes, shape_bytes_with};
use shapefit::training::Cases;

use crate::fixtures::*;

fn parts() -> ReadOptions {
    ReadOptions { parts: true, ..defaults() }
}

/// A block of 6 × 4 × 4 with label 3, against one of 4 × 4 × 4 with label 7, and a speck of label 7.
fn blocks() -> Vec<u8> {
    let label = |[x, y, z]: [i16; 3]| match (x, y.max(z)) {
        (0..6, ..4) => 3,
        (6..10, ..4) => 7,
        (15, 0) => 7,
        _ => 0,
    };
    Nifti::new([16, 6, 6], label).bytes()
}

/// A ring with label 2, filled by a disc with label 1.
fn filled_ring() -> Boundary<2> {
    let disc = Boundary::outline(ellipse(12, 1.0));
    let around = Pose { linear: Pose::<2>::identity().linear * 2.0, shift: Vector::from([-5.0, 0.0]) };
    let mut hole = disc.clone();
    hole.flip();
    Boundary::join([
        disc.clone().labelled(Some(1)),
        Boundary::join([disc.transformed(&around), hole]).labelled(Some(2)),
    ])
}

#[test]
fn each_label_is_a_closed_part_that_is_cleaned_by_itself() {
    let read = shape_with::<3>("a.nii", blocks(), &parts()).unwrap();
    assert!(read.boundary.is_closed_manifold());
    let along_x = |part: &Boundary<3>| part.bounds().map(|corner| corner.x);
    let spans: Vec<_> = by_part(&read.boundary).iter().map(|(label, part)| (*label, along_x(part))).collect();
    assert_eq!(spans, [(Some(3), [-0.5, 5.5]), (Some(7), [5.5, 9.5])]);
    assert_eq!(read.findings.parts[&Some(7)].specks.len(), 1);
    assert_eq!(Layout::of(&shape::<3>("a.nii", blocks()).boundary).pieces, 1);
}

#[test]
fn touching_parts_come_back_from_a_mesh_file_as_they_were() {
    let written = shape_with::<3>("a.nii", blocks(), &parts()).unwrap().boundary;
    let read = |options| shape_with::<3>("a.ply", shape_bytes(&written), &options);
    assert_eq!(read(parts()).unwrap().boundary, written);

    let merged = read(defaults()).unwrap();
    assert_eq!(merged.boundary, written.clone().labelled(None));
    assert_eq!(merged.findings.warnings[0], shapefit::Finding::PartsMerged);
    let picked = read(ReadOptions { labels: vec![7.into()], ..defaults() }).unwrap();
    assert_eq!(
        (picked.boundary, picked.findings.warnings),
        (written.parts().remove(1).labelled(None), vec![])
    );
    let refusal = read(ReadOptions { labels: vec![3.into(), 4.into()], ..parts() }).unwrap_err().to_string();
    assert_says(&refusal, &["no label 4", "3, 7"]);
}

#[test]
fn nested_parts_come_back_from_an_outline_file_as_they_were() {
    let (written, file) = (filled_ring(), shape_bytes(&filled_ring()));
    assert!(file.starts_with(b"x,y,piece,label\n"));
    let read = shape_with::<2>("a.csv", &file, &parts()).unwrap();
    assert_eq!(read.boundary.labels, written.labels);
    read.boundary.parts().iter().zip(written.parts()).for_each(|(read, written)| assert_same(read, &written));
    assert_eq!(read.findings.cleaned(), "");
    assert_same(&shape("a.csv", &file).boundary, &written);
}

#[test]
fn labels_that_are_not_parts_leave_the_shape_whole() {
    let mut mesh = shape::<3>("a.nii", ball(4.0)).boundary;
    mesh.labels = mesh.points.iter().map(|point| i64::from(point.x > 11.0)).collect();
    assert_eq!(shape("a.ply", shape_bytes(&mesh)).boundary, mesh.clone().labelled(None));
    let refusal = shape_with::<3>("a.ply", shape_bytes(&mesh), &parts()).unwrap_err().to_string();
    assert_says(&refusal, &["regions of one surface"]);

    let numbered = "label,x,y\n1,0,0\n2,4,0\n3,4,2\n4,0,2";
    assert_eq!(shape::<2>("a.csv", numbered).boundary.size(), 8.0);
    assert_says(
        &shape_with::<2>("a.csv", numbered, &parts()).unwrap_err().to_string(),
        &["label 1", "encloses nothing"],
    );
}

#[test]
fn a_case_with_a_label_too_few_or_too_many_is_named() {
    let balls = [([8, 11, 11], 5.0, 1), ([20, 11, 11], 4.0, 2), ([32, 11, 11], 3.0, 9)];
    let folder = Folder::new();
    for (name, count) in [("a", 2), ("b", 2), ("short", 1), ("extra", 3)] {
        folder.put(&format!("{name}.nii"), Nifti::balls(&balls[..count]).bytes());
    }
    assert_says(&folder.refusal("", &parts()), &["2 problems", "short has no label 2", "extra has label 9"]);
    let picking = |labels: &[i64]| ReadOptions {
        labels: labels.iter().map(|&label| label.into()).collect(),
        ..parts()
    };
    assert_says(&folder.refusal("", &picking(&[1, 2])), &["short.nii: it has no label 2; its labels are 1"]);
    assert_says(&folder.space("", &picking(&[1])).1, &["The only label is 1"]);
    assert_says(
        &folder.put("b/a.csv", csv(&ellipse(20, 2.0))).refusal("b", &parts()),
        &["a.csv", "no labels"],
    );
}

#[test]
fn a_case_that_is_read_again_keeps_its_parts_and_its_landmarks_in_order() {
    let folder = Folder::new();
    let mark = |name: &str, x: u8| format!(r#"{{"id": "{name}", "coordinates": [{x}, 0, 0]}}"#);
    folder
        .put("a.nii", blocks())
        .put("usual.json", format!("[{}, {}]", mark("back", 0), mark("front", 9)))
        .put("swapped.json", format!("[{}, {}]", mark("front", 9), mark("back", 0)))
        .put("all.csv", "id,shape,landmarks\na,a.nii,usual.json\nb,a.nii,usual.json\nc,a.nii,swapped.json");
    let (kept, notes) = folder.space("all.csv", &parts());
    assert_says(&notes, &["The parts are labels 3 (1 piece", "7 (1 piece"]);
    let (streamed, _) = folder.space("all.csv", &ReadOptions { memory: 0, ..parts() });
    assert_eq!(kept.shape(0).unwrap().anchors.len(), 2);
    assert_eq!(streamed.shape(2).unwrap(), kept.shape(0).unwrap());
}

#[test]
fn values_at_the_vertices_follow_their_points_and_leave_the_shape_as_it_is() {
    let ring = filled_ring();
    let sums: Vec<f64> = ring.points.iter().map(|point| point.sum()).collect();
    let file = String::from_utf8(shape_bytes_with(&ring, &[("uncertainty", &sums)])).unwrap();
    assert!(file.starts_with("x,y,piece,label,uncertainty\n"));
    for line in file.lines().skip(1) {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(cells[0] + cells[1], cells[4]);
    }
    let read = |file: &[u8]| shape_with::<2>("a.csv", file, &parts()).unwrap().boundary;
    assert_eq!(read(file.as_bytes()), read(&shape_bytes(&ring)));

    let mesh = shape_with::<3>("a.nii", blocks(), &parts()).unwrap().boundary;
    let file = shape_bytes_with(&mesh, &[("uncertainty", &vec![0.5; mesh.points.len()])]);
    assert_says(&String::from_utf8_lossy(&file), &["int label\nproperty double uncertainty\n"]);
    assert_eq!(shape_with::<3>("a.ply", file, &parts()).unwrap().boundary, mesh);
}

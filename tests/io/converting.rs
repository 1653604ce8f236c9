use shapefit::Result;
use shapefit::dataset::{PointsAs, ReadOptions};
use shapefit::geometry::{Component, Vector};
use shapefit::io::{Content, image_bytes, shape_bytes};
use shapefit::{ConvertOptions, convert};

use crate::fixtures::*;
use crate::masks::{block, grey, ring};
use crate::meshes::sphere;
use crate::volumes::{SEGMENTS, segmentation, volume};

impl Folder {
    /// Converts a file, and gives the notes.
    pub fn convert(
        &self,
        input: &str,
        output: &str,
        like: Option<&str>,
        read: ReadOptions,
    ) -> Result<String> {
        let notes = Notes::default();
        let conversion =
            ConvertOptions { read, like: like.map(|like| self.path(like)), spacing: None, progress: &notes };
        convert(self.path(input), self.path(output), &conversion).map(|_| notes.0.into_inner().unwrap())
    }

    /// Converts each file to the next.
    #[track_caller]
    fn chain(&self, names: &[&str]) {
        names.windows(2).for_each(|pair| _ = self.convert(pair[0], pair[1], None, defaults()).unwrap());
    }
}

#[test]
fn an_image_keeps_its_values_and_its_grid_through_every_format() {
    let folder = Folder::new();
    folder.put("a.nii.gz", image_bytes(&volume()).unwrap()).chain(&[
        "a.nii.gz",
        "b.nrrd",
        "c.mha",
        "d.nhdr",
        "e.mhd",
        "new/f.nii",
    ]);
    assert_same_image(&folder.image("new/f.nii"), &volume());
    folder.put("a.png", grey(block)).chain(&["a.png", "b.nrrd", "c.mha", "d.nii", "e.png"]);
    assert_same_image::<2>(&folder.image("e.png"), &folder.image("a.png"));
    let scaled = Nifti { scale: [0.25, -3.0], ..Nifti::balls(&[([9; 3], 4.0, 7)]) };
    folder.put("scaled.nii", scaled.bytes()).chain(&["scaled.nii", "b.mha"]);
    assert_same_image::<3>(&folder.image("b.mha"), &folder.image("scaled.nii"));
}

#[test]
fn a_mesh_keeps_its_vertices_its_openings_and_its_labels() {
    let (folder, mut mesh) = (Folder::new(), sphere(1.0).labelled(Some(4)));
    mesh.cells.truncate(500);
    let read = |name| if let Content::Mesh(mesh) = folder.content(name) { mesh } else { panic!() };
    folder.put("a.ply", shape_bytes(&mesh)).chain(&["a.ply", "b.vtk", "c.ply", "d.obj", "e.stl"]);
    assert_eq!((read("c.ply"), read("d.obj")), (mesh.clone(), mesh.clone().labelled(None)));
    assert!((read("e.stl").area() / mesh.area() - 1.0).abs() < 1e-6);
    assert_says(&folder.convert("a.ply", "d.obj", None, defaults()).unwrap(), &["labels"]);
}

#[test]
fn a_mask_comes_back_from_its_boundary_voxel_for_voxel() {
    let balls =
        [([11, 11, 11], 8.0, 3), ([11, 11, 11], 2.0, 0), ([20, 11, 11], 4.0, 7), ([43, 0, 0], 0.0, 3)];
    let sform = Some([[0.0, 0.7, 0.1, 5.0], [-1.3, 0.0, 0.0, 6.0], [0.0, 0.2, -2.0, 7.0]]);
    let folder = Folder::new();
    folder.put("a.nii", Nifti { sform, ..Nifti::balls(&balls) }.bytes()).put("a.png", ring(2.0));
    folder.convert("a.nii", "parts.vtk", None, ReadOptions { parts: true, ..defaults() }).unwrap();
    folder.convert("parts.vtk", "back.nrrd", Some("a.nii"), defaults()).unwrap();
    assert_same_image::<3>(&folder.image("back.nrrd"), &folder.image("a.nii"));

    assert_says(
        &folder.convert("a.nii", "whole.stl", None, defaults()).unwrap(),
        &["Labels 3, 7 are merged"],
    );
    folder.convert("whole.stl", "back.mha", Some("a.nii"), defaults()).unwrap();
    assert_same_image::<3>(&folder.image("back.mha"), &folder.image("a.nii").map(|label| label.min(1.0)));

    folder.chain(&["a.png", "ring.csv"]);
    folder.convert("ring.csv", "back.png", Some("a.png"), defaults()).unwrap();
    assert_same_image::<2>(&folder.image("back.png"), &folder.image("a.png").map(|label| label.min(1.0)));
}

#[test]
fn a_mask_is_picked_from_and_put_on_another_grid() {
    let folder = Folder::new();
    folder.put("a.seg.nrrd", segmentation(SEGMENTS)).put("scan.nii", Nifti::new([4, 9, 9], |_| 0).bytes());
    assert_says(
        &folder.convert("a.seg.nrrd", "b.nii", None, defaults()).unwrap_err().to_string(),
        &["overlap", "`labels`"],
    );
    let notes = folder.convert(
        "a.seg.nrrd",
        "b.nii",
        Some("scan.nii"),
        ReadOptions { labels: vec![3.into()], ..defaults() },
    );
    assert_says(&notes.unwrap(), &["cut off"]);
    let expected = Nifti::new([4, 9, 9], |[x, y, z]| if x >= 2 && y.max(z) < 4 { 3 } else { 0 });
    assert_same_image::<3>(&folder.image("b.nii"), &image("b.nii", expected.bytes()));

    folder.put("two.nii", Nifti::balls(&[([11, 11, 11], 5.0, 1), ([32, 11, 11], 4.0, 1)]).bytes());
    folder
        .convert("two.nii", "one.nii", None, ReadOptions { component: Some(Component::Right), ..defaults() })
        .unwrap();
    assert_same_image::<3>(&folder.image("one.nii"), &image("one.nii", ball(5.0)));
}

#[test]
fn points_keep_their_names_their_specimens_and_their_columns() {
    let folder = Folder::new();
    let read = |name| std::fs::read_to_string(folder.path(name)).unwrap();
    let named = "landmark,x,y,z\n\"tip, left\",0.1,2,3\nb,4,5,6\nc,7,8,-9\n";
    folder.put("a.csv", named).chain(&["a.csv", "b.mrk.json", "c.csv", "d.particles", "e.vtk", "f.csv"]);
    assert_eq!([read("c.csv"), read("f.csv")], [named, "x,y,z\n0.1,2,3\n4,5,6\n7,8,-9\n"]);
    folder
        .put("wide.csv", "id,age,x1,y1,x2,y2,x3,y3\n=a,-1,0,0,1,0,0,1\nb,7,0,0,2,0,0,2")
        .chain(&["wide.csv", "long.csv"]);
    assert!(
        read("long.csv").starts_with("specimen,landmark,x,y,age\n'=a,1,0,0,-1\n"),
        "{}",
        read("long.csv")
    );

    let as_landmarks = ReadOptions { points_as: Some(PointsAs::Landmarks), ..defaults() };
    folder
        .put("a.ply", shape_bytes(&sphere(1.0)))
        .convert("a.ply", "b.particles", None, as_landmarks)
        .unwrap();
    assert_eq!(shape::<3>("b.particles", read("b.particles")).boundary.points, sphere(1.0).points);
}

#[test]
fn what_would_lose_or_replace_data_is_refused_with_nothing_written() {
    let folder = Folder::new();
    let far = sphere(1.0)
        .with_points(sphere(1.0).points.iter().map(|point| point + Vector::<3>::repeat(99.0)).collect());
    folder.put("a.nii", ball(4.0)).put("a.ply", shape_bytes(&far)).put("other.zraw", "theirs");
    folder.put("a.tps", "LM=3\n0 0\n1 0\n0 1\nLM=3\n0 0\n2 0\n0 2");
    for (input, output, like, cause) in [
        ("a.nii", "a.nii", None, "is an input"),
        ("a.ply", "a.nii", Some("a.nii"), "is an input"),
        ("a.nii", "other.mhd", None, "other.zraw: may be the data of another header"),
        ("a.nii", "b.mgz", None, "cannot write this format"),
        ("a.nii", "b.png", None, "this one is 3D"),
        ("a.ply", "b.nii", None, "`like`"),
        ("a.ply", "b.nii", Some("a.nii"), "none of it lies on the grid"),
        ("a.ply", "b.csv", None, "`points_as: landmarks`"),
        ("a.tps", "b.mrk.json", None, "one specimen"),
    ] {
        assert_says(&folder.convert(input, output, like, defaults()).unwrap_err().to_string(), &[cause]);
        assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 4);
    }
    folder.chain(&["a.nii", "b.mhd"]);
    folder.chain(&["a.nii", "b.mhd"]);
}

#[test]
fn a_spacing_that_would_do_nothing_is_refused() {
    let folder = Folder::new();
    folder.put("a.nii", ball(4.0)).put("a.ply", shape_bytes(&sphere(1.0))).put("a.png", grey(block));
    let conversion = ConvertOptions { spacing: Some("2".into()), ..ConvertOptions::default() };
    let spaced = |input, output| convert(folder.path(input), folder.path(output), &conversion);
    for (input, output) in [("a.nii", "b.nii"), ("a.ply", "b.stl")] {
        assert_says(&spaced(input, output).unwrap_err().to_string(), &[input, "`spacing`"]);
    }
    spaced("a.png", "b.nii").unwrap();
    assert_eq!(folder.image::<2>("b.nii").grid.spacing(), Vector::from([2.0; 2]));
}

#[test]
fn tps_points_that_leave_their_image_behind_are_noted() {
    let folder = Folder::new();
    folder.put("a.tps", "LM=3\n0 0\n1 0\n0 1\nIMAGE=a.png").put("a.png", grey(block));
    let notes = |like| folder.convert("a.tps", "b.csv", like, defaults()).unwrap();
    assert_says(&notes(None), &["y still runs up"]);
    assert_eq!(notes(Some("a.png")), "");
}

#[test]
fn a_grid_that_would_do_nothing_is_refused() {
    let folder = Folder::new();
    folder.put("a.nii", ball(4.0)).put("like.nii", ball(5.0)).put("a.ply", shape_bytes(&sphere(1.0)));
    folder.put("a.png", grey(block)).put("b.png", ring(2.0)).put("a.csv", "x,y\n0,0\n4,0\n0,4");
    folder.chain(&["a.png", "slice.nii"]);
    for (input, output, like, spacing, cause) in [
        ("a.ply", "out.stl", "a.nii", None, "`like`"),
        ("a.nii", "out.stl", "like.nii", None, "`like`"),
        ("a.csv", "out.csv", "a.png", Some("2"), "`like`"),
        ("a.png", "out.csv", "b.png", None, "`like`"),
        ("a.png", "out.csv", "absent.nii", None, "absent.nii"),
        ("a.nii", "out.nii", "like.nii", Some("2"), "`spacing`"),
        ("a.png", "out.nii", "slice.nii", Some("2"), "`spacing`"),
    ] {
        let (like, spacing) = (Some(folder.path(like)), spacing.map(String::from));
        let conversion = ConvertOptions { like, spacing, ..ConvertOptions::default() };
        let refusal = convert(folder.path(input), folder.path(output), &conversion);
        assert_says(&refusal.unwrap_err().to_string(), &[cause]);
    }
    folder.convert("a.png", "out.csv", Some("slice.nii"), defaults()).unwrap();
}

#[test]
fn a_label_or_a_name_column_keeps_its_specimens_or_its_points_names() {
    let converted = |text: &str| {
        let folder = Folder::new();
        folder.put("a.csv", text).chain(&["a.csv", "b.csv"]);
        std::fs::read_to_string(folder.path("b.csv")).unwrap()
    };
    let imagej =
        " ,Label,X,Y\n1,a.jpg:p1,0,0\n2,a.jpg:p2,1,0\n3,a.jpg:p3,0,1\n4,b.jpg,0,0\n5,b.jpg,2,0\n6,b.jpg,0,2";
    assert_says(&converted(imagej), &["specimen,landmark,x,y", "a.jpg,3,0,1", "b.jpg,1,0,0"]);
    for column in ["name", "Label"] {
        let named = converted(&format!("{column},x,y\nnose,0,0\near,1,0\ntail,0,1"));
        assert_eq!(named, "landmark,x,y\nnose,0,0\near,1,0\ntail,0,1\n");
    }
}

#[test]
fn a_mask_that_would_vanish_between_the_slices_is_refused() {
    let thick = Nifti {
        sform: Some([UPRIGHT[0], UPRIGHT[1], [0.0, 0.0, 10.0, 0.0]]),
        ..Nifti::new([44, 22, 3], |_| 0)
    };
    let (thin, wide) = (([11, 11, 5], 2.0, 2), ([30, 11, 11], 6.0, 1));
    let folder = Folder::new();
    folder.put("thick.nii", thick.bytes()).put("thin.nii", Nifti::balls(&[thin]).bytes());
    folder.put("both.nii", Nifti::balls(&[thin, wide]).bytes());
    folder.convert("thin.nii", "thin.ply", None, defaults()).unwrap();
    for (input, lost) in [("thin.nii", "the mask"), ("thin.ply", "the mask"), ("both.nii", "label 2")] {
        let error = folder.convert(input, "out.nii", Some("thick.nii"), defaults()).unwrap_err();
        assert_says(&error.to_string(), &[&format!("{lost} would be empty")]);
        assert!(!folder.path("out.nii").exists());
    }
}

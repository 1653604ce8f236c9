use serde_json::json;
use shapefit::geometry::{Boundary, Pose, Vector, distances};
use shapefit::io::shape_bytes;

use crate::scratch::*;

/// With a model `m` of 30 outlines in `data/`, of which the first is `whole.csv` too, and half of it `half.csv`.
fn with_half() -> (Scratch, Boundary<2>) {
    let scratch = Scratch::new();
    scratch.run("synth contours -o data --count 30", 0);
    scratch.run("build data -o m --model ddm", 0);
    let whole = scratch.shape::<2>("data/contour001.csv", false);
    scratch.put("half.csv", shape_bytes(&Boundary::landmarks(whole.points[..40].to_vec())));
    (scratch, whole)
}

#[test]
fn samples_follow_the_seed_and_their_weights_give_them_again() {
    let (scratch, _) = Scratch::with_contours();
    scratch.run("build data -o m --model ddm", 0);
    for line in ["-o a --count 2", "-o b --count 3", "-o c --count 2 --seed 1"] {
        scratch.run(&format!("sample m {line}"), 0);
    }
    assert_eq!(scratch.list("a"), ["sample001.csv", "sample002.csv", "weights.csv"]);
    assert_eq!(scratch.json("info b")["cases"], 3);
    assert_eq!(scratch.read("a/sample002.csv"), scratch.read("b/sample002.csv"));
    assert_ne!(scratch.read("a/sample002.csv"), scratch.read("c/sample002.csv"));
    let row = &scratch.rows("a/weights.csv")[1];
    let weights: Vec<&str> = (1..=7).map(|mode| row[&format!("pc{mode}")].as_str()).collect();
    scratch.run(&format!("sample m -o d --weights {}", weights.join(",")), 0);
    assert_eq!(scratch.read("a/sample002.csv"), scratch.read("d/sample001.csv"));

    assert_eq!(scratch.json("sample m -o d --weights -2,-1")["weights"], json!([[-2.0, -1.0]]));
    scratch.run("sample m -o a --count 1", 0);
    assert_eq!(scratch.list("a"), ["sample001.csv", "sample002.csv.old", "weights.csv"]);
    scratch.refuses("sample m -o e --weights 1,1,1,1,1,1,1,1", "7 modes");
    scratch.refuses("sample m -o e --weights 1,NaN", "weight 2");
    scratch.refuses("sample m -o e --count 100001", "100000");
    scratch.run("sample m -o e --count 0", 2);
    assert!(!scratch.path("e").exists());
}

#[test]
fn build_exports_its_cases_in_correspondence_and_project_its_particles() {
    let (scratch, names) = Scratch::with_contours();
    scratch.run("build data -o m --model hybrid --points 50 --export out", 0);
    assert_eq!(scratch.list("out"), ["aligned", "mean.csv", "particles", "scores.csv", "shapes"]);
    assert_eq!(scratch.list("out/aligned"), names);
    assert_eq!(scratch.json("info out/particles")["points"], json!(vec![50; 8]));
    assert_near(
        &scratch.json("measure data/contour003.csv out/shapes/contour003.csv")["mean_distance"],
        0.0,
        0.01,
    );
    let score = |table: &str| {
        scratch.rows(table).into_iter().find(|row| row["id"] == "contour003").unwrap().remove("pc2").unwrap()
    };
    assert_eq!(score("out/scores.csv"), score("m.cases.csv"));

    scratch.run("project m data/contour003.csv -o again --particles", 0);
    for frame in ["local", "world"] {
        let name = format!("particles/contour003_{frame}.particles");
        assert_near(&scratch.json(&format!("measure out/{name} again/{name}"))["hausdorff"], 0.0, 1e-6);
    }
    scratch.refuses("build out/shapes -o n --export out", "is an input");
    std::fs::remove_file(scratch.path("data").join(&scratch.list("data")[0])).unwrap();
    scratch.run("build data -o m --export out", 0);
    assert_eq!(scratch.list("out/particles").iter().filter(|name| name.ends_with(".old")).count(), 2);
}

#[test]
fn an_open_outline_is_completed_with_its_uncertainty() {
    let (scratch, whole) = with_half();
    scratch.run("complete m half.csv -o out/whole.csv", 0);
    let result = scratch.shape::<2>("out/whole.csv", false);
    assert!(distances(&result, &whole).mean_distance < 0.06);
    let rows = scratch.rows("out/whole.csv");
    let near = |place: Vector<2>| {
        let gap = |&at: &usize| (result.points[at] - place).norm();
        rows[(0..rows.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap()]["uncertainty"]
            .parse::<f64>()
            .unwrap()
    };
    assert!(near(whole.points[52]) > 2.0 * near(whole.points[20]));

    let mirrored = Boundary::landmarks(whole.points[..40].to_vec()).transformed(&Pose::mirror());
    scratch.put("left.csv", shape_bytes(&mirrored)).run("complete m left.csv -o out/left.csv --mirror", 0);
    let back = scratch.shape::<2>("out/left.csv", false).transformed(&Pose::mirror());
    assert!(distances(&back, &result).hausdorff < 1e-6);

    scratch.put("bad.csv", "x,y\n1,2").run("complete m half.csv bad.csv -o many", 1);
    assert_eq!(scratch.list("many"), ["half.csv", "results.csv"]);
    assert_eq!(scratch.rows("many/results.csv")[1]["status"], "failed");
    scratch.refuses("complete m half.csv -o half.csv", "is an input");
    scratch.refuses("complete m half.csv left.csv -o one.csv", "must be a folder");
    scratch.refuses("complete m half.csv -o whole.stl", "write .csv");
}

#[test]
fn build_leaves_partial_cases_out_and_then_completes_them() {
    let (scratch, whole) = with_half();
    let rows: String = scratch.list("data").iter().map(|name| format!("data/{name},\n")).collect();
    let built = scratch
        .put("all.csv", format!("shape,partial\n{rows}half.csv,yes"))
        .json("build all.csv -o n.shapefit");
    assert_eq!(json!([built["cases"], built["completed"][0]["status"]]), json!([30, "ok"]));
    assert!(distances(&scratch.shape("n.completed/half.csv", false), &whole).mean_distance < 0.06);
    let row = scratch.rows("n.cases.csv").pop().unwrap();
    assert_eq!([&row["id"], &row["partial"]], ["half", "yes"]);
    assert_near(&json!(row["size"].parse::<f64>().unwrap()), whole.size(), 0.1 * whole.size());
    assert!(row["pc1"].parse::<f64>().unwrap().abs() < 4.0);

    scratch.run("complete n.shapefit all.csv -o again", 0);
    assert_eq!(scratch.read("again/half.csv"), scratch.read("n.completed/half.csv"));
}

#[test]
fn a_model_is_not_replaced_unless_its_table_can_be() {
    let (scratch, _) = with_half();
    let rows: String = scratch.list("data").iter().map(|name| format!("data/{name},\n")).collect();
    let before = [scratch.read("m"), scratch.read("m.cases.csv")];
    scratch.put("m.completed", "in the way").put("all.csv", format!("shape,partial\n{rows}half.csv,yes"));
    scratch.refuses("build all.csv -o m --model pdm", "cannot be written");
    assert_eq!([scratch.read("m"), scratch.read("m.cases.csv")], before);
}

#[test]
fn a_mask_is_completed_beyond_a_cut_and_beyond_its_image() {
    let scratch = Scratch::new();
    let egg = |length: f64, width: u32, cut: u32| {
        let is_inside = |x: f64, y: f64| (x / length).hypot(y / (16.0 - 0.15 * x)) < 1.0;
        let pixel =
            |x, y| image::Luma([u8::from(x < cut && is_inside(f64::from(x) - 45.0, f64::from(y) - 30.0))]);
        let mut file = std::io::Cursor::new(Vec::new());
        image::GrayImage::from_fn(width, 60, pixel).write_to(&mut file, image::ImageFormat::Png).unwrap();
        file.into_inner()
    };
    (30..40).for_each(|length| _ = scratch.put(&format!("data/{length}.png"), egg(length.into(), 90, 90)));
    scratch
        .put("whole.png", egg(34.5, 90, 90))
        .put("cut.png", egg(34.5, 90, 55))
        .put("edge.png", egg(34.5, 55, 90));
    scratch.run("build data -o m", 0);
    scratch.run("complete m cut.png edge.png -o out", 0);
    for name in ["cut", "edge"] {
        assert_near(&scratch.json(&format!("measure whole.png out/{name}.csv"))["hausdorff"], 0.0, 2.5);
    }
}

#[test]
fn an_open_mesh_is_completed_into_any_mesh_format() {
    let scratch = Scratch::new();
    [1.6, 1.8, 2.0, 2.4]
        .iter()
        .for_each(|length| _ = scratch.put(&format!("data/{length}.ply"), egg(*length)));
    let mut half = scratch.put("whole.ply", egg(2.2)).shape::<3>("whole.ply", false);
    half.cells.retain(|cell| half.points[cell[0] as usize].x < 0.5);
    scratch.put("half.ply", shape_bytes(&half)).run("convert half.ply half.stl", 0);
    scratch.run("build data -o m --points 300", 0);
    assert!(scratch.run("complete m half.stl -o out.obj", 0).err.contains("uncertainty"));
    assert_near(&scratch.json("measure whole.ply out.obj")["mean_distance"], 0.0, 0.03);
}

#[test]
fn missing_landmarks_are_estimated_however_they_are_left_blank() {
    let scratch = Scratch::new();
    scratch.put("all.csv", specimens()).run("build all.csv -o m", 0);
    scratch.run("sample m -o samples --count 1", 0);
    assert_eq!(scratch.json("info samples/sample001.ply")["points"], 4);
    let slicer = |point: &str| format!(r#"{{"position": {point}}}"#);
    let slicer = ["[0,0,0]", "[13,0,0]", "\"\"", "[1,4,7]"].map(slicer).join(",");
    for (name, text) in [
        ("blank.csv", "x,y,z\n0,0,0\n13,0,0\n,,\n1,4,7\n,,\n"),
        ("na.txt", "0 0 0\n13 0 0\nNA NA NA\n1 4 7"),
        ("numbered.csv", "landmark;x;y;z\n4;1;4;7\n1;0;0;0\n2;13;0;0\n3;;;"),
        ("wide.csv", "id,x1,y1,z1,x2,y2,z2,x3,y3,z3,x4,y4,z4\na,0,0,0,13,0,0,,,,1,4,7"),
        ("a.tps", "LM3=4\n0 0 0\n13 0 0\n-1 -1 -1\n1 4 7"),
        ("a.particles", "0 0 0\n13 0 0\nnan nan nan\n1 4 7"),
        ("a.mrk.json", &format!(r#"{{"markups": [{{"controlPoints": [{slicer}]}}]}}"#)),
    ] {
        scratch.put(name, text).run(&format!("complete m {name} -o out.csv"), 0);
        let rows = scratch.rows("out.csv");
        assert_eq!([&rows[1]["x"], &rows[1]["uncertainty"]], ["13", "0"], "{name}");
        assert_near(&json!(rows[2]["y"].parse::<f64>().unwrap()), 9.0, 1.0);
    }
    scratch
        .put("few.csv", "x,y,z\n0,0,0\n13,0,0\n1,4,7")
        .refuses("complete m few.csv -o out.csv", "write NA");
}

//! Sets of points are read as they are meant, and later files as a model's own cases were.

use std::f64::consts::TAU;
use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shapefit::geometry::{Alignment, Boundary, Vector};
use shapefit::io::shape_bytes;
use shapefit::training::{Cases, Kind, YAxis};
use shapefit::{BuildOptions, Model, StatsOptions};

use crate::fixtures::*;
use crate::masks::{block, grey};

const NAMES: [&str; 7] = ["snout", "eye", "ear", "nape", "jaw", "chin", "lip"];
const SKULL: [[f64; 3]; 7] = [
    [0., 0., 0.],
    [9., 6., 3.],
    [21., 8., 5.],
    [27., 1., -2.],
    [19., -9., 4.],
    [6., -7., -3.],
    [12., 0., 9.],
];
/// Unevenly spaced, and in their order round a head.
const HEAD: [[f64; 2]; 11] = [
    [2., 9.],
    [3., 7.],
    [12., 4.],
    [14., 4.],
    [25., 3.],
    [27., 6.],
    [28., 16.],
    [26., 18.],
    [15., 19.],
    [12., 17.],
    [3., 12.],
];

/// `count` copies of some points, each coordinate moved by up to `noise`.
fn varied<const D: usize>(mean: &[[f64; D]], count: usize, noise: f64) -> Vec<Vec<Vector<D>>> {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut near = |&point: &[f64; D]| Vector::from(point.map(|x| x + random.random_range(-noise..noise)));
    (0..count).map(|_| mean.iter().map(&mut near).collect()).collect()
}

fn cells<const D: usize>(point: &Vector<D>, gap: &str) -> String {
    Vec::from_iter(point.iter().map(f64::to_string)).join(gap)
}

fn long<const D: usize>(cases: &[Vec<Vector<D>>]) -> String {
    let mut text = format!("id,point,{}\n", ["x", "y", "z"][..D].join(","));
    for (case, points) in cases.iter().enumerate() {
        points
            .iter()
            .zip(1..)
            .for_each(|(point, at)| text += &format!("s{case},{at},{}\n", cells(point, ",")));
    }
    text
}

fn tps(cases: &[Vec<Vector<2>>]) -> String {
    let one = |(points, case): (&Vec<Vector<2>>, usize)| {
        let lines = String::from_iter(points.iter().map(|point| cells(point, " ") + "\n"));
        format!("LM={}\n{lines}IMAGE={case}.png\nID=s{case}\n", points.len())
    };
    cases.iter().zip(0..).map(one).collect()
}

/// The named points in this `order`, as Slicer exports them.
fn named(points: &[Vector<3>], order: &[usize]) -> String {
    order.iter().fold("label,l,p,s\n".to_owned(), |text, &at| {
        format!("{text}{},{}\n", NAMES[at], cells(&points[at], ","))
    })
}

fn build(data: PathBuf) -> Model {
    Model::from_bytes(Model::build(data, &Default::default()).unwrap().to_bytes().unwrap()).unwrap()
}

fn scores(model: &Model, data: PathBuf) -> Vec<f64> {
    model.stats(data, &Default::default()).unwrap().scores().into_iter().collect()
}

fn assert_near(a: &[f64], b: &[f64]) {
    assert!(a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-6), "{a:?} against {b:?}");
}

/// An egg whose proportions go with the case, at these angles.
fn egg(case: usize, angles: impl Iterator<Item = f64>) -> Vec<Vector<2>> {
    let (long, blunt) = (30.0 + 2.0 * (case % 5) as f64, 0.1 + 0.04 * (case % 3) as f64);
    angles.map(|t| [long * t.cos(), 20.0 * t.sin() * (1.0 + blunt * t.cos())].into()).collect()
}

/// `count` points at even steps round a polygon.
fn respaced(polygon: &[Vector<2>], count: usize) -> Vec<Vector<2>> {
    let mut lengths = vec![0.0];
    polygon.windows(2).for_each(|ends| lengths.push(lengths[lengths.len() - 1] + (ends[1] - ends[0]).norm()));
    let at = |k: usize| {
        polygon[lengths.partition_point(|&l| l < lengths[lengths.len() - 1] * k as f64 / count as f64)]
    };
    (0..count).map(at).collect()
}

#[test]
fn landmarks_that_go_round_a_shape_are_modelled_as_they_are() {
    let folder = Folder::new();
    let model = build(folder.put("all.csv", long(&varied(&HEAD, 12, 0.4))).path("all.csv"));
    assert_eq!((model.info().kind, model.info().points, model.mean().cells.len()), (Kind::Pdm, 11, 0));
}

#[test]
fn outlines_keep_their_points_only_if_those_mark_places() {
    let turn = |count: usize, start: f64| (0..=count).map(move |k| start + TAU * k as f64 / count as f64);
    let folder = Folder::new();
    for case in 0..10 {
        // Tracing starts a little further round in every second case.
        let traced = egg(case, turn(20_000, 0.1 * (case % 2) as f64));
        let pixels = Vec::from_iter(traced.iter().map(|point| (3.0 * point).map(f64::round)));
        folder.put(&format!("marked/{case}.csv"), csv(&egg(case, turn(50, 0.0))));
        folder.put(&format!("even/{case}.csv"), csv(&respaced(&traced, 50)));
        folder.put(&format!("pixels/{case}.csv"), csv(&respaced(&pixels, 50)));
    }
    let marked = build(folder.path("marked"));
    assert_eq!((marked.info().kind, marked.info().points, marked.mean().cells.nrows()), (Kind::Pdm, 50, 50));
    for even in ["even", "pixels"] {
        let options = BuildOptions { kind: Some(Kind::Pdm), ..Default::default() };
        assert_ne!(Model::build(folder.path(even), &options).unwrap().info().points, 50, "{even}");
    }
    let options = BuildOptions { points: Some(80), ..Default::default() };
    assert_eq!(Model::build(folder.path("marked"), &options).unwrap().info().points, 80);
}

#[test]
fn a_model_reads_later_files_by_its_names_and_keeps_its_unit() {
    let (folder, cases) = (Folder::new(), varied(&SKULL, 9, 0.7));
    for (case, points) in cases.iter().enumerate() {
        folder.put(&format!("a/{case}.csv"), named(points, &[0, 1, 2, 3, 4, 5, 6]));
        folder.put(
            &format!("b/{case}.csv"),
            named(points, &[0, 2, 1, 3, 6, 5, 4]).replace("eye", "Eye") + "extra,1,2,3\n",
        );
    }
    let model = build(folder.path("a"));
    let conventions = model.info().conventions;
    assert_eq!(
        (&conventions.landmark_names, conventions.unit.as_deref()),
        (&NAMES.map(String::from).into(), Some("mm"))
    );
    assert_near(&scores(&model, folder.path("b")), &scores(&model, folder.path("a")));
    let project = |name: &str| model.project(folder.path(name), &Default::default());
    assert_near(&project("b/2.csv").unwrap().summary.scores, &project("a/2.csv").unwrap().summary.scores);

    let encodings = (0..9).map(|case| project(&format!("b/{case}.csv")).unwrap().encoding).collect();
    assert_eq!(
        model.rebuild(encodings, Default::default(), &shapefit::Silent).unwrap().info().conventions,
        conventions
    );

    folder.put("other.csv", named(&cases[0], &[0, 1, 2, 3, 4, 5, 6]).replace("chin", "tooth"));
    assert_says(&project("other.csv").unwrap_err().to_string(), &["tooth", "lacks chin"]);
    folder.put("part.csv", named(&cases[0], &[6, 5, 3, 1, 0]));
    assert_says(&project("part.csv").unwrap_err().to_string(), &["point ear, jaw is missing"]);
    model.complete_into(folder.path("part.csv"), folder.path("whole.csv"), &Default::default()).unwrap();
    let written = std::fs::read_to_string(folder.path("whole.csv")).unwrap();
    assert!(written.lines().skip(1).map(|line| line.rsplit(',').next().unwrap()).eq(NAMES));
    let whole = shape::<3>("whole.csv", written).boundary.points;
    assert!(whole.iter().zip(&cases[0]).all(|(a, b)| (a - b).norm() < 2.5));
}

#[test]
fn a_model_that_keeps_size_refuses_another_unit() {
    let (folder, cases) = (Folder::new(), varied(&SKULL, 6, 0.7));
    folder
        .put("all.csv", long(&cases).replacen("x,y,z", "x (cm),y (cm),z (cm)", 1))
        .put("bare.csv", long(&cases));
    let options = BuildOptions { alignment: Alignment::Rigid, ..Default::default() };
    let model = Model::build(folder.path("all.csv"), &options).unwrap();
    let refusal = model.stats(folder.path("bare.csv"), &Default::default()).unwrap_err();
    assert_says(&refusal.to_string(), &["states no unit", "the model is in mm"]);
}

#[test]
fn the_same_tps_file_is_the_same_shape_with_and_without_its_pictures() {
    let (folder, cases) = (Folder::new(), varied(&HEAD, 6, 0.4));
    folder.put("with/a.tps", tps(&cases)).put("without/a.tps", tps(&cases));
    (0..6).for_each(|case| _ = folder.put(&format!("with/{case}.png"), grey(block)));
    for (own, other, y_axis) in [("with", "without", YAxis::Down), ("without", "with", YAxis::Up)] {
        let model = build(folder.path(own));
        assert_eq!(model.info().conventions.y_axis, Some(y_axis));
        assert_near(&scores(&model, folder.path(other)), &scores(&model, folder.path(own)));
    }
    let (model, one) = (build(folder.path("with")), folder.put("one.tps", tps(&cases[..1])).path("one.tps"));
    let given = Vec::from_iter(cases[0].iter().flatten().copied());
    assert_near(&Vec::from_iter(model.project(&one, &Default::default()).unwrap().shape.points), &given);
    assert_near(&Vec::from_iter(model.complete(&one, &Default::default()).unwrap().shape.points), &given);
}

#[test]
fn a_code_is_a_missing_point_however_many_specimens_have_it() {
    let whole = varied(&SKULL.map(|point| point.map(|x| x - 4.0)), 10, 0.5);
    let folder = Folder::new();
    let model = build(folder.put("whole.csv", long(&whole)).path("whole.csv"));
    for code in [0.0, -1.0, 9999.0, -999.0, -99.99] {
        let mut cases = whole.clone();
        for (case, count) in [(0, 1), (1, 9)] {
            cases[case..count].iter_mut().for_each(|points| points[2].fill(code));
            let refusal = refusal("all.csv", long(&cases));
            assert_eq!(refusal.matches("point 3 is missing").count(), count, "{code}: {refusal}");
            assert!(refusal.contains("specimen s0") && !refusal.contains("s9"));
        }
        let one = folder.put("one.csv", long(&cases[..1])).path("one.csv");
        assert_says(
            &model.project(&one, &Default::default()).unwrap_err().to_string(),
            &["point 3 is missing"],
        );
        let estimate = model.complete(&one, &Default::default()).unwrap().shape.points;
        assert!((0..3).all(|k| (estimate[(2, k)] - whole[0][2][k]).abs() < 2.0));
    }
    // In every specimen, wherever each lay.
    let mut cases = varied(&HEAD, 6, 0.3);
    for (points, shift) in cases.iter_mut().zip([0.0, 30.0, 5.0, 40.0, 12.0, 25.0]) {
        points.iter_mut().for_each(|point| point.x += shift);
        points[4].fill(0.0);
    }
    assert_eq!(
        refusal("a.tps", tps(&cases).replace("ID=", "SCALE=0.2\nID=")).matches("point 5 is missing").count(),
        6
    );
}

#[test]
fn a_baseline_at_the_origin_and_a_midline_are_no_codes() {
    let mut cases = varied(&SKULL, 12, 1.0);
    for points in &mut cases {
        let origin = points[0];
        points.iter_mut().for_each(|point| *point -= origin);
        (points[3].y, points[3].z, points[6].y) = (0.0, 0.0, 0.0);
    }
    let folder = Folder::new();
    let model = build(folder.put("all.csv", long(&cases)).path("all.csv"));
    // Some specimens may come from a source that did not register them.
    cases[..4].iter_mut().flatten().for_each(|point| point.x += 50.0);
    folder.put("mixed.csv", long(&cases));
    assert_near(&scores(&model, folder.path("mixed.csv")), &scores(&model, folder.path("all.csv")));
}

#[test]
fn two_structures_are_not_pooled() {
    let (folder, skulls) = (Folder::new(), varied(&SKULL, 8, 0.3));
    for (case, points) in skulls.iter().enumerate() {
        let shift = Vector::from([40.0 * (case % 2) as f64, 0.0, 3.0]);
        let lines = String::from_iter(points.iter().map(|point| cells(&(point + shift), " ") + "\n"));
        folder.put(&format!("p/rat_{}_{}_local.particles", case / 2, ["ulna", "radius"][case % 2]), lines);
    }
    assert_says(&folder.refusal("p", &defaults()), &["2 structures (radius, ulna)", "4 subjects"]);
}

#[test]
fn clouds_of_equal_counts_are_not_landmarks() {
    let folder = Folder::new();
    let path = folder.put("all.csv", long(&varied(&[[0.0; 3]; 60], 5, 9.0))).path("all.csv");
    assert_says(&Model::build(path, &Default::default()).unwrap_err().to_string(), &["no common order"]);
}

#[test]
fn each_measurement_of_a_specimen_is_a_case() {
    let cases = varied(&SKULL, 6, 0.3);
    let table = |header: &str, numbered: bool| {
        let mut text = format!("{header},x,y,z\n");
        for (case, points) in cases.iter().enumerate() {
            for (at, point) in points.iter().enumerate() {
                let number = if numbered { format!("{at},") } else { String::new() };
                text += &format!("m{},{},{number}{}\n", case / 2, case % 2 + 1, cells(point, ","));
            }
        }
        text
    };
    let wide = |header: &str| {
        let axes = String::from_iter((1..=7).map(|at| format!(",x{at},y{at},z{at}")));
        cases.iter().zip(0..).fold(format!("{header}{axes}\n"), |text, (points, case)| {
            let all = String::from_iter(points.iter().map(|point| format!(",{}", cells(point, ","))));
            format!("{text}m{},{}{all}\n", case / 2, case % 2 + 1)
        })
    };
    for (file, kept) in [
        (table("subject,visit", false), "subject"),
        (table("id,observer,landmark", true), "subject"),
        (table("individual,take", false), "individual"),
        (wide("specimen,session"), "subject"),
        (wide("individual,take"), "individual"),
    ] {
        let (read, _) = Folder::new().put("all.csv", &file).space("all.csv", &defaults());
        assert_eq!(ids(&read), ["m0_1", "m0_2", "m1_1", "m1_2", "m2_1", "m2_2"], "{file}");
        assert_eq!((&read.shape(3).unwrap().points, &*read.entry(3).columns[kept]), (&cases[3], "m1"));
    }
    assert_says(
        &refusal("all.csv", wide("specimen,session").replace("m2,2", "Total,9")),
        &["looks like a summary"],
    );
    let (read, _) = Folder::new().put("all.csv", table("id,curve", false)).space("all.csv", &defaults());
    assert_eq!((read.count(), read.shape(0).unwrap().points.len()), (3, 14));
}

#[test]
fn landmarks_in_ras_are_refused_even_where_they_lie_close_to_the_surface() {
    let folder = Folder::new();
    let corners = [[9., 1., 0.], [-12., 0., 1.], [1., 6., 0.], [0., -8., 0.], [0., 1., 4.], [1., 0., -5.]];
    let faces = vec![[0, 2, 4], [2, 1, 4], [1, 3, 4], [3, 0, 4], [2, 0, 5], [1, 2, 5], [3, 1, 5], [0, 3, 5]];
    let mut manifest = "shape,landmarks\n".to_owned();
    for (case, points) in varied(&corners, 4, 0.2).into_iter().enumerate() {
        let file = |sign: f64| {
            points.iter().fold("x,y,z\n".to_owned(), |text, p| {
                format!("{text}{},{},{}\n", sign * p.x, sign * p.y, p.z)
            })
        };
        folder.put(&format!("lps{case}.csv"), file(1.0)).put(&format!("ras{case}.csv"), file(-1.0));
        folder.put(&format!("c{case}.ply"), shape_bytes(&Boundary::new(points, faces.clone())));
        manifest += &format!("c{case}.ply,lps{case}.csv\n");
    }
    assert_eq!(folder.put("all.csv", &manifest).space("all.csv", &defaults()).0.count(), 4);
    let refusal = folder.put("all.csv", manifest.replace("lps2", "ras2")).refusal("all.csv", &defaults());
    assert!(refusal.contains("case c2") && refusal.matches("RAS").count() == 1, "{refusal}");
}

#[test]
fn a_bad_coordinate_is_not_reported_as_a_missing_column() {
    let (folder, file) = (Folder::new(), long(&varied(&SKULL, 6, 0.5)));
    let model = build(folder.put("all.csv", &file).path("all.csv"));
    folder.put("traits.csv", "id,sex\ns0,f\ns1,m\ns2,f\ns3,m\ns4,f\ns5,m\n");
    let row = file.lines().find(|line| line.starts_with("s2,4,")).unwrap();
    for (cell, table) in [("1.o", None), ("NA", None), ("1.o", Some(folder.path("traits.csv")))] {
        let bad = folder.put("bad.csv", file.replace(row, &format!("s2,4,1,{cell},2"))).path("bad.csv");
        let mut options = StatsOptions { by: Some("sex".into()), ..Default::default() };
        options.read.table = table;
        assert_says(&model.stats(bad, &options).unwrap_err().to_string(), &["specimen s2, point 4"]);
    }
}

#[test]
fn numbers_as_names_decide_the_order() {
    let folder = Folder::new();
    folder.put("a.csv", "name,x,y\n1,0,0\n2,4,0\n3,1,2\n").put("b.csv", "name,x,y\n3,1,2\n1,0,0\n2,4,0\n");
    let cases = folder.plane("", &defaults()).0;
    assert_eq!(cases.shape(0).unwrap(), cases.shape(1).unwrap());
}

#[test]
fn a_name_is_the_same_in_any_case_and_unicode_form() {
    let table = "specimen,landmark,x,y\na,tip,0,0\na,\u{e9}pine,4,0\na,heel,1,2\nb,heel,1,2\nb,TIP,0,0\nb,e\u{301}pine,4,0\n";
    let folder = Folder::new();
    let cases = folder.put("all.csv", table).plane("all.csv", &defaults()).0;
    assert_eq!(cases.shape(0).unwrap(), cases.shape(1).unwrap());
}

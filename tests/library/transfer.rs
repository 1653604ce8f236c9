//! Landmarks carried from templates, on shapes whose true correspondence is known.

use std::collections::{HashMap, HashSet};

use nalgebra::Vector3;
use rand::RngExt;
use shapefit::dataset::{ByPart, Entry, Given, Reflect, read_shape};
use shapefit::geometry::{Boundary, Bvh, Matrix, Pose, Vector};
use shapefit::image::{Grid, rasterise};
use shapefit::io::{Input, image_bytes};
use shapefit::segment::Status;
use shapefit::{Finding, Notes, ReadOptions, Shape, Silent, Transfer, TransferOptions, Transfers, transfer};

use crate::real_data::path;
use crate::shapes::*;

fn input<const D: usize>(name: &str, shape: Boundary<D>) -> Input {
    Shape::from(shape).into_input(name)
}

/// Cases whose landmarks are their anchors.
fn given<const D: usize>(name: &str, shapes: &[Boundary<D>]) -> Vec<Given> {
    let case = |(at, shape): (usize, &Boundary<D>)| Given {
        landmarks: Some(input("landmarks", Boundary::landmarks(shape.anchors.clone()))),
        ..input(&format!("{name}{at}"), shape.clone()).into()
    };
    shapes.iter().enumerate().map(case).collect()
}

fn run<const D: usize>(
    templates: &[Boundary<D>],
    targets: &[Boundary<D>],
    options: &TransferOptions,
) -> Transfers {
    transfer(given("template", templates), given("target", targets), options).unwrap()
}

fn place<const D: usize>(templates: &[Boundary<D>], targets: &[Boundary<D>]) -> Vec<Transfer> {
    run(templates, targets, &Default::default()).cases.into_results().unwrap()
}

fn radius<const D: usize>(points: &[Vector<D>]) -> f64 {
    let centre = points.iter().sum::<Vector<D>>() / points.len() as f64;
    (points.iter().map(|point| (point - centre).norm_squared()).sum::<f64>() / points.len() as f64).sqrt()
}

/// The mean distance of the landmarks from the anchors of `truth`, in its radii.
fn error<const D: usize>(found: &Transfer, truth: &Boundary<D>) -> f64 {
    let gap =
        |(at, own): (usize, &Vector<D>)| (Vector::<D>::from_fn(|k, _| found.landmarks[[at, k]]) - own).norm();
    truth.anchors.iter().enumerate().map(gap).sum::<f64>()
        / truth.anchors.len() as f64
        / radius(&truth.points)
}

/// The shapes alone do not tell how their points slid, which leaves some error.
#[track_caller]
fn assert_right<const D: usize>(found: &Transfer, truth: &Boundary<D>, is_reflected: bool) {
    assert!(error(found, truth) < 0.1, "{} radii off: {found:?}", error(found, truth));
    assert_eq!((found.status(), found.is_reflected), (Status::Ok, is_reflected), "{found:?}");
}

/// Blobs with eight corresponding vertices as their anchors.
fn marked_blobs<const D: usize>(random: &mut Random, count: usize) -> Vec<Boundary<D>> {
    let mut shapes = blobs::<D>(random, count);
    for shape in &mut shapes {
        shape.anchors = (0..8).map(|k| shape.points[(2 * k + 1) * shape.points.len() / 16]).collect();
    }
    shapes
}

fn mirrored<const D: usize>(shape: &Boundary<D>) -> Boundary<D> {
    shape.transformed(&Pose::mirror())
}

fn any_pose_size_and_hand<const D: usize>() {
    let random = &mut random(1);
    let shapes = marked_blobs::<D>(random, 3);
    let poses = [Pose::identity(), similarity(random), Pose::mirror().then(&similarity(random))];
    let targets = poses.map(|pose| shapes[2].transformed(&pose));
    let results = run(&shapes[..2], &targets, &Default::default());
    assert_eq!(results.check.len(), 2);
    assert!(results.check_error().unwrap() < 0.2);
    let found = results.cases.into_results().unwrap();
    assert_right(&found[0], &targets[0], false);
    let first = found[0].landmarks.rows().into_iter().map(|row| Vector::from_fn(|k, _| row[k]));
    let first = Boundary { anchors: first.collect(), ..shapes[2].clone() };
    for (at, is_reflected) in [(1, false), (2, true)] {
        assert_right(&found[at], &targets[at], is_reflected);
        assert!(error(&found[at], &first.transformed(&poses[at])) < 0.01);
    }
    assert!(found[2].findings.warnings.contains(&Finding::TemplatesReflected));
}

#[test]
fn landmarks_come_back_in_any_pose_size_and_hand() {
    any_pose_size_and_hand::<2>();
    any_pose_size_and_hand::<3>();
}

#[test]
fn a_shape_that_is_meant_as_it_is_is_not_reflected() {
    let shapes = marked_blobs::<2>(&mut random(2), 2);
    let read = ReadOptions { reflect: Some(Reflect::None), ..Default::default() };
    let results = run(&shapes[..1], &[mirrored(&shapes[1])], &TransferOptions { read, ..Default::default() });
    assert!(!results.cases.into_results().unwrap()[0].is_reflected);
}

/// An arrowhead with a notch, which leans to one side by `lean`. Its anchors are its tip and three pairs.
fn arrowhead(lean: f64) -> Boundary<2> {
    let point = |step: i32| {
        let angle = std::f64::consts::TAU * f64::from(step) / 120.0;
        let reach = 1.0 + 0.3 * (3.0 * angle).cos() + 0.25 * (2.0 * angle).cos() + lean * (4.0 * angle).sin();
        Vector::from([angle.cos(), angle.sin()]) * reach
    };
    let anchors = [0, 20, -20, 40, -40, 52, -52].map(point).into();
    Boundary { anchors, ..Boundary::outline((0..120).map(point).collect()) }
}

#[test]
fn a_nearly_symmetric_shape_keeps_its_sides() {
    // The target is exactly the template's mirror image, so it would fit best with its sides swapped.
    let target = arrowhead(-0.02).transformed(&similarity(&mut random(3)));
    assert_right(&place(&[arrowhead(0.02)], std::slice::from_ref(&target))[0], &target, false);
}

#[test]
fn a_template_with_wrong_landmarks_is_outvoted_and_named() {
    let mut shapes = marked_blobs::<2>(&mut random(4), 6);
    shapes[1].anchors.swap(2, 6);
    let notes = Notes::new(&Silent);
    let results =
        run(&shapes[..5], &shapes[5..], &TransferOptions { progress: &notes, ..Default::default() });
    assert_right(&results.cases.into_results().unwrap()[0], &shapes[5], false);
    assert!(notes.heard().contains(&Finding::OddTemplate.about(["template1"])));
}

#[test]
fn another_kind_of_shape_is_doubtful() {
    let shapes = marked_blobs::<2>(&mut random(5), 3);
    let star = |step: i32| {
        let angle = std::f64::consts::TAU * f64::from(step) / 200.0;
        Vector::from([angle.cos(), angle.sin()]) * (1.0 + 0.6 * (6.0 * angle).cos())
    };
    let found = place(&shapes, &[Boundary::outline((0..200).map(star).collect())]);
    assert!(found[0].doubts.contains(&Finding::PoorFit), "{found:?}");
}

#[test]
fn a_shape_with_no_one_pose_is_doubtful() {
    let ellipse = |length: f64| {
        let shape = ball::<2>(0.05)
            .transformed(&Pose { linear: Matrix::from_diagonal(&[length, 1.0].into()), ..Pose::identity() });
        Boundary { anchors: vec![[length, 0.0].into()], ..shape }
    };
    assert!(place(&[ellipse(1.6)], &[ellipse(1.7)])[0].doubts.contains(&Finding::SeveralPoses));
}

/// The shape without the cells that have a corner for which `is_lost`.
fn without<const D: usize>(shape: &Boundary<D>, is_lost: impl Fn(&Vector<D>) -> bool) -> Boundary<D> {
    let mut rest = shape.clone();
    rest.cells.retain(|cell| !shape.corners(cell).iter().any(&is_lost));
    rest
}

#[test]
fn dirty_meshes_and_clouds_need_no_repair() {
    let random = &mut random(6);
    let shapes = marked_blobs::<3>(random, 2);
    let truth = &shapes[1];
    let mut dirty = truth.clone();
    dirty.cells.iter_mut().filter(|_| random.random_bool(0.5)).for_each(|cell| cell.swap(0, 1));
    dirty.cells.retain(|_| random.random_bool(0.99));
    dirty.points[7].x = f64::NAN;
    // A fin that branches off, and a piece far away.
    let (first, [a, b, _]) = (dirty.points.len() as u32, dirty.cells[100]);
    dirty.points.extend([
        truth.points[a as usize] * 1.1,
        Vector3::x() * 40.0,
        [40.2, 0.0, 0.0].into(),
        [40.0, 0.2, 0.0].into(),
    ]);
    dirty.cells.extend([[a, b, first], [first + 1, first + 2, first + 3]]);
    let cloud = Bvh::new(truth.clone())
        .samples(3000)
        .iter()
        .map(|place| place.point + vector(random) * 0.003)
        .collect();
    for found in place(&shapes[..1], &[dirty, Boundary::landmarks(cloud)]) {
        assert_right(&found, truth, false);
    }
}

#[test]
fn a_landmark_on_a_lost_part_is_named_and_pulls_no_other() {
    let shapes = marked_blobs::<3>(&mut random(7), 2);
    let lost = shapes[1].anchors[0];
    let found = &place(&shapes[..1], &[without(&shapes[1], |point| (point - lost).norm() < 0.45)])[0];
    assert!(error(found, &shapes[1]) < 0.05, "{found:?}");
    assert_eq!(found.doubts, [Finding::LandmarksUnsupported(vec!["1".into()])]);
}

#[test]
fn an_open_curve_may_run_either_way() {
    let curve = |height: f64| {
        let point = |x: f64| Vector::from([x, height * (2.0 * x).sin() * (1.0 + 0.4 * x) + 0.1 * x * x]);
        let points = (0..100).map(|step| point(f64::from(step) * 0.04)).collect();
        Boundary { anchors: [0.8, 2.4, 3.2].map(point).into(), ..Boundary::landmarks(points) }
    };
    let mut target = curve(0.44).transformed(&similarity(&mut random(8)));
    target.points.reverse();
    assert_right(&place(&[curve(0.4)], std::slice::from_ref(&target))[0], &target, false);
}

#[test]
fn landmarks_do_not_slide_along_a_curve_unless_it_was_cut_short() {
    let marked = |place: &dyn Fn(f64) -> Vector<2>, end: u32| Boundary {
        anchors: [0.0, 0.05, 0.6, 1.0].map(place).into(),
        ..Boundary::landmarks((0..=end).map(|step| place(f64::from(step) / 100.0)).collect())
    };
    // A spiral fits itself nearly as well further along.
    let spiral = |width: f64| {
        marked(&|t| Vector::from([width * (4.6 * t).cos() * (1.0 + 0.3 * t), (4.6 * t).sin()]), 100)
    };
    let target = spiral(0.92).transformed(&similarity(&mut random(8)));
    let found = &place(&[spiral(1.05)], std::slice::from_ref(&target))[0];
    assert!(error(found, &target) < 0.03 && found.doubts.is_empty(), "{}: {found:?}", error(found, &target));

    let wave = |end| marked(&|t| Vector::from([3.0 * t, 0.5 * (9.0 * t).sin() * (1.0 + t)]), end);
    let found = &place(&[wave(100)], &[wave(82)])[0];
    assert!(found.doubts.contains(&Finding::LandmarksUnsupported(vec!["4".into()])), "{found:?}");
}

#[test]
fn a_template_s_landmarks_must_lie_on_it() {
    let shapes = marked_blobs::<2>(&mut random(10), 2);
    let moved = |change: &dyn Fn(usize, &Vector<2>) -> Vector<2>| {
        let anchors = shapes[0].anchors.iter().enumerate().map(|(at, point)| change(at, point)).collect();
        let (template, notes) = (Boundary { anchors, ..shapes[0].clone() }, Notes::new(&Silent));
        let options = TransferOptions { progress: &notes, ..Default::default() };
        transfer(given("template", &[template]), given("target", &shapes[1..]), &options)
            .map(|_| notes.heard())
    };
    let refusal = moved(&|_, point| point + Vector::x() * 0.25).unwrap_err().to_string();
    assert!(refusal.contains("template0") && refusal.contains("off its shape"), "{refusal}");
    let heard = moved(&|at, point| point * if at == 2 { 1.2 } else { 1.0 }).unwrap();
    assert!(heard.contains(&Finding::StrayLandmarks(vec![3]).about(["template0"])), "{heard:?}");
    assert!(moved(&|_, point| point * 0.7).is_ok());
}

#[test]
fn thick_slices_are_no_reason_for_doubt() {
    let templates = [0.0, 0.004, 0.008].map(arrowhead);
    let linear = Matrix::from_diagonal(&[0.02, 0.12].into());
    let grid = Grid { size: [180, 30], to_world: Pose { linear, shift: Vector::repeat(-1.75) } };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mask.png");
    std::fs::write(&path, image_bytes(&rasterise(&templates[1], &grid)).unwrap()).unwrap();
    let read = ReadOptions { spacing: Some(vec![0.02, 0.12]), ..Default::default() };
    let results =
        transfer(given("template", &templates), path, &TransferOptions { read, ..Default::default() });
    assert_eq!(results.unwrap().cases.into_results().unwrap()[0].doubts, []);
}

fn molars() -> Vec<Boundary<3>> {
    let read = |number| {
        let entry = Entry::of_file(path(&format!("molar/{number:03}.off")), &ReadOptions::default());
        read_shape(&entry, None, &ByPart::new()).unwrap().boundary
    };
    (1..=15).map(read).collect()
}

/// Other vertices and triangles on the same surface: each triangle is cut in four, and then the vertices in each
/// cell of a grid of this `spacing` are merged.
fn remeshed(shape: &Boundary<3>, spacing: f64) -> Boundary<3> {
    let (mut numbers, mut sums) = (HashMap::new(), Vec::<(Vector<3>, f64)>::new());
    let mut cells = Vec::new();
    for [a, b, c] in shape.cells.iter().map(|cell| shape.corners(cell)) {
        let [a, b, c, ab, bc, ca] =
            [a, b, c, a.lerp(&b, 0.5), b.lerp(&c, 0.5), c.lerp(&a, 0.5)].map(|point| {
                let at = *numbers.entry(point.map(|x| (x / spacing).floor() as i64)).or_insert(sums.len());
                sums.resize(numbers.len(), Default::default());
                sums[at] = (sums[at].0 + point, sums[at].1 + 1.0);
                at as u32
            });
        cells.extend([[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]);
    }
    cells.retain(|[a, b, c]| a != b && b != c && c != a);
    Boundary {
        anchors: shape.anchors.clone(),
        ..Boundary::new(sums.iter().map(|(sum, count)| sum / *count).collect(), cells)
    }
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn landmarks_on_known_warps_of_molars_come_back() {
    let random = &mut random(9);
    let mut errors = Vec::new();
    for (at, mut molar) in molars().into_iter().enumerate() {
        let size = radius(&molar.points);
        let edges =
            HashSet::<_>::from_iter(molar.cells.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]));
        let rim = edges.iter().filter(|(from, to)| !edges.contains(&(*to, *from)));
        let rim = Vec::from_iter(rim.map(|edge| molar.points[edge.0 as usize]));
        let depth =
            |point: &Vector<3>| rim.iter().map(|on| (on - point).norm()).fold(f64::MAX, f64::min) / size;
        let inner = Vec::from_iter(molar.points.iter().copied().filter(|point| depth(point) > 0.25));
        molar.anchors = (0..16).map(|_| inner[random.random_range(0..inner.len())]).collect();

        // Six waves move the surface by 0.12 radii, as a root mean square: as much as the species differ.
        let waves = [(); 6].map(|()| {
            (
                vector::<3>(random) * 1.5 / size,
                random.random_range(0.0..6.3),
                vector::<3>(random) * 0.04 * size,
            )
        });
        let warp = |point: &Vector<3>| {
            point
                + waves
                    .iter()
                    .map(|(along, phase, by)| by * (along.dot(point) + phase).sin())
                    .sum::<Vector<3>>()
        };
        let mut target = remeshed(&without(&molar, |point| depth(point) < 0.1), 0.04 * size);
        target.points.iter_mut().chain(&mut target.anchors).for_each(|point| *point = warp(point));
        let is_mirrored = at % 2 == 1;
        let target = if is_mirrored { mirrored(&target) } else { target }.transformed(&similarity(random));

        let found = &place(&[molar], std::slice::from_ref(&target))[0];
        assert_eq!(found.is_reflected, is_mirrored);
        println!("molar {}: {:.4} radii {}", at + 1, error(found, &target), found.note());
        errors.push(error(found, &target));
    }
    assert!(errors.iter().all(|&error| error < 0.03), "{errors:?}");
}

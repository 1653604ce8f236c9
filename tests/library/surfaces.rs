//! Models of open surfaces and curves, of templates, and of the region that cut cases share.

use shapefit::dataset::Given;
use shapefit::geometry::{Boundary, Bvh, Hint, Pose, Vector, distances};
use shapefit::image::contour_implicit;
use shapefit::io::{AnyModel, Content, Input, model_bytes, shape_bytes};
use shapefit::training::{Correspondence, Kind, Options, folded_share};
use shapefit::{BuildOptions, Finding, Model, ReadOptions, StatsOptions};

use crate::shapes::*;

const CASES: usize = 5;

fn keeping(mut shape: Boundary<3>, is_kept: impl Fn(&Vector<3>) -> bool) -> Boundary<3> {
    let points = shape.points.clone();
    shape.cells.retain(|cell| cell.iter().all(|&v| is_kept(&points[v as usize])));
    Boundary::join(shape.pieces())
}

/// Caps of blobs, each on a mesh of its own.
fn caps() -> Vec<Boundary<3>> {
    let mut random = random(3);
    let cap = |case: u32| {
        let mut dome = keeping(ball(0.1 + 0.007 * f64::from(case)), |p| p.z > -0.15);
        dome.points.iter_mut().for_each(|p| p.z = p.z.max(0.0));
        Blob::random(&mut random).on(&dome)
    };
    (0..CASES as u32).map(cap).collect()
}

fn found(points: usize) -> Options {
    Options { points: Some(points), correspondence: Correspondence::Find, ..Options::default() }
}

fn source(shapes: &[Boundary<3>]) -> Vec<Given> {
    let given = |(case, shape): (usize, &Boundary<3>)| {
        let shape = shape.clone();
        let mut given =
            Given::from(Input::memory(&format!("c{case}"), move || Ok(Content::Mesh(shape.clone()))));
        given.columns.insert("site".into(), ["a", "b"][case % 2].into());
        given
    };
    shapes.iter().enumerate().map(given).collect()
}

#[test]
fn every_kind_follows_open_surfaces_whatever_their_poses_order_and_scale() {
    let (shapes, mut random) = (caps(), random(4));
    let scaled = |shape: &Boundary<3>| shape.transformed(&rigid(&mut random).then(&Pose::scaling(30.0)));
    let moved = Vec::from_iter(shapes.iter().rev().map(scaled));
    for kind in KINDS {
        let [built, other] = [&shapes, &moved].map(|shapes| train(shapes, kind, &found(500)));
        let (model, mean) = (&built.model, built.model.shape.mean());
        assert!(mean.is_open() && mean.points.len() == 500 && folded_share(&model.shape) == 0.0, "{kind}");
        assert_close(other.model.shape.total_variance() / 900.0, model.shape.total_variance(), 0.02, kind);
        for (shape, encoding) in shapes.iter().zip(&built.encodings) {
            let error = distances(shape, &model.floor(encoding));
            // Rays cannot move a rim along the surface.
            let most = if kind == Kind::Ddm { 0.2 } else { 0.08 };
            assert!(error.mean_distance < 0.01 && error.hausdorff < most, "{kind}: {error:?}");
        }
        let Ok(AnyModel::Space(loaded, _)) = AnyModel::from_bytes(model_bytes(model, None).unwrap()) else {
            panic!()
        };
        assert_eq!(loaded.encode(&shapes[0]).unwrap(), model.encode(&shapes[0]).unwrap());
    }
}

#[test]
fn an_open_domain_is_no_case_s_own() {
    let shapes = caps();
    let built = train(&shapes, Kind::Ddm, &found(500));
    let domain = &built.model.encoder.rays().unwrap().domain;
    let aligned =
        shapes.iter().zip(&built.encodings).map(|(shape, own)| shape.transformed(&own.pose.inverse()));
    let (surfaces, mut nearest_at) = (Vec::from_iter(aligned.map(Bvh::new)), [0; CASES]);
    for point in &domain.points {
        let gap = |case: usize| (surfaces[case].nearest(point, Hint::default()).point - point).norm();
        nearest_at[(0..CASES).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap()] += 1;
    }
    assert!(nearest_at.iter().all(|count| CASES * count < 3 * domain.points.len()), "{nearest_at:?}");
}

#[test]
fn the_ends_of_curves_correspond() {
    let mut random = random(5);
    let curve = |case: usize| {
        let count = 40 + 7 * case;
        let place = |t: f64| Vector::from([3.0 * t, (1.0 + 0.1 * case as f64) * (4.0 * t * t).sin()]);
        let mut points = Vec::from_iter((0..=count).map(|k| place(k as f64 / count as f64)));
        if case % 2 == 1 {
            points.reverse();
        }
        Boundary::curve(points).transformed(&rigid(&mut random))
    };
    let shapes = Vec::from_iter((0..CASES).map(curve));
    let built = train(&shapes, Kind::Pdm, &found(64));
    assert_eq!(built.model.shape.modes_for(0.95), 1);
    for (shape, encoding) in shapes.iter().zip(&built.encodings) {
        let error = distances(shape, &built.model.floor(encoding));
        assert!(error.hausdorff < 0.03, "{error:?}");
    }
}

#[test]
fn a_model_takes_the_cells_of_a_template_and_the_shape_of_the_cases() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), random(6));
    let (template, path) = (Blob::default().on(&ball::<3>(0.23)), folder.path().join("template.ply"));
    std::fs::write(&path, shape_bytes(&template.transformed(&similarity(&mut random)))).unwrap();
    let shapes = blobs::<3>(&mut random, 3);
    let read = ReadOptions { template: Some(path), ..Default::default() };
    let model = Model::build(source(&shapes), &BuildOptions { read, ..Default::default() }).unwrap();
    let Ok(AnyModel::Space(own, _)) = AnyModel::from_bytes(model.to_bytes().unwrap()) else { panic!() };
    assert_eq!(own.shape.mean().cells, template.cells);
    assert_close(
        own.shape.mean().size(),
        shapes.iter().map(Boundary::size).sum::<f64>() / 3.0,
        0.05,
        "volume",
    );
}

#[test]
fn one_open_mesh_among_closed_ones_is_partial() {
    let mut shapes = blobs::<3>(&mut random(7), 5);
    shapes[2] = keeping(shapes[2].clone(), |p| p.x < 0.8);
    let model = Model::build(source(&shapes), &Default::default()).unwrap();
    assert_eq!(model.review().unwrap().found(|finding| *finding == Finding::LeftOutAsOpen), ["c2"]);
    let refusal = model.project(source(&shapes[2..3]), &Default::default()).unwrap_err().to_string();
    assert!(model.info().cases == 4 && refusal.contains("complete it"), "{refusal}");
}

/// The upper end of a long bone, whose shaft ends at `level`: flat, or left open.
fn bone(weights: Vector<3>, level: f64, is_open: bool) -> Boundary<3> {
    let field = |p: &Vector<3>| {
        let rod = |from: Vector<3>, to: Vector<3>, radius: f64| {
            let along = ((p - from).dot(&(to - from)) / (to - from).norm_squared()).clamp(0.0, 1.0);
            (-((p - from.lerp(&to, along)).norm() - radius) / 4.0).exp()
        };
        let (head, origin) = (Vector::from([40.0, 12.0, 32.0]) + weights * 2.0, Vector::zeros());
        let limbs = [
            rod(origin, [0.0, 3.0, -300.0].into(), 14.0),
            rod(origin, head, 12.0),
            rod(head * 0.99, head, 22.0),
            rod([-8.0, -8.0, 5.0].into(), [-10.0, -12.0, 22.0].into(), 14.0),
        ];
        -limbs.iter().sum::<f64>().ln()
    };
    let closed = contour_implicit(field, [[-35.0, -35.0, level].into(), [75.0, 45.0, 65.0].into()], 4.0);
    let end = closed.bounds()[0].z;
    if is_open { keeping(closed, |p| p.z > end + 1.0) } else { closed }
}

#[test]
fn where_scans_end_is_no_difference_of_shape_or_size() {
    for (is_open, spikes) in [(true, 0.0), (false, 0.0), (true, 8.0)] {
        let mut random = random(8);
        // Each bone comes once from either site, so nothing but the cut could tell the sites apart.
        let weights = [(); 4].map(|()| vector(&mut random));
        let scan = |case: usize| {
            let level = [-110.0, -50.0][case % 2] - case as f64;
            // Spikes, with holes and loose fragments between them.
            let depth =
                |p: &Vector<3>| (0.3 * p.x + case as f64).sin() + (0.4 * p.y).sin() * (0.5 * p.z).cos() + 2.0;
            let whole = bone(weights[case / 2], level - 3.0 * spikes, is_open);
            if spikes > 0.0 { keeping(whole, |p| p.z > level + spikes * (1.0 - depth(p))) } else { whole }
                .transformed(&rigid(&mut random))
        };
        let shapes = Vec::from_iter((0..8).map(scan));
        let model =
            Model::build(source(&shapes), &BuildOptions { points: Some(600), ..Default::default() }).unwrap();
        let size = |case: usize| {
            model
                .review()
                .unwrap()
                .cases
                .iter()
                .find(|own| own.id == format!("c{case}"))
                .unwrap()
                .quality
                .size
        };
        (0..4).for_each(|bone| assert_close(size(2 * bone), size(2 * bone + 1), 0.02, bone));
        let study = model
            .stats(source(&shapes), &StatsOptions { by: Some("site".into()), ..Default::default() })
            .unwrap();
        assert!(study.effect().unwrap().shape.p > 0.5, "{}", study.effect().unwrap().shape.p);
    }
}

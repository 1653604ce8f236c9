//! Each kind of model finds the variation that was put in, and the defaults are sound.

use shapefit::Silent;
use shapefit::geometry::{Boundary, Pose, Vector, distances};
use shapefit::image::contour_implicit;
use shapefit::stats::{compactness, specificity};
use shapefit::training::{Built, Case, Correspondence, Kind, Options, Plan, build_auto, folded_share};

use crate::shapes::*;

fn one_mode_in_one_mode_out<const D: usize>() {
    let mut random = random(1);
    let ball = ball::<D>(if D == 2 { 0.03 } else { 0.11 });
    let stretched =
        |weight: f64| Blob([weight, 0.0, 0.0, 0.0].into()).on(&ball).transformed(&Pose::scaling(10.0));
    let shapes: Vec<_> =
        (-3..=3).map(|k| stretched(0.5 * f64::from(k)).transformed(&rigid(&mut random))).collect();
    let unseen = stretched(1.2).transformed(&rigid(&mut random));
    for kind in KINDS {
        let built = train(&shapes, kind, &options::<D>(Correspondence::Find));
        let model = &built.model;
        assert!(compactness(&model.shape)[0] > 0.97 && model.shape.modes_for(0.95) == 1, "{kind}");
        assert_close(model.shape.mean().size(), stretched(0.0).size(), 0.03, (kind, "size"));
        let encoding = model.encode(&unseen).unwrap();
        let error = |modes| distances(&unseen, &model.project(&encoding, modes).boundary).mean_distance;
        assert!(error(1) < 0.07 && error(0) > 4.0 * error(1), "{kind}: {} and {}", error(0), error(1));
        assert!(
            distances(&unseen, &model.fit(&unseen, &encoding, 1).boundary).mean_distance < 1.05 * error(1)
        );
        let nearest = specificity(&built, &Case::numbered("case", shapes.clone()), 1, 9, 0).unwrap();
        assert!(nearest.iter().sum::<f64>() / 9.0 < 0.5 * error(0), "{kind}");
    }
}

#[test]
fn one_kind_of_variation_gives_one_mode() {
    one_mode_in_one_mode_out::<2>();
    one_mode_in_one_mode_out::<3>();
}

#[test]
fn the_hull_of_concentric_balls_is_the_smallest_and_the_largest() {
    let shapes = [0.8, 1.0, 1.3].map(|radius| ball::<3>(0.08).transformed(&Pose::scaling(radius)));
    let options =
        Options { alignment: shapefit::geometry::Alignment::None, points: Some(1000), ..Options::default() };
    let built = train(&shapes, Kind::Ddm, &options);
    assert_eq!(built.model.shape.feature_count(), 1000);
    // The model alone knows only the radii's mean, 1.033, and their standard deviation, 0.252.
    for (hulls, radii) in [(built.hull(), [0.8, 1.3]), (built.model.hull(), [0.787, 1.279])] {
        for (hull, radius) in hulls.unwrap().iter().zip(radii) {
            hull.points.iter().for_each(|point| assert_close(point.norm(), radius, 0.01, "hull"));
        }
    }
}

#[test]
fn identical_shapes_have_no_modes_and_still_project() {
    let shapes = vec![Blob::default().on(&coarse_ball::<2>()); 3];
    for kind in KINDS {
        let built = train(&shapes, kind, &options::<2>(Correspondence::Find));
        assert_eq!(built.model.shape.modes(), 0);
        assert!(
            distances(&built.model.project(&built.encodings[0], 5).boundary, &shapes[0]).hausdorff < 0.03
        );
    }
}

/// A disc with a thin arm that swings too far for two arms to overlap, and perhaps a pinhole.
fn with_arm<const D: usize>(angle: f64, hole: bool) -> Boundary<D> {
    let field = |p: &Vector<D>| {
        let along = Vector::<D>::from_fn(|k, _| [angle.cos(), angle.sin(), 0.0][k]);
        let body = Vector::<D>::from_fn(|k, _| p[k] / [1.0, 1.6, 0.8][k]).norm() - 1.0;
        let solid = body.min((p - along * p.dot(&along).clamp(0.0, 2.4)).norm() - 0.17);
        if hole { solid.max(0.15 - p[0].hypot(p[1] + 0.7)) } else { solid }
    };
    contour_implicit(field, [Vector::repeat(-1.7), Vector::repeat(2.7)], if D == 2 { 0.02 } else { 0.08 })
}

/// The default where the shapes' own points are not used.
fn auto<const D: usize>(shapes: Vec<Boundary<D>>) -> Built<D> {
    let cases = Case::numbered("case", shapes);
    let options = Options { correspondence: Correspondence::Find, ..Options::default() };
    build_auto(&cases, &Plan::new(&cases, &options, &Silent).unwrap(), &Silent).unwrap()
}

fn thin_parts_get_no_ddm<const D: usize>() {
    let shapes: Vec<_> = (-3..=3).map(|k| with_arm::<D>(0.13 * f64::from(k), false)).collect();
    let built = auto(shapes.clone());
    let mean = built.model.shape.mean();
    assert_ne!(built.model.encoder.kind(), Kind::Ddm);
    assert_eq!((mean.pieces().len(), mean.handles()), (1, 0));
    assert!(mean.bounds()[1][0] - mean.bounds()[0][0] > 3.3, "the mean lost its arm");
    assert!(folded_share(&built.model.shape) < 0.005);
    for case in [0, 6] {
        assert!(distances(&shapes[case], &built.model.floor(&built.encodings[case])).hausdorff < 0.08);
    }
}

fn follows_unseen_shapes_as_the_best_kind_does<const D: usize>() {
    let shapes = blobs::<D>(&mut random(3), 20);
    let (training, unseen) = shapes.split_at(12);
    let error = |built: Built<D>| {
        let of_shape = |shape: &Boundary<D>| {
            let encoding = built.model.encode(shape).unwrap();
            [1, 2, 4, 8]
                .map(|modes| distances(shape, &built.model.project(&encoding, modes).boundary).hausdorff)
        };
        unseen.iter().flat_map(of_shape).sum::<f64>()
    };
    let options = Options { correspondence: Correspondence::Find, ..Options::default() };
    let (default, each) =
        (error(auto(training.to_vec())), KINDS.map(|kind| error(train(training, kind, &options))));
    assert!(each.iter().all(|own| default < 1.05 * own), "{default} against {each:?}");
}

#[test]
fn the_default_is_the_best_kind_and_takes_corresponding_points_as_they_are() {
    follows_unseen_shapes_as_the_best_kind_does::<2>();
    follows_unseen_shapes_as_the_best_kind_does::<3>();
    let corresponding = Case::numbered("case", blobs::<3>(&mut random(3), 8));
    let plan = Plan::new(&corresponding, &Options::default(), &Silent).unwrap();
    assert_eq!(build_auto(&corresponding, &plan, &Silent).unwrap().model.encoder.kind(), Kind::Pdm);
    thin_parts_get_no_ddm::<2>();
    thin_parts_get_no_ddm::<3>();
}

#[test]
fn the_mean_has_the_topology_of_most_cases_and_the_others_show() {
    for (holes, handles) in [(2, 0), (5, 1)] {
        let shapes: Vec<_> =
            (0..7).map(|k| with_arm::<3>(0.03 * f64::from((3 * k) % 7), k < holes)).collect();
        let built = train(&shapes, Kind::Hybrid, &options::<3>(Correspondence::Find));
        assert_eq!(built.model.shape.mean().handles(), handles);
        let rows = built.quality(&Case::numbered("case", shapes), &Silent).unwrap();
        assert_eq!(rows.iter().filter(|row| row.handles != handles).count(), 2);
    }
}

#[test]
fn a_sheet_thinner_than_any_grid_stays_whole_and_keeps_its_size() {
    let sheet = |bend: f64| {
        let ball = ball::<3>(0.1);
        let curl = |p: &Vector<3>| Vector::<3>::new(50.0 * p.x, 30.0 * p.y, 0.3 * p.z + bend * p.x * p.x);
        ball.with_points(ball.points.iter().map(curl).collect())
    };
    let options = options::<3>(Correspondence::Find);
    let model = train(&[12.0, 15.0, 17.0, 20.0].map(sheet), Kind::Hybrid, &options).model;
    let mean = model.shape.mean();
    assert_eq!((mean.pieces().len(), mean.handles()), (1, 0));
    assert_close(mean.bounds()[1].x - mean.bounds()[0].x, 100.0, 0.015, "length");
}

#[test]
fn anchors_in_a_line_or_out_of_order_do_no_harm() {
    let mut random = random(8);
    let plain = blobs::<3>(&mut random, 7);
    let (mut in_line, mut swapped) = (plain.clone(), plain.clone());
    for (a, b) in in_line.iter_mut().zip(&mut swapped) {
        a.anchors = [-1.4, 0.0, 1.4].map(|x| Vector::<3>::x() * x + vector(&mut random) * 0.01).to_vec();
        b.anchors = (0..4).map(|k| b.points[k * (b.points.len() - 1) / 3]).collect();
    }
    swapped[2].anchors.swap(0, 3);
    let variance = |shapes: &[_]| {
        train(shapes, Kind::Ddm, &options::<3>(Correspondence::Find)).model.shape.total_variance()
    };
    for shapes in [in_line, swapped] {
        assert_close(variance(&shapes), variance(&plain), 0.15, "variance");
    }
}

#[test]
fn finer_detail_gets_more_points() {
    let points = |ripples: f64| {
        let wavy = |size: f64| {
            let field = |p: &Vector<2>| p.norm() - size - 0.08 * (ripples * p.y.atan2(p.x)).sin();
            contour_implicit(field, [Vector::repeat(-1.5), Vector::repeat(1.5)], 0.01)
        };
        Plan::new(&Case::numbered("case", [1.0, 1.2].map(wavy)), &Options::default(), &Silent).unwrap().points
    };
    assert!(points(16.0) >= 2 * points(2.0));
}

//! Modes that are added after the learned ones.

use rand::RngExt;
use shapefit::appearance::ProfileOptions;
use shapefit::completion::Partial;
use shapefit::geometry::{Alignment, Boundary, Matrix, Vector, distances};
use shapefit::io::{AnyModel, model_bytes};
use shapefit::model::ShapeModel;
use shapefit::search::SearchOptions;
use shapefit::segment::Segmenter;
use shapefit::stats::{Cohort, compactness};
use shapefit::training::{AUGMENTED_MODES, Built, Case, Correspondence, Kind, Model, Options};
use shapefit::{BuildOptions, ProjectOptions, Silent};

use crate::real_data::path;
use crate::scans::Scans;
use crate::shapes::*;

/// `built`, which is of these `shapes`, with the usual number of smooth modes.
pub fn augmented<const D: usize>(built: &Built<D>, shapes: &[Boundary<D>]) -> Built<D> {
    let mut built = built.clone();
    built.augment(&Case::numbered("case", shapes.to_vec()), AUGMENTED_MODES, &Silent).unwrap();
    built
}

/// Copies of `shape`, each bent by smooth waves of its own, so that no few modes hold them.
fn wavy<const D: usize>(shape: &Boundary<D>, count: usize, height: f64) -> Vec<Boundary<D>> {
    let random = &mut random(3);
    let bent = |_| {
        let mut points = shape.points.clone();
        for _ in 0..20 {
            let (way, push) = (vector::<D>(random) * 2.0, vector::<D>(random) * height);
            let phase = random.random_range(0.0..6.3);
            points
                .iter_mut()
                .zip(&shape.points)
                .for_each(|(to, at)| *to += push * (way.dot(at) + phase).sin());
        }
        shape.with_points(points)
    };
    (0..count).map(bent).collect()
}

fn blob<const D: usize>() -> Boundary<D> {
    Blob::default().on(&coarse_ball())
}

fn gaussian<const D: usize>(a: &Vector<D>, b: &Vector<D>) -> Matrix<D> {
    Matrix::identity() * 0.01 * (-2.0 * (a - b).norm_squared()).exp()
}

/// The mean distance between `shapes` and their projections onto all modes.
fn error<const D: usize>(model: &Model<D>, shapes: &[Boundary<D>]) -> f64 {
    let error = |shape: &Boundary<D>| {
        distances(shape, &model.project(&model.encode(shape).unwrap(), usize::MAX).boundary).mean_distance
    };
    shapes.iter().map(error).sum::<f64>() / shapes.len() as f64
}

fn unseen_shapes_fit_better<const D: usize>(shape: &Boundary<D>, kind: Kind, correspondence: Correspondence) {
    let shapes = wavy(shape, 8, 0.01);
    let (seen, unseen) = shapes.split_at(5);
    let options = Options { points: Some([150, 800][D - 2]), ..options::<D>(correspondence) };
    let plain = train(seen, kind, &options);
    let (model, plain) = (augmented(&plain, seen).model, plain.model);
    assert!(*model.shape.learned() == plain.shape && model.hull() == plain.hull());
    assert_eq!(model.shape.modes(), AUGMENTED_MODES);
    let (before, after) = (error(&plain, unseen), error(&model, unseen));
    assert!(after < 0.5 * before, "{kind}: from {before} to {after}");
}

#[test]
fn every_kind_fits_unseen_shapes_better() {
    for kind in KINDS {
        unseen_shapes_fit_better::<2>(&blob(), kind, Correspondence::Find);
        unseen_shapes_fit_better::<3>(&blob(), kind, Correspondence::Find);
    }
}

#[test]
fn parts_and_open_surfaces_fit_better() {
    unseen_shapes_fit_better::<2>(&pair((blob(), blob())), Kind::Ddm, Correspondence::Find);
    let mut cap = blob::<3>();
    let points = cap.points.clone();
    cap.cells.retain(|cell| cell.iter().all(|&vertex| points[vertex as usize].z > -0.3));
    unseen_shapes_fit_better(&cap, Kind::Pdm, Correspondence::Given);
}

#[test]
fn bare_landmarks_get_every_mode_that_is_no_change_of_pose() {
    let shapes =
        wavy(&Boundary::landmarks(blob::<3>().points.into_iter().step_by(40).take(9).collect()), 40, 0.01);
    for (alignment, pose) in
        [(Alignment::None, 0), (Alignment::Rigid, 6), (Alignment::Similarity, 7), (Alignment::Affine, 12)]
    {
        for count in [2, 5, 39] {
            let seen = &shapes[..count];
            let model =
                augmented(&train(seen, Kind::Pdm, &Options { alignment, ..Options::default() }), seen).model;
            assert_eq!(model.shape.modes(), 27 - pose, "{alignment:?}, {count} cases");
            assert!(error(&model, &shapes[39..]) < 1e-6);
        }
    }
}

#[test]
fn unseen_shapes_have_weights_near_one_on_the_added_modes() {
    for (count, height) in [(2, 0.01), (3, 0.003), (10, 0.003), (10, 0.02)] {
        let shapes = wavy(&blob::<3>(), count + 10, height);
        let (seen, unseen) = shapes.split_at(count);
        let model = augmented(&train(seen, Kind::Pdm, &options::<3>(Correspondence::Given)), seen).model;
        let weights =
            |shape| model.project(&model.encode(shape).unwrap(), usize::MAX).weights.split_off(count - 1);
        let weights = Vec::from_iter(unseen.iter().flat_map(weights));
        let deviation =
            (weights.iter().map(|weight| weight * weight).sum::<f64>() / weights.len() as f64).sqrt();
        assert!((0.5..1.5).contains(&deviation), "{count} cases, {height} high: {deviation}");
    }
}

#[test]
fn cases_that_are_all_alike_get_slight_modes() {
    let shapes = vec![blob::<2>(); 3];
    let model =
        augmented(&train(&shapes, Kind::Pdm, &options::<2>(Correspondence::Given)), &shapes).model.shape;
    assert_eq!((model.learned_modes(), model.added_modes()), (0, AUGMENTED_MODES));
    assert!((1e-5..0.01).contains(&largest_gap(&model.instance(&[1.0; AUGMENTED_MODES]), model.mean())));
}

#[test]
fn the_added_modes_have_the_covariance_of_the_kernel() {
    // There are more points than control points.
    let mean = blob::<3>();
    let none = shapefit::ndarray::Array3::zeros((0, mean.points.len(), 3));
    let kernel = |a: &Vector<3>, b: &Vector<3>| {
        Matrix::from_diagonal(&[1.0, 0.5, 0.2].into()) * (-0.3 * (a - b).norm_squared()).exp()
    };
    let model = ShapeModel::from_basis(mean.clone(), none.view(), &[]).unwrap().augment(kernel, 150).unwrap();
    let basis = model.basis();
    for (a, b) in (0..mean.points.len()).step_by(37).zip((0..mean.points.len()).rev().step_by(11)) {
        let found = Matrix::<3>::from_fn(|i, j| {
            (0..model.modes()).map(|k| basis[[k, a, i]] * basis[[k, b, j]]).sum()
        });
        assert!((found - kernel(&mean.points[a], &mean.points[b])).norm() < 0.01, "{found}");
    }
}

#[test]
fn a_kernel_that_is_no_covariance_is_refused() {
    let model =
        train(&wavy(&blob::<2>(), 3, 0.01), Kind::Pdm, &options::<2>(Correspondence::Given)).model.shape;
    let refusal = |result: shapefit::Result<ShapeModel<2>>| result.unwrap_err().to_string();
    assert!(refusal(model.augment(|a, b| gaussian(a, b) / (a - b).norm(), 10)).contains("not finite"));
    assert!(
        refusal(model.augment(|a, b| Matrix::identity() * (a - b).norm(), 10)).contains("not a covariance")
    );
    assert!(refusal(model.augment(|a, b| gaussian(a, b) * a.x.exp(), 10)).contains("not a covariance"));
    assert!(refusal(model.augment(gaussian, usize::MAX)).contains("at most"));
    assert_eq!(model.augment(|_, _| Matrix::zeros(), 10).unwrap().added_modes(), 0);
}

#[test]
fn a_kernel_augments_every_kind_and_the_file_keeps_it() {
    let shapes = wavy(&blob::<2>(), 6, 0.01);
    let (seen, unseen) = shapes.split_at(4);
    let trained = KINDS.map(|kind| train(seen, kind, &options::<2>(Correspondence::Find)).model);
    for plain in trained.iter().chain([&trained[0].to_linear()]) {
        let model = plain.augment(gaussian, 50).unwrap();
        assert_eq!((model.shape.learned_modes(), model.shape.added_modes()), (3, 50));
        assert_eq!(model.shape.instance(&[1.0, -2.0, 0.5]), plain.shape.instance(&[1.0, -2.0, 0.5]));
        assert!(error(&model, unseen) < 0.5 * error(plain, unseen), "{}", model.encoder.kind());
        let Ok(AnyModel::Plane(loaded, _)) = AnyModel::from_bytes(model_bytes(&model, None).unwrap()) else {
            panic!("not a 2D model")
        };
        assert!(loaded.shape == model.shape);
    }
}

#[test]
fn statistics_keep_to_the_learned_modes() {
    let shapes = wavy(&blob::<2>(), 12, 0.01);
    let plain = train(&shapes[..6], Kind::Pdm, &options::<2>(Correspondence::Given));
    let (model, cases) = (augmented(&plain, &shapes[..6]).model, Case::numbered("case", shapes));
    let [before, after] = [&plain.model, &model].map(|model| Cohort::new(model, &cases, &Silent).unwrap());
    assert_eq!(after.added_scores[0].len(), model.shape.added_modes());
    assert!(Cohort { added_scores: before.added_scores.clone(), ..after } == before);
    assert_eq!(compactness(&model.shape), compactness(&plain.model.shape));
    assert_eq!(model.shape.modes_for(1.0), 5);
    assert_eq!(model.scores(&plain.encodings), plain.model.scores(&plain.encodings));
}

#[test]
fn a_completion_uses_the_added_modes() {
    let mut shapes = wavy(&blob::<2>(), 17, 0.01);
    shapes.iter_mut().for_each(|shape| shape.anchors = shape.points.iter().step_by(20).copied().collect());
    let (seen, unseen) = shapes.split_at(5);
    let plain = train(seen, Kind::Pdm, &options::<2>(Correspondence::Given));
    let [before, after] = [&plain, &augmented(&plain, seen)].map(|Built { model, .. }| {
        let error = |truth: &Boundary<2>| {
            let mut boundary = Boundary { anchors: Vec::new(), ..truth.clone() };
            boundary.cells.retain(|cell| truth.points[cell[0] as usize].x > -0.8);
            let whole = model.complete(&Partial { boundary, landmarks: Vec::new() }).unwrap();
            assert_eq!(whole.weights.len(), model.shape.modes());
            distances(truth, &whole.boundary).mean_distance
        };
        unseen.iter().map(error).sum::<f64>()
    });
    assert!(after < 0.9 * before, "from {before} to {after}");
}

#[test]
fn a_search_uses_the_added_modes() {
    let (scans, unseen) = (Scans::<2>::new(&mut random(0), 2), Scans::<2>::new(&mut random(1), 4));
    let shapes = Vec::from_iter(scans.0.iter().map(|scan| scan.0.clone()));
    let plain = train(&shapes, Kind::Pdm, &options::<2>(Correspondence::Given));
    let [before, after] = [&plain, &augmented(&plain, &shapes)].map(|built| {
        let segmenter = Segmenter::train(built, &scans, ProfileOptions::default(), &Silent).unwrap();
        let error = |(truth, image): &(Boundary<2>, _)| {
            let start = segmenter.start(&built.model, image);
            let found = segmenter.segment(&built.model, image, start, SearchOptions::default()).unwrap();
            let last = found.trace.last().unwrap();
            assert_eq!(last.state.weights.len(), built.model.shape.modes());
            distances(truth, &last.shape).mean_distance
        };
        unseen.0.iter().map(error).sum::<f64>()
    });
    assert!(after < before, "from {before} to {after}");
}

#[test]
#[ignore = "needs SHAPEFIT_DATA"]
fn ten_hippocampi_fit_unseen_ones() {
    let appearance = Some(shapefit::AppearanceKind::None);
    let options = BuildOptions { augment: true, appearance, ..Default::default() };
    let model = shapefit::Model::build(path("hippocampus/train10.csv"), &options).unwrap();
    let options = ProjectOptions { modes: Some(100), ..Default::default() };
    let all = model.project_all(path("hippocampus/test.csv"), &options).unwrap().into_results().unwrap();
    let errors =
        all.iter().map(|case| Vector::from([case.summary.error.hausdorff, case.summary.error.mean_distance]));
    let mean = errors.sum::<Vector<2>>() / all.len() as f64;
    assert!(mean[0] <= 1.7 && mean[1] <= 0.26, "{mean:?}");
}

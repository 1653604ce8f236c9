//! The models of Scalismo and Statismo.

use shapefit::geometry::{Alignment, Boundary, Pose, Vector};
use shapefit::io::{AnyModel, shape_bytes};
use shapefit::model::ShapeModel;
use shapefit::ndarray::Array3;
use shapefit::{Model, training};

use crate::fixtures::*;
use crate::meshes::sphere;

/// A model of `mean` whose two modes stretch it along x and along y.
fn stretching<const D: usize>(mean: Boundary<D>) -> training::Model<D> {
    let step = |(mode, point, axis): (usize, usize, usize)| {
        if axis == mode { mean.points[point][axis] / (10 << mode) as f64 } else { 0.0 }
    };
    let basis = Array3::from_shape_fn((2, mean.points.len(), D), step);
    training::Model::linear(
        &ShapeModel::from_basis(mean, basis.view(), &[4.0, 1.0]).unwrap(),
        Alignment::Rigid,
    )
}

/// A folder with the model as `a.shapefit`, `a.h5` and `a.h5.json`.
fn exported(model: AnyModel) -> Folder {
    let folder = Folder::new();
    Model::from(model).save(folder.path("a.shapefit")).unwrap();
    for name in ["a.h5", "a.h5.json"] {
        folder.convert("a.shapefit", name, None, defaults()).unwrap();
    }
    folder
}

fn triangle() -> AnyModel {
    AnyModel::Plane(stretching(Boundary::outline(ellipse(3, 2.0))), None)
}

pub fn samples() -> Samples {
    let folder = exported(triangle());
    ["a.h5", "a.h5.json"].map(|name| (name, std::fs::read(folder.path(name)).unwrap())).into()
}

#[test]
fn a_model_comes_back_with_its_mean_and_its_modes() {
    let bare = Boundary::landmarks(sphere(5.0).points[..5].to_vec());
    for model in
        [triangle(), AnyModel::Space(stretching(sphere(5.0)), None), AnyModel::Space(stretching(bare), None)]
    {
        let (folder, own) = (exported(model.clone()), Model::from(model));
        for name in ["a.h5", "a.h5.json"] {
            folder.convert(name, "back.shapefit", None, defaults()).unwrap();
            let back = Model::load(folder.path("back.shapefit")).unwrap();
            assert!((&back.basis() - &own.basis()).iter().all(|gap| gap.abs() < 1e-6), "{name}");
            assert_eq!(back.mean().cells, own.mean().cells);
            assert!((back.mean().points - own.mean().points).iter().all(|gap| gap.abs() < 1e-6));
        }
    }
}

#[test]
fn an_imported_model_projects_and_completes_a_shape_that_lies_elsewhere() {
    let round = sphere(10.0);
    let egg = |p: &Vector<3>| {
        Vector::from([p.x * (1.5 + 0.03 * p.z), p.y * (0.8 + 0.02 * p.x), 2.0 * p.z + 0.05 * p.y * p.x])
    };
    let own = stretching(round.with_points(round.points.iter().map(egg).collect()));
    let shape = own
        .shape
        .instance(&[1.5, -1.0])
        .transformed(&Pose { shift: [40.0, -7.0, 3.0].into(), ..Pose::identity() });
    let folder = exported(AnyModel::Space(own, None));
    let model = Model::load(folder.path("a.h5")).unwrap();

    folder.put("whole.ply", shape_bytes(&shape));
    let scores = model.project(folder.path("whole.ply"), &Default::default()).unwrap().summary.scores;
    assert!((scores[0] - 1.5).abs() < 0.01 && (scores[1] + 1.0).abs() < 0.01, "{scores:?}");

    let mut part = shape.clone();
    part.cells.retain(|cell| cell.iter().all(|&corner| shape.points[corner as usize].z < 12.0));
    folder.put("part.ply", shape_bytes(&part));
    let size = model.complete(folder.path("part.ply"), &Default::default()).unwrap().summary.size;
    assert!((size / shape.size() - 1.0).abs() < 0.02, "{size} and {}", shape.size());
}

#[test]
fn no_file_is_written_under_the_name_of_another_kind() {
    let folder = exported(triangle());
    assert_says(
        &Model::from(triangle()).save(folder.path("b.h5")).unwrap_err().to_string(),
        &["Scalismo", "convert"],
    );
    assert_says(
        &folder.convert("a.h5", "b.ply", None, defaults()).unwrap_err().to_string(),
        &["a model is written as"],
    );
}

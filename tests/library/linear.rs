//! Models that are a mean and a basis alone.

use ndarray::{Array3, s};
use shapefit::geometry::{Alignment, Boundary, distances};
use shapefit::io::{AnyModel, model_bytes};
use shapefit::model::ShapeModel;
use shapefit::training::{Correspondence, Kind, Model};

use crate::shapes::*;

fn saved_and_loaded(model: &Model<3>) -> Model<3> {
    let Ok(AnyModel::Space(loaded, _)) = AnyModel::from_bytes(model_bytes(model, None).unwrap()) else {
        panic!("not a 3D model")
    };
    loaded
}

#[test]
fn a_model_from_a_basis_finds_the_weights_of_its_own_shapes_and_follows_others() {
    let mut random = random(0);
    let source = train(&blobs::<3>(&mut random, 12), Kind::Pdm, &options::<3>(Correspondence::Given))
        .model
        .shape
        .truncate(4);
    let shape = ShapeModel::from_basis(source.mean().clone(), source.basis(), source.variances()).unwrap();
    let model = saved_and_loaded(&Model::linear(&shape, Alignment::Similarity));
    let weights = [1.5, -1.0, 0.5, 2.0];
    assert_eq!(model.shape.instance(&weights), source.instance(&weights));

    let posed = source.instance(&weights).transformed(&similarity(&mut random));
    for shape in [Boundary::landmarks(posed.points.clone()), posed] {
        let scores = model.scores(&[model.encode(&shape).unwrap()]);
        scores.iter().zip(weights).for_each(|(&found, weight)| assert_close(found, weight, 1e-3, "weight"));
    }
    let remeshed = Blob([1.5, -1.5, 1.0, 1.0].into()).on(&ball::<3>(0.13)).transformed(&rigid(&mut random));
    let encoding = model.encode(&remeshed).unwrap();
    let error = |modes| distances(&remeshed, &model.project(&encoding, modes).boundary).mean_distance;
    assert!(error(4) < 0.01 && error(0) > 4.0 * error(4), "{} and {}", error(4), error(0));
}

#[test]
fn a_linear_model_that_is_truncated_or_rebuilt_is_saved_as_it_is() {
    let shapes = blobs::<3>(&mut random(1), 6);
    let linear = train(&shapes, Kind::Ddm, &options::<3>(Correspondence::Find)).model.to_linear();
    let encodings = shapes[..3].iter().map(|shape| linear.encode(shape).unwrap()).collect();
    let rebuilt = linear.rebuild(encodings, Vec::new(), 5).unwrap().model;
    for model in [
        rebuilt,
        Model { shape: linear.shape.truncate(2), ..linear.clone() },
        Model { shape: linear.shape.truncate(0), ..linear },
    ] {
        let (loaded, instance) = (saved_and_loaded(&model), model.shape.instance(&[1.0, -1.0]));
        assert_eq!(loaded.shape.basis(), model.shape.basis());
        assert!(largest_gap(&loaded.floor(&loaded.encode(&instance).unwrap()), &instance) < 1e-4);
    }
}

#[test]
fn a_basis_that_does_not_fit_is_refused() {
    let mean = coarse_ball::<2>();
    let basis = Array3::ones((2, mean.points.len(), 2));
    let refusal = |basis, variances: &[f64]| {
        ShapeModel::from_basis(mean.clone(), basis, variances).unwrap_err().to_string()
    };
    assert!(refusal(basis.slice(s![.., 1.., ..]), &[2.0, 1.0]).contains("the basis has the shape"));
    assert!(refusal(basis.view(), &[2.0]).contains("the basis has the shape"));
    assert!(refusal(basis.view(), &[f64::NAN, 1.0]).contains("finite"));
    assert!(refusal(basis.view(), &[1.0, 2.0]).contains("largest first"));
    assert!(refusal(basis.view(), &[1.0, 0.0]).contains("positive"));
}

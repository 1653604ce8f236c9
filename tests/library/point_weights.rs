//! On a surface, the DDM and the hybrid give tips and rims more weight.

use rand::RngExt;
use shapefit::geometry::{Alignment, Boundary, Vector, distances};
use shapefit::io::{AnyModel, model_bytes};
use shapefit::training::{Correspondence, Kind, Options};

use crate::shapes::*;

/// Blobs with a horn, whose tip moves every way, while broad waves move much more of the boundary a little.
fn horned(count: usize) -> Vec<Boundary<3>> {
    let (ball, random) = (ball::<3>(0.11), &mut random(5));
    let blob = Blob::default().on(&ball);
    let one = |_| {
        let tip = Vector::<3>::new(-0.9, 0.0, 0.0) + vector(random) * 0.1;
        let waves: [_; 20] =
            std::array::from_fn(|_| (vector::<3>(random) * 2.0, random.random_range(0.0..6.3)));
        let place = |(point, own): (&Vector<3>, &Vector<3>)| {
            let height: f64 = waves.iter().map(|(way, phase)| 0.015 * (way.dot(own) + phase).sin()).sum();
            point + own * height + tip * (-12.0 * (own + Vector::x()).norm_squared()).exp()
        };
        ball.with_points(blob.points.iter().zip(&ball.points).map(place).collect())
    };
    (0..count).map(one).collect()
}

fn few_points() -> Options {
    Options { points: Some(500), ..options::<3>(Correspondence::Find) }
}

#[test]
fn few_modes_follow_a_moving_tip_better_than_the_pdm_does() {
    let shapes = horned(60);
    let (seen, unseen) = shapes.split_at(40);
    let [pdm, ddm, hybrid] = KINDS.map(|kind| {
        let model = train(seen, kind, &few_points()).model;
        let error =
            |shape| distances(shape, &model.project(&model.encode(shape).unwrap(), 8).boundary).hausdorff;
        unseen.iter().map(error).sum::<f64>()
    });
    assert!(hybrid < 0.95 * pdm && ddm < pdm, "PDM {pdm}, DDM {ddm}, hybrid {hybrid}");
}

#[test]
fn a_case_is_encoded_as_in_training_also_by_the_saved_model() {
    let shapes = horned(3);
    for (kind, alignment) in [
        (Kind::Ddm, Alignment::Similarity),
        (Kind::Ddm, Alignment::Affine),
        (Kind::Hybrid, Alignment::Rigid),
        (Kind::Hybrid, Alignment::None),
    ] {
        let built = train(&shapes, kind, &Options { alignment, ..few_points() });
        let Ok(AnyModel::Space(loaded, _)) = AnyModel::from_bytes(model_bytes(&built.model, None).unwrap())
        else {
            panic!("not a 3D model")
        };
        let encoding = loaded.encode(&shapes[0]).unwrap();
        assert!(encoding == built.model.encode(&shapes[0]).unwrap() && loaded.hull() == built.model.hull());
        let floor = loaded.floor(&encoding);
        assert!(largest_gap(&floor, &built.model.floor(&built.encodings[0])) < 1e-9, "{kind}");
        assert!(largest_gap(&floor, &loaded.project(&encoding, 2).boundary) < 1e-9, "{kind}");
        assert!(distances(&floor, &shapes[0]).mean_distance < 0.015, "{kind}");
        match alignment {
            Alignment::Rigid => assert_close(encoding.pose.scale(), 1.0, 1e-9, kind),
            Alignment::None => assert_eq!(encoding.pose.shift.norm(), 0.0),
            _ => {}
        }
    }
}

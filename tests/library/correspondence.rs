//! Points are taken for landmarks only when they correspond.

use std::f64::consts::TAU;

use rand::RngExt;
use shapefit::Silent;
use shapefit::geometry::{Boundary, distances};
use shapefit::training::{Case, Correspondence, Kind, Options, Plan};

use crate::shapes::*;

fn outline(blob: Blob, turns: impl Iterator<Item = f64>) -> Boundary<2> {
    blob.on(&Boundary::outline(turns.map(|t| [(TAU * t).cos(), (TAU * t).sin()].into()).collect()))
}

fn evenly(start: f64) -> impl Iterator<Item = f64> {
    (0..60).map(move |k| start + f64::from(k) / 60.0)
}

fn given<const D: usize>(shapes: impl IntoIterator<Item = Boundary<D>>) -> bool {
    Plan::new(&Case::numbered("case", shapes), &Options::default(), &Silent).unwrap().given.is_some()
}

#[test]
fn equal_counts_are_not_enough() {
    let mut random = random(5);
    let blobs: Vec<_> = (0..12).map(|_| Blob::random(&mut random)).collect();
    assert!(given(
        blobs.iter().map(|&blob| outline(blob, evenly(0.0)).transformed(&similarity(&mut random)))
    ));
    assert!(!given(blobs.iter().map(|&blob| outline(blob, evenly(random.random())))));
    assert!(!given(
        blobs.iter().zip(0..).map(|(&blob, k)| outline(blob, evenly(if k == 7 { 0.3 } else { 0.0 })))
    ));
    let unevenly = |&blob| {
        let mut turns: Vec<f64> = (0..60).map(|_| random.random()).collect();
        turns.sort_by(f64::total_cmp);
        outline(blob, turns.into_iter())
    };
    assert!(!given(blobs.iter().map(unevenly)));

    let ball = coarse_ball::<3>();
    assert!(given(blobs.iter().map(|blob| blob.on(&ball).transformed(&similarity(&mut random)))));
    let turned = |blob: &Blob| {
        blob.on(
            &ball.transformed(&shapefit::geometry::Pose { shift: Default::default(), ..rigid(&mut random) })
        )
    };
    assert!(!given(blobs.iter().map(turned)));
}

#[test]
fn a_model_of_landmarks_gives_them_back_exactly_and_registers_other_shapes() {
    let mut random = random(6);
    let blobs: Vec<_> = (0..12).map(|_| Blob::random(&mut random)).collect();
    let shapes: Vec<_> = blobs.iter().map(|&blob| outline(blob, evenly(0.0))).collect();
    let model = train(&shapes, Kind::Pdm, &Options::default()).model;
    let projected = |shape| model.project(&model.encode(shape).unwrap(), usize::MAX).boundary;
    assert!(largest_gap(&projected(&shapes[3]), &shapes[3]) < 1e-5);
    let restarted = outline(blobs[3], evenly(0.4));
    assert!(distances(&projected(&restarted), &shapes[3]).hausdorff < 0.08);
}

#[test]
fn bare_landmarks_of_unlike_counts_are_refused_by_name() {
    let bare = |count| Boundary::<3>::landmarks((0..count).map(|k| vector(&mut random(k))).collect());
    let error =
        Plan::new(&Case::numbered("skull", [5, 5, 4].map(bare)), &Options::default(), &Silent).unwrap_err();
    assert!(error.to_string().contains("skull003"));
}

#[test]
fn very_fine_meshes_correspond_and_give_a_domain() {
    let (mut random, fine) = (random(0), ball::<3>(0.022));
    assert!(fine.cells.len() > 60_000);
    let shapes: Vec<_> = (0..4).map(|_| Blob::random(&mut random).on(&fine)).collect();
    let options = options::<3>(Correspondence::Auto);
    let plan = Plan::new(&Case::numbered("fine", shapes.clone()), &options, &Silent).unwrap();
    assert_eq!(plan.given, Some(fine.points.len()));

    let built = train(&shapes, Kind::Ddm, &options);
    let size = shapes.iter().map(Boundary::size).sum::<f64>() / 4.0;
    assert_close(built.model.shape.mean().size(), size, 0.1, "size");
}

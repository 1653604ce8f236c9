//! Alignment recovers a known pose, with landmarks and without.

use proptest::prelude::*;
use shapefit::align::{Aligner, procrustes_mean, procrustes_pose};
use shapefit::geometry::{Alignment, Boundary, Matrix, Pose, Vector};
use shapefit::training::{Correspondence, Kind};

use crate::shapes::*;

fn recovers_similarity<const D: usize>(seed: u64) {
    let mut random = random(seed);
    let (blob, pose) = (Blob::random(&mut random), similarity::<D>(&mut random));
    let template = blob.on(&coarse_ball());
    let moved = template.transformed(&pose);
    let error = |found: Pose<D>| largest_gap(&template.transformed(&found), &moved) / pose.scale();
    assert!(error(procrustes_pose(&template.points, &moved.points, Alignment::Similarity)) < 1e-9);

    let aligner = Aligner::new(template.clone(), Alignment::Similarity);
    assert!(error(aligner.align(&moved)) < 1e-3);
    let resampled = blob.on(&ball(if D == 2 { 0.05 } else { 0.12 })).transformed(&pose);
    assert!(error(aligner.align(&resampled)) < 0.03);
}

fn holds_to_its_group<const D: usize>(seed: u64) {
    let mut random = random(seed);
    let template = Blob::random(&mut random).on(&coarse_ball::<D>());
    let strain = Matrix::identity() + Matrix::from_columns(&[(); D].map(|()| vector(&mut random) * 0.05));
    let moved = template
        .transformed(&Pose { linear: strain * 1.1, shift: Vector::zeros() }.then(&rigid(&mut random)));
    let poses = |group| {
        [
            Aligner::new(template.clone(), group).align(&moved),
            procrustes_pose(&template.points, &moved.points, group),
        ]
    };
    for pose in poses(Alignment::Affine) {
        assert!(largest_gap(&template.transformed(&pose), &moved) < 0.03);
    }
    for pose in poses(Alignment::Rigid) {
        assert!((pose.linear.transpose() * pose.linear - Matrix::identity()).norm() < 1e-9);
    }
    for pose in poses(Alignment::None) {
        assert!(largest_gap(&template.transformed(&pose), &template) < 1e-9);
    }
    // A mirror image is another shape.
    let mirrored = moved.transformed(&Pose::mirror());
    assert!(procrustes_pose(&template.points, &mirrored.points, Alignment::Affine).determinant() > 0.0);
    assert!(Aligner::new(template.clone(), Alignment::Similarity).align(&mirrored).determinant() > 0.0);
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn alignment_recovers_any_similarity_of_an_asymmetric_shape(seed: u64) {
        recovers_similarity::<2>(seed);
        recovers_similarity::<3>(seed);
    }

    #[test]
    fn a_pose_is_held_to_its_group(seed: u64) {
        holds_to_its_group::<2>(seed);
        holds_to_its_group::<3>(seed);
    }
}

#[test]
fn the_procrustes_mean_of_one_shape_in_many_poses_is_that_shape_at_the_mean_size() {
    let mut random = random(0);
    let shape = Blob::default().on(&coarse_ball::<3>());
    let sets = [1.0, 2.0, 6.0]
        .map(|scale| shape.transformed(&Pose::scaling(scale).then(&rigid(&mut random))).points);
    let mean = shape.with_points(procrustes_mean(&sets.each_ref().map(Vec::as_slice), Alignment::Similarity));
    let pose = procrustes_pose(&shape.points, &mean.points, Alignment::Similarity);
    assert_close(pose.scale(), 3.0, 1e-9, "size");
    assert!(largest_gap(&shape.transformed(&pose), &mean) < 1e-9);
}

fn round_shapes_are_not_turned<const D: usize>() {
    let mut random = random(4);
    let nearly_round = |_| {
        let squash = Matrix::from_diagonal(&(Vector::repeat(1.0) + vector::<D>(&mut random) * 0.02));
        coarse_ball::<D>()
            .transformed(&Pose { linear: squash, shift: Vector::zeros() }.then(&rigid(&mut random)))
    };
    let shapes: Vec<Boundary<D>> = (0..8).map(nearly_round).collect();
    for encoding in train(&shapes, Kind::Ddm, &options::<D>(Correspondence::Find)).encodings {
        assert!((encoding.pose.rotation() - Matrix::identity()).norm() < 1e-6);
    }
}

#[test]
fn near_circles_and_near_spheres_stay_as_they_were_given() {
    round_shapes_are_not_turned::<2>();
    round_shapes_are_not_turned::<3>();
}

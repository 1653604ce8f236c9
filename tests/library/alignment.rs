//! Alignment recovers a known pose, with landmarks and without.

use proptest::array::uniform;
use shapefit::align::{Aligner, Deformation, RegisterOptions, procrustes_mean, procrustes_pose, register};
use shapefit::geometry::{Alignment, Boundary, Matrix, Pose, Vector, distances};
use shapefit::training::{Correspondence, Kind};

use crate::shapes::*;
use crate::strategies::*;

fn recovers_similarity<const D: usize>((blob, pose): (Blob, Pose<D>)) {
    let template = blob.on(&coarse_ball());
    let moved = template.transformed(&pose);
    let error = |found: Pose<D>| largest_gap(&template.transformed(&found), &moved) / pose.scale();
    assert!(error(procrustes_pose(&template.points, &moved.points, Alignment::Similarity)) < 1e-9);

    let aligner = Aligner::new(template.clone(), Alignment::Similarity);
    assert!(error(aligner.align(&moved)) < 1e-3);
    let resampled = blob.on(&ball(if D == 2 { 0.05 } else { 0.12 })).transformed(&pose);
    assert!(error(aligner.align(&resampled)) < 0.03);
}

fn holds_to_its_group<const D: usize>((blob, strain, pose): (Blob, [Vector<D>; D], Pose<D>)) {
    let template = blob.on(&coarse_ball::<D>());
    let linear = (Matrix::identity() + Matrix::from_columns(&strain)) * 1.1;
    let moved = template.transformed(&Pose { linear, shift: Vector::zeros() }.then(&pose));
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

#[test]
fn alignment_recovers_any_similarity_of_an_asymmetric_shape() {
    check(30, (any_blob(), any_similarity()), recovers_similarity::<2>);
    check(30, (any_blob(), any_similarity()), recovers_similarity::<3>);
}

#[test]
fn a_pose_is_held_to_its_group() {
    check(30, (any_blob(), uniform(any_vector(0.1)), any_rigid()), holds_to_its_group::<2>);
    check(30, (any_blob(), uniform(any_vector(0.1)), any_rigid()), holds_to_its_group::<3>);
}

fn registers<const D: usize>((blob, pose): (Blob, Pose<D>)) {
    let template = Blob::default().on(&coarse_ball::<D>());
    let target = blob.on(&ball(if D == 2 { 0.05 } else { 0.12 })).transformed(&pose);
    let [posed, warped, free] =
        [Deformation::None, Deformation::Smooth, Deformation::Free].map(|deformation| {
            register(&template, &target, &RegisterOptions { deformation, ..Default::default() }).unwrap()
        });
    assert_eq!(posed.boundary, template.transformed(&posed.pose));
    assert!(free.residual < warped.residual && warped.residual < posed.residual);
    assert_close(posed.residual, distances(&posed.boundary, &target).mean_distance, 0.6, "residual");
    assert!(distances(&free.boundary, &target).mean_distance < 0.01 * pose.scale());
    // Each vertex lands near the one that it corresponds to.
    let truth = blob.on(&coarse_ball()).transformed(&pose);
    assert!(largest_gap(&free.boundary, &truth) < 0.3 * pose.scale());
}

#[test]
fn registration_puts_a_template_on_any_blob_in_any_pose() {
    check(8, (any_blob(), any_similarity()), registers::<2>);
    check(8, (any_blob(), any_similarity()), registers::<3>);
}

#[test]
fn registration_names_what_is_wrong_with_a_shape() {
    let sound = Blob::default().on(&coarse_ball::<3>());
    type Spoil = fn(&mut Boundary<3>);
    let faults: [(Spoil, &str); 7] = [
        (|shape| *shape = Boundary::default(), "bare landmarks"),
        (|shape| shape.points[3].x = f64::NAN, "finite"),
        (|shape| shape.cells[0][0] = u32::MAX, "does not exist"),
        (|shape| shape.cells.truncate(100), "not closed"),
        (|shape| shape.flip(), "faces inwards"),
        (|shape| shape.labels = vec![1], "a label for every point"),
        (|shape| shape.labels = vec![1; shape.points.len()], "parts"),
    ];
    for (spoil, cause) in faults {
        let mut bad = sound.clone();
        spoil(&mut bad);
        for [template, target] in [[&sound, &bad], [&bad, &sound]] {
            let message = register(template, target, &Default::default()).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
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

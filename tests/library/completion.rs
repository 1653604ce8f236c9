//! The posterior has its closed form, and partial shapes are completed in any pose or refused.

use shapefit::align::Observation;
use shapefit::completion::Partial;
use shapefit::geometry::{Alignment, Boundary, Pose, Vector, distances};
use shapefit::training::{Correspondence, Kind, Model, Options};

use crate::shapes::*;

/// The side of a blob that has its lobe, left open.
fn half<const D: usize>(shape: &Boundary<D>) -> Boundary<D> {
    let mut half = shape.with_points(shape.points.clone());
    half.cells.retain(|cell| shape.corners(cell).iter().all(|corner| corner[0] > -0.2));
    half
}

/// Twenty blobs with five landmarks each, and one more.
fn anchored<const D: usize>() -> (Vec<Boundary<D>>, Boundary<D>) {
    let mut shapes = blobs::<D>(&mut random(3), 21);
    for shape in &mut shapes {
        shape.anchors =
            (0..5).map(|k| shape.points[(2 * k + 1) * shape.points.len() / 10 + k % 2 * 7]).collect();
    }
    let unseen = shapes.pop().unwrap();
    (shapes, unseen)
}

#[track_caller]
fn assert_refused<const D: usize>(model: &Model<D>, partial: &Partial<D>, cause: &str) {
    let message = model.complete(partial).map(drop).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_posterior_of_one_mode_has_its_closed_form() {
    let built = train(&blobs::<2>(&mut random(1), 12), Kind::Pdm, &options::<2>(Correspondence::Given));
    let model = built.model.shape.truncate(1);
    let (rate, noise) = (model.instance(&[1.0]).points[5] - model.mean().points[5], 0.02);
    let observed = Observation::of_vertex(5, model.instance(&[2.0]).points[5], None, 1.0);
    let posterior = model.posterior(&[observed], noise).unwrap();
    let left = 1.0 / (1.0 + rate.norm_squared() / noise.powi(2));
    assert!(largest_gap(posterior.mean(), &model.instance(&[2.0 * (1.0 - left)])) < 1e-9);
    assert_close(posterior.variances()[0], left * model.variances()[0], 1e-9, "variance");
    assert_close(posterior.deviations()[9], left.sqrt() * model.deviations()[9], 0.05, "deviation");
    assert!(model.posterior(&[Observation::of_vertex(9999, Vector::zeros(), None, 1.0)], noise).is_err());
}

#[test]
fn observations_give_the_same_posterior_together_and_in_turn() {
    let (shapes, unseen) = anchored::<2>();
    let model = train(&shapes, Kind::Ddm, &options::<2>(Correspondence::Find)).model.shape;
    let target = model.instance(&[1.0, -2.0, 0.5]);
    let seen = [3, 30, 50].map(|vertex| Observation::of_vertex(vertex, target.points[vertex], None, 1.0));
    let together = model.posterior(&seen, 0.01).unwrap();
    let in_turn = model.posterior(&seen[..1], 0.01).unwrap().posterior(&seen[1..], 0.01).unwrap();
    assert!(largest_gap(together.mean(), in_turn.mean()) < 1e-8 * unseen.size());
    assert_close(together.variances()[0], in_turn.variances()[0], 1e-6, "variance");
    assert!(together.total_variance() < 0.2 * model.total_variance());
}

fn completes<const D: usize>(kind: Kind, alignment: Alignment) {
    let (shapes, unseen) = anchored::<D>();
    let points = Some(if D == 2 { 80 } else { 400 });
    let model =
        train(&shapes, kind, &Options { alignment, points, ..options::<D>(Correspondence::Find) }).model;
    let mut inside_out = half(&unseen);
    inside_out.flip();
    let cloud = Boundary::landmarks(Boundary::join(half(&unseen).pieces()).points);
    let mut few = Partial::of_landmarks(&unseen.anchors);
    few.landmarks[1] = None;
    let pose = if alignment == Alignment::None { Pose::identity() } else { rigid(&mut random(5)) };
    for (partial, pose, most) in [
        (Partial::of_boundary(half(&unseen)), Pose::identity(), 0.02),
        (Partial::of_boundary(inside_out), pose, 0.02),
        (Partial::of_boundary(cloud), pose, 0.02),
        (few, pose, 0.05),
    ] {
        let (completion, truth) =
            (model.complete(&partial.transformed(&pose)).unwrap(), unseen.transformed(&pose));
        let error = distances(&completion.boundary, &truth).mean_distance;
        assert!(error < most && error < 2.0 * completion.typical_uncertainty(), "{kind}: {error}");
        assert!((completion.boundary.anchors[1] - truth.anchors[1]).norm() < 0.2);
    }
}

#[test]
fn every_kind_completes_a_surface_a_cloud_and_landmarks_in_any_pose() {
    KINDS.into_iter().for_each(|kind| completes::<2>(kind, Alignment::Similarity));
    for alignment in [Alignment::None, Alignment::Rigid, Alignment::Affine] {
        completes::<2>(Kind::Hybrid, alignment);
    }
    completes::<3>(Kind::Ddm, Alignment::Similarity);
}

#[test]
fn a_flat_cut_is_not_taken_for_boundary() {
    let (shapes, unseen) = anchored::<2>();
    let model = train(&shapes, Kind::Hybrid, &options::<2>(Correspondence::Find)).model;
    let capped =
        unseen.with_points(unseen.points.iter().map(|p| Vector::from([p.x.max(-0.4), p.y])).collect());
    for (shape, cuts) in [(&capped, 1), (&unseen, 0)] {
        let completion = model.complete(&Partial::of_boundary(shape.clone())).unwrap();
        assert_eq!(completion.cuts, cuts);
        assert!(distances(&completion.boundary, &unseen).mean_distance < 0.02);
    }
}

#[test]
fn an_absent_part_is_inferred_from_the_other() {
    let mut shapes = pairs::<2>(&mut random(4), 16);
    let unseen = shapes.pop().unwrap();
    let model = train(&shapes, Kind::Ddm, &options::<2>(Correspondence::Find)).model;
    let completion = model.complete(&Partial::of_boundary(unseen.parts().remove(0))).unwrap();
    assert_eq!(completion.boundary.part_labels(), [3, 7]);
    assert!(distances(&completion.boundary, &unseen).mean_distance < 0.05);
    let of =
        |label| completion.uncertainty.iter().zip(&completion.boundary.labels).filter(move |p| *p.1 == label);
    let mean = |label| of(label).map(|pair| pair.0).sum::<f64>() / of(label).count() as f64;
    assert!(mean(7) > 2.0 * mean(3));
}

#[test]
fn what_cannot_be_completed_is_refused() {
    let (shapes, unseen) = anchored::<2>();
    let model = train(&shapes, Kind::Ddm, &options::<2>(Correspondence::Find)).model;
    let given = Partial::of_boundary(half(&unseen));
    assert_refused(&model, &given.transformed(&Pose::scaling(1e-3)), "units");
    assert_refused(&model, &given.transformed(&Pose::scaling(10.0)), "units");
    assert_refused(&model, &Partial::of_boundary(unseen.transformed(&Pose::mirror())), "mirror");
    let zigzag = (0..40).map(|k| Vector::from([0.08 * f64::from(k), f64::from(k % 2)])).collect();
    assert!(model.complete(&Partial::of_boundary(Boundary::landmarks(zigzag))).is_err());

    let mut swapped = Partial::of_landmarks(&unseen.anchors);
    swapped.landmarks.swap(0, 4);
    assert_refused(&model, &swapped, "order");
    assert_refused(&model, &Partial::of_landmarks(&unseen.anchors[..3]), "the model has 5");
    swapped.landmarks[1..].fill(None);
    assert_refused(&model, &swapped, "cannot fix the pose");
    assert_refused(&model, &Partial::default(), "no boundary and no landmark");
}

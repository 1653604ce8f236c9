//! What must not change a model: the cases' poses, order, common scale and sampling.

use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use shapefit::geometry::{Boundary, Pose, distances};
use shapefit::training::{Correspondence, Kind, Options};

use crate::shapes::*;

/// Lengths that sum a model up: the variation in all and in the first two modes (as variances), and the
/// mean errors with one mode.
fn figures<const D: usize>(shapes: &[Boundary<D>], kind: Kind, options: &Options, scale: f64) -> [f64; 5] {
    let built = train(shapes, kind, options);
    let error = |(shape, encoding)| distances(shape, &built.model.project(encoding, 1).boundary);
    let errors: Vec<_> = shapes.iter().zip(&built.encodings).map(error).collect();
    let model = &built.model.shape;
    let [total, first, second] =
        [model.total_variance(), model.variances()[0], model.variances()[1]].map(|v| v / (scale * scale));
    let hausdorff: f64 = errors.iter().map(|e| e.hausdorff / scale).sum();
    [total, first, second, hausdorff, errors.iter().map(|e| e.mean_distance / scale).sum()]
}

#[track_caller]
fn assert_same(found: [f64; 5], expected: [f64; 5], share: f64, kind: Kind) {
    for (k, name) in ["total variance", "first variance", "second variance", "Hausdorff", "mean distance"]
        .iter()
        .enumerate()
    {
        assert_close(found[k], expected[k], share, (kind, name));
    }
}

fn poses_order_and_scale<const D: usize>(seed: u64, make: fn(&mut Random, usize) -> Vec<Boundary<D>>) {
    let mut random = random(seed);
    let shapes = make(&mut random, 10);
    let scale = random.random_range(-7.0f64..7.0).exp();
    let mut moved: Vec<_> =
        shapes.iter().map(|s| s.transformed(&rigid(&mut random).then(&Pose::scaling(scale)))).collect();
    moved.shuffle(&mut random);
    let found = KINDS.map(|kind| (kind, Correspondence::Find, 0.02));
    for (kind, correspondence, share) in found.into_iter().chain([(Kind::Pdm, Correspondence::Given, 1e-9)]) {
        let options = options::<D>(correspondence);
        assert_same(
            figures(&moved, kind, &options, scale),
            figures(&shapes, kind, &options, 1.0),
            share,
            kind,
        );
    }
}

/// The same blobs with every point slid along the boundary, by a different amount in each case.
fn sampling<const D: usize>(seed: u64) {
    let mut random = random(seed);
    let blobs: Vec<_> = (0..10).map(|_| Blob::random(&mut random)).collect();
    let fine = ball::<D>(if D == 2 { 0.013 } else { 0.035 });
    let even: Vec<_> = blobs.iter().map(|blob| blob.on(&fine)).collect();
    let slide = |blob: &Blob| {
        let towards = vector::<D>(&mut random).normalize() * 0.3;
        blob.on(&fine.transformed(&Pose { shift: towards, ..rigid(&mut random) }))
    };
    let slid: Vec<_> = blobs.iter().map(slide).collect();
    let options = options::<D>(Correspondence::Given);
    for kind in [Kind::Ddm, Kind::Hybrid] {
        assert_same(figures(&slid, kind, &options, 1.0), figures(&even, kind, &options, 1.0), 0.02, kind);
    }
    let variance = |shapes| train(shapes, Kind::Pdm, &options).model.shape.total_variance();
    assert!(variance(&slid) > 2.0 * variance(&even));
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn poses_order_and_scale_change_nothing_in_2d(seed: u64) {
        poses_order_and_scale::<2>(seed, blobs);
        poses_order_and_scale::<2>(seed, pairs);
    }

    #[test]
    fn sampling_changes_only_the_pdm_in_2d(seed: u64) {
        sampling::<2>(seed);
    }

    #[test]
    fn where_an_outline_starts_and_which_way_it_runs_change_nothing(seed: u64) {
        let mut random = random(seed);
        let circle = Boundary::outline((0..90).map(|k| f64::from(k) / 90.0 * std::f64::consts::TAU).map(|a| [a.cos(), a.sin()].into()).collect());
        let shapes: Vec<_> = (0..10).map(|_| Blob::random(&mut random).on(&circle)).collect();
        let restart = |shape: &Boundary<2>| {
            let mut points = shape.points.clone();
            points.rotate_left(random.random_range(0..90));
            if random.random() {
                points.reverse();
            }
            Boundary::outline(points)
        };
        let (restarted, options): (Vec<_>, _) = (shapes.iter().map(restart).collect(), options::<2>(Correspondence::Find));
        for kind in KINDS {
            assert_same(figures(&restarted, kind, &options, 1.0), figures(&shapes, kind, &options, 1.0), 0.02, kind);
        }
    }
}

proptest! {
    #![proptest_config(cases(2))]

    #[test]
    fn poses_order_and_scale_change_nothing_in_3d(seed: u64) {
        poses_order_and_scale::<3>(seed, blobs);
        poses_order_and_scale::<3>(seed, pairs);
    }

    #[test]
    fn sampling_changes_only_the_pdm_in_3d(seed: u64) {
        sampling::<3>(seed);
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let shapes = blobs::<3>(&mut random(0), 6);
    for kind in KINDS {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| train(&shapes, kind, &options::<3>(Correspondence::Find)).model.shape)
        });
        assert!(one == three, "{kind}");
    }
}

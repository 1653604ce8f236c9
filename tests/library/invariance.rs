//! What must not change a model: the cases' poses, order, common scale and sampling.

use proptest::collection::vec;
use proptest::prelude::*;
use shapefit::geometry::{Boundary, Pose, distances};
use shapefit::training::{Correspondence, Kind, Options};

use crate::shapes::*;
use crate::strategies::*;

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

/// The cases in each model.
const CASES: usize = 10;

/// Checks `count` sets of blobs, and as many of shapes in two parts.
fn poses_order_and_scale<const D: usize>(count: u32) {
    let shapes = || any_blobs(CASES);
    let changes =
        || (vec(any_rigid::<D>(), CASES), Just(Vec::from_iter(0..CASES)).prop_shuffle(), -7.0..7.0f64);
    let on_ball = |blobs: Vec<Blob>| {
        let ball = coarse_ball::<D>();
        blobs.into_iter().map(move |blob| blob.on(&ball))
    };
    check(count, (shapes(), changes()), |(blobs, changes)| {
        changes_nothing(on_ball(blobs).collect(), changes)
    });
    check(count, (shapes(), shapes(), changes()), |(large, small, changes)| {
        changes_nothing(on_ball(large).zip(on_ball(small)).map(pair).collect(), changes)
    });
}

fn changes_nothing<const D: usize>(
    shapes: Vec<Boundary<D>>,
    (poses, order, log_scale): (Vec<Pose<D>>, Vec<usize>, f64),
) {
    let scale = log_scale.exp();
    let moved: Vec<_> =
        order.iter().map(|&k| shapes[k].transformed(&poses[k].then(&Pose::scaling(scale)))).collect();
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
fn sampling<const D: usize>((blobs, slides): (Vec<Blob>, Vec<[Pose<D>; 2]>)) {
    let fine = ball::<D>(if D == 2 { 0.013 } else { 0.035 });
    let even: Vec<_> = blobs.iter().map(|blob| blob.on(&fine)).collect();
    let slide = |(blob, [rotation, towards]): (&Blob, &[Pose<D>; 2])| {
        blob.on(&fine.transformed(&Pose { shift: towards.linear.column(0) * 0.3, ..*rotation }))
    };
    let slid: Vec<_> = blobs.iter().zip(&slides).map(slide).collect();
    let options = options::<D>(Correspondence::Given);
    for kind in [Kind::Ddm, Kind::Hybrid] {
        assert_same(figures(&slid, kind, &options, 1.0), figures(&even, kind, &options, 1.0), 0.02, kind);
    }
    let variance = |shapes| train(shapes, Kind::Pdm, &options).model.shape.total_variance();
    assert!(variance(&slid) > 2.0 * variance(&even));
}

#[test]
fn poses_order_and_scale_change_nothing_in_2d() {
    poses_order_and_scale::<2>(8);
}

#[test]
fn poses_order_and_scale_change_nothing_in_3d() {
    poses_order_and_scale::<3>(2);
}

/// For each case, a rotation of the ball and one that gives the direction of its shift. They stay unlike as they
/// shrink, or the points would still correspond.
fn any_slides<const D: usize>() -> impl Strategy<Value = Vec<[Pose<D>; 2]>> {
    vec([any_rotation::<D>(), any_rotation()], CASES).prop_filter("the slides are alike", |slides| {
        slides.iter().any(|slide| (slide[0].linear - slides[0][0].linear).norm() > 1.0)
    })
}

#[test]
fn sampling_changes_only_the_pdm_in_2d() {
    check(8, (any_blobs(CASES), any_slides()), sampling::<2>);
}

#[test]
fn sampling_changes_only_the_pdm_in_3d() {
    check(2, (any_blobs(CASES), any_slides()), sampling::<3>);
}

#[test]
fn where_an_outline_starts_and_which_way_it_runs_change_nothing() {
    let angles = (0..90).map(|k| f64::from(k) / 90.0 * std::f64::consts::TAU);
    let circle = Boundary::outline(angles.map(|angle| [angle.cos(), angle.sin()].into()).collect());
    let restart = |(shape, (start, is_reversed)): (&Boundary<2>, (usize, bool))| {
        let mut points = shape.points.clone();
        points.rotate_left(start);
        if is_reversed {
            points.reverse();
        }
        Boundary::outline(points)
    };
    check(8, (any_blobs(CASES), vec((0..90usize, any::<bool>()), CASES)), |(blobs, starts)| {
        let shapes: Vec<_> = blobs.iter().map(|blob| blob.on(&circle)).collect();
        let restarted: Vec<_> = shapes.iter().zip(starts).map(restart).collect();
        let options = options::<2>(Correspondence::Find);
        for kind in KINDS {
            assert_same(
                figures(&restarted, kind, &options, 1.0),
                figures(&shapes, kind, &options, 1.0),
                0.02,
                kind,
            );
        }
    });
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

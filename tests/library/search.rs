//! With profiles, the search finds a shape in an image, and moves with the image.

use proptest::prelude::*;
use rand::RngExt;
use shapefit::appearance::{ProfileKind, ProfileOptions};
use shapefit::geometry::{Pose, Vector, distances};
use shapefit::image::{Grid, Image, rasterise};
use shapefit::io::{AnyModel, load_model, save_model};
use shapefit::model::State;
use shapefit::search::{Scheme, SearchOptions};
use shapefit::segment::{Segmenter, Status};
use shapefit::training::Kind;

use crate::scans::Scans;
use crate::shapes::*;

fn shifted<const D: usize>(mut start: State<D>, by: f64) -> State<D> {
    start.pose.shift += Vector::repeat(by);
    start
}

fn finds_and_follows<const D: usize>(seed: u64) {
    let mut random = random(seed);
    let (scans, (truth, image)) =
        (Scans::<D>::new(&mut random, 8), Scans::<D>::new(&mut random, 1).0.remove(0));
    for kind in KINDS {
        let (model, segmenter) = scans.train(kind, ProfileOptions::default());
        let start = shifted(segmenter.start(&model, &image), 0.35);
        let found = segmenter.segment(&model, &image, start.clone(), SearchOptions::default()).unwrap();
        // Under a third of a voxel, from a start five or six voxels off.
        assert!(
            distances(&found.boundary, &truth).mean_distance < 0.03 && found.status == Status::Ok,
            "{kind}"
        );
        assert!(found.trace[0].level == 0 && found.trace.last().unwrap().level > 0);

        let (motion, mut moved) = (rigid(&mut random), image.clone());
        moved.grid.to_world = image.grid.to_world.then(&motion);
        let start = State { pose: start.pose.then(&motion), ..start };
        let again = segmenter.segment(&model, &moved, start, SearchOptions::default()).unwrap();
        assert!(largest_gap(&again.boundary, &found.boundary.transformed(&motion)) < 1e-3, "{kind}");
    }
}

proptest! {
    #![proptest_config(cases(2))]

    #[test]
    fn the_result_is_right_and_moves_with_the_image_and_the_start(seed: u64) {
        finds_and_follows::<2>(seed);
        finds_and_follows::<3>(seed);
    }
}

#[test]
fn two_images_are_enough_for_every_kind_of_profile_and_both_schemes() {
    let scans = Scans::<2>::new(&mut random(0), 2);
    let (truth, image) = &scans.0[0];
    for kind in [ProfileKind::Intensity, ProfileKind::Derivative, ProfileKind::Both] {
        let (model, segmenter) = scans.train(Kind::Pdm, ProfileOptions { kind, ..ProfileOptions::default() });
        for scheme in [Scheme::Robust, Scheme::Classic] {
            let start = shifted(segmenter.start(&model, image), 0.15);
            let found = segmenter
                .segment(&model, image, start, SearchOptions { scheme, ..SearchOptions::default() })
                .unwrap();
            assert!(distances(&found.boundary, truth).mean_distance < 0.04, "{kind:?} {scheme:?}");
        }
    }
}

#[test]
fn a_ddm_can_be_held_inside_its_hull() {
    let scans = Scans::<2>::new(&mut random(0), 6);
    let (model, segmenter) = scans.train(Kind::Ddm, ProfileOptions::default());
    let (rays, [least, most]) = (model.encoder.rays().unwrap(), model.limits().unwrap());
    // Longer than any training shape.
    let image = rasterise(&Blob([4.5, 0.0, 0.0, 0.0].into()).on(&coarse_ball()), &scans.0[0].1.grid)
        .map(|&v| f32::from(v));
    let excess = |inside_hull| {
        let options = SearchOptions { inside_hull, ..SearchOptions::default() };
        let last = segmenter
            .segment(&model, &image, segmenter.start(&model, &image), options)
            .unwrap()
            .trace
            .pop()
            .unwrap();
        let beyond = |(i, point): (usize, &Vector<2>)| {
            let displacement =
                (last.state.pose.inverse().apply(point) - rays.domain.points[i]).dot(&rays.directions[i]);
            (displacement - most[i]).max(least[i] - displacement)
        };
        last.shape.points.iter().enumerate().map(beyond).fold(0.0, f64::max)
    };
    assert!(excess(false) > 0.02 && excess(true) < 1e-9);
}

#[test]
fn an_image_without_the_object_is_never_ok() {
    let mut random = random(0);
    let scans = Scans::<2>::new(&mut random, 6);
    let (model, segmenter) = scans.train(Kind::Ddm, ProfileOptions::default());
    let image = &scans.0[0].1;
    let start = segmenter.start(&model, image);
    let status = |image, start| {
        segmenter.segment(&model, image, start, SearchOptions::default()).map(|found| found.status)
    };
    let (blank, noise) = (
        image.map(|_| 7.0),
        Image { grid: image.grid, values: image.values.iter().map(|_| random.random()).collect() },
    );
    assert!(status(&blank, start.clone()).unwrap_err().to_string().contains("blank"));
    assert_eq!(status(&noise, start.clone()).unwrap(), Status::Doubtful);
    let speck = Image::from_fn(image.grid, |p| f32::from((p - Vector::repeat(2.5)).norm() < 0.2));
    assert_eq!(status(&speck, start.clone()).unwrap(), Status::Doubtful);
    let away =
        State { pose: start.pose.then(&Pose { shift: Vector::repeat(50.0), ..Pose::identity() }), ..start };
    assert!(status(image, away).unwrap_err().to_string().contains("outside"));
}

#[test]
fn padding_changes_nothing() {
    let mut scans = Scans::<2>::new(&mut random(0), 6);
    scans.0.iter_mut().flat_map(|scan| &mut scan.1.values).for_each(|value| *value += 5000.0);
    let (model, segmenter) = scans.train(Kind::Ddm, ProfileOptions::default());
    let image = &scans.0[0].1;
    let mut grid = Grid { size: image.grid.size.map(|length| length + 16), ..image.grid };
    grid.to_world.shift = image.grid.to_world.apply(&Vector::repeat(-8.0));
    let mut padded = Image::from_fn(grid, |_| 0.0);
    for (y, row) in image.values.chunks(image.grid.size[0]).enumerate() {
        padded.values[(y + 8) * grid.size[0] + 8..][..row.len()].copy_from_slice(row);
    }
    let found = |within| {
        segmenter.segment(&model, within, segmenter.start(&model, image), SearchOptions::default()).unwrap()
    };
    assert!(largest_gap(&found(&padded).boundary, &found(image).boundary) < 1e-4);
}

#[test]
fn the_start_grows_with_images_that_are_zoomed_to_fit() {
    let mut scans = Scans::<2>::new(&mut random(0), 9);
    for ((shape, image), step) in scans.0.iter_mut().zip(0..) {
        let zoom = Pose::scaling(1.2f64.powi(step));
        (*shape, image.grid.to_world) = (shape.transformed(&zoom), image.grid.to_world.then(&zoom));
    }
    let (model, segmenter) = scans.train(Kind::Ddm, ProfileOptions::default());
    for (shape, image) in [&scans.0[0], &scans.0[8]] {
        assert_close(
            model.shape.mean().transformed(&segmenter.start(&model, image).pose).size(),
            shape.size(),
            0.5,
            "size",
        );
    }
}

#[test]
fn a_saved_segmenter_gives_the_same_result() {
    let scans = Scans::<2>::new(&mut random(0), 4);
    let (model, segmenter) = scans.train(Kind::Hybrid, ProfileOptions::default());
    let file = tempfile::NamedTempFile::new().unwrap();
    save_model(&model, Some(&segmenter), file.path()).unwrap();
    let Ok(AnyModel::Plane(loaded, Some(again))) = load_model(file.path()) else { panic!("no segmenter") };
    let image = &scans.0[1].1;
    let segment = |model, with: &Segmenter<2>| {
        with.segment(model, image, with.start(model, image), SearchOptions::default()).unwrap()
    };
    assert!(segment(&loaded, &again) == segment(&model, &segmenter));
}

#[test]
fn a_points_profile_matches_best_where_the_boundary_is() {
    let scans = Scans::<2>::new(&mut random(0), 8);
    let ((model, segmenter), (truth, image)) =
        (scans.train(Kind::Ddm, ProfileOptions::default()), &scans.0[0]);
    let shape = model.floor(&model.encode(truth).unwrap());
    let moved = shape.points.iter().zip(shape.normals()).map(|(point, normal)| point + 0.12 * normal);
    let swollen = shape.with_points(moved.collect());
    let compare = |vertex| segmenter.profiles().unwrap().compare(image, &shape, usize::MAX, &swollen, vertex);
    let found = compare(7).unwrap();
    assert!((found.best + 0.12).abs() < 0.06, "{found:?}");
    assert_eq!([found.seen.len(), found.trained.len(), found.spread.len(), found.costs.len()], [17, 9, 9, 9]);
    assert!(found.trained[0] > found.trained[8] + found.spread[8] && found.spread[8] > 0.0);
    assert!(compare(shape.points.len()).is_err());
}

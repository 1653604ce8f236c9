//! The learned appearance finds a shape anywhere, outlines it, and knows when it has not.

use std::sync::LazyLock;

use rand::RngExt;
use shapefit::appearance::LearnedOptions;
use shapefit::geometry::{Boundary, Pose, Vector, distances};
use shapefit::image::{Grid, Image, dice, rasterise};
use shapefit::io::{AnyModel, load_model, save_model};
use shapefit::model::State;
use shapefit::search::SearchOptions;
use shapefit::segment::{Segmentation, Segmenter, Status};
use shapefit::training::{Kind, Model};
use shapefit::{Error, Result};

use crate::scans::Scans;
use crate::shapes::*;

type Trained<const D: usize> = (Model<D>, Segmenter<D>);

/// Blobs are easy, so a fraction of the usual training will do.
fn brief(effort: f64, seed: u64) -> LearnedOptions {
    LearnedOptions { effort, seed, ..LearnedOptions::default() }
}

static PLANE: LazyLock<Trained<2>> =
    LazyLock::new(|| Scans::new(&mut random(0), 8).train(Kind::Ddm, brief(0.5, 0)));

fn segment<const D: usize>(
    (model, segmenter): &Trained<D>,
    image: &Image<f32, D>,
) -> Result<Segmentation<D>> {
    segmenter.segment(model, image, segmenter.start(model, image), SearchOptions::default())
}

/// A noisy image of `shape`, of this `size`, with its first voxel at `corner`.
fn scan<const D: usize>(shape: &Boundary<D>, corner: f64, size: usize) -> Image<f32, D> {
    let grid =
        Grid { size: [size; D], to_world: Pose { shift: Vector::repeat(corner), ..Pose::scaling(0.1) } };
    let mut random = random(1);
    Image {
        grid,
        values: rasterise(shape, &grid)
            .values
            .iter()
            .map(|&v| f32::from(v) + random.random_range(0.0..0.5))
            .collect(),
    }
}

fn unseen<const D: usize>() -> Boundary<D> {
    blobs(&mut random(1), 1).remove(0)
}

fn finds_and_follows<const D: usize>(trained: &Trained<D>) {
    // Far from the middle of a wide image, and from the origin.
    let truth = unseen::<D>().transformed(&Pose { shift: Vector::repeat(100.0), ..Pose::identity() });
    let image = scan(&truth, 97.0, if D == 2 { 200 } else { 90 });
    let found = segment(trained, &image).unwrap();
    let (error, dice) = (
        distances(&found.boundary, &truth).mean_distance,
        dice(&found.mask, &rasterise(&truth, &image.grid)),
    );
    assert!(
        error < 0.03 && found.status == Status::Ok && (found.quality - dice).abs() < 0.05,
        "{error}, {dice}, {}",
        found.quality
    );
    assert!(
        found.uncertainty.len() == found.boundary.points.len()
            && found.uncertainty.iter().all(|&sd| 0.0 < sd && sd < 0.2)
    );
    assert!(
        found.boundary.is_closed_manifold()
            && found.boundary.folded_cells(&found.trace.last().unwrap().shape) == 0
    );

    let ((model, segmenter), motion) = (trained, rigid(&mut random(2)));
    let start = segmenter.start(model, &image);
    let start = State { pose: start.pose.then(&motion), ..start };
    let again =
        segmenter.segment(model, &image.transformed(&motion), start, SearchOptions::default()).unwrap();
    assert!(largest_gap(&again.boundary, &found.boundary.transformed(&motion)) < 1e-2);
}

#[test]
fn every_kind_of_model_finds_its_shape_anywhere_in_a_picture() {
    finds_and_follows(&PLANE);
    for kind in [Kind::Pdm, Kind::Hybrid] {
        finds_and_follows(&Scans::<2>::new(&mut random(0), 8).train(kind, brief(0.3, 0)));
    }
}

#[test]
fn it_does_in_a_volume_too() {
    finds_and_follows(&Scans::<3>::new(&mut random(0), 6).train(Kind::Ddm, brief(0.3, 0)));
}

#[test]
fn the_last_step_follows_what_no_mode_has() {
    let mut truth = unseen::<2>();
    let (normals, middle) = (truth.normals(), truth.points[10]);
    truth
        .points
        .iter_mut()
        .zip(normals)
        .for_each(|(p, n)| *p += n * 0.25 * (-(*p - middle).norm_squared() / 0.15).exp());
    let found = segment(&PLANE, &scan(&truth, -3.0, 60)).unwrap();
    let [inside, released] =
        [&found.trace.last().unwrap().shape, &found.boundary].map(|shape| distances(shape, &truth).hausdorff);
    assert!(released < 0.6 * inside, "{released} against {inside}");
}

#[test]
fn intensity_scales_and_voxels_that_are_not_numbers_hardly_matter() {
    let image = scan(&unseen(), -3.0, 60);
    let plain = segment(&PLANE, &image).unwrap().boundary;
    for scale in [1e-3, 1e6] {
        assert!(
            largest_gap(&segment(&PLANE, &image.map(|v| scale * (v - 20.0))).unwrap().boundary, &plain)
                < 1e-3
        );
    }
    let mut hot = image.clone();
    hot.values[30 * 60 + 30] = 5000.0;
    let start = PLANE.1.start(&PLANE.0, &image);
    let found = PLANE.1.segment(&PLANE.0, &hot, start, SearchOptions::default()).unwrap();
    assert!(distances(&found.boundary, &plain).mean_distance < 0.03);
    let mut spoilt = image;
    spoilt.values.iter_mut().step_by(47).for_each(|value| *value = f32::NAN);
    spoilt.values[5] = f32::INFINITY;
    assert!(distances(&segment(&PLANE, &spoilt).unwrap().boundary, &plain).mean_distance < 0.01);
}

#[test]
fn an_image_without_the_whole_object_is_never_ok() {
    let (image, mut random) = (scan(&unseen(), -3.0, 60), random(3));
    let status = |image: &Image<f32, 2>| segment(&PLANE, image).map_or(Status::Failed, |found| found.status);
    assert!(
        matches!(segment(&PLANE, &image.map(|_| 7.0)), Err(Error::Invalid(cause)) if cause.to_string().contains("blank"))
    );
    let noise = Image { grid: image.grid, values: image.values.iter().map(|_| random.random()).collect() };
    let stripes = Image::from_fn(image.grid, |p| (3.0 * p.x).sin() as f32);
    let half = scan(&unseen(), 0.0, 60);
    let [in_metres, in_microns] = [1e-3, 1e3].map(|unit| image.clone().transformed(&Pose::scaling(unit)));
    let sliver = Image::from_fn(Grid { size: [60, 1], ..image.grid }, |p| p.x as f32);
    for (k, image) in
        [noise, stripes, half, in_metres, in_microns, sliver, image.map(|_| f32::NAN)].iter().enumerate()
    {
        assert_ne!(status(image), Status::Ok, "image {k}");
    }
}

#[test]
fn two_cases_are_enough_and_the_seed_alone_fixes_the_file() {
    let (scans, file) = (Scans::<2>::new(&mut random(0), 2), tempfile::NamedTempFile::new().unwrap());
    let saved = |threads: usize, seed: u64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let trained = pool.install(|| scans.train(Kind::Ddm, brief(0.3, seed)));
        save_model(&trained.0, Some(&trained.1), file.path()).unwrap();
        (std::fs::read(file.path()).unwrap(), trained)
    };
    let (other, one, (three, trained)) = (saved(1, 1).0, saved(1, 0).0, saved(3, 0));
    assert!(one == three && one != other);

    let Ok(AnyModel::Plane(model, Some(segmenter))) = load_model(file.path()) else { panic!("no segmenter") };
    let (truth, image) = &scans.0[1];
    let found = segment(&(model, segmenter), image).unwrap();
    assert!(
        found == segment(&trained, image).unwrap() && distances(&found.boundary, truth).mean_distance < 0.04
    );
}

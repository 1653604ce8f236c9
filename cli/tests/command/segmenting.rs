use shapefit::dataset::{Listing, ReadOptions};
use shapefit::geometry::{Boundary, Matrix, Pose, Vector, distances};
use shapefit::image::{Grid, Image, dice};
use shapefit::io::{image_bytes, image_extension};

use crate::scratch::*;

const CASES: usize = 6;
/// Far quicker to learn, for the tests that do not depend on the appearance.
const PROFILES: &str = "--appearance profile";

fn upright<const D: usize>(side: usize) -> Grid<D> {
    Grid { size: [side; D], to_world: Pose::identity() }
}

/// A lopsided egg at `centre`, which varies with `n`. Its two ends have the labels 3 and 300.
fn labels<const D: usize>(grid: Grid<D>, centre: Vector<D>, n: usize) -> Image<f32, D> {
    let radius = if D == 2 { 14.0 } else { 8.0 };
    Image::from_fn(grid, |place| {
        let mut p = (place - centre) / radius;
        p[0] /= 1.0 + 0.05 * (n % 4) as f64;
        p[1] = (p[1] - 0.35 * p[0]) * (1.3 + 0.05 * (n % 3) as f64 + 0.3 * p[0].tanh());
        match (p.norm() < 1.0, p[0] < 0.1) {
            (false, _) => 0.0,
            (true, true) => 3.0,
            (true, false) => 300.0,
        }
    })
}

/// A noisy scan of those labels, in whole numbers.
fn scan<const D: usize>(labels: &Image<f32, D>) -> Image<f32, D> {
    let grey = |(at, &label): (usize, &f32)| {
        let noise =
            ((at as u32).wrapping_mul(2_654_435_761).rotate_left(13).wrapping_mul(40_503) >> 28) as f32;
        noise + [30.0, 130.0, 190.0][usize::from(label > 0.0) + usize::from(label > 3.0)]
    };
    Image { grid: labels.grid, values: labels.values.iter().enumerate().map(grey).collect() }
}

/// Each row from its other end.
fn flipped<const D: usize>(mut image: Image<f32, D>) -> Image<f32, D> {
    image.values.chunks_exact_mut(image.grid.size[0]).for_each(<[f32]>::reverse);
    image
}

impl Scratch {
    /// With images and labels in `data/`, and the model `m` built from them with `options`.
    fn with_model<const D: usize>(grid: Grid<D>, options: &str) -> Self {
        let scratch = Self::new();
        for n in 0..CASES {
            let labels = labels(grid, grid.centre() + Vector::repeat(0.3 * n as f64 - 0.7), n);
            scratch.put_image(&format!("data/labels/c{n}"), &labels);
            scratch.put_image(&format!("data/images/c{n}"), &scan(&labels));
        }
        assert_eq!(scratch.json(&format!("build data -o m {options}"))["segments"], true);
        scratch
    }

    fn put_image<const D: usize>(&self, stem: &str, image: &Image<f32, D>) {
        self.put(&format!("{stem}.{}", image_extension::<D>()), image_bytes(image).unwrap());
    }

    fn image<const D: usize>(&self, stem: &str) -> Image<f32, D> {
        let path = self.path(&format!("{stem}.{}", image_extension::<D>()));
        let listing = Listing::of_images(&[path], &ReadOptions::default(), &shapefit::Silent).unwrap();
        shapefit::dataset::read_image(&listing.entries[0]).unwrap().0
    }

    /// Asserts that a mask is on the grid of `truth`, and that its voxels that pass `test` match.
    #[track_caller]
    fn assert_finds<const D: usize>(&self, stem: &str, truth: &Image<f32, D>, test: fn(f32) -> bool) {
        let found = self.image::<D>(stem);
        let (ours, theirs) = (found.grid.to_world, truth.grid.to_world);
        assert_eq!(found.grid.size, truth.grid.size);
        assert!((ours.linear - theirs.linear).norm() + (ours.shift - theirs.shift).norm() < 1e-4);
        let [found, truth] = [&found, truth].map(|image| image.map(|&value| u8::from(test(value))));
        let dice = dice(&found, &truth);
        assert!(dice > 0.9, "{stem} has a Dice of {dice}");
    }
}

fn object(label: f32) -> bool {
    label > 0.0
}

fn unseen<const D: usize>(grid: Grid<D>) -> Image<f32, D> {
    labels(grid, grid.centre() + Vector::repeat(1.5), 7)
}

#[test]
fn every_kind_of_model_segments_a_picture() {
    for kind in KINDS {
        let (scratch, truth) = (
            Scratch::with_model(upright::<2>(64), &format!("--model {kind} --appearance profile")),
            unseen(upright::<2>(64)),
        );
        scratch.put_image("new", &scan(&truth));
        scratch.run("segment m new.png -o out --inside-hull", 0);
        assert_eq!(scratch.list("out"), ["new.csv", "new.png", "new.preview.png", "results.csv"]);
        scratch.assert_finds("out/new", &truth, object);
        let row = &scratch.rows("out/results.csv")[0];
        assert_eq!([&row["id"], &row["status"], &row["unit"]], ["new", "ok", "pixels"]);
        let size = scratch.shape::<2>("out/new.csv", false).size();
        assert!((row["size"].parse::<f64>().unwrap() / size - 1.0).abs() < 1e-6);
        let preview = image::load_from_memory(&scratch.read("out/new.preview.png")).unwrap().into_rgb8();
        assert!(preview.width() >= 400 && preview.pixels().any(|pixel| pixel.0 == [255, 200, 0]));
    }
}

#[test]
fn a_volume_is_segmented_on_its_own_grid_at_any_intensity_scale() {
    let scratch = Scratch::with_model(upright::<3>(32), "--model ddm --points 150");
    // Permuted, flipped, tilted and anisotropic.
    let linear = Matrix::<3>::new(0.0, 0.96, -0.336, 0.0, 0.28, 1.152, -0.9, 0.0, 0.0);
    let grid =
        Grid { size: [34, 36, 28], to_world: Pose { linear, shift: Vector::from([40.0, -70.0, 5.0]) } };
    let truth = unseen(grid);
    let mut faint = scan(&truth).map(|grey| grey / 1e3);
    faint.values.iter_mut().step_by(499).for_each(|grey| *grey = f32::NAN);
    scratch.put_image("in/plain", &scan(&truth));
    scratch.put_image("in/faint", &faint);
    assert_eq!(scratch.json("segment m in -o out")["cases"][1]["unit"], "mm3");
    scratch.assert_finds("out/plain", &truth, object);
    scratch.assert_finds("out/faint", &truth, object);

    scratch.put_image("flat", &scan(&unseen(upright::<2>(64))));
    scratch.refuses("segment m flat.png -o out", "flat.png: it is 2D, where a 3D image is needed");
}

#[test]
fn every_output_undoes_mirror_and_keeps_the_spacing() {
    let (scratch, truth) = (Scratch::with_model(upright::<2>(64), ""), unseen(upright::<2>(64)));
    scratch.put_image("right", &scan(&truth));
    scratch.put_image("left", &flipped(scan(&truth)));
    let fine = Grid { size: [128; 2], to_world: Pose::<2>::scaling(0.5) };
    scratch.put_image("fine", &scan(&labels(fine, Vector::repeat(33.0), 7)));
    scratch.put("list.csv", "id,image,mirror,spacing\nr,right.png,,\nl,left.png,yes,\nf,fine.png,,0.5\n");
    scratch.run("segment m list.csv -o out", 0);
    scratch.run("segment m left.png -o out --mirror", 0);
    scratch.assert_finds("out/l", &flipped(truth), object);
    assert_eq!(scratch.read("out/l.png"), scratch.read("out/left.png"));

    let [right, left, fine]: [Boundary<2>; 3] =
        ["r", "l", "f"].map(|id| scratch.shape(&format!("out/{id}.csv"), false));
    let back = Pose { shift: Vector::from([63.0, 0.0]), ..Pose::mirror() };
    assert!(distances(&right, &left.transformed(&back)).hausdorff < 0.2);
    assert!(distances(&right, &fine).mean_distance < 0.7);
}

#[test]
fn a_start_finds_an_object_far_from_its_usual_place() {
    let (scratch, wide) = (Scratch::with_model(upright::<2>(64), PROFILES), upright::<2>(200));
    let truth = labels(wide, Vector::from([40.0, 160.0]), 7);
    let rough = labels(wide, Vector::from([43.0, 158.0]), 0);
    scratch.put_image("far", &scan(&truth));
    scratch.put_image("rough", &rough);
    scratch.run("segment m far.png -o out --start rough.png", 0);
    scratch.assert_finds("out/far", &truth, object);

    scratch.put_image("far", &flipped(scan(&truth)));
    scratch.put_image("rough", &flipped(rough));
    scratch.run("segment m far.png -o out --start rough.png --mirror", 0);
    scratch.assert_finds("out/far", &flipped(truth), object);
    scratch.refuses("segment m far.png -o out --start gone.png", "gone.png: there is no such file");
}

#[test]
fn bad_images_fail_alone_and_inputs_are_never_replaced() {
    let (scratch, truth) = (Scratch::with_model(upright::<2>(64), PROFILES), unseen(upright::<2>(64)));
    scratch.put_image("in/blank", &truth.map(|_| 7.0));
    scratch.put_image("in/good", &scan(&truth));
    scratch.put("in/cut.png", &scratch.read("in/good.png")[..200]);
    let message = scratch.run("segment m in -o out", 1).err;
    assert!(message.contains("blank.png") && message.contains("cut.png"), "{message}");
    let rows = scratch.rows("out/results.csv");
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["failed", "failed", "ok"]);
    assert!(rows[1]["note"].contains("not a whole PNG") && rows[1]["size"].is_empty());
    assert_eq!(scratch.list("out"), ["good.csv", "good.png", "good.preview.png", "results.csv"]);
    scratch.assert_finds("out/good", &truth, object);

    scratch.refuses("segment m in -o in", "is an input");
    assert_eq!(scratch.list("in"), ["blank.png", "cut.png", "good.png"]);
    scratch.put("list.csv", "image,shape\ndata/images/c0.png,data/labels/c0.png\n");
    scratch.refuses("segment m list.csv -o data/labels", "is an input");
    scratch.put("list.csv", "id,image\nResults,in/good.png\n");
    scratch.refuses("segment m list.csv -o out", "two outputs would be called results.csv");
}

#[test]
fn parts_keep_their_labels() {
    let (scratch, truth) = (Scratch::with_model(upright::<2>(64), "--parts"), unseen(upright::<2>(64)));
    scratch.put_image("new", &scan(&truth));
    scratch.run("segment m new.png -o out", 0);
    scratch.assert_finds("out/new", &truth, |label| label == 3.0);
    scratch.assert_finds("out/new", &truth, |label| label == 300.0);
    let row = &scratch.rows("out/results.csv")[0];
    let [whole, first, second] = ["size", "size_3", "size_300"].map(|name| row[name].parse::<f64>().unwrap());
    assert!(first > second && (first + second - whole).abs() < 1e-6);
    scratch.assert_finds("out/new", &truth, object);
    let uncertainties =
        scratch.rows("out/new.csv").into_iter().map(|row| row["uncertainty"].parse::<f64>().unwrap());
    assert!(
        uncertainties.clone().count() > 20
            && uncertainties.into_iter().all(|pixels| (0.01..2.0).contains(&pixels))
    );
}

#[test]
fn a_model_segments_only_if_it_learned_from_every_image() {
    let scratch = Scratch::with_model(upright::<2>(64), PROFILES);
    assert_eq!(scratch.json("info m")["segments"], true);
    scratch.put("data/images/c1.png", "spoilt");
    scratch.refuses("build data -o m", "c1.png");
    assert_eq!(scratch.json("build data -o m --appearance none")["segments"], false);
    scratch.refuses("segment m data/images -o out", "cannot segment");

    std::fs::remove_file(scratch.path("data/images/c1.png")).unwrap();
    assert!(scratch.run("build data -o m", 0).err.contains("There is no image for 1 case (c1)"));
    scratch.refuses("build data -o m --appearance profile", "an image for every case");
    scratch.put("list.csv", "shape,image\ndata/labels/c0.png,a.png\ndata/labels/c1.png,b.png\n");
    scratch.refuses("build list.csv -o m", "a.png: there is no such file\n  b.png: there is no such file");
}

#[test]
fn data_with_images_is_also_compared_by_segmentation() {
    let scratch = Scratch::with_model(upright::<2>(64), PROFILES);
    scratch.run("compare data -o shapes --models ddm --folds 2 --appearance none", 0);
    assert!(!scratch.path("shapes/segmentation.csv").exists());
    scratch.run("compare data -o both --models ddm --folds 2", 0);
    let rows = scratch.rows("both/segmentation.csv");
    let dice: Vec<f64> =
        rows.iter().filter(|row| row["model"] == "ddm").map(|row| row["dice"].parse().unwrap()).collect();
    assert!(dice.len() == CASES && dice.iter().all(|&dice| dice > 0.9), "{dice:?}");
}

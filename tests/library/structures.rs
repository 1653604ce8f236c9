//! Many structures at once: each is told from its lookalikes, follows the image, and is judged by itself.

use std::path::PathBuf;
use std::sync::LazyLock;

use image::{GrayImage, Luma, Rgb, RgbImage};
use rand::RngExt;
use shapefit::dataset::ReadOptions;
use shapefit::segment::{Reason, Status};
use shapefit::{BuildOptions, InspectOptions, Model, SegmentOptions, SegmentationSummary, measure_all};

use crate::shapes::{Random, random};

/// Pictures in `images/` and their masks in `labels/`.
struct Pictures(tempfile::TempDir);

/// The colour and the label at a pixel.
type Drawing = Box<dyn Fn(f64, f64) -> ([f64; 3], u8)>;

impl Pictures {
    fn new(
        count: usize,
        [width, height]: [u32; 2],
        seed: u64,
        draw: impl Fn(usize, &mut Random) -> Drawing,
    ) -> Self {
        let (folder, random) = (Self(tempfile::tempdir().unwrap()), &mut random(seed));
        ["images", "labels"].iter().for_each(|name| std::fs::create_dir(folder.path(name)).unwrap());
        for case in 0..count {
            let drawing = draw(case, random);
            let picture = RgbImage::from_fn(width, height, |x, y| {
                let noise = random.random_range(-25.0..25.0);
                Rgb(drawing(x.into(), y.into()).0.map(|value| (value + noise) as u8))
            });
            picture.save(folder.path(&format!("images/c{case:02}.png"))).unwrap();
            let mask = GrayImage::from_fn(width, height, |x, y| Luma([drawing(x.into(), y.into()).1]));
            mask.save(folder.path(&format!("labels/c{case:02}.png"))).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn build(&self, read: ReadOptions) -> shapefit::Result<Model> {
        Model::build(self.path(""), &BuildOptions { read, ..BuildOptions::default() })
    }

    /// Each picture's summary, and the Dice of each of its labels.
    fn segment(&self, model: &Model) -> Vec<(SegmentationSummary, Vec<f64>)> {
        let found = model.segment_into(self.path("images"), self.path("out"), &Default::default()).unwrap();
        let options = InspectOptions {
            read: ReadOptions { parts: !model.parts().is_empty(), ..parts() },
            ..Default::default()
        };
        let scores = measure_all(self.path("out"), self.path("labels"), &options).unwrap();
        let dices =
            |id: &str| scores.rows.iter().filter(|row| row.id == id).filter_map(|row| row.dice).collect();
        found.done().map(|(id, summary)| (summary.clone(), dices(id))).collect()
    }
}

fn parts() -> ReadOptions {
    ReadOptions { parts: true, ..ReadOptions::default() }
}

/// An ellipse of about this place and these half axes.
fn ellipse([x, y]: [f64; 2], axes: [f64; 2], random: &mut Random) -> impl Fn(f64, f64) -> bool + use<> {
    let ([x, y], [a, b]) = (
        [x, y].map(|at| at + random.random_range(-1.5..1.5)),
        axes.map(|own| own * random.random_range(0.88..1.12)),
    );
    move |u, v| ((u - x) / a).hypot((v - y) / b) < 1.0
}

/// Fourteen teeth, of which the middle eight have labels.
fn teeth(_: usize, random: &mut Random) -> Drawing {
    let (middle, pitch) = (180.0 + random.random_range(-8.0..8.0), random.random_range(21.0..24.0));
    let row = Vec::from_iter(
        (0..14).map(|k| ellipse([middle + pitch * (f64::from(k) - 6.5), 50.0], [8.0, 26.0], random)),
    );
    Box::new(move |x, y| match row.iter().position(|tooth| tooth(x, y)) {
        Some(k) => ([150.0; 3], if (3..11).contains(&k) { k as u8 - 2 } else { 0 }),
        None => ([70.0; 3], 0),
    })
}

#[test]
fn eight_lookalikes_in_a_longer_row_get_their_own_labels() {
    let model = Pictures::new(10, [360, 100], 0, teeth).build(parts()).unwrap();
    let found = Pictures::new(40, [360, 100], 1, teeth).segment(&model);
    let right =
        found.iter().filter(|(_, dices)| dices.len() == 8 && dices.iter().all(|&dice| dice > 0.85)).count();
    let doubted = found.iter().filter(|(summary, _)| summary.status != Status::Ok).count();
    assert!(right >= 38 && doubted <= 2, "{right} right, {doubted} doubted");

    let moved_by_a_tooth = |case, random: &mut Random| -> Drawing {
        let row = teeth(case, random);
        Box::new(move |x, y| row(x - 22.0, y))
    };
    for (summary, dices) in Pictures::new(10, [360, 100], 2, moved_by_a_tooth).segment(&model) {
        assert!(summary.status == Status::Doubtful || dices.iter().all(|&dice| dice > 0.85), "{dices:?}");
    }
}

/// Three organs around `centre`, of which the third may be gone. Only its colour tells the second from the ground.
fn organs([x, y]: [f64; 2], has_third: bool, random: &mut Random) -> Drawing {
    let first = ellipse([x - 18.0, y - 4.0], [13.0, 22.0], random);
    let (second, third) = (
        ellipse([x + 14.0, y - 14.0], [16.0, 10.0], random),
        ellipse([x + 12.0, y + 16.0], [9.0, 8.0], random),
    );
    Box::new(move |x, y| match (first(x, y), second(x, y), third(x, y) && has_third) {
        (true, ..) => ([180.0; 3], 1),
        (_, true, _) => ([159.0, 70.0, 100.0], 2),
        (.., true) => ([40.0; 3], 5),
        _ => ([100.0; 3], 0),
    })
}

fn some_lack_the_third(case: usize, random: &mut Random) -> Drawing {
    organs([55.0, 50.0].map(|at| at + random.random_range(-6.0..6.0)), case % 4 != 1, random)
}

static ORGANS: LazyLock<Model> = LazyLock::new(|| {
    let pictures = Pictures::new(10, [110, 100], 0, some_lack_the_third);
    let refusal = pictures.build(parts()).unwrap_err().to_string();
    assert!(refusal.contains("c01 has no label 5") && refusal.contains("allow_absent"), "{refusal}");
    let model = pictures.build(ReadOptions { allow_absent: true, ..parts() }).unwrap();
    assert!(
        model
            .review()
            .unwrap()
            .cases
            .iter()
            .all(|case| (case.part_sizes[2] == 0.0) == ["c01", "c05", "c09"].contains(&&*case.id))
    );
    model.save(pictures.path("organs.shapefit")).unwrap();
    Model::load(pictures.path("organs.shapefit")).unwrap()
});

#[test]
fn a_part_that_only_colour_shows_is_found_and_an_absent_one_is_not_invented() {
    let pictures = Pictures::new(8, [110, 100], 1, some_lack_the_third);
    for (case, (summary, dices)) in pictures.segment(&ORGANS).into_iter().enumerate() {
        let (third, is_absent) = (summary.parts[2], case % 4 == 1);
        assert!(
            dices.len() == 3 - usize::from(is_absent) && dices.iter().all(|&dice| dice > 0.93),
            "{case}: {dices:?}"
        );
        let is_near = summary.parts.iter().zip(&dices).all(|(part, dice)| (part.quality - dice).abs() < 0.06);
        assert!(is_near, "{case}: {summary:?} {dices:?}");
        assert_eq!(
            (summary.status, third.status == Status::Absent, third.size == Some(0.0)),
            (Status::Ok, is_absent, is_absent)
        );
    }
    let start = SegmentOptions { start: Some(pictures.path("labels/c01.png").into()), ..Default::default() };
    let summary = ORGANS.segment(pictures.path("images/c01.png"), &start).unwrap().summary;
    assert_eq!((summary.status, summary.parts[2].status), (Status::Ok, Status::Absent));
    let table = std::fs::read_to_string(pictures.path("out/results.csv")).unwrap();
    assert!(
        table.contains("quality_5") && table.contains("status_5") && table.contains("ok,ok,absent"),
        "{table}"
    );
}

#[test]
fn a_moved_object_is_found_and_a_second_one_is_named() {
    let moved =
        Pictures::new(1, [300, 200], 1, |_, random| organs([240.0, 50.0], true, random)).segment(&ORGANS);
    assert!(moved[0].0.status == Status::Ok && moved[0].1.iter().all(|&dice| dice > 0.93), "{moved:?}");

    let twins = |_, random: &mut Random| -> Drawing {
        let one = organs([55.0, 50.0], true, random);
        Box::new(move |x, y| one(x % 110.0, y))
    };
    let (summary, _) = &Pictures::new(1, [220, 100], 1, twins).segment(&ORGANS)[0];
    assert!(matches!(summary.doubts[0].reason, Reason::SecondObject(_)), "{summary:?}");
}

#[test]
fn a_part_that_lies_mostly_outside_the_image_has_no_size() {
    let pictures = Pictures::new(1, [110, 62], 1, |_, random| organs([55.0, 50.0], true, random));
    let summary = ORGANS.segment(pictures.path("images/c00.png"), &Default::default()).unwrap().summary;
    assert!(
        summary.size.is_none() && summary.parts[2].size.is_none() && summary.parts[1].size.is_some(),
        "{summary:?}"
    );
    assert!(
        summary.parts[2].status == Status::Doubtful
            && summary.note().to_string().contains("outside the image")
    );
}

#[test]
fn the_mask_follows_a_vein_that_the_mean_shape_lacks() {
    let organ = |_, random: &mut Random| -> Drawing {
        let body = ellipse([60.0, 60.0], [26.0, 19.0], random);
        let (sine, cosine) = random.random_range(0.0..std::f64::consts::TAU).sin_cos();
        Box::new(move |x, y| {
            let (along, across) =
                ((x - 60.0) * cosine + (y - 60.0) * sine, (x - 60.0) * sine - (y - 60.0) * cosine);
            let is_inside = body(x, y) || ((0.0..48.0).contains(&along) && across.abs() < 3.0);
            ([if is_inside { 160.0 } else { 80.0 }; 3], u8::from(is_inside))
        })
    };
    let model = Pictures::new(10, [120, 120], 0, organ).build(ReadOptions::default()).unwrap();
    let found = Pictures::new(10, [120, 120], 1, organ).segment(&model);
    // The body alone would give 0.955.
    assert!(found.len() == 10 && found.iter().all(|(_, dices)| dices[0] > 0.985), "{found:?}");
}

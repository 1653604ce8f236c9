//! Puts a segmenter through what a user might: unseen images, harder versions of them, and images without the object.

mod hardships;

use cpu_time::ThreadTime;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use shapefit::appearance::AppearanceOptions;
use shapefit::dataset::{Dataset, read_image};
use shapefit::geometry::{Boundary, Bvh, Hint};
use shapefit::image::{Image, dice, rasterise};
use shapefit::model::State;
use shapefit::search::SearchOptions;
use shapefit::segment::{PartOutcome, Segmentation, Segmenter, Status};
use shapefit::training::{Cases, Model, Options, Plan, build_auto};
use shapefit::{Result, Silent};

/// What is done to a test image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hardship {
    /// Nothing.
    None,
    /// Nothing, but the search starts from the mean training pose, and not where the object is found.
    UsualStart,
    /// It is set off centre in shuffled blocks of its own tissue.
    Clutter,
    /// Its margins are cropped unevenly.
    Crop,
    /// It is cut through the object.
    Cut,
    /// The search starts astray.
    BadStart,
    /// It is replaced by its own values in a random order, white or blurred.
    Noise,
    /// It is replaced by one value.
    Blank,
    /// Half of the object is replaced by fluid, and the other half is the truth.
    Resection,
    /// All of the object is painted out.
    PaintedOut,
}

/// How one search went. A search that failed has Dice and quality zero.
#[derive(Clone, Debug)]
pub struct Score {
    /// The case's name.
    pub id: String,
    /// Against the label file's voxels within the image: of the whole, and then of each part.
    pub dice: Vec<f64>,
    /// The Dice of the whole before the step outside the model's span.
    pub dice_in_span: f64,
    /// The predicted Dice.
    pub quality: f64,
    /// That of each part, and its verdict.
    pub parts: Vec<PartOutcome>,
    /// The segmenter's own verdict.
    pub status: Status,
    /// The share of the vertices that lie within 1.96 times their uncertainty of the truth.
    pub coverage: f64,
    /// The calling thread's CPU time, from the image in memory to its mask.
    pub seconds: f64,
}

/// A default model, and what it has learned from images.
pub struct TrainedSegmenter<const D: usize> {
    model: Model<D>,
    segmenter: Segmenter<D>,
    /// The calling thread's CPU time for building and training.
    pub seconds: f64,
}

impl<const D: usize> TrainedSegmenter<D> {
    /// Builds the model that `shapefit build` would.
    pub fn train(cases: &dyn Cases<D>, appearance: impl Into<AppearanceOptions>) -> Result<Self> {
        let clock = ThreadTime::now();
        let built = build_auto(cases, &Plan::new(cases, &Options::default(), &Silent)?, &Silent)?;
        let segmenter = Segmenter::train(&built, cases, appearance, &Silent)?;
        Ok(Self { model: built.model, segmenter, seconds: clock.elapsed().as_secs_f64() })
    }

    fn segment(&self, image: &Image<f32, D>, start: Option<State<D>>) -> Result<Segmentation<D>> {
        self.segmenter.segment_channels(
            &self.model,
            std::slice::from_ref(image),
            start,
            SearchOptions::default(),
        )
    }

    /// The verdict on an image of something else.
    pub fn status(&self, image: &Image<f32, D>) -> Status {
        self.segment(image, None).map_or(Status::Failed, |found| found.status)
    }

    /// Segments one case of a set of masks, under a hardship.
    pub fn score(&self, set: &Dataset<D>, case: usize, hardship: Hardship) -> Result<Score> {
        let (image, shape) = (set.image(case)?.into_owned(), set.shape(case)?);
        let rng = &mut ChaCha8Rng::seed_from_u64(case as u64);
        let mut start = matches!(hardship, Hardship::UsualStart | Hardship::BadStart)
            .then(|| self.segmenter.usual_start(&self.model, &image));
        if let (Some(start), Hardship::BadStart) = (&mut start, hardship) {
            start.pose.shift += hardships::astray(&shape, rng);
        }
        let mut image = match hardship {
            Hardship::Clutter => hardships::cluttered(&image, &shape, rng),
            Hardship::Crop => hardships::cropped(&image, &shape, rng),
            Hardship::Cut => hardships::cut(&image, &shape, rng),
            Hardship::Noise => hardships::noise(&image, [0, 4, 30][case % 3], rng),
            Hardship::Blank => image.map(|_| 100.0),
            _ => image,
        };
        let mut labels = labels(set, case, &image)?;
        match hardship {
            Hardship::Resection => hardships::resect(&mut image, &mut labels, rng),
            Hardship::PaintedOut => hardships::paint_out(&mut image, &mut labels, rng),
            _ => (),
        }
        let clock = ThreadTime::now();
        let (found, seconds) = (self.segment(&image, start), clock.elapsed().as_secs_f64());

        let (id, parts) = (set.id(case).to_owned(), shape.part_labels());
        let Ok(Segmentation { boundary, uncertainty, mask, quality, status, trace, parts: outcomes, .. }) =
            found
        else {
            let dice = vec![0.0; 1 + parts.len()];
            return Ok(Score {
                id,
                dice,
                dice_in_span: 0.0,
                quality: 0.0,
                parts: Vec::new(),
                status: Status::Failed,
                coverage: 0.0,
                seconds,
            });
        };
        let whole = labels.map(|&label| u8::from(label != 0.0));
        let of_part = |(&label, number): (&i64, u8)| {
            dice(
                &labels.map(|&value| u8::from(value == label as f32)),
                &mask.map(|&value| u8::from(value == number)),
            )
        };
        let in_span = rasterise(trace.last().map_or(&boundary, |step| &step.shape), &mask.grid);
        Ok(Score {
            id,
            // Two empty masks give NaN, which `max` makes zero.
            dice: [dice(&whole, &mask)]
                .into_iter()
                .chain(parts.iter().zip(1..).map(of_part))
                .map(|dice| dice.max(0.0))
                .collect(),
            dice_in_span: dice(&whole, &in_span).max(0.0),
            coverage: coverage(&boundary, &uncertainty, &shape),
            quality,
            parts: outcomes,
            status,
            seconds,
        })
    }
}

/// A case's labels as they are in its file, uncleaned, on a grid that shares its voxels.
fn labels<const D: usize>(set: &Dataset<D>, case: usize, on: &Image<f32, D>) -> Result<Image<f32, D>> {
    let mut entry = set.entry(case).clone();
    entry.image = Some(entry.shape.clone());
    let labels = read_image::<D>(&entry).map(|(image, _)| image)?;
    let (to_index, strides) = (labels.grid.to_world.inverse(), labels.grid.strides());
    Ok(Image::from_fn(on.grid, |place| {
        let index = to_index.apply(place).map(f64::round);
        let within = (0..D).all(|k| (0.0..labels.grid.size[k] as f64).contains(&index[k]));
        if within {
            labels.values[(0..D).map(|k| index[k] as usize * strides[k]).sum::<usize>()]
        } else {
            0.0
        }
    }))
}

fn coverage<const D: usize>(found: &Boundary<D>, uncertainty: &[f64], truth: &Boundary<D>) -> f64 {
    let truth = Bvh::new(truth.clone());
    let covered = found.points.iter().zip(uncertainty).filter(|&(point, deviation)| {
        (truth.nearest(point, Hint::default()).point - point).norm() <= 1.96 * deviation
    });
    covered.count() as f64 / found.points.len() as f64
}

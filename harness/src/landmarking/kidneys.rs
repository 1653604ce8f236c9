use shapefit::appearance::{AppearanceOptions, ProfileOptions};
use shapefit::image::{dice, rasterise};
use shapefit::landmarking::{ImageKind, Orientation, Settings};
use shapefit::model::State;
use shapefit::search::SearchOptions;
use shapefit::segment::Segmenter;
use shapefit::training::{Model, Options, Plan, Subset, build_auto};
use shapefit::{Error, Progress, Result, Silent};

use super::session::mean_outline;
use super::{Session, Subject, User, landmark};
use crate::synth::{KidneyVolumes, Scans};

/// Kidneys in any rotation, bent, under the dissertation's noise.
pub const VOLUMES: KidneyVolumes =
    KidneyVolumes { noise: 100.0, rotation: 180.0, bending: 8.0, missing_edges: 0.0 };

/// Kidney volumes that a simulated user has oriented and landmarked, with the default settings.
#[derive(Clone, Debug)]
pub struct KidneyLandmarking {
    /// The volumes, each with the user's surface as its shape, and the true mask.
    pub scans: Scans<3>,
    /// The outlines, and how good the proposals were.
    pub session: Session,
    orientations: Vec<Orientation>,
}

/// A left-out volume's Dice against its true mask. A search that fails has 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dice {
    /// Where the search began.
    pub start: f64,
    /// Where it ended.
    pub end: f64,
}

impl KidneyLandmarking {
    /// Landmarks the first `count` of the 19 `volumes`.
    ///
    /// # Errors
    /// If an option of the volumes is outside its range.
    pub fn run(volumes: &KidneyVolumes, count: usize, seed: u64, progress: &dyn Progress) -> Result<Self> {
        let (mut scans, settings) = (volumes.generate(seed)?, Settings::default_for(ImageKind::Slice));
        scans.0.truncate(count);
        let (mut user, mut orientations, mut subjects) = (User::new(1.0, seed), Vec::new(), Vec::new());
        for (scan, kidney) in scans.0.iter().zip(volumes.kidneys(seed)) {
            let (frame, slices) = (user.marks(&kidney.marks()).orientation()?, settings.slices());
            let truths = (0..slices).map(|slice| kidney.outline_on(&frame.slice(slice, slices))).collect();
            subjects.push(Subject { images: frame.reslice(&scan.image, slices), truths });
            orientations.push(frame);
        }
        let session = landmark(&subjects, &settings, ImageKind::Slice, &mut user, progress)?;
        for ((scan, frame), outlines) in scans.0.iter_mut().zip(&orientations).zip(&session.outlines) {
            scan.shape = frame.surface(outlines)?;
        }
        Ok(Self { scans, session, orientations })
    }

    /// Segments one volume with the profiles of all the others. Profiles need a start, which is the others'
    /// mean outlines on the slices that the user's marks give.
    ///
    /// # Errors
    /// If the others give no model.
    pub fn segment_from_marks(&self, unseen: usize) -> Result<Dice> {
        let others: Vec<_> = (0..self.scans.0.len()).filter(|&case| case != unseen).collect();
        let (model, segmenter) = self.train(&others, ProfileOptions::default().into(), &Silent)?;
        let outlines = &self.session.outlines;
        let means = (0..outlines[0].len())
            .map(|slice| mean_outline(others.iter().map(|&case| &outlines[case][slice])));
        let start =
            segmenter.start_at(&model, &self.orientations[unseen].surface(&Vec::from_iter(means))?)?;
        Ok(self.segment(&model, &segmenter, unseen, start))
    }

    /// Segments the last `unseen` volumes with no hint, by the default model of those before them.
    ///
    /// # Errors
    /// If those give no model.
    pub fn segment_unaided(&self, unseen: usize, progress: &dyn Progress) -> Result<Vec<Dice>> {
        let (count, first) = (self.scans.0.len(), self.scans.0.len().saturating_sub(unseen));
        let (model, segmenter) =
            self.train(&Vec::from_iter(0..first), AppearanceOptions::default(), progress)?;
        let one = |case: usize| {
            self.segment(&model, &segmenter, case, segmenter.start(&model, &self.scans.0[case].image))
        };
        Ok((first..count).map(one).collect())
    }

    /// As `shapefit build` does.
    fn train(
        &self,
        indices: &[usize],
        appearance: AppearanceOptions,
        progress: &dyn Progress,
    ) -> Result<(Model<3>, Segmenter<3>)> {
        let cases = Subset { all: &self.scans, indices };
        let plan = Plan::new(&cases, &Options::default(), &Silent)?;
        plan.given.ok_or_else(|| Error::invalid("the user's points were not taken to correspond"))?;
        let built = build_auto(&cases, &plan, &Silent)?;
        let segmenter = Segmenter::train(&built, &cases, appearance, progress)?;
        Ok((built.model, segmenter))
    }

    fn segment(&self, model: &Model<3>, segmenter: &Segmenter<3>, case: usize, start: State<3>) -> Dice {
        let scan = &self.scans.0[case];
        let first =
            rasterise(&model.shape.instance(&start.weights).transformed(&start.pose), &scan.image.grid);
        let found = segmenter.segment(model, &scan.image, start, SearchOptions::default());
        Dice {
            start: dice(&first, &scan.mask),
            end: found.map_or(0.0, |found| dice(&found.mask, &scan.mask)),
        }
    }
}

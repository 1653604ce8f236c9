use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use shapefit::appearance::ProfileOptions;
use shapefit::geometry::Pose;
use shapefit::image::dice;
use shapefit::search::SearchOptions;
use shapefit::{Progress, Result};

use super::{NOISE, train};
use crate::searching::centre_of_mass;
use crate::synth::{KidneyVolumes, random_direction, random_turn};

/// A search has captured the kidney if it reaches this Dice.
pub const CAPTURED_DICE: f64 = 0.9;

const FOLDS: usize = 3;

/// The searches from starts at one offset.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    /// Each start is exactly this many voxels, and this many degrees, from the truth.
    pub offset: usize,
    /// Each search's volume.
    pub volumes: Vec<usize>,
    /// Each search's Dice against the true mask: zero if it failed.
    pub dice: Vec<f64>,
}

impl Capture {
    /// The share of the searches that reach [`CAPTURED_DICE`].
    pub fn share(&self) -> f64 {
        self.dice.iter().filter(|&&dice| dice >= CAPTURED_DICE).count() as f64 / self.dice.len() as f64
    }
}

/// Searches noisy volumes that the model has not seen, with the default settings. `offsets` gives each
/// offset with its number of starts, which are the mean shape, moved and turned in random directions.
pub fn capture_range(offsets: &[(usize, usize)], progress: &dyn Progress) -> Result<Vec<Capture>> {
    let scans = KidneyVolumes { noise: NOISE, ..KidneyVolumes::default() }.generate(0)?;
    let folds = (0..FOLDS).map(|fold| train(&scans, |case| case % FOLDS == fold, ProfileOptions::default()));
    let folds = folds.collect::<Result<Vec<_>>>()?;
    progress.stage("Searching from far starts", offsets.iter().map(|(_, starts)| starts).sum());
    let search = |offset: usize, number: usize, volume: usize| {
        let ((model, segmenter), scan) = (&folds[volume % FOLDS], &scans.0[volume]);
        let mut random = ChaCha8Rng::seed_from_u64(offset as u64);
        random.set_stream(number as u64);
        // Every kidney is upright, so the mean pose has the true rotation.
        let mut start = segmenter.start(model, &scan.image);
        start.pose = Pose::through(
            random_turn(offset as f64, &mut random) * start.pose.linear,
            &centre_of_mass(model.shape.mean()),
            &(centre_of_mass(&scan.shape) + random_direction(&mut random) * offset as f64),
        );
        let found = segmenter.segment(model, &scan.image, start, SearchOptions::default());
        progress.step().map(|()| found.map_or(0.0, |found| dice(&found.mask, &scan.mask)))
    };
    let capture = |&(offset, starts): &(usize, usize)| {
        let volumes: Vec<_> = (0..scans.0.len()).cycle().take(starts).collect();
        let dice = volumes.par_iter().enumerate().map(|(number, &volume)| search(offset, number, volume));
        Ok(Capture { offset, dice: dice.collect::<Result<_>>()?, volumes })
    };
    offsets.iter().map(capture).collect()
}

use std::path::Path;

use shapefit::io::OutputDir;
use shapefit::training::{Cases, Options};
use shapefit::{Progress, Result};

use crate::compare::{Settings, compare};
use crate::design::Split;
use crate::files::Files;
use crate::folds::FoldCount;
use crate::summary::{Filed, Summaries};
use crate::synth::{Contours, kidneys};

// Enough for a verdict, and few enough for a laptop to finish in seconds.
const CONTOURS: usize = 100;
const TRAINING_KIDNEYS: usize = 17;
const TEST_KIDNEYS: usize = 9;
const KIDNEY_POINTS: usize = 500;

/// Compares the models on synthetic contours and kidneys, into `dir/contours` and `dir/kidneys`.
pub fn demo(dir: &Path, seed: u64, progress: &dyn Progress) -> Result<Summaries> {
    let output = OutputDir::new(dir, "demo")?;
    let mut demo = Demo { files: Files::default(), summaries: Summaries::default(), progress };

    let settings = Settings { title: "synthetic contours".into(), seed, ..Settings::default() };
    let contours = Contours { count: CONTOURS, ..Contours::default() }.generate(seed);
    demo.run("contours", &contours, Split::Folds(FoldCount::Auto), &settings)?;

    let options = Options { points: Some(KIDNEY_POINTS), ..Options::default() };
    let settings =
        Settings { title: "synthetic kidneys".into(), unit: Some("mm".into()), options, ..settings };
    let mut training = kidneys(TRAINING_KIDNEYS + TEST_KIDNEYS, seed);
    let test = training.split_off(TRAINING_KIDNEYS);
    demo.run("kidneys", &training, Split::Test(&test), &settings)?;

    demo.files.finish(output)?;
    Ok(demo.summaries)
}

struct Demo<'a> {
    files: Files,
    summaries: Summaries,
    progress: &'a dyn Progress,
}

impl Demo<'_> {
    fn run<const D: usize>(
        &mut self,
        folder: &str,
        cases: &dyn Cases<D>,
        split: Split<D>,
        settings: &Settings,
    ) -> Result<()> {
        let comparison = compare(cases, split, settings, self.progress)?;
        self.files.add_folder(folder, comparison.files()?);
        self.summaries.comparisons.push(Filed { folder: folder.into(), summary: comparison.summary });
        Ok(())
    }
}

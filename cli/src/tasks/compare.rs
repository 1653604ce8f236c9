use std::path::{Path, PathBuf};

use shapefit::appearance::AppearanceOptions;
use shapefit::io::{Data, Dataset, Listing, ReadOptions};
use shapefit::training::Kind;
use shapefit::{Error, Progress, Result};
use shapefit_harness::{FoldCount, Measurement, REPORT_FILES, Settings, Split, Starts, Summary, compare};

use super::Signature;
use crate::options::BuildArgs;

const SETTINGS: Signature = Signature { file: "settings.json", words: "\"plan\"" };

/// A comparison of the kinds of model.
pub struct Compare {
    /// The folder for the report, if one is wanted.
    pub output: Option<PathBuf>,
    /// The folds, where there is no test set.
    pub folds: FoldCount,
    /// The kinds. With none, all that suit the data.
    pub models: Vec<Kind>,
    /// How to build them.
    pub build: BuildArgs,
    /// Of the folds, the bootstrap and the learning.
    pub seed: u64,
}

impl Compare {
    /// Compares, and gives the means and every error behind them.
    pub fn run(
        &self,
        training: Listing,
        test: Option<Listing>,
        progress: &dyn Progress,
    ) -> Result<(Summary, Vec<Measurement>)> {
        if let Some(output) = &self.output {
            let inputs = training.inputs().chain(test.iter().flat_map(Listing::inputs));
            // Finds a folder that cannot be used now, and not after the comparison.
            SETTINGS.open(output, REPORT_FILES, inputs)?;
        }
        let title = if let [source] = &training.sources[..] { title(source) } else { "shapes".to_owned() };
        let training = training.read(progress);
        let decided = training.as_ref().ok().and_then(Data::points_as);
        let test = test.map(|test| {
            let points_as = decided.or(test.options.points_as);
            Listing { options: ReadOptions { points_as, ..test.options }, ..test }.read(progress)
        });
        match &Error::gather([training].into_iter().chain(test))?[..] {
            [Data::Plane(cases)] => self.compare(cases, None, title, progress),
            [Data::Space(cases)] => self.compare(cases, None, title, progress),
            [Data::Plane(cases), Data::Plane(test)] => self.compare(cases, Some(test), title, progress),
            [Data::Space(cases), Data::Space(test)] => self.compare(cases, Some(test), title, progress),
            _ => Err(Error::invalid("one of DATA and --test is 2D, and the other 3D")),
        }
    }

    fn compare<const D: usize>(
        &self,
        cases: &Dataset<D>,
        test: Option<&Dataset<D>>,
        title: String,
        progress: &dyn Progress,
    ) -> Result<(Summary, Vec<Measurement>)> {
        let sets: Vec<_> = [cases].into_iter().chain(test).collect();
        let appearance = self.build.appearance(&sets, self.seed, progress)?;
        let learned = matches!(appearance, Some(AppearanceOptions::Learned(_)));
        if learned {
            progress.note("Each model learns the appearance anew in each fold, which can take minutes. --appearance profile or none is far quicker.");
        }
        let settings = Settings {
            title,
            unit: cases.unit().map(str::to_owned),
            models: self.models.clone(),
            options: self.build.options(),
            seed: self.seed,
            segment: appearance.map(|_| if learned { Starts::Found } else { Starts::MeanPose }),
            appearance: appearance.unwrap_or_default(),
        };
        let split = test.map_or(Split::Folds(self.folds), |test| Split::Test(test));
        let comparison = compare(cases, split, &settings, progress)?;
        self.output.iter().try_for_each(|output| comparison.write(output))?;
        let summary = comparison.summary();
        self.build.points_overruled(summary.setup.plan.points, progress);
        Ok((summary, comparison.measurements().cloned().collect()))
    }
}

/// The data's name, without the path that a shared report should not show.
pub fn title(data: &Path) -> String {
    const NAMELESS: [&str; 7] = ["all", "train", "test", "manifest", "data", "labels", "masks"];
    let path = data.canonicalize().unwrap_or_else(|_| data.to_owned());
    let own = if path.is_dir() { path.file_name() } else { path.file_stem() };
    let is_telling = |name: &&std::ffi::OsStr| !NAMELESS.iter().any(|word| name.eq_ignore_ascii_case(word));
    own.filter(is_telling)
        .or(path.parent().and_then(|p| p.file_name()))
        .unwrap_or_default()
        .display()
        .to_string()
}

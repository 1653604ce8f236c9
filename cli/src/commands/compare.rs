use std::path::PathBuf;

use shapefit::appearance::AppearanceOptions;
use shapefit::io::{Data, Dataset, Listing, OutputDir, ReadOptions, refuse_overwrite};
use shapefit::training::Kind;
use shapefit::{Error, Progress, Result};
use shapefit_harness::{FoldCount, REPORT_FILES, Settings, Split, Starts, compare};

use crate::options::{BuildArgs, DataArgs, one_of};
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of shapes, a manifest, or one CSV of many specimens
    data: PathBuf,
    /// The folder for report.html, its plots and its tables
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Train on all of DATA, and test on these cases
    #[arg(long, value_name = "DATA", conflicts_with = "folds")]
    test: Option<PathBuf>,
    /// Cross-validate in K folds, or leave one subject out [default: 5, or fewer for a small set]
    #[arg(long, value_name = "K|loo")]
    folds: Option<FoldCount>,
    /// The kinds of model to compare [default: all that suit the data]
    #[arg(long, value_name = "KIND[,KIND...]", value_delimiter = ',', value_parser = one_of::<Kind>(&["pdm", "ddm", "hybrid"]))]
    models: Vec<Kind>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let options = self.read.options();
        let training = Listing::new(&[&self.data], &options, progress)?;
        let test = self.test.as_ref().map(|test| Listing::new(&[test], &options, progress)).transpose()?;
        let inputs = training.inputs().chain(test.iter().flat_map(Listing::inputs));
        refuse_overwrite(REPORT_FILES.iter().map(|name| self.output.join(name)), inputs)?;
        // Finds a folder that cannot be written now, and not after the comparison.
        OutputDir::new(&self.output)?;

        let training = training.read(progress);
        let points_as = training.as_ref().ok().and_then(Data::points_as).or(options.points_as);
        let test =
            test.map(|test| Listing { options: ReadOptions { points_as, ..options }, ..test }.read(progress));
        match &Error::gather([training].into_iter().chain(test))?[..] {
            [Data::Plane(cases)] => self.compare(cases, None, seed, progress),
            [Data::Space(cases)] => self.compare(cases, None, seed, progress),
            [Data::Plane(cases), Data::Plane(test)] => self.compare(cases, Some(test), seed, progress),
            [Data::Space(cases), Data::Space(test)] => self.compare(cases, Some(test), seed, progress),
            _ => Err(Error::invalid("one of DATA and --test is 2D, and the other 3D")),
        }
    }

    fn compare<const D: usize>(
        &self,
        cases: &Dataset<D>,
        test: Option<&Dataset<D>>,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let sets: Vec<_> = [cases].into_iter().chain(test).collect();
        let appearance = self.build.appearance(&sets, seed, progress)?;
        let learned = matches!(appearance, Some(AppearanceOptions::Learned(_)));
        if learned {
            progress.note("Each model learns the appearance anew in each fold, which can take minutes. --appearance profile or none is far quicker.");
        }
        let settings = Settings {
            title: self.title(),
            unit: cases.unit().map(str::to_owned),
            models: self.models.clone(),
            options: self.build.options(),
            seed,
            segment: appearance.map(|_| if learned { Starts::Found } else { Starts::MeanPose }),
            appearance: appearance.unwrap_or_default(),
        };
        let split = test.map_or(Split::Folds(self.folds.unwrap_or_default()), |test| Split::Test(test));
        let comparison = compare(cases, split, &settings, progress)?;
        comparison.write(&self.output)?;
        let summary = comparison.summary();
        self.build.points_overruled(summary.setup.plan.points, progress);
        let text = format!(
            "{}\nWrote {}.",
            summary.to_string().trim_end(),
            self.output.join("report.html").display()
        );
        Ok(Outcome::new(summary, text))
    }

    /// The data's name, without the path that a shared report should not show.
    fn title(&self) -> String {
        const NAMELESS: [&str; 6] = ["all", "train", "manifest", "data", "labels", "masks"];
        let path = self.data.canonicalize().unwrap_or_else(|_| self.data.clone());
        let own = if path.is_dir() { path.file_name() } else { path.file_stem() };
        let is_telling =
            |name: &&std::ffi::OsStr| !NAMELESS.iter().any(|word| name.eq_ignore_ascii_case(word));
        own.filter(is_telling)
            .or(path.parent().and_then(|p| p.file_name()))
            .unwrap_or_default()
            .display()
            .to_string()
    }
}

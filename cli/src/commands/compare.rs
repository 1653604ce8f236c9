use std::path::PathBuf;

use shapefit::training::Kind;
use shapefit::{BuildOptions, Progress, Result};
use shapefit_harness::{CompareOptions, FoldCount, compare_data};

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
    /// Also measure the first kind with smooth modes added, at up to 100 modes
    #[arg(long)]
    augment: bool,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let options = CompareOptions {
            test: self.test.as_ref().map(Into::into),
            folds: self.folds.unwrap_or_default(),
            models: self.models.clone(),
            output: Some(self.output.clone()),
            build: BuildOptions {
                augment: self.augment,
                ..self.build.options(self.read.options(), seed, progress)
            },
        };
        let (summary, _) = compare_data((&self.data).into(), &options)?;
        let text = format!(
            "{}\nWrote {}.",
            summary.to_string().trim_end(),
            self.output.join("report.html").display()
        );
        Ok(Outcome::new(summary, text))
    }
}

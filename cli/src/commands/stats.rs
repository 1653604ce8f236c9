use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use shapefit::stats::{Level, MapFit, Question};
use shapefit::{Model, Progress, Result, StatsOptions};
use shapefit_harness::stats::report;

use crate::options::{DataArgs, one_of};
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A model file from `shapefit build`
    model: PathBuf,
    /// A folder of shapes, a manifest, or one CSV of many specimens
    data: PathBuf,
    /// The folder for report.html, its figures and its tables
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Test whether shape and size depend on this column: groups, a number, or `size` for allometry
    #[arg(long, value_name = "COLUMN", help_heading = "Testing")]
    by: Option<String>,
    /// Adjust for these columns; `size` is each case's own
    #[arg(long, alias = "covariate", value_name = "COLUMN[,COLUMN...]", value_delimiter = ',')]
    #[arg(requires = "by", help_heading = "Testing")]
    covariates: Vec<String>,
    /// Compare only these groups, and measure from the first [default: all, in alphabetical order]
    #[arg(long, value_name = "NAME,NAME...", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(requires = "by", help_heading = "Testing")]
    groups: Vec<String>,
    /// Take the numbers in these columns as the names of groups
    #[arg(long, value_name = "COLUMN[,COLUMN...]", value_delimiter = ',')]
    #[arg(requires = "by", help_heading = "Testing")]
    categorical: Vec<String>,
    /// Take these columns as numbers, though they have only two values
    #[arg(long, value_name = "COLUMN[,COLUMN...]", value_delimiter = ',')]
    #[arg(requires = "by", help_heading = "Testing")]
    numeric: Vec<String>,
    /// Compare subjects with each other, or each one's own cases [default: where the column varies]
    #[arg(long, value_name = "LEVEL", value_parser = one_of::<Level>(&["between", "within"]))]
    #[arg(requires = "by", help_heading = "Testing")]
    compare: Option<Level>,
    /// Align for the map by all points alike, or mostly by those that vary least
    #[arg(long, value_name = "FIT", default_value = "plain", value_parser = one_of::<MapFit>(&["plain", "resistant"]))]
    #[arg(help_heading = "Testing")]
    map_fit: MapFit,
    /// The number of random permutations; the least p is 1 / (N + 1)
    #[arg(long, value_name = "N", default_value_t = Question::PERMUTATIONS, help_heading = "Testing")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(19..=1_000_000))]
    permutations: usize,
    /// Also give the scores on the model's added modes
    #[arg(long)]
    augment: bool,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let options = StatsOptions {
            by: self.by.clone(),
            covariates: self.covariates.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            groups: self.groups.clone(),
            level: self.compare,
            map_fit: self.map_fit,
            augment: self.augment,
            permutations: self.permutations,
            seed,
            read: self.read.options(),
            progress,
        };
        let summary = report(&Model::load(&self.model)?, (&self.data).into(), &self.output, &options)?;
        let text = format!("{summary}Wrote {}.", self.output.join("report.html").display());
        Ok(Outcome::new(summary, text))
    }
}

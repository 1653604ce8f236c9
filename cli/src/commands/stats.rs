use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use shapefit::stats::{At, Formula, Level, MapFit, Question};
use shapefit::{Model, Progress, Result, StatsOptions};
use shapefit_harness::stats::{FigureOptions, View, analyse};

use crate::options::{DataArgs, one_of, point_table};
use crate::terminal::Outcome;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("columns").args(["by", "formula", "pls"]).multiple(true)))]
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
    #[arg(requires = "columns", help_heading = "Testing")]
    categorical: Vec<String>,
    /// Take these columns as numbers, though they have only two values
    #[arg(long, value_name = "COLUMN[,COLUMN...]", value_delimiter = ',')]
    #[arg(requires = "columns", help_heading = "Testing")]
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
    /// Fit and test these terms, as in R, such as "size+species*site"
    #[arg(long, value_name = "TERMS", help_heading = "Morphometrics")]
    formula: Option<Formula>,
    /// Write the fitted shape at these values of the terms, such as age=10,sex=f; once for each shape [default: each
    /// group, and each number's ends]
    #[arg(long, value_name = "COLUMN=VALUE,...", requires = "formula", help_heading = "Morphometrics")]
    at: Vec<At>,
    /// Analyse the symmetry of one object, or of the matching sides that a column `side` names
    #[arg(long, help_heading = "Morphometrics")]
    symmetry: bool,
    /// Classify left-out subjects into the groups of --by or --formula, by canonical variates
    #[arg(long, help_heading = "Morphometrics")]
    classify: bool,
    /// Classify by this many principal components [default: one for three subjects, up to 50]
    #[arg(long, value_name = "K", requires = "classify", help_heading = "Morphometrics")]
    modes: Option<NonZeroUsize>,
    /// Relate shape to this block of columns, by partial least squares
    #[arg(long, value_name = "COLUMN[,COLUMN...]", value_delimiter = ',', help_heading = "Morphometrics")]
    pls: Vec<String>,
    /// The landmarks to join by a line, in two columns [default: the model's]
    #[arg(long, value_name = "CSV", help_heading = "Figures")]
    links: Option<PathBuf>,
    /// The mesh or outline to draw bare landmarks on [default: the model's]
    #[arg(long, value_name = "SHAPE", help_heading = "Figures")]
    template: Option<PathBuf>,
    /// The sides to see shapes from: anterior, posterior, left, right, superior, inferior, or +x, -x and so on.
    /// `dorsal=+z` gives one a caption [default: those that show most]
    #[arg(long, value_name = "SIDE[,SIDE...]", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(help_heading = "Figures")]
    view: Vec<View>,
    /// The side that is at the top
    #[arg(long, value_name = "SIDE", allow_hyphen_values = true, help_heading = "Figures")]
    up: Option<View>,
    /// The width of every figure in print, from 80 to 400 mm [default: 174, and 122 for plain plots]
    #[arg(long, value_name = "MM", help_heading = "Figures")]
    figure_width: Option<f64>,
    /// Also give the scores on the model's added modes
    #[arg(long)]
    augment: bool,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let mut read = self.read.options();
        (read.template, read.point_tables.links) = (self.template.clone(), point_table(&self.links));
        let figures =
            FigureOptions { views: self.view.clone(), up: self.up.clone(), width: self.figure_width };
        let options = StatsOptions {
            by: self.by.clone(),
            covariates: self.covariates.clone(),
            formula: self.formula.clone(),
            at: self.at.clone(),
            symmetry: self.symmetry,
            classify: self.classify,
            modes: self.modes.map(NonZeroUsize::get),
            pls: self.pls.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            groups: self.groups.clone(),
            level: self.compare,
            map_fit: self.map_fit,
            augment: self.augment,
            permutations: self.permutations,
            seed,
            read,
            progress,
        };
        let model = Model::load(&self.model)?;
        let (summary, _) = analyse(&model, (&self.data).into(), Some(&self.output), &options, &figures)?;
        let text = format!("{summary}Wrote {}.", self.output.join("report.html").display());
        Ok(Outcome::new(summary, text))
    }
}

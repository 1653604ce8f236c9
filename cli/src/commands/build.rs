use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;
use shapefit::dataset::ReadOptions;
use shapefit::training::{Kind, SetFidelity};
use shapefit::{BuildOptions, CaseReview, Description, Finding, Model, Modes, Progress, Result};
use shapefit_harness::model_noun;
use shapefit_harness::stats::scree;

use super::complete::completed_json;
use crate::options::{BuildArgs, DataArgs};
use crate::terminal::Outcome;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// A PDM for landmarks; otherwise the kind that follows left-out cases best
    Auto,
    /// Point distribution model
    Pdm,
    /// Displacement distribution model
    Ddm,
    /// A warp by control points, and displacements for the rest
    Hybrid,
}

impl Choice {
    fn kind(self) -> Option<Kind> {
        match self {
            Self::Auto => None,
            Self::Pdm => Some(Kind::Pdm),
            Self::Ddm => Some(Kind::Ddm),
            Self::Hybrid => Some(Kind::Hybrid),
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// A folder of shapes, a manifest, or one CSV of many specimens
    data: PathBuf,
    /// The model file, NAME.shapefit. NAME.cases.csv is written beside it
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The kind of model
    #[arg(long, value_name = "KIND", default_value = "auto")]
    model: Choice,
    /// Keep this many modes [default: all, up to 300]
    #[arg(long, value_name = "K", conflicts_with = "variance")]
    modes: Option<NonZeroUsize>,
    /// Keep the fewest modes that hold this share of the variance, such as 0.95
    #[arg(long, value_name = "F", value_parser = share)]
    variance: Option<f64>,
    /// Add smooth modes after the learned ones, for at least 100 in all, so that a model of few cases fits new shapes
    #[arg(long)]
    augment: bool,
    /// With --parts, let a case lack some of them. `segment` then leaves out a part that an image lacks
    #[arg(long, requires = "parts")]
    allow_absent: bool,
    /// Also write every case on the model's points into this folder: as shapes, as ShapeWorks particles, and
    /// as scores
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    read: DataArgs,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| 0.0 < *share && *share <= 1.0).ok_or("give a share above 0 and up to 1")
}

/// The lines on how closely the model follows its cases.
fn fidelity(all: &[SetFidelity]) -> String {
    let line = |set: &SetFidelity| match set.median.label {
        None => format!("\nHow it follows a median case: {}.", set.describe()),
        Some(label) => format!("\n  Label {label}: {}.", set.describe()),
    };
    if all.is_empty() {
        "\nIt takes the landmarks exactly as they are.".into()
    } else {
        all.iter().map(line).collect()
    }
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let modes = self.modes.map(|count| Modes::Count(count.get())).or(self.variance.map(Modes::Variance));
        let options = BuildOptions {
            kind: self.model.kind(),
            modes: modes.unwrap_or_default(),
            augment: self.augment,
            export: self.export.clone(),
            ..self.build.options(
                ReadOptions { allow_absent: self.allow_absent, ..self.read.options() },
                seed,
                progress,
            )
        };
        let (model, files) = Model::build_into(&self.data, &self.output, &options)?;
        let (info, review) = (model.info(), model.review().expect("it was just built"));

        let shares = Vec::from_iter(info.variances.iter().map(|variance| variance / info.total_variance));
        let mut text = format!(
            "Built a {} of {} points from {} cases, with {} {}{}. {}{}{}\nWrote {} and {}.",
            model_noun(info.kind),
            info.points,
            info.cases,
            info.modes,
            if info.modes == 1 { "mode" } else { "modes" },
            if info.added_modes > 0 { format!(" and {} added", info.added_modes) } else { String::new() },
            scree(&shares),
            if info.segments { " It can segment images." } else { "" },
            fidelity(&review.fidelity),
            self.output.display(),
            files.table.display()
        );
        let (done, partial) = (files.completed.done().count(), files.completed.0.len());
        if partial > 0 {
            text += &format!(
                "\nCompleted {done} of {partial} partial cases into {}.",
                files.completed_folder.display()
            );
        }
        text.extend(
            self.export.iter().map(|folder| format!("\nExported the cases to {}.", folder.display())),
        );

        let ids = |test: fn(&CaseReview) -> bool| {
            review.cases.iter().filter(|case| test(case)).map(|case| &*case.id).collect()
        };
        let mut json = json!(Description::Model(info));
        json["outliers"] = ids(|case| case.outlier);
        json["mirrored"] = ids(|case| case.mirrored);
        json["reflected"] = review.found(|finding| *finding == Finding::Reflected).into();
        json["fidelity"] = json!(review.fidelity);
        json["cleaned"] = ids(|case| !case.cleaned.is_empty());
        json["other_handles"] =
            review.found(|finding| matches!(finding, Finding::OtherHandles { .. })).into();
        json["points_overruled"] = review.points_overruled.into();
        json["files"] = json!([self.output.to_string_lossy(), files.table.to_string_lossy()]);
        json["completed"] = completed_json(&files.completed);
        Ok(Outcome::new(json, text).with_failures(files.completed.into_results().err()))
    }
}

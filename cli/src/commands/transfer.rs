use std::path::PathBuf;

use serde_json::json;
use shapefit::segment::Status;
use shapefit::{Progress, Result, TemplateCheck, Transfer, TransferOptions, some_of, transfer_into};
use shapefit_harness::transfer_picture;

use crate::options::DataArgs;
use crate::terminal::{Outcome, cases_json, spelled};

#[derive(clap::Args)]
pub struct Args {
    /// A manifest with the columns `shape` and `landmarks`
    templates: PathBuf,
    /// A mesh, a mask, an outline, a curve or a point cloud; or several, a folder or a manifest
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// The folder for ID.csv, ID.mrk.json, ID.svg, results.csv and check.csv
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let options =
            TransferOptions { read: self.read.options(), picture: Some(transfer_picture), progress };
        let results = transfer_into(&self.templates, self.targets.clone(), &self.output, &options)?;

        let done = results.cases.done().count();
        let mut text = format!("Placed landmarks on {done} of {} shapes.", results.cases.0.len());
        let doubtful = results.cases.done().filter(|(_, case)| case.status() == Status::Doubtful);
        let doubtful = some_of(doubtful.map(|(id, _)| id));
        if !doubtful.is_empty() {
            text += &format!(" Doubtful, so worth a look: {doubtful}.");
        }
        if let Some(error) = results.check_error() {
            text += &format!("\nThe templates place each other's landmarks with a mean error of {error:.4}.");
        }
        if done > 0 {
            text += &format!("\nWrote {}.", self.output.display());
        }
        let fields = |case: &Transfer| {
            let (uncertainty, note) = (case.typical_uncertainty(), spelled(&case.note()));
            json!({ "status": case.status(), "uncertainty": uncertainty, "reflected": case.is_reflected, "note": note })
        };
        let check = results
            .check
            .iter()
            .map(|TemplateCheck { id, errors, .. }| json!({ "id": id, "errors": errors }));
        let json = json!({ "cases": cases_json(&results.cases, fields), "check": Vec::from_iter(check) });
        Ok(Outcome::new(json, text).with_failures(results.cases.into_results().err()))
    }
}

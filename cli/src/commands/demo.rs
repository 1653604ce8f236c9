use std::path::PathBuf;

use shapefit::{Progress, Result};

use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the reports
    #[arg(short, long, value_name = "DIR", default_value = "shapefit-demo")]
    output: PathBuf,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let summaries = shapefit_harness::demo(&self.output, seed, progress)?;
        let reports =
            summaries.comparisons.iter().map(|filed| self.output.join(&filed.folder).join("report.html"));
        let reports: Vec<String> = reports.map(|report| report.display().to_string()).collect();
        Ok(Outcome::new(
            &summaries,
            format!("{}\n\nOpen {}.", summaries.to_string().trim_end(), reports.join(" and ")),
        ))
    }
}

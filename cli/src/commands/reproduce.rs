use std::path::PathBuf;

use shapefit::{Progress, Result};
use shapefit_harness::Part;

use crate::options::one_of;
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the reports
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The folder of the public data sets. Without it, only the synthetic experiments run
    #[arg(long, value_name = "FOLDER", env = "SHAPEFIT_DATA")]
    data: Option<PathBuf>,
    /// Run one part alone: the comparisons of the models, the learned appearance, its ingredients, the simulated landmarking, or true
    /// correspondence
    #[arg(long, value_name = "PART", value_parser = one_of::<Part>(&["comparisons", "learned", "ingredients", "landmarking", "truth"]))]
    only: Option<Part>,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let summaries = shapefit_harness::reproduce(&self.output, self.data.as_deref(), self.only, progress)?;
        Ok(Outcome::new(
            &summaries,
            format!("{}\n\nWrote {}.", summaries.to_string().trim_end(), self.output.display())
                .trim_start()
                .to_owned(),
        ))
    }
}

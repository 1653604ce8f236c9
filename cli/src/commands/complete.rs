use std::path::PathBuf;

use serde_json::{Value, json};
use shapefit::{CompleteOptions, CompletionSummary, Model, Outcomes, Progress, ReadOptions, Result};

use crate::options::DataArgs;
use crate::terminal::{Outcome, cases_json};

#[derive(clap::Args)]
pub struct Args {
    /// A model file from `shapefit build`
    model: PathBuf,
    /// An open mesh or outline, a cut mask, points on the boundary, or landmarks; or several, a folder or a
    /// manifest
    #[arg(required = true, value_name = "PARTIAL")]
    partial: Vec<PathBuf>,
    /// The file to write, such as whole.ply (3D) or whole.csv (2D); or a folder, for ID.ply or ID.csv and
    /// results.csv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Landmarks that go with the one partial boundary, in the order of the training cases' own
    #[arg(long, value_name = "FILE")]
    landmarks: Option<PathBuf>,
    /// Reflect the input in world x for the model, and the result back
    #[arg(long)]
    mirror: bool,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let read = ReadOptions { mirror: self.mirror, ..self.read.options() };
        let options = CompleteOptions { landmarks: self.landmarks.as_ref().map(Into::into), read, progress };
        let cases = Model::load(&self.model)?.complete_into(self.partial.clone(), &self.output, &options)?;

        let done: Vec<_> = cases.done().collect();
        let mut text = match done[..] {
            [(id, case)] if self.output.is_file() => format!(
                "Completed {id}. What was given lies {:.4} from the result, whose uncertainty is typically {:.4}.{}",
                case.residual,
                case.uncertainty,
                if case.cuts > 0 { " Where it is cut flat, it was not fitted." } else { "" }
            ),
            _ => format!("Completed {} of {} shapes.", done.len(), cases.0.len()),
        };
        if !done.is_empty() {
            text += &format!("\nWrote {}.", self.output.display());
        }
        Ok(Outcome::new(json!({ "cases": completed_json(&cases) }), text)
            .with_failures(cases.into_results().err()))
    }
}

pub(super) fn completed_json(cases: &Outcomes<CompletionSummary>) -> Value {
    cases_json(
        cases,
        |CompletionSummary { size, residual, uncertainty, cuts, scores, .. }| json!({ "size": size, "residual": residual, "uncertainty": uncertainty, "cuts": cuts, "scores": scores }),
    )
}

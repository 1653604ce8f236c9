use std::path::PathBuf;

use serde_json::json;
use shapefit::{Model, Progress, ProjectOptions, ProjectionSummary, ReadOptions, Result};

use crate::options::DataArgs;
use crate::terminal::{Outcome, cases_json};

#[derive(clap::Args)]
pub struct Args {
    /// A model file from `shapefit build`
    model: PathBuf,
    /// Shapes, folders of them, or a manifest
    #[arg(required = true, value_name = "SHAPE")]
    shapes: Vec<PathBuf>,
    /// The folder for ID.ply or ID.csv, and scores.csv
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Use only the first K modes [default: all that the model has]
    #[arg(long, value_name = "K")]
    modes: Option<usize>,
    /// Reflect the shapes in world x for the model, and the results back
    #[arg(long)]
    mirror: bool,
    /// Also write each result as ShapeWorks particles, in DIR/particles
    #[arg(long)]
    particles: bool,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let (model, read) =
            (Model::load(&self.model)?, ReadOptions { mirror: self.mirror, ..self.read.options() });
        let options = ProjectOptions { modes: self.modes, particles: self.particles, read, progress };
        let cases = model.project_into(self.shapes.clone(), &self.output, &options)?;

        let info = model.info();
        let modes = (info.modes + info.added_modes).min(self.modes.unwrap_or(usize::MAX));
        let errors = Vec::from_iter(cases.done().map(|(_, case)| case.error.hausdorff));
        let mut text = format!("Projected {} of {} shapes onto {modes} modes.", errors.len(), cases.0.len());
        if !errors.is_empty() {
            let hausdorff = errors.iter().sum::<f64>() / errors.len() as f64;
            text +=
                &format!(" The mean Hausdorff error is {hausdorff:.4}.\nWrote {}.", self.output.display());
        }
        let rows = cases_json(&cases, |ProjectionSummary { scores, error, missed_rays, .. }| {
            json!({
                "hausdorff": error.hausdorff, "hd95": error.hd95, "mean_distance": error.mean_distance,
                "missed_rays": missed_rays, "scores": scores,
            })
        });
        Ok(Outcome::new(json!({ "modes": modes, "cases": rows }), text)
            .with_failures(cases.into_results().err()))
    }
}

use std::path::{Path, PathBuf};

use serde_json::json;
use shapefit::io::{
    AnyModel, Entry, Listing, OutputDir, ReadOptions, file_name, load_model, refuse_overwrite,
    shape_extension,
};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result};

use crate::completing::{Completions, keep_marked};
use crate::options::DataArgs;
use crate::sheet::results_table;
use crate::tasks::{Signature, with_selection};
use crate::terminal::Outcome;

const RESULTS: Signature = Signature { file: "results.csv", words: "id,status,size,residual" };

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
        match load_model(&self.model)? {
            AnyModel::Plane(model, _) => self.complete(&model, progress),
            AnyModel::Space(model, _) => self.complete(&model, progress),
        }
    }

    /// The cases to complete, and every input.
    fn listing<const D: usize>(
        &self,
        model: &Model<D>,
        progress: &dyn Progress,
    ) -> Result<(Listing, Vec<PathBuf>)> {
        let options = ReadOptions { mirror: self.mirror, gaps: true, ..self.read.options() };
        let mut listing = Listing::new(&self.partial, &with_selection(model, options), progress)?;
        let inputs = listing.inputs().chain([&self.model]).chain(&self.landmarks).cloned().collect();
        keep_marked(&mut listing, progress);
        match (&self.landmarks, &mut listing.entries[..]) {
            (None, _) => {}
            (Some(landmarks), [only]) => only.landmarks = Some(landmarks.clone()),
            _ => {
                return Err(Error::invalid(
                    "--landmarks is for one case; for several, use a manifest's column",
                ));
            }
        }
        Ok((listing, inputs))
    }

    fn complete<const D: usize>(&self, model: &Model<D>, progress: &dyn Progress) -> Result<Outcome> {
        let (Listing { entries, options, .. }, inputs) = self.listing(model, progress)?;
        let is_file = self.output.extension().is_some() && !self.output.is_dir();
        if is_file && entries.len() != 1 {
            let cause = format!("there are {} cases, so the output must be a folder", entries.len());
            return Err(Error::file(&self.output, cause));
        }
        let name = |entry: &Entry| match is_file {
            true => PathBuf::from(self.output.file_name().unwrap_or_default()),
            false => file_name(&entry.id, shape_extension::<D>()).into(),
        };
        let folder = if is_file { self.output.parent().unwrap_or(Path::new("")) } else { &self.output };
        let output = match is_file {
            true => refuse_overwrite([&self.output], inputs).and_then(|()| OutputDir::new(folder)),
            false => RESULTS.open(folder, entries.iter().map(name).chain([RESULTS.file.into()]), inputs),
        }?;

        let cases = Vec::from_iter(&entries);
        let completions = Completions::stage(model, &cases, name, options.points_as, &output, progress)?;
        completions.note(|case| &case.findings, progress);
        let done: Vec<_> = completions.done().collect();

        let mut text = match done[..] {
            [(entry, case)] if is_file => format!(
                "Completed {}. What was given lies {:.4} from the result, whose uncertainty is typically {:.4}.{}",
                entry.id,
                case.residual,
                case.uncertainty,
                if case.cuts > 0 { " Where it is cut flat, it was not fitted." } else { "" }
            ),
            _ => format!("Completed {} of {} shapes.", done.len(), entries.len()),
        };
        // With nothing to show, an earlier run's results are worth more than a new table.
        if !done.is_empty() {
            if !is_file {
                output.write(RESULTS.file, table(&completions, model.shape.modes())?)?;
            }
            output.finish_instead_of(entries.iter().map(name), progress)?;
            text += &format!("\nWrote {}.", self.output.display());
        }
        let json = json!({ "cases": completions.describe(folder, name) });
        Ok(Outcome::new(json, text).with_failures(completions.failures()))
    }
}

fn table(completions: &Completions, modes: usize) -> Result<Vec<u8>> {
    results_table(completions, ["size", "residual", "uncertainty", "cuts"], modes, |case| {
        ([case.sizes[0], case.residual, case.uncertainty, case.cuts as f64], &case.findings, &case.scores)
    })
}

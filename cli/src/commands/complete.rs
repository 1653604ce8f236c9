use std::path::{Path, PathBuf};

use serde_json::json;
use shapefit::io::{
    AnyModel, Listing, OutputDir, ReadOptions, file_name, load_model, refuse_overwrite, shape_extension,
    text_cell,
};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result};

use crate::completing::{Completions, keep_marked};
use crate::options::DataArgs;
use crate::sheet::Sheet;
use crate::terminal::Outcome;

const RESULTS: &str = "results.csv";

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
    fn listing(&self, progress: &dyn Progress) -> Result<(Listing, Vec<PathBuf>)> {
        let options = ReadOptions { mirror: self.mirror, gaps: true, ..self.read.options() };
        let mut listing = Listing::new(&self.partial, &options, progress)?;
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
        let (Listing { entries, options, .. }, inputs) = self.listing(progress)?;
        let is_file = self.output.extension().is_some() && !self.output.is_dir();
        let (folder, names): (&Path, Vec<PathBuf>) = match (is_file, &entries[..]) {
            (true, [_]) => (
                self.output.parent().unwrap_or(Path::new("")),
                self.output.file_name().into_iter().map(Into::into).collect(),
            ),
            (true, _) => {
                let cause = format!("there are {} cases, so the output must be a folder", entries.len());
                return Err(Error::file(&self.output, cause));
            }
            _ => (
                &self.output,
                entries.iter().map(|e| file_name(&e.id, shape_extension::<D>()).into()).collect(),
            ),
        };
        if !is_file && names.iter().any(|name| name.as_os_str().eq_ignore_ascii_case(RESULTS)) {
            return Err(Error::invalid(format!(
                "a case called \"results\" would overwrite {RESULTS}; rename it"
            )));
        }
        let files: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
        refuse_overwrite(files.iter().chain((!is_file).then_some(&folder.join(RESULTS))), inputs)?;

        let output = OutputDir::new(folder)?;
        let cases: Vec<_> = entries.iter().zip(names.iter().map(PathBuf::as_path)).collect();
        let completions = Completions::new(model, &cases, options.points_as, &output, progress);
        let done: Vec<_> = completions.done().collect();
        super::note_labels(done.iter().map(|(_, case)| &case.findings), progress);
        done.iter().for_each(|(entry, case)| super::note_findings(entry, &case.findings, progress));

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
                output.write(RESULTS, table(&completions, model.shape.modes())?)?;
            }
            output.finish_instead_of(&names, progress)?;
            text += &format!("\nWrote {}.", self.output.display());
        }
        let json = json!({ "cases": completions.json(&files) });
        Ok(Outcome::new(json, text).with_failures(completions.failures()))
    }
}

fn table(completions: &Completions, modes: usize) -> Result<Vec<u8>> {
    let mut sheet = Sheet::new(&["status", "size", "residual", "uncertainty", "cuts", "note"], modes)?;
    for (entry, result) in &completions.0 {
        let (status, numbers, note, scores) = match result {
            Ok(case) => {
                let numbers = [case.sizes[0], case.residual, case.uncertainty, case.cuts as f64];
                ("ok", numbers.map(|number| number.to_string()), case.findings.cleaned(), &case.scores[..])
            }
            Err(error) => ("failed", Default::default(), error.to_string(), &[][..]),
        };
        let cells = [status.to_owned()].into_iter().chain(numbers).chain([text_cell(&note).into_owned()]);
        sheet.row(&entry.id, cells.collect(), scores)?;
    }
    sheet.into_bytes()
}

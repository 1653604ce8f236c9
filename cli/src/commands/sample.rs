use std::num::NonZeroUsize;
use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::json;
use shapefit::io::{AnyModel, file_name, load_model, shape_bytes, shape_extension};
use shapefit::model::ShapeModel;
use shapefit::{Progress, Result};

use crate::sheet::Sheet;
use crate::tasks::{Signature, capped_modes};
use crate::terminal::Outcome;

const WEIGHTS: Signature = Signature { file: "weights.csv", words: "id,pc1" };

#[derive(clap::Args)]
pub struct Args {
    /// A model file from `shapefit build`
    model: PathBuf,
    /// The folder for sample001.ply or sample001.csv and so on, and weights.csv
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Draw this many random shapes
    #[arg(long, value_name = "N", default_value = "10")]
    count: NonZeroUsize,
    /// Write the one shape with these weights, in standard deviations; 0 gives the mean
    #[arg(long, value_name = "W1,W2,...", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["count", "modes"])]
    weights: Option<Vec<f64>>,
    /// Vary only the first K modes [default: all that the model has]
    #[arg(long, value_name = "K")]
    modes: Option<NonZeroUsize>,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        match load_model(&self.model)? {
            AnyModel::Plane(model, _) => self.sample(&model.shape, seed, progress),
            AnyModel::Space(model, _) => self.sample(&model.shape, seed, progress),
        }
    }

    fn sample<const D: usize>(
        &self,
        model: &ShapeModel<D>,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let modes = capped_modes(self.modes.map(NonZeroUsize::get), model.modes(), progress);
        let weights = match &self.weights {
            Some(weights) => vec![weights.clone()],
            None => model.samples(self.count.get(), modes, seed)?,
        };
        let digits = weights.len().to_string().len().max(3);
        let ids: Vec<String> = (1..=weights.len()).map(|number| format!("sample{number:0digits$}")).collect();
        let names: Vec<String> = ids.iter().map(|id| file_name(id, shape_extension::<D>())).collect();
        let outputs = || names.iter().map(String::as_str).chain([WEIGHTS.file]);
        let output = WEIGHTS.open(&self.output, outputs(), [&self.model])?;

        progress.stage("Sampling", weights.len());
        weights.par_iter().zip(&names).try_for_each(|(weights, name)| {
            progress.step()?;
            output.write(name, shape_bytes(&model.checked_instance(weights)?))
        })?;
        let mut sheet = Sheet::new(&[""; 0], weights[0].len())?;
        ids.iter().zip(&weights).try_for_each(|(id, weights)| sheet.row(id, Vec::new(), weights))?;
        output.write(WEIGHTS.file, sheet.into_bytes()?)?;
        let is_sample = |name: &String| {
            let number =
                name.strip_prefix("sample").and_then(|rest| rest.strip_suffix(shape_extension::<D>()));
            number.is_some_and(|number| number.trim_end_matches('.').parse::<usize>().is_ok())
        };
        let earlier = output.earlier("");
        output.finish_instead_of(earlier.into_iter().filter(is_sample), progress)?;

        let shapes =
            if weights.len() == 1 { "1 shape".to_owned() } else { format!("{} shapes", weights.len()) };
        let files: Vec<_> = outputs().map(|name| self.output.join(name).display().to_string()).collect();
        let json = json!({ "count": weights.len(), "weights": weights, "files": files });
        Ok(Outcome::new(json, format!("Wrote {shapes} and {} to {}.", WEIGHTS.file, self.output.display())))
    }
}

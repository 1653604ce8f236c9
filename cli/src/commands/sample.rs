use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;
use shapefit::{Model, Progress, Result, SampleFiles, SampleOptions};

use crate::terminal::Outcome;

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
    /// Vary the first K modes, which may take in added ones [default: all the learned modes]
    #[arg(long, value_name = "K")]
    modes: Option<NonZeroUsize>,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let (count, modes) = (self.count.get(), self.modes.map(NonZeroUsize::get));
        let options = SampleOptions { count, modes, weights: self.weights.clone(), seed, progress };
        let SampleFiles { weights, files } = Model::load(&self.model)?.sample_into(&self.output, &options)?;

        let shapes =
            if weights.len() == 1 { "1 shape".to_owned() } else { format!("{} shapes", weights.len()) };
        let files = Vec::from_iter(files.iter().map(|file| file.to_string_lossy()));
        let json = json!({ "count": weights.len(), "weights": weights, "files": files });
        Ok(Outcome::new(json, format!("Wrote {shapes} and weights.csv to {}.", self.output.display())))
    }
}

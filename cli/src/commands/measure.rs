use std::path::PathBuf;

use serde_json::{Value, json};
use shapefit::dataset::holds_cases;
use shapefit::{InspectOptions, Measures, Progress, Result, measure, measure_all, measure_into};

use crate::options::ShapeArgs;

use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A mask, a mesh, an outline or landmarks; or a folder or a manifest of them
    #[arg(value_name = "RESULTS")]
    first: PathBuf,
    /// Another, in the same world frame; or the true shapes, which are paired with the results by id
    #[arg(value_name = "TRUTH")]
    second: PathBuf,
    /// The table to write, with a row for each case and label
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    #[command(flatten)]
    read: ShapeArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let Self { first, second, output, read } = self;
        let options = InspectOptions { read: read.options(), progress };
        if let Some(output) = output {
            let scores = measure_into(first, second, output, &options)?;
            return Ok(Outcome::new(&scores, format!("{scores}\nWrote {}.", output.display())));
        } else if holds_cases(first) || holds_cases(second) {
            return measure_all(first, second, &options).map(|scores| Outcome::new(&scores, &scores));
        }
        let all = measure(first, second, &options)?;
        let whole = Outcome::fields(fields(&all[0]));
        Ok(all[1..].iter().fold(whole, |outcome, part| outcome.with_item("parts", fields(part))))
    }
}

fn fields(Measures { label, distances, sizes, dice }: &Measures) -> Vec<(&'static str, Value)> {
    let fields = [
        ("hausdorff", json!(distances.hausdorff)),
        ("hd95", json!(distances.hd95)),
        ("mean_distance", json!(distances.mean_distance)),
        ("sizes", json!(sizes)),
    ];
    let label = label.map(|label| ("label", json!(label)));
    label.into_iter().chain(fields).chain(dice.map(|dice| ("dice", json!(dice)))).collect()
}

use std::path::PathBuf;

use serde_json::{Value, json};
use shapefit::{InspectOptions, Measures, Progress, Result, measure};

use crate::options::ShapeArgs;

use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A mask, a mesh, an outline or landmarks
    #[arg(value_name = "SHAPE")]
    first: PathBuf,
    /// Another, in the same world frame
    #[arg(value_name = "SHAPE")]
    second: PathBuf,
    #[command(flatten)]
    read: ShapeArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let all =
            measure(&self.first, &self.second, &InspectOptions { read: self.read.options(), progress })?;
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

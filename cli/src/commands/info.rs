use std::path::PathBuf;

use shapefit::{InspectOptions, Progress, Result, describe};

use crate::options::DataArgs;
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// An image, a mesh, points, a model, a manifest or a folder
    file: PathBuf,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        describe(&self.file, &InspectOptions { read: self.read.options(), progress }).map(Outcome::of_fields)
    }
}

use std::path::PathBuf;

use serde_json::json;
use shapefit::{Progress, Result};

use crate::options::DataArgs;
use crate::studio::{Opening, Reading, Server};
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A data set, or a folder or manifest of images alone [default: synthetic kidneys, made in shapefit-studio/]
    data: Option<PathBuf>,
    /// A model file to show and to search with [default: one built from the data]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The folder for the landmarking work [default: DATA.landmarking, beside it]
    #[arg(long, value_name = "DIR")]
    work: Option<PathBuf>,
    /// Take the files for images to landmark, even if they could be masks
    #[arg(long, requires = "data")]
    images: bool,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let Self { data, model, port, work, images, read } = self;
        let reading = Reading { options: read.options(), are_images: *images, work: work.clone() };
        let opening = Opening::new(data.as_deref(), model.as_deref(), reading, seed, progress)?;
        let server = Server::listen(port.unwrap_or(0), opening)?;
        progress.remark(
            "Open this address in a browser; it is the key to your data. Ctrl-C stops the studio; every edit is saved as it is made.",
        );
        let url = server.url();
        Ok(Outcome::new(json!({ "url": url }), url).then(|| server.serve()))
    }
}

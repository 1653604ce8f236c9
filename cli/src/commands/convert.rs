use std::path::PathBuf;

use serde_json::json;
use shapefit::{ConvertOptions, Progress, Result, convert};

use crate::options::ShapeArgs;
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// An image, a folder with a DICOM series or numbered slices, a mesh, points or a model
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write: .nii.gz, .nii, .nrrd, .nhdr, .mha, .mhd, .png, .seg.dcm, .rtstruct.dcm, .ply, .stl, .obj,
    /// .vtk, .csv, .mrk.json or .particles; for a model .shapefit, .h5 or .h5.json
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The image whose grid a mask is written on, the series that DICOM refers to, or the image that a picture's mask or points lie on
    #[arg(long, value_name = "IMAGE")]
    like: Option<PathBuf>,
    /// The pixel size of a picture or a stack, such as 0.5 or 0.5x0.5x2
    #[arg(long, value_name = "SIZE")]
    spacing: Option<String>,
    #[command(flatten)]
    read: ShapeArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let options = ConvertOptions {
            progress,
            read: self.read.options(),
            like: self.like.clone(),
            spacing: self.spacing.clone(),
        };
        let files = convert(&self.input, &self.output, &options)?;
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        Ok(Outcome::new(json!({ "files": files }), format!("Wrote {}.", files.join(" and "))))
    }
}

use std::path::PathBuf;

use serde_json::json;
use shapefit::Result;
use shapefit::training::Cases;
use shapefit_harness::synth::{self, Contours, Deformation, KidneyVolumes, Subdivision};

use crate::options::one_of;
use crate::terminal::Outcome;

#[derive(clap::Subcommand)]
pub enum Set {
    /// Random outlines of 64 corresponding points, by repeated subdivision and deformation
    Contours {
        /// The folder for the outlines, one CSV file each
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// How many to make
        #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=100_000))]
        count: u32,
        /// Smooth contours, or ones with corners
        #[arg(long, default_value = "four-point", value_parser = one_of::<Subdivision>(&["four-point", "midpoint"]))]
        subdivision: Subdivision,
        /// Whether points move in x and y, or only to and from the centre
        #[arg(long, default_value = "free", value_parser = one_of::<Deformation>(&["free", "radial"]))]
        deformation: Deformation,
    },
    /// 19 volumes of a kidney at 128³, stretched along each axis, with masks and 224 landmarks each
    Kidney {
        /// The folder for all.csv, images/, shapes/ and labels/
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Add uniform noise from 0 to N to each voxel
        #[arg(long, value_name = "N", default_value_t = 0.0)]
        noise: f64,
        /// Turn each kidney by up to this many degrees
        #[arg(long, value_name = "DEGREES", default_value_t = 0.0)]
        rotation: f64,
        /// Bend each kidney by up to this many voxels
        #[arg(long, value_name = "VOXELS", default_value_t = 0.0)]
        bending: f64,
        /// Hide this share of each boundary, from 0 to 0.9
        #[arg(long, value_name = "F", default_value_t = 0.0)]
        missing_edges: f64,
    },
}

impl Set {
    pub fn run(&self, seed: u64) -> Result<Outcome> {
        let (output, count, what) = match *self {
            Self::Contours { ref output, count, subdivision, deformation } => {
                let count = count as usize;
                synth::write(output, &Contours { count, subdivision, deformation }.generate(seed))?;
                (output, count, "contours")
            }
            Self::Kidney { ref output, noise, rotation, bending, missing_edges } => {
                let scans = KidneyVolumes { noise, rotation, bending, missing_edges }.generate(seed)?;
                scans.write(output)?;
                (output, scans.count(), "kidneys and their manifest, all.csv,")
            }
        };
        let json = json!({ "cases": count, "folder": output.to_string_lossy(), "seed": seed });
        Ok(Outcome::new(json, format!("Wrote {count} {what} to {}.", output.display())))
    }
}

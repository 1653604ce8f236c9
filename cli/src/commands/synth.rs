use std::path::PathBuf;

use serde_json::json;
use shapefit::Result;
use shapefit_harness::synth::{self, Contours, Deformation, Subdivision};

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
}

impl Set {
    pub fn run(&self, seed: u64) -> Result<Outcome> {
        let &Self::Contours { ref output, count, subdivision, deformation } = self;
        synth::write(output, &Contours { count: count as usize, subdivision, deformation }.generate(seed))?;
        let json = json!({ "cases": count, "folder": output.to_string_lossy(), "seed": seed });
        Ok(Outcome::new(json, format!("Wrote {count} contours to {}.", output.display())))
    }
}

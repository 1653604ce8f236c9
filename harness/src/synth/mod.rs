//! Synthetic training sets. The same seed gives the same shapes.

mod contours;
mod kidney;
mod marks;
mod random;
mod scans;
mod slices;
mod volumes;

use std::path::Path;

use shapefit::Result;
use shapefit::io::{OutputDir, file_name, shape_bytes, shape_extension};
use shapefit::training::Case;

pub use contours::{Contours, Deformation, Subdivision};
pub use kidney::{Bump, Kidney, kidneys};
pub(crate) use random::{random_direction, random_turn};
pub use scans::{Scan, Scans};
pub use volumes::KidneyVolumes;

/// Writes `ID.csv` (2D) or `ID.ply` (3D) for each case, which makes `dir` a data set.
pub fn write<const D: usize>(dir: &Path, cases: &[Case<D>]) -> Result<()> {
    let output = OutputDir::new(dir, "synth")?;
    for case in cases {
        output.write(file_name(&case.id, shape_extension::<D>()), shape_bytes(&case.shape))?;
    }
    output.finish()
}

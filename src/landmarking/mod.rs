//! Landmarking volumes slice by slice, and pictures, with a model that learns as the work goes on.
//!
//! [`Marks`] give a volume an [`Orientation`], in which its slices correspond to every other case's. Each
//! slice gets an [`Outline`], by hand or from [`propose`], and [`Outline::conformed`] makes its points
//! correspond. [`Orientation::surface`] joins the outlines. A picture is one slice, and needs no marks.
//!
//! The studio's folder of work keeps the work in files. Slices are counted from zero, except in
//! messages.

mod conform;
mod detector;
mod marks;
mod orientation;
mod outline;
mod prior;
mod profile;
mod proposer;
mod settings;
mod spline;
mod stacks;
mod stitch;

pub use conform::ImageKind;
pub use marks::{Marks, Reference};
pub use orientation::Orientation;
pub use outline::Outline;
pub use profile::Profile;
pub use settings::Settings;
pub use stacks::{Stack, Start, propose};
pub use stitch::stitch;

use crate::{Error, Result};

/// Refuses coordinates that no image has, and whose squares would overflow.
fn require_coordinates<'a>(mut coordinates: impl Iterator<Item = &'a f64>) -> Result<()> {
    match coordinates.find(|x| x.is_nan() || x.abs() > 1e12) {
        Some(x) => Err(Error::invalid(format!("{x:e} cannot be a coordinate"))),
        None => Ok(()),
    }
}

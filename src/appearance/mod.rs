//! What boundaries look like in images.

mod augment;
mod gaussians;
pub(crate) mod learned;
mod probe;
mod profiles;

pub(crate) use augment::{
    Augmentation, gaussian, jigsaw, noise_image, random_rotation, random_similarity, uniform,
};
pub(crate) use gaussians::Gaussians;
pub use learned::LearnedOptions;
pub(crate) use learned::{COARSE, Example, FINE, Learned, LevelSampler, Prediction};
pub use probe::{ProfileKind, ProfileOptions};
pub(crate) use profiles::Level;
pub use profiles::{ProfileMatch, Profiles};

use crate::geometry::Boundary;
use crate::training::Cases;
use crate::{Error, Result};

/// What to learn from the images.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AppearanceOptions {
    /// Small networks that find the object, outline it and judge the result.
    Learned(LearnedOptions),
    /// Grey-level profiles, as in the classic active shape model. They are quick to learn, and need a start.
    Profile(ProfileOptions),
}

impl Default for AppearanceOptions {
    fn default() -> Self {
        Self::Learned(LearnedOptions::default())
    }
}

impl From<LearnedOptions> for AppearanceOptions {
    fn from(options: LearnedOptions) -> Self {
        Self::Learned(options)
    }
}

impl From<ProfileOptions> for AppearanceOptions {
    fn from(options: ProfileOptions) -> Self {
        Self::Profile(options)
    }
}

pub(crate) fn require_boundary<const D: usize>(mean: &Boundary<D>) -> Result<()> {
    match mean.is_closed_manifold() {
        true => Ok(()),
        false => Err(Error::invalid(
            "an appearance is learned across a closed boundary, and these shapes have none",
        )),
    }
}

/// The mean voxel spacing in the images of the three cases at the quartiles of size.
pub(crate) fn typical_voxel<const D: usize>(cases: &dyn Cases<D>) -> Result<f64> {
    // Picked by the shapes' sizes, so that the choice does not depend on the cases' order.
    let sizes = (0..cases.count()).map(|index| Ok((cases.shape(index)?.size(), index)));
    let mut sizes = sizes.collect::<Result<Vec<_>>>()?;
    sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let spacing = |quarter: usize| Ok(cases.image(sizes[quarter * sizes.len() / 4].1)?.grid.to_world.scale());
    Ok([1, 2, 3].map(spacing).into_iter().sum::<Result<f64>>()? / 3.0)
}

//! What boundaries look like in images.

mod gaussians;
mod probe;
mod profiles;

pub(crate) use gaussians::Gaussians;
pub use probe::{ProfileKind, ProfileOptions};
pub(crate) use profiles::Level;
pub use profiles::Profiles;

//! The cases whose correspondence should not be trusted without a look.

use super::cases::for_each;
use super::{Cases, Model, Quality};
use crate::align::{RotationPrior, is_pose_ambiguous};
use crate::median::median;
use crate::parameters::parameters;
use crate::{Progress, Result};

parameters! {
    struct DoubtParameters {
        /// A case's correspondence is doubtful if its distortion is this many times the median case's,
        distortion_ratio: f64 = 2.5,
        /// and over this.
        harmless_distortion: f64 = 0.15,
        /// It always is over this, even if most cases are. Hands with moving fingers have 0.1.
        gross_distortion: f64 = 0.6,
    }
}

impl<const D: usize> Model<D> {
    /// The places of the `cases` that fit about as well in another pose, with no common orientation to decide.
    pub(crate) fn ambiguous_poses(
        &self,
        cases: &dyn Cases<D>,
        progress: &dyn Progress,
    ) -> Result<Vec<usize>> {
        let registration = self.encoder.registration();
        let Some(registration) = registration.filter(|own| own.aligner.rotation_prior == RotationPrior::Free)
        else {
            return Ok(Vec::new());
        };
        let all = for_each(cases, "Checking the poses", progress, |_, shape| {
            Ok(is_pose_ambiguous(registration, shape))
        })?;
        Ok((0..all.len()).filter(|&index| all[index]).collect())
    }

    /// The places of the `cases` onto which registration had to stretch the model's points far more than usual.
    pub(crate) fn doubtful_correspondence(&self, cases: &[Quality]) -> Vec<usize> {
        let DoubtParameters { distortion_ratio, harmless_distortion, gross_distortion } = Default::default();
        let most = (distortion_ratio * median(cases.iter().map(|case| case.distortion)))
            .clamp(harmless_distortion, gross_distortion);
        let is_doubtful = |case: &&Quality| self.encoder.registration().is_some() && case.distortion > most;
        cases.iter().filter(is_doubtful).map(|case| case.index).collect()
    }
}

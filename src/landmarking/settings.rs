//! The slices of a piece of work, and their numbers of points.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::ImageKind;
use crate::parameters::parameters;
use crate::{Error, Result};

pub(super) const MOST_POINTS: usize = 2000;

parameters! {
    /// The numbers of slices and points that new work starts with.
    struct StartingCounts {
        /// The slices of a volume.
        slices: usize = 12,
        /// The points on its middle slices.
        slice_points: usize = 20,
        /// Towards the ends they taper to no fewer than these.
        fewest_points: usize = 8,
        /// The points on a picture.
        picture_points: usize = 32,
    }
}

/// What all the cases of one piece of work share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The number of points on each slice. Its length is the number of slices.
    pub points: Vec<usize>,
    /// Slices that look alike, and learn from each other's outlines. Any other slice is on its own.
    pub groups: Vec<Vec<usize>>,
}

impl Settings {
    /// The greatest number of slices.
    pub const MOST_SLICES: usize = 200;

    /// Twelve slices of up to 20 points, or 32 points on a picture.
    pub fn default_for(kind: ImageKind) -> Self {
        let StartingCounts { slices, slice_points, picture_points, .. } = Default::default();
        if kind == ImageKind::Slice {
            Self::tapered(slices, slice_points)
        } else {
            Self::tapered(1, picture_points)
        }
    }

    /// No groups, `points` on the middle slices, and fewer towards the ends, where an object narrows.
    pub fn tapered(slices: usize, points: usize) -> Self {
        let count = |slice: usize| {
            let width = (PI * (slice + 1) as f64 / (slices + 1) as f64).sin().sqrt();
            ((points as f64 * width).round() as usize)
                .max(points.min(StartingCounts::default().fewest_points))
        };
        // A huge count must not be allocated. One slice over the limit is enough for `check` to refuse it.
        Self { points: (0..slices.min(Self::MOST_SLICES + 1)).map(count).collect(), groups: Vec::new() }
    }

    /// The number of slices.
    pub fn slices(&self) -> usize {
        self.points.len()
    }

    /// The slices whose outlines a slice learns from: itself, and then the rest of its group.
    pub fn group(&self, slice: usize) -> Vec<usize> {
        let others = self.groups.iter().filter(|group| group.contains(&slice)).flatten().copied();
        [slice].into_iter().chain(others.filter(|&other| other != slice)).collect()
    }

    /// # Errors
    /// Unless there are 1 to 200 slices of 3 to 2,000 points, and no slice is in two groups.
    pub fn check(&self) -> Result<()> {
        if !(1..=Self::MOST_SLICES).contains(&self.slices()) {
            return Err(Error::invalid(format!("there must be from 1 to {} slices", Self::MOST_SLICES)));
        }
        if let Some(count) = self.points.iter().find(|count| !(3..=MOST_POINTS).contains(count)) {
            return Err(Error::invalid(format!("a slice takes from 3 to {MOST_POINTS} points, not {count}")));
        }
        let mut is_grouped = vec![false; self.slices()];
        for &slice in self.groups.iter().flatten() {
            self.require_slice(slice)?;
            if std::mem::replace(&mut is_grouped[slice], true) {
                return Err(Error::invalid(format!("slice {} is in the groups twice", slice + 1)));
            }
        }
        Ok(())
    }

    /// Fails unless there is a slice of this number, counted from 0.
    pub fn require_slice(&self, slice: usize) -> Result<()> {
        match slice < self.slices() {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "there is no slice {}: the last is {}",
                slice.saturating_add(1),
                self.slices()
            ))),
        }
    }
}

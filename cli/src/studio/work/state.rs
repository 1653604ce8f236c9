//! The work as the folder gives it out.

use serde::{Deserialize, Serialize};

use shapefit::image::Plane;
use shapefit::landmarking::{Marks, Orientation, Outline, Reference, Settings};
use shapefit::{Error, Result};

/// The settings, as they are saved.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WorkSettings {
    /// How many times they have been changed.
    pub revision: u64,
    /// The settings.
    pub settings: Settings,
}

/// What a save of a case is based on. A slice's number means nothing without the settings, so they count too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// How many times the settings have been changed.
    pub settings: u64,
    /// How many times the case has been saved.
    pub case: u64,
}

/// The work on one case, under the present settings.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CaseWork {
    /// The case's name.
    pub id: String,
    /// What to base the next save on.
    pub revision: Revision,
    /// Its marks. A picture has none.
    pub marks: Marks,
    /// Earlier marks under which outlines were accepted, oldest first. Saving them again brings those back.
    pub replaced_marks: Vec<Marks>,
    /// What was accepted under each of those.
    pub replaced_work: Vec<Tally>,
    /// The plane of the lines, once they give one.
    pub reference: Option<Reference>,
    /// The frame of the marks, once they give one.
    pub orientation: Option<Orientation>,
    /// Why a volume has no orientation, in words for the user.
    pub lacks: Option<String>,
    /// Each slice. A volume has none until it is oriented, and a picture has one.
    pub slices: Vec<SliceWork>,
}

/// The outlines that were accepted under one set of marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The number of slices at which most of them lie on a slice.
    pub slices: usize,
    /// How many do.
    pub accepted: usize,
}

/// The work on one slice.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SliceWork {
    /// Where a volume's slice lies.
    pub plane: Option<Plane>,
    /// The outline that is learned from and exported.
    pub accepted: Option<Outline>,
    /// The outline that is being edited. It leaves the accepted one as it is.
    pub draft: Option<Outline>,
    /// Whether the draft was drawn on a plane nearby, under other marks or another number of slices.
    pub is_carried: bool,
}

impl CaseWork {
    /// Whether every slice has an accepted outline.
    pub fn is_finished(&self) -> bool {
        !self.slices.is_empty() && self.slices.iter().all(|slice| slice.accepted.is_some())
    }

    pub(super) fn slice(&self, slice: usize) -> Result<&SliceWork> {
        let cause =
            || self.lacks.clone().unwrap_or_else(|| format!("there is no slice {}", slice.saturating_add(1)));
        self.slices.get(slice).ok_or_else(|| Error::invalid(cause()))
    }
}

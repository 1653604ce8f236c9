//! The page's edits, as calls on the folder of landmarking work.

use serde::Deserialize;
use shapefit::landmarking::{Marks, Outline, Settings};
use shapefit::{Error, Result};

use super::{CaseWork, Revision, WorkFolder, WorkSettings};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Marks(Marks),
    Draft(usize, Option<Outline>),
    Accept(usize, Outline),
    Withdraw(usize),
    /// The accepted outline and the draft.
    Restore(usize, Option<Outline>, Option<Outline>),
}

impl Edit {
    pub fn save(self, work: &WorkFolder, case: &str, revision: Revision) -> Result<CaseWork> {
        match self {
            Self::Marks(marks) => work.save_marks(case, revision, marks),
            Self::Draft(slice, draft) => work.save_draft(case, revision, slice, draft),
            Self::Accept(slice, outline) => work.accept(case, revision, slice, &outline),
            Self::Withdraw(slice) => work.withdraw(case, revision, slice),
            Self::Restore(slice, accepted, draft) => work.restore(case, revision, slice, accepted, draft),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingsChange {
    /// So many slices, as they last were. A new number keeps the groups, as far as their slices stay.
    Slices(usize),
    /// So many points on the widest slice, and fewer towards the ends.
    Widest(usize),
    /// A slice, and its number of points.
    Points(usize, usize),
    Groups(Vec<Vec<usize>>),
    To(Settings),
}

impl SettingsChange {
    pub fn save(self, work: &WorkFolder, revision: u64) -> Result<WorkSettings> {
        let mut settings = work.settings()?.settings;
        match self {
            Self::Slices(slices) if slices == settings.slices() => {}
            Self::Slices(slices) => {
                settings = work.earlier_settings(slices)?.unwrap_or_else(|| resliced(settings, slices));
            }
            Self::Widest(points) => settings.points = Settings::tapered(settings.slices(), points).points,
            Self::Points(slice, points) => {
                settings.require_slice(slice)?;
                settings.points[slice] = points;
            }
            Self::Groups(groups) => settings.groups = groups,
            Self::To(others) => settings = others,
        }
        work.save_settings(revision, settings)
    }
}

fn resliced(Settings { points, mut groups }: Settings, slices: usize) -> Settings {
    groups.iter_mut().for_each(|group| group.retain(|&slice| slice < slices));
    groups.retain(|group| group.len() > 1);
    Settings { groups, ..Settings::tapered(slices, points.into_iter().max().unwrap_or(0)) }
}

/// One of a case's slices.
pub fn nth<T>(slices: &[T], slice: usize) -> Result<&T> {
    slices.get(slice).ok_or_else(|| Error::invalid("there is no such slice"))
}

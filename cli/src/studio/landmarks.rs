//! The page's edits, as calls on the folder of landmarking work.

use serde::Deserialize;
use serde_json::json;
use shapefit::dataset::Entry;
use shapefit::landmarking::{Marks, Outline, Settings};
use shapefit::{Error, Result};

use super::reply::Reply;
use super::{CaseWork, Revision, SliceWork, WorkFolder, WorkSettings};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Marks(Marks),
    Draft(usize, Option<Outline>),
    Accept(usize, Outline),
    Withdraw(usize),
}

impl Edit {
    pub fn save(self, work: &WorkFolder, case: &str, revision: Revision) -> Result<CaseWork> {
        match self {
            Self::Marks(marks) => work.save_marks(case, revision, marks),
            Self::Draft(slice, draft) => work.save_draft(case, revision, slice, draft),
            Self::Accept(slice, outline) => work.accept(case, revision, slice, &outline),
            Self::Withdraw(slice) => work.withdraw(case, revision, slice),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingsChange {
    /// So many slices, with so many points on the widest. Groups stay, as far as their slices do.
    Tapered(usize, usize),
    To(Settings),
}

impl SettingsChange {
    pub fn save(self, work: &WorkFolder, revision: u64) -> Result<WorkSettings> {
        let settings = match self {
            Self::Tapered(slices, points) => {
                let mut groups = work.settings()?.settings.groups;
                groups.iter_mut().for_each(|group| group.retain(|&slice| slice < slices));
                groups.retain(|group| group.len() > 1);
                Settings { groups, ..Settings::tapered(slices, points) }
            }
            Self::To(settings) => settings,
        };
        work.save_settings(revision, settings)
    }
}

/// How far each case is.
pub fn standing(work: &WorkFolder) -> Reply {
    let state = |slice: &SliceWork| match (&slice.accepted, &slice.draft) {
        (Some(_), _) => "good",
        (None, Some(_)) => "draft",
        (None, None) => "",
    };
    let case = |Entry { id, .. }: &Entry| match work.case(id) {
        Ok(case) => json!({ "id": id, "slices": Vec::from_iter(case.slices.iter().map(state)) }),
        Err(error) => json!({ "id": id, "slices": [], "error": error.to_string() }),
    };
    Reply::of(json!({ "cases": Vec::from_iter(work.entries().iter().map(case)) }))
}

/// One of a case's slices.
pub fn nth<T>(slices: &[T], slice: usize) -> Result<&T> {
    slices.get(slice).ok_or_else(|| Error::invalid("there is no such slice"))
}

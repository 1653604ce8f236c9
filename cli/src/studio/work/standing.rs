//! How far each case is, which depends on the others: all need the same key points.

use rayon::prelude::*;
use serde::Serialize;
use shapefit::dataset::Entry;
use shapefit::io::Input;
use shapefit::{Result, some_of};

use super::{CaseWork, SliceWork, WorkFolder, WorkSettings};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum SliceState {
    Empty,
    Draft,
    /// Accepted, but with fewer key points than in another case.
    Keys,
    Good,
}

#[derive(Serialize)]
pub struct Standing {
    id: String,
    slices: Vec<SliceState>,
    /// Why it is not exported, unless it is.
    pub(super) lacks: Option<String>,
    /// Whether that is a fault of its files, and not work that remains.
    is_faulty: bool,
    /// Whether an accepted outline has a draft beside it.
    has_drafts: bool,
}

impl WorkFolder {
    pub(in crate::studio) fn standing(&self) -> Result<Vec<Standing>> {
        Ok(standings(self.entries(), &self.works(&self.settings()?)))
    }

    /// The work on every case. It is read after each edit.
    pub(super) fn works(&self, saved: &WorkSettings) -> Vec<Result<CaseWork>> {
        (0..self.entries().len()).into_par_iter().map(|index| self.work(index, saved)).collect()
    }
}

pub(super) fn standings(entries: &[Entry], works: &[Result<CaseWork>]) -> Vec<Standing> {
    let keys = |slice: &SliceWork| slice.accepted.as_ref().map(|outline| outline.keys.len());
    let sound = || works.iter().flatten();
    let most_on = |slice: usize| sound().filter_map(|work| keys(work.slices.get(slice)?)).max();
    let most_keys =
        Vec::from_iter((0..sound().map(|work| work.slices.len()).max().unwrap_or(0)).map(most_on));
    let state = |(slice, &most): (&SliceWork, &Option<usize>)| match (keys(slice), &slice.draft) {
        (None, None) => SliceState::Empty,
        (None, Some(_)) => SliceState::Draft,
        (own, _) if own < most => SliceState::Keys,
        _ => SliceState::Good,
    };
    let standing = |(entry, work): (&Entry, &Result<CaseWork>)| {
        let drawn = work.as_ref().map_or(&[][..], |work| &work.slices);
        let slices = Vec::from_iter(drawn.iter().zip(&most_keys).map(state));
        let gone = entry.image.iter().flat_map(Input::paths).find(|path| !path.exists());
        let fault = work
            .as_ref()
            .err()
            .map(ToString::to_string)
            .or(gone.map(|path| format!("its image {} is gone", path.display())));
        Standing {
            id: entry.id.clone(),
            is_faulty: fault.is_some(),
            lacks: fault.or_else(|| remaining(&slices)),
            has_drafts: drawn.iter().any(|slice| slice.accepted.is_some() && slice.draft.is_some()),
            slices,
        }
    };
    entries.iter().zip(works).map(standing).collect()
}

/// The work that remains on a case, in words.
fn remaining(slices: &[SliceState]) -> Option<String> {
    let accepted = slices.iter().filter(|state| matches!(state, SliceState::Keys | SliceState::Good)).count();
    let short =
        Vec::from_iter((1..).zip(slices).filter(|(_, state)| **state == SliceState::Keys).map(|(k, _)| k));
    match (slices.len(), short.len()) {
        (0, _) => Some("not oriented".into()),
        (count, _) if accepted < count => Some(format!("{accepted} of {count} accepted")),
        (_, 0) => None,
        (1, _) => Some("fewer key points than another case".into()),
        (_, count) => {
            let noun = if count == 1 { "slice" } else { "slices" };
            Some(format!("fewer key points than another case, on {noun} {}", some_of(short)))
        }
    }
}

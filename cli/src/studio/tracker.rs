//! The progress of long work, for the page to ask about.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use shapefit::{Note, Progress};

use crate::terminal::spelled;

#[derive(Clone, Default, Serialize)]
pub struct State {
    stage: String,
    done: usize,
    steps: usize,
}

/// The latest stage of any request.
#[derive(Default)]
pub struct Tracker(Mutex<State>);

/// One request's progress. Its stage ends with it.
pub struct Watch<'a> {
    tracker: &'a Tracker,
    has_begun: AtomicBool,
    notes: Mutex<Vec<String>>,
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tracker {
    pub fn state(&self) -> State {
        locked(&self.0).clone()
    }

    pub fn watch(&self) -> Watch<'_> {
        Watch { tracker: self, has_begun: AtomicBool::new(false), notes: Mutex::default() }
    }
}

impl Watch<'_> {
    /// The notes since the last call, each once.
    pub fn take_notes(&self) -> Vec<String> {
        let (mut notes, mut seen) = (std::mem::take(&mut *locked(&self.notes)), HashSet::new());
        // Work that is done again without its faulty cases repeats its notes.
        notes.retain(|note| seen.insert(note.clone()));
        notes
    }
}

impl Progress for Watch<'_> {
    fn stage(&self, name: &str, steps: usize) {
        self.has_begun.store(true, Ordering::Relaxed);
        *locked(&self.tracker.0) = State { stage: name.to_owned(), done: 0, steps };
    }

    fn step(&self) -> shapefit::Result<()> {
        locked(&self.tracker.0).done += 1;
        Ok(())
    }

    fn note(&self, note: &Note) {
        locked(&self.notes).push(spelled(&note.message()));
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        if *self.has_begun.get_mut() {
            *locked(&self.tracker.0) = State::default();
        }
    }
}

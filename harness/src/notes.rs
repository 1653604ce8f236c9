use shapefit::{Note, Progress, Spelling};

/// Passes notes on, but no stages or steps: a comparison builds many models, and shows its own progress over them all.
pub(crate) struct NotesOnly<'a>(pub &'a dyn Progress);

impl Progress for NotesOnly<'_> {
    fn note(&self, note: &Note) {
        self.0.note(note);
    }

    fn spelling(&self) -> Spelling {
        self.0.spelling()
    }
}

/// The `notes` as the user of `progress` reads them.
pub(crate) fn sentences(notes: &[Note], progress: &dyn Progress) -> Vec<String> {
    notes.iter().map(|note| note.message().spelled(progress.spelling())).collect()
}

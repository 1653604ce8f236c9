use std::sync::Mutex;

use shapefit::{Progress, Silent};

/// Passes each note on once, and keeps it for the report.
pub(crate) struct Notes<'a> {
    listener: &'a dyn Progress,
    heard: Mutex<Vec<String>>,
    passes_stages: bool,
}

impl<'a> Notes<'a> {
    /// Stages and steps stop here: a comparison builds many models, and shows its own progress over them all.
    pub fn new(listener: &'a dyn Progress) -> Self {
        Self { listener, heard: Mutex::default(), passes_stages: false }
    }

    /// The same, but stages and steps pass too.
    pub fn with_stages(listener: &'a dyn Progress) -> Self {
        Self { passes_stages: true, ..Self::new(listener) }
    }

    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().expect("no listener panicked").clone()
    }
}

impl Progress for Notes<'_> {
    fn stage(&self, name: &str, steps: usize) {
        if self.passes_stages {
            self.listener.stage(name, steps);
        }
    }

    fn step(&self) -> shapefit::Result<()> {
        if self.passes_stages { self.listener.step() } else { Silent.step() }
    }

    fn note(&self, message: &str) {
        let mut heard = self.heard.lock().expect("no listener panicked");
        if !heard.iter().any(|earlier| earlier == message) {
            heard.push(message.into());
            self.listener.note(message);
        }
    }
}

use std::sync::Mutex;

use shapefit::Progress;

/// Passes each note on once, and keeps it for the report. Stages and steps stop here: a comparison
/// builds many models, and shows its own progress over them all.
pub(crate) struct Notes<'a> {
    listener: &'a dyn Progress,
    heard: Mutex<Vec<String>>,
}

impl<'a> Notes<'a> {
    pub fn new(listener: &'a dyn Progress) -> Self {
        Self { listener, heard: Mutex::default() }
    }

    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().expect("no listener panicked").clone()
    }
}

impl Progress for Notes<'_> {
    fn note(&self, message: &str) {
        let mut heard = self.heard.lock().expect("no listener panicked");
        if !heard.iter().any(|earlier| earlier == message) {
            heard.push(message.into());
            self.listener.note(message);
        }
    }
}

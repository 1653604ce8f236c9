//! How the library reports on its work.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use rayon::iter::Either;
use rayon::prelude::*;

use crate::{Error, Finding, Message, Note, Result, Spelling, checkpoint, field_spelling};

/// Hears how long work is going. The library itself never prints.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins, and the one before it is over.
    fn stage(&self, _name: &str, _steps: usize) {}

    /// One step is done. Called from any thread.
    ///
    /// # Errors
    /// Return [`Error::Cancelled`] to cancel the work, and keep returning it, since other threads ask too. The
    /// job then returns that error. By default this is a [`checkpoint`].
    fn step(&self) -> Result<()> {
        checkpoint()
    }

    /// Something that the user should know: a decision taken, a repair made, or a case to look at.
    fn note(&self, _note: &Note) {}

    /// How its user writes an option, for the messages that go into a table or a report.
    fn spelling(&self) -> Spelling {
        field_spelling
    }
}

impl dyn Progress + '_ {
    /// Notes a [`Finding::Remark`].
    pub fn remark(&self, sentence: impl Into<Message>) {
        self.note(&Finding::Remark(sentence.into()).about_all());
    }
}

/// So that a struct of options can hold one, and be [`Silent`] by default.
impl Default for &dyn Progress {
    fn default() -> Self {
        &Silent
    }
}

impl fmt::Debug for dyn Progress + '_ {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// A [`Progress`] that ignores everything.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}

/// A [`Progress`] that passes everything on to another, and keeps the notes. It drops one that it has heard before.
#[derive(Debug)]
pub struct Notes<'a> {
    listener: &'a dyn Progress,
    heard: Mutex<Vec<Note>>,
}

impl<'a> Notes<'a> {
    /// Starts with no notes.
    pub fn new(listener: &'a dyn Progress) -> Self {
        Self { listener, heard: Mutex::default() }
    }

    /// The notes so far, in order.
    pub fn heard(&self) -> Vec<Note> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Progress for Notes<'_> {
    fn stage(&self, name: &str, steps: usize) {
        self.listener.stage(name, steps);
    }

    fn step(&self) -> Result<()> {
        self.listener.step()
    }

    fn spelling(&self) -> Spelling {
        self.listener.spelling()
    }

    fn note(&self, note: &Note) {
        let mut heard = self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        if !heard.contains(note) {
            heard.push(note.clone());
            self.listener.note(note);
        }
    }
}

/// The result of `work` on each of `items`, in order and as one step each. One that fails does not stop the others.
///
/// Those that run out of memory are tried again at the end, one at a time, so that only an item that is too
/// large on its own fails for that.
///
/// # Errors
/// If the work is cancelled. No further item is then begun.
pub fn in_steps<I: ParallelIterator<Item: Clone>, T: Send>(
    items: I,
    progress: &dyn Progress,
    work: impl Fn(I::Item) -> Result<T> + Sync,
) -> Result<Vec<Result<T>>> {
    let attempt = |item| checkpoint().and_then(|()| work(item));
    let finish = |result| match result {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        result => progress.step().and_then(|()| checkpoint()).map(|()| result),
    };
    let beside_others = |item: I::Item| match attempt(item.clone()) {
        Err(error) if error.is_out_of_memory() => Ok(Either::Right(item)),
        result => finish(result).map(Either::Left),
    };
    let tried: Vec<_> = items.map(beside_others).collect::<Result<_>>()?;
    tried.into_iter().map(|tried| tried.either(Ok, |item| finish(attempt(item)))).collect()
}

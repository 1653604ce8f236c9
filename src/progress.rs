//! How the library reports on its work.

use rayon::prelude::*;

use crate::{Error, Result, checkpoint};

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

    /// Something that the user should know: a decision taken, or a repair made.
    fn note(&self, _message: &str) {}
}

/// A [`Progress`] that ignores everything.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}

/// The result of `work` on each of `items`, in order and as one step each. One that fails does not stop the others.
///
/// # Errors
/// If the work is cancelled. No further item is then begun.
pub fn in_steps<I: ParallelIterator, T: Send>(
    items: I,
    progress: &dyn Progress,
    work: impl Fn(I::Item) -> Result<T> + Sync,
) -> Result<Vec<Result<T>>> {
    let step = |item| {
        checkpoint()?;
        match work(item) {
            Err(Error::Cancelled) => Err(Error::Cancelled),
            result => progress.step().and_then(|()| checkpoint()).map(|()| result),
        }
    };
    items.map(step).collect()
}

//! How the library reports on its work.

/// Hears how long work is going. The library itself never prints.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins, and the one before it is over.
    fn stage(&self, _name: &str, _steps: usize) {}

    /// One step is done. Called from any thread. For work to stop promptly, it must be a
    /// [`checkpoint`](crate::checkpoint).
    fn step(&self) {
        crate::checkpoint();
    }

    /// Something that the user should know: a decision taken, or a repair made.
    fn note(&self, _message: &str) {}
}

/// A [`Progress`] that ignores everything.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}

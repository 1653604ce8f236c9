//! Work without the GIL, on threads that stop for Ctrl-C and that a fork does not share.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use shapefit::{Note, Progress, Result, Spelling, Workers, alone, checkpoint};

use crate::errors::{argument_spelling, exception, of_panic};

/// More idle pools than this are shut down.
const MOST_IDLE: usize = 16;

/// Pools that wait for a call, each with its process and the threads that it was asked for. Every call has
/// one to itself, so that stopping it stops no other. Rayon's global pool would hang after a fork.
///
/// It is locked only under the GIL, which a thread that forks holds, so no child finds it locked.
static IDLE: Mutex<Vec<(u32, usize, Workers)>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the workers have said, until the calling thread passes it on.
#[derive(Default)]
struct Heard {
    notes: Mutex<Vec<String>>,
    stage: Mutex<(String, usize)>,
    done: AtomicUsize,
}

impl Progress for Heard {
    fn stage(&self, name: &str, steps: usize) {
        let mut stage = lock(&self.stage);
        *stage = (name.to_owned(), steps);
        self.done.store(0, Ordering::Relaxed);
    }

    fn step(&self) -> Result<()> {
        self.done.fetch_add(1, Ordering::Relaxed);
        checkpoint()
    }

    fn note(&self, note: &Note) {
        lock(&self.notes).push(note.message().spelled(argument_spelling));
    }

    fn spelling(&self) -> Spelling {
        argument_spelling
    }
}

/// How to run a call: on how many threads (0 for one a core), and whom to tell of notes and of progress.
#[derive(FromPyObject)]
pub struct Run<'py>(usize, Bound<'py, PyAny>, Option<Bound<'py, PyAny>>);

impl<'py> Run<'py> {
    pub fn py(&self) -> Python<'py> {
        self.1.py()
    }

    /// Does `work` on a pool. An exception from a signal's handler or from a listener stops it.
    pub fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Progress) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        // Boxed, so that the machinery is compiled once.
        let done = self.on_pool(Box::new(|progress| Ok(Box::new(work(progress)?))))?;
        Ok(*done.downcast().expect("the result has the work's type"))
    }

    /// Does work that has no use for more threads on this one, which spares it the hand-over.
    pub fn here<T: Send>(&self, work: impl FnOnce(&dyn Progress) -> Result<T> + Send) -> PyResult<T> {
        let (heard, glance) =
            (Heard::default(), || Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(())));
        let result = self.1.py().detach(|| alone(|| work(&heard), glance))?;
        tell(&heard, &self.1, self.2.as_ref())?;
        result.map_err(of_panic)?.map_err(exception)
    }

    /// Does `work` here if it `is_serial`, and otherwise on a pool.
    pub fn either<T: Send + 'static>(
        &self,
        is_serial: bool,
        work: impl FnOnce(&dyn Progress) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        if is_serial { self.here(work) } else { self.work(work) }
    }

    fn on_pool(&self, work: Work) -> PyResult<Done> {
        let Self(threads, note, progress) = self;
        let (process, heard) = (std::process::id(), Arc::<Heard>::default());
        let workers =
            idle(process, *threads).map_or_else(|| Workers::new(*threads), Ok).map_err(exception)?;

        let listeners = (note.as_unbound(), progress.as_ref().map(Bound::as_unbound));
        let glance = || {
            // An interpreter that is shutting down can be told nothing.
            Python::try_attach(|py| {
                py.check_signals()?;
                tell(&heard, listeners.0.bind(py), listeners.1.map(|progress| progress.bind(py)))
            })
            .unwrap_or(Ok(()))
        };
        let told = Arc::clone(&heard);
        let (result, workers) = note.py().detach(|| workers.run(move || work(&*told), glance))?;

        let mut idle = lock(&IDLE);
        idle.push((process, *threads, workers));
        if idle.len() > MOST_IDLE {
            idle.remove(0);
        }
        drop(idle);
        tell(&heard, note, progress.as_ref())?;
        result.map_err(of_panic)?.map_err(exception)
    }
}

type Done = Box<dyn std::any::Any + Send>;
type Work = Box<dyn FnOnce(&dyn Progress) -> Result<Done> + Send>;

fn idle(process: u32, threads: usize) -> Option<Workers> {
    let mut idle = lock(&IDLE);
    // A child has none of its parent's threads, and dropping their pool could wait on a lock of theirs.
    idle.extract_if(.., |pool| pool.0 != process).for_each(mem::forget);
    let at = idle.iter().rposition(|pool| pool.1 == threads)?;
    Some(idle.remove(at).2)
}

fn tell(heard: &Heard, note: &Bound<PyAny>, progress: Option<&Bound<PyAny>>) -> PyResult<()> {
    let notes = mem::take(&mut *lock(&heard.notes));
    notes.iter().try_for_each(|message| note.call1((message,)).map(drop))?;
    let Some(progress) = progress else { return Ok(()) };
    let (stage, steps) = lock(&heard.stage).clone();
    if !stage.is_empty() {
        progress.call1((stage, heard.done.load(Ordering::Relaxed).min(steps), steps))?;
    }
    Ok(())
}

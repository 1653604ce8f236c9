//! Work that can be stopped from outside.

use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// How often the calling thread asks whether to go on.
const GLANCE: Duration = Duration::from_millis(50);
/// How long it then waits for the work to end. Only one huge matrix operation takes longer.
const GRACE: Duration = Duration::from_secs(1);

thread_local! {
    /// Whether this thread's work is to stop. A thread whose work cannot has none.
    static STOPS: RefCell<Option<Rc<dyn Fn() -> bool>>> = const { RefCell::new(None) };
    /// A pool of just this thread.
    static OWN_POOL: OnceCell<Option<rayon::ThreadPool>> = const { OnceCell::new() };
}

/// A place at which work may be cancelled.
///
/// # Errors
/// [`Error::Cancelled`], if this thread works for [`Workers`] or [`alone`] and was told to stop. Every later
/// checkpoint of that work then fails too.
pub fn checkpoint() -> Result<()> {
    if is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}

/// Whether a [`checkpoint`] would fail. An iteration that cannot fail may then end early with a valid but
/// unconverged value. The job must pass a checkpoint before it returns or stores that value.
pub(crate) fn is_cancelled() -> bool {
    STOPS.with_borrow(Clone::clone).is_some_and(|stops| stops())
}

/// As [`Workers::run`], but on this thread, for work so brief that waking another would show.
///
/// From then on, all parallel work that this thread starts outside a pool runs on it alone.
pub fn alone<T, E: 'static>(
    work: impl FnOnce() -> T,
    glance: fn() -> Result<(), E>,
) -> Result<std::thread::Result<T>, E> {
    // This fails only on a thread that has a pool already.
    let own = || rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok();
    OWN_POOL.with(|pool| _ = pool.get_or_init(own));

    let (last, reason) = (Cell::new(Instant::now()), Rc::new(RefCell::new(None)));
    let found = Rc::clone(&reason);
    let stops = move || {
        if found.borrow().is_none() && last.get().elapsed() > GLANCE {
            found.replace(glance().err());
            last.set(Instant::now());
        }
        found.borrow().is_some()
    };
    let outer = STOPS.replace(Some(Rc::new(stops)));
    let result = catch_unwind(AssertUnwindSafe(work));
    STOPS.set(outer);
    reason.take().map_or(Ok(result), Err)
}

/// A pool of threads that does one piece of work at a time, and can cancel it at the next [`checkpoint`].
pub struct Workers {
    pool: rayon::ThreadPool,
    stop: Arc<AtomicBool>,
}

impl Workers {
    /// Starts so many threads, or for zero one a core.
    pub fn new(threads: usize) -> Result<Self> {
        let stop = Arc::<AtomicBool>::default();
        let watched = Arc::clone(&stop);
        let watch = move |_| {
            let stop = Arc::clone(&watched);
            STOPS.set(Some(Rc::new(move || stop.load(Ordering::Relaxed))));
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).start_handler(watch).build();
        Ok(Self { pool: pool.map_err(|e| Error::invalid(format!("cannot start the threads: {e}")))?, stop })
    }

    /// Does `work`, and gives its result or its panic, and the threads for more.
    ///
    /// Meanwhile it calls `glance` twenty times a second. An error from that cancels the work, ends the
    /// threads, and is returned in place of the result.
    pub fn run<T: Send + 'static, E>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
        mut glance: impl FnMut() -> Result<(), E>,
    ) -> Result<(std::thread::Result<T>, Self), E> {
        let (sender, receiver) = channel();
        self.pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(work))));
        loop {
            match receiver.recv_timeout(GLANCE) {
                Ok(result) => return Ok((result, self)),
                Err(RecvTimeoutError::Disconnected) => unreachable!("the work always answers"),
                Err(RecvTimeoutError::Timeout) => glance().inspect_err(|_| {
                    self.stop.store(true, Ordering::Relaxed);
                    _ = receiver.recv_timeout(GRACE);
                })?,
            }
        }
    }
}

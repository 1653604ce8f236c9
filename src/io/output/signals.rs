//! Holding back Ctrl-C while outputs are renamed into place.

/// While one exists, a signal that asks the process to end is held back. It is raised when the last is dropped.
pub(crate) struct HeldSignals(());

impl HeldSignals {
    pub fn new() -> Self {
        #[cfg(unix)]
        unix::hold();
        Self(())
    }
}

#[cfg(unix)]
impl Drop for HeldSignals {
    fn drop(&mut self) {
        unix::release();
    }
}

/// A signal mask would not do, since it covers one thread and the signal may go to any other.
#[cfg(unix)]
mod unix {
    use std::sync::atomic::{AtomicI32, Ordering};
    use std::sync::{Mutex, PoisonError};

    use libc::{SIGHUP, SIGINT, SIGTERM, c_int, sigaction};

    /// The number of holders, and the program's own action for each signal.
    static HELD: Mutex<(usize, Vec<(c_int, sigaction)>)> = Mutex::new((0, Vec::new()));
    /// The signal that came meanwhile, or zero.
    static PENDING: AtomicI32 = AtomicI32::new(0);

    extern "C" fn remember(signal: c_int) {
        PENDING.store(signal, Ordering::SeqCst);
    }

    pub fn hold() {
        let (holders, actions) = &mut *HELD.lock().unwrap_or_else(PoisonError::into_inner);
        *holders += 1;
        if *holders > 1 {
            return;
        }
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // SAFETY: zeros are a valid action, and the handler only stores to an atomic.
            unsafe {
                let [mut ours, mut theirs]: [sigaction; 2] = std::mem::zeroed();
                ours.sa_sigaction = remember as extern "C" fn(c_int) as usize;
                ours.sa_flags = libc::SA_RESTART;
                if sigaction(signal, &ours, &mut theirs) == 0 {
                    actions.push((signal, theirs));
                }
            }
        }
    }

    pub fn release() {
        let (holders, actions) = &mut *HELD.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders > 0 {
            return;
        }
        for (signal, theirs) in actions.drain(..) {
            // SAFETY: this is the action that the system gave for this signal.
            unsafe { sigaction(signal, &theirs, std::ptr::null_mut()) };
        }
        match PENDING.swap(0, Ordering::SeqCst) {
            0 => {}
            // SAFETY: raising a signal has no precondition.
            signal => _ = unsafe { libc::raise(signal) },
        }
    }
}

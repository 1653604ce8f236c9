//! Timing on request, so that two sides can take turns. `benchmarks/serving.py` is the same for Python.

use std::hint::black_box;
use std::time::Instant;

use shapefit::{Error, Result};

/// For each count on standard input, does `work` so often, and prints the CPU and wall seconds of one call.
/// Gives the last result.
pub fn serve<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut last = None;
    for line in std::io::stdin().lines() {
        let repeats: u32 = line.map_err(Error::invalid)?.parse().map_err(Error::invalid)?;
        let (cpu, wall) = (cpu_seconds(), Instant::now());
        for _ in 0..repeats {
            // Two results at once would raise the peak memory.
            drop(last.take());
            last = Some(black_box(work()?));
        }
        let repeats = f64::from(repeats);
        println!("{} {}", (cpu_seconds() - cpu) / repeats, wall.elapsed().as_secs_f64() / repeats);
    }
    last.ok_or_else(|| Error::invalid("no call was asked for"))
}

/// Of all the process's threads.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

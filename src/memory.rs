//! Asking for memory before it is used, since an allocation that fails aborts the process.
//!
//! Work whose memory grows with its input first makes a [`Claim`]. That is granted if the process has room for
//! it and for the claims that other threads hold, under its resource limits, its control group and the
//! machine's memory. Only Linux tells those. Elsewhere the allocator is asked.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// Asking the system takes longer than a small allocation, so it is asked once in so many claimed bytes.
const CHECK_INTERVAL: usize = 16 << 20;
/// What is kept free for the claims between two checks, and for small allocations, which make none.
const HEADROOM: usize = 64 << 20;
/// More than any machine has, and little enough that sums of claims cannot overflow.
const LARGEST_CLAIM: usize = usize::MAX >> if usize::BITS < 64 { 2 } else { 16 };

static CLAIMED: AtomicUsize = AtomicUsize::new(0);
static UNCHECKED: AtomicUsize = AtomicUsize::new(0);

/// Memory that is set aside for work in progress, until this is dropped.
#[must_use = "the memory is set aside only while the claim is held"]
#[derive(Debug)]
pub struct Claim(usize);

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.0, Relaxed);
    }
}

/// Sets `bytes` aside. Hold the claim while they are allocated.
///
/// ```
/// let claim = shapefit::memory::claim(1 << 20)?;
/// let buffer = vec![0u8; 1 << 20];
/// drop(claim);
/// assert!(shapefit::memory::claim(usize::MAX).is_err());
/// # Ok::<(), shapefit::Error>(())
/// ```
///
/// # Errors
/// [`Error::OutOfMemory`], if there is no room for them.
pub fn claim(bytes: usize) -> Result<Claim> {
    let refusal = || Error::OutOfMemory { bytes };
    if bytes > LARGEST_CLAIM {
        return Err(refusal());
    }
    let (all, claim) = (CLAIMED.fetch_add(bytes, Relaxed) + bytes, Claim(bytes));
    if UNCHECKED.fetch_add(bytes, Relaxed) + bytes >= CHECK_INTERVAL {
        UNCHECKED.store(0, Relaxed);
        if !has_room(bytes, all - bytes) {
            return Err(refusal());
        }
    }
    Ok(claim)
}

/// [`Result::ok`], but a lack of memory stays an error, since it says nothing about the input.
pub(crate) fn unless_exhausted<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_out_of_memory() => Err(error),
        result => Ok(result.ok()),
    }
}

/// A claim for `count` values of a type.
pub(crate) fn claim_for<T>(count: usize) -> Result<Claim> {
    claim(count.saturating_mul(size_of::<T>()))
}

/// A claim for a hash table of `count` entries, which has up to 2.3 places for each, with a byte beside each place.
pub(crate) fn claim_table<T>(count: usize) -> Result<Claim> {
    claim(count.saturating_mul((size_of::<T>() + 1) * 7 / 3))
}

/// `vec![value; count]`. Zeros take no physical memory until they are written.
pub(crate) fn filled<T: Clone>(value: T, count: usize) -> Result<Vec<T>> {
    claim_for::<T>(count).map(|_claim| vec![value; count])
}

/// [`Vec::reserve`].
#[inline]
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    #[cold]
    fn grow<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
        let capacity = values.len().saturating_add(more).max(2 * values.capacity()).max(4);
        claim_for::<T>(capacity).map(|_claim| values.reserve(more))
    }
    if more > values.capacity() - values.len() { grow(values, more) } else { Ok(()) }
}

/// [`Vec::push`].
#[inline]
pub(crate) fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    reserve(values, 1).map(|()| values.push(value))
}

/// [`Vec::extend`].
#[inline]
pub(crate) fn extend<T>(values: &mut Vec<T>, more: impl IntoIterator<Item = T>) -> Result<()> {
    let mut more = more.into_iter();
    reserve(values, more.size_hint().0)?;
    more.try_for_each(|value| push(values, value))
}

/// [`Iterator::collect`].
pub(crate) fn collect<T>(values: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    extend(&mut all, values).map(|()| all)
}

/// The same for values that may each be an error.
pub(crate) fn try_collect<T>(mut values: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, values.size_hint().0)?;
    values.try_for_each(|value| push(&mut all, value?)).map(|()| all)
}

/// A copy of each of `texts`.
pub(crate) fn strings<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> Result<Vec<String>> {
    // Allocators round a size up, and keep a word or two beside it.
    let _claim = claim(texts.clone().map(|text| text.len().next_multiple_of(16) + 16).sum())?;
    collect(texts.map(str::to_owned))
}

/// The bytes that `write` writes.
pub(crate) fn written<E: Display>(write: impl FnOnce(&mut Sink) -> Result<(), E>) -> Result<Vec<u8>> {
    let mut sink = Sink { bytes: Vec::new(), refusal: None };
    match write(&mut sink) {
        Ok(()) => Ok(sink.bytes),
        Err(cause) => Err(sink.refusal.unwrap_or_else(|| Error::invalid(cause))),
    }
}

/// A buffer whose writes fail once memory runs out.
pub(crate) struct Sink {
    bytes: Vec<u8>,
    refusal: Option<Error>,
}

impl io::Write for Sink {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(refusal) = reserve(&mut self.bytes, bytes.len()) {
            self.refusal = Some(refusal);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether there is room for a claim of `own` bytes beside the `others`.
fn has_room(own: usize, others: usize) -> bool {
    let bytes = own + others + HEADROOM;
    // The allocator may hold address space that was freed, so it has the last word on that. The headroom is
    // for small allocations, and need not be in one piece.
    let allocator_has_room = || {
        let pieces = [own, others].into_iter().chain([CHECK_INTERVAL / 2; 2 * HEADROOM / CHECK_INTERVAL]);
        let allocate = |bytes| {
            let mut trial = Vec::<u8>::new();
            trial.try_reserve_exact(bytes).ok().map(|()| std::hint::black_box(trial))
        };
        pieces.map(allocate).collect::<Option<Vec<_>>>().is_some()
    };
    let (status, limits) = (read("/proc/self/status"), read("/proc/self/limits"));
    let fits = |used: &str, most: Option<usize>| {
        most.is_none_or(|most| kilobytes(&status, used).unwrap_or(0) + bytes <= most)
    };
    let within_limits = !limits.is_empty()
        && fits("VmSize:", number_after(&limits, "Max address space"))
        && fits("VmData:", number_after(&limits, "Max data size"));
    fits("RssAnon:", *PHYSICAL) && (within_limits || allocator_has_room())
}

/// The physical memory that the process may fill before it is killed.
static PHYSICAL: LazyLock<Option<usize>> = LazyLock::new(|| {
    let machine = read("/proc/meminfo");
    let total = kilobytes(&machine, "MemTotal:")? + kilobytes(&machine, "SwapTotal:").unwrap_or(0);
    Some(read("/proc/self/cgroup").lines().filter_map(group_limit).fold(total, usize::min))
});

/// The least memory limit of the control group on a line of `/proc/self/cgroup`, and of the groups above it.
fn group_limit(line: &str) -> Option<usize> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (root, file) = match controllers {
        "" => ("/sys/fs/cgroup", "memory.max"),
        "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let limit = |group| read(Path::new(root).join(group).join(file)).trim().parse().ok();
    Path::new(group).ancestors().filter_map(limit).min()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The number after `key` at the start of a line. The word `unlimited` is none.
fn number_after(text: &str, key: &str) -> Option<usize> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

/// The same for a number of kilobytes, in bytes.
fn kilobytes(text: &str, key: &str) -> Option<usize> {
    number_after(text, key)?.checked_mul(1024)
}

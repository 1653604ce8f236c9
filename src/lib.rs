//! Statistical shape models in 2D and 3D, with or without landmarks.

mod error;
mod median;
mod progress;
mod words;

pub mod align;
pub mod appearance;
pub mod geometry;
pub mod image;
pub mod io;
pub mod model;
pub mod search;
pub mod segment;
pub mod stats;
pub mod training;

pub use error::{Error, Result};
pub use progress::{Progress, Silent};
pub use words::some_of;

static TUNED: std::sync::atomic::AtomicPtr<Vec<(String, f64)>> =
    std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
#[doc(hidden)]
pub fn set_tune(text: &str) {
    let v = text
        .split(',')
        .filter_map(|pair| pair.split_once('='))
        .map(|(k, v)| (k.into(), v.parse().unwrap()))
        .collect();
    TUNED.store(Box::leak(Box::new(v)), std::sync::atomic::Ordering::Relaxed);
}
pub(crate) fn tune(name: &str, default: f64) -> f64 {
    unsafe { TUNED.load(std::sync::atomic::Ordering::Relaxed).as_ref() }
        .and_then(|v| v.iter().find(|pair| pair.0 == name))
        .map_or(default, |pair| pair.1)
}

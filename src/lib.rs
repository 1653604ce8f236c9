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

pub(crate) fn tune(name: &str, default: f64) -> f64 {
    static VALUES: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        let text = std::env::var("TUNE").unwrap_or_default();
        text.split(',')
            .filter_map(|pair| pair.split_once('='))
            .map(|(k, v)| (k.into(), v.parse().unwrap()))
            .collect()
    });
    VALUES.iter().find(|pair| pair.0 == name).map_or(default, |pair| pair.1)
}

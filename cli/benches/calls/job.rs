//! A call and its inputs, as `benchmarks/jobs.py` describes them.

use std::path::PathBuf;

use serde::Deserialize;
use shapefit::training::Kind;
use shapefit::{AppearanceKind, Error, Result};

#[derive(Deserialize)]
pub struct Job {
    pub call: String,
    pub inputs: Vec<Stored>,
    pub model: Option<PathBuf>,
    pub kind: Option<Kind>,
    pub points: Option<usize>,
    pub appearance: Option<AppearanceKind>,
    /// Of the arrays of voxels, x first.
    pub spacing: Option<Vec<f64>>,
    /// The number of samples.
    pub count: usize,
    /// Where a feature writes.
    pub output: PathBuf,
    /// For a kernel, the file for the numbers that are checked against its peer's.
    pub answer: Option<PathBuf>,
}

impl Job {
    pub fn unknown(&self) -> Error {
        Error::invalid(format!("there is no call {}", self.call))
    }
}

/// A file, or with a `dtype` the bytes of a NumPy array.
#[derive(Deserialize)]
pub struct Stored {
    pub file: PathBuf,
    pub dtype: Option<String>,
    pub shape: Vec<usize>,
}

impl Stored {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        std::fs::read(&self.file).map_err(Error::invalid)
    }

    pub fn values<T, const N: usize>(&self, decode: fn([u8; N]) -> T) -> Result<Vec<T>> {
        Ok(self.bytes()?.as_chunks().0.iter().copied().map(decode).collect())
    }

    /// The array's lengths, fastest first.
    pub fn lengths(&self) -> Vec<usize> {
        self.shape.iter().rev().copied().collect()
    }
}

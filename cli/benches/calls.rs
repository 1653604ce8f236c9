//! The Rust side of `benchmarks/python_calls.py`: repeats one call, and prints the CPU seconds of each.

use std::hint::black_box;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use shapefit::io::{Entry, Given, Input, ReadOptions, VoxelArray, load_model};
use shapefit::training::Kind;
use shapefit::{Error, Result, Silent};
use shapefit_cli::api::{self, Build, Model, SegmentOptions, Source};

#[derive(Deserialize)]
struct Job {
    call: String,
    model: Option<PathBuf>,
    inputs: Vec<Stored>,
    spacing: Option<Vec<f64>>,
    repeats: usize,
}

/// A file, or with a NumPy `shape` the bytes of an array: points if they are `float64`, and otherwise voxels.
#[derive(Deserialize)]
struct Stored {
    file: PathBuf,
    dtype: Option<String>,
    shape: Vec<usize>,
}

impl Stored {
    fn input(&self) -> Result<Input> {
        let Some(dtype) = &self.dtype else { return Ok(Input::file(&self.file)) };
        let (name, bytes) = (self.file.to_string_lossy(), std::fs::read(&self.file).map_err(Error::invalid)?);
        if dtype == "float64" {
            let points: Vec<f64> =
                bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
            let dimension = self.shape[1];
            return Ok(Input::memory(&name, move || api::shape_content(dimension, &points, &[], &[])));
        }
        let lengths: Vec<usize> = self.shape.iter().rev().copied().collect();
        let voxels = VoxelArray::new(Arc::<[u8]>::from(bytes), dtype, &lengths, 1)?;
        Ok(Input::memory(&name, move || voxels.content()))
    }
}

fn call(job: &Job, model: Option<&Model>, inputs: &[Input]) -> Result<()> {
    let name = job.call.as_str();
    let (read, model) = (ReadOptions::default(), || model.expect("the job names a model"));
    let given =
        |input: &Input| Given { image: (name == "segment").then(|| input.clone()), ..input.clone().into() };
    let cases = || Source::Cases(inputs.iter().map(given).collect());
    match name {
        "build" => {
            let task = Build { kind: Some(Kind::Ddm), ..Build::default() };
            black_box(api::build(&cases().shapes(&read, &Silent)?, &task, None, &Silent)?);
        }
        "measure" => {
            let entry = |input: &Input| Entry::of_file("shape", &read).with_shape(input.clone());
            black_box(api::measure(&[entry(&inputs[0]), entry(&inputs[1])], None, &Silent)?);
        }
        "project" => _ = black_box(model().project(cases(), read, None, &Silent)?.remove(0).1?),
        "complete" => _ = black_box(model().complete(cases(), read, &Silent)?.remove(0).1?),
        "segment" => {
            black_box(
                model()
                    .segment(cases(), job.spacing.clone(), &SegmentOptions::default(), &Silent)?
                    .remove(0)
                    .1?,
            );
        }
        "sample" => _ = black_box(model().sample(100, None, 0, &Silent)?),
        other => return Err(Error::invalid(format!("there is no call {other}"))),
    }
    Ok(())
}

/// Of all the process's threads.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

fn main() -> Result<()> {
    let job = std::env::args().nth(1).and_then(|text| serde_json::from_str::<Job>(&text).ok());
    let job = job.ok_or_else(|| Error::invalid("run this through benchmarks/python_calls.py"))?;
    let model = job.model.as_ref().map(load_model).transpose()?.map(Model);
    let inputs = Error::gather(job.inputs.iter().map(Stored::input))?;
    // A round for each line that arrives, so that the two sides can take turns.
    for _ in std::io::stdin().lines() {
        let start = cpu_seconds();
        (0..job.repeats).try_for_each(|_| call(&job, model.as_ref(), &inputs))?;
        println!("{}", (cpu_seconds() - start) / job.repeats as f64);
    }
    Ok(())
}

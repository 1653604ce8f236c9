//! The commands' work, through the functions that the Python package binds where it has them.

use std::sync::Arc;

use shapefit::io::{
    Content, Conversion, Entry, Given, Input, OutputDir, ReadOptions, VoxelArray, convert, load_model,
    read_file,
};
use shapefit::{Error, Result, Silent};
use shapefit_cli::api::{self, Build, BuildArgs, Compare, Measures, Model, Outcomes, SegmentOptions, Source};
use shapefit_harness::stats::{Request, report};

use crate::job::{Job, Stored};
use crate::serving::serve;

pub fn run(job: &Job) -> Result<()> {
    if job.call == "measure" {
        return measure(job).map(drop);
    }
    let model = job.model.as_ref().map(load_model).transpose()?.map(Model);
    let model = || model.as_ref().expect("the job names a model");
    let (source, read) = (source(job)?, read_options(job));
    let listing = || source.clone().shapes(&read, &Silent);
    let options = BuildArgs { points: job.points, appearance: job.appearance, ..BuildArgs::default() };
    match job.call.as_str() {
        "build" => {
            let task = Build { kind: job.kind, options, ..Build::default() };
            serve(|| api::build(&listing()?, &task, None, &Silent)).map(drop)
        }
        "compare" => {
            let (output, folds) = (Some(job.output.clone()), Default::default());
            let task = Compare { output, folds, models: Vec::new(), build: options, seed: 0 };
            serve(|| api::compare(listing()?, None, &task, &Silent)).map(drop)
        }
        "project" => serve(|| all(model().project(source.clone(), read.clone(), None, &Silent)?)),
        "complete" => serve(|| all(model().complete(source.clone(), read.clone(), &Silent)?)),
        "segment" => {
            let options = SegmentOptions::default();
            serve(|| all(model().segment(source.clone(), job.spacing.clone(), &options, &Silent)?))
        }
        "sample" => serve(|| model().sample(job.count, None, 0, &Silent)).map(drop),
        "stats" => {
            let request = Request { by: Some("group".to_owned()), ..Request::default() };
            serve(|| report(&model().0, &listing()?, &request, OutputDir::new(&job.output)?, &Silent))
                .map(drop)
        }
        "convert" => {
            serve(|| convert(&job.inputs[0].file, &job.output, &Conversion::default(), &Silent)).map(drop)
        }
        "info" => serve(|| match read_file(&job.inputs[0].file)? {
            Content::Image(raster) => Ok(raster.sum()),
            _ => Err(Error::invalid("it is no image")),
        })
        .map(drop),
        _ => Err(job.unknown()),
    }
}

pub fn measure(job: &Job) -> Result<Measures> {
    let entry =
        |stored| Ok(Entry::of_file("shape", &read_options(job)).with_shape(inputs(stored)?.remove(0)));
    let entries: Vec<Entry> = Error::gather(job.inputs.iter().map(entry))?;
    Ok(serve(|| api::measure(&[entries[0].clone(), entries[1].clone()], None, &Silent))?.remove(0))
}

/// Fails if any case did.
fn all<T>(outcomes: Outcomes<T>) -> Result<()> {
    outcomes.into_iter().try_for_each(|(_, outcome)| outcome.map(drop))
}

fn read_options(job: &Job) -> ReadOptions {
    ReadOptions { spacing: job.spacing.clone(), ..ReadOptions::default() }
}

fn source(job: &Job) -> Result<Source> {
    let Some(array) = job.inputs.iter().find(|stored| stored.dtype.is_some()) else {
        return Ok(Source::Paths(job.inputs.iter().map(|stored| stored.file.clone()).collect()));
    };
    let given =
        |input: Input| Given { image: (job.call == "segment").then(|| input.clone()), ..input.into() };
    Ok(Source::Cases(inputs(array)?.into_iter().map(given).collect()))
}

/// An array of `float64` holds the points of one case or of many, and any other the voxels of one.
fn inputs(stored: &Stored) -> Result<Vec<Input>> {
    let (name, lengths) = (stored.file.to_string_lossy(), stored.lengths());
    Ok(match stored.dtype.as_deref() {
        None => vec![Input::file(&stored.file)],
        Some("float64") => {
            let case = |(at, points): (usize, &[f64])| {
                let (dimension, points) = (lengths[0], points.to_vec());
                Input::memory(&format!("{name}-{at}"), move || {
                    api::shape_content(dimension, &points, &[], &[])
                })
            };
            stored.values(f64::from_le_bytes)?.chunks(lengths[0] * lengths[1]).enumerate().map(case).collect()
        }
        Some(dtype) => {
            let voxels = VoxelArray::new(Arc::<[u8]>::from(stored.bytes()?), dtype, &lengths, 1)?;
            vec![Input::memory(&name, move || voxels.content())]
        }
    })
}

//! Each job, through the library's pipeline.

use std::sync::Arc;

use shapefit::dataset::Given;
use shapefit::io::{Input, VoxelArray};
use shapefit::{
    BuildOptions, CompleteOptions, Error, InspectOptions, Measures, Model, ProjectOptions, ReadOptions,
    Result, SampleOptions, SegmentOptions, Shape, Source, StatsOptions, convert, describe,
};
use shapefit_harness::stats::report;
use shapefit_harness::{CompareOptions, compare_data};

use crate::job::{Job, Stored};
use crate::serving::serve;

pub fn run(job: &Job) -> Result<()> {
    if job.call == "measure" {
        return measure(job).map(drop);
    }
    let model = job.model.as_ref().map(Model::load).transpose()?;
    let model = || model.as_ref().expect("the job names a model");
    let (source, read, file) = (source(job)?, read_options(job), &job.inputs[0].file);
    let Job { kind, points, appearance, count, .. } = *job;
    let build = BuildOptions { kind, points, appearance, read: read.clone(), ..Default::default() };
    match job.call.as_str() {
        "build" => serve(|| Model::build(source.clone(), &build)).map(drop),
        "compare" => {
            let options = CompareOptions { output: Some(job.output.clone()), build, ..Default::default() };
            serve(|| compare_data(source.clone(), &options)).map(drop)
        }
        "project" => {
            let options = ProjectOptions { read, ..Default::default() };
            serve(|| model().project_all(source.clone(), &options)?.into_results()).map(drop)
        }
        "complete" => {
            let options = CompleteOptions { read, ..Default::default() };
            serve(|| model().complete_all(source.clone(), &options)?.into_results()).map(drop)
        }
        "segment" => {
            let options = SegmentOptions { spacing: read.spacing, ..Default::default() };
            serve(|| model().segment_all(source.clone(), &options)?.into_results()).map(drop)
        }
        "sample" => serve(|| model().sample(&SampleOptions { count, ..Default::default() })).map(drop),
        "stats" => {
            let options = StatsOptions { by: Some("group".to_owned()), read, ..Default::default() };
            serve(|| report(model(), source.clone(), &job.output, &options)).map(drop)
        }
        "convert" => serve(|| convert(file, &job.output, &Default::default())).map(drop),
        "info" => serve(|| describe(file, &Default::default())).map(drop),
        _ => Err(job.unknown()),
    }
}

pub fn measure(job: &Job) -> Result<Measures> {
    let shapes = Error::gather(job.inputs.iter().map(|stored| Ok(inputs(stored)?.remove(0))))?;
    let options = InspectOptions { read: read_options(job), ..Default::default() };
    Ok(serve(|| shapefit::measure(shapes[0].clone(), shapes[1].clone(), &options))?.remove(0))
}

fn read_options(job: &Job) -> ReadOptions {
    ReadOptions { spacing: job.spacing.clone(), ..ReadOptions::default() }
}

fn source(job: &Job) -> Result<Source> {
    let Some(array) = job.inputs.iter().find(|stored| stored.dtype.is_some()) else {
        return Ok(Source::Paths(job.inputs.iter().map(|stored| stored.file.clone()).collect()));
    };
    Ok(Source::Cases(inputs(array)?.into_iter().map(Given::from).collect()))
}

/// An array of `float64` holds the points of one case or of many, and any other the voxels of one.
fn inputs(stored: &Stored) -> Result<Vec<Input>> {
    let (name, lengths) = (stored.file.to_string_lossy(), stored.lengths());
    Ok(match stored.dtype.as_deref() {
        None => vec![Input::file(&stored.file)],
        Some("float64") => {
            let case = |(at, points): (usize, &[f64])| {
                let (dimension, points) = (lengths[0], points.to_vec());
                Input::memory(&format!("{name}-{at}"), move || Shape::content(dimension, &points, &[], &[]))
            };
            stored.values(f64::from_le_bytes)?.chunks(lengths[0] * lengths[1]).enumerate().map(case).collect()
        }
        Some(dtype) => {
            let voxels = VoxelArray::new(Arc::<[u8]>::from(stored.bytes()?), dtype, &lengths, 1)?;
            vec![voxels.into_input(&name)]
        }
    })
}

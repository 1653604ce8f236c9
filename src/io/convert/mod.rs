//! From one file to another, with nothing cleaned away.

mod idle;
mod job;
mod paint;

use std::path::{Path, PathBuf};

use self::idle::refuse_idle;
use self::job::Job;
use super::canvas::Known;
use super::entry::Draft;
use super::formats::{Name, Target, WRITABLE, Writer, data_files, in_file, recognise, stem};
use super::paths::parent;
use super::{Input, OutputDir, ReadOptions, refuse_overwrite};
use crate::{Error, Progress, Result};

/// How to [`convert`] a file.
#[derive(Clone, Debug, Default)]
pub struct Conversion {
    /// Which labels and pieces to take, and what points stand for.
    pub read: ReadOptions,
    /// The image whose grid a mask is written on, or that a picture's mask or points lie on.
    pub like: Option<PathBuf>,
    /// A picture's pixel size, as in a manifest's `spacing`.
    pub spacing: Option<String>,
}

/// Writes what `input` holds in the format that the extension of `output` names, and returns the files.
///
/// A mask becomes a mesh or an outline, and those become a mask on the grid of [`Conversion::like`].
/// Whatever the format cannot keep is told to `progress`.
pub fn convert(
    input: &Path,
    output: &Path,
    conversion: &Conversion,
    progress: &dyn Progress,
) -> Result<Vec<PathBuf>> {
    convert_input(&Input::file(input), output, conversion, progress)
}

/// The same for an input that may be in memory.
pub fn convert_input(
    source: &Input,
    output: &Path,
    conversion: &Conversion,
    progress: &dyn Progress,
) -> Result<Vec<PathBuf>> {
    let input = source.path.as_path();
    let Some((writer, Name { stem: name, extension, .. })) =
        recognise(output).and_then(|n| Some((n.format.writer?, n)))
    else {
        return Err(Error::file(output, format!("shapefit cannot write this format; it writes {WRITABLE}")));
    };
    let inputs = || [input].into_iter().chain(conversion.like.as_deref());
    refuse_overwrite([output], inputs())?;
    let folder = OutputDir::new(parent(output))?;
    let columns = conversion.spacing.iter().map(|spacing| ("spacing".to_owned(), spacing.clone())).collect();
    let entry = Draft { image: conversion.like.clone(), columns, ..Draft::of(input) }
        .finish(stem(input), &conversion.read)?
        .with_shape(source.clone());
    let (content, job) = (entry.content()?, Job { entry: &entry, conversion, progress });
    refuse_idle(&content, conversion, matches!(writer, Writer::Image(_)))
        .map_err(|error| in_file(input, error))?;

    let (mut target, blame) = (Target { stem: name, extension, data: None }, |error| entry.blame(error));
    let bytes = match writer {
        Writer::Image(write) => {
            let raster =
                if content.dimension() == 2 { job.raster::<2>(content) } else { job.raster::<3>(content) };
            let raster = raster.map_err(blame)?;
            job.note_if(
                extension == ".png" && raster.canvas.known > Known::Nothing,
                "a PNG keeps no spacing or position",
            );
            write(&raster, &mut target)
        }
        Writer::Mesh(write, keeps_labels) => {
            let mesh = job.mesh(content).map_err(blame)?;
            if !keeps_labels && conversion.read.parts {
                return Err(Error::file(
                    output,
                    "this format cannot label parts; write PLY or VTK, or pick one with --label",
                ));
            }
            job.note_if(
                !keeps_labels && !mesh.labels.is_empty(),
                "only PLY and VTK keep the vertices' labels",
            );
            write(&mesh)
        }
        Writer::Points(write) => write(&job.points(content, extension == ".csv").map_err(blame)?),
    };
    folder.write(output.file_name().unwrap_or_default(), bytes.map_err(|error| in_file(output, error))?)?;
    let mut files = vec![output.to_owned()];
    if let Some((name, bytes)) = target.data {
        let path = output.with_file_name(&name);
        refuse_overwrite([&path], inputs())?;
        if path.exists() && !data_files(output).iter().any(|own| own.ends_with(&name)) {
            return Err(Error::file(
                path,
                "may be the data of another header, and would be overwritten; choose another output",
            ));
        }
        folder.write(name, bytes)?;
        files.push(path);
    }
    folder.finish().map(|()| files)
}

//! From one file to another, with nothing cleaned away.

mod dicom;
mod idle;
mod job;
mod model;
mod paint;

use std::path::{Path, PathBuf};

use self::idle::refuse_idle;
use self::job::Job;
pub(super) use self::model::{is_model, require_own_name};
use crate::dataset::ReadOptions;
use crate::dataset::draft::Draft;
use crate::io::canvas::Known;
use crate::io::formats::{Name, Target, WRITABLE, Writer, data_files, recognise, stem};
use crate::io::output::name_of;
use crate::io::paths::parent;
use crate::io::{Content, DicomMask, Input, OutputDir};
use crate::{Error, Progress, Result, Setting, message};

/// How to [`convert`] a file.
#[derive(Clone, Debug, Default)]
pub struct ConvertOptions<'a> {
    /// Which labels and pieces to take, and what points stand for.
    pub read: ReadOptions,
    /// The image whose grid a mask is written on, the DICOM series that a SEG or an RTSTRUCT refers to, or the image
    /// that a picture's mask or points lie on.
    pub like: Option<PathBuf>,
    /// A picture's pixel size, as in a manifest's `spacing`.
    pub spacing: Option<String>,
    /// Hears of whatever the format cannot keep.
    pub progress: &'a dyn Progress,
}

/// Writes what `input` holds in the format that the extension of `output` names, and returns the files.
///
/// A mask becomes a mesh or an outline, and those become a mask on the grid of [`ConvertOptions::like`]. A
/// model goes between shapefit's file and Scalismo's.
///
/// # Example
#[doc = example!(
    r#"convert("truth.png", "outline.csv", &Default::default())?;"#,
    r#"assert!(matches!(describe("outline.csv", &Default::default())?, Description::Outline(_)));"#,
)]
pub fn convert(
    input: impl Into<Input>,
    output: impl AsRef<Path>,
    options: &ConvertOptions,
) -> Result<Vec<PathBuf>> {
    run(&input.into(), output.as_ref(), options)
}

fn run(source: &Input, output: &Path, options: &ConvertOptions) -> Result<Vec<PathBuf>> {
    let input = source.path.as_path();
    let open = || {
        let folder = OutputDir::new(parent(output), "convert")?
            .protecting([input].into_iter().chain(options.like.as_deref()));
        folder.check_named(name_of(output)?).map(|()| folder)
    };
    if is_model(input) || is_model(output) {
        let folder = open()?;
        folder.write_named(name_of(output)?, model::convert(input, output, options)?)?;
        return folder.finish().map(|()| vec![output.to_owned()]);
    }
    let Some((writer, Name { stem: name, extension, .. })) =
        recognise(output).and_then(|n| Some((n.format.writer?, n)))
    else {
        return Err(Error::file(output, format!("shapefit cannot write this format; it writes {WRITABLE}")));
    };
    let folder = open()?;
    let columns = options.spacing.iter().map(|spacing| ("spacing".to_owned(), spacing.clone())).collect();
    let entry = Draft { image: options.like.as_ref().map(Input::file), columns, ..Draft::of(source.clone()) }
        .finish(stem(input), &options.read)?;
    let is_image = matches!(writer, Writer::Image(_));
    let content = if is_image && entry.is_scan() { entry.shape.read()? } else { entry.content()? };
    // A film's frames share its grid.
    let like = entry.image.as_ref().map(|like| like.read_volumes()?.into_image(&like.path)).transpose()?;
    let job = Job { entry: &entry, options, like };
    refuse_idle(&content, &job, is_image || matches!(writer, Writer::Dicom))
        .map_err(|error| error.in_file(input))?;

    let (mut target, context) = (Target { stem: name, extension, data: None }, |error| entry.context(error));
    let bytes = match writer {
        Writer::Dicom => Ok(job.dicom(content, DicomMask::of_name(output)).map_err(context)?),
        Writer::Image(write) => {
            job.note_if(
                matches!(&content, Content::Image(mask) if !mask.segments.is_empty()),
                "the segments' labels are kept, but not their names",
            );
            let raster =
                if content.dimension() == 2 { job.raster::<2>(content) } else { job.raster::<3>(content) };
            let raster = raster.map_err(context)?;
            job.note_if(
                extension == ".png" && raster.canvas.known > Known::Nothing,
                "a PNG keeps no spacing or position",
            );
            write(&raster, &mut target)
        }
        Writer::Mesh(write, keeps_labels) => {
            let mesh = job.mesh(content).map_err(context)?;
            if !keeps_labels && options.read.parts {
                return Err(Error::Invalid(message!(
                    "this format cannot label parts; write PLY or VTK, or pick one with ",
                    Setting::Labels
                ))
                .in_file(output));
            }
            job.note_if(
                !keeps_labels && !mesh.labels.is_empty(),
                "only PLY and VTK keep the vertices' labels",
            );
            write(&mesh)
        }
        Writer::Points(write) => write(&job.points(content, extension == ".csv").map_err(context)?),
    };
    folder.write_named(name_of(output)?, bytes.map_err(|error| error.in_file(output))?)?;
    let mut files = vec![output.to_owned()];
    if let Some((name, bytes)) = target.data {
        let path = output.with_file_name(&name);
        folder.check_named(&name)?;
        if path.exists() && !data_files(output).iter().any(|own| own.ends_with(&name)) {
            return Err(Error::file(
                path,
                "may be the data of another header, and would be overwritten; choose another output",
            ));
        }
        folder.write_named(name, bytes)?;
        files.push(path);
    }
    folder.finish().map(|()| files)
}

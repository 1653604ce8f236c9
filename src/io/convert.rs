//! From one file to another, with nothing cleaned away.

use std::path::{Path, PathBuf};

use super::canvas::{Canvas, Known};
use super::entry::Draft;
use super::formats::{Name, Target, WRITABLE, Writer, csv, data_files, in_file, recognise, stem};
use super::paint::Painting;
use super::voxels::Voxels;
use super::{
    ByPart, Content, Entry, Findings, Input, OutputDir, PointsAs, Raster, ReadOptions, Specimen, by_part,
    read_bytes, read_file, refuse_overwrite,
};
use crate::geometry::{Boundary, Component};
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
    let folder = OutputDir::new(output.parent().unwrap_or(Path::new("")))?;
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

/// Refuses a `--like` or a `--spacing` that would change nothing.
fn refuse_idle(content: &Content, conversion: &Conversion, writes_image: bool) -> Result<()> {
    let like = conversion.like.as_ref().map(|path| match read_file(path)? {
        Content::Image(like) => Ok(like.canvas),
        _ => Err(Error::file(path, "it holds a mesh or points, where an image is needed")),
    });
    let (like, is_spaced) = (like.transpose()?, conversion.spacing.is_some());
    // Whether it is in pixels, and whether `--like` then says where those lie.
    let (is_in_pixels, is_laid) = match content {
        Content::Image(Raster { canvas, .. }) => {
            let known = canvas.known.max(if is_spaced { Known::Spacing } else { Known::Nothing });
            (known < Known::Place, like.is_some_and(|like| known < like.known && like.fits(canvas)))
        }
        Content::Points(specimens) if specimens.iter().all(|specimen| specimen.on_picture.is_some()) => {
            (true, true)
        }
        Content::Points(_) | Content::Mesh(_) => (false, false),
    };
    if like.is_some() && !writes_image && !is_laid {
        return Err(Error::invalid(
            "--like would change nothing: it gives the grid of a mask that is written, or places TPS or .pts \
             points, or a picture of as many pixels that lacks its own place",
        ));
    }
    let is_scaled = match like {
        Some(like) if like.known < Known::Place => true,
        Some(_) => is_in_pixels && !is_laid,
        None => is_in_pixels,
    };
    match is_spaced && !is_scaled {
        true if is_laid => {
            Err(Error::invalid("--spacing would change nothing, as --like has a spacing of its own"))
        }
        true => Err(Error::invalid("--spacing is for pictures and stacks, and rescales nothing else")),
        false => Ok(()),
    }
}

struct Job<'a> {
    entry: &'a Entry,
    conversion: &'a Conversion,
    progress: &'a dyn Progress,
}

impl Job<'_> {
    fn note_if(&self, is_so: bool, message: &str) {
        if is_so {
            self.progress.note(&format!("{}: {message}.", self.entry.id));
        }
    }

    fn picks(&self) -> bool {
        !self.entry.labels.is_empty() || self.entry.component != Component::All
    }

    /// The closed parts that were asked for. Only picking a component cleans them.
    fn parts<const D: usize>(&self, content: Content) -> Result<(ByPart<Boundary<D>>, Option<Canvas>)> {
        let (mut shape, mut parts) = self.entry.take_apart::<D>(content)?;
        if parts.is_empty() {
            if D == 2 && self.conversion.read.points_as != Some(PointsAs::Outline) && !shape.traces_outline()
            {
                return Err(Error::invalid(
                    "its points do not trace an outline; if they are one, use --as outline",
                ));
            }
            shape.close_outline()?;
            parts.insert(None, shape.boundary);
        } else if self.entry.component != Component::All {
            parts = by_part(&self.entry.assemble(parts, &ByPart::new(), &mut shape.findings)?);
        }
        // Nothing was assembled, but the findings must still say whether there is one part.
        shape.findings.parts.extend(parts.keys().map(|&label| (label, Default::default())));
        let findings = &shape.findings;
        Findings::merged_labels([findings].into_iter()).inspect(|note| self.progress.note(note));
        self.note_if(!findings.cleaned().is_empty(), &findings.cleaned());
        findings.warnings.iter().for_each(|warning| self.note_if(true, warning));
        Ok((parts, shape.canvas))
    }

    fn boundary<const D: usize>(&self, content: Content) -> Result<Boundary<D>> {
        Ok(Boundary::join(self.parts(content)?.0.into_iter().map(|(label, part)| part.labelled(label))))
    }

    /// The grid of `--like`.
    fn like<const D: usize>(&self) -> Result<Option<Canvas>> {
        let Some(path) = &self.conversion.like else { return Ok(None) };
        // A mesh may be cut by one slice that has a place in space.
        match (D, read_file(path)?) {
            (3, Content::Image(like)) if like.canvas.known == Known::Place && like.axes() == 3 => {
                Ok(Some(like.canvas))
            }
            _ => Ok(Some(self.entry.raster::<D>()?.canvas)),
        }
    }

    fn raster<const D: usize>(&self, content: Content) -> Result<Raster> {
        let like = self.like::<D>()?;
        let (raster, is_cut) = match content {
            Content::Image(mut raster) if self.entry.component == Component::All => {
                self.entry.place_mask(&mut raster)?;
                raster.warnings.iter().for_each(|warning| self.note_if(true, warning));
                let raster = self.flattened::<D>(raster)?;
                match like {
                    Some(like) if like.fits(&raster.canvas) && like.known < Known::Place => {
                        (Raster { canvas: like, ..raster }, false)
                    }
                    Some(like) if like.grid != raster.canvas.grid => raster.resampled::<D>(like),
                    _ => (raster, false),
                }
            }
            Content::Mesh(_) | Content::Points(_) if like.is_none() => {
                return Err(Error::invalid("a mask needs a grid; name an image with --like"));
            }
            content => {
                let (parts, own) = self.parts::<D>(content)?;
                // Points that were placed on `--like` may have given it their scale.
                let canvas =
                    own.filter(|own| like.is_none_or(|like| like.known == Known::Nothing && like.fits(own)));
                let mut painting = Painting::new(canvas.or(like).expect("a mask has a grid of its own"));
                painting.fill_parts(&parts)?;
                self.note_if(painting.overlaps, "where parts overlap, the higher label was kept");
                let is_cut = painting.is_cut;
                (painting.finish(), is_cut)
            }
        };
        if is_cut && raster.layers[0].bytes().flatten().all(|&byte| byte == 0) {
            return Err(Error::invalid(
                "none of it lies on the grid of --like; check their origins and units",
            ));
        }
        self.note_if(is_cut, "some of it lies beyond the grid, and was cut off");
        Ok(raster)
    }

    /// The image with one value a voxel, and only the labels that were asked for.
    fn flattened<const D: usize>(&self, raster: Raster) -> Result<Raster> {
        self.note_if(!raster.segments.is_empty(), "the segments' labels are kept, but not their names");
        if !self.picks() && raster.layers.len() == 1 {
            let Some(greys) = &raster.greys else { return Ok(raster) };
            let is_mask = raster.mask::<D>(&[]).is_ok();
            self.note_if(
                true,
                if is_mask {
                    "its few colours are written as labels"
                } else {
                    "its colours are written as greys"
                },
            );
            let greys = || Voxels::of_values(&Vec::from_iter(greys.iter().map(|grey| grey.round())));
            return Ok(if is_mask { raster } else { Raster::new(raster.canvas, greys()) });
        }
        let mut painting = Painting::new(raster.canvas);
        for run in raster.mask::<D>(&self.entry.labels)?.runs {
            // A dark object that was picked as label 0 must not stay background.
            painting.fill(run.start..run.start + run.length, if run.label == 0 { 1 } else { run.label })?;
        }
        match painting.overlaps {
            true => Err(Error::invalid(
                "its segments overlap, which one label a voxel cannot hold; pick some with --label",
            )),
            false => Ok(painting.finish()),
        }
    }

    fn mesh(&self, content: Content) -> Result<Boundary<3>> {
        match content {
            _ if content.dimension() == 2 => {
                Err(Error::invalid("it is 2D, and a mesh is 3D; write an outline as CSV"))
            }
            Content::Mesh(mesh) if !self.picks() => Ok(mesh),
            Content::Points(_) => Ok(self.entry.take_apart(content)?.0.boundary),
            _ => self.boundary(content),
        }
    }

    fn points(&self, content: Content, keeps_dimension: bool) -> Result<Vec<Specimen>> {
        self.note_if(content.dimension() == 2 && !keeps_dimension, "this format is 3D, so z is written as 0");
        match content {
            Content::Points(mut specimens) if !self.picks() => {
                if specimens.len() > 1 && self.conversion.like.is_some() {
                    return Err(Error::invalid("--like is one image, but it holds several specimens"));
                }
                self.note_if(
                    self.conversion.like.is_none()
                        && specimens[0].on_picture.is_some_and(|picture| picture.is_y_up)
                        && specimens[0].columns.contains_key("image"),
                    "y still runs up, so the points are a mirror image of those that are laid on the images",
                );
                specimens[0].warnings.iter().for_each(|warning| self.note_if(true, warning));
                specimens
                    .iter_mut()
                    .try_for_each(|specimen| self.entry.lay_on_picture(specimen, None).map(drop))?;
                Ok(specimens)
            }
            // Outlines are put in order as they are written.
            _ if content.dimension() == 2 => {
                match read_bytes(".csv", &csv::bytes(&self.boundary::<2>(content)?, &[]))? {
                    Content::Points(specimens) => Ok(specimens),
                    _ => unreachable!("a CSV file holds points"),
                }
            }
            _ if self.conversion.read.points_as == Some(PointsAs::Landmarks) => {
                let points = self.mesh(content)?.points;
                Ok(vec![Specimen { dimension: 3, points, ..Specimen::default() }])
            }
            _ => Err(Error::invalid(
                "it has a surface, which a file of points would lose; for its vertices, use --as landmarks",
            )),
        }
    }
}

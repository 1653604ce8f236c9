//! From one case's image file to its grey values in the case's world.

use super::{Entry, Findings};
use crate::geometry::{Boundary, Vector, resize};
use crate::image::{Grid, Image};
use crate::io::canvas::{Canvas, Known};
use crate::io::formats::{Kind, OnPicture, kind};
use crate::io::{Content, Input, Raster, Specimen};
use crate::words::by;
use crate::{Error, Finding, Result, memory};

/// A case's image in grey, with its unit and what is odd about its file. If the case says `mirror`, its grid
/// is reflected. Of several [channels](super::read_channels) it is the first, and of colours their brightness.
///
/// # Errors
/// If the case has no image, or it cannot be read, or its dimension is not `D`.
#[inline(never)]
pub fn read_image<const D: usize>(entry: &Entry) -> Result<(Image<f32, D>, Findings)> {
    let mut raster = read_raster::<D>(entry)?;
    let findings = findings_of(entry, &mut raster);
    let image = raster.image().map_err(|error| entry.context(error))?;
    Ok((entry.reflect_image(image), findings))
}

pub(super) fn findings_of(entry: &Entry, raster: &mut Raster) -> Findings {
    let (unit, is_placed) = (raster.canvas.unit(), raster.canvas.known == Known::Place);
    let mut warnings = Vec::from_iter(raster.warnings.drain(..).map(Finding::OddFile));
    if entry.spacing.is_some() && is_placed {
        warnings.push(Finding::SpacingIgnored);
    }
    Findings { unit, is_placed, warnings, ..Findings::default() }
}

/// The image that `shape` was drawn on, not yet reflected. `canvas` is the shape's own grid, if it has one.
pub(crate) fn raster_under<const D: usize>(
    entry: &Entry,
    shape: &Boundary<D>,
    canvas: Option<Canvas>,
) -> Result<Raster> {
    let (path, mut raster) = (image_input(entry)?, read_raster::<D>(entry)?);
    match canvas {
        Some(canvas) if canvas.fits(&raster.canvas) && raster.canvas.known < Known::Place => {
            raster.canvas = canvas
        }
        Some(canvas) if !canvas.fits(&raster.canvas) && canvas.known < Known::Place => {
            let [own, other] = [raster.canvas, canvas].map(|canvas| by(canvas.lengths()));
            return Err(Error::file(path, format!("it has {own} pixels, but its mask has {other}")));
        }
        _ => {}
    }
    if !overlaps(shape, &entry.reflect_image(Image::<(), D> { grid: raster.grid(), values: Vec::new() }).grid)
    {
        let shape = &entry.shape;
        let cause = format!("it does not overlap {shape} in world space; check their origins and units");
        return Err(Error::file(path, cause));
    }
    Ok(raster)
}

/// Gives a picture the case's `spacing`.
fn place(entry: &Entry, raster: &mut Raster) -> Result<()> {
    let spacing = match entry.spacing.as_deref().filter(|_| raster.canvas.known < Known::Place) {
        Some(&[all]) => [all; 3],
        Some(&[x, y, z]) => [x, y, z],
        Some(&[x, y]) if raster.dimension() == 2 => [x, y, 1.0],
        Some(_) => {
            return Err(Error::invalid("it is a stack, so its `spacing` needs three sizes, as in 0.5x0.5x2"));
        }
        None => return Ok(()),
    };
    raster.canvas = raster.canvas.spaced(spacing, false);
    raster.warnings.retain(|warning| !warning.contains("`spacing`"));
    Ok(())
}

/// Gives a mask that is a picture the case's `spacing`, or the grid of an image that says more about it.
pub(crate) fn place_mask(entry: &Entry, mask: &mut Raster) -> Result<()> {
    place(entry, mask)?;
    let may_say_more =
        |image: &&Input| mask.canvas.known < Known::Place && kind(&image.path) != Some(Kind::Picture);
    // An image that cannot be read is named when it is needed.
    if let Some(input) = entry.image.as_ref().filter(may_say_more)
        && let Some(Content::Image(image)) = memory::unless_exhausted(input.read_volumes())?
    {
        mask.take_grid_of(&image);
    }
    Ok(())
}

/// The grid of the case's 2D image, if it has one. `scale` is a pixel size for one that has none.
pub(crate) fn picture(entry: &Entry, scale: Option<f64>) -> Result<Option<Canvas>> {
    let canvas =
        entry.image.as_ref().map(|_| read_raster::<2>(entry)).transpose()?.map(|raster| raster.canvas);
    Ok(canvas.map(|canvas| match scale.filter(|_| canvas.known == Known::Nothing) {
        Some(scale) => canvas.spaced([scale; 3], false),
        None => canvas,
    }))
}

/// Moves points that were placed on a picture to those pixels of `canvas`, or else of the case's image.
/// Returns the grid that they then lie on.
pub(crate) fn lay_on_picture(
    entry: &Entry,
    specimen: &mut Specimen,
    canvas: Option<Canvas>,
) -> Result<Option<Canvas>> {
    let Some(OnPicture { is_y_up, scale }) = specimen.on_picture else { return Ok(None) };
    let canvas = canvas.map_or_else(|| picture(entry, scale), |canvas| Ok(Some(canvas)))?;
    for point in &mut specimen.points {
        let pixel = point.xy() / scale.unwrap_or(1.0);
        *point = match (canvas.map(|canvas| canvas.view::<2>()), &entry.spacing) {
            (Some(Grid { size: [_, height], to_world }), _) => {
                let row = if is_y_up { (height - 1) as f64 - pixel.y } else { pixel.y };
                resize(&to_world.apply(&Vector::from([pixel.x, row])))
            }
            (None, Some(steps)) => {
                Vector::from([pixel.x * steps[0], pixel.y * steps.get(1).unwrap_or(&steps[0]), 0.0])
            }
            (None, None) => *point,
        };
    }
    Ok(canvas)
}

fn image_input(entry: &Entry) -> Result<&Input> {
    entry.image.as_ref().ok_or_else(|| entry.context(Error::invalid("it has no image")))
}

/// The case's image, with its `spacing`.
pub(crate) fn read_raster<const D: usize>(entry: &Entry) -> Result<Raster> {
    raster_of::<D>(entry, image_input(entry)?)
}

/// The same for one file of it.
pub(super) fn raster_of<const D: usize>(entry: &Entry, path: &Input) -> Result<Raster> {
    let mut raster = path.read_volumes()?.into_image(&path.path)?;
    if raster.dimension() != D {
        return Err(Error::file(
            path,
            format!("it is {}D, where a {D}D image is needed", raster.dimension()),
        ));
    }
    place(entry, &mut raster).map(|()| raster).map_err(|error| error.in_file(path))
}

/// Whether the box around `shape`, along the grid's axes, meets the grid.
fn overlaps<const D: usize>(shape: &Boundary<D>, grid: &Grid<D>) -> bool {
    let [low, high] = Boundary::landmarks(grid.to_world.inverse().apply_all(&shape.points)).bounds();
    (0..D).all(|k| high[k] > -0.5 && low[k] < grid.size[k] as f64 - 0.5)
}

/// Puts points that were placed on a picture, as those of a TPS file are, on the case's image.
///
/// # Errors
/// If that image cannot be read.
pub fn place_on_image(entry: &Entry, specimen: &mut Specimen) -> Result<()> {
    lay_on_picture(entry, specimen, None).map(drop)
}

//! From one case's image file to its grey values in the case's world.

use std::path::Path;

use super::canvas::{Canvas, Known};
use super::formats::{Kind, OnPicture, in_file, kind};
use super::{Content, Entry, Findings, Raster, Specimen};
use crate::geometry::{Boundary, Pose, Vector, resize};
use crate::image::{Grid, Image};
use crate::words::by;
use crate::{Error, Result};

impl Entry {
    /// The case's image in grey. If the case says `mirror`, its grid is reflected.
    ///
    /// # Errors
    /// If the case has no image, or it cannot be read, or its dimension is not `D`.
    pub fn image<const D: usize>(&self) -> Result<Image<f32, D>> {
        Ok(self.image_and_findings()?.0)
    }

    /// The same, with the image's unit and what is odd about its file.
    #[inline(never)]
    pub fn image_and_findings<const D: usize>(&self) -> Result<(Image<f32, D>, Findings)> {
        let mut raster = self.raster::<D>()?;
        let (unit, is_placed) = (raster.canvas.unit(), raster.canvas.known == Known::Place);
        let mut warnings = std::mem::take(&mut raster.warnings);
        if self.spacing.is_some() && is_placed {
            warnings.push("`spacing` is for pictures only, and was ignored".to_owned());
        }
        Ok((
            self.reflect_image(raster.image()),
            Findings { unit, is_placed, warnings, ..Findings::default() },
        ))
    }

    /// Takes an image between the file's world and the one in which the case is modelled, either way.
    pub fn reflect_image<T, const D: usize>(&self, mut image: Image<T, D>) -> Image<T, D> {
        if self.mirror {
            image.grid.to_world = image.grid.to_world.then(&Pose::mirror());
        }
        image
    }

    /// The image that `shape` was drawn on, not yet reflected. `canvas` is the shape's own grid, if it has one.
    pub(super) fn raster_under<const D: usize>(
        &self,
        shape: &Boundary<D>,
        canvas: Option<Canvas>,
    ) -> Result<Raster> {
        let (path, mut raster) = (self.image_path()?, self.raster::<D>()?);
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
        if !overlaps(
            shape,
            &self.reflect_image(Image::<(), D> { grid: raster.grid(), values: Vec::new() }).grid,
        ) {
            let shape = self.shape.display();
            let cause = format!("it does not overlap {shape} in world space; check their origins and units");
            return Err(Error::file(path, cause));
        }
        Ok(raster)
    }

    /// Gives a picture the case's `spacing`.
    fn place(&self, raster: &mut Raster) -> Result<()> {
        let spacing = match self.spacing.as_deref().filter(|_| raster.canvas.known < Known::Place) {
            Some(&[all]) => [all; 3],
            Some(&[x, y, z]) => [x, y, z],
            Some(&[x, y]) if raster.dimension() == 2 => [x, y, 1.0],
            Some(_) => {
                return Err(Error::invalid(
                    "it is a stack, so its `spacing` needs three sizes, as in 0.5x0.5x2",
                ));
            }
            None => return Ok(()),
        };
        raster.canvas = raster.canvas.spaced(spacing, false);
        raster.warnings.retain(|warning| !warning.contains("`spacing`"));
        Ok(())
    }

    /// Gives a mask that is a picture the case's `spacing`, or the grid of an image that says more about it.
    pub(super) fn place_mask(&self, mask: &mut Raster) -> Result<()> {
        self.place(mask)?;
        let may_say_more =
            |image: &&Path| mask.canvas.known < Known::Place && kind(image) != Some(Kind::Picture);
        // An image that cannot be read is named when it is needed.
        if let Some(Ok(Content::Image(image))) =
            self.image.as_deref().filter(may_say_more).map(|path| self.read(path))
        {
            mask.take_grid_of(&image);
        }
        Ok(())
    }

    /// The grid of the case's 2D image, if it has one. `scale` is a pixel size for one that has none.
    pub(super) fn picture(&self, scale: Option<f64>) -> Result<Option<Canvas>> {
        let canvas = self.image.as_ref().map(|_| self.raster::<2>()).transpose()?.map(|raster| raster.canvas);
        Ok(canvas.map(|canvas| match scale.filter(|_| canvas.known == Known::Nothing) {
            Some(scale) => canvas.spaced([scale; 3], false),
            None => canvas,
        }))
    }

    /// Moves points that were placed on a picture to those pixels of `canvas`, or else of the case's image.
    /// Returns the grid that they then lie on.
    pub(super) fn lay_on_picture(
        &self,
        specimen: &mut Specimen,
        canvas: Option<Canvas>,
    ) -> Result<Option<Canvas>> {
        let Some(OnPicture { is_y_up, scale }) = specimen.on_picture else { return Ok(None) };
        let canvas = canvas.map_or_else(|| self.picture(scale), |canvas| Ok(Some(canvas)))?;
        for point in &mut specimen.points {
            let pixel = point.xy() / scale.unwrap_or(1.0);
            *point = match (canvas.map(|canvas| canvas.view::<2>()), &self.spacing) {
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

    fn image_path(&self) -> Result<&Path> {
        self.image.as_deref().ok_or_else(|| self.blame(Error::invalid("it has no image")))
    }

    /// The case's image, with its `spacing`.
    pub(super) fn raster<const D: usize>(&self) -> Result<Raster> {
        let path = self.image_path()?;
        let mut raster = self.read(path)?.into_image(path)?;
        if raster.dimension() != D {
            return Err(Error::file(
                path,
                format!("it is {}D, where a {D}D image is needed", raster.dimension()),
            ));
        }
        self.place(&mut raster).map(|()| raster).map_err(|error| in_file(path, error))
    }
}

/// Whether the box around `shape`, along the grid's axes, meets the grid.
fn overlaps<const D: usize>(shape: &Boundary<D>, grid: &Grid<D>) -> bool {
    let [low, high] = Boundary::landmarks(grid.to_world.inverse().apply_all(&shape.points)).bounds();
    (0..D).all(|k| high[k] > -0.5 && low[k] < grid.size[k] as f64 - 0.5)
}

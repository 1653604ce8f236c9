//! From one case's image file to its grey values in the case's world.

use std::path::Path;

use super::formats::parser;
use super::{Content, Entry, Findings, Raster, read_file};
use crate::geometry::{Boundary, Pose};
use crate::image::{Grid, Image};
use crate::{Error, Result};

/// The whole grid of a case's mask, which is also that of the picture it was drawn on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Canvas {
    pub grid: Grid<3>,
    /// Whether its place in the world is from a file's header.
    pub is_placed: bool,
}

impl Entry {
    /// The case's image in grey. If the case says `mirror`, its grid is reflected.
    ///
    /// # Errors
    /// If the case has no image, or it cannot be read, or its dimension is not `D`.
    pub fn image<const D: usize>(&self) -> Result<Image<f32, D>> {
        Ok(self.image_and_findings()?.0)
    }

    /// The same, with the image's unit and what is odd about its file.
    pub fn image_and_findings<const D: usize>(&self) -> Result<(Image<f32, D>, Findings)> {
        let mut raster = self.raster::<D>()?;
        let unit = self.place(&mut raster);
        let mut warnings = std::mem::take(&mut raster.warnings);
        if self.spacing.is_some() && raster.has_spacing {
            warnings.push("`spacing` is for pictures only, and was ignored".to_owned());
        }
        Ok((self.reflect_image(raster.image()), Findings { unit, warnings, ..Findings::default() }))
    }

    /// Takes an image between the file's world and the one in which the case is modelled, either way.
    pub fn reflect_image<T, const D: usize>(&self, mut image: Image<T, D>) -> Image<T, D> {
        if self.mirror {
            image.grid.to_world = image.grid.to_world.then(&Pose::mirror());
        }
        image
    }

    /// The image that `shape` was drawn on. `canvas` is the grid of its mask, if it is from one.
    pub(super) fn image_under<const D: usize>(
        &self,
        shape: &Boundary<D>,
        canvas: Option<Canvas>,
    ) -> Result<Image<f32, D>> {
        let (path, mut raster) = (self.image_path()?, self.raster::<D>()?);
        self.place(&mut raster);
        match canvas {
            Some(Canvas { grid, .. }) if !raster.has_spacing && grid.size == raster.grid.size => {
                raster.grid = grid;
            }
            Some(Canvas { grid: Grid { size: [x, y, _], .. }, is_placed: false })
                if [x, y, 1] != raster.grid.size =>
            {
                let [width, height] = raster.grid::<2>().size;
                let cause = format!("it has {width} × {height} pixels, but its mask has {x} × {y}");
                return Err(Error::file(path, cause));
            }
            _ => {}
        }
        let image = self.reflect_image(raster.image());
        if !overlaps(shape, &image.grid) {
            let shape = self.shape.display();
            let cause = format!("it does not overlap {shape} in world space; check their origins and units");
            return Err(Error::file(path, cause));
        }
        Ok(image)
    }

    /// Fails for an image that is missing or of a format that cannot be read, without reading it.
    pub(super) fn check_image(&self) -> Result<()> {
        parser(self.image_path()?).map(drop)
    }

    /// Gives a picture the case's `spacing`. Returns the unit of the raster's world, if that is known.
    pub(super) fn place(&self, raster: &mut Raster) -> Option<&'static str> {
        match self.spacing {
            _ if raster.has_spacing => raster.in_millimetres.then_some("mm"),
            Some([x, y]) => {
                raster.grid.to_world.linear.set_diagonal(&[x, y, 1.0].into());
                None
            }
            None => Some("pixels"),
        }
    }

    /// Gives a mask that is a picture the grid of its image, if that is a slice with a place of its own.
    pub(super) fn place_on_image(&self, mask: &mut Raster) {
        let is_other_format = |image: &&Path| image.extension() != self.shape.extension();
        if !mask.has_spacing
            && let Some(Ok(Content::Image(image))) =
                self.image.as_deref().filter(is_other_format).map(read_file)
            && image.has_spacing
            && image.grid.size == mask.grid.size
        {
            (mask.grid, mask.has_spacing, mask.in_millimetres) = (image.grid, true, image.in_millimetres);
        }
    }

    fn image_path(&self) -> Result<&Path> {
        self.image.as_deref().ok_or_else(|| self.blame(Error::invalid("it has no image")))
    }

    fn raster<const D: usize>(&self) -> Result<Raster> {
        let path = self.image_path()?;
        let cause = match read_file(path)? {
            Content::Image(raster) if raster.dimension() == D => return Ok(raster),
            Content::Image(raster) => format!("it is {}D, where a {D}D image is needed", raster.dimension()),
            _ => "it holds a mesh or points, where an image is needed".to_owned(),
        };
        Err(Error::file(path, cause))
    }
}

/// Whether the box around `shape`, along the grid's axes, meets the grid.
fn overlaps<const D: usize>(shape: &Boundary<D>, grid: &Grid<D>) -> bool {
    let [low, high] = Boundary::landmarks(grid.to_world.inverse().apply_all(&shape.points)).bounds();
    (0..D).all(|k| high[k] > -0.5 && low[k] < grid.size[k] as f64 - 0.5)
}

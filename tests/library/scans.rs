//! Images of blobs, made in code.

use std::borrow::Cow;

use rand::RngExt;
use shapefit::appearance::AppearanceOptions;
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::{Grid, Image, rasterise};
use shapefit::segment::Segmenter;
use shapefit::training::{Cases, Correspondence, Kind, Model};
use shapefit::{Result, Silent};

use crate::shapes::*;

/// Blobs, each in a noisy image of unequal spacings and its own scale of intensities.
pub struct Scans<const D: usize>(pub Vec<(Boundary<D>, Image<f32, D>)>);

impl<const D: usize> Scans<D> {
    pub fn new(random: &mut Random, count: usize) -> Self {
        let mut grid = Grid::<D>::around([Vector::repeat(-3.0), Vector::repeat(3.0)], 0.1, 0);
        grid.to_world.linear.row_mut(D - 1).scale_mut(1.2);
        grid.to_world.shift[D - 1] *= 1.2;
        let shapes = blobs::<D>(random, count);
        let scan = |shape: Boundary<D>| {
            let scale = 10f32.powf(random.random_range(0.0..3.0));
            let mask = rasterise(&shape, &grid).values.into_iter();
            (
                shape,
                Image {
                    grid,
                    values: mask.map(|v| scale * (f32::from(v) + random.random_range(0.0..0.5))).collect(),
                },
            )
        };
        Self(shapes.into_iter().map(scan).collect())
    }

    pub fn train(&self, kind: Kind, appearance: impl Into<AppearanceOptions>) -> (Model<D>, Segmenter<D>) {
        let shapes: Vec<_> = self.0.iter().map(|scan| scan.0.clone()).collect();
        let built = train(&shapes, kind, &options::<D>(Correspondence::Find));
        let segmenter = Segmenter::train(&built, self, appearance, &Silent).unwrap();
        (built.model, segmenter)
    }
}

impl<const D: usize> Cases<D> for Scans<D> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn id(&self, _: usize) -> &str {
        "scan"
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        Ok(Cow::Borrowed(&self.0[index].0))
    }

    fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, D>>> {
        Ok(Cow::Borrowed(&self.0[index].1))
    }
}

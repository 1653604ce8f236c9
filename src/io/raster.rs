//! An image as its file stores it.

use std::borrow::Cow;
use std::sync::Arc;

use super::canvas::Canvas;
use super::formats::dicom::Series;
use super::number::Number;
use super::volumes::Volumes;
use super::voxels::Voxels;
use crate::Result;
use crate::geometry::{Pose, resize, resize_matrix};
use crate::image::{Grid, Image};

/// A 2D or 3D image. Its voxels stay in the file's own type, so that a large scan is not blown up
/// to floats for the sake of a small organ.
#[derive(Clone, Debug)]
pub struct Raster {
    pub(crate) canvas: Canvas,
    /// One, unless it is a segmentation whose segments overlap.
    pub(crate) layers: Vec<Voxels>,
    /// The slope and intercept that take a stored number to its value.
    pub(crate) scale: [f64; 2],
    /// Each pixel's brightness, in a picture whose stored numbers stand for colours.
    pub(crate) greys: Option<Vec<f32>>,
    /// Red, green and blue, if it is in colour.
    pub(crate) colours: Vec<Voxels>,
    /// If it is a 4D image, all its volumes. Its layer is the first.
    pub(crate) volumes: Option<Volumes>,
    /// Whether compression has changed its values.
    pub(crate) is_lossy: bool,
    /// Whether its grid ends where its segments do, so that the edge cuts nothing off.
    pub(crate) is_cropped: bool,
    /// If it is a DICOM image, the slices of each of its volumes.
    pub(crate) series: Vec<Arc<Series>>,
    /// The segments that the file names.
    pub segments: Vec<Segment>,
    /// What is odd about the file, though it could be read.
    pub warnings: Vec<String>,
}

/// A named part of a segmentation.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Segment {
    /// Its name in the file.
    pub name: String,
    /// Its stored value, unless a segment in another layer has that already.
    pub label: i64,
    #[serde(skip)]
    pub(crate) layer: usize,
    #[serde(skip)]
    pub(crate) value: i64,
}

impl Segment {
    /// Whether someone gave it its name. Slicer's own tell only the order of drawing.
    pub(crate) fn is_named(&self) -> bool {
        !self.name.starts_with("Segment_")
    }
}

impl Raster {
    pub(crate) fn new(canvas: Canvas, voxels: Voxels) -> Self {
        let (segments, warnings) = Default::default();
        Self {
            canvas,
            layers: vec![voxels],
            scale: [1.0, 0.0],
            greys: None,
            colours: Vec::new(),
            volumes: None,
            is_lossy: false,
            is_cropped: false,
            series: Vec::new(),
            segments,
            warnings,
        }
    }

    /// An image in millimetres.
    pub(crate) fn on_grid<const D: usize>(grid: Grid<D>, voxels: Voxels) -> Self {
        let Grid { size, to_world: Pose { linear, shift } } = grid;
        let mut canvas = Canvas::picture(std::array::from_fn(|k| size.get(k).copied().unwrap_or(1)));
        canvas.grid.to_world = Pose { linear: resize_matrix(&linear), shift: resize(&shift) };
        Self::new(Canvas { axes: D, in_millimetres: true, ..canvas }, voxels)
    }

    /// 2 for a picture or a single slice, otherwise 3.
    pub fn dimension(&self) -> usize {
        self.canvas.dimension()
    }

    /// How many axes the file states. A single slice may have three.
    pub fn axes(&self) -> usize {
        self.canvas.axes
    }

    /// Where the voxels are: in space if `D` is 3, and otherwise in the plane of a slice.
    ///
    /// # Panics
    /// If `D` is less than the [`dimension`](Self::dimension).
    pub fn grid<const D: usize>(&self) -> Grid<D> {
        self.canvas.view()
    }

    /// A picture has no place in the world, so it takes that of `other`, if that has as many voxels and
    /// says more about them. Returns whether it did.
    pub fn take_grid_of(&mut self, other: &Self) -> bool {
        let takes = self.canvas.known < other.canvas.known && self.canvas.fits(&other.canvas);
        if takes {
            self.canvas = other.canvas;
        }
        takes
    }

    /// The sum of the voxels' values, NaN aside. Colours count by their brightness.
    pub fn sum(&self) -> f64 {
        if let Some(greys) = &self.greys {
            return greys.iter().copied().map(f64::from).sum();
        }
        let [slope, intercept] = self.scale;
        let all = self.volumes.as_ref().map_or(&self.layers, |volumes| &volumes.all);
        all.iter().map(Voxels::sum).map(|(sum, count)| sum * slope + count as f64 * intercept).sum()
    }

    /// The grey values.
    pub(crate) fn image<const D: usize>(mut self) -> Result<Image<f32, D>> {
        Ok(Image { grid: self.grid(), values: self.greys.take().map_or_else(|| self.values(), Ok)? })
    }

    /// Its stored numbers, or if they stand for colours their brightness.
    pub(crate) fn into_greys(mut self) -> Result<Voxels> {
        match &self.greys {
            Some(greys) => Voxels::of_mapped(greys, |grey| grey.round().into()),
            None => Ok(self.layers.remove(0)),
        }
    }

    /// The first layer's values.
    pub(crate) fn values(&self) -> Result<Vec<f32>> {
        let [slope, intercept] = self.scale;
        self.layers[0].values(|number| (number * slope + intercept) as f32)
    }

    /// The same as they are written: in the file's own type, unless they are scaled.
    pub(crate) fn plain(&self) -> Result<Cow<'_, Voxels>> {
        match self.layers[0].number {
            _ if self.scale == [1.0, 0.0] => Ok(Cow::Borrowed(&self.layers[0])),
            Number::F64 => {
                let mut scaled = Voxels::new(Number::F64);
                self.layers[0].scale_into(self.scale, &mut scaled).map(|()| Cow::Owned(scaled))
            }
            _ => Voxels::of_values(&self.values()?).map(Cow::Owned),
        }
    }
}

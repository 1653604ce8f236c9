use std::time::Instant;

use shapefit::geometry::Boundary;
use shapefit::image::Image;
use shapefit::io::{Entry, Findings, Input, PointsAs, ReadOptions, Shape};
use shapefit::search::SearchOptions;
use shapefit::segment::{Segmenter, Status};
use shapefit::training::{Kind, Model};
use shapefit::{Progress, Result};

use super::reading::{layouts, with_parts};

/// Why a model without a segmenter is refused.
pub const CANNOT_SEGMENT: &str = "this model has learned from no images, so it cannot segment; build it from \
                                  shapes that all have one, without --appearance none";

/// How to segment.
#[derive(Clone, Default)]
pub struct SegmentOptions {
    /// A shape in whose pose to start.
    pub start: Option<Input>,
    /// Whether to reflect the images whose `mirror` column says nothing.
    pub mirror: bool,
    /// Whether to hold a DDM inside its hull.
    pub inside_hull: bool,
}

/// How one image came out.
pub struct Segmented {
    /// `Ok` or `Doubtful`.
    pub status: Status,
    /// As in the library's result.
    pub quality: f64,
    /// For the search alone.
    pub seconds: f64,
    /// Of the whole, and then of each part.
    pub sizes: Vec<f64>,
    /// The unit of those, if it is known.
    pub unit: Option<String>,
    /// What is odd about the image.
    pub findings: Findings,
}

/// An image and what was found in it, all in the image's own world.
pub struct Found<const D: usize> {
    pub image: Image<f32, D>,
    /// 1, or for the parts 1, 2... in the order of their labels.
    pub mask: Image<u8, D>,
    pub boundary: Boundary<D>,
    pub uncertainty: Vec<f64>,
    pub case: Segmented,
}

/// What is the same for every image.
pub struct Segmenting<'a, const D: usize> {
    pub model: &'a Model<D>,
    pub segmenter: &'a Segmenter<D>,
    pub options: &'a SegmentOptions,
}

impl<const D: usize> Segmenting<'_, D> {
    /// How to list the images. The start is read as the model's cases were.
    pub fn read_options(&self) -> ReadOptions {
        with_parts(self.model, ReadOptions { mirror: self.options.mirror, ..ReadOptions::default() })
    }

    /// Checks the options on the `first` image. A bad start would fail every one, so it is named once.
    pub fn check(&self, first: &Entry, progress: &dyn Progress) -> Result<()> {
        if self.options.inside_hull && self.model.encoder.kind() != Kind::Ddm {
            progress.note("Only a DDM has a hull, so --inside-hull does nothing.");
        }
        let start = self.start_shape(first)?;
        super::note_labels(start.iter().map(|start| &start.findings), progress);
        Ok(())
    }

    /// The shape to start from, scaled and reflected as the image of `entry` is.
    fn start_shape(&self, entry: &Entry) -> Result<Option<Shape<D>>> {
        let Some(shape) = &self.options.start else { return Ok(None) };
        let (start, layouts) = (entry.with_shape(shape.clone()), layouts(self.model.shape.mean()));
        start.read_shape(Some(PointsAs::Outline), &layouts).map(Some)
    }

    pub fn segment(&self, entry: &Entry) -> Result<Found<D>> {
        let Self { model, segmenter, options } = self;
        let (image, findings) = entry.image_and_findings::<D>()?;
        let given = self.start_shape(entry)?;
        let begun = Instant::now();
        let start = match given {
            Some(shape) => segmenter.start_at(model, &shape.boundary)?,
            None => segmenter.start(model, &image),
        };
        let options = SearchOptions { inside_hull: options.inside_hull, ..SearchOptions::default() };
        let found = segmenter.segment(model, &image, start, options)?;
        let seconds = begun.elapsed().as_secs_f64();

        let (image, mask) = (entry.reflect_image(image), entry.reflect_image(found.mask));
        let boundary = entry.reflect(found.boundary);
        let sizes = super::sizes(&boundary);
        let unit = findings.unit.map(|unit| if unit == "mm" { format!("mm{D}") } else { unit.into() });
        let case = Segmented { status: found.status, quality: found.quality, seconds, sizes, unit, findings };
        Ok(Found { image, mask, boundary, uncertainty: found.uncertainty, case })
    }
}

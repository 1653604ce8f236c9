use std::borrow::Cow;

use shapefit::Result;
use shapefit::geometry::Boundary;
use shapefit::image::Image;
use shapefit::training::Cases;

/// A synthetic image, with the truth about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan<const D: usize> {
    /// The case's name.
    pub id: String,
    /// The image.
    pub image: Image<f32, D>,
    /// The object's boundary, as a model learns it.
    pub shape: Boundary<D>,
    /// The object's voxels.
    pub mask: Image<u8, D>,
}

/// [`Cases`] with images, in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Scans<const D: usize>(pub Vec<Scan<D>>);

impl<const D: usize> Cases<D> for Scans<D> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn id(&self, index: usize) -> &str {
        &self.0[index].id
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        Ok(Cow::Borrowed(&self.0[index].shape))
    }

    fn has_images(&self) -> bool {
        true
    }

    fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, D>>> {
        Ok(Cow::Borrowed(&self.0[index].image))
    }
}

use std::borrow::Cow;
use std::path::Path;

use rayon::prelude::*;
use shapefit::Result;
use shapefit::geometry::Boundary;
use shapefit::image::Image;
use shapefit::io::{OutputDir, file_name, image_bytes, image_extension, shape_bytes, shape_extension};
use shapefit::training::Cases;

use crate::files::csv_table;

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

impl<const D: usize> Scans<D> {
    /// Writes `images/`, `shapes/`, the masks in `labels/`, and the manifest `all.csv`: all, or none.
    pub fn write(&self, dir: &Path) -> Result<()> {
        let output = OutputDir::new(dir, "synth")?;
        let write = |scan: &Scan<D>| {
            let file = |folder: &str, extension: &str, bytes: Vec<u8>| {
                let path = format!("{folder}/{}", file_name(&scan.id, extension));
                output.write(&path, bytes).map(|()| path)
            };
            Ok([
                scan.id.clone(),
                file("images", image_extension::<D>(), image_bytes(&scan.image)?)?,
                file("shapes", shape_extension::<D>(), shape_bytes(&scan.shape))?,
                file("labels", image_extension::<D>(), image_bytes(&scan.mask)?)?,
            ])
        };
        let rows = self.0.par_iter().map(write).collect::<Result<Vec<_>>>()?;
        output.write("all.csv", csv_table("id,image,shape,mask", rows)?)?;
        output.finish()
    }
}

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

//! The memory that segmenting an image takes, beside the image itself.

use super::detector::DetectionParameters;
use super::{AnyAppearance, LastStep, Segmenter};
use crate::Result;
use crate::appearance::FINE;
use crate::geometry::Moments;
use crate::image::{Grid, Image};
use crate::memory::{Claim, claim};
use crate::parameters::parameters;
use crate::training::Model;

parameters! {
    struct MemoryParameters {
        /// A search reads up to so many radii from the object's centre: a long object, and the margin that is
        /// cropped with it.
        reach: f64 = 4.0,
        /// The copies of that crop which it holds at once, one for each level and stencil.
        copies: usize = 4,
    }
}

impl<const D: usize> Segmenter<D> {
    /// Claims the memory for finding and segmenting the object in `image`. Hold the claim while that is done.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), if there is too little.
    pub fn claim_memory<R>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> Result<Claim> {
        let (grid, radius) = (&image.grid, Moments::of(model.shape.mean()).radius);
        // A mask takes a byte a voxel, and so does the part that is being drawn into it.
        let masks = model.shape.mean().part_labels().len().clamp(1, 2);
        let search_bytes =
            |grid: &Grid<D>, radius, step| surroundings_bytes(grid, radius, step) + masks * grid.count();
        let networks = match &self.appearance {
            AnyAppearance::Learned(networks, _) => networks,
            AnyAppearance::Profiles(profiles) => {
                let step = profiles.levels.last().map_or(0.0, |level| level.step);
                return claim(search_bytes(grid, radius * self.placement.within(grid).scale(), step));
            }
            // What it takes beside the mask is not known.
            AnyAppearance::Custom(_) => return claim(masks * grid.count()),
        };
        let radii = &networks.detector.radii;
        let (largest, step) =
            (radii[radii.len() - 1], networks.learned.levels[FINE].step * radii[0] / radius);
        // Several starts are tried at once, on a copy that is reduced to the fine step.
        let coarser = grid.reduced(step);
        let trials = rayon::current_num_threads().min(DetectionParameters::<D>::default().candidates)
            * search_bytes(&coarser, largest, step);
        let copy = if coarser.size == grid.size { 0 } else { grid.bytes_to_reduce(step) };
        let bytes =
            networks.detector.bytes_to_find(grid).max(copy + trials).max(search_bytes(grid, largest, step));
        let deciding = match &networks.last_step {
            LastStep::Voxels(classifier) => classifier.bytes(model.shape.mean(), largest / radius),
            LastStep::Dilation(..) => 0,
        };
        // Several channels are mixed into one more image, and each is cropped.
        let mixing = usize::from(self.mix.count() > 1)
            * (size_of_val(&image.values[..]) + self.mix.count() * search_bytes(grid, largest, step));
        let bytes = bytes.max(search_bytes(grid, largest, step) + deciding) + mixing;
        // Values that are not finite are filled in a copy. Looking for them takes time, so that is done last.
        let filled = bytes + 2 * size_of_val(&image.values[..]);
        claim(filled).or_else(|refusal| if image.is_finite() { claim(bytes) } else { Err(refusal) })
    }
}

/// The bytes for the surroundings of an object of this `radius`, which a search reads at this finest `step`.
fn surroundings_bytes<const D: usize>(grid: &Grid<D>, radius: f64, step: f64) -> usize {
    let MemoryParameters { reach, copies } = Default::default();
    let size =
        std::array::from_fn(|k| grid.size[k].min((2.0 * reach * radius / grid.spacing()[k]).ceil() as usize));
    let near = Grid { size, ..*grid };
    near.bytes_to_crop(step) + copies * size_of::<f32>() * near.reduced(step).count()
}

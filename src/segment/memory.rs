//! The memory that segmenting an image takes, beside the image itself.

use super::finder::most_candidates;
use super::{Segmenter, Sight};
use crate::Result;
use crate::appearance::FINE;
use crate::geometry::Moments;
use crate::image::{Grid, Image};
use crate::memory::{Claim, claim};
use crate::training::Model;

/// A search reads the image up to this many radii from the object's centre: the length of a long object, and
/// the margin that is cut out with it.
const REACH: f64 = 4.0;
/// The copies of the object's surroundings that a search holds at once, one for each level and stencil.
const COPIES: usize = 4;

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
        let Sight::Learned(networks, _) = &self.sight else {
            let step =
                self.profiles().and_then(|profiles| profiles.levels.last()).map_or(0.0, |level| level.step);
            return claim(search_bytes(grid, radius * self.placement.within(grid).scale(), step));
        };
        let radii = &networks.finder.radii;
        let (largest, step) =
            (radii[radii.len() - 1], networks.learned.levels[FINE].step * radii[0] / radius);
        // Several starts are tried at once, on a copy that is reduced to the fine step.
        let coarser = grid.reduced(step);
        let trials =
            rayon::current_num_threads().min(most_candidates::<D>()) * search_bytes(&coarser, largest, step);
        let copy = if coarser.size == grid.size { 0 } else { grid.bytes_to_reduce(step) };
        let bytes =
            networks.finder.bytes_to_find(grid).max(copy + trials).max(search_bytes(grid, largest, step));
        // Values that are not finite are filled in a copy. Looking for them takes time, so that is done last.
        let filled = bytes + 2 * size_of_val(&image.values[..]);
        claim(filled).or_else(|refusal| if image.is_finite() { claim(bytes) } else { Err(refusal) })
    }
}

/// The bytes for the surroundings of an object of this `radius`, which a search reads at this finest `step`.
fn surroundings_bytes<const D: usize>(grid: &Grid<D>, radius: f64, step: f64) -> usize {
    let size =
        std::array::from_fn(|k| grid.size[k].min((2.0 * REACH * radius / grid.spacing()[k]).ceil() as usize));
    let near = Grid { size, ..*grid };
    near.bytes_to_crop(step) + COPIES * size_of::<f32>() * near.reduced(step).count()
}

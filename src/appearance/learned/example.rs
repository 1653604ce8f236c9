use super::{COARSE, FINE, Learned};
use crate::geometry::{Boundary, Bvh, Pose, Vector, remesh};
use crate::image::Image;
use crate::model::State;
use crate::{Error, Result};

/// A training case, cut down to what the networks read.
pub(crate) struct Example<const D: usize> {
    /// The model's version of the shape.
    pub(super) state: State<D>,
    pub truth: Bvh<D>,
    /// The true place of each coarse site.
    pub(super) corresponding: Vec<Vector<D>>,
    /// By level, and then by stencil.
    pub(super) volumes: [[Image<f32, D>; 2]; 2],
}

impl<const D: usize> Example<D> {
    /// `floor` is the true `shape` on the model's points.
    pub fn new(
        learned: &Learned<D>,
        image: &Image<f32, D>,
        shape: &Boundary<D>,
        floor: &Boundary<D>,
        state: State<D>,
    ) -> Result<Self> {
        // The coarse level also learns from other places in the image, as far as memory allows.
        let slacks = [if D == 2 { 8.0 } else { 1.0 }, 0.0];
        let volumes = |level: usize| {
            let volumes = learned.levels[level].volumes(image, shape, learned.scale_of(floor), slacks[level]);
            volumes.ok_or_else(|| Error::invalid("the shape lies outside the image"))
        };
        let volumes = [volumes(COARSE)?, volumes(FINE)?];
        if volumes[FINE][0].is_blank() {
            return Err(Error::invalid("the image is blank around the shape"));
        }
        // Detail far below the sites' spacing would only fill the memory.
        let enough = 4 * learned.levels[FINE].sites.vertices.len().max(1000);
        let truth = (shape.points.len() > 2 * enough).then(|| remesh(shape, enough).ok()).flatten();
        let truth = Bvh::new(truth.unwrap_or_else(|| shape.clone()));
        Ok(Self { state, truth, corresponding: learned.levels[COARSE].sites.pick(&floor.points), volumes })
    }

    /// The same case under `flip`, where it has another `floor` and `state`.
    pub fn flipped(
        &self,
        learned: &Learned<D>,
        flip: &Pose<D>,
        floor: &Boundary<D>,
        state: State<D>,
    ) -> Self {
        Self {
            state,
            truth: Bvh::new(self.truth.boundary().transformed(flip)),
            corresponding: learned.levels[COARSE].sites.pick(&floor.points),
            volumes: self.volumes.clone().map(|level| level.map(|volume| volume.transformed(flip))),
        }
    }

    /// The mean shape in the true pose.
    pub fn start(&self) -> State<D> {
        State { weights: vec![0.0; self.state.weights.len()], ..self.state }
    }

    /// The image around the shape.
    pub fn image(&self) -> &Image<f32, D> {
        &self.volumes[FINE][0]
    }

    /// Roughly, the memory that it takes.
    pub fn bytes(&self) -> usize {
        let voxels: usize = self.volumes.iter().flatten().map(|volume| volume.values.len()).sum();
        4 * voxels + 160 * self.truth.boundary().cells.len()
    }
}

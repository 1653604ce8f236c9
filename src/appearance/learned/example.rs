//! A training case for the two levels.

use super::{COARSE, FINE, Learned};
use crate::geometry::{Boundary, Bvh, Pose, Vector, remesh};
use crate::image::Image;
use crate::model::State;
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    struct ExampleParameters<const D: usize> {
        /// How much more of the image each level keeps, in radii. The coarse level also learns from places
        /// off the object, as far as memory allows.
        slack: [f64; 2] = [if D == 2 { 8.0 } else { 1.0 }, 0.0],
        /// A true shape with over twice so many vertices for each fine site is remeshed to so many. More
        /// detail would only fill the memory.
        vertices_per_site: usize = 4,
        /// For that, the sites count as at least these.
        fewest_sites: usize = 1000,
        /// About what a cell of the true shape takes, with its spatial index.
        cell_bytes: usize = 160,
    }
}

/// A training case, cut down to what the networks read.
pub(crate) struct Example<const D: usize> {
    /// The pose and weights of the shape's projection into the model.
    pub(super) state: State<D>,
    pub truth: Bvh<D>,
    /// Those of the parts that it has.
    pub(super) labels: Vec<i64>,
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
        let p = ExampleParameters::<D>::default();
        let volumes = |level: usize| {
            let volumes =
                learned.levels[level].volumes(image, shape, learned.scale_of(floor), p.slack[level]);
            volumes.ok_or_else(|| Error::invalid("the shape lies outside the image"))
        };
        let volumes = [volumes(COARSE)?, volumes(FINE)?];
        if volumes[FINE][0].is_blank() {
            return Err(Error::invalid("the image is blank around the shape"));
        }
        let enough = p.vertices_per_site * learned.levels[FINE].sites.vertices.len().max(p.fewest_sites);
        let truth = (shape.points.len() > 2 * enough).then(|| remesh(shape, enough).ok()).flatten();
        let truth = Bvh::new(truth.unwrap_or_else(|| shape.clone()));
        Ok(Self {
            state,
            truth,
            labels: shape.part_labels(),
            corresponding: learned.levels[COARSE].sites.pick(&floor.points),
            volumes,
        })
    }

    /// The same case under `flip`, where it has another `truth`, `floor` and `state`.
    pub fn flipped(
        &self,
        learned: &Learned<D>,
        flip: &Pose<D>,
        truth: Boundary<D>,
        floor: &Boundary<D>,
        state: State<D>,
    ) -> Self {
        Self {
            state,
            labels: truth.part_labels(),
            truth: Bvh::new(truth),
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
        size_of::<f32>() * voxels
            + ExampleParameters::<D>::default().cell_bytes * self.truth.boundary().cells.len()
    }
}

//! An appearance that two small networks learn: one brings a shape near its object, the other onto its boundary.

mod example;
mod layout;
mod level;
mod sampler;
mod sites;
mod stencils;

use std::cell::{OnceCell, RefCell};

pub(crate) use self::example::Example;
pub(crate) use self::level::{Level, OUTPUTS, Prediction};
pub(crate) use self::sampler::LevelSampler;
pub(crate) use self::sites::{CODE, Sites};
use crate::align::{Observation, centroid_size};
use crate::geometry::{Boundary, Neighbours};
use crate::image::Image;
use crate::network::Tape;
use crate::parameters::parameters;
use crate::search::{Appearance, View};
use crate::{Error, Result};

/// The level that seeks each site's corresponding point.
pub(crate) const COARSE: usize = 0;
/// The level that seeks the boundary along each normal.
pub(crate) const FINE: usize = 1;

parameters! {
    struct LevelViewParameters<const D: usize> {
        /// The smallest distance that a level tells apart, in its steps.
        resolution: f64 = 0.7,
        /// At the coarse and the fine level. The networks aim straight at the answer, so more would gain
        /// nothing.
        iterations: [usize; 2] = [4, if D == 2 { 2 } else { 1 }],
        /// How far a shape may move at each level and still lie in the crop, in radii.
        slack: [f64; 2] = [0.5, 0.0],
        /// Of a prediction whose expected error is the resolution. The errors of a surface's many sites are
        /// far from independent.
        weight: f64 = if D == 2 { 1.0 } else { 0.3 },
        /// No prediction weighs more than this many times that.
        largest_precision: f64 = 10.0,
    }
}

/// The settings of the learned appearance. The defaults suit all data; the rest is for experiments.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct LearnedOptions {
    /// The seed of every random draw.
    pub seed: u64,
    /// The length of training, as a share of the usual.
    pub effort: f64,
    /// Whether to read cones and a ball about each site, and not only the line of its normal. In 3D that takes
    /// 40 cases.
    pub neighbourhood: bool,
    /// Whether sites pass messages to each other.
    pub context: bool,
    /// Whether to train on images whose geometry, intensities and field of view are changed at random.
    pub augmentation: bool,
}

impl Default for LearnedOptions {
    fn default() -> Self {
        Self { seed: 0, effort: 1.0, neighbourhood: true, context: true, augmentation: true }
    }
}

/// The networks for one model.
#[derive(Clone)]
pub(crate) struct Learned<const D: usize> {
    pub levels: [Level<D>; 2],
    pub mean: Boundary<D>,
    pub neighbours: Neighbours,
}

impl<const D: usize> Learned<D> {
    /// A shape's size against the mean's.
    pub fn scale_of(&self, shape: &Boundary<D>) -> f64 {
        centroid_size(&shape.points) / centroid_size(&self.mean.points)
    }

    pub fn predictor<'a>(&'a self, level: usize, image: &'a Image<f32, D>) -> Predictor<'a, D> {
        Predictor { learned: self, level, image, volumes: OnceCell::new(), tape: RefCell::default() }
    }
}

impl<const D: usize> Appearance<D> for Learned<D> {
    #[inline(never)]
    fn look<'a>(
        &'a self,
        image: &'a Image<f32, D>,
        start: &Boundary<D>,
    ) -> Result<Vec<Box<dyn View<D> + 'a>>> {
        let predictors = [COARSE, FINE].map(|level| self.predictor(level, image));
        let scale = self.scale_of(start);
        let [near, _] = predictors[COARSE]
            .volumes(start, scale)
            .ok_or_else(|| Error::invalid("the shape lies outside the image"))?;
        if near.is_blank() {
            return Err(Error::invalid("the image is blank around the shape"));
        }
        Ok(predictors.into_iter().map(|predictor| Box::new(LevelView { predictor, scale }) as _).collect())
    }
}

/// Runs one level's network on one image.
pub(crate) struct Predictor<'a, const D: usize> {
    learned: &'a Learned<D>,
    level: usize,
    image: &'a Image<f32, D>,
    /// Cut out around the first shape that is read, so that a wide field of view costs no time.
    volumes: OnceCell<Option<[Image<f32, D>; 2]>>,
    tape: RefCell<Tape>,
}

impl<const D: usize> Predictor<'_, D> {
    fn volumes(&self, shape: &Boundary<D>, scale: f64) -> Option<&[Image<f32, D>; 2]> {
        let cut = || {
            self.learned.levels[self.level].volumes(
                self.image,
                shape,
                scale,
                LevelViewParameters::<D>::default().slack[self.level],
            )
        };
        self.volumes.get_or_init(cut).as_ref()
    }

    /// A prediction for each site; none if the shape lies outside the image.
    pub fn read(&self, shape: &Boundary<D>) -> Vec<Prediction<D>> {
        let Learned { levels, mean, neighbours } = self.learned;
        let placed = levels[self.level].sites.place(mean, neighbours, shape);
        let read = |volumes| levels[self.level].read(&placed, volumes, &mut self.tape.borrow_mut());
        self.volumes(shape, placed.scale).map(read).unwrap_or_default()
    }
}

/// Turns a level's predictions into observations for the search.
struct LevelView<'a, const D: usize> {
    predictor: Predictor<'a, D>,
    scale: f64,
}

impl<const D: usize> View<D> for LevelView<'_, D> {
    fn resolution(&self) -> f64 {
        LevelViewParameters::<D>::default().resolution
            * self.predictor.learned.levels[self.predictor.level].step
            * self.scale
    }

    fn iterations(&self) -> usize {
        LevelViewParameters::<D>::default().iterations[self.predictor.level]
    }

    fn observe(&self, shape: &Boundary<D>) -> Vec<Observation<D>> {
        let mut observations = Vec::new();
        for Prediction { vertex, normal, offset, errors, .. } in self.predictor.read(shape) {
            let LevelViewParameters::<D> { weight, largest_precision, .. } = Default::default();
            let [across, along] =
                errors.map(|error| weight * (self.resolution() / error).powi(2).min(largest_precision));
            let target = shape.points[vertex] + offset;
            observations.push(Observation::of_vertex(vertex, target, Some(normal), across));
            observations.extend(
                (self.predictor.level == COARSE).then(|| Observation::of_vertex(vertex, target, None, along)),
            );
        }
        observations
    }
}

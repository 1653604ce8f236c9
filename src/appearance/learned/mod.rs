//! An appearance that two small networks learn: one brings a shape near its object, the other onto its boundary.

mod example;
mod layout;
mod lesson;
mod level;
mod sites;
mod stencils;

use std::cell::{OnceCell, RefCell};

pub(crate) use self::example::Example;
pub(crate) use self::lesson::Lessons;
pub(crate) use self::level::{Level, OUTPUTS, Reading};
pub(crate) use self::sites::{CODE, Sites};
use crate::align::{Observation, centroid_size};
use crate::geometry::{Boundary, Neighbours};
use crate::image::Image;
use crate::network::Tape;
use crate::search::{Appearance, View};
use crate::{Error, Result};

/// The level that seeks each site's corresponding point.
pub(crate) const COARSE: usize = 0;
/// The level that seeks the boundary along each normal.
pub(crate) const FINE: usize = 1;

/// The settings of the learned appearance. The defaults suit all data; the rest is for experiments.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct LearnedOptions {
    /// Fixes every draw.
    pub seed: u64,
    /// The length of training, as a share of the usual.
    pub effort: f64,
    /// Whether to read cones and a ball about each site, and not only the line of its normal. In 3D that takes
    /// 40 cases.
    pub neighbourhood: bool,
    /// Whether sites hear from each other.
    pub context: bool,
    /// Whether to train on distorted, relit and cropped images.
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

    pub fn reader<'a>(&'a self, level: usize, image: &'a Image<f32, D>) -> Reader<'a, D> {
        Reader { learned: self, level, image, volumes: OnceCell::new(), tape: RefCell::default() }
    }
}

impl<const D: usize> Appearance<D> for Learned<D> {
    #[inline(never)]
    fn look<'a>(
        &'a self,
        image: &'a Image<f32, D>,
        start: &Boundary<D>,
    ) -> Result<Vec<Box<dyn View<D> + 'a>>> {
        let readers = [COARSE, FINE].map(|level| self.reader(level, image));
        let scale = self.scale_of(start);
        let [near, _] = readers[COARSE]
            .volumes(start, scale)
            .ok_or_else(|| Error::invalid("the shape lies outside the image"))?;
        if near.is_blank() {
            return Err(Error::invalid("the image is blank around the shape"));
        }
        Ok(readers.into_iter().map(|reader| Box::new(Follower { reader, scale }) as _).collect())
    }
}

/// One level's view of one image.
pub(crate) struct Reader<'a, const D: usize> {
    learned: &'a Learned<D>,
    level: usize,
    image: &'a Image<f32, D>,
    /// Cut out around the first shape that is read, so that a wide field of view costs no time.
    volumes: OnceCell<Option<[Image<f32, D>; 2]>>,
    tape: RefCell<Tape>,
}

impl<const D: usize> Reader<'_, D> {
    fn volumes(&self, shape: &Boundary<D>, scale: f64) -> Option<&[Image<f32, D>; 2]> {
        let cut =
            || self.learned.levels[self.level].volumes(self.image, shape, scale, [0.5, 0.0][self.level]);
        self.volumes.get_or_init(cut).as_ref()
    }

    /// A reading for each site; none if the shape lies outside the image.
    pub fn read(&self, shape: &Boundary<D>) -> Vec<Reading<D>> {
        let Learned { levels, mean, neighbours } = self.learned;
        let placed = levels[self.level].sites.place(mean, neighbours, shape);
        let read = |volumes| levels[self.level].read(&placed, volumes, &mut self.tape.borrow_mut());
        self.volumes(shape, placed.scale).map(read).unwrap_or_default()
    }
}

/// Turns readings into what the search follows.
struct Follower<'a, const D: usize> {
    reader: Reader<'a, D>,
    scale: f64,
}

impl<const D: usize> View<D> for Follower<'_, D> {
    fn resolution(&self) -> f64 {
        0.7 * self.reader.learned.levels[self.reader.level].step * self.scale
    }

    /// The networks aim straight at the answer, so more would gain nothing.
    fn iterations(&self) -> usize {
        [4, if D == 2 { 2 } else { 1 }][self.reader.level]
    }

    fn observe(&self, shape: &Boundary<D>) -> Vec<Observation<D>> {
        let mut observations = Vec::new();
        for Reading { vertex, normal, offset, errors, .. } in self.reader.read(shape) {
            // The errors of a surface's many sites are far from independent.
            let worth = if D == 2 { 1.0 } else { 0.3 };
            let [across, along] = errors.map(|error| worth * (self.resolution() / error).powi(2).min(10.0));
            let target = shape.points[vertex] + offset;
            observations.push(Observation::of_vertex(vertex, target, Some(normal), across));
            observations.extend(
                (self.reader.level == COARSE).then(|| Observation::of_vertex(vertex, target, None, along)),
            );
        }
        observations
    }
}

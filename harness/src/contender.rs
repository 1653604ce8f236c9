//! What the harness asks of a model. It need not be linear, nor built by this project.

use shapefit::appearance::AppearanceOptions;
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::Image;
use shapefit::segment::Segmentation;
use shapefit::training::{Cases, Plan};
use shapefit::{Progress, Result};

/// A kind of model that takes part in a comparison.
pub trait Contender<const D: usize> {
    /// Its name in tables.
    fn name(&self) -> String;

    /// Its name in legends and sentences, where it follows "the".
    fn label(&self) -> String {
        self.name()
    }

    /// Learns from one training fold. The `plan` is the same for every fold and contender.
    fn train<'a>(
        &self,
        cases: &'a dyn Cases<D>,
        plan: &Plan,
        progress: &dyn Progress,
    ) -> Result<Box<dyn Trained<D> + 'a>>;
}

/// A model that has learned from one fold. Only the first two methods are needed: the report leaves a
/// model out of whatever it does not offer.
pub trait Trained<const D: usize>: Sync {
    /// The most modes that it can use.
    fn modes(&self) -> usize;

    /// Approximates one shape with each number of modes. Called from many threads.
    fn reconstruct(&self, request: &Request<D>) -> Result<Reconstruction<D>>;

    /// The length of its feature vector.
    fn features(&self) -> Option<usize> {
        None
    }

    /// The share of the variance in the first mode, the first two, and so on.
    fn compactness(&self) -> Vec<f64> {
        Vec::new()
    }

    /// For each of `samples` random shapes, the mean distance to the nearest training shape.
    fn specificity(&self, _modes: usize, _samples: usize, _seed: u64) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// The shape with these mode weights, in standard deviations. No weights give the mean.
    fn instance(&self, _weights: &[f64]) -> Option<Boundary<D>> {
        None
    }

    /// Its domain, if it measures displacements from one.
    fn domain(&self) -> Option<Domain<D>> {
        None
    }

    /// Learns to segment, from the images of its training fold. Called only if segmentation is compared.
    fn searcher(&self, _appearance: AppearanceOptions) -> Result<Option<Box<dyn Searcher<D> + '_>>> {
        Ok(None)
    }
}

/// A model that can find its shape in an image. Called from many threads.
pub trait Searcher<const D: usize>: Sync {
    /// Its mean shape, in the mean pose that the training shapes had against their images.
    fn start(&self, image: &Image<f32, D>) -> Boundary<D>;

    /// Searches from that start moved by `shift`, or with none from wherever it likes. An error counts as a
    /// failed search.
    fn segment(&self, image: &Image<f32, D>, shift: Option<Vector<D>>) -> Result<Segmentation<D>>;

    /// The same for an image of several `channels`. By default it searches the first.
    fn segment_channels(
        &self,
        channels: &[Image<f32, D>],
        shift: Option<Vector<D>>,
    ) -> Result<Segmentation<D>> {
        self.segment(&channels[0], shift)
    }
}

/// A shape to approximate.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a, const D: usize> {
    /// The shape, in its own world frame.
    pub shape: &'a Boundary<D>,
    /// Its index in the training fold, if it is there, so that work from training can be used again.
    pub training_index: Option<usize>,
    /// The mode counts, none of them above [`Trained::modes`].
    pub modes: &'a [usize],
    /// Whether [`Reconstruction::fitted`] is wanted.
    pub fit: bool,
}

/// A model's approximations of one shape, in that shape's frame.
#[derive(Clone, Debug, Default)]
pub struct Reconstruction<const D: usize> {
    /// One for each mode count.
    pub projected: Vec<Boundary<D>>,
    /// One for each mode count, fitted to the shape's surface; or none at all.
    pub fitted: Vec<Boundary<D>>,
    /// The shape encoded and decoded again, with no modes involved.
    pub floor: Option<Boundary<D>>,
}

/// The boundary that a model's rays start from.
#[derive(Clone, Debug)]
pub struct Domain<const D: usize> {
    /// The boundary, with a ray through each point.
    pub boundary: Boundary<D>,
    /// The same points at their smallest and their largest displacement in training.
    pub hull: [Boundary<D>; 2],
}

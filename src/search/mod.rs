//! The active shape search: a model follows what an appearance sees in an image.

pub(crate) mod local_shifts;
mod part_freedom;
mod refinement;

use serde::Serialize;

use self::part_freedom::PartFreedom;
pub(crate) use self::part_freedom::missed_share;
pub use self::refinement::Refinement;
pub(crate) use self::refinement::{Match, Offset};
use crate::Result;
use crate::align::Observation;
use crate::geometry::{Boundary, Pose, Vector};
use crate::image::Image;
use crate::model::{Fitter, State};
use crate::parameters::parameters;
use crate::training::{Model, Representation};

/// What a boundary looks like in an image. Implement it to search with your own.
///
/// Only [`look`](Self::look) is needed. The other methods steer the stages of a
/// [`Segmenter`](crate::segment::Segmenter::with_appearance) before and after the search.
pub trait Appearance<const D: usize>: Sync {
    /// Prepares an image for a search from `start`: one view a level, from coarse to fine.
    ///
    /// # Errors
    /// If there is nothing to see there.
    fn look<'a>(
        &'a self,
        image: &'a Image<f32, D>,
        start: &Boundary<D>,
    ) -> Result<Vec<Box<dyn View<D> + 'a>>>;

    /// The motion that takes `usual`, the mean shape where it usually lies in an image, onto the object. With
    /// none, the search starts at `usual`.
    fn locate(&self, _image: &Image<f32, D>, _usual: &Boundary<D>) -> Option<Pose<D>> {
        None
    }

    /// How the result leaves the model's span to follow the finest view. With none, it stays in the span.
    fn refinement(&self) -> Option<Refinement> {
        Some(Refinement::default())
    }

    /// The quality of a `result`, from 0 to 1. Below 0.45 it is doubtful. With none, it is the
    /// [agreement](Step::agreement) of the search's last iteration.
    fn quality(&self, _image: &Image<f32, D>, _result: &Boundary<D>) -> Option<f64> {
        None
    }
}

/// An image at one level of detail.
pub trait View<const D: usize> {
    /// The smallest distance that this level tells apart, in world units.
    fn resolution(&self) -> f64;

    /// The most iterations that are of use at this level.
    fn iterations(&self) -> usize {
        usize::MAX
    }

    /// Where the points of `shape` should be. Give each observation the normal along which it was found,
    /// and a weight of up to about one.
    fn observe(&self, shape: &Boundary<D>) -> Vec<Observation<D>>;
}

/// How the model follows the observations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// Coarse to fine, point to plane, with robust weights and the Gaussian prior.
    #[default]
    Robust,
    /// The classic scheme, as a baseline: the finest level only, point to point, each weight held within
    /// ±3 standard deviations.
    Classic,
}

/// The settings of a search.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SearchOptions {
    /// How the model follows the observations.
    pub scheme: Scheme,
    /// A level ends once no point moves further than this many times its resolution.
    pub tolerance: f64,
    /// The most iterations at one level.
    pub iterations: usize,
    /// Whether to hold a DDM inside its [hull](Model::hull). Other kinds have none.
    pub inside_hull: bool,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { scheme: Scheme::Robust, tolerance: 0.15, iterations: 12, inside_hull: false }
    }
}

/// Where a search is after one iteration.
#[derive(Clone, Debug, PartialEq)]
pub struct Step<const D: usize> {
    /// The level, counted from the coarsest at zero.
    pub level: usize,
    /// The pose and weights.
    pub state: State<D>,
    /// The shape, in the image's world. With [free parts](Search::with_free_parts), each has moved a little further.
    pub shape: Boundary<D>,
    /// The furthest that a point moved in this iteration.
    pub movement: f64,
    /// The share of the observations that found something within one resolution of the shape.
    pub agreement: f64,
}

parameters! {
    /// Lengths are multiples of the view's resolution.
    struct SearchParameters<const D: usize> {
        /// The fitter's tolerance.
        fit_tolerance: f64 = 1e-3,
        /// Neighbours see the same voxels and make the same mistakes, so all observations together count as
        /// only so many.
        independent_observations: f64 = if D == 2 { 80.0 } else { 300.0 },
        /// The noise grows by this factor with each level above the finest, since a coarse view says less
        /// about shape.
        noise_per_level: f64 = 1.5,
        /// The scale of the Cauchy weights.
        outlier_gap: f64 = 2.0,
        /// The fitter's steps in one iteration.
        fitter_steps: usize = 2,
        /// The same in the classic scheme.
        classic_fitter_steps: usize = 3,
        /// The standard deviations within which the classic scheme holds each weight, as Cootes and Taylor
        /// do.
        classic_limit: f64 = 3.0,
        /// An observation that weighs less found nothing, as on a flat stretch, and does not count as
        /// agreeing.
        least_weight: f64 = 0.15,
    }
}

/// A search in progress. It yields each iteration, and the last is the result.
pub struct Search<'a, const D: usize, R> {
    model: &'a Model<D, R>,
    views: Vec<Box<dyn View<D> + 'a>>,
    options: SearchOptions,
    part_freedom: Option<PartFreedom>,
    state: State<D>,
    shape: Boundary<D>,
    level: usize,
    iteration: usize,
}

impl<'a, const D: usize, R: Representation<D>> Search<'a, D, R> {
    /// A search from `start`, over as many modes as it has weights.
    ///
    /// # Errors
    /// If the appearance finds nothing to see.
    pub fn new(
        model: &'a Model<D, R>,
        appearance: &'a dyn Appearance<D>,
        image: &'a Image<f32, D>,
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Self> {
        let shape = model.shape.instance(&start.weights).transformed(&start.pose);
        let views = appearance.look(image, &shape)?;
        let level = if options.scheme == Scheme::Classic { views.len().saturating_sub(1) } else { 0 };
        Ok(Self { model, views, options, part_freedom: None, state: start, shape, level, iteration: 0 })
    }

    /// The same, where each part also gets a pose of its own under the joint one, and space bends to follow the finest level.
    pub fn with_free_parts(self) -> Self {
        Self { part_freedom: PartFreedom::of(&self.model.shape), ..self }
    }

    /// The view of the finest level, if there is any level.
    pub(crate) fn finest_view(&self) -> Option<&dyn View<D>> {
        self.views.last().map(|view| &**view as _)
    }

    /// The state after the fitter has followed one iteration's observations.
    fn follow(&self, observations: &mut [Observation<D>], resolution: f64) -> State<D> {
        let p = SearchParameters::<D>::default();
        let fitter = self.model.fitter(p.fit_tolerance * resolution);
        let (fitter, steps) = match self.options.scheme {
            Scheme::Classic => {
                observations.iter_mut().for_each(|o| (o.normal, o.weight) = (None, 1.0));
                (fitter, p.classic_fitter_steps)
            }
            Scheme::Robust => {
                let noise = resolution * (observations.len() as f64 / p.independent_observations).sqrt();
                let noise = noise * p.noise_per_level.powi((self.views.len() - 1 - self.level) as i32);
                // A coarse 2D level that iterates until it converges gains nothing from a second step of the fitter.
                let is_coarse = self.level + 1 < self.views.len();
                let converges = self.views[self.level].iterations() > self.options.iterations;
                let steps = if D == 2 && is_coarse && converges { 1 } else { p.fitter_steps };
                (Fitter { noise, outlier_gap: p.outlier_gap * resolution, ..fitter }, steps)
            }
        };
        let mut state = (0..steps).fold(self.state.clone(), |state, _| fitter.step(&state, observations));
        if self.options.scheme == Scheme::Classic {
            state
                .weights
                .iter_mut()
                .for_each(|weight| *weight = weight.clamp(-p.classic_limit, p.classic_limit));
        }
        state
    }

    /// The points of a state in the model's frame, held inside the hull if that is asked for.
    fn points(&self, state: &mut State<D>) -> Vec<Vector<D>> {
        let Model { shape: model, encoder, .. } = self.model;
        let Some([least, most]) = self.options.inside_hull.then(|| self.model.limits()).flatten() else {
            return model.points(&state.weights);
        };
        let mut features = model.pca.features(&state.weights);
        features
            .iter_mut()
            .zip(least.iter().zip(&most))
            .for_each(|(x, (least, most))| *x = x.max(*least).min(*most));
        state.weights = model.project(&features, state.weights.len());
        encoder.decode(&features)
    }
}

impl<const D: usize, R: Representation<D>> Iterator for Search<'_, D, R> {
    type Item = Step<D>;

    fn next(&mut self) -> Option<Step<D>> {
        let (level, view) = (self.level, self.views.get(self.level)?);
        let (mut observations, resolution) = (view.observe(&self.shape), view.resolution());
        let is_finest = level + 1 == self.views.len();
        let further =
            self.part_freedom.as_ref().filter(|_| is_finest).map_or(0, PartFreedom::iterations::<D>);
        let most = view.iterations().saturating_add(further).min(self.options.iterations);
        let mut state = self.follow(&mut observations, resolution);
        let mut points = state.pose.clone().apply_all(&self.points(&mut state));
        if let Some(freedom) = &self.part_freedom {
            freedom.follow(&mut points, &observations, state.pose.scale(), resolution, is_finest);
        }
        let movement =
            points.iter().zip(&self.shape.points).map(|(new, old)| (new - old).norm()).fold(0.0, f64::max);
        let agreement = agreement(observations.iter(), &points, resolution);
        (self.state, self.shape.points) = (state, points);

        self.iteration += 1;
        if movement < self.options.tolerance * resolution || self.iteration >= most {
            (self.level, self.iteration) = (level + 1, 0);
        }
        Some(Step { level, state: self.state.clone(), shape: self.shape.clone(), movement, agreement })
    }
}

/// The share of the `observations` that found something within one `resolution` of the `points`.
pub(crate) fn agreement<'a, const D: usize>(
    observations: impl Iterator<Item = &'a Observation<D>> + Clone,
    points: &[Vector<D>],
    resolution: f64,
) -> f64 {
    let least_weight = SearchParameters::<D>::default().least_weight;
    let agreeing =
        observations.clone().filter(|o| o.weight > least_weight && o.gap(points).norm() < resolution);
    agreeing.count() as f64 / observations.count().max(1) as f64
}

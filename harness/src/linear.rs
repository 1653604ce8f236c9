//! Makes a contender of each of the library's models, and of any other representation.

use shapefit::appearance::AppearanceOptions;
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::Image;
use shapefit::search::SearchOptions;
use shapefit::segment::{Segmentation, Segmenter};
use shapefit::training::{AUGMENTED_MODES, Built, Cases, Kind, Model, Plan, Representation, build};
use shapefit::{Progress, Result, Silent, stats};

use crate::contender::{Contender, Domain, Reconstruction, Request, Searcher, Trained};
use crate::trial::MOST_MODES;

/// A contender from a [`Representation`]: the library adds the PCA, the fitter and the search.
#[derive(Clone, Copy, Debug)]
pub struct Linear<F> {
    name: &'static str,
    learn: F,
}

impl<F> Linear<F> {
    /// `learn` makes the representation from one training fold.
    pub fn new<const D: usize, R>(name: &'static str, learn: F) -> Self
    where
        F: Fn(&dyn Cases<D>, &Plan) -> Result<R>,
    {
        Self { name, learn }
    }
}

impl<const D: usize, R, F> Contender<D> for Linear<F>
where
    R: Representation<D> + 'static,
    F: Fn(&dyn Cases<D>, &Plan) -> Result<R>,
{
    fn name(&self) -> String {
        self.name.into()
    }

    fn train<'a>(
        &self,
        cases: &'a dyn Cases<D>,
        plan: &Plan,
        progress: &dyn Progress,
    ) -> Result<Box<dyn Trained<D> + 'a>> {
        let built = Model::train((self.learn)(cases, plan)?, cases, plan.modes, progress)?;
        Ok(Box::new(LinearModel { built, cases, domain: None }))
    }
}

/// The kinds that are compared unless the user picks some.
pub(crate) const KINDS: &[Kind] = &[Kind::Pdm, Kind::Ddm, Kind::Hybrid];

impl<const D: usize> Contender<D> for Kind {
    fn name(&self) -> String {
        self.to_string()
    }

    fn label(&self) -> String {
        match self {
            Kind::Pdm | Kind::Ddm => self.to_string().to_uppercase(),
            Kind::Hybrid => "Hybrid".into(),
            Kind::Linear => "Linear".into(),
        }
    }

    fn train<'a>(
        &self,
        cases: &'a dyn Cases<D>,
        plan: &Plan,
        progress: &dyn Progress,
    ) -> Result<Box<dyn Trained<D> + 'a>> {
        let built = build(cases, *self, plan, progress)?;
        let rays_and_hull = built.model.encoder.rays().zip(built.hull());
        let domain = rays_and_hull.map(|(rays, hull)| Domain { boundary: rays.domain.clone(), hull });
        Ok(Box::new(LinearModel { built, cases, domain }))
    }
}

/// One of the library's kinds, with smooth modes after as many learned ones as are ever compared.
pub(crate) struct Augmented(pub Kind);

impl<const D: usize> Contender<D> for Augmented {
    fn name(&self) -> String {
        format!("{}-augmented", self.0)
    }

    fn label(&self) -> String {
        format!("Augmented {}", Contender::<D>::label(&self.0))
    }

    fn train<'a>(
        &self,
        cases: &'a dyn Cases<D>,
        plan: &Plan,
        progress: &dyn Progress,
    ) -> Result<Box<dyn Trained<D> + 'a>> {
        let mut built = build(cases, self.0, plan, progress)?;
        built.model.shape = built.model.shape.truncate(MOST_MODES);
        built.augment(cases, AUGMENTED_MODES, progress)?;
        Ok(Box::new(LinearModel { built, cases, domain: None }))
    }
}

struct LinearModel<'a, const D: usize, R> {
    built: Built<D, R>,
    cases: &'a dyn Cases<D>,
    domain: Option<Domain<D>>,
}

impl<const D: usize, R: Representation<D>> Trained<D> for LinearModel<'_, D, R> {
    fn modes(&self) -> usize {
        self.built.model.shape.modes()
    }

    fn reconstruct(&self, request: &Request<D>) -> Result<Reconstruction<D>> {
        let model = &self.built.model;
        let encoding = match request.training_index {
            Some(index) => &self.built.encodings[index],
            None => &model.encode(request.shape)?,
        };
        let fitted_modes = if request.fit { request.modes } else { &[] };
        Ok(Reconstruction {
            projected: request.modes.iter().map(|&modes| model.project(encoding, modes).boundary).collect(),
            fitted: fitted_modes
                .iter()
                .map(|&modes| model.fit(request.shape, encoding, modes).boundary)
                .collect(),
            floor: Some(model.floor(encoding)),
        })
    }

    fn features(&self) -> Option<usize> {
        Some(self.built.model.shape.feature_count())
    }

    fn compactness(&self) -> Vec<f64> {
        stats::compactness(&self.built.model.shape)
    }

    fn specificity(&self, modes: usize, samples: usize, seed: u64) -> Result<Vec<f64>> {
        stats::specificity(&self.built, self.cases, modes, samples, seed)
    }

    fn instance(&self, weights: &[f64]) -> Option<Boundary<D>> {
        Some(self.built.model.shape.instance(weights))
    }

    fn domain(&self) -> Option<Domain<D>> {
        self.domain.clone()
    }

    fn searcher(&self, appearance: AppearanceOptions) -> Result<Option<Box<dyn Searcher<D> + '_>>> {
        let segmenter = Segmenter::train(&self.built, self.cases, appearance, &Silent)?;
        Ok(Some(Box::new(LinearSearcher { model: &self.built.model, segmenter })))
    }
}

struct LinearSearcher<'a, const D: usize, R> {
    model: &'a Model<D, R>,
    segmenter: Segmenter<D>,
}

impl<const D: usize, R: Representation<D>> Searcher<D> for LinearSearcher<'_, D, R> {
    fn start(&self, image: &Image<f32, D>) -> Boundary<D> {
        self.model.shape.mean().transformed(&self.segmenter.usual_start(self.model, image).pose)
    }

    fn segment(&self, image: &Image<f32, D>, shift: Option<Vector<D>>) -> Result<Segmentation<D>> {
        self.segment_channels(std::slice::from_ref(image), shift)
    }

    fn segment_channels(
        &self,
        channels: &[Image<f32, D>],
        shift: Option<Vector<D>>,
    ) -> Result<Segmentation<D>> {
        let shifted = |shift| {
            let mut start = self.segmenter.usual_start(self.model, &channels[0]);
            start.pose.shift += shift;
            start
        };
        self.segmenter.segment_channels(self.model, channels, shift.map(shifted), SearchOptions::default())
    }
}

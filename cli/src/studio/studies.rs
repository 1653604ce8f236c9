//! The result of `stats`, as the page draws it.

use std::any::Any;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use shapefit::geometry::{Boundary, Vector};
use shapefit::io::AnyModel;
use shapefit::stats::{Effect, MapFit, SIGNIFICANCE, Shapes};
use shapefit::training::Model;
use shapefit::{Analysis, Error, Result, StatsOptions, Study};
use shapefit_harness::stats::{Summary, summary};

use super::bench::{ModelChoice, note_faults};
use super::reply::{PartNames, Reply};
use super::session::Session;
use super::tracker::Watch;

#[derive(Clone, PartialEq, Deserialize)]
pub struct StudyChoice {
    pub model: ModelChoice,
    by: String,
    covariates: Vec<String>,
    /// Whether the trait's numbers are the names of groups.
    categorical: bool,
    map_fit: MapFit,
}

pub struct Studied<const D: usize> {
    /// Of the cases that were tested. One without the trait may be unlike all of them.
    mean: Boundary<D>,
    names: PartNames,
    is_y_up: bool,
    summary: Summary,
    effect: Effect,
    /// For each contrast, how much of it the mean shape has: the trait's mean, or a group's share of the cases.
    centres: Vec<f64>,
    /// Whether the trait is the cases' own size, which is tested as its logarithm to base 2.
    is_size: bool,
    notes: Vec<String>,
}

impl<const D: usize> Session<D> {
    pub fn study(&self, choice: &StudyChoice, progress: &Watch) -> Result<Arc<Studied<D>>> {
        self.studies.get(choice.clone(), || {
            let bench = self.bench(choice.model, progress)?;
            let (model, listing) =
                (&bench.built.model, bench.listing.clone().ok_or_else(|| bench.no_shapes())?);
            let options = StatsOptions {
                by: Some(choice.by.clone()),
                covariates: choice.covariates.clone(),
                categorical: Vec::from_iter(choice.categorical.then(|| choice.by.clone())),
                map_fit: choice.map_fit,
                seed: self.seed,
                read: listing.options.clone(),
                progress,
                ..StatsOptions::default()
            };
            // The notes of a build are shown with the model.
            progress.take_notes();
            note_faults(&bench.faults, progress);
            let analysis = analyse(model, |model| model.stats(listing, &options))?;
            let (question, effect) = analysis.tested.clone().expect("a trait is given");
            let values = question.by.numbers(analysis.cohort.shapes.sizes());
            Ok(Studied {
                centres: centres(&effect, &values),
                mean: mean_of(&analysis.cohort.shapes, &effect.cases),
                names: bench.part_names(),
                is_y_up: bench.is_y_up(),
                summary: summary(model, &analysis, &options),
                effect,
                is_size: question.by.is_size(),
                notes: progress.take_notes(),
            })
        })
    }
}

fn mean_of<const D: usize>(shapes: &Shapes<D>, cases: &[usize]) -> Boundary<D> {
    let mut points = vec![Vector::zeros(); shapes.mean().points.len()];
    for &case in cases {
        let own = shapes.coordinates()[case].as_chunks::<D>().0;
        points.iter_mut().zip(own).for_each(|(sum, &point)| *sum += Vector::from(point) / cases.len() as f64);
    }
    shapes.mean().with_points(points)
}

fn centres(effect: &Effect, values: &[Option<f64>]) -> Vec<f64> {
    let count = effect.cases.len() as f64;
    match effect.range {
        Some(_) => vec![effect.cases.iter().filter_map(|&case| values[case]).sum::<f64>() / count],
        None => effect.groups.iter().skip(1).map(|group| group.cases as f64 / count).collect(),
    }
}

/// Runs a `job` of the pipeline, whose models and studies are of either dimension.
fn analyse<const D: usize>(
    model: &Model<D>,
    job: impl FnOnce(shapefit::Model) -> Result<Study>,
) -> Result<Analysis<D>> {
    let model: &dyn Any = model;
    let plane = model.downcast_ref::<Model<2>>().map(|model| AnyModel::Plane(model.clone(), None));
    let space = model.downcast_ref::<Model<3>>().map(|model| AnyModel::Space(model.clone(), None));
    let analysis: Box<dyn Any> = match job(plane.or(space).expect("D is 2 or 3").into())? {
        Study::Plane(own) => Box::new(own),
        Study::Space(own) => Box::new(own),
    };
    Ok(*analysis.downcast().expect("a study has the dimension of its model"))
}

impl<const D: usize> Studied<D> {
    /// What makes a contrast the whole change: the observed range of a number.
    fn span(&self) -> f64 {
        self.effect.range.map_or(1.0, |[low, high]| high - low)
    }

    /// `changes` has every point's whole change along its normal, for one contrast after another.
    pub fn describe(&self) -> Reply {
        let Self { summary, effect, .. } = self;
        let changes = effect.contrasts.iter().flat_map(|contrast| &contrast.displacements);
        Reply::of(json!({
            "sentences": summary.sentences,
            "notes": self.notes,
            "unit": summary.unit.unwrap_or_default(),
            "trait": if self.is_size { summary.size_measure } else { &effect.by },
            "covariates": effect.covariates,
            "is_size": self.is_size,
            "is_y_up": self.is_y_up,
            "range": effect.range,
            "groups": Vec::from_iter(effect.groups.iter().map(|group| &group.name)),
            "significance": SIGNIFICANCE,
        }))
        .with("changes", changes.map(|change| change * self.span()))
        .with("significant", effect.map.corrected.iter().map(|&p| f64::from(p <= SIGNIFICANCE)))
        .with_mesh(&self.mean, &self.names)
    }

    /// The fitted shape a `share` of a contrast's whole change past its middle.
    pub fn moved(&self, contrast: usize, share: f64) -> Result<Reply> {
        let Effect { contrasts, range, .. } = &self.effect;
        contrasts.get(contrast).ok_or_else(|| Error::invalid("there is no such group"))?;
        let value = range.map_or(0.5, |[low, high]| 0.5 * (low + high)) + share * self.span();
        let mut shape = self.mean.clone();
        // The mean is not in the middle if the trait is skewed, or the groups are unequal or more than two.
        for (at, (own, centre)) in contrasts.iter().zip(&self.centres).enumerate() {
            let times = if at == contrast { value } else { 0.0 } - centre;
            let moves = own.vectors.as_chunks::<D>().0;
            shape.points.iter_mut().zip(moves).for_each(|(point, &by)| *point += Vector::from(by) * times);
        }
        Ok(Reply::of(json!({})).with_points("points", &shape.points).with_points("normals", &shape.normals()))
    }
}

use serde::Serialize;
use shapefit::Result;
use shapefit::geometry::Boundary;

use crate::bootstrap::{Bootstrap, Interval};
use crate::contender::{Domain, Trained};

pub(crate) const SHOWN_MODES: usize = 3;
/// How far each mode is shown either way, in standard deviations.
pub(crate) const SHOWN_WEIGHT: f64 = 3.0;
/// Random shapes at each mode count. They are costly in 3D, and this many give a band of a few per cent.
pub(crate) const SPECIFICITY_SAMPLES: usize = 32;

/// A model's cost and statistics. All but the time are those of the first fold.
#[derive(Clone, Debug, Serialize)]
pub struct ModelSummary {
    /// Its name in tables.
    pub name: String,
    /// Its name in legends and sentences.
    pub label: String,
    /// The length of its feature vector.
    pub features: Option<usize>,
    /// The mean wall time of one fold's training.
    pub build_seconds: f64,
    /// The share of the variance in the first mode, the first two, and so on.
    pub compactness: Vec<f64>,
    /// For each mode count, the mean distance of a random shape from the nearest training shape.
    pub specificity: Vec<(usize, Interval)>,
}

/// What the report shows of one trained model, apart from its errors.
#[derive(Default)]
pub(crate) struct Portrait<const D: usize> {
    pub features: Option<usize>,
    pub compactness: Vec<f64>,
    pub specificity: Vec<(usize, Interval)>,
    pub mean: Option<Boundary<D>>,
    /// The two extremes of each of the first modes.
    pub modes: Vec<[Boundary<D>; 2]>,
    pub domain: Option<Domain<D>>,
}

impl<const D: usize> Portrait<D> {
    pub fn of(model: &dyn Trained<D>, counts: &[usize], seed: u64) -> Result<Self> {
        let mut specificity = Vec::new();
        for &count in counts {
            let distances = model.specificity(count, SPECIFICITY_SAMPLES, seed)?;
            let samples = Vec::from_iter(0..distances.len());
            if !samples.is_empty() {
                specificity.push((count, Bootstrap::new(&samples, seed).mean(&distances)));
            }
        }
        let along = |mode: usize, weight: f64| model.instance(&[vec![0.0; mode], vec![weight]].concat());
        let extremes = |mode| Some([along(mode, -SHOWN_WEIGHT)?, along(mode, SHOWN_WEIGHT)?]);
        Ok(Self {
            features: model.features(),
            compactness: model.compactness().into_iter().take(counts.last().copied().unwrap_or(0)).collect(),
            specificity,
            mean: model.instance(&[]),
            modes: (0..SHOWN_MODES.min(model.modes())).map_while(extremes).collect(),
            domain: model.domain(),
        })
    }
}

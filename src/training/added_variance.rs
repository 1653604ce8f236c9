//! How large a model's added modes are, by cross-validation.

use std::collections::HashMap;

use faer::Mat;
use ordered_float::OrderedFloat;

use super::{Cases, Encoding};
use crate::Result;
use crate::align::centroid_size;
use crate::model::{KernelFields, Pca, ShapeModel};
use crate::parameters::parameters;

parameters! {
    struct ValidationParameters {
        /// The most folds. With fewer subjects, each is left out in turn.
        folds: usize = 10,
        /// No further fold is tried once so many cases were held out. Each gives a score on every added mode.
        enough_cases: usize = 30,
        /// The exponents to choose from. At zero all modes are alike, as for noise, and at one they follow the kernel.
        exponents: &'static [f64] = &[0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5],
        /// The least standard deviation of the added modes together, as a share of the centroid size. Cases that are
        /// all alike, or that a few modes hold exactly, would leave none.
        least_deviation: f64 = 1e-3,
    }
}

/// The variance along an added mode, as a multiple of a power of the kernel's.
pub(super) struct AddedVariance {
    factor: f64,
    exponent: f64,
}

impl AddedVariance {
    pub fn of(&self, kernel_variance: f64) -> f64 {
        self.factor * kernel_variance.powf(self.exponent)
    }

    /// The one that is likeliest for held-out cases. Each fold learns as many modes as `model` has, or as its cases
    /// allow, and adds up to `modes` from `fields`.
    pub fn cross_validate<const D: usize>(
        model: &ShapeModel<D>,
        encodings: &[Encoding<D>],
        cases: &dyn Cases<D>,
        fields: &KernelFields,
        modes: usize,
    ) -> Result<Self> {
        let p = ValidationParameters::default();
        let (subjects, least) =
            (subjects(cases), (p.least_deviation * centroid_size(&model.mean().points)).powi(2));
        let (mut samples, mut held_out) = (Vec::new(), 0);
        for fold in 0..p.folds {
            let part = |is_held: bool| {
                let own =
                    encodings.iter().zip(&subjects).filter(|(_, own)| (*own % p.folds == fold) == is_held);
                Vec::from_iter(own.map(|(encoding, _)| &encoding.features[..]))
            };
            let (unseen, seen) = (part(true), part(false));
            if unseen.is_empty() || held_out >= p.enough_cases {
                break;
            }
            let (mean, span) = match seen.len() > 1 && model.modes() > 0 {
                true => Pca::leading(&seen, 0.0, model.modes()).map(|pca| (pca.mean, pca.components))?,
                false => (seen[0].to_vec(), Mat::zeros(seen[0].len(), 0)),
            };
            let remainder = fields.outside(span.as_ref(), modes)?;
            let offsets = Mat::from_fn(mean.len(), unseen.len(), |at, case| unseen[case][at] - mean[at]);
            let floor = least / remainder.variances.iter().sum::<f64>();
            for scores in remainder.scores(offsets.as_ref()).col_iter() {
                let pairs = remainder.variances.iter().zip(scores.iter());
                samples.extend(pairs.map(|(&variance, score)| (variance, score * score + floor * variance)));
            }
            held_out += unseen.len();
        }
        Ok(Self::likeliest(&samples))
    }

    /// By maximum likelihood, from pairs of the kernel's variance along a mode and a squared score on it.
    fn likeliest(samples: &[(f64, f64)]) -> Self {
        let with = |&exponent: &f64| {
            let sum: f64 = samples.iter().map(|(variance, square)| square / variance.powf(exponent)).sum();
            Self { factor: sum / samples.len() as f64, exponent }
        };
        // With the best factor, the squares add the same to every exponent's cost.
        let cost = |own: &Self| OrderedFloat(samples.iter().map(|sample| own.of(sample.0).ln()).sum::<f64>());
        ValidationParameters::default()
            .exponents
            .iter()
            .map(with)
            .min_by_key(cost)
            .expect("there are exponents")
    }
}

/// A number for each case's subject, counted from zero. If all are of one subject, each case counts as its own.
fn subjects<const D: usize>(cases: &dyn Cases<D>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |case: usize| {
        let next = numbers.len();
        *numbers.entry(cases.subject(case).ok_or(case)).or_insert(next)
    };
    let subjects = Vec::from_iter((0..cases.count()).map(number));
    if numbers.len() > 1 { subjects } else { (0..cases.count()).collect() }
}

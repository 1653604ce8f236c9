//! The choice of a kind of model, by each kind's error on cases that it has not seen.

use std::collections::BTreeMap;
use std::iter::zip;

use super::cases::{for_each, for_each_silently};
use super::model::build_on;
use super::sample::Sample;
use super::{Built, Cases, Ddm, Encoder, Encoding, Hybrid, Model, Pdm, Representation, Subset, folded_share};
use crate::align::{Matcher, Registration};
use crate::geometry::Bvh;
use crate::model::{Pca, ShapeModel};
use crate::parameters::parameters;
use crate::words::rounded;
use crate::{Progress, Result};

parameters! {
    struct CompetitionParameters<const D: usize> {
        /// The most cases that the kinds are tried on.
        trial_cases: usize = if D == 2 { 60 } else { 24 },
        /// With fewer, none can be left out.
        fewest_cases: usize = 4,
        /// The folds of the cross-validation.
        trial_folds: usize = 6,
        /// The numbers of modes that the errors are averaged over, as far as a fold has them.
        mode_counts: [usize; 6] = [1, 2, 4, 8, 16, 32],
        /// How many of those each case is tried at. They take turns.
        counts_per_case: usize = if D == 2 { 3 } else { 1 },
        /// The places on a case at which its distance from a projection is measured.
        error_samples: usize = if D == 2 { 200 } else { 1500 },
        /// Another kind must have this share less error than the PDM, whose points are the truest.
        least_gain: f64 = 0.015,
        /// The share of the DDM's cells that its first modes may fold.
        most_folded: f64 = 0.005,
    }
}

/// One kind, trained on the trial's cases.
struct Entrant<const D: usize> {
    encoder: Encoder<D>,
    encodings: Vec<Encoding<D>>,
    /// For each fold, the PCA of the cases that are not in it.
    folds: Vec<Pca>,
}

impl<const D: usize> Entrant<D> {
    fn new(mut encoder: Encoder<D>, mut encodings: Vec<Encoding<D>>) -> Result<Self> {
        let CompetitionParameters::<D> { trial_folds, mode_counts: [.., most], .. } = Default::default();
        encoder.weight_points(&mut encodings)?;
        let without = |fold: usize| {
            let others = encodings.iter().enumerate().filter(|(case, _)| case % trial_folds != fold);
            Pca::leading(&Vec::from_iter(others.map(|(_, own)| &own.features[..])), 0.0, most)
        };
        let folds = (0..trial_folds.min(encodings.len())).map(without).collect::<Result<_>>()?;
        Ok(Self { encoder, encodings, folds })
    }

    /// The largest distance between a `case` and its projection on a model of other cases, as a `matcher` of the domain
    /// with that case finds it. The exact Hausdorff distance would take longer than the encodings.
    fn error(&self, case: usize, matcher: &mut Matcher<D>) -> f64 {
        let CompetitionParameters::<D> { trial_folds, mode_counts, counts_per_case, .. } = Default::default();
        let (pca, Encoding { pose, features, .. }) = (&self.folds[case % trial_folds], &self.encodings[case]);
        let at = |turn: usize| {
            let count = mode_counts[(case + case / trial_folds + 2 * turn) % mode_counts.len()];
            let points = self.encoder.decode(&pca.features(&pca.project(features, count)));
            let points = pose.apply_all(&points);
            matcher.observe(&points).iter().map(|own| own.gap(&points).norm()).fold(0.0, f64::max)
        };
        (0..counts_per_case).map(at).sum::<f64>() / counts_per_case as f64
    }

    fn folds_over(&self) -> bool {
        let model =
            ShapeModel::new(self.folds[0].clone(), self.encoder.layout(), |own| self.encoder.decode(own));
        folded_share(&model) >= CompetitionParameters::<D>::default().most_folded
    }
}

/// Builds the kind of model, on the domain of this `registration`, that follows unseen cases best.
pub(super) fn build_best<const D: usize>(
    cases: &dyn Cases<D>,
    sample: &Sample<D>,
    registration: Registration<D>,
    modes: usize,
    progress: &dyn Progress,
) -> Result<Built<D>> {
    let CompetitionParameters::<D> { trial_cases, fewest_cases, error_samples, least_gain, .. } =
        Default::default();
    let indices = sample.spread(trial_cases);
    let (trial, hybrid, ddm) = (
        Subset { all: cases, indices: &indices },
        Hybrid::new(registration.clone()),
        Ddm::new(registration.clone()),
    );
    let all = for_each(&trial, "Trying each kind of model", progress, |_, shape| {
        let (pose, target, warped) = registration.warped(shape)?;
        let points = registration.corresponding(&warped, &target);
        let of_hybrid = hybrid.encode_warped(pose, &target, &warped, || points.clone());
        Ok((pose.apply_all(&points), (of_hybrid, ddm.encode(shape)?)))
    })?;
    let (sets, (of_hybrid, of_ddm)): (Vec<_>, (Vec<_>, Vec<_>)) = all.into_iter().unzip();
    let rivals = [(Encoder::Hybrid(hybrid.into()), of_hybrid), (Encoder::Ddm(ddm.into()), of_ddm)];

    if indices.len() < fewest_cases {
        progress.remark("Chose the PDM, as the cases are too few to try the kinds on.");
    } else {
        let (pdm, of_pdm) = Pdm::of_registered(registration.clone(), &sets)?;
        let entrants = [(Encoder::Pdm(pdm.into()), of_pdm)].into_iter().chain(rivals.clone());
        let entrants =
            entrants.map(|(encoder, own)| Entrant::new(encoder, own)).collect::<Result<Vec<_>>>()?;
        let domain = Bvh::single_precision(registration.domain().clone());
        let each = for_each_silently(&trial, |case, shape| {
            let target = Bvh::single_precision(shape.clone());
            let mut matcher = Matcher::of_vertices(&domain, &target, error_samples);
            Ok([0, 1, 2].map(|kind| entrants[kind].error(case, &mut matcher)))
        })?;
        let [pdm, hybrid, ddm] =
            [0, 1, 2].map(|kind| each.iter().map(|own| own[kind]).sum::<f64>() / each.len() as f64);

        let bar = (1.0 - least_gain) * pdm;
        let is_ddm_best = ddm < bar.min(hybrid);
        let has_folds = is_ddm_best && entrants[2].folds_over();
        let winner = if is_ddm_best && !has_folds { Some(1) } else { (hybrid < bar).then_some(0) };
        progress.remark(format!(
            "Chose the {}. On cases left out, the Hausdorff error is {} for the PDM, {} for the hybrid and {} for the \
             DDM{}.",
            winner.map_or("PDM", |rival| ["hybrid", "DDM"][rival]),
            rounded(pdm),
            rounded(hybrid),
            rounded(ddm),
            if has_folds { ", whose first modes fold its boundary" } else { "" }
        ));
        if let Some((encoder, encodings)) = winner.and_then(|rival| rivals.into_iter().nth(rival)) {
            return build_on(encoder, cases, &zip(indices, encodings).collect(), modes, progress);
        }
    }
    let known = BTreeMap::from_iter(zip(indices, sets));
    let find =
        |index, shape: &_| known.get(&index).cloned().map_or_else(|| registration.points_on(shape), Ok);
    let sets = for_each(cases, "Finding correspondence", progress, find)?;
    let (pdm, encodings) = Pdm::of_registered(registration, &sets)?;
    Model::from_encodings(Encoder::Pdm(pdm.into()), encodings, modes)?.with_cases(cases)
}

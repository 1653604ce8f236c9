//! Who is trained on, and who is measured, in each fold.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use shapefit::stats::number_subjects;
use shapefit::training::Cases;
use shapefit::{Error, Result};

use crate::folds::{FoldCount, Folds};
use crate::measurement::Role;
use crate::text::{counted, listed};

/// Fitting costs several times as much as projecting, so training shapes get it in a sample of this size.
const FITTED_TRAINING_CASES: usize = 50;

/// Where the unseen shapes come from.
#[derive(Clone, Copy)]
pub enum Split<'a, const D: usize> {
    /// Each case is left out of training once.
    Folds(FoldCount),
    /// All the cases are trained on, and these others are unseen.
    Test(&'a dyn Cases<D>),
}

/// A case that is measured in a fold.
pub(crate) struct Probe<'a, const D: usize> {
    pub source: &'a dyn Cases<D>,
    pub index: usize,
    pub subject: usize,
    pub training_index: Option<usize>,
    pub fit: bool,
}

impl<const D: usize> Probe<'_, D> {
    pub fn id(&self) -> &str {
        self.source.id(self.index)
    }

    pub fn role(&self) -> Role {
        if self.training_index.is_some() { Role::Train } else { Role::Test }
    }
}

pub(crate) struct Fold<'a, const D: usize> {
    /// From one.
    pub number: usize,
    pub training: Vec<usize>,
    pub probes: Vec<Probe<'a, D>>,
}

impl<'a, const D: usize> Fold<'a, D> {
    pub fn unseen(&self) -> impl Iterator<Item = &Probe<'a, D>> {
        self.probes.iter().filter(|probe| probe.role() == Role::Test)
    }
}

impl<'a, const D: usize> Split<'a, D> {
    /// The folds. A case is measured as a training shape only in the fold after its own, so it counts
    /// once in each curve, and the cost of measuring does not grow with the number of folds.
    pub(crate) fn folds(self, cases: &'a dyn Cases<D>, seed: u64) -> Result<Vec<Fold<'a, D>>> {
        let subjects = number_subjects(cases)?;
        let (unseen, unseen_subjects, dealt) = match self {
            Self::Folds(count) => {
                (cases, subjects.clone(), Some(Folds::of_subjects(&subjects, count, seed)?))
            }
            Self::Test(test) if test.count() == 0 => return Err(Error::invalid("the test set is empty")),
            Self::Test(test) => (test, number_subjects(test)?, None),
        };
        let count = dealt.as_ref().map_or(1, |folds| folds.count);
        let fold_of = |case: usize| dealt.as_ref().map_or(0, |folds| folds.of_case[case]);
        let fitted = sample(cases, FITTED_TRAINING_CASES, seed);

        let fold = |fold: usize| {
            let training: Vec<_> =
                (0..cases.count()).filter(|&c| dealt.is_none() || fold_of(c) != fold).collect();
            let measured =
                training.iter().enumerate().filter(|(_, case)| (fold_of(**case) + 1) % count == fold);
            let seen = measured.map(|(place, &index)| Probe {
                source: cases,
                index,
                subject: subjects[index],
                training_index: Some(place),
                fit: fitted.contains(&index),
            });
            let held_out = (0..unseen.count()).filter(|&case| fold_of(case) == fold).map(|index| Probe {
                source: unseen,
                index,
                subject: unseen_subjects[index],
                training_index: None,
                fit: true,
            });
            Fold { number: fold + 1, probes: seen.chain(held_out).collect(), training }
        };
        Ok((0..count).map(fold).collect())
    }

    /// A warning, if test cases share a subject with training cases, or their name and shape.
    pub(crate) fn leak(self, cases: &dyn Cases<D>) -> Result<Option<String>> {
        let Self::Test(test) = self else { return Ok(None) };
        let subjects: BTreeSet<_> = (0..cases.count()).filter_map(|case| cases.subject(case)).collect();
        let by_id: BTreeMap<_, _> = (0..cases.count()).map(|case| (cases.id(case), case)).collect();
        let mut shared = Vec::new();
        for case in 0..test.count() {
            let is_copy = match by_id.get(test.id(case)) {
                Some(&namesake) => cases.shape(namesake)? == test.shape(case)?,
                None => false,
            };
            if is_copy || test.subject(case).is_some_and(|subject| subjects.contains(subject)) {
                shared.push(test.id(case));
            }
        }
        let rest = (shared.len() > 3).then(|| counted(shared.len() - 3, "other"));
        let names = listed(shared.iter().take(3).copied().chain(rest.as_deref()));
        Ok((!shared.is_empty()).then(|| {
            format!(
                "The test set is not independent: the training set has the shape or the subject of {names}. \
                 The errors on unseen shapes are too low, and the verdict may be wrong."
            )
        }))
    }
}

/// At most `count` random cases, whatever their order.
fn sample<const D: usize>(cases: &dyn Cases<D>, count: usize, seed: u64) -> BTreeSet<usize> {
    let mut order: Vec<_> = (0..cases.count()).collect();
    order.sort_by_key(|&case| cases.id(case));
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    order.into_iter().take(count).collect()
}

use std::cmp::Reverse;
use std::str::FromStr;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use shapefit::stats::number_subjects;
use shapefit::training::Cases;
use shapefit::{Error, Result};

use crate::text::counted;

const USUAL_FOLDS: usize = 5;
/// One shape has no variation to model.
const FEWEST_TRAINING_CASES: usize = 2;

/// How many folds to cross-validate with. Parses from a number or `loo`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FoldCount {
    /// Five, or one for each subject if there are fewer.
    #[default]
    Auto,
    /// This many.
    Exactly(usize),
    /// One for each subject.
    LeaveOneOut,
}

impl FromStr for FoldCount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(count) if count >= 2 => Ok(Self::Exactly(count)),
            _ if text.eq_ignore_ascii_case("loo") => Ok(Self::LeaveOneOut),
            _ => Err(Error::invalid(format!("folds must be a number from 2 up, or `loo`, not `{text}`"))),
        }
    }
}

/// A division of cases into folds, each of which is left out of training once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    /// How many folds there are.
    pub count: usize,
    /// Each case's fold, from zero.
    pub of_case: Vec<usize>,
}

impl Folds {
    /// Deals whole subjects at random into folds of nearly equal size. Near-copies of one shape count as one subject.
    ///
    /// A case's fold depends on the seed and the names, not on the order of the cases. It is an error
    /// if a fold would be empty, or would leave fewer than two cases to train on.
    pub fn deal<const D: usize>(cases: &dyn Cases<D>, count: FoldCount, seed: u64) -> Result<Self> {
        Self::of_subjects(&number_subjects(cases)?, count, seed)
    }

    /// The same for cases whose `subjects` have been numbered.
    pub(crate) fn of_subjects(subjects: &[usize], count: FoldCount, seed: u64) -> Result<Self> {
        let mut members = vec![Vec::new(); subjects.iter().max().map_or(0, |last| last + 1)];
        subjects.iter().enumerate().for_each(|(case, &subject)| members[subject].push(case));
        let count = match count {
            FoldCount::Auto => USUAL_FOLDS.min(members.len()),
            FoldCount::Exactly(count) => count,
            FoldCount::LeaveOneOut => members.len(),
        };
        let refuse = |need: String| {
            let mut what = counted(subjects.len(), "case");
            if members.len() < subjects.len() {
                what += &format!(" from {}", counted(members.len(), "subject"));
            }
            Err(Error::invalid(format!("cannot cross-validate {what}: {need}")))
        };
        if subjects.len() <= FEWEST_TRAINING_CASES || members.len() < 2 {
            return refuse("it takes at least 3 cases, from at least 2 subjects".into());
        }
        if !(2..=members.len()).contains(&count) {
            return refuse(format!("there can be 2 to {} folds, not {count}", members.len()));
        }

        let mut order: Vec<_> = members.iter().collect();
        order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        // Large subjects go first, so that the small ones can even out the folds.
        order.sort_by_key(|cases| Reverse(cases.len()));
        let (mut sizes, mut of_case) = (vec![0; count], vec![0; subjects.len()]);
        for subject in order {
            let smallest = (0..count).min_by_key(|&fold| sizes[fold]).expect("there are folds");
            sizes[smallest] += subject.len();
            subject.iter().for_each(|&case| of_case[case] = smallest);
        }
        if sizes.iter().any(|size| subjects.len() - size < FEWEST_TRAINING_CASES) {
            return refuse(format!("with {count} folds, one would train on a single case"));
        }
        Ok(Self { count, of_case })
    }
}

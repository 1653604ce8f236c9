//! Canonical variates, and how well they tell the group of a subject that they have not seen.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use rayon::prelude::*;
use serde::Serialize;

use super::adjusted::space_of;
use super::case_fit::CaseFit;
use super::subjects::complete_cases;
use super::tangent::Tangent;
use super::{Sampling, Shapes, Variable};
use crate::{Error, Progress, Result, Setting, in_steps, message};

/// By default there is a mode for so many subjects, beyond one for each group. More fit the noise.
const SUBJECTS_A_MODE: usize = 3;
/// And there are no more modes than this.
const MOST_MODES: usize = 50;
/// With fewer subjects in a group, none would be left to learn its spread from.
const FEWEST_SUBJECTS: usize = 3;
/// The most groups, so that the table of confusions stays a table.
const MOST_GROUPS: usize = 200;
/// Added to the variance within groups, as a share of the whole, so that perfectly parted groups can be solved for.
const RIDGE: f64 = 1e-10;

/// How well shape tells groups apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Classification {
    /// The name of what was classified.
    pub by: String,
    /// Its groups.
    pub groups: Vec<String>,
    /// How many principal components were used.
    pub modes: usize,
    /// How many subjects were left out, one at a time.
    pub subjects: usize,
    /// The share of the cases that were put in their own group, when their subject was left out.
    pub accuracy: f64,
    /// The mean of that share over the groups. By chance it is one over their number, whatever their sizes.
    pub balanced_accuracy: f64,
    /// For each group, how many of its cases were put in each.
    pub confusion: Vec<Vec<usize>>,
    /// Each canonical variate's share of the variance between the groups.
    pub shares: Vec<f64>,
    /// The cases that took part, in order.
    #[serde(skip)]
    pub cases: Vec<Classified>,
    /// The change of the coordinates for one unit of each variate.
    #[serde(skip)]
    pub vectors: Vec<Vec<f64>>,
}

/// One case of a [`Classification`].
#[derive(Clone, Debug, PartialEq)]
pub struct Classified {
    /// Its place among all the cases.
    pub case: usize,
    /// Its own group.
    pub group: usize,
    /// The group that it was put in, when its subject was left out.
    pub predicted: usize,
    /// The probability of that one, with all groups equally likely beforehand.
    pub probability: f64,
    /// Its canonical variates in the fit to all cases, in standard deviations within the groups.
    pub scores: Vec<f64>,
}

/// How many principal components a classification uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Components {
    /// As many as the number of subjects supports, up to this many.
    AtMost(usize),
    /// This many, if the shapes have them.
    Exactly(usize),
}

/// The sums that linear discriminants are made from.
#[derive(Clone)]
struct Sums {
    counts: Vec<f64>,
    /// A column for each group.
    sums: Mat<f64>,
    products: Mat<f64>,
}

impl Sums {
    fn add(&mut self, values: &Col<f64>, group: usize, sign: f64) {
        self.counts[group] += sign;
        self.sums.col_mut(group).iter_mut().zip(values.iter()).for_each(|(sum, x)| *sum += sign * x);
        self.products += values * values.transpose() * sign;
    }

    /// The groups' means, and the factors of the covariance within them.
    fn fit(&self) -> Result<(Mat<f64>, faer::linalg::solvers::Llt<f64>)> {
        let means = Mat::from_fn(self.sums.nrows(), self.counts.len(), |at, group| {
            self.sums[(at, group)] / self.counts[group]
        });
        let mut within = &self.products - &means * self.sums.transpose();
        (0..within.nrows()).for_each(|at| within[(at, at)] += RIDGE * self.products[(at, at)]);
        within /= self.counts.iter().sum::<f64>() - self.counts.len() as f64;
        let factors = within
            .llt(Side::Lower)
            .map_err(|_| Error::invalid("the shapes vary too little to be classified"))?;
        Ok((means, factors))
    }
}

/// Classifies the cases into the groups of `by`, by linear discriminants of their first principal components, from
/// which the `covariates` are taken out first. Neither of those steps looks at the groups.
///
/// # Errors
/// If there are fewer than two groups, one has fewer than three subjects, or the components are too many for those.
#[inline(never)]
pub fn classify<const D: usize>(
    shapes: &Shapes<D>,
    by: &Variable,
    covariates: &[Variable],
    components: Components,
    sampling: &Sampling,
    progress: &dyn Progress,
) -> Result<Classification> {
    let cases = complete_cases([by].into_iter().chain(covariates), &shapes.ids, &shapes.sizes, progress)?;
    let members = by.groups().map(|groups| groups.members(&cases)).unwrap_or_default();
    if !(2..=MOST_GROUPS).contains(&members.len()) {
        let cause = format!(" needs 2 to {MOST_GROUPS} groups, and `{}` has {}", by.name, members.len());
        return Err(Error::Invalid(message!(Setting::Classify, cause)));
    }
    let mut group_of = vec![0; shapes.ids.len()];
    for (group, (name, own)) in members.iter().enumerate() {
        own.iter().for_each(|&case| group_of[case] = group);
        if sampling.by_subject(own, group_of.len())?.len() < FEWEST_SUBJECTS {
            let cause = format!(" needs {FEWEST_SUBJECTS} subjects in each group, and \"{name}\" has fewer");
            return Err(Error::Invalid(message!(Setting::Classify, cause)));
        }
    }
    let (subjects, mut scores) =
        (sampling.by_subject(&cases, group_of.len())?, Tangent::new(shapes).scores()?);
    let space = space_of(covariates, &cases, &shapes.sizes);
    let freedom = |count: usize| count.saturating_sub(members.len() + space.rank() - 1);
    let modes = scores[0].len().min(match components {
        Components::AtMost(most) => {
            (freedom(subjects.len()) / SUBJECTS_A_MODE).min(most).clamp(1, MOST_MODES)
        }
        Components::Exactly(modes) => modes.max(1),
    });
    let most = freedom(cases.len() - subjects.iter().map(Vec::len).fold(0, usize::max));
    if modes > most {
        return Err(Error::invalid(format!(
            "these cases can be classified by at most {most} modes, and not {modes}"
        )));
    }
    scores.iter_mut().for_each(|own| own.truncate(modes));
    let adjusted = CaseFit::of(space, &scores);
    let mut all = Sums {
        counts: vec![0.0; members.len()],
        sums: Mat::zeros(modes, members.len()),
        products: Mat::zeros(modes, modes),
    };
    cases.iter().for_each(|&case| all.add(&adjusted.residual(case), group_of[case], 1.0));
    let (axes, shares) = canonical_axes(&all)?;

    progress.stage("Classifying", subjects.len());
    let left_out = |own: &Vec<usize>| {
        let mut others = all.clone();
        own.iter().for_each(|&case| others.add(&adjusted.residual(case), group_of[case], -1.0));
        let (means, within) = others.fit()?;
        let of_case = |&case: &usize| {
            let values = adjusted.residual(case);
            let gaps = Mat::from_fn(modes, means.ncols(), |at, group| values[at] - means[(at, group)]);
            let weighted = within.solve(&gaps);
            let squares =
                Vec::from_iter(gaps.col_iter().zip(weighted.col_iter()).map(|(a, b)| a.transpose() * b));
            let predicted =
                (0..squares.len()).min_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
            let odds: f64 = squares.iter().map(|own| (0.5 * (squares[predicted] - own)).exp()).sum();
            let scores = (axes.transpose() * values).iter().copied().collect();
            Classified { case, group: group_of[case], predicted, probability: odds.recip(), scores }
        };
        Ok(Vec::from_iter(own.iter().map(of_case)))
    };
    let mut classified = Error::gather(in_steps(subjects.par_iter(), progress, left_out)?)?.concat();
    classified.sort_by_key(|own| own.case);

    let mut confusion = vec![vec![0; members.len()]; members.len()];
    classified.iter().for_each(|own| confusion[own.group][own.predicted] += 1);
    let right = || (0..members.len()).map(|group| confusion[group][group] as f64);
    let vector =
        |axis: usize| shapes.slope(&cases, &Vec::from_iter(classified.iter().map(|own| own.scores[axis])));
    Ok(Classification {
        by: by.name.clone(),
        groups: members.iter().map(|group| group.0.to_owned()).collect(),
        modes,
        subjects: subjects.len(),
        accuracy: right().sum::<f64>() / cases.len() as f64,
        balanced_accuracy: right().zip(&all.counts).map(|(right, count)| right / count).sum::<f64>()
            / members.len() as f64,
        vectors: (0..shares.len()).map(vector).collect(),
        confusion,
        shares,
        cases: classified,
    })
}

/// A column for each canonical variate, and their shares. Each points away from the first group.
fn canonical_axes(all: &Sums) -> Result<(Mat<f64>, Vec<f64>)> {
    let (means, within) = all.fit()?;
    let mut whitened =
        Mat::from_fn(means.nrows(), means.ncols(), |at, group| means[(at, group)] * all.counts[group].sqrt());
    within.L().solve_lower_triangular_in_place(&mut whitened);
    let factors = whitened.thin_svd().map_err(|cause| Error::invalid(format!("{cause:?}")))?;
    let count = means.nrows().min(means.ncols() - 1);
    let mut axes = Mat::from_fn(means.nrows(), count, |at, axis| {
        -factors.U()[(at, axis)] * factors.V()[(0, axis)].signum()
    });
    within.L().transpose().solve_upper_triangular_in_place(&mut axes);
    let squares = Vec::from_iter(factors.S().column_vector().iter().take(count).map(|value| value * value));
    let total = squares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    Ok((axes, squares.iter().map(|own| own / total).collect()))
}

//! Taking covariates out of some values, with no look at what is to be tested.

use super::case_fit::Space;
use super::design::makes_strata;
use super::{Groups, Variable};

/// A variable's columns: its number, or one for each group that any of the `cases` is in. Each has a name.
pub(super) fn columns(variable: &Variable, cases: &[usize], sizes: &[f64]) -> Vec<(String, Vec<f64>)> {
    let Some(groups) = variable.groups() else {
        return vec![(
            variable.name.clone(),
            variable.numbers(sizes).iter().map(|x| x.unwrap_or(0.0)).collect(),
        )];
    };
    let column = |(name, members): (&str, Vec<usize>)| {
        let mut column = vec![0.0; sizes.len()];
        members.into_iter().for_each(|case| column[case] = 1.0);
        (format!("{}={name}", variable.name), column)
    };
    groups.members(cases).into_iter().map(column).collect()
}

/// All that some `covariates` can fit of the `cases`.
pub(super) fn space_of(covariates: &[Variable], cases: &[usize], sizes: &[f64]) -> Space {
    let singly = Vec::from_iter(cases.iter().map(|&case| vec![case]));
    let absorbed = covariates.iter().position(|covariate| makes_strata(covariate, &singly));
    let mut space =
        Space::new(cases, sizes.len(), absorbed.and_then(|at| covariates[at].groups()).map(Groups::of_case));
    for (_, covariate) in covariates.iter().enumerate().filter(|(at, _)| Some(*at) != absorbed) {
        columns(covariate, cases, sizes).iter().for_each(|(_, column)| _ = space.add(column));
    }
    space
}

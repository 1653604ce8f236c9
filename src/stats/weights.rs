//! The weights that make units equally variable, as a permutation test needs them to be.

use faer::{Col, ColRef, Mat};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::Level;
use super::columns::{Span, centre, matrix, mean};
use super::design::Design;
use super::fit::{Fit, mean_of};

/// Fewer subjects than this tell too little of the variances within and between them.
const FEWEST_WEIGHTED: usize = 12;
/// Cases of one subject that vary by less than this share of the variance between subjects are copies.
const NO_VARIANCE: f64 = 1e-9;
/// Fewer units than this tell too little of their groups' variances.
const FEWEST_FOR_SPREAD: usize = 8;
/// Groups are weighted once Levene's test falls to this p. It is lenient, since needless weights cost little,
/// while without them a map is rejected too often.
const UNEQUAL_SPREAD: f64 = 0.2;
/// No group's variance is taken for less than this share of the largest, so that no weight is infinite.
const LEAST_VARIANCE: f64 = 1e-4;

/// What makes subjects' means equally variable, and so exchangeable, though a mean of more cases is surer.
/// The variances within and between subjects are estimated by moments, without a look at the trait.
pub(super) fn by_cases(design: &Design, values: &[Vec<f64>], means: &Mat<f64>) -> Col<f64> {
    let units = &design.units;
    let equal = Col::ones(units.len());
    let are_alike = units.iter().all(|cases| cases.len() == units[0].len());
    if design.level == Level::Within || are_alike || units.len() < FEWEST_WEIGHTED {
        return equal;
    }
    let cases = units.concat();
    let about_subjects = |column: &Vec<f64>| {
        Col::from_iter(units.iter().flat_map(|cases| {
            let mut own: Vec<f64> = cases.iter().map(|&case| column[case]).collect();
            centre(&mut own);
            own
        }))
    };
    let inner = Span::of(&Vec::from_iter(design.of_cases.iter().map(about_subjects)));
    let scatter = |cases: &Vec<usize>| {
        let mean = mean_of(cases, values);
        cases.iter().map(|&case| (ColRef::from_slice(&values[case]) - &mean).squared_norm_l2()).sum::<f64>()
    };
    let along = |axis: &Col<f64>| {
        let terms = cases.iter().zip(axis.iter()).map(|(&case, &x)| ColRef::from_slice(&values[case]) * x);
        terms.fold(Col::<f64>::zeros(means.nrows()), |sum, term| sum + term).squared_norm_l2()
    };
    let within = units.iter().map(scatter).sum::<f64>() - inner.0.iter().map(along).sum::<f64>();
    let within = within / (cases.len() - units.len() - inner.rank()) as f64;

    let outer = Span::of(&design.nuisance);
    let total = means.squared_norm_l2() - (means * matrix(units.len(), &outer.0)).squared_norm_l2();
    let total = total / (units.len() - design.blocks.len() - outer.rank()) as f64;
    let noise = units.iter().map(|cases| within / cases.len() as f64);
    let between = (total - noise.clone().sum::<f64>() / units.len() as f64).max(0.0);
    match within.is_finite() && within > NO_VARIANCE * total {
        true => Col::from_iter(noise.map(|noise| ((between + within) / (between + noise)).sqrt())),
        false => equal,
    }
}

/// For each unit, one over its group's standard deviation, if the groups seem to differ in that.
pub(super) fn by_spread(design: &Design, fit: &Fit, variances: &[f64]) -> Option<Col<f64>> {
    let (groups, count) = (&design.members, variances.len());
    if design.level == Level::Within || groups.len() < 2 || count < FEWEST_FOR_SPREAD {
        return None;
    }
    let squares = |units: &[usize]| {
        let distances = || units.iter().map(|&unit| variances[unit].sqrt());
        let middle = mean(distances());
        distances().map(|distance| (distance - middle).powi(2)).sum::<f64>()
    };
    let (total, within) = (squares(&groups.concat()), groups.iter().map(|units| squares(units)).sum::<f64>());
    let freedom = [groups.len() - 1, count - groups.len()].map(|freedom| freedom as f64);
    let f = (total - within) / freedom[0] / (within / freedom[1]);
    let are_unequal = total > NO_VARIANCE * variances.iter().sum::<f64>()
        && FisherSnedecor::new(freedom[0], freedom[1]).ok()?.sf(f) <= UNEQUAL_SPREAD;
    are_unequal.then(|| {
        let pooled =
            Vec::from_iter(groups.iter().map(|units| fit.pooled(variances, units.iter().copied()).0));
        let (largest, mut weights) = (pooled.iter().copied().fold(0.0, f64::max), Col::zeros(count));
        for (units, variance) in groups.iter().zip(pooled) {
            units
                .iter()
                .for_each(|&unit| weights[unit] = (variance / largest).max(LEAST_VARIANCE).sqrt().recip());
        }
        weights
    })
}

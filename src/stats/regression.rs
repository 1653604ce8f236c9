//! The linear model of many responses at once, tested by permuting the residuals of the covariates
//! (Freedman and Lane 1983), with the maximum over all sites as the family's statistic.

use faer::Col;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::design::Design;
use super::fit::{Fit, unit_means};
use super::permutations::{Draws, Permutations, identity};
use super::scorer::{Response, Scorer, TIE, share};
use super::{Confounder, Level, SIGNIFICANCE, Test, weights};
use crate::{Progress, Result, Silent};

/// Enough to tell whether a possible confounder goes with the trait.
const SCREENING_PERMUTATIONS: usize = 199;
/// It is taken to, from this p down. That is lenient, so that one which is passed over is too weak to matter.
const SCREENING_LEVEL: f64 = 0.1;

/// How sure a coefficient is, over all the values.
struct Uncertainty {
    /// The sandwich estimate of its standard error.
    error: f64,
    /// The degrees of freedom of that, by Satterthwaite's approximation.
    freedom: f64,
    /// The most that the cases' resolution may have added to it.
    bias: f64,
}

pub(super) struct Regression {
    /// At each site, the classical sums of squares of the trait and of the residuals.
    squares: Vec<[f64; 2]>,
    /// At each site, the trait's share of the variance as it is tested.
    shares: Vec<f64>,
    /// At each of several sites, how many permutations reach its share there.
    reached: Vec<u32>,
    /// The largest share under each permutation, in rising order.
    maxima: Vec<f64>,
    exact: bool,
    /// The degrees of freedom of the trait and of the residuals, for one value.
    freedom: [usize; 2],
    /// For each column of the trait, its coefficient for each value.
    pub effects: Vec<Vec<f64>>,
    uncertainties: Vec<Uncertainty>,
    /// Whether the response is one value, and its groups were weighted by their own variances.
    needs_welch: bool,
    /// The cause of the response's bias, if some site is significant without the allowance and none with it.
    pub cannot_be_told_from: Option<Confounder>,
}

impl Regression {
    pub fn new(design: &Design, response: &Response, draws: Draws, progress: &dyn Progress) -> Result<Self> {
        let means = unit_means(design, response.cases);
        let (sites, units) = (means.nrows() / response.width, means.ncols());
        let by_cases = weights::by_cases(design, response.cases, &means);
        let mut fit = Fit::new(design, means, by_cases);
        let least = response.noise.powi(2) * (response.width * units) as f64;
        let sums =
            |(own, total): (f64, f64)| if total > least { [own, (total - own).max(0.0)] } else { [0.0; 2] };
        let squares: Vec<_> = fit.explained(sites).into_iter().zip(fit.totals(sites)).map(sums).collect();
        let effects =
            fit.duals.iter().map(|dual| (&fit.residuals * dual).iter().copied().collect()).collect();

        let bias = |fit: &Fit| {
            let allowance = response.bias?;
            let mut values = unit_means(design, allowance.coarseness);
            values
                .col_iter_mut()
                .zip(fit.weights.iter())
                .for_each(|(mut unit, own)| unit *= own * allowance.gain);
            Some(values)
        };
        let (variances, of_units) = (fit.variances(), bias(&fit));
        let uncertainty = |dual: &Col<f64>| Uncertainty {
            bias: of_units.as_ref().map_or(0.0, |values| (values * dual).norm_l2()),
            ..Uncertainty::new(design, &fit, &variances, dual)
        };
        let uncertainties = fit.duals.iter().map(uncertainty).collect();
        let by_spread = weights::by_spread(design, &fit, &variances);
        let needs_welch = by_spread.is_some() && response.cases[0].len() == 1;
        if let Some(factors) = by_spread {
            fit = fit.reweighted(design, &factors);
        }
        let allowed = bias(&fit).map(|values| ((values * fit.tested()).norm_l2(), fit.explained(sites)));

        // A series of numbers may drift or be correlated within a subject, and so keeps its order.
        let flips = design.level == Level::Within && design.groups.is_empty();
        let row = |unit: usize| {
            [&fit.weights]
                .into_iter()
                .chain(&design.nuisance)
                .chain(&design.tested)
                .map(|own| own[unit])
                .collect()
        };
        let permutations = Permutations::new(&design.blocks, flips, row, draws);
        let scorer = Scorer::new(fit, &Vec::from_iter(squares.iter().map(|own| *own != [0.0; 2])));
        let mut shares = scorer.shares(identity(units));
        let unallowed = largest(&shares);
        if let Some((allowed, explained)) = allowed {
            // By the triangle inequality, the true effect is at least as long as the observed one less the bias.
            for (own, explained) in shares.iter_mut().zip(explained) {
                let kept = (1.0 - allowed / explained.sqrt()).max(0.0).powi(2);
                *own = share(kept * *own, 1.0 - *own, 1.0);
            }
        }
        let (reached, maxima) = scorer.tally(&permutations, &shares, response.stage, progress)?;
        let is_significant = |share: f64| p_among(&maxima, share) <= SIGNIFICANCE;
        let is_overturned = is_significant(unallowed) && !is_significant(largest(&shares));
        Ok(Self {
            cannot_be_told_from: response.bias.filter(|_| is_overturned).map(|allowance| allowance.cause),
            exact: permutations.exact,
            freedom: [design.tested.len(), design.freedom()],
            squares,
            shares,
            reached,
            maxima,
            effects,
            uncertainties,
            needs_welch,
        })
    }

    /// The F ratio for a share of the variance.
    fn f(&self, share: f64) -> f64 {
        share / (1.0 - share).max(TIE) * self.freedom[1] as f64 / self.freedom[0] as f64
    }

    fn r_squared(&self, site: usize) -> f64 {
        let [own, rest] = self.squares[site];
        share(own, rest, own + rest)
    }

    pub fn classical_f(&self, site: usize) -> f64 {
        self.f(self.r_squared(site))
    }

    /// The p of one of several sites on its own. The given arrangement is among the permutations, so it is never 0.
    pub fn uncorrected(&self, site: usize) -> f64 {
        (f64::from(self.reached[site].max(1)) / self.maxima.len() as f64).min(self.corrected(site))
    }

    /// The p of a site, corrected for them all.
    pub fn corrected(&self, site: usize) -> f64 {
        p_among(&self.maxima, self.shares[site])
    }

    /// The test of a response that is one site.
    pub fn test(&self) -> Test {
        // Arrangements that mirror each other tie, so the least p can be more than one over their number.
        let most = self.maxima.last().copied().filter(|&most| self.exact && most > 0.0);
        Test {
            p: self.corrected(0).max(self.welch_p().unwrap_or(0.0)),
            cannot_be_told_from: self.cannot_be_told_from,
            robust_f: self.f(self.shares[0]),
            sums_of_squares: self.squares[0],
            f: self.classical_f(0),
            freedom: self.freedom,
            r_squared: self.r_squared(0),
            permutations: self.maxima.len() - 1,
            exact: self.exact,
            least_p: p_among(&self.maxima, most.unwrap_or(f64::INFINITY)),
            null: self.maxima.iter().map(|&share| self.f(share)).collect(),
        }
    }

    /// Welch's p for two groups, where it is needed. Permutations take the weights as known, but one value of a small
    /// group tells its variance poorly, and alone they would reject too often.
    fn welch_p(&self) -> Option<f64> {
        let [Uncertainty { error, freedom, bias }] = self.uncertainties[..] else { return None };
        let t = (self.effects[0][0].abs() - bias).max(0.0) / error;
        let distribution =
            StudentsT::new(0.0, 1.0, freedom).ok().filter(|_| self.needs_welch && t.is_finite())?;
        Some(2.0 * distribution.sf(t))
    }

    /// Half of the confidence interval of a column's coefficient, for a response of one value.
    pub fn margin(&self, column: usize) -> f64 {
        let Uncertainty { error, freedom, bias } = self.uncertainties[column];
        let t = StudentsT::new(0.0, 1.0, freedom).expect("there is a degree of freedom");
        t.inverse_cdf(1.0 - SIGNIFICANCE / 2.0) * error + bias
    }

    /// For a trait of one column and a response of one site, the radius of the confidence ball about its
    /// coefficients: how long they must be for the test to reject.
    pub fn confidence_radius(&self) -> Option<f64> {
        let [Uncertainty { error, bias, .. }] = self.uncertainties[..] else { return None };
        let beyond = (SIGNIFICANCE * self.maxima.len() as f64) as usize;
        let critical = self.maxima[self.maxima.len() - 1 - beyond];
        (self.test().least_p <= SIGNIFICANCE).then(|| self.f(critical).sqrt() * error + bias)
    }
}

impl Uncertainty {
    /// That of the coefficient that `dual` gives, with no bias.
    fn new(design: &Design, fit: &Fit, variances: &[f64], dual: &Col<f64>) -> Self {
        let (mut variance, mut its_variance) = (0.0, 0.0);
        for units in &design.members {
            let sum = |term: &dyn Fn(usize) -> f64| units.iter().map(|&unit| term(unit)).sum::<f64>();
            let own = sum(&|unit| dual[unit].powi(2) * variances[unit]);
            // Where a few units weigh most, as at the ends of a skewed number, only they count.
            let effective = sum(&|unit| dual[unit].powi(2)).powi(2) / sum(&|unit| dual[unit].powi(4));
            let freedom = sum(&|unit| fit.freedoms[unit]) * effective / units.len() as f64;
            variance += own;
            its_variance += if own > 0.0 { own * own / freedom } else { 0.0 };
        }
        Self { error: variance.sqrt(), freedom: (variance * variance / its_variance).max(1.0), bias: 0.0 }
    }
}

fn largest(shares: &[f64]) -> f64 {
    shares.iter().copied().fold(0.0, f64::max)
}

/// The share of the sorted `maxima` that reach `share`.
fn p_among(maxima: &[f64], share: f64) -> f64 {
    (maxima.len() - maxima.partition_point(|&most| most < share - TIE)).max(1) as f64 / maxima.len() as f64
}

/// Whether a possible confounder may go with the trait, once the covariates are adjusted for.
pub(super) fn goes_with_trait(design: &Design, response: &Response, seed: u64) -> Result<bool> {
    let draws = Draws { count: SCREENING_PERMUTATIONS, seed };
    Ok(Regression::new(design, response, draws, &Silent)?.corrected(0) <= SCREENING_LEVEL)
}

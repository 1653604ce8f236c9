//! The linear model of many responses at once, tested by permuting the residuals of the covariates
//! (Freedman and Lane 1983), with the maximum over all sites as the family's statistic.

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, Par};

use super::columns::{Span, centre, matrix};
use super::design::Design;
use super::scorer::{Response, Scorer, TIE};
use super::shuffles::{Shuffles, unshuffled};
use super::{Level, Question};
use crate::{Progress, Result};

/// Fewer subjects than this tell too little of the variances that weights come from.
const FEWEST_WEIGHTED: usize = 12;

pub(super) struct Regression {
    /// At each site, the trait's share of the variance that the covariates leave.
    pub shares: Vec<f64>,
    /// At each site, how many shuffles reach its share there.
    reached: Vec<u32>,
    /// The largest share under each shuffle, in rising order.
    pub maxima: Vec<f64>,
    pub exact: bool,
    /// The degrees of freedom of the trait and of the residuals, for one value.
    pub freedom: [usize; 2],
    /// For each column of the trait, its coefficient for each value.
    pub effects: Vec<Vec<f64>>,
    /// For each column, the standard error of its coefficient for the first value, if sites are one wide.
    pub errors: Vec<f64>,
}

impl Regression {
    pub fn new(
        design: &Design,
        response: &Response,
        question: &Question,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut residuals = unit_means(design, response.cases);
        let weights = weights(design, response.cases, &residuals);
        let units = weights.nrows();
        let weighted = |column: &Col<f64>| Col::from_fn(units, |unit| column[unit] * weights[unit]);
        // Unequal weights undo the centring, so the intercept is then a column like the others.
        let intercept = weights.iter().any(|&weight| weight != 1.0).then(|| weights.clone());
        let nuisance: Vec<_> = intercept.into_iter().chain(design.nuisance.iter().map(weighted)).collect();
        let tested: Vec<_> = design.tested.iter().map(weighted).collect();
        let mut span = Span::of(&nuisance);
        let covariates = matrix(units, &span.0);

        residuals.col_iter_mut().zip(weights.iter()).for_each(|(mut unit, &weight)| unit *= weight);
        let explained = &residuals * &covariates;
        matmul(&mut residuals, Accum::Add, &explained, covariates.transpose(), -1.0, Par::Seq);
        // A coefficient is the response along what only its own column explains.
        let dual = |own: usize| {
            let mut others = span.clone();
            others.add(tested.iter().take(own).chain(&tested[own + 1..]));
            let rest = others.residual(&tested[own]);
            &rest / rest.squared_norm_l2()
        };
        let duals: Vec<_> = (0..tested.len()).map(dual).collect();
        let effects = duals.iter().map(|dual| (&residuals * dual).iter().copied().collect()).collect();

        span.add(&tested);
        let scorer = Scorer::new(residuals, matrix(units, &span.0), covariates.ncols(), response);
        let shares = scorer.shares(&[unshuffled(units)]).remove(0);
        let freedom = [tested.len(), design.freedom()];
        let deviation = (scorer.totals[0] * (1.0 - shares[0]) / freedom[1] as f64).sqrt();

        // A series of numbers may drift or be correlated within a subject, and so keeps its order.
        let flips = design.level == Level::Within && design.groups.is_empty();
        let row = |unit: usize| nuisance.iter().chain(&tested).map(|column| column[unit]).collect();
        let shuffles = Shuffles::new(&design.blocks, flips, row, question.permutations, question.seed);
        let (reached, maxima) = scorer.tally(&shuffles, &shares, response.stage, progress)?;
        let errors = duals.iter().map(|dual| deviation * dual.norm_l2()).collect();
        Ok(Self { shares, reached, maxima, exact: shuffles.exact, freedom, effects, errors })
    }

    /// The F ratio for a share of the variance.
    pub fn f(&self, share: f64) -> f64 {
        share / (1.0 - share).max(TIE) * self.freedom[1] as f64 / self.freedom[0] as f64
    }

    /// The p of one site on its own. The given arrangement is among the shuffles, so it is never 0.
    pub fn p(&self, site: usize) -> f64 {
        f64::from(self.reached[site].max(1)) / self.maxima.len() as f64
    }

    /// The p of a share of the variance at any site, corrected for them all.
    pub fn corrected(&self, share: f64) -> f64 {
        let below = self.maxima.partition_point(|&most| most < share - TIE);
        (self.maxima.len() - below).max(1) as f64 / self.maxima.len() as f64
    }
}

fn mean_of(cases: &[usize], values: &[Vec<f64>]) -> Col<f64> {
    let zero = Col::<f64>::zeros(values[0].len());
    cases.iter().fold(zero, |sum, &case| sum + ColRef::from_slice(&values[case])) / cases.len() as f64
}

/// A column for each unit: the mean of its cases, less the mean of its block.
fn unit_means(design: &Design, values: &[Vec<f64>]) -> Mat<f64> {
    let mut means = Mat::zeros(values[0].len(), design.units.len());
    for block in &design.blocks {
        let mut sum = Col::<f64>::zeros(means.nrows());
        for unit in block.clone() {
            means.col_mut(unit).copy_from(mean_of(&design.units[unit], values));
            sum += means.col(unit);
        }
        sum /= block.len() as f64;
        means.subcols_mut(block.start, block.len()).col_iter_mut().for_each(|mut unit| unit -= &sum);
    }
    means
}

/// What makes subjects' means equally variable, and so exchangeable, though a mean of more cases is surer.
/// The variances within and between subjects are estimated by moments, without a look at the trait.
fn weights(design: &Design, values: &[Vec<f64>], means: &Mat<f64>) -> Col<f64> {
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
    let total = total / (units.len() - 1 - outer.rank()) as f64;
    let noise = units.iter().map(|cases| within / cases.len() as f64);
    let between = (total - noise.clone().sum::<f64>() / units.len() as f64).max(0.0);
    match within.is_finite() && within > 1e-9 * total {
        true => Col::from_iter(noise.map(|noise| ((between + within) / (between + noise)).sqrt())),
        false => equal,
    }
}

//! Whether groups differ in how much they vary: Levene's test, on each case's distance from its group's mean.

use rayon::prelude::*;

use super::case_fit::CaseFit;
use super::design::Design;
use super::inference::ROUNDING;
use super::regression::Regression;
use super::resolution::Bias;
use super::scorer::Response;
use super::{Question, Shapes, Test};
use crate::{Progress, Result};

/// Two subjects are always equally far from their mean.
pub(super) const FEWEST_SUBJECTS: usize = 3;

/// The root mean square distance in each of the design's groups, and their test if the groups are large enough.
pub(super) fn spread<const D: usize>(
    shapes: &Shapes<D>,
    bias: &Bias,
    design: &Design,
    question: &Question,
    progress: &dyn Progress,
) -> Result<(Vec<f64>, Option<Test>)> {
    let (fit, points) = (CaseFit::new(design, &shapes.coordinates), shapes.mean.points.len() as f64);
    let of_unit = |cases: &Vec<usize>| {
        Vec::from_iter(cases.iter().copied().zip(fit.distances(cases).map(|own| own / points.sqrt())))
    };
    let of_units: Vec<Vec<(usize, f64)>> = design.units.par_iter().map(of_unit).collect();
    let of_group = |units: &Vec<usize>| {
        let squares =
            Vec::from_iter(units.iter().flat_map(|&unit| &of_units[unit]).map(|case| case.1 * case.1));
        (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
    };
    let mut distances = vec![vec![0.0]; shapes.ids.len()];
    of_units.iter().flatten().for_each(|&(case, distance)| distances[case][0] = distance);
    let response = Response {
        bias: bias.of_shape(1.0),
        ..Response::whole("Testing the spread", &distances, ROUNDING * shapes.radius())
    };
    let are_large = design.members.iter().all(|units| units.len() >= FEWEST_SUBJECTS);
    let draws = question.draws()?;
    let test = are_large.then(|| Regression::new(design, &response, draws, progress)).transpose()?;
    Ok((design.members.iter().map(of_group).collect(), test.map(|fit| fit.test())))
}

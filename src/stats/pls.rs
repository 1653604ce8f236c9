//! Two-block partial least squares of shape against some columns (Rohlf and Corti 2000).

use faer::{Col, Mat, Side};
use serde::Serialize;

use super::adjusted::columns;
use super::columns::{centre, mean};
use super::fit::mean_of;
use super::permutations::{Permutation, Permutations};
use super::subjects::complete_cases;
use super::tangent::Tangent;
use super::{Sampling, Shapes, Variable};
use crate::{Error, Progress, Result, Setting, message};

/// The most pairs of axes that are reported.
const MOST_AXES: usize = 3;
/// Each permutation takes the cube of their number.
const MOST_COLUMNS: usize = 200;
/// Fewer subjects always correlate closely.
const FEWEST_SUBJECTS: usize = 4;
/// A column whose standard deviation is this many times another's is probably in another unit.
const OTHER_UNIT: f64 = 10.0;
/// An axis with less than this share of the squared covariance is rounding.
const NO_SHARE: f64 = 1e-12;

/// How shape covaries with a block of columns.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pls {
    /// The block's columns. Groups have one each.
    pub columns: Vec<String>,
    /// How many subjects took part. Each is the mean of its cases.
    pub subjects: usize,
    /// The correlation of the scores on the first pair of axes.
    pub correlation: f64,
    /// The share of the subjects' permutations in which that is as large.
    pub p: f64,
    /// The first pairs of axes.
    pub axes: Vec<PlsAxes>,
    /// The cases of each subject.
    #[serde(skip)]
    pub members: Vec<Vec<usize>>,
}

/// An axis of shape, and the axis of the block that it covaries with.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlsAxes {
    /// Their share of the squared covariance between the blocks.
    pub share: f64,
    /// The correlation of their scores.
    pub correlation: f64,
    /// Each column's weight. The largest is positive.
    pub loadings: Vec<f64>,
    /// Each subject's score on the block's axis, and on the shape's as a Procrustes distance.
    #[serde(skip)]
    pub scores: Vec<[f64; 2]>,
    /// The change of the coordinates for one unit of the shape's score.
    #[serde(skip)]
    pub vector: Vec<f64>,
}

/// The cross products of two blocks, and their decomposition with the strongest axis last.
struct Covariance {
    cross: Mat<f64>,
    strengths: Col<f64>,
    axes: Mat<f64>,
}

impl Covariance {
    fn new(shape: &Mat<f64>, block: &Mat<f64>) -> Option<Self> {
        let cross = shape.transpose() * block;
        let eigen = (cross.transpose() * &cross).self_adjoint_eigen(Side::Lower).ok()?;
        Some(Self { strengths: eigen.S().column_vector().to_owned(), axes: eigen.U().to_owned(), cross })
    }

    /// The scores of both blocks along some `loadings`, and their correlation.
    fn along(&self, shape: &Mat<f64>, block: &Mat<f64>, loadings: &Col<f64>) -> ([Col<f64>; 2], f64) {
        let axis = &self.cross * loadings;
        let scores = [block * loadings, shape * &axis / axis.norm_l2()];
        let correlation = scores[0].transpose() * &scores[1] / (scores[0].norm_l2() * scores[1].norm_l2());
        (scores, correlation)
    }

    fn loadings(&self, rank: usize) -> Col<f64> {
        let own = self.axes.col(self.axes.ncols() - 1 - rank);
        own * own.iter().fold(0f64, |most, &x| if x.abs() > most.abs() { x } else { most }).signum()
    }
}

/// The axes along which shape and a `block` of variables covary most, and the test of the first pair. The variables
/// are not scaled.
///
/// # Errors
/// If the block is constant or has too many columns, or the subjects are too few.
#[inline(never)]
pub fn pls<const D: usize>(
    shapes: &Shapes<D>,
    block: &[Variable],
    sampling: &Sampling,
    progress: &dyn Progress,
) -> Result<Pls> {
    let fault = |cause: String| Error::Invalid(message!(Setting::Pls, " {cause}"));
    let cases = complete_cases(block, &shapes.ids, &shapes.sizes, progress)?;
    let members = sampling.by_subject(&cases, shapes.ids.len())?;
    let width: usize = block.iter().map(|own| own.groups().map_or(1, |groups| groups.names().len())).sum();
    if members.len() < FEWEST_SUBJECTS || width > MOST_COLUMNS {
        return Err(fault(format!(
            "needs at least {FEWEST_SUBJECTS} subjects, and at most {MOST_COLUMNS} columns"
        )));
    }
    let (names, all): (Vec<_>, Vec<_>) =
        block.iter().flat_map(|own| columns(own, &cases, &shapes.sizes)).unzip();
    let of_subjects = |column: &Vec<f64>| {
        let mut means =
            Vec::from_iter(members.iter().map(|cases| mean(cases.iter().map(|&case| column[case]))));
        centre(&mut means);
        means
    };
    let all = Vec::from_iter(all.iter().map(of_subjects));
    let block = Mat::from_fn(members.len(), all.len(), |subject, column| all[column][subject]);
    let spreads = block.col_iter().map(|column| column.norm_l2()).zip(&names).filter(|own| own.0 > 0.0);
    let mut spreads = Vec::from_iter(spreads);
    spreads.sort_by(|a, b| a.0.total_cmp(&b.0));
    let Some(((least, narrow), (most, wide))) = spreads.first().zip(spreads.last()) else {
        return Err(fault("has no column that varies between the subjects".into()));
    };
    if *most > OTHER_UNIT * least {
        let times = most / least;
        progress.remark(format!(
            "`{wide}` varies {times:.0} times as much as `{narrow}`, and counts that much more in the PLS. If their \
             units differ, standardise them."
        ));
    }
    let scores = Tangent::new(shapes).scores()?;
    let means = Vec::from_iter(members.iter().map(|cases| mean_of(cases, &scores)));
    let middle =
        means.iter().fold(Col::<f64>::zeros(scores[0].len()), |sum, own| sum + own) / means.len() as f64;
    let shape = Mat::from_fn(means.len(), middle.nrows(), |subject, at| means[subject][at] - middle[at]);

    let found = Covariance::new(&shape, &block).filter(|found| found.strengths.sum() > 0.0);
    let found = found.ok_or_else(|| fault("finds no covariance at all".into()))?;
    let share = |rank: usize| found.strengths[all.len() - 1 - rank] / found.strengths.sum();
    let pair = |rank: usize| {
        let loadings = found.loadings(rank);
        let ([of_block, of_shape], correlation) = found.along(&shape, &block, &loadings);
        let squares = of_shape.squared_norm_l2();
        let weights = members.iter().zip(of_shape.iter()).flat_map(|(cases, score)| {
            cases.iter().map(move |&case| (case, score / (squares * cases.len() as f64)))
        });
        PlsAxes {
            share: share(rank),
            correlation,
            loadings: loadings.iter().copied().collect(),
            scores: of_block.iter().zip(of_shape.iter()).map(|(&a, &b)| [a, b]).collect(),
            vector: shapes.combined(weights),
        }
    };
    let axes =
        Vec::from_iter((0..all.len().min(MOST_AXES)).take_while(|&rank| share(rank) > NO_SHARE).map(pair));
    let correlation = |rows: &Permutation| {
        let block = Mat::from_fn(rows.len(), all.len(), |subject, column| all[column][rows[subject].0]);
        Covariance::new(&shape, &block).map_or(1.0, |own| own.along(&shape, &block, &own.loadings(0)).1)
    };
    let row = |subject: usize| block.row(subject).iter().copied().collect();
    let permutations = Permutations::new(&[0..members.len(); 1], false, row, sampling.draws()?);
    let p = permutations.p(&correlation, "Testing the PLS", progress)?;
    Ok(Pls { columns: names, subjects: members.len(), correlation: axes[0].correlation, p, axes, members })
}

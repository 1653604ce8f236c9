//! What the training cases share beside their shape: their pose, their size and their landmarks.

use std::cell::LazyCell;

use faer::{Mat, MatRef};

use super::Encoding;
use crate::align::radius;
use crate::geometry::{
    Matrix, PointIndex, Pose, Vector, centroid, nearest_rotation, rotation_angle, rotation_axes,
};
use crate::median::interquartile_mean;
use crate::model::ShapeModel;

/// The interquartile mean of the length of a standard normal vector in one, two and three dimensions.
const NORMAL_LENGTHS: [f64; 3] = [0.693, 1.188, 1.546];

/// The statistics of the training cases' poses and landmarks. It holds only averages, and no value of one case.
#[derive(Clone, Debug, PartialEq)]
pub struct PoseStatistics<const D: usize> {
    /// The mean rotation and position.
    pub(crate) pose: Pose<D>,
    /// Robust standard deviations from that pose: of the rotation about an axis, in radians, and of the shift along one.
    pub(crate) spread: [f64; 2],
    /// The logarithm of a pose's scale, and then the [`strains`] that remain.
    pub(crate) stretch: Regression,
    /// The landmarks' coordinates in the model's frame.
    pub(crate) landmarks: Regression,
}

/// The linear regression of some numbers, of which each case has a set, on the cases' scores.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Regression {
    pub mean: Vec<f64>,
    pub variances: Vec<f64>,
    /// Their change over one standard deviation: a row for each mode, and a column for each number.
    pub slopes: Mat<f64>,
}

/// The row and column of each independent entry of a strain, which is a symmetric matrix.
pub(crate) fn strains<const D: usize>() -> impl Iterator<Item = (usize, usize)> {
    (0..D).flat_map(|i| (i..D).map(move |j| (i, j)))
}

impl Regression {
    /// `values` and `scores` have a row for each case.
    fn learn(values: MatRef<f64>, scores: MatRef<f64>) -> Self {
        let count = values.nrows() as f64;
        let mean: Vec<f64> = values.col_iter().map(|column| column.sum() / count).collect();
        let centred = Mat::from_fn(values.nrows(), values.ncols(), |i, j| values[(i, j)] - mean[j]);
        let variances = centred.col_iter().map(|column| column.squared_norm_l2() / (count - 1.0)).collect();
        // The scores are uncorrelated and of variance one, so the covariance is the regression.
        Self { mean, variances, slopes: scores.transpose() * centred / (count - 1.0) }
    }

    /// The slope of a number along a mode.
    pub fn slope(&self, mode: usize, number: usize) -> f64 {
        if mode < self.slopes.nrows() { self.slopes[(mode, number)] } else { 0.0 }
    }

    /// The variance of a number that the first `modes` do not explain.
    pub fn unexplained(&self, modes: usize, number: usize) -> f64 {
        (self.variances[number] - (0..modes).map(|mode| self.slope(mode, number).powi(2)).sum::<f64>())
            .max(0.0)
    }
}

impl<const D: usize> PoseStatistics<D> {
    /// From the cases that `model` was built from, and the `landmarks` of each, if any are known.
    pub(crate) fn learn(
        model: &ShapeModel<D>,
        encodings: &[Encoding<D>],
        landmarks: &[Vec<Vector<D>>],
    ) -> Self {
        let (cases, middle) = (encodings.len(), centroid(&model.mean().points));
        let scores = scores(model, encodings);

        let turns: Vec<_> = encodings.iter().map(|encoding| encoding.pose.rotation()).collect();
        let centres: Vec<_> = encodings.iter().map(|encoding| encoding.pose.apply(&middle)).collect();
        let (turn, centre) = (nearest_rotation(&turns.iter().sum::<Matrix<D>>()), centroid(&centres));
        let angle = interquartile_mean(turns.iter().map(|own| rotation_angle(&(turn.transpose() * own))));
        let shift = interquartile_mean(centres.iter().map(|own| (own - centre).norm()));
        let length = |axes: usize| NORMAL_LENGTHS[axes - 1];

        let stretch = |(encoding, turn): (&Encoding<D>, &Matrix<D>)| {
            let scale = encoding.pose.scale();
            let strain = turn.transpose() * encoding.pose.linear / scale - Matrix::identity();
            [scale.ln()].into_iter().chain(strains::<D>().map(|at| strain[at])).collect()
        };
        let stretches: Vec<Vec<f64>> = encodings.iter().zip(&turns).map(stretch).collect();
        let stretches = Mat::from_fn(cases, stretches[0].len(), |case, number| stretches[case][number]);
        Self {
            pose: Pose::through(turn, &middle, &centre),
            spread: [angle / length(rotation_axes::<D>().len()), shift / length(D)],
            stretch: Regression::learn(stretches.as_ref(), scores.as_ref()),
            landmarks: landmark_regression(model, encodings, landmarks, scores.as_ref()),
        }
    }

    /// For a `model` whose cases are not known: every pose is as likely, at the mean's own size.
    pub(crate) fn unknown(model: &ShapeModel<D>) -> Self {
        let constant = |count| Regression {
            mean: vec![0.0; count],
            variances: vec![0.0; count],
            slopes: Mat::zeros(model.modes(), count),
        };
        Self {
            pose: Pose::identity(),
            spread: [std::f64::consts::TAU, radius(&model.mean().points)],
            stretch: constant(1 + strains::<D>().count()),
            landmarks: constant(0),
        }
    }

    /// The mean landmarks, in the model's frame; none if it was built without.
    pub fn landmarks(&self) -> Vec<Vector<D>> {
        self.landmarks.mean.as_chunks::<D>().0.iter().map(|&point| point.into()).collect()
    }

    /// The mean training pose, at the mean size.
    pub fn pose(&self) -> Pose<D> {
        Pose::scaling(self.stretch.mean[0].exp()).then(&self.pose)
    }
}

/// The weights of the cases that `model` was built from: a row for each.
pub(crate) fn scores<const D: usize>(model: &ShapeModel<D>, encodings: &[Encoding<D>]) -> Mat<f64> {
    model.pca.scores(&encodings.iter().map(|encoding| &encoding.features[..]).collect::<Vec<_>>())
}

/// The regression of the landmarks on the scores. In a case without landmarks, each is taken to move with the
/// model's nearest point, and its variance is raised by what that leaves out.
fn landmark_regression<const D: usize>(
    model: &ShapeModel<D>,
    encodings: &[Encoding<D>],
    landmarks: &[Vec<Vector<D>>],
    scores: MatRef<f64>,
) -> Regression {
    // A landmark's mean must be over two cases or more, or it would be one case's own.
    let mut counts: Vec<usize> = landmarks.iter().map(Vec::len).collect();
    counts.sort_unstable();
    let count = counts.into_iter().nth_back(1).unwrap_or(0);
    let known: Vec<usize> = (0..landmarks.len()).filter(|&case| landmarks[case].len() >= count).collect();
    let mut values = Mat::zeros(encodings.len(), count * D);
    let mut unseen = vec![0.0; count * D];
    let vertices = LazyCell::new(|| PointIndex::new(&model.mean().points));
    for landmark in 0..count {
        let place = |&case: &usize| encodings[case].pose.inverse().apply(&landmarks[case][landmark]);
        let places: Vec<_> = known.iter().map(place).collect();
        let vertex = vertices.nearest(&centroid(&places));
        let moves = scores * model.basis.subcols(vertex * D, D);
        let moved = |case: usize| Vector::<D>::from_fn(|k, _| moves[(case, k)]);
        let offsets: Vec<_> = known.iter().zip(&places).map(|(&case, place)| place - moved(case)).collect();
        let usual = centroid(&offsets);
        let scatter: f64 = offsets.iter().map(|offset| (offset - usual).norm_squared()).sum();
        let lacking = 1.0 - known.len() as f64 / encodings.len() as f64;
        unseen[landmark * D..][..D].fill(lacking * scatter / (D * known.len()) as f64);
        for case in 0..encodings.len() {
            let place = known.binary_search(&case).map_or(usual + moved(case), |at| places[at]);
            (0..D).for_each(|k| values[(case, landmark * D + k)] = place[k]);
        }
    }
    let mut regression = Regression::learn(values.as_ref(), scores);
    regression.variances.iter_mut().zip(unseen).for_each(|(variance, more)| *variance += more);
    regression
}

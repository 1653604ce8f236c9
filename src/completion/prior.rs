//! The distribution that a completion is drawn from: the model, with modes for size and a smooth prior.

use std::cell::LazyCell;
use std::ops::Range;

use faer::Mat;

use crate::align::{SmoothPrior, radius};
use crate::geometry::{Alignment, Bvh, Matrix, PointIndex};
use crate::model::{Fitter, ShapeModel, variances_across};
use crate::parameters::parameters;
use crate::training::{Model, PoseStatistics, Representation, strains};

parameters! {
    pub(super) struct PriorParameters {
        /// Later modes are too slight to be worth their time.
        most_modes: usize = 200,
        /// Size is a linear mode up to this standard deviation of its logarithm. Beyond it, several sizes are tried.
        widest_stretch: f64 = 0.2,
        /// The share of a stretch's training variance that it has on its own, beside what the modes leave unexplained.
        free_stretch: f64 = 0.7,
        /// The least standard deviation of a stretch.
        least_stretch: f64 = 0.01,
        /// The exponent of the smooth prior's spectrum. Set by cross-validation within the training hippocampi.
        smooth_exponent: f64 = 0.6,
        /// Its variance, as a multiple of the unseen variance. Set in the same way.
        smooth_variance: f64 = 5.0,
        /// The least standard deviation, in radii, of what a new shape has outside the modes.
        least_unseen: f64 = 1e-3,
        /// In estimating that, the ridge is the last mode's variance over this.
        ridge_divisor: f64 = 4.0,
        /// The least variance of a gap, as a share of a new shape's variance along the normal.
        noise_floor: f64 = 0.1,
    }
}

pub(super) struct Prior<'a, const D: usize> {
    /// Its points are the model's and then the landmarks. Its modes are the stretches, the learned modes, the
    /// added ones and the smooth prior's, in that order. Since size is a mode, only a rigid pose is fitted.
    pub shape: ShapeModel<D>,
    /// The number of the model's own points.
    pub points: usize,
    /// The indices of the learned modes.
    pub learned: Range<usize>,
    /// Those of the added modes.
    pub added: Range<usize>,
    /// The mean, indexed.
    pub surface: Bvh<D>,
    pub radius: f64,
    /// The variance along the normal that a new shape has outside the learned modes.
    pub unseen: f64,
    /// The least variance of a gap, however well a fit does: matching by closest points is not linear.
    pub least: f64,
    /// For each landmark, the variance of a coordinate that the modes do not account for.
    pub scatter: Vec<f64>,
    pub pose_statistics: &'a PoseStatistics<D>,
    /// The group that the model was aligned under.
    pub alignment: Alignment,
    pub turns: bool,
}

impl<'a, const D: usize> Prior<'a, D> {
    pub fn new<R: Representation<D>>(model: &Model<D, R>, pose_statistics: &'a PoseStatistics<D>) -> Self {
        let parameters = PriorParameters::default();
        let (all, alignment) = (&model.shape, model.encoder.alignment());
        let mut own = all.truncate(all.learned_modes().min(parameters.most_modes));
        // A model that does not say how many cases it had is taken to have had the fewest that give its modes.
        own.pca.cases = own.cases().max(all.learned_modes() + 1);
        let (points, modes) = (own.mean.points.len(), own.modes());
        let radius = radius(&own.mean.points);
        let unseen = unseen_variance(&own).max((parameters.least_unseen * radius).powi(2));
        let seen = variances_across(own.basis.as_ref(), &own.mean.normals());
        let mut mean = own.mean.clone();
        mean.points.extend(pose_statistics.landmarks());
        if let Some(&last) = mean.labels.last() {
            mean.labels.resize(mean.points.len(), last);
        }

        // Half a shape hardly shows the whole one's size, so the prior includes the training sizes.
        let PoseStatistics { stretch, landmarks, .. } = pose_statistics;
        let strain = |(i, j)| Matrix::<D>::from_fn(|a, b| f64::from((a, b) == (i, j) || (a, b) == (j, i)));
        let stretches: Vec<Matrix<D>> = match alignment {
            Alignment::None | Alignment::Rigid => Vec::new(),
            Alignment::Similarity => vec![Matrix::identity()],
            Alignment::Affine => [Matrix::identity()].into_iter().chain(strains::<D>().map(strain)).collect(),
        };
        let damped = |k: usize| (parameters.widest_stretch / stretch.variances[k].sqrt()).min(1.0);
        let free = stretches.iter().enumerate().map(|(k, matrix)| {
            let variance = stretch.unexplained(modes, k) + parameters.free_stretch * stretch.variances[k];
            matrix * (damped(k) * variance.sqrt()).max(parameters.least_stretch)
        });
        let tied = (0..modes).map(|mode| {
            let each = stretches.iter().enumerate();
            each.map(|(k, matrix)| matrix * (damped(k) * stretch.slope(mode, k))).sum::<Matrix<D>>()
        });
        let maps: Vec<Matrix<D>> = free.chain(tied).collect();
        let learned = stretches.len()..maps.len();

        let variance = parameters.smooth_variance * unseen;
        let smooth =
            SmoothPrior::Matern { exponent: parameters.smooth_exponent, variance }.basis(&mean, points);
        // In the added modes, a landmark moves with its nearest point.
        let vertices = LazyCell::new(|| PointIndex::new(&own.mean.points));
        let nearest = Vec::from_iter(mean.points[points..].iter().map(|place| vertices.nearest(place)));
        let added = learned.end..learned.end + all.added_modes();
        let basis = Mat::from_fn(added.end + smooth.nrows(), mean.points.len() * D, |mode, column| {
            let (point, axis) = (column / D, column % D);
            if added.contains(&mode) {
                let vertex = point.checked_sub(points).map_or(point, |landmark| nearest[landmark]);
                return all.basis[(all.learned_modes() + mode - added.start, vertex * D + axis)];
            }
            let Some(map) = maps.get(mode) else { return smooth[(mode - added.end, column)] };
            map.column(axis).dot(&mean.points[point])
                + match mode.checked_sub(learned.start) {
                    None => 0.0,
                    Some(mode) if point < points => own.basis[(mode, column)],
                    Some(mode) => landmarks.slope(mode, column - points * D),
                }
        });

        // With few cases, the modes cannot have seen all the ways in which landmarks slide.
        let novel = landmarks.mean.len() as f64 / (landmarks.mean.len() + own.cases()) as f64;
        let scatter = |(landmark, &vertex): (usize, &usize)| {
            let along = |k: usize| {
                let slide =
                    |mode| landmarks.slope(mode, landmark * D + k) - own.basis[(mode, vertex * D + k)];
                landmarks.unexplained(modes, landmark * D + k)
                    + novel * (0..modes).map(|mode| slide(mode).powi(2)).sum::<f64>()
            };
            (0..D).map(along).sum::<f64>() / D as f64
        };
        Self {
            scatter: nearest.iter().enumerate().map(scatter).collect(),
            surface: Bvh::new(mean.clone()),
            shape: ShapeModel::with_unit_variances(mean, basis, own.cases()),
            points,
            learned,
            added,
            radius,
            unseen,
            least: parameters.noise_floor * (unseen + seen.iter().sum::<f64>() / points as f64),
            pose_statistics,
            alignment,
            turns: model.encoder.turns() && alignment != Alignment::None,
        }
    }

    /// The fitter for observations whose weights are their precisions.
    pub fn fitter(&self) -> Fitter<'_, D> {
        let alignment = if self.alignment == Alignment::None { Alignment::None } else { Alignment::Rigid };
        Fitter { model: &self.shape, alignment, turns: self.turns, noise: 1.0, outlier_gap: f64::INFINITY }
    }

    /// The mean variance along the normal that is left after the first `modes` learned ones.
    pub fn variance_after(&self, modes: usize) -> f64 {
        let later = (self.learned.start + modes).min(self.learned.end)..self.learned.end;
        let normals = &self.shape.mean.normals()[..self.points];
        let variances = variances_across(self.shape.basis.get(later, ..), normals);
        self.unseen + variances.iter().sum::<f64>() / self.points as f64
    }
}

/// The variance along the normal of a case outside the modes of the others, by generalised cross-validation
/// (Golub, Heath and Wahba 1979), which needs only the variances.
fn unseen_variance<const D: usize>(model: &ShapeModel<D>) -> f64 {
    let (variances, cases) = (model.variances(), model.cases() as f64);
    let Some(last) = variances.last() else { return 0.0 };
    let left = |variance: &f64| last / (last + PriorParameters::default().ridge_divisor * variance);
    let missed = model.dropped_variance() + variances.iter().map(|v| v * left(v).powi(2)).sum::<f64>();
    let freedom = (cases - 1.0 - variances.len() as f64).max(0.0) + variances.iter().map(left).sum::<f64>();
    // The later modes show how much of a feature's variance lies along the normal.
    let later = variances.len() / 2..;
    let across = variances_across(model.basis.get(later.clone(), ..), &model.mean.normals());
    let share = across.iter().sum::<f64>() / across.len() as f64 / variances[later].iter().sum::<f64>();
    // A shape is no further from the span of the modes than from another shape.
    share * (missed * (cases / freedom).powi(2)).min(2.0 * model.total_variance())
}

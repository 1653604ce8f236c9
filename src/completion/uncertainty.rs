//! How far the true shape may lie from a completed one.

use faer::Mat;

use super::Prior;
use super::evidence::Fit;
use crate::Result;
use crate::align::{Motion, Observation};
use crate::geometry::{Neighbours, Vector, centroid, unit};
use crate::model::{ShapeModel, variances_across};
use crate::parameters::parameters;

parameters! {
    struct UncertaintyParameters {
        /// The rounds in which the cross-validated variance is smoothed over the surface.
        smoothing_rounds: usize = 2,
        /// The variance is at least this share of the posterior's. It is not all of it, since the smooth prior is
        /// wider than the variation that it stands for.
        posterior_floor: f64 = 0.5,
    }
}

/// The posterior over the weights and the pose of a `fit`, and the variance of each of the model's points
/// along its normal. Both are in the model's frame.
pub(super) fn estimate<const D: usize>(prior: &Prior<D>, fit: &Fit<D>) -> Result<(ShapeModel<D>, Vec<f64>)> {
    let (back, scale) = (fit.state.pose.inverse(), fit.state.pose.scale());
    let in_model_frame = |o: &Observation<D>| Observation {
        target: back.apply(&o.target),
        normal: o.normal.map(|normal| unit(back.linear * normal)),
        weight: o.weight * scale * scale,
        ..*o
    };
    let observations: Vec<_> = fit.observations.iter().map(in_model_frame).collect();
    let posterior = with_pose(prior, &fit.state.weights).posterior(&observations, 1.0)?;
    let own = prior.shape.mean.with_points(posterior.mean.points[..prior.points].to_vec());
    let normals = own.normals();

    // The posterior is overconfident, since the modes were fitted to the training cases. Generalised
    // cross-validation estimates the error on a case that was left out: the training cases' mean square error,
    // over the squared share of their degrees of freedom that the fit leaves. Their scores have unit
    // covariance, so this needs no training case.
    let UncertaintyParameters { smoothing_rounds, posterior_floor } = Default::default();
    let (modes, pca) = (prior.learned.end, &posterior.pca);
    let root =
        Mat::from_fn(modes, pca.variances.len(), |i, k| pca.components[(i, k)] * pca.variances[k].sqrt());
    let (cases, learned) = (prior.shape.cases() as f64, prior.learned.clone());
    let freedom = (cases - 1.0 - learned.len() as f64).max(0.0) + root.get(learned, ..).squared_norm_l2();
    let mut left_out = variances_across((root * &posterior.basis).as_ref(), &normals);
    if !own.is_bare() {
        left_out = Neighbours::new(&own).smooth(left_out, smoothing_rounds);
    }
    let modelled = variances_across(posterior.basis.as_ref(), &normals);
    let variance = |(left_out, modelled): (f64, f64)| {
        (left_out * (cases / freedom).powi(2)).max(posterior_floor * modelled)
    };
    Ok((posterior, left_out.into_iter().zip(modelled).map(variance).collect()))
}

/// The prior with small changes of pose as further modes, so wide that only the observations constrain them.
fn with_pose<const D: usize>(prior: &Prior<D>, weights: &[f64]) -> ShapeModel<D> {
    let (fitter, points) = (prior.fitter(), prior.shape.instance(weights).points);
    let motion = Motion {
        alignment: fitter.alignment,
        turns: fitter.turns,
        centre: centroid(&points),
        radius: prior.radius,
    };
    let mut basis = prior.shape.basis.clone();
    let modes = basis.nrows();
    basis.resize_with(modes + Motion::<D>::MOST, points.len() * D, |_, _| 0.0);
    for column in 0..points.len() * D {
        let axis = Vector::from_fn(|k, _| if k == column % D { prior.radius } else { 0.0 });
        motion.jacobian(&points[column / D], &axis, &mut basis.col_as_slice_mut(column)[modes..]);
    }
    ShapeModel::with_unit_variances(prior.shape.mean.clone(), basis, prior.shape.cases())
}

//! The fitter recovers a known pose and known weights.

use shapefit::align::Observation;
use shapefit::geometry::{Alignment, Pose, Vector, distances};
use shapefit::model::{Fitter, State};
use shapefit::training::{Correspondence, Kind};

use crate::shapes::*;

fn recovers_a_state<const D: usize>() {
    let mut random = random(2);
    let model =
        train(&blobs::<D>(&mut random, 20), Kind::Pdm, &options::<D>(Correspondence::Given)).model.shape;
    let fitter = Fitter {
        model: &model,
        alignment: Alignment::Similarity,
        turns: true,
        noise: 1e-4,
        outlier_gap: f64::INFINITY,
    };
    let truth = State { pose: rigid(&mut random), weights: vec![1.5, -1.0, 0.5] };
    let shape = fitter.shape(&truth);
    let start = State {
        pose: Pose { shift: Vector::repeat(0.1), ..Pose::scaling(1.1) }.then(&truth.pose),
        weights: vec![0.0; 3],
    };
    let error = |state: &State<D>| {
        state.weights.iter().zip(&truth.weights).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
    };

    let mut points: Vec<_> =
        shape.points.iter().enumerate().map(|(i, p)| Observation::of_vertex(i, *p, None, 1.0)).collect();
    assert!(error(&fitter.fit(start.clone(), |_| points.clone())) < 1e-3);

    let from_surface = fitter.fit_shape(start.clone(), &shape);
    assert!(error(&from_surface) < 0.05 && distances(&fitter.shape(&from_surface), &shape).hausdorff < 0.005);

    // Vague observations leave the prior's answer, which is the mean.
    assert!(
        Fitter { noise: 100.0, ..fitter }
            .fit(start.clone(), |_| points.clone())
            .weights
            .iter()
            .all(|w| w.abs() < 0.01)
    );

    points.iter_mut().take(shape.points.len() / 10).for_each(|wrong| wrong.target[0] += 3.0);
    assert!(error(&fitter.fit(start.clone(), |_| points.clone())) > 0.5);
    assert!(error(&Fitter { outlier_gap: 0.05, ..fitter }.fit(start, |_| points.clone())) < 0.05);
}

#[test]
fn the_fitter_recovers_pose_and_weights_from_points_and_from_a_surface() {
    recovers_a_state::<2>();
    recovers_a_state::<3>();
}

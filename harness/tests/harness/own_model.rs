//! A model on a representation of one's own is saved as a linear model, and works when it is loaded.

use shapefit::Silent;
use shapefit::completion::Partial;
use shapefit::geometry::distances;
use shapefit::io::{AnyModel, model_bytes};
use shapefit::training::{Kind, Model, Options, Plan};

use crate::fixtures::contours;
use crate::fourier::Fourier;

#[test]
fn a_fourier_model_is_saved_and_samples_projects_and_completes() {
    let mut cases = contours(44);
    let unseen = cases.split_off(40);
    let plan = Plan::new(&cases, &Options::default(), &Silent).unwrap();
    let own = Model::train(Fourier::learn(&cases, &plan).unwrap(), &cases, 20, &Silent).unwrap().model;
    let bytes = model_bytes(&own.to_linear(), None).unwrap();
    let Ok(AnyModel::Plane(loaded, None)) = AnyModel::from_bytes(bytes) else { panic!("not a 2D model") };

    assert_eq!((loaded.encoder.kind(), loaded.shape.cases()), (Kind::Linear, 40));
    assert_eq!(loaded.shape.variances(), own.shape.variances());
    assert_eq!(loaded.shape.total_variance(), own.shape.total_variance());
    for weights in loaded.shape.samples(3, 20, 0).unwrap() {
        assert_eq!(loaded.shape.instance(&weights), own.shape.instance(&weights));
    }
    for case in &unseen {
        let theirs = own.project(&own.encode(&case.shape).unwrap(), 20).boundary;
        let ours = loaded.project(&loaded.encode(&case.shape).unwrap(), 20).boundary;
        let [theirs, ours] = [theirs, ours].map(|found| distances(&found, &case.shape).mean_distance);
        assert!(ours < 1.1 * theirs, "{ours} against {theirs}");

        let partial = Partial::of_trace(&case.shape.points[..48]);
        assert_eq!(loaded.complete(&partial).unwrap().boundary, own.complete(&partial).unwrap().boundary);
    }
}

use serde_json::{Value, json};
use shapefit::training::Model;

/// What `shapefit info` says of a model, which `segments` if it has learned from images.
pub fn describe_model<const D: usize>(model: &Model<D>, segments: bool) -> Vec<(&'static str, Value)> {
    let (shape, selection) = (&model.shape, json!(model.selection));
    vec![
        ("kind", json!("model")),
        ("model", json!(model.encoder.kind())),
        ("dimension", json!(D)),
        ("cases", json!(shape.cases())),
        ("points", json!(shape.mean().points.len())),
        ("parts", json!(shape.mean().part_labels())),
        ("labels", selection["labels"].clone()),
        ("component", selection["component"].clone()),
        ("segments", json!(segments)),
        ("handles", json!(shape.mean().handles())),
        ("features", json!(shape.feature_count())),
        ("modes", json!(shape.modes())),
        ("variances", json!(shape.variances())),
        ("total_variance", json!(shape.total_variance())),
    ]
}

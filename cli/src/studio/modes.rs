//! A model's shapes, as the page draws them.

use serde_json::json;
use shapefit::training::Cases;
use shapefit::{Error, Result};

use super::bench::Bench;
use super::reply::Reply;

/// The modes that the scatter of scores can show.
const SCORED: usize = 12;

impl<const D: usize> Bench<D> {
    pub fn describe(&self) -> Reply {
        let (model, shape) = (&self.built.model, self.built.model.shape.learned());
        let scores = self.cases.iter().flat_map(|cases| {
            self.built.encodings.iter().enumerate().map(|(case, encoding)| {
                json!({ "id": cases.id(case), "weights": shape.project(&encoding.features, SCORED) })
            })
        });
        let moves = shape.mean().displacements(&shape.instance(&[3.0]).points);
        let mut reply = Reply::of(json!({
            "kind": model.encoder.kind(),
            "cases": shape.cases(),
            "unit": self.cases.as_ref().and_then(|cases| cases.unit()).unwrap_or_default(),
            "is_y_up": self.is_y_up(),
            "shares": Vec::from_iter(shape.variances().iter().map(|variance| variance / shape.total_variance())),
            "reach": moves.iter().fold(0.0, |most, distance| distance.abs().max(most)),
            "scores": Vec::from_iter(scores),
            "notes": self.notes,
        }));
        if let (Some(rays), Some([inner, outer])) = (model.encoder.rays(), self.built.hull()) {
            reply = reply
                .with_points("domain", &rays.domain.points)
                .with_points("inner", &inner.points)
                .with_points("inner_normals", &inner.normals())
                .with_points("outer", &outer.points)
                .with_points("outer_normals", &outer.normals());
        }
        reply.with_mesh(shape.mean(), &self.part_names())
    }

    pub fn instance(&self, weights: &[f64]) -> Reply {
        let model = &self.built.model.shape;
        let shape = model.instance(weights);
        Reply::of(json!({}))
            .with_points("points", &shape.points)
            .with_points("normals", &shape.normals())
            .with("displacements", model.mean().displacements(&shape.points))
    }

    /// A case's scores, and its own shape in the model's frame.
    pub fn member(&self, id: &str) -> Result<Reply> {
        let (cases, case) = self
            .cases
            .as_ref()
            .zip(self.place_of(id))
            .ok_or_else(|| Error::invalid(format!("{id} has no scores: {}", self.why_unscored(id))))?;
        let (model, encoding) = (&self.built.model.shape, &self.built.encodings[case]);
        let weights = model.project(&encoding.features, model.learned_modes());
        Ok(Reply::of(json!({ "weights": weights }))
            .with_mesh(&cases.shape(case)?.transformed(&encoding.pose.inverse()), &self.part_names()))
    }
}

use std::fmt::{self, Display};

use serde::Serialize;
use shapefit::geometry::Distances;

/// Whether a model had seen a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It was trained on it.
    Train,
    /// It had not seen it.
    Test,
}

/// How a model approximates a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The shape is encoded, and its features are projected onto the modes.
    Projected,
    /// Pose and weights are fitted to the shape's surface, along which the points may slide.
    Fitted,
}

/// How much of a model takes part. Written as a number, or as `floor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Modes {
    /// None of the PCA: the shape is encoded and decoded again.
    Floor,
    /// This many modes.
    #[serde(untagged)]
    Count(usize),
}

impl Display for Modes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Floor => out.write_str("floor"),
            Self::Count(count) => count.fmt(out),
        }
    }
}

/// The conditions under which a model's error is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Condition {
    /// Projected or fitted.
    pub method: Method,
    /// Training or unseen shapes.
    pub split: Role,
    /// The mode count.
    pub modes: Modes,
}

/// How far one approximation is from the original boundary.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// The model's place in [`Summary::models`](crate::Summary::models).
    pub model: usize,
    /// What was measured.
    pub condition: Condition,
    /// The fold that the model was trained for, from one.
    pub fold: usize,
    /// The case.
    pub id: String,
    /// A number that the cases of one subject share.
    pub subject: usize,
    /// The errors.
    pub errors: Distances,
}

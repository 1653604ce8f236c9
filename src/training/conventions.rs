//! What the files of a model's cases said about their points and their frame.

use serde::{Deserialize, Serialize};

use super::Scheme;

/// What the cases' files had in common, and so what other files are read by. By default nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conventions {
    /// The names of the landmarks, in order: those of a model of bare landmarks, or else of its anchors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub landmark_names: Vec<String>,
    /// The unit of the coordinates: `mm` or `pixels`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Which way y ran, in 2D.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y_axis: Option<YAxis>,
    /// Which landmarks slide, mirror each other, or are joined in a figure.
    #[serde(skip_serializing_if = "Scheme::is_empty")]
    pub scheme: Scheme,
}

/// The handedness of a 2D frame whose x runs to the right. A shape in one is its mirror image in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum YAxis {
    /// As in a TPS file.
    Up,
    /// As in a picture.
    Down,
}

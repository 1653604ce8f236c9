//! How a data set is to be read.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Channels, Frames, PointTables, Reference};
use crate::Label;
use crate::geometry::{Boundary, Component};
use crate::training::{Reflect, Selection};

/// What a list of points stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PointsAs {
    /// Points with no boundary between them.
    Landmarks,
    /// The corners of a closed polygon.
    Outline,
    /// Points in their order along an open curve in the plane.
    Curve,
    /// Points in any order on a surface in space.
    Cloud,
}

impl PointsAs {
    /// What points must stand for to give a shape like this one.
    pub(crate) fn of<const D: usize>(like: &Boundary<D>) -> Self {
        match like.is_bare() {
            true => Self::Landmarks,
            false if D == 2 && like.is_open() => Self::Curve,
            false => Self::Outline,
        }
    }
}

/// What to do about a specimen that lacks some landmarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// Estimate them from its others, and from the other specimens or the model.
    Estimate,
}

/// How to read a data set.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The labels that make up a mask's object. With none, all but the background do.
    pub labels: Vec<Label>,
    /// Whether each label is a part of its own, rather than all of them one object.
    pub parts: bool,
    /// Whether a case may lack some of the parts. It gets [stand-ins](crate::training::Cases::absent_parts) for them.
    pub allow_absent: bool,
    /// Which pieces of a mask or mesh are the object, or each part of it. With `None`, all are.
    pub component: Option<Component>,
    /// Whether to keep only the outer surface: cavities, and the narrow ways into them, are closed.
    pub outer: bool,
    /// The shape whose points and cells a model of the cases takes, in place of their average or a typical one. Bare
    /// landmarks are only drawn on it.
    pub template: Option<PathBuf>,
    /// A model's selection, for the cases that neither those options nor their columns speak of.
    pub usual: Selection,
    /// The model whose landmarks' names, unit and handedness the files are read by.
    pub reference: Option<Arc<Reference>>,
    /// The channels that a model has learned from, which tell the files of one image from those of several.
    pub channels: Option<Channels>,
    /// What lists of points stand for. With `None`, the points themselves decide.
    pub points_as: Option<PointsAs>,
    /// What to do about missing landmarks. With `None`, they are an error.
    pub missing: Option<Missing>,
    /// Which landmarks slide, mirror each other, or are joined in a figure. A model keeps its own.
    pub point_tables: PointTables,
    /// A CSV file of more columns, joined on `id`.
    pub table: Option<PathBuf>,
    /// The column that says whose each case is, if it is not `subject`.
    pub subject: Option<String>,
    /// What to do about a set that has both hands.
    pub reflect: Option<Reflect>,
    /// Whether cases that look like two kinds of object are meant to be in one model.
    pub pool: bool,
    /// Whether to reflect the cases whose `mirror` column says nothing.
    pub mirror: bool,
    /// Whether any specimen in a file of many may lack points, and not only those marked `partial`.
    pub gaps: bool,
    /// The pixel size of pictures whose `spacing` column says nothing: one for every axis, or one for each.
    pub spacing: Option<Vec<f64>>,
    /// The frames to take of films and 4D images whose `frame` column says nothing.
    pub frames: Option<Frames>,
    /// The bytes of boundaries to keep in memory. The others are read again when they are needed.
    pub memory: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            labels: Vec::new(),
            parts: false,
            allow_absent: false,
            component: None,
            outer: false,
            template: None,
            usual: Selection::default(),
            reference: None,
            channels: None,
            points_as: None,
            missing: None,
            point_tables: PointTables::default(),
            table: None,
            subject: None,
            reflect: None,
            pool: false,
            mirror: false,
            gaps: false,
            spacing: None,
            frames: None,
            memory: 256 << 20,
        }
    }
}

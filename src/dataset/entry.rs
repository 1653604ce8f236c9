//! One case of a data set, as its manifest and the options describe it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Missing, Reference, organs};
use crate::align::swap_pairs;
use crate::geometry::{Boundary, Component, Pose};
use crate::image::Image;
use crate::io::formats::{Kind, kind};
use crate::io::paths::has_extension;
use crate::io::{Content, Input, Specimen};
use crate::training::{Model, Reflect, Selection, YAxis};
use crate::{Error, Label, Result};

/// A case that is listed but not yet read.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name.
    pub id: String,
    /// Its mask, mesh or points.
    pub shape: Input,
    /// Its points, if `shape` is a file of many specimens.
    pub specimen: Option<Specimen>,
    /// The image that it was drawn on.
    pub image: Option<Input>,
    /// Its landmarks.
    pub landmarks: Option<Input>,
    /// A mask, a mesh or an outline in whose pose the search of its image starts.
    pub start: Option<Input>,
    /// Whether it is reflected in world x on reading.
    pub mirror: bool,
    /// The pairs of landmarks that change places as it is.
    pub swapped: Vec<[usize; 2]>,
    /// What is done about its missing landmarks.
    pub missing: Option<Missing>,
    /// What is done if it is then not of its model's hand. With none, it is refused.
    pub other_hand: Option<Reflect>,
    /// Whether it is cut off, and so unfit to train on.
    pub partial: bool,
    /// Whether it is known to be whole, even if it ends flat at its image's edge.
    pub is_whole: bool,
    /// Its cells in the manifest and the joined table, by lower-case column name.
    pub columns: BTreeMap<String, String>,
    /// The size of a picture's pixels: one for every axis, or one for each.
    pub spacing: Option<Vec<f64>>,
    /// The labels that make up its object. With none, all but the background do.
    pub labels: Vec<Label>,
    /// Whether each label is a part of its own.
    pub parts: bool,
    /// Whether it may lack some of its parts.
    pub allow_absent: bool,
    /// Whether only its outer surface is kept.
    pub outer: bool,
    /// Which pieces are the object.
    pub component: Component,
    /// As much of a model's selection as the fields above do not overrule.
    pub usual: Selection,
    /// The model that it is read for.
    pub reference: Option<Arc<Reference>>,
}

impl Entry {
    /// What its shape's file holds, or its own specimen of that.
    pub fn content(&self) -> Result<Content> {
        self.content_by(if self.missing.is_some() { Input::read_with_gaps } else { Input::read })
    }

    /// The same, where a file is read by `read`.
    pub(crate) fn content_by(&self, read: fn(&Input) -> Result<Content>) -> Result<Content> {
        if let Some(specimen) = &self.specimen {
            return Ok(specimen.clone().into());
        }
        if let Some(structures) = self.structures()? {
            return Ok(Content::Image(structures));
        }
        match organs::masks_in(&self.shape) {
            masks if masks.is_empty() => read(&self.shape),
            masks => organs::read(self, masks).map(Content::Image),
        }
    }

    /// The same case with another shape, and no landmarks.
    pub fn with_shape(&self, shape: Input) -> Self {
        Self { shape, landmarks: None, specimen: None, ..self.clone() }
    }

    /// The same case, and the same piece of it, in the other hand.
    pub fn in_other_hand(&self) -> Self {
        let mut other = Self { mirror: !self.mirror, ..self.clone() };
        // A model's side is that after mirroring.
        other.usual.component = other.reflect_side(self.reflect_side(self.usual.component));
        other
    }

    /// The same case, read by the names, the unit and the handedness of `model` unless it has a model already.
    pub fn for_model<const D: usize>(&self, model: &Model<D>) -> Self {
        let is_new = self.mirror && self.reference.is_none();
        Self {
            swapped: if is_new { &model.conventions.scheme.pairs } else { &self.swapped }.clone(),
            reference: self.reference.clone().or_else(|| Some(Arc::new(Reference::of(model)))),
            ..self.clone()
        }
    }

    /// Which way y runs in the world of its files, if they are 2D and their format says.
    fn y_axis<const D: usize>(&self) -> Option<YAxis> {
        let is_picture = |file: &Input| {
            file.is_picture
                || kind(&file.path) == Some(Kind::Picture)
                || [".tif", ".tiff"].iter().any(|end| has_extension(&file.path, end))
        };
        let is_of = |extension| has_extension(&self.shape.path, extension);
        let is_placed = kind(&self.shape.path) != Some(Kind::Points) && !is_picture(&self.shape);
        match &self.image {
            _ if D != 2 || is_placed => None,
            None if is_of(".tps") => Some(YAxis::Up),
            _ if is_of(".tps") || is_of(".pts") => Some(YAxis::Down),
            image => is_picture(image.as_ref().unwrap_or(&self.shape)).then_some(YAxis::Down),
        }
    }

    /// Which way y runs once it is read: as in the model's cases, or else as in its files.
    pub(super) fn modelled_y_axis<const D: usize>(&self) -> Option<YAxis> {
        self.reference.as_ref().and_then(|model| model.conventions.y_axis).or_else(|| self.y_axis::<D>())
    }

    /// Whether its y runs the other way than in the model's cases.
    pub(super) fn flips_y<const D: usize>(&self) -> bool {
        self.y_axis::<D>().is_some_and(|own| Some(own) != self.modelled_y_axis::<D>())
    }

    /// The map between the file's world and the one in which the case is modelled, which is its own inverse.
    pub fn reflection<const D: usize>(&self) -> Pose<D> {
        let mut pose = if self.mirror { Pose::mirror() } else { Pose::identity() };
        if self.flips_y::<D>() {
            pose.linear[(1, 1)] = -1.0;
        }
        pose
    }

    /// Takes a shape between the file's world and the one in which the case is modelled, either way.
    pub fn reflect<const D: usize>(&self, mut shape: Boundary<D>) -> Boundary<D> {
        let are_own = shape.is_bare() && shape.anchors.is_empty();
        swap_pairs(if are_own { &mut shape.points } else { &mut shape.anchors }, &self.swapped);
        self.reflect_in_order(shape)
    }

    /// The same, but no landmarks change places.
    pub(super) fn reflect_in_order<const D: usize>(&self, shape: Boundary<D>) -> Boundary<D> {
        if self.mirror || self.flips_y::<D>() { shape.transformed(&self.reflection()) } else { shape }
    }

    /// The same for an image.
    pub fn reflect_image<T, const D: usize>(&self, mut image: Image<T, D>) -> Image<T, D> {
        if self.mirror || self.flips_y::<D>() {
            image.grid.to_world = image.grid.to_world.then(&self.reflection());
        }
        image
    }

    /// The same for a side.
    pub fn reflect_side(&self, component: Component) -> Component {
        match component {
            Component::Left if self.mirror => Component::Right,
            Component::Right if self.mirror => Component::Left,
            same => same,
        }
    }

    /// Names the case's file in `error`, and the case too if the file has many.
    pub fn context(&self, error: Error) -> Error {
        match self.specimen {
            Some(_) => error.within(format!("specimen {}", self.id)).in_file(&self.shape),
            None => error.in_file(&self.shape),
        }
    }
}

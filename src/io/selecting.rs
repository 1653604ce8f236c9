//! Reading shapes by a model's [`Selection`], which gives way where a file leaves nothing to pick.

use rayon::prelude::*;

use super::{ByPart, Content, Dataset, Entry, Listing, PointsAs, Raster, Shape};
use crate::geometry::{Boundary, Component, Layout, Pieces, clean};
use crate::training::{Cases, Selection};
use crate::{Error, Progress, Result, in_steps};

impl Entry {
    /// Reads the case as [`shape`](Self::shape) does, by the model's labels if it was listed with any.
    pub fn read_shape<const D: usize>(
        &self,
        points_as: Option<PointsAs>,
        expected: &ByPart<Layout>,
    ) -> Result<Shape<D>> {
        let content = self.content()?;
        self.selecting(&content)?.shape(content, points_as, expected)
    }

    /// The case with the model's labels as its own, if its `content` is a mask that has others too.
    ///
    /// # Errors
    /// If it is a mask of several labels, and none is the model's; or an image that is no mask.
    pub fn selecting(&self, content: &Content) -> Result<Self> {
        let needs_labels = match content {
            Content::Image(mask) if !self.usual.labels.is_empty() => match mask.dimension() {
                2 => needs::<2>(mask, &self.usual.labels),
                _ => needs::<3>(mask, &self.usual.labels),
            },
            _ => Ok(false),
        };
        let labels = match needs_labels.map_err(|error| self.blame(error))? {
            true => &self.usual.labels,
            false => &self.labels,
        };
        Ok(Self { labels: labels.clone(), ..self.clone() })
    }

    /// Cleans a part, and keeps the component that was asked for, or else the model's.
    pub(super) fn clean_part<const D: usize>(
        &self,
        part: Boundary<D>,
        expected: Option<Layout>,
    ) -> Result<(Boundary<D>, Pieces)> {
        match self.usual.component {
            Component::All => clean(part, self.component, expected),
            // A shape of one piece has no sides, and is the object.
            usual => clean(part.clone(), self.reflect_side(usual), expected)
                .or_else(|_| clean(part, Component::All, expected)),
        }
    }

    /// Takes a side between the file's world and the one in which the case is modelled, either way.
    pub(super) fn reflect_side(&self, component: Component) -> Component {
        match component {
            Component::Left if self.mirror => Component::Right,
            Component::Right if self.mirror => Component::Left,
            same => same,
        }
    }
}

/// Whether `mask` holds more than the object of these `labels`. One of a single label is the object.
fn needs<const D: usize>(mask: &Raster, labels: &[i64]) -> Result<bool> {
    // This refuses a scan, in which some voxels would have the model's labels by chance.
    let all = mask.mask::<D>(&[])?;
    if labels.contains(&0) {
        // The object was dark, but a segmentation's is light. The ground is what reaches the corners.
        let count = mask.grid::<D>().count();
        let is_light_ground = all.runs.iter().any(|run| run.start == 0 || run.start + run.length == count);
        Ok(is_light_ground || all.labels.len() > 1)
    } else if all.labels.len() == 1 {
        Ok(false)
    } else if all.labels.iter().any(|label| labels.contains(label)) {
        Ok(all.labels.iter().any(|label| !labels.contains(label)))
    } else {
        let lack = mask.lacks(labels, all.labels.into_iter().collect());
        Err(Error::invalid(format!(
            "{lack}; the model was built with the label that it lacks, so pick with --label"
        )))
    }
}

impl Listing {
    /// The cases, each [`selecting`](Entry::selecting) by its own file, so that they can be
    /// [`read`](Self::read) for a model.
    pub fn selecting(&self, progress: &dyn Progress) -> Result<Self> {
        if self.options.usual.labels.is_empty() {
            return Ok(self.clone());
        }
        progress.stage("Looking at the labels", self.entries.len());
        let select = |entry: &Entry| match entry.partial || entry.usual.labels.is_empty() {
            true => Ok(entry.clone()),
            false => entry.selecting(&entry.content()?),
        };
        let entries = in_steps(self.entries.par_iter(), progress, select)?;
        Ok(Self {
            entries: Error::gather(entries)?,
            options: self.options.clone(),
            sources: self.sources.clone(),
        })
    }
}

impl<const D: usize> Dataset<D> {
    /// The labels and the component that all its cases were read with, for a model of them to keep.
    pub fn selection(&self) -> Selection {
        let labels = |index: usize| {
            let Entry { labels, parts, .. } = self.entry(index);
            // A model's parts have their labels already.
            let mut labels = if *parts { Vec::new() } else { labels.clone() };
            labels.sort_unstable();
            labels.dedup();
            labels
        };
        let side = |index: usize| self.entry(index).reflect_side(self.entry(index).component);
        let all = || 0..self.count();
        // A case of one piece among two-sided ones is marked `largest`, which contradicts neither side.
        let sides = all().map(side).filter(|&side| side != Component::Largest);
        Selection {
            labels: shared(all().map(labels)).unwrap_or_default(),
            component: shared(all().map(side)).or_else(|| shared(sides)).unwrap_or_default(),
        }
    }
}

/// The value that all of `values` have.
fn shared<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    values.next().filter(|first| values.all(|value| value == *first))
}

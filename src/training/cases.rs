use std::borrow::Cow;

use rayon::prelude::*;

use super::{Conventions, Selection};
use crate::geometry::{Boundary, Vector};
use crate::image::Image;
use crate::{Error, Progress, Result, Silent, in_steps};

/// A boundary encloses nothing if its size is under this share of a cube on the diagonal of its bounding box.
const LEAST_SIZE: f64 = 1e-9;

/// A source of training shapes that can be walked more than once, so that large sets need not fit
/// in memory.
pub trait Cases<const D: usize>: Sync {
    /// How many cases there are.
    fn count(&self) -> usize;

    /// A case's name.
    fn id(&self, index: usize) -> &str;

    /// A case's shape, in its own world frame.
    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>>;

    /// The labels of the parts that a case lacks. Its [shape](Self::shape) has a stand-in for each.
    fn absent_parts(&self, _index: usize) -> &[i64] {
        &[]
    }

    /// A case's shape without those stand-ins.
    fn drawn_shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        Ok(match (self.shape(index)?, self.absent_parts(index)) {
            (shape, []) => shape,
            (shape, absent) => Cow::Owned(shape.without_parts(absent)),
        })
    }

    /// The anchors of a case's shape, which a source may know without reading it again.
    fn landmarks(&self, index: usize) -> Result<Vec<Vector<D>>> {
        Ok(self.shape(index)?.anchors.clone())
    }

    /// Whether every case has an image.
    fn has_images(&self) -> bool {
        false
    }

    /// The image that a case's shape was drawn on, in the same world.
    fn image(&self, _index: usize) -> Result<Cow<'_, Image<f32, D>>> {
        Err(Error::invalid("it has no image"))
    }

    /// Each channel of that image, all on one grid, and in the same order for every case.
    fn channels(&self, index: usize) -> Result<Vec<Image<f32, D>>> {
        Ok(vec![self.image(index)?.into_owned()])
    }

    /// A name for each channel, or none if the files give none.
    fn channel_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whom a case belongs to. Cases of one subject stay in one fold.
    fn subject(&self, _index: usize) -> Option<&str> {
        None
    }

    /// The labels and the component that all the cases were picked by, for a model of them to keep.
    fn selection(&self) -> Selection {
        Selection::default()
    }

    /// The names, the unit and the handedness that the cases' files share, for a model of them to keep.
    fn conventions(&self) -> Conventions {
        Conventions::default()
    }

    /// The shape whose points and cells a model of them is to take.
    fn template(&self) -> Option<&Boundary<D>> {
        None
    }
}

/// A named shape in memory. A `Vec` of them is a source of [`Cases`].
#[derive(Clone, Debug, PartialEq)]
pub struct Case<const D: usize> {
    /// The case's name.
    pub id: String,
    /// Its shape.
    pub shape: Boundary<D>,
}

impl<const D: usize> Case<D> {
    /// Names shapes `PREFIX001`, `PREFIX002` and so on.
    pub fn numbered(prefix: &str, shapes: impl IntoIterator<Item = Boundary<D>>) -> Vec<Self> {
        shapes.into_iter().zip(1..).map(|(shape, n)| Self { id: format!("{prefix}{n:03}"), shape }).collect()
    }
}

impl<const D: usize> Cases<D> for Vec<Case<D>> {
    fn count(&self) -> usize {
        self.len()
    }

    fn id(&self, index: usize) -> &str {
        &self[index].id
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        Ok(Cow::Borrowed(&self[index].shape))
    }
}

/// Some of another source's cases, such as a training fold.
#[derive(Clone, Copy)]
pub struct Subset<'a, const D: usize> {
    /// The whole source.
    pub all: &'a dyn Cases<D>,
    /// The cases taken from it.
    pub indices: &'a [usize],
}

impl<const D: usize> Cases<D> for Subset<'_, D> {
    fn count(&self) -> usize {
        self.indices.len()
    }

    fn id(&self, index: usize) -> &str {
        self.all.id(self.indices[index])
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        self.all.shape(self.indices[index])
    }

    fn landmarks(&self, index: usize) -> Result<Vec<Vector<D>>> {
        self.all.landmarks(self.indices[index])
    }

    fn absent_parts(&self, index: usize) -> &[i64] {
        self.all.absent_parts(self.indices[index])
    }

    fn subject(&self, index: usize) -> Option<&str> {
        self.all.subject(self.indices[index])
    }

    fn selection(&self) -> Selection {
        self.all.selection()
    }

    fn conventions(&self) -> Conventions {
        self.all.conventions()
    }

    fn template(&self) -> Option<&Boundary<D>> {
        self.all.template()
    }

    fn has_images(&self) -> bool {
        self.all.has_images()
    }

    fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, D>>> {
        self.all.image(self.indices[index])
    }

    fn channels(&self, index: usize) -> Result<Vec<Image<f32, D>>> {
        self.all.channels(self.indices[index])
    }

    fn channel_names(&self) -> Vec<String> {
        self.all.channel_names()
    }
}

/// Does `work` on every case's shape in parallel, as one stage of `progress`. Every failure is
/// reported, under its case's name.
pub(crate) fn for_each<const D: usize, T: Send>(
    cases: &dyn Cases<D>,
    stage: &str,
    progress: &dyn Progress,
    work: impl Fn(usize, &Boundary<D>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    for_each_of(cases, stage, progress, |index| cases.shape(index), work)
}

/// As [`for_each`], on every case's image.
pub(crate) fn for_each_image<const D: usize, T: Send>(
    cases: &dyn Cases<D>,
    stage: &str,
    progress: &dyn Progress,
    work: impl Fn(usize, &Image<f32, D>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    for_each_of(cases, stage, progress, |index| cases.image(index), work)
}

fn for_each_of<'a, const D: usize, X: Clone + 'a, T: Send>(
    cases: &dyn Cases<D>,
    stage: &str,
    progress: &dyn Progress,
    load: impl Fn(usize) -> Result<Cow<'a, X>> + Sync,
    work: impl Fn(usize, &X) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    progress.stage(stage, cases.count());
    let one = |index: usize| {
        load(index).and_then(|loaded| work(index, &loaded)).map_err(|error| error.within(cases.id(index)))
    };
    Error::gather(in_steps((0..cases.count()).into_par_iter().with_max_len(1), progress, one)?)
}

/// As [`for_each`], for work that is too quick to report.
pub(crate) fn for_each_silently<const D: usize, T: Send>(
    cases: &dyn Cases<D>,
    work: impl Fn(usize, &Boundary<D>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    for_each(cases, "", &Silent, work)
}

pub(super) fn require_two<const D: usize>(cases: &dyn Cases<D>) -> Result<()> {
    match ["none", "one"].get(cases.count()) {
        Some(count) => {
            Err(Error::invalid(format!("a model needs at least two shapes, and there is {count}")))
        }
        None => Ok(()),
    }
}

/// Refuses a shape that is closed and encloses nothing, or whose parts are not those of `like`.
pub(super) fn require_like<const D: usize>(shape: &Boundary<D>, like: &Boundary<D>) -> Result<()> {
    if shape.is_bare() {
        return Err(Error::invalid("these are bare landmarks, and a boundary is needed here"));
    }
    shape.require_points()?;
    let (found, wanted) = (shape.part_labels(), like.part_labels());
    if found != wanted {
        return Err(Error::invalid(format!(
            "its parts have the labels {found:?}, where {wanted:?} are needed"
        )));
    }
    if shape.is_open() {
        return if shape.area() > 0.0 { Ok(()) } else { Err(Error::invalid("the boundary has no extent")) };
    }
    let [low, high] = shape.bounds();
    match shape.enclosed() / (high - low).norm().powi(D as i32) {
        size if size > LEAST_SIZE => Ok(()),
        size if size < -LEAST_SIZE => Err(Error::invalid("the boundary faces inwards")),
        _ => Err(Error::invalid("the boundary encloses nothing")),
    }
}

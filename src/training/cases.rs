use std::borrow::Cow;

use crate::Result;
use crate::geometry::{Boundary, Vector};

/// A source of training shapes that can be walked more than once, so that large sets need not fit
/// in memory.
pub trait Cases<const D: usize>: Sync {
    /// How many cases there are.
    fn count(&self) -> usize;

    /// A case's name.
    fn id(&self, index: usize) -> &str;

    /// A case's shape, in its own world frame.
    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>>;

    /// Whom a case belongs to. Cases of one subject stay in one fold.
    fn subject(&self, _index: usize) -> Option<&str> {
        None
    }

    /// A few corresponding points beside the shape, in the same frame.
    fn landmarks(&self, _index: usize) -> Option<&[Vector<D>]> {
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

    fn subject(&self, index: usize) -> Option<&str> {
        self.all.subject(self.indices[index])
    }

    fn landmarks(&self, index: usize) -> Option<&[Vector<D>]> {
        self.all.landmarks(self.indices[index])
    }
}

//! One case of a data set that has been read.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::shape::prepare;
use super::{ByPart, Entry, Shape};
use crate::Result;
use crate::geometry::{Boundary, Layout};
use crate::io::Content;

#[derive(Debug)]
pub(super) struct Member<const D: usize> {
    pub entry: Entry,
    /// Without its masks, and with only the anchors of its boundary unless it is `resident`.
    pub shape: Shape<D>,
    pub resident: bool,
    /// The layout that decided on its doubtful pieces, which must do so again when it is read again.
    pub expected: ByPart<Layout>,
    /// Whether its file gave points rather than a mask or a mesh.
    pub is_points: bool,
    /// Whether its file gave a mesh with a large opening.
    pub is_open: bool,
    /// The diagonal of the box around it.
    pub extent: f64,
    /// The parts of its boundary that are stand-ins.
    pub absent: Vec<i64>,
}

impl<const D: usize> Member<D> {
    pub fn new(
        entry: Entry,
        content: Content,
        expected: ByPart<Layout>,
        memory: &AtomicUsize,
    ) -> Result<Self> {
        let mut shape = Shape { masks: ByPart::new(), ..prepare(&entry, content, &expected)? };
        let Boundary { points, cells, labels, .. } = &mut shape.boundary;
        points.shrink_to_fit();
        cells.shrink_to_fit();
        labels.shrink_to_fit();
        let bytes = size_of_val(&points[..]) + size_of_val(&cells[..]) + size_of_val(&labels[..]);
        let is_points = cells.is_empty();
        let [low, high] = shape.boundary.bounds();
        let is_open = shape.boundary.is_open();
        // Points are small, and what they stand for is yet to be decided, so they always stay.
        let resident = is_points
            || memory
                .try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes))
                .is_ok();
        if !resident {
            shape.boundary = Boundary { anchors: shape.boundary.anchors, ..Boundary::default() };
        }
        Ok(Self {
            entry,
            shape,
            resident,
            expected,
            is_points,
            is_open,
            absent: Vec::new(),
            extent: (high - low).norm(),
        })
    }

    /// Its boundary, which is read again unless it is resident.
    pub fn boundary(&self) -> Result<Cow<'_, Boundary<D>>> {
        let Self { entry, shape, resident, expected, .. } = self;
        match resident {
            true => Ok(Cow::Borrowed(&shape.boundary)),
            // The anchors were put in the order that the whole set has.
            false => Ok(Cow::Owned(Boundary {
                anchors: shape.boundary.anchors.clone(),
                ..prepare(entry, entry.content()?, expected)?.boundary
            })),
        }
    }
}

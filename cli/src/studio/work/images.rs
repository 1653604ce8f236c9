//! The cases' images, and the proposals that are learned from them.

use std::any::Any;
use std::cmp::Reverse;
use std::sync::Arc;

use super::{CaseWork, Scans, WorkFolder};
use shapefit::dataset::{Findings, read_image};
use shapefit::image::Image;
use shapefit::landmarking::{ImageKind, Outline, Stack, Start, propose};
use shapefit::{Error, Result};

/// A proposal learns from this many other cases at most, since each one's image must be read once.
const MOST_CASES: usize = 20;

impl WorkFolder {
    /// A case's image, as [`read_image`] gives it. The
    /// latest few stay in memory.
    pub fn scan<const D: usize>(&self, id: &str) -> Result<Arc<(Image<f32, D>, Findings)>> {
        let (index, caches) = (self.index(id)?, [&self.pictures as &dyn Any, &self.volumes]);
        let cache =
            caches.into_iter().find_map(|cache| cache.downcast_ref::<Scans<D>>()).expect("D is 2 or 3");
        cache.get(index, || read_image(&self.entries()[index]), |scan| scan.0.values.len())
    }

    /// The image of each of a case's slices, or its one picture. They stay in memory while there is room.
    ///
    /// # Errors
    /// If a volume is not oriented yet, or the image cannot be read.
    pub fn slices(&self, id: &str) -> Result<Arc<Vec<Image<f32, 2>>>> {
        self.images_of(&self.case(id)?)
    }

    /// [Proposes](propose) an outline, from what is accepted now in this case and in the 20 nearest before it
    /// that have any. Nothing is saved.
    pub fn propose(&self, id: &str, slice: usize, start: &Start) -> Result<Outline> {
        let (own, saved, count) = (self.index(id)?, self.settings()?, self.entries().len());
        let work = self.work(own, &saved)?;
        work.slice(slice)?;
        let load = |work: CaseWork| -> Result<_> {
            Ok((self.images_of(&work)?, Vec::from_iter(work.slices.into_iter().map(|slice| slice.accepted))))
        };
        // A case whose file or image is damaged is reported when it is opened, and does not stop this one.
        let training_cases = |slices: &[usize]| {
            let has_any = |work: &CaseWork| {
                slices.iter().any(|&k| work.slices.get(k).is_some_and(|s| s.accepted.is_some()))
            };
            let before = (1..count).filter_map(|back| self.work((own + count - back) % count, &saved).ok());
            Vec::from_iter(before.filter(has_any).filter_map(|work| load(work).ok()).take(MOST_CASES))
        };
        let mut others = training_cases(&saved.settings.group(slice));
        if others.is_empty() {
            others = training_cases(&[slice.wrapping_sub(1), slice + 1]);
        }
        // The first example gives a proposal its key points, and some cases may not have them all yet.
        others
            .sort_by_key(|(_, outlines)| Reverse(outlines[slice].as_ref().map(|outline| outline.keys.len())));
        let (images, outlines) = load(work)?;
        let others: Vec<_> = others.iter().map(|(images, outlines)| Stack { images, outlines }).collect();
        propose(
            &others,
            Stack { images: &images, outlines: &outlines },
            slice,
            &saved.settings,
            self.ground,
            start,
        )
    }

    fn images_of(&self, work: &CaseWork) -> Result<Arc<Vec<Image<f32, 2>>>> {
        let (index, count) = (self.index(&work.id)?, work.slices.len());
        let make = || match (self.ground, &work.orientation) {
            (ImageKind::Picture, _) => Ok(vec![self.scan(&work.id)?.0.clone()]),
            (ImageKind::Slice, Some(frame)) => Ok(frame.reslice(&self.scan(&work.id)?.0, count)),
            (ImageKind::Slice, None) => Err(Error::invalid(work.lacks.as_deref().unwrap_or_default())),
        };
        self.slices
            .get((index, work.orientation, count), make, |all| all.iter().map(|one| one.values.len()).sum())
    }
}

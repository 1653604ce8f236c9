//! A mask or a mesh as DICOM that refers to a series.

use std::collections::BTreeMap;

use super::job::Job;
use crate::dataset::Findings;
use crate::dataset::mask::{Run, mask_of};
use crate::dataset::selecting::Selector;
use crate::geometry::Component;
use crate::io::formats::dicom::writing::{Part, Scan};
use crate::io::{Content, DicomMask, Raster};
use crate::{Error, Result, Setting, message};

impl Job<'_> {
    pub fn dicom(&self, mut content: Content, kind: DicomMask) -> Result<Vec<u8>> {
        let (Some(like), Some(path)) = (&self.like, &self.options.like) else {
            return Err(Error::Invalid(message!(
                "a SEG or an RTSTRUCT refers to a DICOM series; name it with ",
                Setting::Like
            )));
        };
        let scan =
            like.require_one_volume().and_then(|()| Scan::of(like)).map_err(|error| error.in_file(path))?;
        let (mut names, mut on_grid) = (BTreeMap::new(), None);
        if let Content::Image(mask) = &mut content {
            let is_on_grid = mask.canvas.grid == like.canvas.grid && self.entry.component == Component::All;
            let selector = Selector::new(self.entry, mask)?;
            // Only so may segments overlap, as both kinds of file allow.
            let object = selector.object::<3>(&mut Findings::default())?;
            names.extend(
                object.labels.iter().filter_map(|&label| Some((label, selector.name(label)?.to_owned()))),
            );
            on_grid = is_on_grid.then_some(object.runs);
        }
        let runs = match on_grid {
            Some(runs) => runs,
            None if content.dimension() == 2 => runs_of(&self.raster::<2>(content)?)?,
            None => runs_of(&self.raster::<3>(content)?)?,
        };
        let mut parts = BTreeMap::<i64, Vec<_>>::new();
        runs.iter().for_each(|run| parts.entry(run.label).or_default().push(run.start..run.end()));
        self.note_if(
            kind == DicomMask::Seg && !parts.keys().copied().eq(1..=parts.len() as i64),
            "a SEG numbers its segments from 1, so the labels are kept only in the segments' names",
        );
        let part = |(label, runs)| Part { label, name: names.remove(&label).unwrap_or_default(), runs };
        kind.write(parts.into_iter().map(part).collect(), &scan, false)
    }
}

fn runs_of(mask: &Raster) -> Result<Vec<Run>> {
    Ok(mask_of::<3>(mask, &[], None)?.runs)
}

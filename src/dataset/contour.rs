//! From a case's mask to the closed boundary of each part.

use std::collections::BTreeSet;

use super::selecting::Selector;
use super::{ByPart, Entry, Shape};
use crate::geometry::Boundary;
use crate::image::{contour_mask, filled_mask};
use crate::io::Raster;
use crate::io::canvas::Known;
use crate::{Finding, Result};

/// The boundaries, with nothing removed. All else that the mask tells goes into `shape`.
pub(super) fn contour<const D: usize>(
    entry: &Entry,
    mut raster: Raster,
    shape: &mut Shape<D>,
) -> Result<ByPart<Boundary<D>>> {
    let findings = &mut shape.findings;
    (findings.unit, shape.canvas) = (raster.canvas.unit(), Some(raster.canvas));
    findings.is_placed = raster.canvas.known == Known::Place && raster.canvas.is_oriented;
    findings.warnings.extend(raster.warnings.drain(..).map(Finding::OddFile));
    let may_be_cut = !entry.is_whole && !raster.is_cropped;
    let selector = Selector::new(entry, &mut raster)?;
    let mut mask = selector.object::<D>(findings)?;
    findings.warnings.append(&mut mask.findings);

    let parts = if entry.parts { mask.labels.iter().copied().map(Some).collect() } else { vec![None] };
    shape.masks = BTreeSet::from_iter(parts.iter().chain([&None]))
        .into_iter()
        .map(|&label| Ok((label, mask.image(label)?)))
        .collect::<Result<_>>()?;
    for image in shape.masks.values_mut().filter(|_| entry.outer) {
        if let Some(filled) = filled_mask(image)? {
            (*image, findings.is_filled) = (filled, true);
        }
    }
    let (view, touched) = mask.field_of_view();
    let is_cropped = || match mask.others.is_empty() {
        true => touched == 2 * D,
        false => selector.all::<D>().is_ok_and(|all| all.field_of_view().1 == 2 * D),
    };
    shape.field_of_view = (touched > 0 && may_be_cut).then_some(view);
    shape.is_cropped = shape.field_of_view.is_some() && is_cropped();

    let _claim = mask.claim_contour(&shape.masks[&None].grid)?;
    findings.outer_labels = mask.outer_labels();
    (findings.labels, findings.segments) = (mask.labels, raster.segments);
    Ok(parts.into_iter().map(|label| (label, contour_mask(&shape.masks[&label]))).collect())
}

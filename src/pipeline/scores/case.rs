//! One result against its true shape.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Score;
use crate::dataset::mask::mask_of;
use crate::dataset::{ByPart, Entry, PointsAs, ReadOptions, Shape, by_part, shape_of};
use crate::geometry::{Boundary, Component, distances};
use crate::image::dice;
use crate::io::Content;
use crate::io::canvas::Known;
use crate::pipeline::measure::of_entries;
use crate::{Error, Result, Silent};

/// A row for each label that either side has.
pub(super) fn scores(result: Option<&Entry>, truth: &Entry, options: &ReadOptions) -> Result<Vec<Score>> {
    // Results are written in the files' own world, so nothing is reflected.
    let truth = Entry { mirror: false, landmarks: None, is_whole: true, ..truth.clone() };
    let mut true_content = truth.content()?;
    let mut found = None;
    if let Some(result) = result {
        let mut entry = Entry { mirror: false, landmarks: None, is_whole: true, ..result.clone() };
        let mut content = entry.content()?;
        // A result of one piece is the piece that was sought.
        (entry.usual.component, entry.component) = (entry.component, Component::All);
        match (&mut content, &mut true_content) {
            (Content::Points(_), Content::Points(_)) if !truth.parts => {
                let whole = &of_entries(&[entry, truth.clone()], options.points_as, &Silent)?[0];
                let (id, distances) = (truth.id, Some(whole.distances));
                return Ok(vec![Score {
                    id,
                    label: None,
                    dice: None,
                    distances,
                    sizes: whole.sizes,
                    note: None,
                }]);
            }
            (Content::Image(own), other) => {
                if let Content::Image(other) = other {
                    _ = own.take_grid_of(other) || other.take_grid_of(own);
                }
                if own.canvas.known < Known::Place {
                    entry.spacing = entry.spacing.or_else(|| truth.spacing.clone());
                    entry.image = entry.image.or_else(|| truth.image.clone());
                }
            }
            _ => {}
        }
        found = Some((entry, content));
    }
    let points_as = options.points_as.or(found.as_ref().map(|_| PointsAs::Outline));
    match true_content.dimension() {
        2 => between::<2>(found, (truth, true_content), points_as),
        _ => between::<3>(found, (truth, true_content), points_as),
    }
}

/// The shape with as many of the labels that were asked for as it has, if it has any. A result whose only label
/// stands for "inside" is the object, whichever label that has in the truth.
fn as_much_as_there_is<const D: usize>(
    (mut entry, content): (Entry, Content),
    is_result: bool,
    points_as: Option<PointsAs>,
) -> Result<Option<Shape<D>>> {
    loop {
        let error = match shape_of::<D>(&entry, content.copied()?, points_as, &ByPart::new()) {
            Ok(shape) => return Ok(Some(shape)),
            Err(error) => error,
        };
        let asked = entry.labels.len();
        if let [Error::MissingLabel { wanted, present }] = error.causes()[..] {
            let is_binary =
                is_result && !entry.parts && matches!(&present[..], [only] if only == "1" || only == "255");
            entry.labels.retain(|label| !wanted.contains(label));
            match entry.labels.len() {
                0 if !is_binary => return Ok(None),
                left if left < asked => continue,
                _ => {}
            }
        }
        return match &content {
            Content::Image(raster)
                if raster.dimension() == D
                    && mask_of::<D>(raster, &[], None).is_ok_and(|all| all.runs.is_empty()) =>
            {
                Ok(None)
            }
            _ => Err(error),
        };
    }
}

fn between<const D: usize>(
    result: Option<(Entry, Content)>,
    truth: (Entry, Content),
    points_as: Option<PointsAs>,
) -> Result<Vec<Score>> {
    let (id, has_result) = (truth.0.id.clone(), result.is_some());
    let truth = as_much_as_there_is::<D>(truth, false, points_as)?;
    let result = result.map(|(mut entry, content)| {
        // Names stand for the numbers that they have in the truth.
        if let Some(Shape { findings, .. }) = &truth {
            let named = findings.segments.iter().filter(|segment| segment.is_named());
            entry.usual.names = named.map(|segment| (segment.name.to_lowercase(), segment.label)).collect();
            if findings.segments.is_empty() && entry.labels.iter().any(|label| label.name().is_some()) {
                entry.labels.clone_from(&findings.picked);
            }
        }
        as_much_as_there_is::<D>((entry, content), true, points_as)
    });
    let shapes = [result.transpose()?.flatten(), truth];
    let _claims = Error::gather(shapes.iter().flatten().map(Shape::claim_memory))?;
    let parts =
        shapes.each_ref().map(|shape| shape.as_ref().map(|own| by_part(&own.boundary)).unwrap_or_default());
    let mut labels = Vec::from_iter(BTreeSet::from_iter(parts.iter().flat_map(ByPart::keys).copied()));
    labels.extend(labels.is_empty().then_some(None));
    let score = |label: Option<i64>| {
        let [found, true_part] = parts.each_ref().map(|parts| parts.get(&label));
        let [mask, true_mask] = shapes.each_ref().map(|shape| shape.as_ref()?.masks.get(&label));
        let (overlap, note) = match (found, true_part) {
            (Some(_), Some(_)) => (mask.zip(true_mask).map(|(a, b)| dice(a, b)), None),
            (None, _) if !has_result => (Some(0.0), Some("no result")),
            (None, None) => (Some(1.0), None),
            (None, _) => (Some(0.0), Some("not in the result")),
            (_, None) => (Some(0.0), Some("not in the truth")),
        };
        Score {
            id: id.clone(),
            label,
            dice: overlap,
            distances: found.zip(true_part).map(|(a, b)| distances(a, b)),
            sizes: [found, true_part].map(|part| part.map_or(0.0, Boundary::size)),
            note,
        }
    };
    Ok(labels.into_par_iter().map(score).collect())
}

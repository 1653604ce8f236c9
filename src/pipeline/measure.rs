//! The distances between two shapes, where they lie.

use super::Source;
use crate::dataset::{ByPart, Entry, Findings, PointsAs, ReadOptions, Shape, by_part, shape_of};
use crate::geometry::{Boundary, Distances, distances};
use crate::image::dice;
use crate::io::Content;
use crate::{Error, Progress, Result, Setting, message};

/// How to read files that are [measured](measure) or [described](super::describe).
#[derive(Clone, Debug, Default)]
pub struct InspectOptions<'a> {
    /// Which labels and pieces to take, and what points stand for.
    pub read: ReadOptions,
    /// Hears of what was cleaned.
    pub progress: &'a dyn Progress,
}

/// How two shapes, or a part of each, differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Measures {
    /// The part's label, or none for the whole.
    pub label: Option<i64>,
    /// Between the boundaries.
    pub distances: Distances,
    /// The volume or area of each.
    pub sizes: [f64; 2],
    /// The overlap, if both are masks.
    pub dice: Option<f64>,
}

/// Measures two shapes where they lie: the whole, and then each part.
///
/// # Example
#[doc = example!(
    r#"let whole = &measure("cases/labels/0.png", "truth.png", &Default::default())?[0];"#,
    "assert!(whole.distances.hausdorff < 3.0 && whole.dice > Some(0.9));",
)]
pub fn measure(
    first: impl Into<Source>,
    second: impl Into<Source>,
    options: &InspectOptions,
) -> Result<Vec<Measures>> {
    let [first, second] =
        [first.into(), second.into()].map(|source| source.entry(&options.read, options.progress));
    of_entries(&[first?, second?], options.read.points_as, options.progress)
}

pub(super) fn of_entries(
    entries: &[Entry; 2],
    points_as: Option<PointsAs>,
    progress: &dyn Progress,
) -> Result<Vec<Measures>> {
    let mut contents = Error::gather(entries.iter().map(Entry::content))?;
    if let [Content::Image(first), Content::Image(second)] = &mut contents[..]
        && (first.take_grid_of(second) || second.take_grid_of(first))
    {
        progress
            .remark("One mask is a picture with as many pixels as the other, so it takes the other's grid.");
    }
    match contents[0].dimension() {
        2 => between::<2>(entries, &contents, points_as, progress),
        _ => between::<3>(entries, &contents, points_as, progress),
    }
}

fn between<const D: usize>(
    entries: &[Entry; 2],
    contents: &[Content],
    points_as: Option<PointsAs>,
    progress: &dyn Progress,
) -> Result<Vec<Measures>> {
    let read = |points_as| -> Result<Vec<Shape<D>>> {
        Error::gather(entries.iter().zip(contents).map(|(entry, c)| {
            shape_of(entry, c.copied().map_err(|error| entry.context(error))?, points_as, &ByPart::new())
        }))
    };
    let mut shapes = read(points_as)?;
    if points_as.is_none() && shapes[0].boundary.is_bare() != shapes[1].boundary.is_bare() {
        // The two are read alike: beside a mask points are an outline, and beside landmarks, landmarks.
        let all_points = contents.iter().all(|content| matches!(content, Content::Points(_)));
        let counts_agree = shapes[0].boundary.points.len() == shapes[1].boundary.points.len();
        shapes =
            read(Some(if all_points && counts_agree { PointsAs::Landmarks } else { PointsAs::Outline }))?;
    } else if let [first, second] = &shapes[..]
        && points_as.is_none()
        && first.boundary.points.len() != second.boundary.points.len()
        && let Some(kind) = first.curve_or_cloud().filter(|&kind| second.curve_or_cloud() == Some(kind))
    {
        shapes = read(Some(kind))?;
    }
    let own = entries.iter().zip(&shapes).flat_map(|(entry, shape)| shape.findings.notes(&entry.id));
    let notes = Findings::label_notes(shapes.iter().map(|shape| &shape.findings)).into_iter().chain(own);
    notes.for_each(|note| progress.note(&note));

    let (a, b) = (&shapes[0].boundary, &shapes[1].boundary);
    if a.is_bare() || b.is_bare() {
        if a.is_bare() != b.is_bare() || a.points.len() != b.points.len() {
            let ([first, second], n, m) =
                (entries.each_ref().map(|e| &e.shape), a.points.len(), b.points.len());
            return Err(Error::Invalid(message!(
                "landmarks are measured against as many other landmarks, but {first} has {n} points and {second} {m}; \
                 if they are outlines, use ",
                Setting::PointsAs.to("outline")
            )));
        }
        progress.remark("The points are bare landmarks, and are measured point to point.");
    }
    let _claims = Error::gather(shapes.iter().map(Shape::claim_memory))?;
    let parts = shapes.iter().map(|shape| by_part(&shape.boundary)).collect::<Vec<_>>();
    for (own, other) in [(0, 1), (1, 0)] {
        if let Some(label) =
            parts[other].keys().flatten().find(|&&label| !parts[own].contains_key(&Some(label)))
        {
            let other = &entries[other].shape;
            return Err(entries[own].context(Error::Invalid(message!(
                "it has no label {label}, which {other} has; pick the parts that both have with ",
                Setting::Labels
            ))));
        }
    }
    let measures = |label: Option<i64>, a: &Boundary<D>, b: &Boundary<D>| {
        let masks = shapes[0].masks.get(&label).zip(shapes[1].masks.get(&label));
        let dice = masks.map(|(a, b)| dice(a, b));
        Measures { label, distances: distances(a, b), sizes: [a.size(), b.size()], dice }
    };
    let pairs = a.part_labels().into_iter().zip(parts[0].values().zip(parts[1].values()));
    let of_parts = pairs.map(|(label, (a, b))| measures(Some(label), a, b));
    Ok([measures(None, a, b)].into_iter().chain(of_parts).collect())
}

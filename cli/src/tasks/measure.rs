use shapefit::geometry::{Boundary, Distances, distances};
use shapefit::image::dice;
use shapefit::io::{ByPart, Content, Entry, PointsAs, Shape, by_part};
use shapefit::{Error, Progress, Result};

/// How two shapes, or a part of each, differ.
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
pub fn measure(
    entries: &[Entry; 2],
    points_as: Option<PointsAs>,
    progress: &dyn Progress,
) -> Result<Vec<Measures>> {
    let mut contents = Error::gather(entries.iter().map(Entry::content))?;
    if let [Content::Image(first), Content::Image(second)] = &mut contents[..]
        && (first.take_grid_of(second) || second.take_grid_of(first))
    {
        progress
            .note("One mask is a picture with as many pixels as the other, so it takes the other's grid.");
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
        Error::gather(
            entries.iter().zip(contents).map(|(entry, c)| entry.shape(c.clone(), points_as, &ByPart::new())),
        )
    };
    let mut shapes = read(points_as)?;
    if points_as.is_none() && shapes[0].boundary.is_bare() != shapes[1].boundary.is_bare() {
        // The two are read alike: beside a mask points are an outline, and beside landmarks, landmarks.
        let all_points = contents.iter().all(|content| matches!(content, Content::Points(_)));
        let counts_agree = shapes[0].boundary.points.len() == shapes[1].boundary.points.len();
        shapes =
            read(Some(if all_points && counts_agree { PointsAs::Landmarks } else { PointsAs::Outline }))?;
    }
    super::note_labels(shapes.iter().map(|shape| &shape.findings), progress);
    entries
        .iter()
        .zip(&shapes)
        .for_each(|(entry, shape)| super::note_findings(entry, &shape.findings, progress));

    let (a, b) = (&shapes[0].boundary, &shapes[1].boundary);
    if a.is_bare() || b.is_bare() {
        if a.is_bare() != b.is_bare() || a.points.len() != b.points.len() {
            let ([first, second], n, m) =
                (entries.each_ref().map(|e| e.shape.display()), a.points.len(), b.points.len());
            return Err(Error::invalid(format!(
                "landmarks are measured against as many other landmarks, but {first} has {n} points and {second} {m}; \
                 if they are outlines, use --as outline"
            )));
        }
        progress.note("The points are bare landmarks, and are measured point to point.");
    }
    let parts = shapes.iter().map(|shape| by_part(&shape.boundary)).collect::<Vec<_>>();
    for (own, other) in [(0, 1), (1, 0)] {
        if let Some(label) =
            parts[other].keys().flatten().find(|&&label| !parts[own].contains_key(&Some(label)))
        {
            let other = entries[other].shape.display();
            return Err(entries[own].blame(Error::invalid(format!(
                "it has no label {label}, which {other} has; pick the parts that both have with --label"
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

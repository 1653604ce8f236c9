use std::path::PathBuf;

use serde_json::json;
use shapefit::geometry::{Boundary, distances};
use shapefit::image::dice;
use shapefit::io::{ByPart, Content, Entry, PointsAs, Shape, by_part};
use shapefit::{Error, Progress, Result};

use crate::options::ShapeArgs;
use crate::terminal::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A mask, a mesh, an outline or landmarks
    #[arg(value_name = "SHAPE")]
    first: PathBuf,
    /// Another, in the same world frame
    #[arg(value_name = "SHAPE")]
    second: PathBuf,
    #[command(flatten)]
    read: ShapeArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let options = self.read.options();
        let entries = [&self.first, &self.second].map(|path| Entry::of_file(path, &options));
        let mut contents = Error::gather(entries.iter().map(Entry::content))?;
        if let [Content::Image(first), Content::Image(second)] = &mut contents[..]
            && (first.take_grid_of(second) || second.take_grid_of(first))
        {
            progress.note(
                "One mask is a picture with as many pixels as the other, so it takes the other's grid.",
            );
        }
        match contents[0].dimension() {
            2 => measure::<2>(&entries, &contents, options.points_as, progress),
            _ => measure::<3>(&entries, &contents, options.points_as, progress),
        }
    }
}

fn measure<const D: usize>(
    entries: &[Entry; 2],
    contents: &[Content],
    points_as: Option<PointsAs>,
    progress: &dyn Progress,
) -> Result<Outcome> {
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
        let apart = distances(a, b);
        let masks = shapes[0].masks.get(&label).zip(shapes[1].masks.get(&label));
        let fields = [
            ("hausdorff", json!(apart.hausdorff)),
            ("hd95", json!(apart.hd95)),
            ("mean_distance", json!(apart.mean_distance)),
            ("sizes", json!([a.size(), b.size()])),
        ];
        fields.into_iter().chain(masks.map(|(a, b)| ("dice", json!(dice(a, b))))).collect::<Vec<_>>()
    };
    let mut outcome = Outcome::fields(measures(None, a, b));
    for (label, (a, b)) in a.part_labels().into_iter().zip(parts[0].values().zip(parts[1].values())) {
        outcome =
            outcome.with_item("parts", [vec![("label", json!(label))], measures(Some(label), a, b)].concat());
    }
    Ok(outcome)
}

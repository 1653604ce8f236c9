//! Slices of a case's image, with what crosses them.

use serde::Deserialize;
use serde_json::json;
use shapefit::geometry::{Boundary, Pose, Vector};
use shapefit::image::{Image, Plane, Upright, side_label};

use shapefit::{Error, Result};

use super::WorkFolder;
use super::landmarks::nth;
use super::reply::{Reply, in_space};
use super::searches::StepChoice;
use super::session::Session;
use super::tracker::Watch;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    /// Across one of the image's upright axes, at a voxel's index.
    Upright(usize, usize),
    /// On the marks' reference plane.
    Reference,
    /// One of the slices that are landmarked.
    Resliced(usize),
}

#[derive(Deserialize)]
pub struct SliceChoice {
    case: String,
    at: Place,
    equalise: bool,
    /// Whether to cut the case's true shape, the reference plane, and a search's shape.
    #[serde(default)]
    truth: bool,
    #[serde(default)]
    reference: bool,
    found: Option<StepChoice>,
}

fn is_mirrored(work: &WorkFolder, case: &str) -> bool {
    work.entries().iter().any(|entry| entry.id == case && entry.mirror)
}

/// The patient's side that a direction points to, in a world that may be a mirror image.
fn side(direction: Vector<3>, is_mirrored: bool) -> String {
    side_label(&if is_mirrored { Pose::mirror().apply(&direction) } else { direction })
}

impl<const D: usize> Session<D> {
    pub fn volume(&self, case: &str) -> Result<Reply> {
        let work = self.work()?;
        let (image, findings) = &*work.scan::<D>(case)?;
        let grid = Upright::of(&image.grid).grid;
        let name = |k: usize| match findings.is_placed {
            true => side(Vector::ith(k, 1.0), is_mirrored(&work, case)),
            false => ["x", "y", "z"][k].to_owned(),
        };
        Ok(Reply::of(json!({
            "size": grid.size,
            "origin": in_space(&grid.to_world.shift),
            "steps": ([0, 1, 2].map(|k| in_space::<3>(&grid.to_world.linear.column(k).into()))),
            "window": image.window(),
            "axis_names": ([0, 1, 2].map(name)),
        })))
    }

    pub fn slice(&self, choice: &SliceChoice, progress: &Watch) -> Result<Reply> {
        let (work, case) = (self.work()?, &choice.case);
        let (image, findings) = &*work.scan::<D>(case)?;
        let (plane, pixels) = section(&work, case, image, choice.at)?;
        let Image { grid, values } = if choice.equalise { pixels.equalised() } else { pixels };
        let (mirrored, [x, y]) = (is_mirrored(&work, case), [plane.x, plane.y].map(Vector::from));
        let mut reply = Reply::of(json!({
            "origin": plane.origin,
            "axes": [plane.x, plane.y, in_space(&plane.normal())],
            "first": grid.to_world.shift.as_slice(),
            "pixel": grid.to_world.scale(),
            "size": grid.size,
            "dimension": D,
            "unit": findings.unit.unwrap_or_default(),
            "sides": (D == 3 && findings.is_placed).then(|| [-x, x, -y, y].map(|direction| side(direction, mirrored))),
            "equalised": choice.equalise,
            "mirrored": mirrored,
        }))
        .with_floats("greys", values);

        let flat = |segments: Vec<[[f64; 2]; 2]>| segments.into_iter().flatten().flatten();
        if let Some(truth) =
            choice.truth.then(|| self.truth(case)).transpose()?.as_deref().and_then(Option::as_ref)
        {
            let truth = &truth.boundary;
            reply = reply
                .with("truth", flat(plane.cut(truth)))
                .with("landmarks", flat(landmarks(truth, &plane, &grid.to_world)));
        }
        if let Some(StepChoice { search, step }) = &choice.found {
            reply = reply.with("found", flat(plane.cut(self.search(search, progress)?.shape(*step)?)));
        }
        if let Some(reference) =
            choice.reference.then(|| work.case(case)).transpose()?.and_then(|case| case.reference)
        {
            let reach = 2.0 * grid.to_world.scale() * (grid.size[0] + grid.size[1]) as f64;
            reply = reply.with("reference", flat(plane.cut(&reference.plane.square(reach))));
        }
        Ok(reply)
    }
}

fn section<const D: usize>(
    work: &WorkFolder,
    case: &str,
    image: &Image<f32, D>,
    at: Place,
) -> Result<(Plane, Image<f32, 2>)> {
    let upright = Upright::of(&image.grid);
    let plane = match at {
        Place::Upright(axis, index) => {
            upright.plane(axis, index).ok_or_else(|| Error::invalid("there is no such slice"))?
        }
        Place::Reference => work.case(case)?.marks.reference()?.plane,
        Place::Resliced(slice) => match nth(&work.case(case)?.slices, slice)?.plane {
            Some(plane) => return Ok((plane, nth(&work.slices(case)?, slice)?.clone())),
            None => Plane::new(Vector::zeros(), Vector::x(), Vector::y()),
        },
    };
    Ok((plane, plane.sample(image, &upright.pixels(&plane))))
}

/// A shape's landmarks within two pixels of a plane, each as a segment of no length.
fn landmarks<const D: usize>(shape: &Boundary<D>, plane: &Plane, pixels: &Pose<2>) -> Vec<[[f64; 2]; 2]> {
    let points = if shape.is_bare() { &shape.points } else { &shape.anchors };
    let near = points
        .iter()
        .map(|point| in_space(point).into())
        .filter(|point| plane.height(point).abs() < 2.0 * pixels.scale());
    near.map(|point| [plane.to_plane(&point); 2]).collect()
}

//! A shape with the landmarks that were placed on it.

use maud::{Markup, html};
use shapefit::geometry::{Boundary, Vector};
use shapefit::{Result, Shape, Transfer};

use super::flat::path;
use super::labels::{MOST_NUMBERED, label_of, labels};
use super::{Camera, DARK, GREY, Plate, Ramp, embedded, hex, shaded};
use crate::text::number;

/// The views of a surface.
const SIDES: u32 = 4;
/// The most points of a cloud that are drawn.
const MOST_DOTS: usize = 3000;
/// The radius of a landmark, in pixels as shown.
const DOT: f64 = 2.5;

/// The picture of a transfer's result as SVG: the target from four sides, or in 2D from one, with each landmark that
/// can be seen in the colour of its uncertainty.
pub fn transfer_picture(id: &str, target: &Shape, found: &Transfer) -> Result<String> {
    if target.points.ncols() == 2 { draw::<2>(id, target, found) } else { draw::<3>(id, target, found) }
}

fn draw<const D: usize>(id: &str, target: &Shape, found: &Transfer) -> Result<String> {
    let vectors = |rows: &shapefit::ndarray::Array2<f64>| {
        Vec::from_iter(rows.rows().into_iter().map(|row| Vector::<D>::from_fn(|k, _| row[k])))
    };
    let cells = target.cells.rows().into_iter().map(|row| std::array::from_fn(|k| row[k]));
    let shape = Boundary::new(vectors(&target.points), cells.collect());
    let landmarks = Boundary::landmarks(vectors(&found.landmarks));
    let most = found.uncertainty.iter().copied().fold(0.0, f64::max);
    let ramp = Ramp {
        colours: Ramp::RISING,
        range: [0.0, most],
        labels: vec!["0".into(), "uncertainty".into(), number(most)],
    };

    let cameras = Camera::around(&[&shape, &landmarks], SIDES);
    let view = |camera: &Camera<D>| {
        let (backdrop, are_seen) = backdrop(&shape, &landmarks.points, camera)?;
        let seen = Vec::from_iter((0..are_seen.len()).filter(|&at| are_seen[at]));
        let spots = Vec::from_iter(seen.iter().map(|&at| camera.see(&landmarks.points[at]).xy()));
        let texts = Vec::from_iter(seen.iter().map(|&at| Some(label_of(&found.names, at))));
        Ok(html! {
            (backdrop)
            @for (&at, spot) in seen.iter().zip(&spots) {
                @let spot = spot.map(|x| (10.0 * x).round() / 10.0);
                circle cx=(spot.x) cy=(spot.y) r=(DOT) fill=(hex(ramp.colour(found.uncertainty[at])))
                    stroke=(hex(DARK)) stroke-width="0.6" { title { (found.names[at]) } }
            }
            @if are_seen.len() <= MOST_NUMBERED { (labels(&spots, &texts, &[], DOT, camera.size)) }
        })
    };
    let mut plate = Plate::new(cameras.iter().map(|camera| camera.size[0]).sum());
    let (status, note) =
        (format!("{id} is {}", format!("{:?}", found.status()).to_lowercase()), found.note().to_string());
    let title = if note.is_empty() { status } else { format!("{status}: {note}") };
    plate.add(&title, &cameras, cameras.len(), &view, Some(&ramp))?;
    Ok(plate.svg())
}

/// The shape in grey, and which of `points` it does not hide.
fn backdrop<const D: usize>(
    shape: &Boundary<D>,
    points: &[Vector<D>],
    camera: &Camera<D>,
) -> Result<(Markup, Vec<bool>)> {
    if D == 3 && !shape.is_bare() {
        let (pixels, are_seen) = shaded::draw_before((shape, GREY), points, camera);
        return Ok((embedded(&pixels, camera)?, are_seen));
    }
    let dots =
        shape.points.iter().step_by(shape.points.len().div_ceil(MOST_DOTS)).filter(|_| shape.is_bare());
    let lines = dots
        .map(|&dot| path(&[dot; 2], camera))
        .chain(shape.cells.iter().map(|cell| path(&shape.corners(cell), camera)));
    let drawing = html! { path d=(String::from_iter(lines)) stroke=(hex(GREY)) stroke-width="1.6" stroke-linecap="round" {} };
    Ok((drawing, vec![true; points.len()]))
}

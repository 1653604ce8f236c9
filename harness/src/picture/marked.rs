//! A shape with the landmarks that were placed on it.

use maud::{Markup, html};
use shapefit::geometry::{Boundary, Vector};
use shapefit::{Result, Shape, Transfer};

use super::flat::{MOST_NUMBERED, path};
use super::{Camera, DARK, GREY, Plate, Ramp, data_url, hex, png_bytes, shaded};
use crate::text::number;

/// The views of a surface.
const SIDES: u32 = 4;
/// The most points of a cloud that are drawn.
const MOST_DOTS: usize = 3000;
/// The most characters of a landmark's name. A longer one gives way to its number.
const LONGEST_NAME: usize = 4;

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
        Ok(html! {
            (backdrop)
            @for at in (0..are_seen.len()).filter(|&at| are_seen[at]) {
                @let (spot, name) = (camera.see(&landmarks.points[at]).map(|x| (10.0 * x).round() / 10.0), &found.names[at]);
                circle cx=(spot.x) cy=(spot.y) r="2.5" fill=(hex(ramp.colour(found.uncertainty[at])))
                    stroke=(hex(DARK)) stroke-width="0.6" { title { (name) } }
                @if are_seen.len() <= MOST_NUMBERED {
                    text x=(spot.x.round()) y=(spot.y.round() - 4.0) font-size="7" fill=(hex(DARK)) {
                        @if name.chars().count() <= LONGEST_NAME { (name) } @else { (at + 1) }
                    }
                }
            }
        })
    };
    let mut plate = Plate::default();
    let (status, note) =
        (format!("{id} is {}", format!("{:?}", found.status()).to_lowercase()), found.note().to_string());
    let title = if note.is_empty() { status } else { format!("{status}: {note}") };
    plate.add_views(&title, &cameras, &view, Some(&ramp))?;
    Ok(plate.svg(1))
}

/// The shape in grey, and which of `points` it does not hide.
fn backdrop<const D: usize>(
    shape: &Boundary<D>,
    points: &[Vector<D>],
    camera: &Camera<D>,
) -> Result<(Markup, Vec<bool>)> {
    if D == 3 && !shape.is_bare() {
        let (pixels, are_seen) = shaded::draw_before(shape, points, camera);
        let url = data_url("png", &png_bytes(&pixels)?);
        return Ok((html! { image href=(url) width=(camera.size[0]) height=(camera.size[1]) {} }, are_seen));
    }
    let dots =
        shape.points.iter().step_by(shape.points.len().div_ceil(MOST_DOTS)).filter(|_| shape.is_bare());
    let lines = dots
        .map(|&dot| path(&[dot; 2], camera))
        .chain(shape.cells.iter().map(|cell| path(&shape.corners(cell), camera)));
    let drawing = html! { path d=(String::from_iter(lines)) stroke=(hex(GREY)) stroke-width="1.6" stroke-linecap="round" {} };
    Ok((drawing, vec![true; points.len()]))
}

use maud::{Markup, html};
use shapefit::geometry::{Boundary, Vector};

use super::{Camera, Colour, DARK, RING, RING_RADIUS, Scene, coloured_parts, hex};

/// The scene as SVG.
pub(super) fn draw<const D: usize>(scene: &Scene<D>, camera: &Camera<D>) -> String {
    let [width, height] = camera.size;
    let rays: String = scene.lines.iter().map(|ends| path(ends, camera)).collect();
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } fill="none" stroke-linejoin="round" stroke-linecap="round"
        {
            @for (part, colour) in coloured_parts(scene.solid) {
                path d=(trace(&part, camera)) fill=(hex(colour)) fill-opacity=(if part.is_open() { 0.0 } else { 0.3 }) fill-rule="evenodd"
                    stroke=(hex(colour)) stroke-width=(if part.is_bare() { 9.0 } else { 1.4 }) {}
            }
            @if !scene.paint.is_empty() { (painted(scene.solid.0, &scene.paint, camera)) }
            path d=(rays) stroke=(hex(DARK)) stroke-width="0.6" {}
            @for (shape, colour) in scene.outlines.iter().copied().flat_map(coloured_parts) {
                path d=(trace(&shape, camera)) stroke=(hex(colour))
                    stroke-width=(if shape.is_bare() { 4.0 } else { 1.1 }) {}
            }
            @if let Some(centre) = scene.ring.map(|place| camera.see(&place)) {
                circle cx=(centre.x) cy=(centre.y) r=(RING_RADIUS) stroke=(hex(RING)) stroke-width="1.5" {}
            }
        }
    };
    svg.into_string()
}

/// Each half of a segment in the colour of its vertex.
fn painted<const D: usize>(shape: &Boundary<D>, paint: &[Colour], camera: &Camera<D>) -> Markup {
    let halves = shape.cells.iter().flat_map(|cell| [[cell[0], cell[1]], [cell[1], cell[0]]]);
    html! {
        path d=(trace(shape, camera)) stroke=(hex(DARK)) stroke-width="7" {}
        @for [own, other] in halves.map(|ends| ends.map(|end| end as usize)) {
            @let ends = [shape.points[own], shape.points[own].lerp(&shape.points[other], 0.5)];
            path d=(path(&ends, camera)) stroke=(hex(paint[own])) stroke-width="6" {}
        }
    }
}

pub(super) fn path<const D: usize>(points: &[Vector<D>], camera: &Camera<D>) -> String {
    let spots = points.iter().map(|point| camera.see(point));
    spots.fold("M".into(), |path, spot| format!("{path} {:.1},{:.1}", spot.x, spot.y))
}

/// A closed path for each ring of an outline, and an open one for a curve. A landmark is a path of no length, drawn as a dot.
fn trace<const D: usize>(shape: &Boundary<D>, camera: &Camera<D>) -> String {
    let mut next = vec![None; shape.points.len()];
    shape.cells.iter().for_each(|cell| next[cell[0] as usize] = Some(cell[1] as usize));
    let mut rings = String::new();
    let mut is_reached = vec![false; next.len()];
    shape.cells.iter().for_each(|cell| is_reached[cell[1] as usize] = true);
    let mut starts = Vec::from_iter(0..next.len());
    starts.sort_by_key(|&start| is_reached[start]);
    for start in starts {
        if shape.is_bare() || next[start].is_some() {
            let ring = std::iter::successors(Some(start), |&at| next[at].take());
            rings += &path(&ring.map(|at| shape.points[at]).collect::<Vec<_>>(), camera);
            rings.extend((shape.is_bare() || is_reached[start]).then_some('Z'));
        }
    }
    rings
}

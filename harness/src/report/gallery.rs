//! The report's pictures of shapes.

use maud::{Markup, html};
use shapefit::Result;
use shapefit::geometry::{Boundary, Bvh, Hint, Vector};

use crate::contender::Domain;
use crate::picture::{Camera, Colour, DARK, GREY, Scene};
use crate::portrait::{Portrait, SHOWN_WEIGHT};
use crate::text::number;
use crate::trial::Miss;

fn picture<const D: usize>(scene: &Scene<D>, camera: &Camera<D>, caption: &str) -> Result<Markup> {
    Ok(html! {
        figure { img src=(scene.url(camera)?) width=(camera.size[0]) alt=(caption); figcaption { (caption) } }
    })
}

fn row(pictures: impl IntoIterator<Item = Result<Markup>>) -> Result<Markup> {
    Ok(html! { div.shapes { @for picture in pictures { (picture?) } } })
}

/// The domain with its rays, and the two sides of its hull.
pub(super) fn domain<const D: usize>(domain: &Domain<D>, colour: Colour) -> Result<Markup> {
    let Domain { boundary, hull: [inner, outer] } = domain;
    let camera = Camera::framing(&[boundary, inner, outer], None);
    let side = |hull, caption| picture(&Scene::new((hull, colour), (boundary, DARK)), &camera, caption);
    row([
        picture(&Scene::rays(domain, colour), &camera, "domain, rays and hull"),
        side(inner, "smallest displacements"),
        side(outer, "largest displacements"),
    ])
}

/// Each of the first modes at its two extremes, with the mean between them.
pub(super) fn modes<const D: usize>(
    portrait: &Portrait<D>,
    mean: &Boundary<D>,
    colour: Colour,
) -> Result<Markup> {
    let shapes: Vec<_> = [mean].into_iter().chain(portrait.modes.iter().flatten()).collect();
    let camera = Camera::framing(&shapes, None);
    let show =
        |shape, caption: String| picture(&Scene::new((shape, colour), (mean, DARK)), &camera, &caption);
    let variance = |mode: usize| {
        let before =
            mode.checked_sub(1).and_then(|earlier| portrait.compactness.get(earlier)).unwrap_or(&0.0);
        portrait.compactness.get(mode).map(|share| format!(" ({:.0}% of variance)", 100.0 * (share - before)))
    };
    let pictures = portrait.modes.iter().enumerate().flat_map(|(mode, [low, high])| {
        let (number, variance) = (mode + 1, variance(mode).unwrap_or_default());
        [
            show(low, format!("−{SHOWN_WEIGHT} sd")),
            show(mean, format!("mode {number}{variance}")),
            show(high, format!("+{SHOWN_WEIGHT} sd")),
        ]
    });
    row(pictures)
}

/// Each original in grey, under the outline of its projection. An outline says little of a surface, so
/// those are shown the other way round too.
pub(super) fn worst<const D: usize>(
    misses: &[Miss<D>],
    colour: Colour,
    unit: Option<&str>,
) -> Result<Markup> {
    let (mut originals, mut projections) = (Vec::new(), Vec::new());
    for Miss { id, hausdorff, original, projected } in misses {
        let gap = widest_gap(original, projected);
        let camera = Camera::framing(&[original, projected], Some(gap));
        let ringed =
            |solid, outline| Scene { ring: Some(gap[0].lerp(&gap[1], 0.5)), ..Scene::new(solid, outline) };
        let caption = format!("{id}: {} {}", number(*hausdorff), unit.unwrap_or_default());
        originals.push(picture(&ringed((original, GREY), (projected, colour)), &camera, &caption));
        if D == 3 && !original.is_bare() {
            projections.push(picture(
                &ringed((projected, colour), (original, DARK)),
                &camera,
                "its projection",
            ));
        }
    }
    Ok(html! { (row(originals)?) (row(projections)?) })
}

/// The vertex of either shape that is farthest from the other, and its nearest point there.
fn widest_gap<const D: usize>(a: &Boundary<D>, b: &Boundary<D>) -> [Vector<D>; 2] {
    let gaps = |from: &Boundary<D>, to: &Boundary<D>| -> Vec<_> {
        if from.is_bare() || to.is_bare() {
            return from.points.iter().zip(&to.points).map(|(p, q)| [*p, *q]).collect();
        }
        let surface = Bvh::new(to.clone());
        from.points.iter().map(|point| [*point, surface.nearest(point, Hint::default()).point]).collect()
    };
    let width = |[from, to]: &[Vector<D>; 2]| (to - from).norm();
    let widest = gaps(a, b).into_iter().chain(gaps(b, a)).max_by(|x, y| width(x).total_cmp(&width(y)));
    widest.expect("a shape has points")
}

//! The numbers of landmarks and the names of cases, placed where they cover nothing.

use std::f64::consts::TAU;

use maud::{Markup, html};
use nalgebra::Vector2;

use super::{DARK, hex};
use crate::plot::width_of;
use crate::text::short;

/// More landmarks than this have no room for their numbers.
pub(super) const MOST_NUMBERED: usize = 80;
/// The most characters of a landmark's name. A longer one gives way to its number.
const LONGEST_NAME: usize = 4;
/// The size of the text, which is 6 points in print, and the height that it takes.
const TEXT: f64 = 8.0;
const HEIGHT: f64 = 7.4;
/// How far a label may lie from its dot. Any but the nearest is joined to it by a line.
const REACHES: [f64; 7] = [0.8, 5.0, 9.0, 14.0, 20.0, 28.0, 40.0];
/// A label with no line is this much nearer to its own dot than to any other.
const LEAD: f64 = 2.5;
const DIRECTIONS: u32 = 16;

/// What the landmark at this place is called in a figure.
pub(super) fn label_of(names: &[String], at: usize) -> String {
    let name = names.get(at).filter(|name| (1..=LONGEST_NAME).contains(&name.chars().count()));
    name.map_or_else(|| (at + 1).to_string(), |name| short(name, LONGEST_NAME))
}

#[derive(Clone, Copy)]
struct Rectangle {
    centre: Vector2<f64>,
    half: Vector2<f64>,
}

impl Rectangle {
    fn overlaps(&self, other: &Self) -> bool {
        ((self.centre - other.centre).abs() - self.half - other.half).max() < 0.0
    }

    fn is_crossed_by(&self, [from, to]: &Line) -> bool {
        let (along, middle) = ((to - from) / 2.0, (from + to) / 2.0);
        self.overlaps(&Self { centre: middle, half: along.abs() })
            && along.perp(&(self.centre - middle)).abs() < along.yx().abs().dot(&self.half)
    }
}

type Line = [Vector2<f64>; 2];

/// For each of `spots` that has a text and room for it, its place, where the text goes, and whether that is far off.
fn place(
    spots: &[Vector2<f64>],
    texts: &[Option<String>],
    lines: &[Line],
    dot: f64,
    size: [u32; 2],
) -> Vec<(usize, Rectangle, bool)> {
    let mut lines = lines.to_vec();
    let mut taken =
        Vec::from_iter(spots.iter().map(|&centre| Rectangle { centre, half: Vector2::repeat(0.8 * dot) }));
    let (middle, size) =
        (spots.iter().sum::<Vector2<f64>>() / spots.len() as f64, Vector2::from(size).cast::<f64>());
    let place = |(at, text): (usize, &Option<String>)| {
        let half = Vector2::new(width_of(text.as_ref()?, TEXT), HEIGHT) / 2.0;
        let outwards = (spots[at].y - middle.y).atan2(spots[at].x - middle.x);
        // Outwards first, and then ever further to either side.
        let angle = |step: u32| {
            outwards + TAU * f64::from(step.div_ceil(2)) / f64::from(DIRECTIONS) * (-1f64).powi(step as i32)
        };
        let beside = |reach: f64, step: u32| {
            let way = Vector2::new(angle(step).cos(), angle(step).sin());
            let edge = half.component_div(&way.abs()).min();
            (at, Rectangle { centre: spots[at] + way * (dot + reach + edge), half }, reach > REACHES[0])
        };
        let is_free = |(_, own, is_far): &(usize, Rectangle, bool)| {
            // Without a line, it would be read as that of any dot that is about as near.
            let gap = |spot: &Vector2<f64>| ((spot - own.centre).abs() - half).sup(&Vector2::zeros()).norm();
            let is_plain =
                *is_far || spots.iter().filter(|spot| gap(spot) < gap(&spots[at]) + LEAD).count() == 1;
            let is_inside = (own.centre - half).min() >= 0.0 && (size - own.centre - half).min() >= 0.0;
            is_inside && is_plain && !taken.iter().any(|other| own.overlaps(other))
        };
        let is_clear = |(_, own, _): &(usize, Rectangle, bool)| {
            let leader = [spots[at], own.centre];
            !lines.iter().any(|line| own.is_crossed_by(line))
                && !taken[spots.len()..].iter().any(|label| label.is_crossed_by(&leader))
        };
        let free = || {
            REACHES
                .iter()
                .flat_map(|&reach| (0..DIRECTIONS).map(move |step| beside(reach, step)))
                .filter(is_free)
        };
        let found = free().find(is_clear).or_else(|| free().next())?;
        lines.push([spots[at], found.1.centre]);
        taken.push(Rectangle { half: half.add_scalar(0.8), ..found.1 });
        Some(found)
    };
    texts.iter().enumerate().filter_map(place).collect()
}

/// The `texts` of the dots of this radius at `spots`, in a view of this `size`, off the `lines` where they can be. One
/// that finds no room is left out.
pub(crate) fn labels(
    spots: &[Vector2<f64>],
    texts: &[Option<String>],
    lines: &[Line],
    dot: f64,
    size: [u32; 2],
) -> Markup {
    html! {
        g.labels font-size=(TEXT) fill=(hex(DARK)) {
            @for (at, Rectangle { centre, half }, is_far) in place(spots, texts, lines, dot, size) {
                @if is_far {
                    @let way = (centre - spots[at]).normalize();
                    @let (from, to) = (spots[at] + way * dot, centre - way * half.component_div(&way.abs()).min());
                    path d=(format!("M {:.1},{:.1} {:.1},{:.1}", from.x, from.y, to.x, to.y)) stroke=(hex(DARK)) stroke-width="0.35" {}
                }
                // Keeps it legible on a surface.
                rect x=(format!("{:.1}", centre.x - half.x)) y=(format!("{:.1}", centre.y - half.y)) rx="2"
                    width=(format!("{:.1}", 2.0 * half.x)) height=(HEIGHT) fill="#fff" fill-opacity="0.7" {}
                text x=(format!("{:.1}", centre.x)) y=(format!("{:.1}", centre.y + 0.4 * HEIGHT)) {
                    (texts[at].as_deref().unwrap_or_default())
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowded_landmarks_all_get_numbers_that_do_not_overlap() {
        let spots = Vec::from_iter(
            (0..12).map(|at| Vector2::new(50.0 + f64::from(at % 4), 50.0 + f64::from(at / 4))),
        );
        let placed =
            place(&spots, &Vec::from_iter((0..12).map(|at| Some(label_of(&[], at)))), &[], 3.0, [100, 100]);
        assert_eq!(placed.len(), 12);
        assert!(placed.iter().all(|a| placed.iter().all(|b| a.0 == b.0 || !a.1.overlaps(&b.1))));
    }

    #[test]
    fn a_number_keeps_off_the_line_that_leaves_its_landmark() {
        let spots = [Vector2::new(50.0, 50.0), Vector2::new(20.0, 50.0)];
        let (texts, line) = ([Some("1".into()), None], [spots[0], Vector2::new(90.0, 50.0)]);
        let is_crossed =
            |lines: &[Line]| place(&spots, &texts, lines, 3.0, [100, 100])[0].1.is_crossed_by(&line);
        assert!(is_crossed(&[]) && !is_crossed(&[line]));
    }
}

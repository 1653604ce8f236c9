use maud::{Markup, PreEscaped, html};
use nalgebra::Vector2;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use shapefit::Result;

use super::draw::{
    Area, Drawn, GREY, GRID, Key, LEGEND_ROW, SMALL_TEXT, Scale, TEXT, anchored, legend, line, ring,
    text_width, wrapped,
};
use super::style::{FINENESS, ink, marker, px};
use crate::picture::{labels, sheet};
use crate::text::short;

/// A chart's height over its width, and its least height.
const ASPECT: f64 = 0.696;
const LEAST_HEIGHT: f64 = 230.0;
/// The room above the axes, to their right, under them, and to the left of the widest tick.
const MARGINS: [f64; 4] = [14.0, 22.0, 46.0, 36.0];
/// With a common scale, the axes are at least this much longer than the points need, and ticks are this far apart.
const SLACK: f64 = 1.1;
const TICK_ROOM: f64 = 34.0;
/// The radius that a name keeps clear of each dot.
const DOT: f64 = 4.5;
/// The mean width of a letter of an axis's title.
const LETTER: f64 = 6.6;
/// The most letters of a name in a legend, or beside a point.
const NAME: usize = 28;

/// How a series is drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Look {
    Dots,
    Line,
    /// Up from zero, and this wide.
    Bars(f64),
    /// Around dots, to mark them.
    Rings,
    /// The convex hull of the points.
    Hull,
    /// A thin line with no markers.
    Trend,
}

/// Points that are drawn alike.
pub(crate) struct Series {
    /// Its name in the legend, or empty to have none.
    pub label: String,
    /// Fixes its colour and its marker.
    pub style: usize,
    pub look: Look,
    pub points: Vec<[f64; 2]>,
}

/// One pair of linear axes that fit the points.
#[derive(Default)]
pub(crate) struct Chart {
    /// In pixels as shown.
    pub width: u32,
    /// What the horizontal and the vertical axis show.
    pub titles: [String; 2],
    pub series: Vec<Series>,
    /// Names at 0, 1, 2 and so on, in place of the horizontal axis's numbers.
    pub categories: Vec<String>,
    /// A dashed line across each axis.
    pub rules: [Option<f64>; 2],
    /// What the rules are, for the legend.
    pub rules_label: String,
    /// The length of one unit of each axis, if both are to have one scale, so that distances can be read.
    pub units: Option<[f64; 2]>,
    /// Names of some of the dots. One that finds no room is left out.
    pub labels: Vec<([f64; 2], String)>,
}

/// Where a chart's axes lie, in drawing units.
struct Frame {
    scales: [Scale; 2],
    /// The two ends of each.
    ends: [[i32; 2]; 2],
}

impl Frame {
    fn place(&self, axis: usize, value: f64) -> i32 {
        let (range, [from, to]) = (&self.scales[axis].range, self.ends[axis]);
        from + (f64::from(to - from) * (value - range.start) / (range.end - range.start)).round() as i32
    }

    fn height(&self) -> f64 {
        (shown(self.ends[1][0]) + MARGINS[2]).round()
    }
}

/// A length in drawing units, as shown.
fn shown(length: i32) -> f64 {
    f64::from(length) / f64::from(FINENESS)
}

impl Chart {
    /// The two ends of each axis, in pixels as shown.
    pub fn ends(&self) -> [[u32; 2]; 2] {
        self.frame().ends.map(|ends| ends.map(|end| shown(end) as u32))
    }

    /// The chart as a file.
    pub fn svg(&self) -> Result<String> {
        self.drawing().map(|(size, drawing)| sheet(size, drawing))
    }

    /// Its size with the legend, and the chart as part of a figure.
    pub fn drawing(&self) -> Result<([u32; 2], Markup)> {
        let named = self.series.iter().filter(|series| !series.label.is_empty() && !series.points.is_empty());
        let key = |series: &Series| match series.look {
            Look::Line => Key::Model(series.style),
            Look::Bars(_) => Key::Bar(series.style),
            Look::Rings => Key::Ring,
            _ => Key::Dots(series.style),
        };
        let mut entries = Vec::from_iter(named.map(|series| (key(series), short(&series.label, NAME))));
        if !self.rules_label.is_empty() {
            entries.push((
                if self.rules == [None; 2] { Key::Blank } else { Key::Floor },
                self.rules_label.clone(),
            ));
        }
        let (width, frame) = (px(self.width.into()), self.frame());
        let rows = wrapped(entries.iter().map(|(key, label)| (*key, label.as_str())), width);
        let height = frame.height() + 6.0 + LEGEND_ROW * rows.len() as f64;
        let svg = super::svg((width as u32, px(height) as u32), |area| {
            let (above, below) = area.split_vertically(px(frame.height()));
            self.draw(&frame, &above)?;
            legend(rows, width, &below, 0)?;
            area.present()
        })?;
        Ok(([self.width, height as u32], html! { (PreEscaped(svg)) (self.names(&frame)) }))
    }

    /// The labels, clear of every dot.
    fn names(&self, frame: &Frame) -> Markup {
        let [[left, _], [bottom, _]] = frame.ends;
        let dots = self.series.iter().filter(|series| series.look == Look::Dots).flat_map(|own| &own.points);
        let others = dots.filter(|&dot| self.labels.iter().all(|label| label.0 != *dot));
        let spot = |point: &[f64; 2]| {
            Vector2::new(frame.place(0, point[0]) - left, frame.place(1, point[1])).map(shown)
        };
        let spots = Vec::from_iter(self.labels.iter().map(|label| &label.0).chain(others).map(spot));
        let texts = Vec::from_iter(self.labels.iter().map(|label| Some(short(&label.1, NAME))));
        let size = [self.width - shown(left) as u32, shown(bottom) as u32];
        html! {
            g transform={ "translate(" (shown(left)) " 0)" } { (labels(&spots, &texts, &[], DOT, size)) }
        }
    }

    /// The least and the greatest value along an axis, which differ.
    fn bounds(&self, axis: usize) -> [f64; 2] {
        let values = self.series.iter().flat_map(|series| {
            series.points.iter().flat_map(|point| match (series.look, axis) {
                (Look::Bars(width), 0) => [point[0] - width / 2.0, point[0] + width / 2.0],
                (Look::Bars(_), _) => [0.0, point[1]],
                _ => [point[axis]; 2],
            })
        });
        let bounds = values.chain(self.rules[axis]).map(|value| [value; 2]);
        let [low, high] = bounds.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        match high - low > 1e-5 * high.abs() {
            true => [low, high],
            false if high == 0.0 => [0.0, 1.0],
            false => [low - 0.1 * high.abs(), high + 0.1 * high.abs()],
        }
    }

    fn frame(&self) -> Frame {
        let ([above, beside, under, before], width) = (MARGINS, f64::from(self.width));
        let (bounds, least) = ([0, 1].map(|axis| self.bounds(axis)), LEAST_HEIGHT - above - under);
        let frame = |scales, widest: i32, tall: f64| Frame {
            scales,
            ends: [[px(before) + widest, px(width - beside)], [px(above + tall), px(above)]],
        };
        let Some(units) = self.units else {
            let mut scales = bounds.map(|[low, high]| Scale::between(low, high));
            if !self.categories.is_empty() {
                scales[0] = Scale { range: -0.5..self.categories.len() as f64 - 0.5, step: 1.0 };
            }
            let widest = self.ticks(1, &scales[1]).iter().map(|tick| text_width(&tick.1)).fold(0, i32::max);
            return frame(scales, widest, (width * ASPECT - above - under).max(least).round());
        };
        // The ticks follow from the room, so they cannot be measured first.
        let widest = text_width("−0.0");
        let wide = width - beside - before - shown(widest);
        let spans = [0, 1].map(|axis| SLACK * units[axis] * (bounds[axis][1] - bounds[axis][0]));
        let room = [wide, (wide * spans[1] / spans[0]).min(wide).max(least).round()];
        let pixel = (spans[0] / room[0]).max(spans[1] / room[1]);
        let scale = |axis: usize| {
            let (middle, half) =
                ((bounds[axis][0] + bounds[axis][1]) / 2.0, pixel * room[axis] / units[axis] / 2.0);
            Scale::over(middle - half..middle + half, room[axis] / TICK_ROOM)
        };
        frame([0, 1].map(scale), widest, room[1])
    }

    /// The places and the labels of an axis's ticks.
    fn ticks(&self, axis: usize, scale: &Scale) -> Vec<(f64, String)> {
        if axis == 0 && !self.categories.is_empty() {
            let every = self.categories.len().div_ceil(self.width as usize / 38);
            let letters = (self.width as usize / 10 * every / self.categories.len()).max(4);
            let names = self.categories.iter().enumerate().step_by(every);
            return names.map(|(at, name)| (at as f64, short(name, letters))).collect();
        }
        let [first, last] = [scale.range.start / scale.step - 1e-6, scale.range.end / scale.step + 1e-6];
        let values = (first.ceil() as i64..=last.floor() as i64).map(|tick| tick as f64 * scale.step);
        // Far from zero, neighbours need more figures to differ.
        let figures =
            (scale.range.end.abs().max(scale.range.start.abs()) / scale.step).log10().ceil() as usize;
        let label = |value: f64| match scale.label(value) {
            label if label.contains('e') => format!("{value:.figures$e}").replace('-', "−"),
            label => label,
        };
        let ticks = Vec::from_iter(values.map(|value| (value, label(value))));
        // On a narrow chart, the numbers of neighbouring ticks would touch.
        let widths: i32 = ticks.iter().map(|tick| text_width(&tick.1) + px(4.0)).sum();
        let is_crowded = axis == 0 && widths > px(f64::from(self.width) - 60.0);
        let is_kept = |tick: &(f64, String)| !is_crowded || (tick.0 / scale.step).round() % 2.0 == 0.0;
        ticks.into_iter().filter(is_kept).collect()
    }

    fn draw<B: DrawingBackend>(&self, frame: &Frame, area: &Area<B>) -> Drawn<B> {
        let [across, up] = [0, 1].map(|axis| self.ticks(axis, &frame.scales[axis]));
        let (width, height, [[left, right], [bottom, top]]) =
            (f64::from(self.width), frame.height(), frame.ends);
        let (x, y) = (|value| frame.place(0, value), |value| frame.place(1, value));
        let stroke = |ends: Vec<(i32, i32)>, colour: RGBColor| {
            area.draw(&PathElement::new(ends, colour.stroke_width(px(0.8) as u32)))
        };
        for (value, label) in &up {
            stroke(vec![(left, y(*value)), (right, y(*value))], GRID)?;
            area.draw_text(label, &anchored(SMALL_TEXT, HPos::Right), (left - px(6.0), y(*value)))?;
        }
        for (value, label) in &across {
            if self.units.is_some() {
                stroke(vec![(x(*value), top), (x(*value), bottom)], GRID)?;
            }
            stroke(vec![(x(*value), bottom), (x(*value), bottom + px(4.0))], GREY)?;
            area.draw_text(label, &anchored(SMALL_TEXT, HPos::Center), (x(*value), bottom + px(14.0)))?;
        }
        stroke(vec![(left, top), (left, bottom), (right, bottom)], GREY)?;
        let style = anchored(TEXT, HPos::Center);
        let title = |axis: usize, room: f64| short(&self.titles[axis], (room / LETTER) as usize);
        area.draw_text(&title(0, width - 30.0), &style, ((left + right) / 2, px(height - 11.0)))?;
        let upright = style.transform(FontTransform::Rotate270);
        area.draw_text(&title(1, height - 30.0), &upright, (px(12.0), (top + bottom) / 2))?;

        for Series { style, look, points, .. } in &self.series {
            let mut spots = points.iter().map(|point| (x(point[0]), y(point[1])));
            let scale = if points.len() > 200 { 0.6 } else { 0.95 };
            match look {
                Look::Dots => spots.try_for_each(|spot| {
                    area.draw(&Polygon::new(marker(*style, spot, scale), ink(*style).mix(0.75)))
                })?,
                Look::Rings => spots.try_for_each(|spot| ring(area, spot))?,
                Look::Hull => {
                    let corners = hull(spots.collect());
                    area.draw(&Polygon::new(corners.clone(), ink(*style).mix(0.12)))?;
                    stroke(corners, ink(*style))?
                }
                Look::Trend => area.draw(&PathElement::new(
                    Vec::from_iter(spots),
                    ink(*style).stroke_width(px(1.2) as u32),
                ))?,
                Look::Line => {
                    line(area, *style, spots.clone().collect(), spots.filter(|_| points.len() > 2))?
                }
                Look::Bars(width) => {
                    points.iter().filter(|bar| y(bar[1]) < y(0.0)).try_for_each(|[at, height]| {
                        let corners = [(x(at - width / 2.0), y(*height)), (x(at + width / 2.0), y(0.0))];
                        area.draw(&Rectangle::new(corners, ink(*style).mix(0.75).filled()))
                    })?
                }
            }
        }
        let dashes = |from: i32, to: i32| {
            (from..to).step_by(px(10.0) as usize).map(move |at| [at, to.min(at + px(6.0))])
        };
        if let Some(at) = self.rules[0].map(x) {
            dashes(top, bottom).try_for_each(|[from, to]| stroke(vec![(at, from), (at, to)], BLACK))?;
        }
        if let Some(at) = self.rules[1].map(y) {
            dashes(left, right).try_for_each(|[from, to]| stroke(vec![(from, at), (to, at)], BLACK))?;
        }
        Ok(())
    }
}

/// The corners of the convex hull of some `spots`, from the first back to it (Andrew's monotone chain).
fn hull(mut spots: Vec<(i32, i32)>) -> Vec<(i32, i32)> {
    let turns_left =
        |a: (i32, i32), b: (i32, i32), c: (i32, i32)| (b.0 - a.0) * (c.1 - a.1) > (b.1 - a.1) * (c.0 - a.0);
    let chain = |spots: &mut dyn Iterator<Item = &(i32, i32)>| {
        let mut corners = Vec::new();
        for &spot in spots {
            while matches!(corners[..], [.., a, b] if !turns_left(a, b, spot)) {
                corners.pop();
            }
            corners.push(spot);
        }
        corners
    };
    spots.sort_unstable();
    [chain(&mut spots.iter()), chain(&mut spots.iter().rev())].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_units_both_axes_have_one_scale_and_hold_the_points() {
        for (width, units) in [(320, [3.0, 1.0]), (500, [1.0, 1.0]), (500, [1.0, 0.01]), (320, [1.0, 9.0])] {
            let points = vec![[-2.0, -1.0], [3.0, 2.5]];
            let series =
                vec![Series { label: String::new(), style: 0, look: Look::Dots, points: points.clone() }];
            let frame = Chart { width, series, units: Some(units), ..Chart::default() }.frame();
            let length =
                |axis: usize| f64::from(frame.place(axis, 1e3 / units[axis]) - frame.place(axis, 0.0));
            assert!((length(0) / length(1) + 1.0).abs() < 1e-3, "{units:?}");
            assert!(
                points.iter().all(|own| (0..2).all(|axis| frame.scales[axis].range.contains(&own[axis])))
            );
        }
    }

    #[test]
    fn a_hull_has_only_the_outer_corners() {
        let corners = hull(vec![(2, 1), (0, 0), (4, 4), (2, 0), (4, 0), (0, 4)]);
        assert_eq!(corners, [(0, 0), (4, 0), (4, 4), (4, 4), (0, 4), (0, 0)]);
    }
}

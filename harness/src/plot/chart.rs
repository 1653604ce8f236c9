use maud::{Markup, PreEscaped};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use shapefit::Result;

use super::draw::{
    Area, Drawn, GREY, GRID, Key, LEGEND_ROW, SMALL_TEXT, Scale, TEXT, anchored, legend, line, ring,
    text_width, wrapped,
};
use super::style::{ink, marker, px};
use crate::picture::sheet;
use crate::text::short;

/// A chart's height over its width, and its least height.
const ASPECT: f64 = 0.696;
const LEAST_HEIGHT: f64 = 230.0;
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
    /// Names beside points. One that would cover an earlier one is left out.
    pub labels: Vec<([f64; 2], String)>,
}

impl Chart {
    /// The height of the axes with their titles, above the legend.
    pub fn height(&self) -> f64 {
        (f64::from(self.width) * ASPECT).max(LEAST_HEIGHT).round()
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
            Look::Rings => Key::Ring,
            _ => Key::Dots(series.style),
        };
        let entries: Vec<_> = named.map(|series| (key(series), short(&series.label, NAME))).collect();
        let width = px(self.width.into());
        let rows = wrapped(entries.iter().map(|(key, label)| (*key, label.as_str())), width);
        let height = self.height() + 6.0 + LEGEND_ROW * rows.len() as f64;
        let svg = super::svg((width as u32, px(height) as u32), |area| {
            let (above, below) = area.split_vertically(px(self.height()));
            self.draw(&above)?;
            legend(rows, width, &below, 0)?;
            area.present()
        })?;
        Ok(([self.width, height as u32], PreEscaped(svg)))
    }

    fn scale(&self, axis: usize) -> Scale {
        if axis == 0 && !self.categories.is_empty() {
            return Scale { range: -0.5..self.categories.len() as f64 - 0.5, step: 1.0 };
        }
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
            true => Scale::between(low, high),
            false if high == 0.0 => Scale::between(0.0, 1.0),
            false => Scale::between(low - 0.1 * high.abs(), high + 0.1 * high.abs()),
        }
    }

    /// The places and the labels of an axis's ticks.
    fn ticks(&self, axis: usize, scale: &Scale) -> Vec<(f64, String)> {
        if axis == 0 && !self.categories.is_empty() {
            let every = self.categories.len().div_ceil(self.width as usize / 38);
            let letters = (self.width as usize / 10 * every / self.categories.len()).max(4);
            let names = self.categories.iter().enumerate().step_by(every);
            return names.map(|(at, name)| (at as f64, short(name, letters))).collect();
        }
        let values = (0..scale.ticks()).map(|tick| scale.range.start + tick as f64 * scale.step);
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

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let scales = [0, 1].map(|axis| self.scale(axis));
        let [across, up] = [0, 1].map(|axis| self.ticks(axis, &scales[axis]));
        let left = px(36.0) + up.iter().map(|tick| text_width(&tick.1)).max().unwrap_or(0);
        let (width, height) = (f64::from(self.width), self.height());
        let (right, top, bottom) = (px(width - 28.0), px(14.0), px(height - 46.0));
        let place = |axis: usize, value: f64, [from, to]: [i32; 2]| {
            let range = &scales[axis].range;
            from + (f64::from(to - from) * (value - range.start) / (range.end - range.start)).round() as i32
        };
        let (x, y) = (|value| place(0, value, [left, right]), |value| place(1, value, [bottom, top]));
        let stroke = |ends: Vec<(i32, i32)>, colour: RGBColor| {
            area.draw(&PathElement::new(ends, colour.stroke_width(px(0.8) as u32)))
        };
        for (value, label) in &up {
            stroke(vec![(left, y(*value)), (right, y(*value))], GRID)?;
            area.draw_text(label, &anchored(SMALL_TEXT, HPos::Right), (left - px(6.0), y(*value)))?;
        }
        for (value, label) in &across {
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
                Look::Bars(width) => points.iter().try_for_each(|[at, height]| {
                    let corners = [(x(at - width / 2.0), y(*height)), (x(at + width / 2.0), y(0.0))];
                    area.draw(&Rectangle::new(corners, ink(*style).mix(0.75).filled()))
                })?,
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
        labels(
            area,
            width,
            self.labels.iter().map(|(point, text)| ((x(point[0]), y(point[1])), short(text, NAME))),
        )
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

/// Writes each text beside its spot, on the side that has `room`.
fn labels<B: DrawingBackend>(
    area: &Area<B>,
    room: f64,
    texts: impl Iterator<Item = ((i32, i32), String)>,
) -> Drawn<B> {
    let mut taken: Vec<[i32; 3]> = Vec::new();
    for ((x, y), text) in texts {
        let (width, gap) = (text_width(&text), px(7.0));
        let (start, anchor, end) = match x + gap + width < px(room - 10.0) {
            true => (x + gap, HPos::Left, x + gap),
            false => (x - gap - width, HPos::Right, x - gap),
        };
        if taken
            .iter()
            .all(|&[from, to, row]| (row - y).abs() > px(12.0) || to < start || start + width < from)
        {
            area.draw_text(&text, &anchored(SMALL_TEXT, anchor), (end, y))?;
            taken.push([start, start + width, y]);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hull_has_only_the_outer_corners() {
        let corners = super::hull(vec![(2, 1), (0, 0), (4, 4), (2, 0), (4, 0), (0, 4)]);
        assert_eq!(corners, [(0, 0), (4, 0), (4, 4), (4, 4), (0, 4), (0, 0)]);
    }
}

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use shapefit::Result;

use super::draw::{
    Area, Drawn, GREY, GRID, Key, LEGEND_ROW, SMALL_TEXT, Scale, TEXT, anchored, legend, line, text_width,
    wrapped,
};
use super::style::{ink, marker, px};
use crate::text::short;

const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 320.0;
/// The most letters of a name in a legend, or beside a point.
const NAME: usize = 28;

/// How a series is drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Look {
    Dots,
    Line,
    /// Up from zero, and this wide.
    Bars(f64),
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
    pub fn svg(&self) -> Result<String> {
        let named = self.series.iter().filter(|series| !series.label.is_empty() && !series.points.is_empty());
        let key =
            |series: &Series| if series.look == Look::Line { Key::Model } else { Key::Dots }(series.style);
        let entries: Vec<_> = named.map(|series| (key(series), short(&series.label, NAME))).collect();
        let rows = wrapped(entries.iter().map(|(key, label)| (*key, label.as_str())), px(WIDTH));
        let height = px(HEIGHT + 6.0) + px(LEGEND_ROW) * rows.len() as i32;
        super::svg((px(WIDTH) as u32, height as u32), |area| {
            area.fill(&WHITE)?;
            let (above, below) = area.split_vertically(px(HEIGHT));
            self.draw(&above)?;
            legend(rows, px(WIDTH), &below, 0)?;
            area.present()
        })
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
            let every = self.categories.len().div_ceil(12);
            let letters = (46 * every / self.categories.len()).max(4);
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
        values.map(|value| (value, label(value))).collect()
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let scales = [0, 1].map(|axis| self.scale(axis));
        let [across, up] = [0, 1].map(|axis| self.ticks(axis, &scales[axis]));
        let left = px(36.0) + up.iter().map(|tick| text_width(&tick.1)).max().unwrap_or(0);
        let (right, top, bottom) = (px(WIDTH - 28.0), px(14.0), px(HEIGHT - 46.0));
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
        area.draw_text(&short(&self.titles[0], 54), &style, ((left + right) / 2, px(HEIGHT - 11.0)))?;
        let upright = style.transform(FontTransform::Rotate270);
        area.draw_text(&short(&self.titles[1], 40), &upright, (px(12.0), (top + bottom) / 2))?;

        for Series { style, look, points, .. } in &self.series {
            let mut spots = points.iter().map(|point| (x(point[0]), y(point[1])));
            let scale = if points.len() > 200 { 0.6 } else { 0.95 };
            match look {
                Look::Dots => spots.try_for_each(|spot| {
                    area.draw(&Polygon::new(marker(*style, spot, scale), ink(*style).mix(0.75)))
                })?,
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
        labels(area, self.labels.iter().map(|(point, text)| ((x(point[0]), y(point[1])), short(text, NAME))))
    }
}

/// Writes each text beside its spot, on the side that has room.
fn labels<B: DrawingBackend>(area: &Area<B>, texts: impl Iterator<Item = ((i32, i32), String)>) -> Drawn<B> {
    let mut taken: Vec<[i32; 3]> = Vec::new();
    for ((x, y), text) in texts {
        let (width, gap) = (text_width(&text), px(7.0));
        let (start, anchor, end) = match x + gap + width < px(WIDTH - 10.0) {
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

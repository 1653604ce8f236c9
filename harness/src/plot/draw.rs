use std::collections::BTreeMap;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::style::{font, ink, marker, px};
use super::{Axis, Curve, Figure, Panel};

pub(super) type Area<B> = DrawingArea<B, Shift>;
pub(super) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

const PANEL_WIDTH: f64 = 330.0;
const PANEL_HEIGHT: f64 = 300.0;
/// The strip on the left that names the quantity.
const QUANTITY_WIDTH: f64 = 24.0;
pub(super) const LEGEND_ROW: f64 = 20.0;
const LEGEND_SWATCH: f64 = 28.0;
pub(super) const TEXT: f64 = 14.5;
pub(super) const SMALL_TEXT: f64 = 13.0;
pub(super) const GREY: RGBColor = RGBColor(110, 110, 110);
pub(super) const GRID: RGBColor = RGBColor(228, 228, 228);
const BAND_OPACITY: f64 = 0.18;

/// What a legend entry stands for.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Model(usize),
    /// A marker with no line.
    Dots(usize),
    Bar(usize),
    Ring,
    Floor,
    Band,
    /// Text alone.
    Blank,
}

pub(super) fn size(figure: &Figure) -> (u32, u32) {
    let height = px(PANEL_HEIGHT + 6.0) + px(LEGEND_ROW) * legend_rows(figure).len() as i32;
    (width(figure) as u32, height as u32)
}

fn width(figure: &Figure) -> i32 {
    px(QUANTITY_WIDTH + PANEL_WIDTH * figure.panels.len() as f64)
}

/// `sink` moves down the text that must line up with a mark, since back ends centre text differently.
pub(super) fn figure<B: DrawingBackend>(figure: &Figure, area: Area<B>, sink: i32) -> Drawn<B> {
    area.fill(&WHITE)?;
    let (above, below) = area.split_vertically(px(PANEL_HEIGHT));
    let (strip, panels) = above.split_horizontally(px(QUANTITY_WIDTH));
    let upright = anchored(TEXT, HPos::Center).transform(FontTransform::Rotate270);
    strip.draw_text(&figure.quantity, &upright, (px(QUANTITY_WIDTH / 2.0), px(PANEL_HEIGHT / 2.0 - 7.0)))?;
    let scale = Scale::holding(figure);
    for (one, area) in figure.panels.iter().zip(panels.split_evenly((1, figure.panels.len()))) {
        panel(one, figure.axis, &scale, &area, sink)?;
    }
    legend(legend_rows(figure), width(figure), &below, sink)?;
    area.present()
}

pub(super) fn anchored(size: f64, across: HPos) -> TextStyle<'static> {
    TextStyle::from(font(size)).pos(Pos::new(across, VPos::Center))
}

pub(super) fn text_width(text: &str) -> i32 {
    font(SMALL_TEXT).box_size(text).map_or(0, |size| size.0 as i32)
}

/// The width of a `text` whose font has this `size` in an SVG file.
pub(crate) fn width_of(text: &str, size: f64) -> f64 {
    /// Plotters' size of a font over that of SVG.
    const LINE_HEIGHT: f64 = 1.24;
    f64::from(text_width(text)) / f64::from(px(SMALL_TEXT)) * LINE_HEIGHT * size
}

/// An axis with ticks at round numbers.
pub(super) struct Scale {
    pub range: Range<f64>,
    pub step: f64,
}

impl Scale {
    /// From zero, or through it. Against training cases it fits the values, which are Dice and all near one.
    fn holding(figure: &Figure) -> Self {
        let values = figure.curves().flat_map(|curve| curve.points.iter().map(|p| p.1).chain(curve.floor));
        let start = if figure.axis == Axis::Cases { (1f64, 0f64) } else { (0.0, 0.0) };
        let (low, high) = values.fold(start, |(low, high), v| (low.min(v.low), high.max(v.high)));
        Self::between(low, if high > low { high } else { low + 1.0 })
    }

    /// Over just this `range`, with up to so `many` steps.
    pub fn over(range: Range<f64>, many: f64) -> Self {
        let least = (range.end - range.start) / many;
        let decade = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|lead| lead * decade).into_iter().find(|&step| step >= least);
        Self { range, step: step.unwrap_or(10.0 * decade) }
    }

    /// From a round number to another.
    pub fn between(low: f64, high: f64) -> Self {
        let step = Self::over(low..high, 7.0).step;
        // Rounding error must not add a step above 100%.
        Self { range: (low / step).floor() * step..(high / step - 1e-9).ceil() * step, step }
    }

    pub fn ticks(&self) -> usize {
        ((self.range.end - self.range.start) / self.step).round() as usize + 1
    }

    pub fn label(&self, value: f64) -> String {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        match value {
            _ if value.abs() < 0.5 * self.step => "0".into(),
            _ if decimals > 4 || self.step >= 1e5 => format!("{value:.1e}"),
            _ => format!("{value:.decimals$}"),
        }
        .replace('-', "−")
    }
}

fn panel<B: DrawingBackend>(panel: &Panel, axis: Axis, scale: &Scale, area: &Area<B>, sink: i32) -> Drawn<B> {
    let most = panel.curves.iter().flat_map(|curve| &curve.points).map(|point| point.0).max().unwrap_or(1);
    let ticks: Vec<_> = axis.ticks(most).into_iter().map(|count| axis.place(count)).collect();
    let (left, right) = (-axis.margin(most), axis.place(most) + axis.margin(most));
    let labels =
        [scale.range.start, scale.step, scale.range.end].map(|value| text_width(&scale.label(value)));
    let mut chart = ChartBuilder::on(area)
        .margin_top(px(28.0))
        .margin_right(px(10.0))
        .x_label_area_size(px(42.0))
        .y_label_area_size(labels.into_iter().fold(0, i32::max) + px(14.0))
        .build_cartesian_2d(
            (left..right).partial_axis(left..right).with_key_points(ticks),
            scale.range.clone(),
        )?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID.stroke_width(px(0.7) as u32))
        .axis_style(GREY.stroke_width(px(0.8) as u32))
        .set_all_tick_mark_size(px(4.0))
        .label_style(font(SMALL_TEXT))
        .x_label_formatter(&|place| format!("{:.0}", axis.count(*place)))
        .y_label_offset(sink)
        .y_labels(scale.ticks() + 1)
        .y_label_formatter(&|value| scale.label(*value))
        .draw()?;

    // From here on, positions are in the panel's own pixels.
    let (x0, y0) = area.get_base_pixel();
    let at = |x: f64, y: f64| {
        let (x, y) = chart.backend_coord(&(x, y));
        (x - x0, y - y0)
    };
    let middle = at(0.5 * (left + right), 0.0).0;
    area.draw_text(panel.title, &anchored(TEXT, HPos::Center), (middle, px(13.0)))?;
    area.draw_text(axis.title(), &anchored(TEXT, HPos::Center), (middle, px(PANEL_HEIGHT - 11.0)))?;
    if scale.range.start < 0.0 {
        area.draw(&PathElement::new([at(left, 0.0), at(right, 0.0)], GREY.stroke_width(px(0.8) as u32)))?;
    }
    for curve in &panel.curves {
        area.draw(&Polygon::new(band(curve, axis, at), ink(curve.model).mix(BAND_OPACITY)))?;
        if let Some(floor) = curve.floor {
            dashes(area, at(left, floor.mean), at(right, floor.mean).0, ink(curve.model))?;
            // An open marker tells the floors apart in grey.
            let spot = at((0.18 * (curve.model + 1) as f64).min(right - 0.04), floor.mean);
            area.draw(&Polygon::new(marker(curve.model, spot, 1.15), ink(curve.model)))?;
            area.draw(&Polygon::new(marker(curve.model, spot, 0.7), WHITE))?;
        }
    }
    for curve in &panel.curves {
        let points: Vec<_> =
            curve.points.iter().map(|(count, value)| at(axis.place(*count), value.mean)).collect();
        let marked = curve.points.iter().zip(&points).filter(|(p, _)| axis.marks(p.0, most));
        line(area, curve.model, points.clone(), marked.map(|(_, spot)| *spot))?;
    }
    Ok(())
}

/// The outline of a curve's confidence band. A lone point gets a narrow bar.
fn band(curve: &Curve, axis: Axis, at: impl Fn(f64, f64) -> (i32, i32)) -> Vec<(i32, i32)> {
    let points: Vec<_> = match curve.points[..] {
        [(count, value)] => vec![(axis.place(count) - 0.01, value), (axis.place(count) + 0.01, value)],
        _ => curve.points.iter().map(|&(count, value)| (axis.place(count), value)).collect(),
    };
    let upper = points.iter().map(|(x, value)| at(*x, value.high));
    upper.chain(points.iter().rev().map(|(x, value)| at(*x, value.low))).collect()
}

pub(super) fn line<B: DrawingBackend>(
    area: &Area<B>,
    model: usize,
    points: Vec<(i32, i32)>,
    marked: impl IntoIterator<Item = (i32, i32)>,
) -> Drawn<B> {
    area.draw(&PathElement::new(points, ink(model).stroke_width(px(1.6) as u32)))?;
    marked.into_iter().try_for_each(|spot| area.draw(&Polygon::new(marker(model, spot, 1.0), ink(model))))
}

pub(super) fn ring<B: DrawingBackend>(area: &Area<B>, spot: (i32, i32)) -> Drawn<B> {
    area.draw(&Circle::new(spot, px(6.0), BLACK.stroke_width(px(0.8) as u32)))
}

fn dashes<B: DrawingBackend>(area: &Area<B>, (start, y): (i32, i32), end: i32, colour: RGBColor) -> Drawn<B> {
    let dash =
        |x: i32| PathElement::new([(x, y), (end.min(x + px(6.0)), y)], colour.stroke_width(px(1.2) as u32));
    (start..end).step_by(px(10.0) as usize).try_for_each(|x| area.draw(&dash(x)))
}

fn entry_width(label: &str) -> i32 {
    px(LEGEND_SWATCH + 20.0) + text_width(label)
}

/// The legend's entries, wrapped to the figure's width.
fn legend_rows(figure: &Figure) -> Vec<Vec<(Key, &str)>> {
    let models: BTreeMap<_, _> = figure.curves().map(|curve| (curve.model, curve.label.as_str())).collect();
    let has_floor = figure.curves().any(|curve| curve.floor.is_some());
    let has_band = figure.curves().flat_map(|curve| &curve.points).any(|point| point.1.low < point.1.high);
    let entries = (models.into_iter().map(|(model, label)| (Key::Model(model), label)))
        .chain(has_floor.then_some((Key::Floor, "floor")))
        .chain(has_band.then_some((Key::Band, "95% interval")));
    wrapped(entries, width(figure))
}

pub(super) fn wrapped<'a>(
    entries: impl Iterator<Item = (Key, &'a str)>,
    width: i32,
) -> Vec<Vec<(Key, &'a str)>> {
    let (mut rows, mut room) = (Vec::<Vec<_>>::new(), 0);
    for entry in entries {
        if entry_width(entry.1) > room {
            rows.push(Vec::new());
            room = width;
        }
        room -= entry_width(entry.1);
        rows.last_mut().expect("a row was begun").push(entry);
    }
    rows
}

pub(super) fn legend<B: DrawingBackend>(
    rows: Vec<Vec<(Key, &str)>>,
    width: i32,
    area: &Area<B>,
    sink: i32,
) -> Drawn<B> {
    for (row, entries) in (0..).zip(rows) {
        let y = px(LEGEND_ROW * (f64::from(row) + 0.7));
        let spare = width - entries.iter().map(|entry| entry_width(entry.1)).sum::<i32>();
        let mut x = px(7.0) + (spare / 2 + px(QUANTITY_WIDTH)).min(spare).max(0);
        for (key, label) in entries {
            let end = x + px(LEGEND_SWATCH);
            match key {
                Key::Model(model) => line(area, model, vec![(x, y), (end, y)], [((x + end) / 2, y)])?,
                Key::Dots(model) => {
                    area.draw(&Polygon::new(marker(model, (end - px(5.0), y), 1.0), ink(model)))?
                }
                Key::Bar(model) => area.draw(&Rectangle::new(
                    [(end - px(10.0), y - px(5.0)), (end, y + px(5.0))],
                    ink(model).mix(0.75).filled(),
                ))?,
                Key::Blank => {}
                Key::Ring => ring(area, (end - px(5.0), y))?,
                Key::Floor => dashes(area, (x, y), end, GREY)?,
                Key::Band => area
                    .draw(&Rectangle::new([(x, y - px(5.0)), (end, y + px(5.0))], GREY.mix(0.25).filled()))?,
            }
            area.draw_text(label, &anchored(SMALL_TEXT, HPos::Left), (end + px(6.0), y + sink))?;
            x += entry_width(label);
        }
    }
    Ok(())
}

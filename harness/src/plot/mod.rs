//! Curves against a count, such as the number of modes, as SVG and PNG; and charts of single cases.

mod axis;
mod chart;
mod draw;
mod style;

use image::{RgbImage, imageops};
use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};
use plotters::style::text_anchor::HPos;
use shapefit::{Error, Result};

pub(crate) use axis::Axis;
pub(crate) use chart::{Chart, Look, Series};
pub(crate) use draw::width_of;
pub(crate) use style::colour;

use crate::bootstrap::Interval;
use crate::measurement::Role;
use crate::picture::png_bytes;

/// One model's values in one panel.
pub(crate) struct Curve {
    /// The model's place in the comparison, which fixes how it is drawn in every figure.
    pub model: usize,
    /// The model's name in tables.
    pub name: String,
    /// Its name in the legend.
    pub label: String,
    /// Counts in rising order, with their values. There is at least one.
    pub points: Vec<(usize, Interval)>,
    /// The level that no number of modes is expected to beat.
    pub floor: Option<Interval>,
}

/// One pair of axes.
pub(crate) struct Panel {
    pub title: &'static str,
    pub split: Role,
    pub curves: Vec<Curve>,
}

/// Panels side by side, with one vertical scale and one legend.
pub(crate) struct Figure {
    /// The stem of its files' names.
    pub name: &'static str,
    /// What the vertical axis shows, with the unit.
    pub quantity: String,
    pub axis: Axis,
    pub panels: Vec<Panel>,
}

impl Figure {
    pub fn curves(&self) -> impl Iterator<Item = &Curve> {
        self.panels.iter().flat_map(|panel| &panel.curves)
    }

    pub fn is_empty(&self) -> bool {
        self.curves().next().is_none()
    }

    pub fn svg(&self) -> Result<String> {
        svg(draw::size(self), |area| draw::figure(self, area, 0))
    }

    /// About 300 dots an inch at the width of a page.
    pub fn png(&self) -> Result<Vec<u8>> {
        let (width, height) = draw::size(self);
        let mut pixels = RgbImage::new(width, height);
        let area = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        draw::figure(self, area, style::px(2.5)).map_err(Error::invalid)?;
        // Plotters does not smooth wide lines; halving the picture does.
        png_bytes(&imageops::thumbnail(&pixels, width / 2, height / 2))
    }
}

/// What `paint` draws on an area of this size, in drawing units.
fn svg(
    (width, height): (u32, u32),
    paint: impl FnOnce(draw::Area<SVGBackend>) -> draw::Drawn<SVGBackend<'static>>,
) -> Result<String> {
    let mut svg = String::new();
    paint(SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area()).map_err(Error::invalid)?;
    // The view box keeps the fine grid, and the picture gets its natural size.
    let size = |scale| format!(r#"width="{}" height="{}""#, width / scale, height / scale);
    let natural = format!(r#"{} stroke-linejoin="round""#, size(style::FINENESS));
    Ok(svg.replacen(&size(1), &natural, 1))
}

/// Writes `text` into a picture, around `middle`, in letters of this `height`. Both are in pixels.
pub(crate) fn caption(picture: &mut RgbImage, text: &str, height: u32, middle: [u32; 2]) -> Result<()> {
    let size = picture.dimensions();
    let style = draw::anchored(f64::from(height) / f64::from(style::FINENESS), HPos::Center);
    let area = BitMapBackend::with_buffer(picture, size).into_drawing_area();
    area.draw_text(text, &style, (middle[0] as i32, middle[1] as i32)).map_err(Error::invalid)
}

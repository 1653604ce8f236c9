use std::f64::consts::TAU;
use std::sync::Once;

use plotters::prelude::{FontDesc, FontStyle, IntoFont, RGBColor};

use crate::picture::FAMILY;

/// Plotters rounds to whole units, so figures are drawn this many times larger than they are shown.
pub(super) const FINENESS: u32 = 6;

/// From Okabe and Ito's palette for colour-blind readers.
const COLOURS: [[u8; 3]; 6] =
    [[0, 114, 178], [230, 159, 0], [0, 158, 115], [204, 121, 167], [0, 0, 0], [86, 180, 233]];

/// Each marker is a regular polygon: its corners, its turn and its radius.
const MARKERS: [(u32, f64, f64); 5] =
    [(24, 0.0, 3.4), (4, 0.125, 4.2), (3, 0.0, 4.8), (4, 0.0, 4.4), (3, 0.5, 4.8)];

/// A length as shown, in drawing units.
pub(super) fn px(length: f64) -> i32 {
    (length * f64::from(FINENESS)).round() as i32
}

pub(super) fn font(size: f64) -> FontDesc<'static> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let registered = plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is valid");
    });
    (FAMILY, px(size)).into_font()
}

/// The colour of a comparison's `model`th model.
pub(crate) fn colour(model: usize) -> [u8; 3] {
    COLOURS[model % COLOURS.len()]
}

pub(super) fn ink(model: usize) -> RGBColor {
    let [red, green, blue] = colour(model);
    RGBColor(red, green, blue)
}

/// The corners of a model's marker at `(x, y)`.
pub(super) fn marker(model: usize, (x, y): (i32, i32), scale: f64) -> Vec<(i32, i32)> {
    let (corners, turn, radius) = MARKERS[model % MARKERS.len()];
    let radius = radius * scale;
    let angles = (0..corners).map(|corner| TAU * (turn + f64::from(corner) / f64::from(corners)));
    angles.map(|angle| (x + px(radius * angle.sin()), y - px(radius * angle.cos()))).collect()
}

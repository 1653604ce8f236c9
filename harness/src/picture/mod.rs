//! Pictures of shapes: line drawings in 2D, shaded views in 3D.

mod camera;
mod flat;
mod labels;
mod marked;
mod plate;
mod shaded;
mod sketch;
mod view;

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use maud::{Markup, html};
use shapefit::geometry::{Boundary, Vector};
use shapefit::{Error, Result};

use crate::contender::Domain;

pub(crate) use camera::Camera;
pub(crate) use labels::labels;
pub use marked::transfer_picture;
pub(crate) use plate::{PIXELS_A_MILLIMETRE, Plate, Ramp, foot, sheet};
pub(crate) use sketch::{Sketch, Sketcher};
pub(crate) use view::Viewpoints;
pub use view::{FigureOptions, View};

pub(crate) type Colour = [u8; 3];

/// The font of every figure.
pub(crate) const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub(crate) const DARK: Colour = [45, 45, 45];
pub(crate) const GREY: Colour = [170, 170, 170];
/// For a shape's later parts. No model has these, and they differ in lightness as well as in hue.
const PARTS: [Colour; 5] = [[213, 60, 40], [110, 60, 170], [215, 205, 40], [110, 70, 30], [60, 200, 220]];
const RING: Colour = [200, 20, 40];
const RING_RADIUS: f64 = 11.0;

/// One shape drawn solid, and what is drawn over it. Bare landmarks are dots.
pub(crate) struct Scene<'a, const D: usize> {
    pub solid: (&'a Boundary<D>, Colour),
    /// Shapes shown only by their outline, as the camera sees it.
    pub outlines: Vec<(&'a Boundary<D>, Colour)>,
    /// Thin lines, by their two ends.
    pub lines: Vec<[Vector<D>; 2]>,
    /// A place to draw the eye to.
    pub ring: Option<Vector<D>>,
    /// A colour for each vertex of the solid shape, in place of its own; or none.
    pub paint: Vec<Colour>,
}

impl<'a, const D: usize> Scene<'a, D> {
    /// A solid shape under the outline of another.
    pub fn new(solid: (&'a Boundary<D>, Colour), outline: (&'a Boundary<D>, Colour)) -> Self {
        Self { solid, outlines: vec![outline], lines: Vec::new(), ring: None, paint: Vec::new() }
    }

    /// A domain, its rays and the outline of its hull.
    pub fn rays(Domain { boundary, hull: [inner, outer] }: &'a Domain<D>, colour: Colour) -> Self {
        Self {
            solid: (boundary, colour),
            outlines: vec![(inner, GREY), (outer, GREY)],
            lines: inner.points.iter().zip(&outer.points).map(|(from, to)| [*from, *to]).collect(),
            ring: None,
            paint: Vec::new(),
        }
    }

    /// The picture of a surface, larger than it is shown.
    pub fn shaded(&self, camera: &Camera<D>) -> RgbImage {
        shaded::draw(self, camera)
    }

    fn is_flat(&self) -> bool {
        D == 2 || self.solid.0.is_bare()
    }

    /// The picture, as a URL that holds it.
    pub fn url(&self, camera: &Camera<D>) -> Result<String> {
        if self.is_flat() {
            return Ok(svg_url(&flat::draw(self, camera)));
        }
        Ok(data_url("png", &png_bytes(&self.shaded(camera))?))
    }
}

/// Each part of a shape, with a colour of its own. The first has the shape's, and grey ones stay grey.
fn coloured_parts<const D: usize>(
    (shape, colour): (&Boundary<D>, Colour),
) -> impl Iterator<Item = (Boundary<D>, Colour)> {
    let later = PARTS.into_iter().cycle().zip([120, 215, 70].into_iter().cycle());
    let later = later.map(move |(hue, grey)| match colour {
        DARK => DARK,
        GREY => [grey; 3],
        _ => hue,
    });
    shape.parts().into_iter().zip([colour].into_iter().chain(later))
}

/// A colour as CSS and SVG write it.
pub(crate) fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(crate) fn svg_url(svg: &str) -> String {
    data_url("svg+xml", svg.as_bytes())
}

pub(crate) fn data_url(format: &str, bytes: &[u8]) -> String {
    format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes))
}

/// A rendered view, as part of an SVG figure.
fn embedded<const D: usize>(pixels: &RgbImage, camera: &Camera<D>) -> Result<Markup> {
    let url = data_url("png", &png_bytes(pixels)?);
    Ok(html! { image href=(url) width=(camera.size[0]) height=(camera.size[1]) {} })
}

pub(crate) fn png_bytes(pixels: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Default, FilterType::Adaptive);
    pixels.write_with_encoder(encoder).map_err(Error::invalid)?;
    Ok(bytes.into_inner())
}

//! Pictures of shapes: line drawings in 2D, shaded views in 3D.

mod camera;
mod flat;
mod shaded;

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use shapefit::geometry::{Boundary, Vector};
use shapefit::{Error, Result};

pub(crate) use camera::Camera;

pub(crate) type Colour = [u8; 3];

pub(crate) const DARK: Colour = [45, 45, 45];
pub(crate) const GREY: Colour = [170, 170, 170];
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
}

impl<'a, const D: usize> Scene<'a, D> {
    /// A solid shape under the outline of another.
    pub fn new(solid: (&'a Boundary<D>, Colour), outline: (&'a Boundary<D>, Colour)) -> Self {
        Self { solid, outlines: vec![outline], lines: Vec::new(), ring: None }
    }

    /// The picture, as a URL that holds it.
    pub fn url(&self, camera: &Camera<D>) -> Result<String> {
        if D == 2 || self.solid.0.is_bare() {
            return Ok(svg_url(&flat::draw(self, camera)));
        }
        Ok(data_url("png", &png_bytes(&shaded::draw(self, camera))?))
    }
}

/// A colour as CSS and SVG write it.
pub(crate) fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(crate) fn svg_url(svg: &str) -> String {
    data_url("svg+xml", svg.as_bytes())
}

fn data_url(format: &str, bytes: &[u8]) -> String {
    format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes))
}

pub(crate) fn png_bytes(pixels: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Default, FilterType::Adaptive);
    pixels.write_with_encoder(encoder).map_err(Error::invalid)?;
    Ok(bytes.into_inner())
}

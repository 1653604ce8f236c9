//! What ImageJ, OME, tifffile and ITK say in a TIFF file about its pixel size and its axes.

use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use super::Tiff;
use crate::io::formats::xml;
use crate::io::limits::product;
use crate::io::source::damaged;
use crate::io::units::millimetres;
use crate::io::volumes::several_volumes;
use crate::words::by;
use crate::{Error, Result};

/// The size of a pixel, and the slices' distance if that is stated.
pub struct Calibration {
    pub pixel: [f64; 2],
    pub depth: Option<f64>,
    pub in_millimetres: bool,
}

pub struct Resolution {
    /// Pixels to a unit along x and y.
    per_unit: [f64; 2],
    unit_code: u32,
    is_by_itk: bool,
}

impl Resolution {
    pub fn of(tiff: &mut Tiff) -> Self {
        let per_unit = [Tag::XResolution, Tag::YResolution].map(|tag| match tiff.get_tag(tag) {
            Ok(Value::Rational(above, below)) => f64::from(above) / f64::from(below),
            _ => f64::NAN,
        });
        let is_by_itk = tiff.get_tag_ascii_string(Tag::Software).is_ok_and(|name| name == "InsightToolkit");
        Self { per_unit, unit_code: tiff.get_tag_u32(Tag::ResolutionUnit).unwrap_or(2), is_by_itk }
    }

    /// The pixel size as ITK writes it. From other programs, the same whole number of dots per inch both ways is for
    /// printing.
    pub fn calibration(&self) -> Option<Calibration> {
        let Self { per_unit: [x, y], unit_code, is_by_itk } = *self;
        let unit = [(2, 25.4), (3, 10.0)].into_iter().find(|unit| unit.0 == unit_code)?.1;
        let dpi = x * 25.4 / unit;
        (is_by_itk || x != y || (dpi - dpi.round()).abs() > 0.02).then_some(Calibration {
            pixel: [unit / x, unit / y],
            depth: None,
            in_millimetres: true,
        })
    }
}

/// The first page's description: ImageJ's lines of `key=value`, OME's XML, or tifffile's JSON.
pub struct Description(pub String);

impl Description {
    fn text(&self, key: &str) -> Option<&str> {
        let after = |before| self.0.split_once(&format!("{before}{key}=")).map(|(_, after)| after);
        let text = after('\n').or(after(' ').filter(|text| text.starts_with('"')))?;
        text.trim_start_matches('"').split(['\n', '"']).next()
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.text(key)?.trim().parse().ok()
    }

    /// OME's pixel size along an axis, in millimetres.
    fn physical(&self, axis: char) -> Option<f64> {
        let size = self.number(&format!("PhysicalSize{axis}"))?;
        // The micro sign may be written as an entity.
        let element =
            format!("<unit>{}</unit>", self.text(&format!("PhysicalSize{axis}Unit")).unwrap_or("um"));
        Some(size * millimetres(xml::parse(&element).ok()?.root_element().text()?)?)
    }

    pub fn calibration(&self, resolution: &Resolution, pages: usize) -> Option<Calibration> {
        if let Some((x, y)) = self.physical('X').zip(self.physical('Y')) {
            return Some(Calibration { pixel: [x, y], depth: self.physical('Z'), in_millimetres: true });
        }
        let ([x, y], depth) = (resolution.per_unit, self.number("spacing").map(f64::abs));
        match self.text("unit").and_then(millimetres) {
            Some(unit) => {
                // ImageJ leaves out a stack's distance if it is one unit, and a single picture's always.
                let depth = depth.or((pages > 1).then_some(1.0));
                let depth = depth.zip(self.text("zunit").map_or(Some(unit), millimetres));
                let depth = depth.map(|(depth, unit)| depth * unit);
                Some(Calibration { pixel: [unit / x, unit / y], depth, in_millimetres: true })
            }
            // In pixels, only the slices' distance says anything.
            None => depth.filter(|&depth| depth != 1.0).map(|depth| Calibration {
                pixel: [x, y].map(|per_unit| if per_unit.is_normal() { per_unit.recip() } else { 1.0 }),
                depth: Some(depth),
                in_millimetres: false,
            }),
        }
    }

    /// The slope and intercept of ImageJ's straight calibration, by which it also stores signed numbers.
    pub fn scale(&self) -> Option<[f64; 2]> {
        let scale = [self.number("c1")?, self.number("c0")?];
        (self.number("cf")? == 0.0 && scale[0].is_normal() && scale[1].is_finite()).then_some(scale)
    }

    /// How many pictures ImageJ says that there are.
    pub fn images(&self) -> Option<usize> {
        self.number("images").map(|count| count as usize)
    }

    /// How many volumes so many `pages` are, one after another in time.
    pub fn frames(&self, pages: usize) -> usize {
        let count =
            |keys: [&str; 2]| keys.iter().find_map(|key| self.number(key)).map_or(1, |count| count as usize);
        let (slices, frames) = (count(["slices", "SizeZ"]), count(["frames", "SizeT"]));
        let is_time_last = self.text("DimensionOrder").is_none_or(|order| order.find('Z') < order.find('T'));
        if slices > 1 && product(&[slices, frames]) == pages && is_time_last { frames } else { 1 }
    }

    /// Fails if the pages are not all there, or run along more than one axis.
    pub fn check_pages(&self, size: [usize; 2], channels: usize, pages: usize) -> Result<()> {
        if let Some(claimed) = self.images().filter(|&claimed| claimed > pages * channels) {
            return Err(damaged(format!("it claims {claimed} slices, but lists {pages}")));
        }
        let keys = ["slices", "SizeZ", "frames", "SizeT", "channels", "SizeC"];
        let mut along: Vec<usize> = keys.iter().filter_map(|key| Some(self.number(key)? as usize)).collect();
        if let Ok(json) = serde_json::from_str::<serde_json::Value>(&self.0) {
            let shape = json["shape"].as_array().into_iter().flatten().filter_map(|length| length.as_u64());
            along = shape.rev().skip(2 + usize::from(channels > 1)).map(|length| length as usize).collect();
        }
        along.retain(|&length| length > 1);
        match along.len() > 1 && product(&along) == pages {
            true => Err(several_volumes(&[&size[..], &along].concat())),
            false if pages > 1 && along == [pages] && self.number("SizeC") == Some(pages as f64) => {
                Err(Error::invalid(format!(
                    "its pages are {pages} channels of {} pixels; save one of them",
                    by(size)
                )))
            }
            false => Ok(()),
        }
    }
}

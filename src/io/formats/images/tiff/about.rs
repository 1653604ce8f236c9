//! What ImageJ, OME, tifffile and ITK say in a TIFF file about its pixel size and its axes.

use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use super::Tiff;
use crate::io::limits::product;
use crate::io::units::millimetres;
use crate::io::volumes::several_volumes;
use crate::words::by;
use crate::{Error, Result};

/// Pixels to a unit along x and y, and the unit's code.
pub struct Resolution([f64; 2], u32);

impl Resolution {
    pub fn of(tiff: &mut Tiff) -> Self {
        let per_unit = [Tag::XResolution, Tag::YResolution].map(|tag| match tiff.get_tag(tag) {
            Ok(Value::Rational(above, below)) => f64::from(above) / f64::from(below),
            _ => f64::NAN,
        });
        Self(per_unit, tiff.get_tag_u32(Tag::ResolutionUnit).unwrap_or(2))
    }

    /// The pixel size as ITK writes it. The same whole number of dots per inch both ways is for printing.
    pub fn spacing(&self) -> Option<[f64; 3]> {
        let Self([x, y], code) = *self;
        let unit = [(2, 25.4), (3, 10.0)].into_iter().find(|unit| unit.0 == code)?.1;
        let dpi = x * 25.4 / unit;
        (x != y || (dpi - dpi.round()).abs() > 0.02).then(|| [unit / x, unit / y, 1.0])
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
        let unit = millimetres(self.text(&format!("PhysicalSize{axis}Unit")).unwrap_or("um"))?;
        Some(self.number(&format!("PhysicalSize{axis}"))? * unit)
    }

    /// The slices' distance in millimetres. ImageJ leaves out one of one unit.
    pub fn depth(&self) -> Option<f64> {
        let unit = || millimetres(self.text("zunit").or(self.text("unit"))?);
        self.physical('Z').or_else(|| Some(self.number("spacing").map_or(1.0, f64::abs) * unit()?))
    }

    pub fn spacing(&self, Resolution([x, y], _): &Resolution) -> Option<[f64; 3]> {
        let in_plane = self.text("unit").and_then(millimetres).map(|unit| (unit / x, unit / y));
        let (x, y) = self.physical('X').zip(self.physical('Y')).or(in_plane)?;
        Some([x, y, self.depth().unwrap_or(1.0)])
    }

    /// Fails if the pages are not all there, or run along more than one axis.
    pub fn check_pages(&self, size: [usize; 2], channels: usize, pages: usize) -> Result<()> {
        if let Some(claimed) = self.number("images").filter(|&claimed| claimed > (pages * channels) as f64) {
            return Err(Error::invalid(format!(
                "it claims {claimed} slices, but lists {pages}; if it is an ImageJ stack over 4 GB, save it as NRRD"
            )));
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

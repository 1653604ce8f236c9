//! TIFF pictures and stacks, with the pixel sizes that ImageJ, OME and ITK put in them.

use std::io;

use tiff::decoder::ifd::Value;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{SampleFormat, Tag};
use tiff::{ColorType, TiffError};

use super::picture::{self, unpack};
use super::{one_volume, several_volumes};
use crate::io::canvas::Canvas;
use crate::io::cursor::Cursor;
use crate::io::formats::Content;
use crate::io::limits::{BYTES, product};
use crate::io::number::{Number, millimetres};
use crate::io::source::{Source, damaged};
use crate::io::voxels::Voxels;
use crate::words::by;
use crate::{Error, Result};

type Tiff = Decoder<io::Cursor<Vec<u8>>>;

fn refusal(cause: TiffError) -> Error {
    match cause {
        TiffError::UnsupportedError(what) => {
            Error::invalid(format!("its {what}; save it in grey or RGB, with LZW, Deflate or no compression"))
        }
        cause => damaged(cause),
    }
}

pub fn parse(source: Source) -> Result<Content> {
    let file = source.bytes()?.into_owned();
    let stored = file.len();
    let mut limits = Limits::default();
    // A strip may be a whole page.
    limits.intermediate_buffer_size = stored;
    let mut tiff = Decoder::new(io::Cursor::new(file)).map_err(refusal)?.with_limits(limits);
    let about = Description(tiff.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default());
    let resolution = Resolution::of(&mut tiff);

    let (mut first, mut pages, mut length) = (None, 0, 0);
    let mut voxels = Voxels::new(Number::U8);
    for index in 0.. {
        let is_thumbnail = index > 0 && tiff.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & 1 == 1);
        if !is_thumbnail {
            unmap_colours(&mut tiff, index)?;
            let page = Page::of(&mut tiff)?;
            if *first.get_or_insert(page) != page {
                return Err(Error::invalid(format!(
                    "page {} differs from the first in size or type",
                    index + 1
                )));
            }
            (pages, length) = (pages + 1, page.length.saturating_add(length));
            // LZW shrinks data a third more than Deflate can.
            picture::check_claim([page.size[0], page.size[1], pages], length, 2 * stored)?;
            voxels.number = page.number;
            page.read(&mut tiff, &mut voxels)?;
        }
        if !tiff.more_images() {
            break;
        }
        tiff.next_image().map_err(refusal)?;
    }
    let Page { size: [x, y], channels, .. } = first.expect("the first page is always read");
    about.check_pages([x, y], channels, pages)?;
    let mut canvas = Canvas::picture(one_volume(&[x, y, pages])?);
    if let Some(spacing) = about.spacing(&resolution).or(resolution.spacing().filter(|_| pages > 1))
        && spacing.iter().all(|step| (1e-30..1e30).contains(step))
    {
        canvas = canvas.spaced(spacing, true);
    }
    let mut raster = picture::of_voxels(canvas, voxels, channels)?;
    if pages > 1 && about.depth().is_none() && canvas.in_millimetres {
        raster
            .warnings
            .push("the slices' distance is not stated, and was taken as 1; give a `spacing`".into());
    }
    Ok(Content::Image(raster))
}

/// Makes a page with a palette, or one that shows zero as white, plain grey. Those only say how to show
/// it, and the labels are the stored numbers, but the decoder refuses the one and inverts the other.
fn unmap_colours(tiff: &mut Tiff, index: usize) -> Result<()> {
    if !matches!(tiff.get_tag_u32(Tag::PhotometricInterpretation), Ok(0 | 3)) {
        return Ok(());
    }
    let directory = tiff.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
    let file = tiff.inner().get_mut();
    let (big_endian, is_big_tiff) = (file[0] == b'M', file[2..4].contains(&43));
    let (counter, entry, value) = if is_big_tiff { (Number::U64, 20, 12) } else { (Number::U16, 12, 8) };
    let count = Cursor::binary(file.get(directory..).unwrap_or_default(), big_endian).next(counter)? as usize;
    for entry in file[directory + counter.bytes()..].chunks_exact_mut(entry).take(count) {
        if Number::U16.first(entry, big_endian) == f64::from(Tag::PhotometricInterpretation.to_u16()) {
            entry[value..value + 2].copy_from_slice(if big_endian { &[0, 1] } else { &[1, 0] });
        }
    }
    tiff.seek_to_image(index).map_err(refusal)
}

#[derive(Clone, Copy, PartialEq)]
struct Page {
    size: [usize; 2],
    channels: usize,
    bits: usize,
    number: Number,
    /// How many channels are stored one after another, rather than side by side.
    planes: usize,
    /// In bytes.
    length: usize,
}

impl Page {
    fn of(tiff: &mut Tiff) -> Result<Self> {
        let (channels, bits) = match tiff.colortype().map_err(refusal)? {
            ColorType::Gray(bits @ (1 | 2 | 4 | 8 | 16 | 32 | 64)) => (1, bits),
            ColorType::Multiband { bit_depth: bits @ (8 | 16), num_samples: 2 } => (2, bits),
            ColorType::RGB(bits @ (8 | 16)) => (3, bits),
            ColorType::RGBA(bits @ (8 | 16)) => (4, bits),
            other => {
                return Err(Error::invalid(format!(
                    "its pixels, {other:?}, cannot be read; save it in grey or RGB"
                )));
            }
        };
        let (layout, (x, y)) =
            (tiff.image_buffer_layout().map_err(refusal)?, tiff.dimensions().map_err(refusal)?);
        let kind = match layout.sample_format {
            SampleFormat::Int if channels == 1 => "int",
            SampleFormat::IEEEFP => "float",
            _ => "uint",
        };
        let number = Number::named(&format!("{kind}{}", bits.max(8)))?;
        let (size, length) = ([x as usize, y as usize], BYTES.check(layout.complete_len)?);
        Ok(Self { size, channels, bits: bits.into(), number, planes: layout.planes, length })
    }

    fn read(&self, tiff: &mut Tiff, voxels: &mut Voxels) -> Result<()> {
        let mut bytes = vec![0; self.length];
        tiff.read_image_bytes(&mut bytes).map_err(refusal)?;
        let (pixels, width) = (product(&self.size), self.number.bytes());
        if self.length < (self.size[0] * self.channels * self.bits).div_ceil(8) * self.size[1] {
            return Err(damaged("a page has too few samples"));
        }
        if self.bits < 8 {
            let rows = bytes.chunks_exact(self.length / self.size[1]).take(self.size[1]);
            bytes = rows
                .flat_map(|row| unpack(row, self.bits, self.size[0]))
                .map(|sample| sample as u8)
                .collect();
        } else if self.planes > 1 {
            let sample =
                |at: usize| &bytes[(at % self.channels * pixels + at / self.channels) * width..][..width];
            bytes = (0..pixels * self.channels).flat_map(sample).copied().collect();
        }
        voxels.push(&bytes[..pixels * self.channels * width], cfg!(target_endian = "big"));
        Ok(())
    }
}

/// Pixels to a unit along x and y, and the unit's code.
struct Resolution([f64; 2], u32);

impl Resolution {
    fn of(tiff: &mut Tiff) -> Self {
        let per_unit = [Tag::XResolution, Tag::YResolution].map(|tag| match tiff.get_tag(tag) {
            Ok(Value::Rational(above, below)) => f64::from(above) / f64::from(below),
            _ => f64::NAN,
        });
        Self(per_unit, tiff.get_tag_u32(Tag::ResolutionUnit).unwrap_or(2))
    }

    /// The pixel size as ITK writes it. The same whole number of dots per inch both ways is for printing.
    fn spacing(&self) -> Option<[f64; 3]> {
        let Self([x, y], code) = *self;
        let unit = [(2, 25.4), (3, 10.0)].into_iter().find(|unit| unit.0 == code)?.1;
        let dpi = x * 25.4 / unit;
        (x != y || (dpi - dpi.round()).abs() > 0.02).then(|| [unit / x, unit / y, 1.0])
    }
}

/// The first page's description: ImageJ's lines of `key=value`, OME's XML, or tifffile's JSON.
struct Description(String);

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
    fn depth(&self) -> Option<f64> {
        let unit = || millimetres(self.text("zunit").or(self.text("unit"))?);
        self.physical('Z').or_else(|| Some(self.number("spacing").map_or(1.0, f64::abs) * unit()?))
    }

    fn spacing(&self, Resolution([x, y], _): &Resolution) -> Option<[f64; 3]> {
        let in_plane = self.text("unit").and_then(millimetres).map(|unit| (unit / x, unit / y));
        let (x, y) = self.physical('X').zip(self.physical('Y')).or(in_plane)?;
        Some([x, y, self.depth().unwrap_or(1.0)])
    }

    /// Fails if the pages are not all there, or run along more than one axis.
    fn check_pages(&self, size: [usize; 2], channels: usize, pages: usize) -> Result<()> {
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

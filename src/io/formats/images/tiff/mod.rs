//! TIFF pictures and stacks.

mod about;
mod depth;
mod directory;
mod fax;

use std::io;

use tiff::decoder::ifd::Value;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{SampleFormat, Tag};
use tiff::{ColorType, TiffError};

use self::about::{Calibration, Description, Resolution};
use self::depth::Depth;
use self::directory::entries;
use super::one_volume;
use super::picture::{self, unpack};
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::Content;
use crate::io::limits::{BYTES, COLOUR_PIXELS, product};
use crate::io::number::Number;
use crate::io::source::{Source, damaged};
use crate::io::units::STEPS;
use crate::io::volumes::{FourthAxis, several_volumes};
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

const NO_DISTANCE: &str = "the slices' distance is not stated, and was taken as 1; give a `spacing`";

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
    let mut file = source.bytes()?.into_owned();
    let stored = file.len();
    // The decoder reserves memory for a tag's values before it reads them, and reads the first page's
    // before it can be given limits.
    if entries(&mut file, None)?.any(|entry| entry.count > stored) {
        return Err(damaged("a tag has more values than the file has bytes"));
    }
    let values = entries(&mut file, None)?.map(|entry| entry.count).sum();
    drop(memory::claim_for::<Value>(values)?);
    let depth = Depth::flatten(&mut file)?;
    let mut limits = Limits::default();
    limits.decoding_buffer_size = stored * size_of::<Value>();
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
            if page.channels > 1 {
                COLOUR_PIXELS.check(product(&[page.size[0], page.size[1], pages]))?;
            }
            voxels.number = page.number;
            page.read(&mut tiff, depth.filter(|_| index == 0), &mut voxels)?;
        }
        if !tiff.more_images() {
            break;
        }
        tiff.next_image().map_err(refusal)?;
    }
    let page @ Page { size: [x, mut y], channels, number, .. } =
        first.expect("the first page is always read");
    if let Some(depth) = depth {
        if pages > 1 {
            return Err(several_volumes(&[x, depth.height, depth.slices, pages]));
        }
        (y, pages) = (depth.height, depth.slices);
    } else if let Some(claimed) = about.images().filter(|&claimed| pages == 1 && claimed > channels) {
        pages += page.read_following(&mut tiff, claimed - 1, &mut voxels)?;
    }
    let frames = if channels == 1 { about.frames(pages) } else { 1 };
    if frames == 1 {
        about.check_pages([x, y], channels, pages)?;
    }
    pages /= frames;
    let (mut canvas, mut warnings) = (Canvas::picture(one_volume(&[x, y, pages])?), Vec::new());
    if let Some(Calibration { pixel: [x, y], depth, in_millimetres }) =
        about.calibration(&resolution, pages).or(resolution.calibration().filter(|_| pages > 1))
    {
        let spacing = [x, y, depth.unwrap_or(1.0)];
        if spacing.iter().all(|step| STEPS.contains(step)) {
            canvas = canvas.spaced(spacing, in_millimetres);
            warnings.extend((pages > 1 && depth.is_none()).then(|| NO_DISTANCE.to_owned()));
        }
    }
    let scale = about.scale().filter(|_| (number, channels) == (Number::U16, 1)).unwrap_or([1.0, 0.0]);
    let raster = match frames {
        1 => picture::of_voxels(canvas, voxels, channels)?,
        _ => FourthAxis::of(1, &[x, y, pages, frames])?.raster(canvas, voxels)?,
    };
    Ok(Content::Image(Raster { scale, warnings, ..raster }))
}

/// Makes a page with a palette, or one that shows zero as white, plain grey. Those only say how to show
/// it, and the labels are the stored numbers, but the decoder refuses the one and inverts the other.
fn unmap_colours(tiff: &mut Tiff, index: usize) -> Result<()> {
    if !matches!(tiff.get_tag_u32(Tag::PhotometricInterpretation), Ok(0 | 3)) {
        return Ok(());
    }
    let directory = tiff.ifd_pointer().map(|pointer| pointer.0 as usize);
    entries(tiff.inner().get_mut(), directory)?
        .filter(|entry| entry.tag == Tag::PhotometricInterpretation.to_u16())
        .for_each(|mut entry| entry.set(1));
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

    fn read(&self, tiff: &mut Tiff, depth: Option<Depth>, voxels: &mut Voxels) -> Result<()> {
        if (self.bits, self.channels) == (1, 1)
            && let Some(pixels) = fax::decode(tiff, self.size)?
        {
            return voxels.push(&pixels, false);
        }
        let mut bytes = memory::filled(0, self.length)?;
        tiff.read_image_bytes(&mut bytes).map_err(refusal)?;
        let (pixels, width) = (product(&self.size), self.number.bytes());
        if self.length < (self.size[0] * self.channels * self.bits).div_ceil(8) * self.size[1] {
            return Err(damaged("a page has too few samples"));
        }
        if self.bits < 8 {
            let rows = bytes.chunks_exact(self.length / self.size[1]).take(self.size[1]);
            bytes = memory::collect(
                rows.flat_map(|row| unpack(row, self.bits, self.size[0])).map(|sample| sample as u8),
            )?;
        } else if self.planes > 1 {
            let sample =
                |at: usize| &bytes[(at % self.channels * pixels + at / self.channels) * width..][..width];
            bytes = memory::collect((0..pixels * self.channels).flat_map(sample).copied())?;
        }
        bytes.truncate(pixels * self.channels * width);
        if let Some(depth) = depth {
            bytes = depth.volume(&bytes, self.size[0] * self.channels * width)?;
        }
        voxels.push(&bytes, cfg!(target_endian = "big"))
    }

    /// Reads `count` more like it that follow its pixels with no directories of their own, as in ImageJ's stacks of
    /// over 4 GB. Returns how many it read, which is none if the file does not hold them all.
    fn read_following(&self, tiff: &mut Tiff, count: usize, voxels: &mut Voxels) -> Result<usize> {
        let is_plain =
            tiff.get_tag_u32(Tag::Compression).unwrap_or(1) == 1 && self.bits >= 8 && self.planes == 1;
        let start = tiff.get_tag_u64_vec(Tag::StripOffsets).ok().and_then(|all| all.first().copied());
        let file = tiff.inner().get_ref();
        let rest =
            start.filter(|_| is_plain).and_then(|start| file.get(start as usize..)?.get(self.length..));
        let Some(bytes) = rest.and_then(|rest| rest.get(..self.length.saturating_mul(count))) else {
            return Ok(0);
        };
        voxels.push(bytes, file[0] == b'M').map(|()| count)
    }
}

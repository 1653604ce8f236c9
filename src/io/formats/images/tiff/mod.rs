//! TIFF pictures and stacks.

mod about;

use std::io;

use tiff::decoder::ifd::Value;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{SampleFormat, Tag};
use tiff::{ColorType, TiffError};

use self::about::{Description, Resolution};
use super::one_volume;
use super::picture::{self, unpack};
use crate::io::canvas::Canvas;
use crate::io::cursor::Cursor;
use crate::io::formats::Content;
use crate::io::limits::{BYTES, COLOUR_PIXELS, product};
use crate::io::number::Number;
use crate::io::source::{Source, damaged};
use crate::io::units::STEPS;
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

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
        && spacing.iter().all(|step| STEPS.contains(step))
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

struct Entry<'a> {
    tag: u16,
    count: usize,
    value: &'a mut [u8],
}

/// The entries of the directory at `offset`, or else of the first.
fn entries(file: &mut [u8], offset: Option<usize>) -> Result<impl Iterator<Item = Entry<'_>>> {
    let (big_endian, counter, wide) = match file {
        [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => (file[0] == b'M', Number::U16, Number::U32),
        [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => (file[0] == b'M', Number::U64, Number::U64),
        _ => return Err(Error::invalid("it is not a TIFF file")),
    };
    let read = |at: usize, number| {
        Cursor::binary(file.get(at..).unwrap_or_default(), big_endian)
            .next(number)
            .map(|value| value as usize)
    };
    let offset = offset.map_or_else(|| read(wide.bytes(), wide), Ok)?;
    let count = read(offset, counter)?;
    // A tag and a type, a count, and a value or its offset.
    let all = file[offset + counter.bytes()..].chunks_exact_mut(4 + 2 * wide.bytes()).take(count);
    Ok(all.map(move |bytes| Entry {
        tag: Number::U16.first(bytes, big_endian) as u16,
        count: wide.first(&bytes[4..], big_endian) as usize,
        value: &mut bytes[4 + wide.bytes()..],
    }))
}

/// Makes a page with a palette, or one that shows zero as white, plain grey. Those only say how to show
/// it, and the labels are the stored numbers, but the decoder refuses the one and inverts the other.
fn unmap_colours(tiff: &mut Tiff, index: usize) -> Result<()> {
    if !matches!(tiff.get_tag_u32(Tag::PhotometricInterpretation), Ok(0 | 3)) {
        return Ok(());
    }
    let directory = tiff.ifd_pointer().map(|pointer| pointer.0 as usize);
    let one = if tiff.inner().get_ref()[0] == b'M' { [0, 1] } else { [1, 0] };
    entries(tiff.inner().get_mut(), directory)?
        .filter(|entry| entry.tag == Tag::PhotometricInterpretation.to_u16())
        .for_each(|entry| entry.value[..2].copy_from_slice(&one));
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
        voxels.push(&bytes[..pixels * self.channels * width], cfg!(target_endian = "big"))
    }
}

//! The compressions of DICOM's frames.

use hayro_jpeg2000::{DecodeSettings, DecoderContext};

use super::pixels::Layout;
use crate::io::cursor::Cursor;
use crate::io::formats::images::jpeg;
use crate::io::limits::product;
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::{Error, Result, memory};

/// Every transfer syntax of the standard starts with this.
const SYNTAX: &str = "1.2.840.10008.1.2";
/// A JPEG 2000 codestream starts with these two markers, of which the second gives its sizes.
const CODESTREAM: [u8; 4] = [0xff, 0x4f, 0xff, 0x51];
/// The bytes for each sample that the JPEG 2000 decoder holds: coefficients, their transform and the result.
const JPEG_2000_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    RunLength,
    Jpeg,
    JpegLs,
    Jpeg2000,
}

impl Codec {
    /// That of a transfer syntax, and whether the syntax allows loss.
    pub fn of(syntax: &str) -> Result<(Self, bool)> {
        let within_jpeg = syntax.strip_prefix(SYNTAX).and_then(|rest| rest.strip_prefix(".4."));
        let name = match within_jpeg.and_then(|rest| rest.split('.').next()?.parse().ok()) {
            None if syntax.strip_prefix(SYNTAX) == Some(".5") => return Ok((Self::RunLength, false)),
            Some(number @ (50 | 51 | 57 | 70)) => return Ok((Self::Jpeg, number < 57)),
            Some(number @ (80 | 81)) => return Ok((Self::JpegLs, number == 81)),
            Some(number @ (90 | 91)) => return Ok((Self::Jpeg2000, number == 91)),
            Some(92 | 93) => "JPEG 2000 across frames",
            Some(100..=108) => "MPEG or HEVC video",
            Some(110..=112) => "JPEG XL",
            Some(201..=203) => "high-throughput JPEG 2000",
            _ => "an unknown method",
        };
        Err(Error::invalid(format!(
            "it is compressed with {name} ({syntax:.64}), which cannot be decoded; \
             decompress it first, as with gdcmconv --raw"
        )))
    }

    /// Whether a fragment is the first of a frame.
    pub fn starts_frame(self, fragment: &[u8]) -> bool {
        match self {
            Self::RunLength => true,
            Self::Jpeg | Self::JpegLs => fragment.starts_with(&[0xff, 0xd8]),
            Self::Jpeg2000 => fragment.starts_with(&CODESTREAM) || fragment.get(4..8) == Some(b"jP  "),
        }
    }

    /// A frame's samples, pixel by pixel and each of `width` bytes, and whether those are big-endian. JPEG's colours
    /// come as RGB, which they are already if the file says that it `is_rgb`.
    pub fn decode(self, frame: &[u8], layout: Layout, width: usize, is_rgb: bool) -> Result<(Vec<u8>, bool)> {
        let Layout { size, channels } = layout;
        match self {
            Self::RunLength => Ok((run_lengths(frame, product(&size), channels * width)?, true)),
            Self::Jpeg => {
                let frame = jpeg::decode(frame, is_rgb)?;
                if (&frame.size[..2], frame.channels) != (&size[..], channels) {
                    return Err(unlike_header());
                }
                match frame.samples.len() / product(&[size[0], size[1], channels]) {
                    own if own == width => Ok((frame.samples, cfg!(target_endian = "big"))),
                    1 => little_endian(frame.samples.iter().map(|&sample| sample.into()), width),
                    _ => Err(unlike_header()),
                }
            }
            Self::JpegLs if channels > 1 => Err(Error::invalid(
                "JPEG-LS in colour cannot be decoded; decompress it first, as with gdcmconv --raw",
            )),
            Self::JpegLs => {
                let _claim = memory::claim_for::<u16>(product(&size))?;
                let (samples, ..) = jpegls::decode(frame, size[0] as u32, size[1] as u32).map_err(damaged)?;
                little_endian(samples.into_iter().map(i32::from), width)
            }
            Self::Jpeg2000 => jpeg_2000(frame, layout, width),
        }
    }
}

fn unlike_header() -> Error {
    damaged("a compressed frame differs from the header in size or depth")
}

fn little_endian(samples: impl ExactSizeIterator<Item = i32>, width: usize) -> Result<(Vec<u8>, bool)> {
    let mut bytes = memory::filled(0, samples.len() * width)?;
    for (place, sample) in bytes.chunks_exact_mut(width).zip(samples) {
        place.iter_mut().zip(i64::from(sample).to_le_bytes()).for_each(|(place, byte)| *place = byte);
    }
    Ok((bytes, false))
}

fn jpeg_2000(frame: &[u8], Layout { size, channels }: Layout, width: usize) -> Result<(Vec<u8>, bool)> {
    // A JP2 wrapper, which the standard forbids, says nothing that the DICOM header does not.
    let stream = &frame[memchr::memmem::find(frame, &CODESTREAM).ok_or_else(unlike_header)?..];
    // The decoder allocates by the sizes that the stream states, so they are checked first.
    let mut sizes = Cursor::binary(stream.get(8..).unwrap_or_default(), true);
    let extents = sizes.array(Number::U32, 8, |length| length as usize)?;
    let (components, depth) = (sizes.next(Number::U16)? as usize, sizes.take(1)?[0]);
    if [0, 1].map(|k| extents[k].wrapping_sub(extents[k + 2])) != size || components != channels {
        return Err(unlike_header());
    }
    let count = product(&[size[0], size[1], channels]);
    let _claim = memory::claim(count.saturating_mul(JPEG_2000_BYTES))?;
    let settings = DecodeSettings { strict: true, ..DecodeSettings::default() };
    let image = hayro_jpeg2000::Image::new(stream, &settings).map_err(damaged)?;
    let mut context = DecoderContext::default();
    let decoded = image.decode(&mut context).map_err(damaged)?;
    let planes = Vec::from_iter(decoded.components().iter().map(|component| component.samples()));
    if planes.len() != channels || planes.iter().any(|plane| plane.len() != count / channels) {
        return Err(unlike_header());
    }
    // The decoder shifts every sample by half its range, as is right only for unsigned ones.
    let levels = 2f32.powi(i32::from(depth & 0x7f) + 1);
    let shift = if depth & 0x80 == 0 { 0.0 } else { levels / 2.0 };
    let sample = |value: f32| ((value + 0.5).clamp(0.0, levels - 1.0) as i32).wrapping_sub(shift as i32);
    match planes[..] {
        [grey] => little_endian(grey.iter().map(|&value| sample(value)), width),
        _ => little_endian((0..count).map(|at| sample(planes[at % channels][at / channels])), width),
    }
}

/// Decodes annex G of part 5: a PackBits segment for each of a pixel's `width` bytes, the highest first.
fn run_lengths(frame: &[u8], pixels: usize, width: usize) -> Result<Vec<u8>> {
    let header = Cursor::binary(frame, false).array(Number::U32, 16, |number| number as usize)?;
    // Two bytes stand for at most 128.
    if header[0] != width || pixels * width > 64 * frame.len() {
        return Err(damaged("its run-length segments do not match its pixels"));
    }
    let (mut bytes, mut segment) = (memory::filled(0, pixels * width)?, Vec::new());
    // The last run may reach 128 bytes past the end.
    memory::reserve(&mut segment, pixels + 128)?;
    for (byte, &offset) in header[1..=width].iter().enumerate() {
        let mut runs = Cursor::binary(frame.get(offset..).unwrap_or_default(), false);
        segment.clear();
        while segment.len() < pixels {
            match usize::from(runs.take(1)?[0]) {
                128 => {}
                literal @ ..128 => segment.extend_from_slice(runs.take(literal + 1)?),
                repeated => segment.resize(segment.len() + 257 - repeated, runs.take(1)?[0]),
            }
        }
        bytes[byte..].iter_mut().step_by(width).zip(&segment).for_each(|(place, &value)| *place = value);
    }
    Ok(bytes)
}

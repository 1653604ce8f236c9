//! The frames in a DICOM file's pixel data: native, run-length encoded, or JPEG.

use std::borrow::Cow;

use super::elements::{DataSet, Value};
use super::tags;
use crate::io::cursor::{Cursor, cut_short};
use crate::io::formats::images::{jpeg, one_volume};
use crate::io::limits::{BYTES, product};
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

/// Every transfer syntax of the standard starts with this.
pub const SYNTAX: &str = "1.2.840.10008.1.2";

enum Compression {
    RunLength,
    Jpeg,
}

impl Compression {
    fn of(syntax: &str) -> Result<Self> {
        let within_jpeg = syntax.strip_prefix(SYNTAX).and_then(|rest| rest.strip_prefix(".4."));
        let name = match within_jpeg.and_then(|rest| rest.split('.').next()?.parse().ok()) {
            None if syntax.strip_prefix(SYNTAX) == Some(".5") => return Ok(Self::RunLength),
            Some(50 | 51 | 57 | 70) => return Ok(Self::Jpeg),
            Some(80 | 81) => "JPEG-LS",
            Some(90..=93) => "JPEG 2000",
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
}

/// What is the same for all the frames of a series.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub size: [usize; 2],
    pub channels: usize,
}

pub struct Pixels {
    pub layout: Layout,
    pub frames: Vec<Voxels>,
    /// The slope and intercept that make the lowest value the darkest.
    pub shading: [f64; 2],
    pub is_lossy: bool,
}

impl Pixels {
    pub fn read(data: &DataSet, syntax: &str) -> Result<Self> {
        let short = |tag, name| {
            data.short(tag).ok_or_else(|| Error::invalid(format!("it does not state its {name}")))
        };
        let size = [short(tags::COLUMNS, "columns")?, short(tags::ROWS, "rows")?];
        let (channels, allocated) = (
            data.short(tags::SAMPLES_PER_PIXEL).unwrap_or(1),
            short(tags::BITS_ALLOCATED, "bits allocated")?,
        );
        let stored =
            data.short(tags::BITS_STORED).filter(|bits| (1..=allocated).contains(bits)).unwrap_or(allocated);
        let is_signed = data.short(tags::PIXEL_REPRESENTATION) == Some(1) && channels == 1;
        let number = Number::named(&format!("{}int{allocated}", if is_signed { "" } else { "u" }))?;
        let count = data.numbers(tags::NUMBER_OF_FRAMES).map_or(1, |count| (count[0] as usize).max(1));
        let length = product(&[size[0], size[1], channels, number.bytes()]);
        one_volume(&[size[0], size[1], count])?;
        BYTES.check(length.saturating_mul(count))?;

        let compressed = match data.get(tags::PIXEL_DATA) {
            Some(Value::Fragments(fragments)) => Some((Compression::of(syntax)?, fragments)),
            _ => None,
        };
        let colours = data.text(tags::PHOTOMETRIC_INTERPRETATION);
        let shading = match (colours.as_str(), channels, number) {
            ("MONOCHROME1", 1, _) => [-1.0, if is_signed { -1.0 } else { 2f64.powi(stored as i32) - 1.0 }],
            ("MONOCHROME2" | "", 1, _) | ("RGB", 3, Number::U8) => [1.0, 0.0],
            // JPEG's decoder gives RGB.
            (_, 3, Number::U8) if matches!(compressed, Some((Compression::Jpeg, _))) => [1.0, 0.0],
            _ => {
                return Err(Error::invalid(format!(
                    "its colours, {colours:.20}, cannot be read; save it in grey or RGB"
                )));
            }
        };
        let mut is_lossy = false;
        let mut frames = Vec::new();
        let mut push = |mut frame: Cow<[u8]>, mut big_endian: bool| {
            if allocated == 16 && stored < 16 {
                frame = Cow::Owned(without_spare_bits(&frame, big_endian, 16 - stored, is_signed)?);
                big_endian = false;
            }
            memory::push(&mut frames, Voxels::of_bytes(number, &frame, big_endian)?)
        };
        match (data.get(tags::PIXEL_DATA), compressed) {
            (Some(Value::Bytes(bytes)), _) => {
                let is_planar = channels > 1 && data.short(tags::PLANAR_CONFIGURATION) == Some(1);
                for frame in bytes.get(..length * count).ok_or_else(cut_short)?.chunks_exact(length) {
                    let sample = |at: usize| frame[at % channels * (length / channels) + at / channels];
                    push(
                        if is_planar {
                            memory::collect((0..length).map(sample))?.into()
                        } else {
                            frame.into()
                        },
                        data.big_endian,
                    )?;
                }
            }
            (_, Some((Compression::RunLength, fragments))) => {
                for frame in fragments.get(1..=count).ok_or_else(cut_short)? {
                    push(run_lengths(frame, product(&size), channels * number.bytes())?.into(), true)?;
                }
            }
            (_, Some((Compression::Jpeg, fragments))) => {
                // A frame may be in several fragments, of which the first starts an image.
                let fragments = fragments.get(1..).unwrap_or_default();
                let starts = Vec::from_iter(
                    fragments.chunk_by(|_, next| count == 1 || !next.starts_with(&[0xff, 0xd8])),
                );
                for frame in starts.get(..count).ok_or_else(cut_short)? {
                    let frame = jpeg::decode(
                        &memory::claim(frame.iter().map(|part| part.len()).sum())
                            .map(|_claim| frame.concat())?,
                    )?;
                    if frame.size[..2] != size || frame.samples.len() != length {
                        return Err(damaged("a JPEG frame differs from the header in size or depth"));
                    }
                    is_lossy |= frame.is_lossy;
                    push(frame.samples.into(), cfg!(target_endian = "big"))?;
                }
            }
            _ => return Err(damaged("its pixel data is a sequence")),
        }
        Ok(Self { layout: Layout { size, channels }, frames, shading, is_lossy })
    }
}

/// Little-endian numbers of 16 bits without their `spare` high bits, which may hold anything.
fn without_spare_bits(frame: &[u8], big_endian: bool, spare: usize, is_signed: bool) -> Result<Vec<u8>> {
    let mut clean = memory::claim(frame.len()).map(|_claim| frame.to_vec())?;
    for bytes in clean.as_chunks_mut().0 {
        let high = if big_endian { u16::from_be_bytes(*bytes) } else { u16::from_le_bytes(*bytes) } << spare;
        *bytes = if is_signed { (high as i16 >> spare) as u16 } else { high >> spare }.to_le_bytes();
    }
    Ok(clean)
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

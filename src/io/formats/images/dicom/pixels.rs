//! The frames in a DICOM file's pixel data, as the numbers that it stores.

use std::borrow::Cow;

use dicom_dictionary_std::tags;

use super::codecs::Codec;
use super::elements::{DataSet, PIXELS, Value};
use crate::io::cursor::cut_short;
use crate::io::formats::images::one_volume;
use crate::io::limits::{BYTES, product};
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::{Error, Result, memory};

/// What is the same for all the frames of a series.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub size: [usize; 2],
    pub channels: usize,
}

/// How uncompressed samples are laid out.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    /// Pixel by pixel.
    Plain,
    /// Channel by channel.
    Planar,
    /// Eight pixels in a byte, with nothing between frames.
    Bits,
    /// Two pixels' brightness, and then the chroma that they share.
    SharedChroma,
}

enum Storage<'a> {
    Native(Cow<'a, [u8]>, Packing),
    /// The fragments of each frame.
    Compressed(Codec, Vec<&'a [&'a [u8]]>),
}

pub struct Pixels<'a> {
    pub layout: Layout,
    pub number: Number,
    /// How many bits of each number are used.
    pub bits: usize,
    pub count: usize,
    /// The photometric interpretation of the decoded frames.
    pub colours: String,
    pub is_lossy: bool,
    big_endian: bool,
    storage: Storage<'a>,
}

impl<'a> Pixels<'a> {
    pub fn of(data: &'a DataSet<'a>, syntax: &str) -> Result<Self> {
        let Some((tag, value)) = PIXELS.into_iter().find_map(|tag| Some((tag, data.get(tag)?))) else {
            return Err(Error::invalid(format!(
                "it is DICOM of the modality {:.16}, and has no pixels, or is cut short before them",
                data.text(tags::MODALITY)
            )));
        };
        let short = |tag, name| {
            data.short(tag).ok_or_else(|| Error::invalid(format!("it does not state its {name}")))
        };
        let size = [short(tags::COLUMNS, "columns")?, short(tags::ROWS, "rows")?];
        let channels = data.short(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
        let allocated = short(tags::BITS_ALLOCATED, "bits allocated")?;
        let bits = data.short(tags::BITS_STORED).filter(|bits| (1..=allocated).contains(bits));
        let kind = match data.short(tags::PIXEL_REPRESENTATION) {
            _ if tag != tags::PIXEL_DATA => "float",
            Some(1) if channels == 1 && allocated > 1 => "int",
            _ => "uint",
        };
        let number = Number::named(&format!("{kind}{}", if allocated == 1 { 8 } else { allocated }))?;
        if ![1, 3].contains(&channels) || (channels == 3 && !matches!(allocated, 8 | 16)) {
            return Err(Error::invalid(format!(
                "its pixels of {channels} samples of {allocated} bits cannot be read; save it in grey or RGB"
            )));
        }
        let count = data.number(tags::NUMBER_OF_FRAMES).map_or(1, |count| (count as usize).max(1));
        one_volume(&[size[0], size[1], count])?;
        let samples = product(&[size[0], size[1], channels, count]);
        BYTES.check(samples.saturating_mul(number.bytes()))?;

        let (mut colours, mut is_lossy) = (data.text(tags::PHOTOMETRIC_INTERPRETATION), false);
        let storage = match value {
            Value::Bytes(bytes) => {
                let length = (samples * allocated).div_ceil(8);
                let packing = match channels {
                    1 if allocated == 1 => Packing::Bits,
                    // Programs that decompress a file often leave this name on whole pixels.
                    3 if colours.ends_with("_422") && bytes.len() < length && allocated == 8 => {
                        Packing::SharedChroma
                    }
                    3 if data.short(tags::PLANAR_CONFIGURATION) == Some(1) => Packing::Planar,
                    _ => Packing::Plain,
                };
                let pairs = product(&[size[0].div_ceil(2), size[1], count]);
                let length = if packing == Packing::SharedChroma { 4 * pairs } else { length };
                let mut own = Cow::Borrowed(bytes.get(..length).ok_or_else(cut_short)?);
                if data.big_endian && data.has_words && allocated <= 8 {
                    // Each word holds two samples, the later one first.
                    let swapped = (0..length).map(|at| bytes.get(at ^ 1).copied().ok_or_else(cut_short));
                    own = memory::try_collect(swapped)?.into();
                }
                Storage::Native(own, packing)
            }
            Value::Fragments(fragments) => {
                let codec;
                (codec, is_lossy) = Codec::of(syntax)?;
                let fragments = fragments.get(1..).unwrap_or_default();
                let frames =
                    memory::collect(fragments.chunk_by(|_, next| count == 1 || !codec.starts_frame(next)))?;
                if frames.len() < count {
                    return Err(cut_short());
                }
                // These decoders undo the transform of the colours themselves.
                if channels == 3 && (codec == Codec::Jpeg && is_lossy || colours.ends_with("CT")) {
                    colours = if colours == "RGB" { colours } else { DECODED_TO_RGB.to_owned() };
                }
                Storage::Compressed(codec, frames)
            }
            Value::Items(_) => return Err(damaged("its pixel data is a sequence")),
        };
        let (layout, big_endian) = (Layout { size, channels }, data.big_endian);
        Ok(Self {
            layout,
            number,
            bits: bits.unwrap_or(allocated),
            count,
            colours,
            is_lossy,
            big_endian,
            storage,
        })
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.number, Number::I8 | Number::I16 | Number::I32 | Number::I64)
    }

    /// The little-endian samples of a frame, pixel by pixel.
    pub fn frame(&self, at: usize) -> Result<Cow<'_, [u8]>> {
        let (mut frame, big_endian) = match &self.storage {
            Storage::Native(bytes, packing) => (self.unpacked(bytes, *packing, at)?, self.big_endian),
            Storage::Compressed(codec, frames) => {
                let whole = match frames[at] {
                    [only] => Cow::Borrowed(*only),
                    parts => memory::claim(parts.iter().map(|part| part.len()).sum())
                        .map(|_claim| parts.concat())?
                        .into(),
                };
                let is_as_stored = self.colours != DECODED_TO_RGB;
                let (samples, big_endian) =
                    codec.decode(&whole, self.layout, self.number.bytes(), is_as_stored)?;
                (samples.into(), big_endian)
            }
        };
        let _claim = memory::claim(frame.len())?;
        if big_endian && self.number.bytes() > 1 {
            frame.to_mut().chunks_exact_mut(self.number.bytes()).for_each(<[u8]>::reverse);
        }
        if self.number.bytes() == 2 && self.bits < 16 {
            // The spare high bits may hold anything.
            let (spare, is_signed) = (16 - self.bits, self.is_signed());
            for bytes in frame.to_mut().as_chunks_mut().0 {
                let high = u16::from_le_bytes(*bytes) << spare;
                *bytes = if is_signed { (high as i16 >> spare) as u16 } else { high >> spare }.to_le_bytes();
            }
        }
        Ok(frame)
    }

    fn unpacked<'b>(&self, bytes: &'b [u8], packing: Packing, at: usize) -> Result<Cow<'b, [u8]>> {
        let (pixels, width, length) =
            (product(&self.layout.size), self.number.bytes(), bytes.len() / self.count);
        let (own, columns) = (&bytes[at * length..][..length], self.layout.size[0]);
        let unpacked = match packing {
            Packing::Plain => return Ok(own.into()),
            Packing::Bits => {
                let mut samples = memory::filled(0, pixels)?;
                let bits = at * pixels..(at + 1) * pixels;
                // Most bytes of a mask are zero.
                for byte in (bits.start / 8..bits.end.div_ceil(8)).filter(|&byte| bytes[byte] != 0) {
                    for bit in (8 * byte..8 * byte + 8).filter(|bit| bits.contains(bit)) {
                        samples[bit - bits.start] = bytes[byte] >> (bit % 8) & 1;
                    }
                }
                samples
            }
            Packing::Planar => memory::collect((0..length).map(|byte| {
                let sample = byte / width;
                own[(sample % 3 * pixels + sample / 3) * width + byte % width]
            }))?,
            Packing::SharedChroma => memory::collect((0..3 * pixels).map(|sample| {
                let (row, column) = (sample / 3 / columns, sample / 3 % columns);
                own[4 * (row * columns.div_ceil(2) + column / 2) + [column % 2, 2, 3][sample % 3]]
            }))?,
        };
        Ok(unpacked.into())
    }
}

/// The photometric interpretation of colours that are stored in another way, and come out of the decoder as RGB.
pub const DECODED_TO_RGB: &str = "decoded to RGB";

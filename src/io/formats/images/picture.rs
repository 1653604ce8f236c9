//! Pictures of any format. In a mask, a pixel's value is its grey level, its palette index or its colour
//! as `0xRRGGBB`.

use super::one_volume;
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::limits::{BEST_COMPRESSION, BYTES, COLOUR_PIXELS};
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::io::volumes::FourthAxis;
use crate::io::voxels::Voxels;
use crate::words::by;
use crate::{Result, memory};

/// A pixel is grey if its channels are within so many of 256 levels, as after JPEG.
const TINGE: u16 = 4;
/// A grey picture may have one coloured pixel in so many, such as a caliper's mark.
const MARKS_ONE_IN: usize = 1000;

/// Gives back the `length` of a picture's pixels, if it is within the limits and a file of `stored` bytes
/// can hold that many.
pub fn check_claim(size: [usize; 3], length: usize, stored: usize) -> Result<usize> {
    one_volume(&size)?;
    if length / BEST_COMPRESSION > stored {
        return Err(damaged(format!("it does not hold the {} pixels it claims", by(&size[..2]))));
    }
    BYTES.check(length)
}

/// Whether a volume's voxels of so many numbers are colours, rather than a fourth axis.
pub fn is_colour(channels: usize, number: Number) -> bool {
    (3..=4).contains(&channels) && number == Number::U8
}

/// Refuses a picture of more than one channel if it is past the limit for colours.
pub fn check_colours(canvas: &Canvas, channels: usize) -> Result<()> {
    if channels > 1 { COLOUR_PIXELS.check(canvas.grid.count()).map(drop) } else { Ok(()) }
}

/// An image of greys or colours, or of several volumes.
pub fn of_values(canvas: Canvas, voxels: Voxels, fourth: FourthAxis) -> Result<Raster> {
    match fourth.is_fastest && is_colour(fourth.length, voxels.number) {
        true => of_voxels(canvas, voxels, fourth.length),
        false => fourth.raster(canvas, voxels),
    }
}

/// An image of greys, or of colours whose `channels` alternate.
pub fn of_voxels(canvas: Canvas, voxels: Voxels, channels: usize) -> Result<Raster> {
    if channels == 1 {
        return Ok(Raster::new(canvas, voxels));
    }
    check_colours(&canvas, channels)?;
    let colours = Colours { channels, bits: 8 * voxels.number.bytes(), palette: None, opacities: &[] };
    let samples = voxels.values(|sample| sample as u16)?;
    drop(voxels);
    colours.of_samples(canvas, &samples)
}

/// What a picture's samples stand for.
pub struct Colours<'a> {
    /// Grey or red, green and blue, and perhaps opacity.
    pub channels: usize,
    pub bits: usize,
    pub palette: Option<&'a [[u8; 3]]>,
    /// Of the palette's first entries.
    pub opacities: &'a [u8],
}

/// The first `count` samples of a row, each `bits` wide.
pub fn unpack(row: &[u8], bits: usize, count: usize) -> impl Iterator<Item = u16> {
    (0..count).map(move |at| match bits {
        16 => u16::from_be_bytes([row[2 * at], row[2 * at + 1]]),
        _ => u16::from(row[at * bits / 8]) >> (8 - bits - at * bits % 8) & ((1 << bits) - 1),
    })
}

impl Colours<'_> {
    /// The picture whose rows hold packed, big-endian samples. It must be within the limit for colours.
    pub fn raster<'r>(&self, canvas: Canvas, rows: impl Iterator<Item = &'r [u8]>) -> Result<Raster> {
        let per_row = canvas.grid.size[0] * self.channels;
        let mut samples = Vec::new();
        memory::reserve(&mut samples, canvas.grid.count() * self.channels)?;
        rows.for_each(|row| samples.extend(unpack(row, self.bits, per_row)));
        self.of_samples(canvas, &samples)
    }

    fn of_samples(&self, canvas: Canvas, samples: &[u16]) -> Result<Raster> {
        // A value with its opacity, and then the value alone. The greys take the place of the first.
        let claim = memory::claim_for::<((u32, u16), u32)>(canvas.grid.count())?;
        let (values, greys) = (self.values(samples), self.brightness(samples));
        drop(claim);
        let is_grey = values.iter().zip(&greys).all(|(&value, &grey)| value as f32 == grey);
        let raster = Raster::new(canvas, Voxels::of_values(&values)?);
        drop(values);
        let colours = if is_grey { Vec::new() } else { self.channels(samples)? };
        Ok(Raster { greys: (!is_grey).then_some(greys), colours, ..raster })
    }

    /// A pixel's red, green and blue.
    fn colour(&self, pixel: &[u16]) -> [u16; 3] {
        match (pixel, self.palette) {
            (&[r, g, b, ..], _) => [r, g, b],
            (_, Some(colours)) => colours.get(usize::from(pixel[0])).map_or([0; 3], |c| c.map(u16::from)),
            _ => [pixel[0]; 3],
        }
    }

    /// Red, green and blue, unless it is a grey picture with at most a tinge or a few coloured marks.
    fn channels(&self, samples: &[u16]) -> Result<Vec<Voxels>> {
        let colours = || samples.chunks_exact(self.channels).map(|pixel| self.colour(pixel));
        let tinge = if self.bits > 8 { TINGE << 8 } else { TINGE };
        let coloured = colours().filter(|&[r, g, b]| r.max(g).max(b) - r.min(g).min(b) > tinge).count();
        if coloured * MARKS_ONE_IN <= colours().len() {
            return Ok(Vec::new());
        }
        (0..3).map(|k| Voxels::of_values(&memory::collect(colours().map(|colour| colour[k]))?)).collect()
    }

    /// Each pixel's value. A transparent pixel is background.
    fn values(&self, samples: &[u16]) -> Vec<u32> {
        let shade = |colour: &[u16], bits: usize| match *colour {
            [r, g, b] if r != g || g != b => {
                [r, g, b].iter().fold(0, |all, &c| all << 8 | u32::from(c >> (bits - 8)))
            }
            _ => u32::from(colour[0]),
        };
        let pixels = samples.chunks_exact(self.channels);
        // Each pixel's value and opacity.
        let pixels: Vec<(u32, u16)> = match (self.palette, self.channels) {
            (Some(colours), _) => {
                let opacity = |at: usize| self.opacities.get(at).map_or(255, |&opacity| opacity.into());
                // Label maps have coloured palettes that start with the background. Others are pictures
                // whose palette may be in any order.
                let is_label_map = colours.iter().any(|[r, g, b]| r != g || g != b)
                    && (colours[0] == [0; 3] || opacity(0) == 0);
                let value = |at: usize| match colours.get(at) {
                    Some(colour) if !is_label_map => shade(&colour.map(u16::from), 8),
                    _ => at as u32,
                };
                samples.iter().map(|&at| (value(at.into()), opacity(at.into()))).collect()
            }
            (_, 2 | 4) => pixels.map(|p| (shade(&p[..p.len() - 1], self.bits), p[p.len() - 1])).collect(),
            _ => pixels.map(|pixel| (shade(pixel, self.bits), 1)).collect(),
        };
        // Half of the highest opacity cuts a soft edge in its middle, and keeps a translucent overlay.
        let half = pixels.iter().map(|pixel| pixel.1).max().unwrap_or(0) / 2;
        let is_black_on_clear = pixels.iter().any(|pixel| pixel.1 <= half)
            && pixels.iter().all(|pixel| pixel.0 == 0 || pixel.1 <= half);
        pixels
            .iter()
            .map(|&(value, opacity)| if opacity > half { value.max(is_black_on_clear.into()) } else { 0 })
            .collect()
    }

    /// Each pixel's luma, with the weights of ITU-R BT.601. Opacity is ignored.
    fn brightness(&self, samples: &[u16]) -> Vec<f32> {
        let luma = |[r, g, b]: [u16; 3]| {
            (f64::from(299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b)) / 1e3) as f32
        };
        samples.chunks_exact(self.channels).map(|pixel| luma(self.colour(pixel))).collect()
    }
}

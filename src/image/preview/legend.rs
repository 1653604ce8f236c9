//! The words on a preview, in a bitmap font.

use font8x8::legacy::{BASIC_LEGACY, LATIN_LEGACY};

use super::{Picture, part_colour};
use crate::geometry::Pose;
use crate::image::{Grid, Image};

/// The pixels along a letter's side, before it is enlarged.
pub(super) const LETTER: usize = 8;
const WHITE: [u8; 3] = [235; 3];
/// A status other than `ok` is in this colour.
const ALERT: [u8; 3] = [255, 90, 70];
/// A legend of more entries is in small letters.
const MOST_LARGE: usize = 16;
/// A longer name is cut.
const LONGEST_NAME: usize = 28;

/// Writes `text` from its top left corner, with each pixel of the font as a square of `scale`.
pub(super) fn write(
    picture: &mut Picture,
    text: &str,
    [left, top]: [usize; 2],
    scale: usize,
    colour: [u8; 3],
) {
    for (at, letter) in text.chars().enumerate() {
        let rows = match letter as usize {
            code @ ..0x80 => BASIC_LEGACY[code],
            code @ 0xa0..0x100 => LATIN_LEGACY[code - 0xa0],
            _ => BASIC_LEGACY[usize::from(b'?')],
        };
        for (x, y) in (0..LETTER * LETTER)
            .map(|bit| (bit % LETTER, bit / LETTER))
            .filter(|(x, y)| rows[*y] >> x & 1 == 1)
        {
            fill(picture, [left + (at * LETTER + x) * scale, top + y * scale], [scale; 2], colour);
        }
    }
}

pub(super) fn fill(picture: &mut Picture, [left, top]: [usize; 2], size: [usize; 2], colour: [u8; 3]) {
    let [width, height] = picture.grid.size;
    for y in top..(top + size[1]).min(height) {
        picture.values[y * width..][left.min(width)..(left + size[0]).min(width)].fill(colour);
    }
}

fn blank(size: [usize; 2]) -> Picture {
    Image { grid: Grid { size, to_world: Pose::identity() }, values: vec![[0; 3]; size[0] * size[1]] }
}

/// A strip with `text`, in as many lines as it needs.
pub(super) fn title(text: &str, width: usize) -> Picture {
    let letters = Vec::from_iter(text.chars());
    let scale = if (letters.len() + 1) * 2 * LETTER <= width { 2 } else { 1 };
    let lines = letters.chunks((width / (LETTER * scale)).max(2) - 1);
    let (step, margin) = (3 * LETTER * scale / 2, LETTER / 2);
    let mut strip = blank([width, margin + lines.len() * step]);
    for (at, line) in lines.enumerate() {
        write(&mut strip, &String::from_iter(line), [margin, 2 * margin + at * step], scale, WHITE);
    }
    strip
}

pub(super) fn is_fine(status: &str) -> bool {
    ["", "ok"].contains(&status)
}

/// A strip with each part's colour, name and status, in columns.
pub(super) fn legend(parts: &[(String, String)], width: usize) -> Picture {
    let name = |name: &str| String::from_iter(name.chars().take(LONGEST_NAME));
    let longest = |length: &dyn Fn(&(String, String)) -> usize| parts.iter().map(length).max().unwrap_or(0);
    let names = longest(&|part| name(&part.0).chars().count());
    // A swatch, the name and the status, each with a space after it.
    let letters = 2 + names + 1 + longest(&|part| part.1.chars().count()) + 2;
    let scale = if parts.len() <= MOST_LARGE && 2 * letters * LETTER <= width { 2 } else { 1 };
    let (letter, margin) = (LETTER * scale, LETTER / 2);
    let rows = parts.len().div_ceil((width / (letters * letter)).max(1));
    let mut strip = blank([width, margin + rows * 3 * letter / 2]);
    for (at, (own, status)) in parts.iter().enumerate() {
        let [left, top] = [margin + at / rows * letters * letter, margin + at % rows * 3 * letter / 2];
        fill(&mut strip, [left, top], [3 * letter / 2, letter - scale], part_colour(at));
        write(&mut strip, &name(own), [left + 2 * letter, top], scale, WHITE);
        let colour = if is_fine(status) { WHITE } else { ALERT };
        write(&mut strip, status, [left + (3 + names) * letter, top], scale, colour);
    }
    strip
}

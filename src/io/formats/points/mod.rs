//! The formats of landmarks and outlines.

pub mod amira;
pub mod csv;
pub mod meshlab;
mod morphologika;
pub mod nts;
pub mod particles;
pub mod pts;
mod rows;
pub mod scalismo;
pub mod slicer;
pub mod tps;

use self::rows::of_rows;
use super::Specimen;
use crate::geometry::Vector;
use crate::io::limits::TEXT;
use crate::io::source::{Source, decoded, located, with_plain_line_ends};
use crate::io::table::{is_missing, number, text};
use crate::{Error, Result, memory};

/// A point that a file leaves blank.
const MISSING: Vector<3> = Vector::<3>::new(f64::NAN, f64::NAN, f64::NAN);

/// So many faults of a file are named. A file may have millions.
const MOST_FAULTS: usize = 1000;
/// So many words of a line are looked at. A point has three at most, so this only bounds the memory.
const MOST_WORDS: usize = 64;

/// Every value, or else the first faults. Running out of memory ends the reading at once.
fn gather<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut faults) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => memory::push(&mut values, value)?,
            Err(error @ Error::OutOfMemory { .. }) => return Err(error),
            Err(_) if faults.len() == MOST_FAULTS => {
                faults.push(Err(Error::invalid("there are more, which are not listed")));
                break;
            }
            Err(fault) => faults.push(Err(fault)),
        }
    }
    Error::gather::<()>(faults).map(|_| values)
}

/// Claims the memory for parsing `text` as JSON into points. Each object may become a named point, and each
/// comma a number or a member.
fn claim_json(text: &str) -> Result<memory::Claim> {
    let count = |signs: [u8; 2]| memchr::memchr2_iter(signs[0], signs[1], text.as_bytes()).count();
    memory::claim(text.len() + 640 * count(*b"{[") + 96 * count(*b",:"))
}

/// A file's text, with every kind of line ending as `\n`.
fn text_of(source: Source) -> Result<String> {
    text(&source.within(&TEXT)?)
}

/// The same for a format of Windows programs that write that system's Western characters, and never UTF-8.
fn windows_text_of(source: Source) -> Result<String> {
    let bytes = source.within(&TEXT)?;
    if !decoded(&bytes)?.1 {
        return text(&bytes);
    }
    let _claim = memory::claim_for::<[u8; 6]>(bytes.len())?;
    Ok(with_plain_line_ends(encoding_rs::WINDOWS_1252.decode(&bytes).0)?.into_owned())
}

/// The words of a line. A comma parts them too, unless it stands between digits on a line that has spaces.
fn words_of(line: &str) -> impl Iterator<Item = &str> + Clone {
    let is_gap = |c: char| c.is_whitespace() || c == ';';
    let commas_part = !line.contains(is_gap) && (line.contains('.') || line.matches(',').count() > 1);
    let words = line.split(move |c| is_gap(c) || (commas_part && c == ','));
    words.map(|word| word.trim_matches(',')).filter(|word| !word.is_empty())
}

/// The lines that are neither empty nor remarks, trimmed, each with its number.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with("# "))
}

/// The two or three numbers on a line. Between spaces or semicolons, a comma is a decimal one.
/// With `gaps`, a missing point has none.
fn coordinates(line: &str, gaps: bool) -> Result<Vec<f64>> {
    let words = line.split(|c: char| c.is_whitespace() || c == ';').map(|word| word.trim_matches(','));
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).take(MOST_WORDS).collect();
    if let [only] = words[..] {
        words = only.split(',').take(MOST_WORDS).collect();
    }
    if words.iter().any(|word| is_missing(word)) {
        return if gaps { Ok(Vec::new()) } else { Err(Error::invalid("it is missing")) };
    }
    let numbers =
        words.into_iter().map(number).collect::<Option<Vec<_>>>().filter(|all| (2..=3).contains(&all.len()));
    numbers.ok_or_else(|| Error::invalid(format!("\"{line:.60}\" is not two or three numbers")))
}

impl Specimen {
    /// Adds a point, which must have as many coordinates as the others, or none if it is missing.
    fn push(&mut self, coordinates: &[f64]) -> Result<()> {
        if coordinates.is_empty() {
            return memory::push(&mut self.points, MISSING);
        }
        if self.dimension != 0 && self.dimension != coordinates.len() {
            let (own, others) = (coordinates.len(), self.dimension);
            return Err(Error::invalid(format!("it has {own} coordinates, but the others have {others}")));
        }
        self.dimension = coordinates.len();
        memory::push(&mut self.points, Vector::from_fn(|k, _| coordinates.get(k).copied().unwrap_or(0.0)))
    }

    /// One with a point on each of `lines`.
    fn of_lines<'a>(lines: impl Iterator<Item = (usize, &'a str)>, gaps: bool) -> Result<Self> {
        let mut specimen = Self::default();
        for ((number, line), point) in lines.zip(1usize..) {
            let pushed = coordinates(line, gaps).and_then(|coordinates| specimen.push(&coordinates));
            pushed
                .map_err(|error| located(error, |cause| format!("line {number}: point {point}: {cause}")))?;
        }
        if specimen.dimension == 0 { Err(Error::invalid("it has no points")) } else { Ok(specimen) }
    }
}

/// Whether the first of some rows of numbers only counts the others, as `3` or `3 2` does above three points
/// in 2D. Fails if it may as well be a point.
fn counts_points<'a>(mut rows: impl Iterator<Item: Iterator<Item = &'a str>> + Clone) -> Result<bool> {
    let first: Vec<&str> = rows.next().into_iter().flatten().take(MOST_WORDS).collect();
    let stated: Vec<Option<usize>> = first.iter().map(|cell| cell.parse().ok()).collect();
    let ([Some(count)] | [Some(count), Some(_)]) = stated[..] else { return Ok(false) };
    let width = rows.clone().map(Iterator::count).max().unwrap_or(0);
    if count < 3
        || count != rows.clone().count()
        || stated.get(1).is_some_and(|&stated| stated != Some(width))
    {
        return Ok(false);
    }
    match first.len() == width && rows.flatten().all(|cell| cell.parse::<i64>().is_ok()) {
        true => Err(Error::invalid(format!(
            "its first line, \"{}\", may be a point or may count the points; remove it, or put x,y above it",
            first.join(" ")
        ))),
        false => Ok(true),
    }
}

/// The one specimen, of one outline at most, that a format can hold.
fn only(specimens: &[Specimen]) -> Result<&Specimen> {
    match specimens {
        [one] if one.pieces.first() == one.pieces.last() && one.labels.first() == one.labels.last() => {
            Ok(one)
        }
        [_] => Err(Error::invalid("this format cannot tell several outlines apart; write CSV")),
        all => Err(Error::invalid(format!(
            "this format holds one specimen, and there are {}; write CSV",
            all.len()
        ))),
    }
}

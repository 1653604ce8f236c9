//! The formats of landmarks and outlines.

pub mod csv;
pub mod particles;
pub mod pts;
pub mod scalismo;
pub mod slicer;
pub mod tps;

use super::Specimen;
use crate::geometry::Vector;
use crate::io::limits::TEXT;
use crate::io::source::Source;
use crate::io::table::{is_missing, number, text};
use crate::{Error, Result};

/// A point that a file leaves blank.
const MISSING: Vector<3> = Vector::<3>::new(f64::NAN, f64::NAN, f64::NAN);

/// A file's text, with every kind of line ending as `\n`.
fn text_of(source: Source) -> Result<String> {
    text(&source.within(&TEXT)?)
}

/// The lines that are neither empty nor remarks, trimmed, each with its number.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with("# "))
}

/// The two or three numbers on a line. Between spaces or semicolons, a comma is a decimal one.
/// With `gaps`, a missing point has none.
fn coordinates(line: &str, gaps: bool) -> Result<Vec<f64>> {
    let words = line.split(|c: char| c.is_whitespace() || c == ';').map(|word| word.trim_matches(','));
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    if let [only] = words[..] {
        words = only.split(',').collect();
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
            self.points.push(MISSING);
            return Ok(());
        }
        if self.dimension != 0 && self.dimension != coordinates.len() {
            let (own, others) = (coordinates.len(), self.dimension);
            return Err(Error::invalid(format!("it has {own} coordinates, but the others have {others}")));
        }
        self.dimension = coordinates.len();
        self.points.push(Vector::from_fn(|k, _| coordinates.get(k).copied().unwrap_or(0.0)));
        Ok(())
    }

    /// One with a point on each of `lines`.
    fn of_lines<'a>(lines: impl Iterator<Item = (usize, &'a str)>, gaps: bool) -> Result<Self> {
        let mut specimen = Self::default();
        for ((number, line), point) in lines.zip(1usize..) {
            let pushed = coordinates(line, gaps).and_then(|coordinates| specimen.push(&coordinates));
            pushed.map_err(|cause| Error::invalid(format!("line {number}: point {point}: {cause}")))?;
        }
        if specimen.dimension == 0 { Err(Error::invalid("it has no points")) } else { Ok(specimen) }
    }
}

/// Whether the first of some rows of numbers only counts the others, as `3` or `3 2` does above three points
/// in 2D. Fails if it may as well be a point.
fn counts_points(rows: &[Vec<&str>]) -> Result<bool> {
    let [first, rest @ ..] = rows else { return Ok(false) };
    let Some(width) = rest.iter().map(Vec::len).max() else { return Ok(false) };
    let stated: Vec<Option<usize>> = first.iter().map(|cell| cell.parse().ok()).collect();
    if rest.len() < 3 || !(stated == [Some(rest.len())] || stated == [Some(rest.len()), Some(width)]) {
        return Ok(false);
    }
    match first.len() == width && rest.iter().flatten().all(|cell| cell.parse::<i64>().is_ok()) {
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

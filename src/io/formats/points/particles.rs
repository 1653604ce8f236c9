//! ShapeWorks' particles: the coordinates of a point on each line.

use std::io::Write;

use super::{counts_points, lines, only, text_of};
use crate::io::formats::{Content, Specimen};
use crate::io::source::Source;
use crate::{Result, memory};

pub fn parse(source: Source) -> Result<Content> {
    let text = text_of(source)?;
    let words = lines(&text).map(|line| line.1.split_whitespace());
    Specimen::of_lines(lines(&text).skip(counts_points(words)?.into()), source.gaps).map(Content::from)
}

pub fn write(specimens: &[Specimen]) -> Result<Vec<u8>> {
    let points = &only(specimens)?.points;
    memory::written(|sink| points.iter().try_for_each(|p| writeln!(sink, "{} {} {}", p.x, p.y, p.z)))
}

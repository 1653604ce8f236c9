//! ShapeWorks' particles: the coordinates of a point on each line.

use super::{counts_points, lines, only, text_of};
use crate::Result;
use crate::io::formats::{Content, Specimen};
use crate::io::source::Source;

pub fn parse(source: Source) -> Result<Content> {
    let text = text_of(source)?;
    let words: Vec<Vec<&str>> = lines(&text).map(|line| line.1.split_whitespace().collect()).collect();
    Specimen::of_lines(lines(&text).skip(counts_points(&words)?.into()), source.gaps).map(Content::from)
}

pub fn write(specimens: &[Specimen]) -> Result<Vec<u8>> {
    Ok(only(specimens)?
        .points
        .iter()
        .flat_map(|p| format!("{} {} {}\n", p.x, p.y, p.z).into_bytes())
        .collect())
}

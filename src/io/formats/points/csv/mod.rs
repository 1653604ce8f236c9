//! Points in CSV and other delimited text, in whichever layout the header shows.

mod cells;
mod long;
mod repeats;
mod unnamed;
mod wide;
mod writing;

pub use self::writing::{bytes, named_bytes, write};
use super::{slicer, text_of};
use crate::Result;
use crate::io::formats::Content;
use crate::io::source::Source;
use crate::io::table::Table;

pub fn parse(source: Source) -> Result<Content> {
    let (text, gaps) = (text_of(source)?, source.gaps);
    let mut table = Table::parse(&text)?;
    if let Some(content) = slicer::of_table(&mut table, gaps)? {
        return Ok(content);
    }
    let axes: Vec<usize> = match table.find_header(&["x", "y"])? {
        true => ["x", "y", "z"].iter().filter_map(|axis| table.column(axis)).collect(),
        false => match wide::of_table(&mut table, gaps)? {
            Some(content) => return Ok(content),
            None => unnamed::axes(&mut table)?,
        },
    };
    long::of_table(table, &text, &axes, gaps)
}

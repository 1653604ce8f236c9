//! Points in CSV and other delimited text, in whichever layout the header shows.

mod cells;
mod long;
mod morphoj;
mod repeats;
mod unnamed;
mod wide;
mod writing;

pub use self::writing::{bytes, named_bytes, write};
use super::{morphologika, slicer, windows_text_of};
use crate::Result;
use crate::io::formats::Content;
use crate::io::limits::TEXT;
use crate::io::source::{Source, decoded};
use crate::io::table::{Table, text};

pub fn parse(source: Source) -> Result<Content> {
    let (bytes, gaps) = (source.within(&TEXT)?, source.gaps);
    if morphologika::is_one(&decoded(&bytes)?.0) {
        return morphologika::parse(&windows_text_of(source)?, gaps);
    }
    let text = text(&bytes)?;
    drop(bytes);
    let mut table = Table::parse(&text)?;
    if let Some(content) = slicer::of_table(&mut table, gaps)? {
        return Ok(content);
    }
    let axes: Vec<usize> = match table.find_header(&["x", "y"])? {
        true => ["x", "y", "z"].iter().filter_map(|axis| table.column(axis)).collect(),
        false => match wide::of_table(&mut table, gaps)? {
            Some(content) => return Ok(content),
            None if let Some(content) = morphoj::of_table(&mut table, gaps)? => return Ok(content),
            None => unnamed::axes(&mut table)?,
        },
    };
    long::of_table(table, &text, &axes, gaps)
}

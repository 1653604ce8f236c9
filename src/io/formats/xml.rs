//! The one way in which XML is parsed.

use roxmltree::{Document, ParsingOptions};

use crate::io::source::damaged;
use crate::{Error, Result, memory};

/// A mesh with many arrays has some hundreds of XML nodes.
const MOST_NODES: u32 = 20_000;

/// The parser recurses into elements, so it gets a stack on which all of them may nest.
pub fn parse(xml: &str) -> Result<Document<'_>> {
    // A document may name its type, but entities of its own could make it any size.
    let allow_dtd = memchr::memmem::find(xml.as_bytes(), b"<!ENTITY").is_none();
    let options = || ParsingOptions { nodes_limit: MOST_NODES, allow_dtd, ..Default::default() };
    let parse = || Document::parse_with_options(xml.trim_start(), options());
    let stack = MOST_NODES as usize * 2048;
    // It copies any text that has an entity or a carriage return, and keeps a record of each attribute.
    let copies = if memchr::memchr2(b'&', b'\r', xml.as_bytes()).is_some() { 4 * xml.len() } else { 0 };
    let _claim = memory::claim(stack + copies + 256 * memchr::memchr_iter(b'=', xml.as_bytes()).count())?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, parse);
        thread.map_err(Error::invalid)?.join().expect("the XML parser does not panic").map_err(damaged)
    })
}

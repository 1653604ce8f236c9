//! The points that MeshLab's PickPoints saves, as XML.

use super::{MISSING, gather, text_of};
use crate::geometry::Vector;
use crate::io::formats::{Content, Specimen, xml};
use crate::io::source::Source;
use crate::io::table::number;
use crate::{Error, Result};

pub fn parse(source: Source) -> Result<Content> {
    let text = text_of(source)?;
    let document = xml::parse(&text)?;
    let nodes = || document.root_element().children().filter(|node| node.has_tag_name("point"));
    let points = gather(nodes().zip(1usize..).map(|(node, at)| {
        let coordinate = |axis| node.attribute(axis).and_then(|text| number(text.trim()));
        // A template's point that was not placed is not active.
        match (["x", "y", "z"].map(coordinate), node.attribute("active") != Some("0")) {
            ([Some(x), Some(y), Some(z)], true) => Ok(Vector::from([x, y, z])),
            (_, true) => Err(Error::invalid(format!("point {at} does not have three coordinates"))),
            (_, false) if source.gaps => Ok(MISSING),
            (_, false) => Err(Error::invalid(format!("point {at} is missing: it is not active"))),
        }
    }))?;
    if points.is_empty() {
        return Err(Error::invalid("it has no picked points"));
    }
    let mut names =
        Vec::from_iter(nodes().map(|node| node.attribute("name").unwrap_or("").trim().to_owned()));
    // MeshLab numbers the points as they are placed.
    let is_counted = names.iter().all(|name| name.parse::<u32>().is_ok());
    if names.iter().all(String::is_empty) {
        names.clear();
    }
    Ok(Specimen { dimension: 3, points, names, is_counted, ..Specimen::default() }.into())
}
